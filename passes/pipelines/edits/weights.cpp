#include "core/analysis/weights.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/analysis/state.h"
#include "core/files/npy.h"
#include "kernels/error.h"
#include "passes/driver/match.h"
#include "passes/pipelines/edits/actions.h"

namespace grapnel::editing {
namespace {

// The constant, or the variable of the main graph, that the site is or passes on.
const Node* weightAt(const Site& site) {
  const Node* source = &site.node;
  while (relaysWeight(*source) && !source->inputs.empty())
    source = &site.graph.producer(*source, 0);
  if (source->constant() || isVariable(*source)) return source;
  const ConstantPtr& stored = heldBy(*source).stored;
  for (const Node* node : stored ? site.model.graph().nodes() : std::vector<const Node*>())
    if (isVariable(*node) && node->stored == stored) return node;
  return nullptr;
}

TensorType typeOf(const Node& weight) {
  TensorType type = heldBy(weight);
  if (weight.stored) type.shape = weight.stored->shape;
  return type;
}

void replaceConstant(Editor& editor, const Node& old, const ConstantPtr& value) {
  Node node = editor.dialect.constant(value);
  node.id = old.id;
  node.name = old.name;
  node.device = old.device;
  node.controls = old.controls;
  node.labels = old.labels;
  node.reader().forgetStoredShapes(node);
  editor.put(std::move(node));
}

void replaceVariable(Editor& editor, const Node& variable, const ConstantPtr& value) {
  Graph& graph = editor.model.functions[0].graph;
  for (const Node* node : graph.nodes())
    if (isVariable(*node) && storageOf(*node) == storageOf(variable))
      graph.change(node->id, [&](Node& changed) { changed.stored = value; });
}

// Gives what there is to add to the reason.
std::string replace(Editor& editor, const Node& weight, const ConstantPtr& value) {
  const TensorType type = typeOf(weight);
  const bool isResized = !compatible(type.shape, value->shape);
  if (isResized &&
      (isVariable(weight) || type.quantization || type.shape.rank() != value->shape.rank()))
    fail("{} has the shape {}, and the new value has {}.", weight, type.shape, value->shape);
  if (isVariable(weight)) {
    if (editor.function != 0 && editor.graph.find(weight.id))
      fail("{} is a variable of a function's own, which has no stored value.", weight);
    replaceVariable(editor, weight, value);
    return " It is a variable, so the pass freeze must put that into the result.";
  }
  replaceConstant(editor, weight, value);
  return isResized ? fmt::format(" Its shape was {}, and is now {}.", type.shape, value->shape)
                   : "";
}

// Floats may lose digits, but nothing else may change.
Tensor converted(const Tensor& array, const Node& weight) {
  const TensorType type = typeOf(weight);
  if (array.dtype() == type.dtype) return array;
  Tensor result = array.cast(type.dtype);
  const auto fits = [&](double given, double held) {
    return isFloating(type.dtype) ? std::isfinite(given) == std::isfinite(held) : given == held;
  };
  if (!std::ranges::equal(array.toDoubles(), result.toDoubles(), fits))
    fail("{} holds {} values, and some of the array's do not fit that type.{}", weight, type.dtype,
         type.quantization ? " It is quantized: give the integers that it should store." : "");
  return result;
}

}  // namespace

std::string spellWeight(const Site& site) {
  constexpr Dim kMostTyped = 64;
  const Node* weight = weightAt(site);
  const ConstantPtr value = !weight ? nullptr : (weight->stored ? weight->stored : weight->value());
  if (!value || !isNumeric(value->dtype) || !value->shape.isComplete() ||
      value->shape.elements() > kMostTyped)
    return "";
  if (!isFloating(value->dtype)) return previewValues(*value, kMostTyped);
  // With all their digits, so that those which the user leaves alone stay as they are.
  std::vector<std::string> items;
  for (const double item : value->dense().toDoubles())
    items.push_back(value->dtype == DType::Float64 ? fmt::format("{}", item)
                                                   : fmt::format("{}", static_cast<float>(item)));
  return value->shape.rank() == 0 ? items[0] : fmt::format("[{}]", fmt::join(items, ", "));
}

std::string whyNoWeight(const Site& site) {
  const Node* weight = weightAt(site);
  if (!weight) return fmt::format("{} is no constant, and no variable.", site.node);
  if (const TensorType type = typeOf(*weight); !isNumeric(type.dtype) || !type.shape.isComplete())
    return fmt::format("{} holds no array of plain numbers.", *weight);
  return "";
}

std::string setValue(Editor& editor, const Site& site, const HandEdit& edit) {
  const Node& weight = *weightAt(site);
  const TensorType type = typeOf(weight);
  auto value = std::make_shared<Constant>(parseValues(edit.value, type.dtype));
  const Dim count = value->storedElements();
  const bool isList = edit.value.find('[') != std::string::npos;
  value->shape = type.shape.rank() == 1 && (isList || count > 1) ? Shape{count} : type.shape;
  if (count != value->shape.elements() && count != 1)
    fail("{} has the shape {}: give {} numbers, or one that fills it.", weight, type.shape,
         type.shape.elements());
  return fmt::format("{} now holds {}.{}", weight, edit.value, replace(editor, weight, value));
}

std::string replaceWeight(Editor& editor, const Site& site, const HandEdit& edit) {
  const Node& weight = *weightAt(site);
  const ConstantPtr value = Constant::of(converted(readNpy(edit.value), weight));
  return fmt::format("{} now holds the array in {}.{}", weight,
                     std::filesystem::path(edit.value).filename().string(),
                     replace(editor, weight, value));
}

}  // namespace grapnel::editing
