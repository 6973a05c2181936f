#include "core/runtime/executor.h"

#include <algorithm>
#include <unordered_set>

#include "core/formats/npy.h"
#include "core/graph/order.h"
#include "core/ops/ports.h"
#include "core/runtime/kernel.h"
#include "kernels/cuda/cuda.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

Tensor conformFeed(const Graph& graph, Port port, const Tensor& feed) {
  const TensorType& type = graph.typeOf(port);
  if (!compatible(type.shape, feed.dims()))
    fail("the feed for {} has the shape {}, but it takes {}", graph.nameOf(port),
         toString(feed.dims()), toString(type.shape));
  if (type.dtype == DType::Unknown) return feed;
  if (feed.dtype() != type.dtype && feed.dtype() != npyType(type.dtype))
    fail("the feed for {} is {}, but it takes {}", graph.nameOf(port), toString(feed.dtype()),
         toString(type.dtype));
  return feed.cast(type.dtype);
}

void checkRunnable(const Node& node) {
  if (node.isStandIn()) fail("{} is named as an input, but is not in the file", node.name);
  if (node.is("Placeholder")) fail("the input {} needs a feed", node.name);
  if (!findKernel(*node.op))
    fail("node {}: Grapnel has no kernel for {}", node.name, node.op->name);
  if (!hasDeclaredInputs(node))
    fail("node {}: {} inputs do not fit a {}", node.name, node.inputCount(), node.op->name);
}

// Control edges only order side effects, and no kernel here has any.
std::vector<const Node*> nodesToRun(const Graph& graph, const Feeds& feeds,
                                    std::vector<Port> wanted) {
  std::vector<const Node*> nodes;
  std::unordered_set<NodeId> seen;
  while (!wanted.empty()) {
    const Port port = wanted.back();
    wanted.pop_back();
    if (feeds.contains(port)) continue;
    const Node& node = graph[port.node];
    if (seen.insert(node.id).second) {
      checkRunnable(node);
      nodes.push_back(&node);
      wanted.insert(wanted.end(), node.inputs.begin(), node.inputs.end());
    }
    if (port.index >= std::ssize(node.outputs)) fail("{} has no output {}", node.name, port.index);
  }
  std::ranges::sort(nodes, {}, &Node::id);
  return topologicalOrder(nodes);
}

// A kernel may work in a wider type, and may leave out the outputs that hold nothing.
Tensors run(const Node& node, const Tensors& inputs, Device device) {
  try {
    Tensors outputs = findKernel(*node.op)({node, inputs, device});
    outputs.resize(node.outputs.size());
    for (int i = 0; i < std::ssize(outputs); ++i)
      if (node.output(i).dtype != DType::Unknown)
        outputs[i] = outputs[i].cast(node.output(i).dtype);
    return outputs;
  } catch (const Error& error) {
    fail("node {} ({}): {}", node.name, node.op->name, error.what());
  }
}

}  // namespace

std::vector<Tensor> execute(const Graph& graph, const Feeds& feeds,
                            const std::vector<Port>& fetches, Device device,
                            const Progress& progress) {
  if (const auto reason = device == Device::Cuda ? cuda::unavailable() : std::nullopt)
    fail("{}", *reason);
  std::map<Port, Tensor> live;
  for (const auto& [port, feed] : feeds) live[port] = conformFeed(graph, port, feed);
  const std::vector<const Node*> nodes = nodesToRun(graph, feeds, fetches);

  std::map<Port, int> readers;
  for (const Port port : fetches) ++readers[port];
  for (const Node* node : nodes)
    for (const Port port : node->inputs) ++readers[port];

  for (double done = 0; const Node* node : nodes) {
    progress.report("run", done++ / static_cast<double>(nodes.size()));
    Tensors inputs;
    for (const Port port : node->inputs) {
      inputs.push_back(live.at(port));
      if (--readers[port] == 0) live.erase(port);
    }
    const Tensors outputs = run(*node, inputs, device);
    for (int i = 0; i < std::ssize(outputs); ++i)
      if (readers.contains({node->id, i})) live.try_emplace({node->id, i}, outputs[i]);
  }
  std::vector<Tensor> results(fetches.size());
  std::ranges::transform(fetches, results.begin(), [&](Port port) { return live.at(port); });
  return results;
}

}  // namespace grapnel
