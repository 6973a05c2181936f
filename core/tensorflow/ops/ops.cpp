#include "core/tensorflow/ops/ops.h"

#include <map>
#include <mutex>

#include "core/tensorflow/dialect.h"
#include "core/tensorflow/kernels/kernels.h"
#include "names/tensorflow.h"

namespace grapnel {

namespace {

// Whole groups of ops have these, and their names begin alike.
constexpr std::pair<std::string_view, Trait> kTraitsByPrefix[] = {
    {"Ref", Trait::Reference},           {"Assign", Trait::WritesVariable},
    {"Resource", Trait::WritesVariable}, {"Scatter", Trait::HasEffect},
    {"FakeQuant", Trait::Jumps},         {"FakeQuant", Trait::MarksQuantization},
    {"Quantize", Trait::Jumps},          {"TopK", Trait::Jumps}};

void setTraits(Op& op) {
  const std::string& name = op.name;
  for (const auto& [prefix, trait] : kTraitsByPrefix)
    if (name.starts_with(prefix)) op.set(trait);
  const auto names = [&](std::string_view part) { return name.find(part) != std::string::npos; };
  if (names("Dataset")) op.set(Trait::Dataset);
  if (names("Apply") || names("FusedBatchNormGrad") ||
      (names("Backprop") && !names("BackpropInput")))
    op.set(Trait::Trains);

  if (op.layout.role == LayoutRole::Sensitive && !name.starts_with("_Mkl") &&
      (op.category == Category::Convolution || op.category == Category::Pooling ||
       op.category == Category::Reshaping || name.starts_with("_Fused")))
    op.set(Trait::ChannelsLastOnCpu);
}

Op describe(std::string_view name) {
  Op op{.name = std::string(name), .reader = &tensorflowReader()};
  if (auto signature = findRegisteredSignature(name)) {
    op.registered = true;
    op.signature = std::move(*signature);
    describeFromTable(op);
    if (const Kernel own = findKernel(name)) op.kernel = own;
  }
  // oneDNN's forms share the rows of the plain ops, but come after Grappler's work.
  if (name.starts_with("_Mkl")) op.layout.grapplerRanks = GrapplerRanks::None;
  op.layout.attribute = name.starts_with("DataFormat") ? attr::dst_format : attr::data_format;
  setTraits(op);
  return op;
}

}  // namespace

const Op& tensorflowOp(OpName name) {
  static std::recursive_mutex mutex;
  static std::map<std::string, Op, std::less<>> ops;
  const std::scoped_lock lock(mutex);
  if (const auto found = ops.find(name); found != ops.end()) return found->second;
  Op& op = ops.emplace(name, describe(name)).first->second;
  op.onValues = op.registered && name.starts_with("Ref") ? &tensorflowOp(name.substr(3)) : &op;
  return op;
}

const Op& feedPointOp() {
  static const Op kFeedPoint = [] {
    Op op = describe(op::PlaceholderWithDefault);
    op.isFeedPoint = true;
    return op;
  }();
  return kFeedPoint;
}

}  // namespace grapnel
