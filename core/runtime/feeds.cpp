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

NamedFeeds drawInputs(const Model& model, const std::vector<std::string>& outputs, NamedFeeds given,
                      std::int64_t batch, std::uint32_t seed, Dim extent) {
  const Graph& graph = model.graph();
  const NameIndex names(graph);
  NodeSet fed;
  for (const auto& [name, value] : given) {
    const Node& node = graph[names.get(name).node];
    fed.insert(node.id);
    if (node.output().shape.rank() > 0 && !isKnown(node.output().shape[0]) && value.rank() > 0)
      batch = value.dims()[0];
  }
  std::vector<NodeId> roots;
  roots.reserve(outputs.size());
  for (const std::string& name : outputs) roots.push_back(names.get(name).node);
  for (const NodeId id : upstreamOf(graph, roots, fed))
    if (const Node& node = graph[id]; !fed.contains(id) && node.is(Kind::Input))
      given[graph.nameOf({id, 0})] = randomInput(graph, {id, 0}, batch, seed, extent);
  for (auto& [name, value] : given) value = inOriginalLayout(graph[names.get(name).node], value);
  return given;
}

Feeds placeFeeds(const Graph& graph, const NamedFeeds& feeds) {
  const NameIndex names(graph);
  Feeds placed;
  for (const auto& [name, value] : feeds) {
    const std::optional<Port> port = names.find(name);
    if (!port) continue;
    const Dims& order = graph[port->node].integers(kBorderPermutation);
    placed[*port] = permutes(order, value) ? transpose(value, order) : value;
  }
  return placed;
}

Program programFor(const Model& model, const NamedFeeds& feeds,
                   const std::vector<std::string>& outputs, const RunOptions& options) {
  const NameIndex names(model.graph());
  std::vector<Port> fetches;
  fetches.reserve(outputs.size());
  for (const std::string& name : outputs) fetches.push_back(names.get(name));
  return {model, placeFeeds(model.graph(), feeds), fetches, options};
}

Tensor inOriginalLayout(const Node& border, const Tensor& value) {
  const Dims& order = border.integers(kBorderPermutation);
  return permutes(order, value) ? transpose(value, inverseOf(order)) : value;
}

}  // namespace grapnel
