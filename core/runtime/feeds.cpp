#include "core/runtime/feeds.h"

#include "core/analysis/liveness.h"
#include "core/graph/tensor_name.h"
#include "core/runtime/random_inputs.h"
#include "kernels/transpose.h"

namespace grapnel {

namespace {

bool permutes(const Dims& order, const Tensor& value) {
  return !order.empty() && std::ssize(order) == value.rank() && isPermutation(order);
}

}  // namespace

std::vector<Port> unfedInputs(const Graph& graph, const std::vector<std::string>& outputs,
                              const std::vector<std::string>& fed) {
  const NameIndex names(graph);
  const std::vector<NodeId> given = nodesOf(names.getAll(fed));
  std::vector<Port> inputs;
  for (const NodeId id :
       upstreamOf(graph, nodesOf(names.getAll(outputs)), {given.begin(), given.end()}))
    if (graph[id].is(Kind::Input)) inputs.push_back({id, 0});
  return inputs;
}

NamedFeeds drawInputs(const Model& model, const std::vector<std::string>& outputs, NamedFeeds given,
                      std::int64_t batch, std::uint32_t seed, Dim extent) {
  const Graph& graph = model.graph();
  const NameIndex names(graph);
  for (const auto& [name, value] : given) {
    const Node& node = graph[names.get(name).node];
    if (node.output().shape.rank() > 0 && !isKnown(node.output().shape[0]) && value.rank() > 0)
      batch = value.dims()[0];
  }
  for (const Port input : unfedInputs(graph, outputs, keysOf(given)))
    given[graph.nameOf(input)] = randomInput(graph, input, batch, seed, extent);
  for (auto& [name, value] : given) value = inOriginalLayout(graph[names.get(name).node], value);
  return given;
}

Feeds placeFeeds(const Graph& graph, const NamedFeeds& feeds) {
  const NameIndex names(graph);
  Feeds placed;
  for (const auto& [name, value] : feeds) {
    const std::optional<Port> port = names.find(name);
    if (!port) continue;
    const auto order = graph[port->node].attributeOr(kBorderPermutation, Dims());
    placed[*port] = permutes(order, value) ? transpose(value, order) : value;
  }
  return placed;
}

Program programFor(const Model& model, const NamedFeeds& feeds,
                   const std::vector<std::string>& outputs, const RunOptions& options) {
  return {model, placeFeeds(model.graph(), feeds), NameIndex(model.graph()).getAll(outputs),
          options};
}

Tensor inOriginalLayout(const Node& border, const Tensor& value) {
  const auto order = border.attributeOr(kBorderPermutation, Dims());
  return permutes(order, value) ? transpose(value, inverseOf(order)) : value;
}

}  // namespace grapnel
