#include "core/analysis/validate.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/analysis/liveness.h"
#include "core/analysis/units.h"
#include "core/ops/queries.h"

namespace grapnel {
namespace {

// Null for a value that only the file format understands.
const char* typeOfValue(const AttributeValue& value) {
  static constexpr std::array<const char*, std::variant_size_v<AttributeValue>> kNames{
      nullptr,       "bool",         "int",        "float",       "string",
      "type",        "shape",        "tensor",     "func",        "list(int)",
      "list(float)", "list(string)", "list(type)", "list(shape)", "list(func)"};
  return kNames.at(value.index());
}

// A number itself, or the length of a list.
std::optional<std::int64_t> magnitudeOf(const AttributeValue& value) {
  return std::visit(
      []<class T>(const T& item) -> std::optional<std::int64_t> {
        if constexpr (std::is_same_v<T, std::int64_t>) return item;
        if constexpr (std::ranges::sized_range<T> && !std::is_same_v<T, std::string>)
          return std::ssize(item);
        return std::nullopt;
      },
      value);
}

template <class T>
bool isAllowed(const AttributeValue& value, const AttributeValue& allowed) {
  const auto* choices = std::get_if<std::vector<T>>(&allowed);
  if (!choices) return true;
  const auto isChoice = [&](const T& item) { return std::ranges::count(*choices, item) > 0; };
  if (const auto* list = std::get_if<std::vector<T>>(&value))
    return std::ranges::all_of(*list, isChoice);
  return !std::holds_alternative<T>(value) || isChoice(std::get<T>(value));
}

}  // namespace

std::string checkAttribute(const Node& node, const AttributeDeclaration& declared) {
  const AttributeValue* value = node.findAttribute(declared.name);
  if (!value && declared.optional) return "";
  if (!value)
    return fmt::format("{} lacks the attribute {}, which a {} must have.", node.name, declared.name,
                       node.op->name);
  const char* type = typeOfValue(*value);
  if (!type) return "";
  const std::optional<std::int64_t> magnitude = magnitudeOf(*value);
  const bool isEmptyList = std::holds_alternative<Dims>(*value) && magnitude == 0;
  if (isEmptyList ? !declared.type.starts_with("list") : declared.type != type)
    return fmt::format("The attribute {} of {} is a {}, and must be a {}.", declared.name,
                       node.name, type, declared.type);
  if (declared.minimum && magnitude && *magnitude < *declared.minimum)
    return fmt::format("The attribute {} of {} is {}, and must {} at least {}.", declared.name,
                       node.name, toString(*value), declared.type == "int" ? "be" : "list",
                       *declared.minimum);
  if (!isAllowed<DType>(*value, declared.allowed) ||
      !isAllowed<std::string>(*value, declared.allowed))
    return fmt::format("The attribute {} of {} is {}, and a {} takes only {}.", declared.name,
                       node.name, toString(*value), node.op->name, toString(declared.allowed));
  return "";
}

std::string checkType(const Graph& graph, const Node& node, int input, DType wanted) {
  const DType given = graph.inputType(node, input).dtype;
  if (given == DType::Unknown || wanted == DType::Unknown || given == wanted) return "";
  return fmt::format("{} takes {} as its {}, and {} is {}.", node.name, toString(wanted),
                     node.inputName(input), graph.nameOf(node.inputs[input]), toString(given));
}

Validator::Validator(const Model& model)
    : model_(model), calls_(model), checker_(model.dialect->checkerFor(model)) {}

std::string Validator::checkCalls(const Graph& graph, const Node& node) const {
  for (const Call& call : calls_.callsOf(node)) {
    const Function& callee = model_.functions[call.function];
    if (!call.direct) continue;
    if (std::ssize(callee.arguments) != node.inputCount() - call.firstInput)
      return fmt::format("The inputs of {} do not fit the {} of {}.", node.name,
                         counted(callee.arguments.size(), "argument"), callee.name);
    for (int input = call.firstInput; const NodeId id : callee.arguments) {
      if (!callee.graph.find(id))
        return fmt::format("{} calls {}, which lacks an argument.", node.name, callee.name);
      if (std::string breach = checkType(
              graph, node, input++, callee.graph[id].reader().declaredDataType(callee.graph[id]));
          !breach.empty())
        return breach;
    }
  }
  return "";
}

std::string Validator::breachAt(int function, const Node& node) const {
  if (!node.isInFile() || node.is(Kind::Argument)) return "";
  const std::string breach = checker_(function, node);
  return breach.empty() ? checkCalls(model_.graph(function), node) : breach;
}

std::vector<Validator::Defect> Validator::defects() const {
  std::vector<Defect> all;
  for (int function = 0; function < std::ssize(model_.functions); ++function) {
    const Graph& graph = model_.graph(function);
    for (const Node* node : graph.nodes()) {
      std::string message = absenceAt(graph, calls_, *node);
      if (message.empty()) message = breachAt(function, *node);
      if (message.empty()) message = shapeConflictAt(graph, *node);
      if (!message.empty()) all.push_back({function, graph.find(node->id), std::move(message)});
    }
  }
  return all;
}

std::string absenceAt(const Graph& graph, const CallGraph& calls, const Node& node) {
  for (const NodeId id : sourcesOf(node))
    if (graph[id].isStandIn())
      return fmt::format("{} reads {}, which is not in the file.", node.name, graph[id].name);
  if (node.op->category != Category::Control) return "";
  for (const Attribute& attribute : node.attributes.items())
    if (const auto* callee = std::get_if<FunctionName>(&attribute.value);
        callee && !calls.has(callee->name))
      return fmt::format("{} calls {}, which is not in the file.", node.name, callee->name);
  return "";
}

}  // namespace grapnel
