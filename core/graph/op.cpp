#include "core/graph/op.h"

#include <array>
#include <map>
#include <mutex>

#include "core/graph/op_reader.h"

namespace grapnel {
std::string_view toString(Category category) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"input", "weight", "convolution", "matrix product", "normalization", "activation", "pooling",
       "arithmetic", "reduction", "reshaping", "transpose", "control", "training", "other",
       "unknown"});
  return kNames.at(static_cast<std::size_t>(category));
}

const Op& Op::marker(std::string_view name) {
  static const OpReader kKnowsNothing;
  static std::mutex mutex;
  static std::map<std::string, Op, std::less<>> ops;
  const std::scoped_lock lock(mutex);
  return ops.try_emplace(std::string(name), Op{.name = std::string(name), .reader = &kKnowsNothing})
      .first->second;
}

const Op& Op::standIn() {
  static const Op* const kStandIn = &marker("(absent)");
  return *kStandIn;
}

const Op& Op::absent() {
  static const Op kAbsent = [] {
    Op op = marker("(left out)");
    op.registered = true;
    op.category = Category::Weight;
    op.kind = Kind::Absent;
    op.inferShapes = [](Inference&) {};
    op.kernel = [](const Invocation&) { return std::vector{Tensor::holding(nullptr)}; };
    op.signature.outputs.resize(1);
    return op;
  }();
  return kAbsent;
}

}  // namespace grapnel
