#include "core/graph/op.h"

#include <array>
#include <map>
#include <mutex>

#include "core/tensorflow/ops/table.h"

namespace grapnel {
namespace {

Op describe(std::string_view name) {
  Op op;
  op.name = name;
  if (auto signature = findRegisteredSignature(name)) {
    op.registered = true;
    op.signature = std::move(*signature);
    op.category = Category::Other;
  }
  if (const OpRow* row = findOpRow(name); row && op.registered) {
    op.category = row->category;
    op.inferShapes = row->inferShapes;
    op.layout = row->layout;
    // oneDNN's forms share the rows of the plain ops, but come after Grappler's work.
    if (name.starts_with("_Mkl")) op.layout.grapplerRanks = "";
  }
  return op;
}

}  // namespace

std::string_view toString(Category category) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"input", "weight", "convolution", "matrix product", "normalization", "activation", "pooling",
       "arithmetic", "reduction", "reshaping", "transpose", "control", "training", "other",
       "unknown"});
  return kNames.at(static_cast<std::size_t>(category));
}

const Op& Op::named(std::string_view name) {
  static std::mutex mutex;
  static std::map<std::string, Op, std::less<>> ops;
  const std::scoped_lock lock(mutex);
  auto found = ops.find(name);
  if (found == ops.end()) found = ops.emplace(name, describe(name)).first;
  return found->second;
}

const Op& Op::feedPoint() {
  static const Op kFeedPoint = describe("PlaceholderWithDefault");
  return kFeedPoint;
}

const Op& Op::standIn() {
  static const Op kAbsent = describe("(absent)");
  return kAbsent;
}

}  // namespace grapnel
