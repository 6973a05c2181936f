#include "passes/tflite/conversion/convert.h"

#include "core/analysis/units.h"
#include "core/analysis/weights.h"
#include "core/graph/words.h"
#include "core/onnx/ops/departures.h"
#include "core/ops/ports.h"
#include "core/runtime/executor.h"
#include "core/tflite/dialect.h"
#include "core/tflite/ops/limits.h"
#include "core/tflite/ops/ops.h"
#include "passes/tflite/conversion/gates.h"
#include "passes/tflite/conversion/lowering.h"
#include "passes/tflite/conversion/quantization.h"

namespace grapnel::tflite {

namespace {

Match<Node> counterpartOf(const Graph& graph, const Node& node) {
  if (!node.is(Kind::Input) && !node.is(Kind::Result) && !node.constant()) return NotACandidate{};
  const TensorType& type = node.output();
  if (!isNumeric(type.dtype))
    return decline("{} holds {} values, which the conversion does not take", node, type.dtype);
  if (node.constant()) return dialect().constant(node.value());
  if (node.is(Kind::Result)) return Node{.op = &outputOp(), .inputs = node.inputs};
  if (!type.shape.hasRank())
    return decline("The rank of {} is not known; --input-shape would settle it", node);
  return dialect().input({.dtype = type.dtype,
                          .shape = type.shape,
                          .quantization = quantizationByReaders(graph, {node.id, 0})});
}

void adoptBorders(Context& context) {
  const Node& first = *context.graph.nodes().at(0);
  if (!context.permits(kAdopt, first)) return;
  Draft draft(context, first);
  std::size_t weights = 0;
  for (const Node* node : context.graph.nodes()) {
    Match<Node> own = counterpartOf(context.graph, *node);
    if (own.declined()) context.skip(kAdopt, *node, *own.declined());
    if (!own) continue;
    weights += node->constant() ? 1 : 0;
    Node& adopted = draft.edit(node->id);
    adopted.op = own->op;
    adopted.attributes = own->attributes;
    adopted.source = nullptr;
  }
  draft.convertTo(dialect());
  draft.commit(kAdopt,
               fmt::format("The model becomes one of TFLite's. Its inputs, its outputs and its "
                           "{} keep their names and layouts.",
                           counted(weights, "constant")),
               Unread::Stays);
}

const RecipeRow* findRecipe(const Node& node) {
  static const Recipes kAll = [] {
    Recipes all;
    for (const auto family : {arithmeticRecipes, arrayRecipes, layerRecipes, quantizationRecipes})
      std::ranges::copy(family(), std::back_inserter(all));
    return all;
  }();
  const auto found = std::ranges::find_if(
      kAll, [&](const RecipeRow& row) { return hasWord(row.ops, node.op->name); });
  // What cannot be run could not be verified.
  return found == kAll.end() || !node.op->kernel ? nullptr : &*found;
}

// Several of LiteRT's kernels take no empty tensor, and its result needs none of them.
std::optional<Tensor> resultWithoutData(const Lowering& to) {
  const auto isEmpty = [](const TensorType& type) {
    return type.shape.isComplete() && type.shape.elements() == 0;
  };
  const auto empty = [](const TensorType& type) { return Tensor(type.dtype, type.shape.dims()); };
  if (to.node.outputs.size() != 1) return std::nullopt;
  if (isEmpty(to.node.output())) return empty(to.node.output());
  if (!isEmpty(to.graph.inputType(to.node, 0))) return std::nullopt;
  std::vector<Tensor> inputs;
  for (const Port input : to.node.inputs) {
    if (const ConstantPtr value = constantBehind(to.graph, input)) {
      inputs.push_back(value->dense());
    } else if (isEmpty(to.graph.typeOf(input))) {
      inputs.push_back(empty(to.graph.typeOf(input)));
    } else {
      return std::nullopt;
    }
  }
  return evaluate(to.node, inputs)[0];
}

Port follow(Lowering& to) {
  const Node& node = to.node;
  const RecipeRow* row = findRecipe(node);
  if (!row) fail("Grapnel knows no builtin ops that do its work");
  if (!hasDeclaredInputs(node) || node.inputs.empty()) fail("its inputs do not fit it");
  for (const DType dtype : {to.typeOf(to.input(0)), node.output().dtype})
    if (!isUsualType(dtype)) fail("the conversion does not take {} values", toString(dtype));
  if (const std::string conflict = node.reader().shapeConflict(to.graph, node); !conflict.empty())
    fail("its shapes contradict each other");
  if (const std::string departure = onnx::departureAt(to.graph, node); !departure.empty())
    fail("{}", departure);
  const std::optional<Tensor> settled = resultWithoutData(to);
  const Port result = settled ? to.constant(*settled) : row->recipe(to);
  for (const Use& use : to.graph.uses(node.id))
    if (use.output >= to.resultCount()) fail("TFLite does not give its output {}", use.output);
  if (!compatible(to.shapeOf(result), node.output().shape))
    fail("TFLite would give the shape {}", toString(to.shapeOf(result)));
  return result;
}

Match<Edit> matchOp(const Context& context, const Node& node) {
  if (isTfLite(node) || !node.isInFile() || node.op->category == Category::Input || node.constant())
    return NotACandidate{};
  try {
    const auto lowering = std::make_shared<Lowering>(context, node);
    const Port result = follow(*lowering);
    return Edit{fmt::format("In TFLite, this {} is {}.", node.op->name, lowering->describe(result)),
                [lowering, result](Draft& draft) { lowering->replace(draft, result); }};
  } catch (const Error& error) {
    return decline("{} ({}) stays: {}", node, node.op->name, error.what());
  }
}

}  // namespace

void convert(Context& context) {
  if (context.function != 0) return;
  adoptBorders(context);
  if (context.model.dialect != &dialect()) return;
  Context converted = context.within(0);
  carryOutEverywhere(converted, kGate, matchGate);
  carryOutEverywhere(converted, kLower, matchOp);
}

}  // namespace grapnel::tflite
