#include <map>
#include <mutex>

#include "core/graph/words.h"
#include "core/tensorflow/dialect.h"
#include "core/tensorflow/kernels/kernels.h"
#include "core/tensorflow/ops/reader.h"
#include "core/tensorflow/ops/table.h"

namespace grapnel {

namespace {

constexpr std::pair<Kind, std::string_view> kKinds[] = {
    {Kind::Input, "Placeholder PlaceholderV2"},
    {Kind::DefaultedInput, "PlaceholderWithDefault"},
    {Kind::Argument, "_Arg"},
    {Kind::Result, "_Retval"},
    {Kind::Constant, "Const"},
    {Kind::Identity, "Identity"},
    {Kind::Identities, "IdentityN"},
    {Kind::Barrier, "StopGradient"},
    {Kind::Add, "Add AddV2"},
    {Kind::Subtract, "Sub"},
    {Kind::Multiply, "Mul"},
    {Kind::Divide, "RealDiv"},
    {Kind::Negate, "Neg"},
    {Kind::Square, "Square"},
    {Kind::SquaredDifference, "SquaredDifference"},
    {Kind::Sqrt, "Sqrt"},
    {Kind::Rsqrt, "Rsqrt"},
    {Kind::Log, "Log"},
    {Kind::Power, "Pow"},
    {Kind::Not, "LogicalNot"},
    {Kind::Cast, "Cast"},
    {Kind::Bias, "BiasAdd"},
    {Kind::Uniform, "RandomUniform"},
    {Kind::Sum, "Sum"},
    {Kind::Mean, "Mean"},
    {Kind::Transpose, "Transpose"},
    {Kind::Reshape, "Reshape"},
    {Kind::Squeeze, "Squeeze"},
    {Kind::Unsqueeze, "ExpandDims"},
    {Kind::Concat, "ConcatV2"},
    {Kind::Call, "PartitionedCall StatefulPartitionedCall"},
    {Kind::If, "If StatelessIf"},
    {Kind::Case, "Case StatelessCase"},
    {Kind::While, "While StatelessWhile"},
    {Kind::Switch, "Switch RefSwitch"},
    {Kind::Merge, "Merge RefMerge"},
    {Kind::Enter, "Enter RefEnter"},
    {Kind::Exit, "Exit RefExit"},
    {Kind::NextIteration, "NextIteration RefNextIteration"},
    {Kind::Group, "NoOp"},
    {Kind::Trigger, "ControlTrigger"},
    {Kind::Assert, "Assert"},
    {Kind::Variable, "Variable VariableV2 VarHandleOp"},
    {Kind::ReadVariable, "ReadVariableOp"},
    {Kind::IsInitialized, "IsVariableInitialized VarIsInitializedOp"}};

// A star stands for any ending.
constexpr std::pair<Trait, std::string_view> kTraits[] = {
    {Trait::PassesOn,
     "Identity IdentityN RefIdentity StopGradient PreventGradient Snapshot _Retval Enter RefEnter "
     "Exit RefExit NextIteration RefNextIteration LoopCond"},
    {Trait::Reference, "Variable VariableV2 Ref*"},
    {Trait::ReadsVariable,
     "ReadVariableOp VariableShape ResourceGather ResourceGatherNd VarIsInitializedOp"},
    {Trait::WritesVariable, "Assign* Resource*"},
    {Trait::SetsUpState,
     "Assign AssignVariableOp IsVariableInitialized MergeV2Checkpoints Save SaveSlices SaveV2 "
     "VarIsInitializedOp InitializeTableV2 LookupTableImportV2"},
    {Trait::HasEffect, "CheckNumerics EnsureShape Scatter*"},
    {Trait::Jumps, "ArgM* Ceil FakeQuant* Floor* Greater* Less* Quantize* Round Sign TopK*"},
    {Trait::MarksQuantization, "FakeQuant*"},
    {Trait::Loss, "SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits"}};

void setTraits(Op& op) {
  const std::string& name = op.name;
  for (const auto& row : kTraits)
    forEachWord(row.second, [&](std::string_view word) {
      if (word.ends_with('*') ? name.starts_with(word.substr(0, word.size() - 1)) : name == word)
        op.set(row.first);
    });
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
    op.category = Category::Other;
    op.kernel = findKernel(name);
  }
  if (const OpRow* row = findOpRow(name); row && op.registered) {
    op.category = row->category;
    op.inferShapes = row->inferShapes;
    op.layout = row->layout;
    // oneDNN's forms share the rows of the plain ops, but come after Grappler's work.
    if (name.starts_with("_Mkl")) op.layout.grapplerRanks = "";
  }
  op.layout.attribute = name.starts_with("DataFormat") ? "dst_format" : "data_format";
  for (const auto& [kind, names] : kKinds)
    if (hasWord(names, name)) op.kind = kind;
  setTraits(op);
  return op;
}

}  // namespace

const Op& tensorflowOp(std::string_view name) {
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
    Op op = describe("PlaceholderWithDefault");
    op.isFeedPoint = true;
    return op;
  }();
  return kFeedPoint;
}

}  // namespace grapnel
