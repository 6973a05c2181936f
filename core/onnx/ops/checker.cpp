#include "core/onnx/ops/checker.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/analysis/units.h"
#include "core/analysis/validate.h"
#include "core/onnx/ops/parameters.h"
#include "core/ops/ports.h"

namespace grapnel::onnx {

namespace {

bool differ(Dim a, Dim b) { return isKnown(a) && isKnown(b) && a != b; }

std::string checkAttributes(const Node& node) {
  const std::vector<AttributeDeclaration>& declared = node.op->signature.attributes;
  for (const Attribute& attribute : node.attributes.items())
    if (!attribute.name.starts_with("__") &&
        std::ranges::count(declared, attribute.name, &AttributeDeclaration::name) == 0)
      return fmt::format("{} has the attribute {}, which version {} of {} does not have.",
                         node.name, attribute.name, node.op->version, node.op->name);
  // A constant is read as a tensor, whichever attribute spells it.
  if (node.is("Constant")) return "";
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
    if (argument.arity == Argument::Arity::Declared && !hasInput(graph, node, input) &&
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

bool misfits(const Graph& graph, const Node& node, int input) {
  const Shape& first = graph.inputType(node, 0).shape;
  const Shape& other = graph.inputType(node, input).shape;
  const auto clashes = [&](auto mayDiffer) {
    for (int axis = -1; axis >= -std::min(first.rank(), other.rank()); --axis)
      if (differ(first[axis], other[axis]) && !mayDiffer(axis)) return true;
    return false;
  };
  if (node.op->layout.form == LayoutForm::Broadcast)
    return clashes([&](int axis) { return first[axis] == 1 || other[axis] == 1; });
  if (node.is(Kind::Concat))
    return first.elements() != 0 && other.elements() != 0 && clashes([&](int axis) {
             return first.resolveAxis(axis) == first.resolveAxis(node.integer("axis"));
           });
  if (node.reader().norm(node)) return differ(first[1], other[0]);
  if (input != 1 || !node.op->kernel) return false;
  if (node.is(Kind::Reshape)) return differ(first.elements(), node.output().shape.elements());
  if (node.is("Conv")) return differ(first[1], multiply(other[1], node.integer("group")));
  if (node.is("ConvTranspose")) return differ(first[1], other[0]);
  if (node.is("Gemm"))
    return differ(first[node.integer("transA") != 0 ? 0 : 1],
                  other[node.integer("transB") != 0 ? 1 : 0]);
  return node.is("MatMul") && differ(first[-1], other[other.rank() == 1 ? 0 : -2]);
}

}  // namespace

std::string breachAt(const Graph& graph, const Node& node) {
  if (!node.op->registered || node.has(Trait::Implicit)) return "";
  const std::string breach = checkAttributes(node);
  return breach.empty() ? checkInputs(graph, node) : breach;
}

std::string shapeConflictAt(const Graph& graph, const Node& node) {
  for (int input = 1; input < node.inputCount(); ++input)
    if (misfits(graph, node, input))
      return fmt::format("{} takes the shape {}, which does not fit its {} of {}.", node.name,
                         toString(graph.inputType(node, 0).shape), node.inputName(input),
                         toString(node.is(Kind::Reshape) ? node.output().shape
                                                         : graph.inputType(node, input).shape));
  return "";
}

}  // namespace grapnel::onnx
