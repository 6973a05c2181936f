#include "core/analysis/units.h"
#include "core/analysis/weights.h"
#include "passes/conversion/lowering.h"
#include "passes/rules/precision/storage.h"

namespace grapnel::precision {
namespace {

// A quarter of the largest, for the data that the samples do not show.
constexpr double kLargestSafe = 16376;
// Below it, the op that widens a weight takes more room than it saves.
constexpr Dim kSmallestHalved = 128;

// Roots, powers, quotients and sums of squares are left out: their errors are not those of
// rounding.
bool suitsFloat16(const Meaning& work, const Node& node) {
  using namespace meaning;
  using enum Pointwise;
  if (const auto* arithmetic = work.get<Elementwise>())
    return node.op->category == Category::Activation || arithmetic->function == Add ||
           arithmetic->function == Sub || arithmetic->function == Mul;
  return isAnyOf<Attention, Clip, Convolution, LayerNorm, Pad, Pool, Product, Resize, Softmax>(
             work) ||
         conversion::onlyPicks(work);
}

class Halving {
 public:
  Halving(Context& context, const Narrower& format)
      : context_(context),
        graph_(context.graph),
        samples_(context.pipeline.samples, context.model),
        layers_(layersOf(graph_)),
        computes_(format.computesInFloat16() && !samples_.areMadeUp()),
        storage_(context, format) {
    if (computes_) calibration_ = calibrate(context, {}, samples_);
  }

  void run() {
    for (const Layer& layer : layers_) allLayers_.insert(layer.id);
    std::erase_if(layers_, [&](const Layer& layer) {
      if (fitsFloat16(layer.weights->dense())) return false;
      context_.skip(
          kHalfLayer, graph_[layer.id],
          decline("The weights of {} are too large or too small for float16", graph_[layer.id]));
      return true;
    });
    const Widths widths =
        chooseWidths(context_, kHalfLayer, layers_,
                     [&](const NodeSet& narrow, bool) { return simulate(narrow); }, {});
    const NodeSet computing = computingOps(widths.narrow, /*explains=*/true);
    const auto added = errorsAddedBy(
        context_, simulate(widths.narrow),
        transformed(widths.narrow, [](NodeId id) { return std::vector{id}; }), samples_);
    for (const NodeId id : topologicalIds(graph_)) {
      const bool isLayer = widths.narrow.contains(id);
      if (computing.contains(id)) {
        compute(isLayer ? kHalfLayer : kHalfOp, graph_[id], describeAdded(added, id, samples_));
      } else if (graph_.find(id) && (isLayer || !allLayers_.contains(id))) {
        store(isLayer ? kHalfLayer : kHalfWeight, graph_[id], describeAdded(added, id, samples_));
      }
    }
    storage_.keepWide(kHalfLayer, layers_, widths);
  }

 private:
  // A resize's other floats are its scales.
  std::vector<int> dataInputsOf(const Node& node) const {
    std::vector<int> inputs;
    const int count = meaningOf(graph_, node).get<meaning::Resize>() ? 1 : node.inputCount();
    for (int input = 0; input < count; ++input)
      if (graph_.inputType(node, input).dtype == DType::Float32) inputs.push_back(input);
    return inputs;
  }

  Obstacle overflowAt(const Node& node) const {
    std::vector<Port> tensors =
        transformed(dataInputsOf(node), [&](int input) { return node.inputs[input]; });
    for (int port = 0; port < std::ssize(node.outputs); ++port) tensors.push_back({node.id, port});
    for (const Port tensor : tensors) {
      if (const ConstantPtr value = constantBehind(graph_, tensor);
          value && !fitsFloat16(value->dense()))
        return decline("{} computes in float32, since float16 cannot hold {}", node,
                       graph_.nameOf(tensor));
      if (const auto observed = calibration_.find(tensor);
          observed != calibration_.end() && observed->second.ranges.magnitude() > kLargestSafe)
        return decline(
            "{} computes in float32, since {} reaches {:.3g} on the samples, and float16 ends at "
            "65,504",
            node, graph_.nameOf(tensor), observed->second.ranges.magnitude());
    }
    return std::nullopt;
  }

