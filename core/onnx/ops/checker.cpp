#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/analysis/units.h"
#include "core/analysis/validate.h"
#include "core/onnx/ops/ops.h"
#include "core/onnx/ops/parameters.h"
#include "core/ops/queries.h"

namespace grapnel::onnx {

namespace {

std::string checkAttributes(const Node& node) {
  const std::vector<AttributeDeclaration>& declared = node.op->signature.attributes;
  for (const Attribute& attribute : node.attributes.items())
    if (!attribute.name.starts_with("__") &&
        std::ranges::count(declared, attribute.name, &AttributeDeclaration::name) == 0)
      return fmt::format("{} has the attribute {}, which version {} of {} does not have.",
                         node.name, attribute.name, node.op->version, node.op->name);
  // A constant is read as a tensor, whichever attribute spells it.
  if (node.is(op::Constant)) return "";
  for (const AttributeDeclaration& declaration : declared)
    if (std::string breach = checkAttribute(node, declaration); !breach.empty()) return breach;
  return "";
}

std::string checkInputs(const Graph& graph, const Node& node) {
  if (!hasDeclaredInputs(node))
    return fmt::format("{} has {}, which does not fit a {}.", node.name,
                       counted(node.inputs.size(), "input"), node.op->name);
  const Signature& signature = node.op->signature;
  std::map<std::string_view, DType> bound;
  for (int input = 0; const int index : node.argumentIndices(signature.inputs)) {
    const Argument& argument = signature.inputs[index];
    const DType given = graph.inputType(node, input).dtype;
    if (argument.arity == Argument::Arity::Declared && !Reading{graph, node}.has(input) &&
        node.op->category != Category::Reshaping)
      return fmt::format("{} leaves out its {}, which a {} must have.", node.name, argument.name,
                         node.op->name);
    const auto* choices =
        std::get_if<std::vector<DType>>(signature.typeChoices.find(argument.typeAttribute));
    const bool binds = choices && given != DType::Unknown;
    if (binds && std::ranges::count(*choices, given) == 0)
      return fmt::format("{} takes {} as its {}, which version {} of {} does not allow.", node.name,
                         toString(given), node.inputName(input), node.op->version, node.op->name);
    if (std::string breach =
            checkType(graph, node, input++,
                      binds ? bound.try_emplace(argument.typeAttribute, given).first->second
                            : argument.dtype);
        !breach.empty())
      return breach;
  }
  return "";
}

}  // namespace

std::string breachAt(const Graph& graph, const Node& node) {
  if (!node.op->registered || node.has(Trait::Implicit)) return "";
  const std::string breach = checkAttributes(node);
  return breach.empty() ? checkInputs(graph, node) : breach;
}

}  // namespace grapnel::onnx
