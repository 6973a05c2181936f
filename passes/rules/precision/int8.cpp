#include "core/analysis/summary.h"
#include "core/analysis/weights.h"
#include "passes/conversion/lowering.h"
#include "passes/rules/precision/integer_plan.h"
#include "passes/rules/precision/ranges.h"
#include "passes/rules/precision/remarks.h"
#include "passes/rules/precision/storage.h"

namespace grapnel::precision {
namespace {

std::string describeRange(const Quantization& steps, const ChannelRanges& seen) {
  const Interval range = rangeOf(steps);
  const double slack = steps.scales[0];
  const bool clips = seen.low() < range.low - slack || seen.high() > range.high + slack;
  return fmt::format("from {:.3g} to {:.3g} in steps of {:.2g}{}", range.low, range.high,
                     steps.scales[0],
                     clips ? fmt::format(". The samples reach from {:.3g} to {:.3g}, but clipping "
                                         "those costs less than coarser steps",
                                         seen.low(), seen.high())
                           : "");
}

// Carries out a plan. After each step the graph is whole: the ops that have not had theirs read
// reals.
class Quantizer {
 public:
  Quantizer(Context& context, const Narrower& format, const IntegerPlan& plan,
            const Calibration& calibration, Storage& storage)
      : context_(context),
        format_(format),
        plan_(plan),
        calibration_(calibration),
        storage_(storage) {}

  void narrow(const IntegerOp& op, const std::string& remark) {
    const Node& node = context_.graph[op.chain[0]];
    Draft draft(context_, node);
    for (const int input : op.inputs)
      if (!constantBehind(context_.graph, node.inputs[input])) {
        const Held held = heldAs(draft, node.inputs[input], plan_.stepsOf(op, input));
        draft.connect(node.id, input, format_.opsReadIntegers() ? held.integers : held.reals);
      }
    for (const IntegerOperand& operand : plan_.operandsOf(op, calibration_))
      storage_.putIntegers(draft, operand.slot, operand.integers, operand.steps,
                           /*asReals=*/false);
    const std::string result =
        op.givesReals ? "is float32, since no integer op reads it" : narrowResults(draft, op);
    draft.commit(op.layer ? kInt8Layer : kInt8Op,
                 fmt::format("{} works on int8{}. Its result {}.{}", node,
                             op.role == IntegerOp::Role::Layer
                                 ? ", with a scale for each channel of its weights"
                                 : "",
                             result, remark));
  }

  void narrowInput(Port tensor) {
    const Node& node = context_.graph[tensor.node];
    if (!plan_.quantizes(tensor) || !context_.permits(kInt8Border, node)) return;
    const Quantization& steps = plan_.stepsOf(tensor);
    Draft draft(context_, node);
    const std::vector<Use> uses = draft.usesOf(tensor);
    Node input = node;
    const Node integers =
        draft.dialect.input({.dtype = DType::Int8,
                             .shape = node.output().shape,
                             .quantization = {std::make_shared<Quantization>(steps)}});
    for (const Attribute& attribute : integers.attributes.items())
      if (!std::holds_alternative<Shape>(attribute.value))
        input.attributes.set(attribute.name, attribute.value);
    input.relabel([](Label& label) { label.stored.dtype = DType::Int8; });
    draft.put(std::move(input));
    handOn(draft, context_.graph.nameOf(tensor), {tensor, {}, steps}, uses);
    // The ops that read it get a pair of the inner type.
    if (!format_.opsReadIntegers()) held_.clear();
    draft.commit(kInt8Border, describeBorder("input", context_.graph.nameOf(tensor), steps));
  }

  // `original` is the tensor that it read before any step.
  void narrowOutput(const Node& output, Port original) {
    if (!plan_.quantizes(original) || !context_.permits(kInt8Border, output)) return;
    const Quantization& steps = plan_.stepsOf(original);
    Draft draft(context_, output);
    const Port reals = output.inputs[0];
    draft.connect(output.id, 0,
                  format_.opsReadIntegers()
                      ? heldAs(draft, reals, steps).integers
                      : format_.quantize(draft, context_.graph.nameOf(reals) + "/q", reals, steps,
                                         Narrower::Place::Output));
    draft.edit(output.id).relabel([&](Label& label) {
      label.stored.dtype = DType::Int8;
      if (format_.opsReadIntegers())
        label.stored.quantization = {std::make_shared<Quantization>(steps)};
    });
    draft.commit(kInt8Border,
                 describeBorder("output", context_.graph.nameOf({output.id, 0}), steps));
  }

 private:
  struct Held {
    Port integers;
    Port reals;
    Quantization steps;
  };

  static std::string describeBorder(std::string_view kind, const std::string& name,
                                    const Quantization& steps) {
    return fmt::format("The {} {} is now int8, where q stands for {}: its callers must change.",
                       kind, name, toString(steps));
  }

