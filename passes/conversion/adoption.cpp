// The first step of a conversion, with which the model becomes one of the other format.
#include "core/analysis/liveness.h"
#include "core/analysis/summary.h"
#include "core/analysis/units.h"
#include "passes/conversion/convert.h"
#include "passes/driver/draft.h"

namespace grapnel::conversion {

namespace {

Match<Node> counterpartOf(const Builder& builder, const Graph& graph, const Node& node) {
  if (!node.is(Kind::Input) && !node.is(Kind::Result) && !node.constant()) return NotACandidate{};
  const TensorType& type = node.output();
  if (!isNumeric(type.dtype))
    return decline("{} ({}) stays: the conversion does not take {} values", node, node.op->name,
                   type.dtype);
  if (node.constant()) return builder.dialect().constant(node.value());
  if (node.is(Kind::Result)) return builder.result(node);
  if (!type.shape.hasRank())
    return decline("{} ({}) stays: its rank is not known; --input-shape would settle it", node,
                   node.op->name);
  return builder.input(graph, node);
}

// For a format in which any tensor can be fetched: what the kept outputs do not need goes, and each
// of those gets a node that stands for it.
ModelSignature declareBorders(const Context& context, const Builder& builder, Draft& draft) {
  const Graph& graph = context.graph;
  const NodeSet needed = neededByData(graph, nodesOf(context.outputs()));
  std::vector<Port> inputs = modelInputs(context.model);
  for (const NodeId id : graph.idsWhere([](const Node& node) { return node.is(Kind::Input); }))
    if (std::ranges::count(inputs, id, &Port::node) == 0) inputs.push_back({id, 0});
  ModelSignature signature;
  for (const Port input : inputs)
    if (needed.contains(input.node) && graph[input.node].is(Kind::Input))
      signature.inputs.push_back({graph.nameOf(input), input});
  for (const Node* node : graph.nodes()) {
    if (!needed.contains(node->id)) draft.remove(node->id);
  }
  for (const Port output : context.outputs()) {
    const std::string name = graph.nameOf(output);
    Node result = builder.result({.inputs = {output}});
    result.name = name + " (output)";
    result.labels = std::make_shared<std::vector<Label>>(1, Label{name});
    signature.outputs.push_back({name, draft.add(std::move(result), output.node)});
  }
  return signature;
}

}  // namespace

void adoptBorders(Context& context, const Builder& builder) {
  const std::vector<const Node*> nodes = context.graph.nodes();
  if (nodes.empty() || !context.permits(kAdopt, *nodes[0])) return;
  Draft draft(context, *nodes[0]);
  const bool hasResults = !context.dialect.format().feedsAnyTensor;
  const NodeSet needed = neededByData(context.graph, nodesOf(context.outputs()));
  std::size_t weights = 0;
  for (const Node* node : nodes) {
    if (!hasResults && !needed.contains(node->id)) continue;
    if (!node->controls.empty() || !node->device.empty()) {
      draft.edit(node->id).controls.clear();
      draft.edit(node->id).device.clear();
    }
    Match<Node> own = counterpartOf(builder, context.graph, *node);
    if (own.declined()) context.skip(kAdopt, *node, *own.declined());
    if (!own) continue;
    weights += node->constant() ? 1 : 0;
    Node& adopted = draft.edit(node->id);
    adopted.op = own->op;
    adopted.attributes = own->attributes;
    adopted.source = nullptr;
    if (const AttributeValue* order = node->attributes.find(kBorderPermutation))
      adopted.attributes.set(kBorderPermutation, *order);
  }
  draft.convertTo(builder.dialect(), hasResults
                                         ? std::nullopt
                                         : std::optional(declareBorders(context, builder, draft)));
  draft.commit(kAdopt,
               fmt::format("The model becomes one of {}'s. Its inputs, its outputs and its "
                           "{} keep their names and layouts.",
                           builder.name(), counted(weights, "constant")),
               Unread::Stays);
}

}  // namespace grapnel::conversion
