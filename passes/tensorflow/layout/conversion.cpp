#include <fmt/format.h>

#include <algorithm>

#include "core/analysis/liveness.h"
#include "core/ops/inference.h"
#include "core/tensorflow/dialect.h"
#include "names/tensorflow.h"
#include "passes/tensorflow/layout/layout.h"

namespace grapnel::layout {
namespace {

Node integerVector(const Dims& values) {
  Node node = constantNode(Constant::ofInts(values, {std::ssize(values)}));
  node.outputs = inferOutputs(Graph(), node);
  return node;
}

// A vector is broadcast along the last dimension. This shape puts it where that dimension goes.
Dims broadcastShape(const Shape& vector, Layout into, int rank) {
  Dims dims(rank, 1);
  dims.back() = withMinusOne(vector).at(0);
  return permuted(dims, permutationInto(into, rank));
}

// Grappler numbers the adapters after an output in this order.
std::vector<Use> readersByName(const Graph& graph, NodeId node) {
  std::vector<Use> uses(graph.uses(node).begin(), graph.uses(node).end());
  std::ranges::sort(uses, {}, [&](const Use& use) {
    return std::tuple<int, const std::string&, int>(use.output, graph[use.consumer].name,
                                                    use.input);
  });
  return uses;
}

}  // namespace

Converter::Converter(const Graph& graph, Layout into)
    : graph_(graph), into_(into), inLoops_(nodesInLoops(graph)) {}

void Converter::apply(Draft& draft, const Conversion& conversion, std::optional<NodeId> partner) {
  const Node& node = graph_[conversion.node];
  Node& converted = draft.edit(node.id);
  for (const Attribute& attribute : conversion.attributes)
    converted.attributes.set(attribute.name, attribute.value);
  converted.attributes.erase(attr::_output_shapes);

  for (const Adapter& adapter : conversion.inputs) {
    const Port source = node.inputs[adapter.port];
    if (source.node == partner) continue;
    const std::string prefix = fmt::format("{}-{}-", node.name, adapter.port);
    converted.inputs[adapter.port] = addAdapter(draft, node, adapter, source, prefix, into_);
  }
  const std::vector<Use> readers = readersByName(graph_, node.id);
  for (const Adapter& adapter : conversion.outputs) {
    int index = 0;
    for (const Use& use : std::ranges::equal_range(readers, adapter.port, {}, &Use::output)) {
      if (use.consumer == partner) continue;
      const std::string prefix = fmt::format("{}-{}-{}-", node.name, adapter.port, index++);
      draft.connect(
          use.consumer, use.input,
          addAdapter(draft, node, adapter, {node.id, adapter.port}, prefix, opposite(into_)));
    }
  }
}

Port Converter::addAdapter(Draft& draft, const Node& owner, const Adapter& adapter, Port source,
                           const std::string& prefix, Layout into) {
  const std::string_view from = toString(opposite(into), adapter.rank);
  const std::string_view to = toString(into, adapter.rank);
  const auto named = [&](std::string_view what) {
    return fmt::format("{}{}{}To{}-LayoutOptimizer", prefix, what, from, to);
  };
  Node node{.name = named(adapter.op),
            .op = &tensorflowOp(adapter.op),
            .device = owner.device,
            .inputs = {source}};
  if (adapter.op == op::Transpose) {
    node.inputs.push_back(
        addConstant(draft, owner, source, named("PermConst"), permutation(into, adapter.rank)));
    Attributes& shared = transposeAttributes_[adapter.dtype];
    if (shared.items().empty()) shared = {{attr::T, adapter.dtype}, {attr::Tperm, DType::Int32}};
    node.attributes = shared;
  } else if (adapter.op == op::Reshape) {
    const Dims dims = broadcastShape(graph_.typeOf(source).shape, into, adapter.rank);
    node.inputs.push_back(addConstant(draft, owner, source, prefix + "ReshapeConst-LayoutOptimizer",
                                      integerVector(dims)));
    node.attributes = {{attr::T, adapter.dtype}, {attr::Tshape, DType::Int32}};
  } else {
    node.attributes = {{attr::T, adapter.dtype},
                       {attr::src_format, std::string(from)},
                       {attr::dst_format, std::string(to)}};
  }
  return draft.add(std::move(node), owner.id);
}

Port Converter::addConstant(Draft& draft, const Node& owner, Port source, std::string name,
                            Node node) {
  node.name = std::move(name);
  node.device = owner.device;
  // A node with no input runs outside every loop, so inside one it must wait for something there.
  if (inLoops_.contains(owner.id)) node.controls = {source.node};
  return draft.add(std::move(node), owner.id);
}

const Node& Converter::permutation(Layout into, int rank) {
  Node& shared = permutations_[{into, rank}];
  if (shared.isStandIn()) shared = integerVector(permutationInto(into, rank));
  return shared;
}

void removeAdapter(Draft& draft, const Node& adapter) {
  draft.remove(adapter.id);
  if (adapter.inputCount() > 1) draft.remove(adapter.inputs[1].node);
}

bool convertsInto(const Graph& graph, const Node& node, Layout layout, int rank) {
  if (node.op->category != Category::Transpose) return false;
  if (node.is(op::Transpose))
    return graph.inputType(node, 1).values == permutationInto(layout, rank);
  return node.attributeOr(attr::dst_format, std::string()) == toString(layout, rank);
}

}  // namespace grapnel::layout
