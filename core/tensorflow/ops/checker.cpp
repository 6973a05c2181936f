#include <fmt/format.h>

#include <algorithm>

#include "core/analysis/units.h"
#include "core/analysis/validate.h"
#include "core/graph/tensor_name.h"
#include "core/ops/ports.h"
#include "core/tensorflow/ops/ops.h"
#include "names/tensorflow.h"

namespace grapnel {

namespace {

using Types = std::vector<DType>;

bool isLegalName(std::string_view name) {
  const auto mayLead = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '.';
  };
  const auto fits = [&](char c) { return mayLead(c) || c == '-' || c == '/' || c == '>'; };
  return name.empty() || (mayLead(name.front()) && std::ranges::all_of(name, fits));
}

bool givesReference(const Node& node, int port) {
  const std::vector<Argument>& outputs = node.op->signature.outputs;
  const std::vector<int> arguments = node.argumentIndices(outputs);
  return !node.op->registered ||
         (port < std::ssize(arguments) && outputs[arguments[port]].isReference);
}

std::string checkInputs(const Graph& graph, const Node& node) {
  if (!hasDeclaredInputs(node))
    return fmt::format("{} has {}, which does not fit a {}.", node.name,
                       counted(node.inputs.size(), "input"), node.op->name);
  int input = 0;
  for (const Argument& argument : node.op->signature.inputs) {
    const auto list = node.attributeOr(argument.typeListAttribute, Types());
    const DType single =
        argument.typeAttribute.empty() ? argument.dtype : node.dtype(argument.typeAttribute);
    for (int i = 0, length = node.lengthOf(argument); i < length; ++i, ++input) {
      const Node& producer = graph.producer(node, input);
      const int port = node.inputs[input].index;
      if (producer.op->registered && port >= std::ssize(producer.outputs))
        return fmt::format("{} reads output {} of {}, which has {}.", node.name, port,
                           producer.name, counted(producer.outputs.size(), "output"));
      if (argument.isReference && !givesReference(producer, port))
        return fmt::format("{} needs a variable as its {}, and {} is a {}.", node.name,
                           node.inputName(input), producer.name, producer.op->name);
      if (std::string breach = checkType(graph, node, input, list.empty() ? single : list[i]);
          !breach.empty())
        return breach;
    }
  }
  return "";
}

std::string checkConstant(const Node& node) {
  const Constant* value = node.constant();
  if (!value || value->dtype == node.dtype(attr::dtype)) return "";
  return fmt::format("{} is declared as {}, and holds {}.", node.name,
                     toString(node.dtype(attr::dtype)), toString(value->dtype));
}

class Checker {
 public:
  explicit Checker(const Model& model) : model_(model) {}

  std::string operator()(int function, const Node& node) const {
    const Graph& graph = model_.graph(function);
    if (node.is(op::_Retval))
      return node.inputCount() == 1 ? checkType(graph, node, 0, node.dtype()) : "";
    if (!isLegalName(node.name))
      return fmt::format("The name {} has a character that TensorFlow refuses.", node.name);
    if (!node.op->registered) return "";
    for (const AttributeDeclaration& declared : node.op->signature.attributes)
      if (std::string breach = checkAttribute(node, declared); !breach.empty()) return breach;
    for (const std::string& breach : {checkInputs(graph, node), checkConstant(node),
                                      function == 0 ? checkColocations(node) : ""})
      if (!breach.empty()) return breach;
    return "";
  }

 private:
  std::string checkColocations(const Node& node) const {
    for (const std::string& companion : node.reader().companions(node)) {
      if (!names_) names_.emplace(model_.graph());
      if (!names_->find(companion))
        return fmt::format("{} asks to be placed with {}, which is not in the graph.", node.name,
                           companion);
    }
    return "";
  }

  const Model& model_;
  mutable std::optional<NameIndex> names_;
};

}  // namespace

Dialect::Checker tensorflowChecker(const Model& model) { return Checker(model); }

}  // namespace grapnel
