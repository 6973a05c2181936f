#include "passes/rules/precision/integer_plan.h"

#include <ranges>

#include "core/analysis/quantization.h"
#include "core/analysis/summary.h"
#include "core/analysis/weights.h"
#include "kernels/cpu/elementwise.h"
#include "passes/conversion/lowering.h"
#include "passes/rules/precision/channel_ties.h"
#include "passes/rules/precision/ranges.h"

namespace grapnel::precision {
namespace {

using Role = IntegerOp::Role;

std::optional<Role> roleOf(const Meaning& work) {
  using namespace meaning;
  using enum Pointwise;
  if (const auto* arithmetic = work.get<Elementwise>()) {
    if (arithmetic->function == Sigmoid || arithmetic->function == Tanh) return Role::Fixed;
    const bool isKnown =
        std::ranges::count(std::array{Add, HardSwish, Mul, Relu, Sub}, arithmetic->function) > 0;
    return isKnown && arithmetic->operands.size() <= 2 ? std::optional(Role::Rescales)
                                                       : std::nullopt;
  }
  if (conversion::onlyPicks(work) || isAnyOf<Pad, Pool, Resize>(work)) return Role::Keeps;
  const auto* reduce = work.get<Reduce>();
  if (work.get<Clip>() || (reduce && reduce->reduction == cpu::Reduction::Mean))
    return Role::Rescales;
  return std::nullopt;
}

std::optional<IntegerOp> integerOpAt(const Graph& graph, const Node& node) {
  const Meaning work = meaningOf(graph, node);
  const std::optional<Role> role = roleOf(work);
  const auto isFloat32 = [](const TensorType& type) { return type.dtype == DType::Float32; };
  if (!role || !node.op->kernel || !std::ranges::all_of(node.outputs.all(), isFloat32))
    return std::nullopt;
  IntegerOp op{*role, {node.id}};
  // Their other floats are parameters.
  const int count = isAnyOf<meaning::Clip, meaning::Resize>(work) ? 1 : node.inputCount();
  for (int input = 0; input < count; ++input)
    if (isFloat32(graph.inputType(node, input))) op.inputs.push_back(input);
  return op;
}

std::optional<NodeId> fusedActivationOf(const Graph& graph, const IntegerOp& op) {
  const Uses& uses = graph.uses(op.chain[0]);
  if (op.role == Role::Keeps || op.role == Role::Fixed || uses.size() != 1 ||
      uses.front().input != 0)
    return std::nullopt;
  const Node& reader = graph[uses.front().consumer];
  const auto clip = as<meaning::Clip>(graph, reader);
  const bool hasLimits =
      clip && conversion::intervalOf(*clip).low <= conversion::intervalOf(*clip).high;
  return hasLimits || reader.op->function == Pointwise::Relu ? std::optional(reader.id)
                                                             : std::nullopt;
}

// ONNX Runtime first joins a product with an addition after it. It then runs both on integers only
// where the addend is a bias that is stored in the steps of the sums.
void letGiveReals(const Graph& graph, IntegerOp& op) {
  const Layer& layer = *op.layer;
  const Uses& uses = graph.uses(layer.id);
  if (!layer.bias && uses.size() == 1 && graph[uses.front().consumer].is(Kind::Add)) {
    const Slot other{uses.front().consumer, 1 - uses.front().input};
    const Port addend = graph[other.node].inputs.at(other.input);
    if (finiteFloatsAt(graph, addend) && graph.typeOf(addend).shape == Shape{layer.channels()})
      op.bias = other;
    else if (std::min(graph[layer.id].output().shape.rank() - 1,
                      graph.typeOf(addend).shape.rank()) < 2)
      return;
  }
  op.givesReals = true;
  op.chain.resize(1);
}

// A pad for a maximum fills with the lowest float, for which the lowest integer will do.
Interval rangeOfConstant(const Constant& constant) {
  constexpr double kEndless = 1e30;
  ChannelRanges ranges;
  ranges.add(constant.dense(), -1);
  return {ranges.low() < -kEndless ? 0 : ranges.low(), ranges.high()};
}

// Of two grids that cover it, the one that it lies nearer to. `equalize` takes its factors from the
// second.
Quantization stepsForConstant(const Constant& constant) {
  const Interval range = rangeOfConstant(constant);
  const Tensor values = constant.dense();
  return std::ranges::min(
      {stepsFor(range), stepsFor({range.low, std::max(range.high, 1.0)})}, {},
      [&](const Quantization& steps) {
        Closeness closeness;
        closeness.add(roundedToInt8(values, steps.scales[0], static_cast<int>(steps.zeroPoints[0])),
                      values);
        return closeness.error();
      });
}

TensorType typeWith(const Quantization& steps, DType dtype = DType::Int8) {
  return {.dtype = dtype, .quantization = {std::make_shared<Quantization>(steps)}};
}

}  // namespace

IntegerPlan::IntegerPlan(const Context& context, const Narrower& format,
                         const std::vector<Layer>& layers, const NodeSet& narrow,
                         const IntegerPlan* within)
    : context_(context), graph_(context.graph), limitsPairs_(format.addsPairsIn16Bits()) {
  std::map<NodeId, const Layer*> layerAt;
  for (const Layer& layer : layers) layerAt[layer.id] = &layer;
  NodeSet onIntegers;
  for (const Node* node : topologicalOrder(graph_)) {
    if (onIntegers.contains(node->id) || !node->isOperation() ||
        !format.hasIntegerOp(graph_, *node))
      continue;
    std::optional<IntegerOp> op;
    if (const auto layer = layerAt.find(node->id); layer != layerAt.end()) {
      if (narrow.contains(node->id))
        op = {layer->second->x ? Role::Layer : Role::Keeps, {node->id}, {0}, layer->second};
    } else {
      op = integerOpAt(graph_, *node);
      if (op && (!readsIntegers(*op, onIntegers) || context.isSwitchedOff(kInt8Op, *node)))
        continue;
    }
    if (!op) continue;
    if (const auto activation =
            format.opsReadIntegers() ? std::nullopt : fusedActivationOf(graph_, *op))
      op->chain.push_back(*activation);
    onIntegers.insert(op->chain.begin(), op->chain.end());
    ops_.push_back(*std::move(op));
  }
  dropUnwanted(format, within);
  notePlaces();
  if (context.pipeline.integerBorders) findBorders();
}

void IntegerPlan::notePlaces() {
  for (std::size_t place = 0; place < ops_.size(); ++place)
    for (const NodeId id : ops_[place].chain) places_[id] = place;
}

void IntegerPlan::findBorders() {
  borders_ = modelInputs(context_.model);
  for (const Port output : context_.outputs()) borders_.push_back(graph_[output.node].inputs.at(0));
  std::erase_if(borders_, [&](Port tensor) { return !isActivation(graph_, tensor); });
}

bool IntegerPlan::worksOnIntegers(NodeId id) const {
  return has(id) || (context_.pipeline.integerBorders &&
                     (graph_[id].is(Kind::Input) || graph_[id].is(Kind::Result)));
}

bool IntegerPlan::readsIntegers(const IntegerOp& op, const NodeSet& onIntegers) const {
  // Quantizing an input loses nothing that the first layer would not.
  const bool takesInputs = op.role == Role::Keeps || context_.pipeline.integerBorders;
  const std::vector<Port> tensors = tensorsReadBy(op);
  return !tensors.empty() && std::ranges::all_of(tensors, [&](Port tensor) {
    return onIntegers.contains(tensor.node) || (takesInputs && graph_[tensor.node].is(Kind::Input));
  });
}

// What no layer reads is better off in float32: there, boxes and scores need not share one scale.
void IntegerPlan::dropUnwanted(const Narrower& format, const IntegerPlan* within) {
  NodeSet wanted;
  for (IntegerOp& op : ops_ | std::views::reverse) {
    const auto wantsIntegers = [&](const Use& use) {
      return wanted.contains(use.consumer) ||
             (context_.pipeline.integerBorders && graph_[use.consumer].is(Kind::Result));
    };
    const NodeId id = op.chain[0];
    const bool isRead = within ? within->has(id) && !within->opAt(id).givesReals
                               : std::ranges::any_of(graph_.uses(op.chain.back()), wantsIntegers);
    if (op.layer || isRead) wanted.insert(id);
    if (!isRead && op.role == Role::Layer && format.canGiveReals(graph_[id]))
      letGiveReals(graph_, op);
  }
  std::erase_if(ops_, [&](const IntegerOp& op) { return !wanted.contains(op.chain[0]); });
}

std::vector<Port> IntegerPlan::resultsOf(const IntegerOp& op) const {
  if (op.givesReals) return {};
  return transformed(countingUp(0, std::ssize(graph_[op.chain.back()].outputs)),
                     [&](Dim port) { return Port{op.chain.back(), static_cast<int>(port)}; });
}

std::vector<Port> IntegerPlan::tensorsReadBy(const IntegerOp& op) const {
  std::vector<Port> tensors =
      transformed(op.inputs, [&](int input) { return graph_[op.chain[0]].inputs[input]; });
  std::erase_if(tensors, [&](Port tensor) { return !isActivation(graph_, tensor); });
  return tensors;
}

std::set<Port> IntegerPlan::measuredTensors() const {
  std::set<Port> tensors(borders_.begin(), borders_.end());
  for (const IntegerOp& op : ops_)
    for (const std::vector<Port>& side : {tensorsReadBy(op), resultsOf(op)})
      tensors.insert(side.begin(), side.end());
  return tensors;
}

std::vector<std::vector<Port>> IntegerPlan::sharersOfScales() const {
  Classes classes;
  std::map<Port, int> numbers;
  for (const Port tensor : measuredTensors()) numbers[tensor] = classes.add();
  std::set<Port> fixed;
  for (const IntegerOp& op : ops_) {
    const std::vector<Port> results = resultsOf(op);
    const std::vector<Port> inputs = tensorsReadBy(op);
    const bool handsOn = op.role == Role::Keeps && op.inputs.size() == 1;
    // An engine drops an activation only where the range of the pair after it does its work.
    const bool isActivated = op.chain.size() > 1;
    if (op.role == Role::Fixed || isActivated ||
        (handsOn && !inputs.empty() && fixed.contains(inputs[0])))
      fixed.insert(results.begin(), results.end());
    if (op.role != Role::Keeps) continue;
    for (const Port result : results) classes.join(numbers[result], numbers[results[0]]);
    // A scale that engines prescribe cannot be shared.
    for (const Port input : inputs)
      if (handsOn || !fixed.contains(input)) classes.join(numbers[input], numbers[results[0]]);
  }
  std::map<int, std::vector<Port>> sharers;
  for (const auto& [tensor, number] : numbers) sharers[classes.of(number)].push_back(tensor);
  return transformed(sharers, [](const auto& entry) { return entry.second; });
}

// LiteRT's integer kernels overflow where a result's steps are far finer than those of their sums.
double IntegerPlan::finestResultOf(const IntegerOp& op) const {
  constexpr double kMargin = 1.01;
  const Node& node = graph_[op.chain[0]];
  const auto scales = transformed(
      op.inputs, [&](int input) { return static_cast<double>(stepsOf(op, input).scales[0]); });
  if (op.role == Role::Layer) {
    const Interval weights = rangeOfConstant(*op.layer->weights);
    return kMargin * scales[0] * std::max(-weights.low, weights.high) / INT8_MAX;
  }
  if (op.role != Role::Rescales) return 0;
  return kMargin * (node.op->function == Pointwise::Mul ? 2 * scales.front() * scales.back()
                                                        : std::ranges::max(scales) / 64);
}

Quantization IntegerPlan::stepsForGroup(const std::vector<Port>& group,
                                        const Calibration& calibration, KnownRanges& known) const {
  Interval needed{0, 0};
  std::vector<Port> deciding;
  for (const Port tensor : group) {
    const auto onlyKeeps = [&](const Use& use) {
      return has(use.consumer) && opAt(use.consumer).role == Role::Keeps;
    };
    if (!std::ranges::all_of(graph_.uses(tensor.node), onlyKeeps)) deciding.push_back(tensor);
    const IntegerOp* maker = has(tensor.node) ? &opAt(tensor.node) : nullptr;
    for (const int input : maker && maker->role == Role::Keeps ? maker->inputs : std::vector<int>())
      if (const ConstantPtr value = constantBehind(graph_, graph_[tensor.node].inputs[input])) {
        const Interval own = rangeOfConstant(*value);
        needed = {std::min(needed.low, own.low), std::max(needed.high, own.high)};
      }
  }
  // They are all handed on to a group with another scale.
  if (deciding.empty()) deciding = group;
  if (!known.contains(deciding)) known[deciding] = chooseRange(graph_, deciding, calibration);
  return stepsFor(
      {std::min(known[deciding].low, needed.low), std::max(known[deciding].high, needed.high)});
}

void IntegerPlan::chooseScales(const Calibration& calibration, KnownRanges& known) {
  const std::vector<std::vector<Port>> groups = sharersOfScales();
  std::map<Port, const std::vector<Port>*> groupOf;
  for (const std::vector<Port>& group : groups) {
    const Quantization steps = stepsForGroup(group, calibration, known);
    for (const Port tensor : group) {
      steps_[tensor] = steps;
      groupOf[tensor] = &group;
    }
  }
  for (const IntegerOp& op : ops_) {
    const Node& node = graph_[op.chain[0]];
    for (const int input : op.inputs)
      if (const ConstantPtr value = constantBehind(graph_, node.inputs[input]);
          value && op.role != Role::Keeps)
        steps_[node.inputs[input]] = stepsForConstant(*value);
    if (op.givesReals) continue;
    Quantization steps = steps_[resultsOf(op)[0]];
    steps.scales[0] = std::max(steps.scales[0], static_cast<float>(finestResultOf(op)));
    if (op.role == Role::Fixed)
      steps = node.op->function == Pointwise::Tanh ? Quantization{{1.0F / 128}, {0}}
                                                   : Quantization{{1.0F / 256}, {INT8_MIN}};
    for (const Port tensor : *groupOf[resultsOf(op)[0]]) steps_[tensor] = steps;
  }
}

const Quantization& IntegerPlan::stepsOf(const IntegerOp& op, int input) const {
  return stepsOf(op.role == Role::Keeps ? resultsOf(op)[0] : graph_[op.chain[0]].inputs[input]);
}

std::vector<IntegerOperand> IntegerPlan::operandsOf(const IntegerOp& op,
                                                    const Calibration& calibration) const {
  const Node& node = graph_[op.chain[0]];
  std::vector<IntegerOperand> operands;
  for (const int input : op.inputs)
    if (const ConstantPtr value = constantBehind(graph_, node.inputs[input]))
      operands.push_back({{node.id, input},
                          integersOf(value->dense(), typeWith(stepsOf(op, input))),
                          stepsOf(op, input)});
  if (op.role != Role::Layer) return operands;
  Layer layer = *op.layer;
  if (op.bias)
    layer.bias = constantBehind(graph_, graph_[op.bias->node].inputs[op.bias->input])->dense();
  const double scale = stepsOf(op, 0).scales[0];
  // The bias is counted in the steps of the sums, in int32.
  constexpr double kMostSteps = 0x1p29;
  std::vector<double> finest =
      limitsPairs_ ? finestForPairs(layer) : std::vector<double>(layer.channels());
  const std::vector<double> biases = layer.bias ? layer.bias->toDoubles() : std::vector<double>();
  for (std::size_t channel = 0; channel < biases.size(); ++channel)
    finest[channel] = std::max(finest[channel], std::abs(biases[channel]) / scale / kMostSteps);
  const RoundedWeights rounded = roundWeights(layer, finest);
  operands.push_back({{node.id, 1}, rounded.integers, rounded.steps});
  if (!layer.bias) return operands;
  const Observed& x = calibration.at(node.inputs[0]);
  Quantization steps{
      transformed(rounded.steps.scales, [&](float own) { return own * static_cast<float>(scale); }),
      rounded.steps.zeroPoints};
  const Tensor bias =
      correctedBias(layer, rounded, x.axis == layer.xAxis ? x.means() : std::vector<double>());
  operands.push_back(
      {op.bias.value_or(Slot{node.id, 2}), integersOf(bias, typeWith(steps, DType::Int32)), steps});
  return operands;
}

Simulation IntegerPlan::simulate(const Calibration& calibration) const {
  Simulation simulation(context_.model);
  for (const Port tensor : measuredTensors()) simulation.roundToInt8(tensor, stepsOf(tensor));
  for (const IntegerOp& op : ops_)
    for (const IntegerOperand& operand : operandsOf(op, calibration))
      simulation.replaceInput(operand.slot.node, operand.slot.input,
                              realsOf(operand.integers, typeWith(operand.steps)));
  return simulation;
}

}  // namespace grapnel::precision
