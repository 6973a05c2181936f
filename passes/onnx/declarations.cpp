#include "core/analysis/model_inference.h"
#include "core/analysis/summary.h"
#include "core/analysis/units.h"
#include "core/onnx/ops/ops.h"
#include "core/onnx/ops/parameters.h"
#include "core/ops/shapes.h"
#include "names/onnx.h"
#include "passes/driver/edit.h"
#include "passes/onnx/passes.h"

namespace grapnel::onnx {

namespace {

// These rules take one step for all their nodes: a model has hundreds, which are all alike.
std::vector<NodeId> nodesFor(Context& context, const Rule& rule, bool (*applies)(const Node&)) {
  std::vector<NodeId> nodes = context.graph.idsWhere(applies);
  std::erase_if(nodes, [&](NodeId id) { return !context.permits(rule, context.graph[id]); });
  return nodes;
}

bool isListedAsInput(const Node& node) { return node.attributes.find(kListed) != nullptr; }

void unlistWeights(Context& context) {
  const std::vector<NodeId> weights = nodesFor(context, kUnlist, isListedAsInput);
  if (weights.empty()) return;
  Draft draft(context, context.graph[weights.front()]);
  for (const NodeId id : weights) {
    Node& weight = draft.edit(id);
    weight.attributes.erase(kListed);
    if (weight.op == &overridableOp()) weight.op = &initializerOp();
  }
  draft.commit(kUnlist, fmt::format("The graph no longer lists its {} among its inputs, so callers "
                                    "can no longer replace them, and each is a constant.",
                                    counted(weights.size(), "weight")));
}

void makeInitializers(Context& context) {
  const std::vector<NodeId> constants = nodesFor(context, kInitializers, [](const Node& node) {
    return node.constant() && node.isOperation();
  });
  if (constants.empty()) return;
  Draft draft(context, context.graph[constants.front()]);
  for (const NodeId id : constants) {
    Node& node = draft.edit(id);
    const Attribute& spelled = node.attributes.items().front();
    node.attributes = spelled.name == attr::value
                          ? Attributes{spelled}
                          : context.dialect.constant(node.value()).attributes;
    node.op = &initializerOp();
    node.source = nullptr;
  }
  draft.commit(
      kInitializers,
      fmt::format("Initializers hold the values of {}, which leaves only ops among the nodes.",
                  counted(constants.size(), "Constant")));
}

// A sentence on a stored shape that the node's inputs contradict; empty if there is none.
std::string staleShapeAt(const Graph& graph, const Node& node) {
  for (int port = 0; const Label* label = node.label(port); ++port)
    if (!compatible(label->stored.shape, node.output(port).shape))
      return fmt::format("The file says that {} has the shape {}, but its inputs make that {}.",
                         graph.nameOf({node.id, port}), label->stored.shape,
                         node.output(port).shape);
  return "";
}

// A sentence on a Reshape that works for one batch size only; empty for any other node.
std::string fixedBatchAt(const Model& model, const Graph& graph, const Node& node) {
  const Shape& x = graph.inputType(node, 0).shape;
  const std::optional<Dims> target =
      node.is(Kind::Reshape) ? integersOf({graph, node}, attr::shape).known() : std::nullopt;
  if (!target || target->empty() || std::ranges::min(*target) < 1 || x.rank() < 1 || isKnown(x[0]))
    return "";
  const Dim each = shapes::part(x, 1).elements();
  const bool isBatch = std::ranges::any_of(
      modelInputs(model), [&](Port input) { return model.graph().typeOf(input).shape[0] == x[0]; });
  if (!isBatch || each < 1 || product(*target) % each != 0 ||
      target->front() % (product(*target) / each) != 0)
    return "";
  return fmt::format("{} reshapes {} to {}, which works only for a batch of {}.", node, x,
                     Shape(*target), product(*target) / each);
}

}  // namespace

void shieldOverridableWeights(Model& model, const Pipeline& pipeline) {
  const std::vector<PassRun> stages = pipeline.stages();
  // A TFLite file has no such weights.
  if (stages.empty() || pipeline.target.isTfLite()) return;
  const auto isUnlisting = [](const std::string& skip) { return skip.starts_with(kUnlist.name); };
  if (stages[0].pass == kUnlist.pass && stages[0].within.empty() && pipeline.within.empty() &&
      std::ranges::none_of(pipeline.skip, isUnlisting))
    return;
  Graph& graph = model.functions[0].graph;
  const std::vector<NodeId> listed = graph.idsWhere(
      [](const Node& node) { return node.op == &initializerOp() && isListedAsInput(node); });
  for (const NodeId id : listed) graph.change(id, [](Node& node) { node.op = &overridableOp(); });
  if (!listed.empty()) inferModel(model);
}

void tidyDeclarations(Context& context) {
  unlistWeights(context);
  if (context.function == 0) makeInitializers(context);
  carryOutEverywhere(context, kStale, [](const Context& within, const Node& node) -> Match<Edit> {
    const std::string stale = staleShapeAt(within.graph, node);
    if (stale.empty()) return NotACandidate{};
    return Edit{stale + " The stored shape goes.",
                [&node](Draft& draft) { node.reader().forgetStoredShapes(draft.edit(node.id)); }};
  });
}

void openBatch(Context& context) {
  carryOutEverywhere(context, kBatch, [](const Context& within, const Node& node) -> Match<Edit> {
    const std::string fixed = fixedBatchAt(within.model, within.graph, node);
    if (fixed.empty()) return NotACandidate{};
    return Edit{fixed + " Its first size now follows the batch.", [&node](Draft& draft) {
                  draft.become(node.id, draft.dialect.reshape(
                                            node.inputs[0],
                                            withMinusOne(node.output().shape.with(0, kUnknown)),
                                            node.output().dtype));
                }};
  });
}

std::vector<Remark> remarksOn(const Context& context) {
  const bool fixable = !context.model.functions[context.function].sealed;
  std::vector<Remark> remarks;
  for (const Node* node : context.graph.nodes()) {
    const auto note = [&](std::string_view code, std::string message) {
      if (!message.empty()) remarks.push_back({code, node, std::move(message), 0, fixable});
    };
    note("stale-shape", staleShapeAt(context.graph, *node));
    note("fixed-batch", fixedBatchAt(context.model, context.graph, *node));
    if (isListedAsInput(*node))
      note("weight-as-input", fmt::format("{} has an initializer, and is an input too.", *node));
  }
  return remarks;
}

}  // namespace grapnel::onnx
