#include "passes/rules/precision/simulation.h"

#include "core/analysis/weights.h"
#include "core/ops/inference.h"
#include "core/verify/accuracy.h"
#include "passes/rules/precision/ranges.h"

namespace grapnel::precision {
namespace {

// What the narrowed chain makes of exact `values`.
Tensor resultOf(const Simulation& simulation, const std::vector<NodeId>& chain,
                const std::map<Port, Tensor>& values) {
  const Graph& graph = simulation.model.graph();
  std::optional<Tensor> result;
  for (const NodeId id : chain) {
    Tensors inputs = transformed(graph[id].inputs, [&](Port input) {
      if (const ConstantPtr value = constantBehind(graph, input)) return value->dense();
      return values.contains(input) ? simulation.rounded(input, values.at(input))
                                    : Tensor(DType::Unknown, {});
    });
    if (result) inputs[0] = *result;
    result = simulation.rounded({id, 0}, evaluate(graph[id], inputs).at(0));
  }
  return result.value_or(Tensor());
}

}  // namespace

void Simulation::replaceInput(NodeId reader, int input, const Tensor& value) {
  Graph& graph = model.functions[0].graph;
  Node constant = model.dialect->constant(Constant::of(value));
  constant.id = model.nextId++;
  constant.outputs = inferOutputs(graph, constant);
  const Port port = graph.put(std::move(constant));
  graph.change(reader, [&](Node& node) {
    node.inputs.resize(std::max(node.inputCount(), input + 1));
    node.inputs[input] = port;
  });
}

void Simulation::replaceBias(NodeId layer, const Tensor& bias) { replaceInput(layer, 2, bias); }

Tensor Simulation::rounded(Port tensor, const Tensor& value) const {
  const auto found = roundings_.find(tensor);
  if (found == roundings_.end() || value.dtype() != DType::Float32) return value;
  const Quantization& steps = found->second;
  return steps.scales.empty()
             ? roundedToFloat16(value)
             : roundedToInt8(value, steps.scales[0], static_cast<int>(steps.zeroPoints[0]));
}

SampleRun Simulation::runFor(const std::vector<Port>& outputs) const {
  return {model, outputs, {.alter = [this](Port tensor, Tensor& value) {
            value = rounded(tensor, value);
          }}};
}

std::map<NodeId, double> errorsAddedBy(const Context& context, const Simulation& simulation,
                                       const std::vector<std::vector<NodeId>>& chains,
                                       const SampleSet& samples) {
  constexpr int kMostSamples = 2;
  std::map<NodeId, const std::vector<NodeId>*> byLast;
  for (const std::vector<NodeId>& chain : chains) byLast[chain.back()] = &chain;
  std::map<NodeId, Closeness> closeness;
  std::map<Port, Tensor> values;
  SampleRun run(context.model, context.outputs());
  for (const int index : samples.some(kMostSamples)) {
    run.on(samples[index], context.progress(), [&](const Node& node, auto results, double) {
      for (int port = 0; port < std::ssize(results) && !node.constant(); ++port)
        values[{node.id, port}] = results[port].value_or(Tensor());
      const auto chain = byLast.find(node.id);
      if (chain == byLast.end()) return;
      const Tensor& exact = values[{node.id, 0}];
      const std::optional<Layer> layer = layerAt(context.graph, node);
      ChannelRanges ranges;
      ranges.add(exact, layer && layer->x ? layer->yAxis : -1);
      const Response response = responseTo(context.graph, {node.id, 0}, ranges);
      closeness[chain->second->front()].add(response(resultOf(simulation, *chain->second, values)),
                                            response(exact));
    });
  }
  std::map<NodeId, double> errors;
  for (const auto& [node, each] : closeness) errors[node] = each.error();
  return errors;
}

std::string describeAdded(const std::map<NodeId, double>& errors, NodeId node,
                          const SampleSet& samples) {
  if (!errors.contains(node) || errors.at(node) == 0) return "";
  return fmt::format(" It adds an error of {}{}.", formatError(errors.at(node)),
                     samples.areMadeUp() ? " on made-up inputs" : "");
}

}  // namespace grapnel::precision