  // The layers, and the ops that read only what is in float16 already.
  NodeSet computingOps(const NodeSet& narrow, bool explains) {
    NodeSet ops;
    for (const Node* node : computes_ ? topologicalOrder(graph_) : std::vector<const Node*>()) {
      const auto isHalf = [&](int input) { return ops.contains(node->inputs[input].node); };
      const auto isReady = [&](int input) {
        return isHalf(input) || constantBehind(graph_, node->inputs[input]);
      };
      const auto isFloat32 = [](const TensorType& type) { return type.dtype == DType::Float32; };
      const std::vector<int> inputs = dataInputsOf(*node);
      const bool follows = !allLayers_.contains(node->id) && node->isOperation() &&
                           std::ranges::any_of(inputs, isHalf) &&
                           std::ranges::all_of(inputs, isReady) &&
                           std::ranges::all_of(node->outputs.all(), isFloat32) &&
                           suitsFloat16(exactMeaningOf(graph_, *node), *node) &&
                           !context_.isSwitchedOff(kHalfOp, *node);
      if ((!narrow.contains(node->id) && !follows) || !calibration_.contains({node->id, 0}))
        continue;
      const Obstacle overflow = overflowAt(*node);
      if (overflow && explains) context_.skip(kHalfOp, *node, *overflow);
      if (!overflow) ops.insert(node->id);
    }
    return ops;
  }

  Simulation simulate(const NodeSet& narrow) {
    Simulation simulation(context_.model);
    for (const Layer& layer : layers_)
      if (narrow.contains(layer.id))
        simulation.replaceInput(layer.id, layer.weightInput,
                                roundedToFloat16(layer.weights->dense()));
    for (const NodeId id : computingOps(narrow, /*explains=*/false)) {
      simulation.roundToFloat16({id, 0});
      for (const int input : dataInputsOf(graph_[id]))
        simulation.roundToFloat16(graph_[id].inputs[input]);
    }
    return simulation;
  }

  void compute(const Rule& rule, const Node& node, const std::string& remark) {
    Draft draft(context_, node);
    for (const int input : dataInputsOf(node)) {
      const Port tensor = node.inputs[input];
      if (constantBehind(graph_, tensor)) {
        storage_.putFloat16(draft, {node.id, input}, /*asFloat32=*/false);
        continue;
      }
      if (!halves_.contains(tensor))
        halves_[tensor] = draft.add("float16", draft.dialect.cast(tensor, DType::Float16));
      draft.connect(node.id, input, halves_[tensor]);
    }
    draft.edit(node.id).relabel([](Label& label) { label.stored.dtype = DType::Float16; });
    for (Port port{node.id, 0}; port.index < std::ssize(node.outputs); ++port.index) {
      const Port wide = draft.add("float32", draft.dialect.cast(port, DType::Float32));
      draft.redirect(port, wide);
      halves_[wide] = port;
    }
    const ChannelRanges& ranges = calibration_.at({node.id, 0}).ranges;
    draft.commit(
        rule,
        fmt::format(
            "{} computes in float16. On the samples, its result lies from {:.3g} to {:.3g}.{}",
            node, ranges.low(), ranges.high(), remark));
  }

  void store(const Rule& rule, const Node& node, const std::string& remark) {
    // Other ops' floats may be parameters, which engines need as plain constants.
    if (!allLayers_.contains(node.id) && node.op->category != Category::Arithmetic &&
        !node.doesMultiplyAdds())
      return;
    std::vector<int> inputs =
        node.has(Trait::MarksQuantization) ? std::vector<int>() : dataInputsOf(node);
    std::erase_if(inputs, [&](int input) {
      const ConstantPtr value = constantBehind(graph_, node.inputs[input]);
      return !value || value->shape.elements() < kSmallestHalved || !fitsFloat16(value->dense());
    });
    // The budget has weighed only the layers.
    if (inputs.empty() || (!allLayers_.contains(node.id) && context_.pipeline.maxError > 0) ||
        !context_.permits(rule, node))
      return;
    Draft draft(context_, node);
    for (const int input : inputs) storage_.putFloat16(draft, {node.id, input}, /*asFloat32=*/true);
    draft.commit(
        rule,
        fmt::format("The weights of {} are stored in float16. It still computes in float32.{}",
                    node, remark));
  }

  Context& context_;
  const Graph& graph_;
  SampleSet samples_;
  std::vector<Layer> layers_;
  NodeSet allLayers_;
  // Only samples can tell what would overflow.
  bool computes_;
  Storage storage_;
  Calibration calibration_;
  // By the tensor in float32.
  std::map<Port, Port> halves_;
};

}  // namespace

void toFloat16(Context& context, const Narrower& format) {
  if (context.function == 0) Halving(context, format).run();
}

}  // namespace grapnel::precision