  // Gives words on their range.
  std::string narrowResults(Draft& draft, const IntegerOp& op) {
    const std::vector<Port> results = plan_.resultsOf(op);
    const Quantization& steps = plan_.stepsOf(results[0]);
    Node retyped = draft.graph()[op.chain[0]];
    format_.retype(draft.graph(), retyped, steps);
    draft.put(std::move(retyped));
    for (const Port result : results) {
      const std::vector<Use> uses = draft.usesOf(result);
      const std::string name = context_.graph.nameOf(result);
      const Port integers =
          format_.opsReadIntegers()
              ? result
              : format_.quantize(draft, name + "/q", result, steps, Narrower::Place::Inside);
      handOn(draft, name, {integers, {}, steps}, uses);
    }
    return "goes " + describeRange(steps, calibration_.at(results[0]).ranges);
  }

  void handOn(Draft& draft, const std::string& name, Held held, const std::vector<Use>& uses) {
    held.reals = format_.dequantize(draft, name + "/dq", held.integers, held.steps);
    for (const Use& use : uses) draft.connect(use.consumer, use.input, held.reals);
    held_[held.reals].push_back(held);
  }

  Held heldAs(Draft& draft, Port tensor, const Quantization& steps) {
    std::vector<Held>& forms = held_[tensor];
    for (const Held& held : forms)
      if (held.steps == steps) return held;
    const std::string name = context_.graph.nameOf(tensor);
    const bool rescales = format_.opsReadIntegers() && !forms.empty() && forms[0].reals == tensor;
    const Port integers = format_.quantize(
        draft, name + "/q", rescales ? forms[0].integers : tensor, steps, Narrower::Place::Inside);
    return forms.emplace_back(integers,
                              format_.opsReadIntegers()
                                  ? integers
                                  : format_.dequantize(draft, name + "/dq", integers, steps),
                              steps);
  }

  Context& context_;
  const Narrower& format_;
  const IntegerPlan& plan_;
  const Calibration& calibration_;
  Storage& storage_;
  // By the tensor of reals.
  std::map<Port, std::vector<Held>> held_;
};

void explainWideJoins(Context& context, const IntegerPlan& plan, const Calibration& calibration) {
  for (const Node* node : context.graph.nodes())
    if (const std::string mixed = describeMixedRanges(context.graph, *node, calibration);
        !mixed.empty() && !plan.has(node->id))
      context.skip(kInt8Op, *node, decline("{} stays in float32. {}", *node, mixed));
}

}  // namespace

void toInt8(Context& context, const Narrower& format) {
  if (context.function != 0) return;
  const SampleSet samples(context.pipeline.samples, context.model);
  std::vector<Layer> layers = neededLayersOf(context);
  if (layers.empty()) return;
  measureMoments(context, layers, samples);
  const std::vector<NodeId> ids = transformed(layers, &Layer::id);
  const IntegerPlan whole(context, format, layers, {ids.begin(), ids.end()});
  const Calibration calibration = calibrate(context, layers, samples, whole.measuredTensors());

  IntegerPlan::KnownRanges ranges;
  const auto planFor = [&](const NodeSet& narrow, bool alone) {
    IntegerPlan plan(context, format, layers, narrow, alone ? &whole : nullptr);
    plan.chooseScales(calibration, ranges);
    return plan;
  };
  const Simulator simulate = [&](const NodeSet& narrow, bool alone) {
    Simulation simulation = planFor(narrow, alone).simulate(calibration);
    for (const Layer& layer : layers)
      if (narrow.contains(layer.id) && !whole.has(layer.id))
        simulation.replaceInput(layer.id, layer.weightInput, roundWeights(layer).reals);
    return simulation;
  };
  const Widths widths =
      chooseWidths(context, kInt8Layer, layers, simulate, {DType::Int8, DType::Float16});
  const IntegerPlan plan = planFor(widths.narrow, /*alone=*/false);
  const auto added = errorsAddedBy(context, plan.simulate(calibration),
                                   transformed(plan.ops(), &IntegerOp::chain), samples);
  explainWideJoins(context, plan, calibration);

  const Graph before = context.graph;
  Storage storage(context, format);
  Quantizer quantizer(context, format, plan, calibration, storage);
  const bool narrowsBorders = context.pipeline.integerBorders;
  for (const Port input : narrowsBorders ? modelInputs(context.model) : std::vector<Port>())
    quantizer.narrowInput(input);
  for (const IntegerOp& op : plan.ops())
    quantizer.narrow(op, describeAdded(added, op.chain[0], samples));
  for (const Layer& layer : layers)
    if (widths.narrow.contains(layer.id) && !plan.has(layer.id))
      storage.narrowWeights(kInt8Layer, layer, roundWeights(layer),
                            " Grapnel knows no integer op for it.");
  storage.keepWide(kWideLayer, layers, widths);
  for (const Port output : narrowsBorders ? context.outputs() : std::vector<Port>())
    quantizer.narrowOutput(context.graph[output.node], before[output.node].inputs.at(0));
}

}  // namespace grapnel::precision
