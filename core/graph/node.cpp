#include "core/graph/node.h"

#include <fmt/format.h>

#include <algorithm>

namespace grapnel {

MissingAttribute::MissingAttribute(const Node& node, AttributeName key)
    : Error(fmt::format(
          "{} ({}) {} attribute {}", node.name, node.op->name,
          node.findAttribute(key) ? "has a value of the wrong type for its" : "lacks the",
          std::string_view(key))),
      node(node.id) {}

const TensorType& Node::output(int index) const {
  static const TensorType kNothingKnown;
  return index >= 0 && index < std::ssize(outputs) ? outputs.all()[index] : kNothingKnown;
}

const AttributeValue* Node::findAttribute(AttributeName key) const {
  const AttributeValue* own = attributes.find(key);
  return own ? own : op->signature.defaults.find(key);
}

DType Node::dtype(AttributeName key) const {
  // A reference to a variable's tensor is numbered 100 above the plain type.
  constexpr int kReferenceOffset = 100;
  return static_cast<DType>(static_cast<int>(attributeOr(key, DType::Unknown)) % kReferenceOffset);
}

const Label* Node::label(int index) const {
  return labels && index >= 0 && index < std::ssize(*labels) ? &(*labels)[index] : nullptr;
}

void Node::relabel(const std::function<void(Label&)>& change) {
  if (!labels) return;
  auto changed = std::make_shared<std::vector<Label>>(*labels);
  std::ranges::for_each(*changed, change);
  labels = std::move(changed);
}

Layout Node::dataFormat() const {
  return op->layout.role == LayoutRole::Fixed ? op->layout.fixed : parseLayout(formatName());
}

const ConstantPtr& Node::value() const {
  static const ConstantPtr kNone;
  if (!is(Kind::Constant)) return kNone;
  for (const Attribute& item : attributes.items())
    if (const auto* held = std::get_if<ConstantPtr>(&item.value)) return *held;
  return kNone;
}

int Node::lengthOf(const Argument& argument) const {
  if (argument.arity != Argument::Arity::Declared) {
    const int ports =
        argument.isOutput ? std::max(static_cast<int>(outputs.size()), 1) : inputCount();
    return std::clamp(ports - argument.position, 0,
                      argument.arity == Argument::Arity::Rest ? kMaxPorts : 1);
  }
  std::int64_t length = 1;
  if (!argument.lengthAttribute.empty()) length = integerOr(argument.lengthAttribute, 0);
  if (!argument.typeListAttribute.empty())
    length = std::ssize(attributeOr(argument.typeListAttribute, std::vector<DType>()));
  return static_cast<int>(std::clamp<std::int64_t>(length, 0, kMaxPorts));
}

std::vector<int> Node::argumentIndices(const std::vector<Argument>& arguments) const {
  std::vector<int> indices;
  indices.reserve(arguments.size());
  for (int i = 0; i < std::ssize(arguments); ++i)
    indices.insert(indices.end(), lengthOf(arguments[i]), i);
  return indices;
}

std::string Node::inputName(int index) const {
  int offset = index;
  for (const Argument& argument : op->signature.inputs) {
    const int length = lengthOf(argument);
    if (offset < length)
      return length == 1 ? argument.name : fmt::format("{} {}", argument.name, offset);
    offset -= length;
  }
  return fmt::format("input {}", index);
}

bool sameDefinition(const Node& a, const Node& b) {
  return &a == &b || (a.op == b.op && a.inputs == b.inputs && a.controls == b.controls &&
                      a.name == b.name && a.device == b.device && a.attributes == b.attributes);
}

}  // namespace grapnel
