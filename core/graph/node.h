#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/attributes.h"
#include "core/graph/names.h"
#include "core/graph/op.h"
#include "core/graph/origin.h"
#include "core/graph/tensor_type.h"
#include "kernels/error.h"

namespace grapnel {

// Unique in a model, and never reused.
using NodeId = std::uint32_t;

constexpr int kMaxPorts = 1 << 16;

// An output of a node.
struct Port {
  NodeId node = 0;
  int index = 0;
  auto operator<=>(const Port&) const = default;
};

// What a file said about a node beyond its meaning. Each dialect derives its own.
struct NodeSource {};

// What a file that names its tensors says about one.
struct Label {
  // Empty for an optional output that is left out.
  std::string name;
  TensorType stored;
};

struct Node;

// A node is malformed: neither it nor its op has an attribute that was asked for. Inference then
// leaves its shapes unknown, and a rule declines.
struct MissingAttribute : Error {
  MissingAttribute(const Node& node, AttributeName key);

  NodeId node;
};

// A node in a graph is immutable: a rewrite replaces it with another under the same id.
struct Node {
  NodeId id = 0;
  std::string name;
  const Op* op = &Op::standIn();
  std::string device;
  std::vector<Port> inputs;
  std::vector<NodeId> controls;
  Attributes attributes;
  // Inferred, and so no part of the definition.
  OutputTypes outputs;
  // A variable's value in the checkpoint.
  ConstantPtr stored;
  std::shared_ptr<const NodeSource> source;
  // One for each output, or none.
  std::shared_ptr<const std::vector<Label>> labels;
  // Null where the file does not tell. A step hands it on to the nodes that it makes.
  OriginPtr origin;

  bool is(Kind kind) const { return op->kind == kind; }
  bool has(Trait trait) const { return op->has(trait); }
  bool doesMultiplyAdds() const {
    return op->category == Category::Convolution || op->category == Category::MatrixProduct;
  }
  const OpReader& reader() const { return *op->reader; }
  // For the code of one dialect, as is all that names an attribute.
  bool is(OpName opName) const { return op->name == opName; }
  bool isAnyOf(OpNames names) const { return isAmong(op->name, names); }
  // Stands for an input that the file names but does not hold.
  bool isStandIn() const { return op == &Op::standIn(); }
  // Follows a tensor that a signature lets its callers feed, so that no rule relies on what makes
  // that tensor. It is never written.
  bool isFeedPoint() const { return op->isFeedPoint; }
  bool isInFile() const { return !isStandIn() && !isFeedPoint() && !is(Kind::Absent); }
  // Whether the file counts it among its ops.
  bool isOperation() const { return isInFile() && !has(Trait::Implicit); }
  // Null where the file does not name that output.
  const Label* label(int index) const;
  // Changes each of its labels, which other nodes may share, in a copy.
  void relabel(const std::function<void(Label&)>& change);
  int inputCount() const { return static_cast<int>(inputs.size()); }
  // Unknown for a port that the node does not have.
  const TensorType& output(int index = 0) const;

  // The attribute, or else the op's default for it.
  const AttributeValue* findAttribute(AttributeName key) const;
  // As above. Fails with a MissingAttribute where there is none of this type.
  template <class T>
  const T& attribute(AttributeName key) const {
    static const T kEmpty{};
    const AttributeValue* found = findAttribute(key);
    if (const T* value = std::get_if<T>(found)) return *value;
    // A file does not say of which type an empty list is.
    constexpr bool kIsList = std::ranges::range<T> && !std::is_same_v<T, std::string>;
    if (const Dims* list = std::get_if<Dims>(found); kIsList && list && list->empty())
      return kEmpty;
    throw MissingAttribute(*this, key);
  }
  // For one that the op may lack.
  template <class T>
  T attributeOr(AttributeName key, const T& otherwise) const {
    const T* value = std::get_if<T>(findAttribute(key));
    return value ? *value : otherwise;
  }
  std::int64_t integerOr(AttributeName key, std::int64_t otherwise) const {
    return attributeOr(key, otherwise);
  }
  std::int64_t integer(AttributeName key) const { return attribute<std::int64_t>(key); }
  bool flag(AttributeName key) const { return attribute<bool>(key); }
  const std::string& text(AttributeName key) const { return attribute<std::string>(key); }
  const Dims& integers(AttributeName key) const { return attribute<Dims>(key); }
  // Unknown where the node does not name one.
  DType dtype(AttributeName key = std::string_view("T")) const;
  // The layout that it names, or the only one in which the op exists.
  Layout dataFormat() const;
  // As the node spells that: "NCHW", "NDHWC". Empty where it names none.
  std::string formatName() const { return attributeOr(op->layout.attribute, std::string()); }
  // The value of a constant; null for any other node.
  const ConstantPtr& value() const;
  const Constant* constant() const { return value().get(); }

  // How many tensors an argument of the op's signature stands for in this node.
  int lengthOf(const Argument& argument) const;
  // For each input or output, the index of its argument in the signature.
  std::vector<int> argumentIndices(const std::vector<Argument>& arguments) const;
  // The signature's name for an input ("filter", "values 2"), or else its number.
  std::string inputName(int index) const;
};

using NodePtr = std::shared_ptr<const Node>;

bool sameDefinition(const Node& a, const Node& b);

}  // namespace grapnel
