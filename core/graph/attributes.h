#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/graph/constant.h"
#include "core/graph/names.h"
#include "core/graph/shape.h"

namespace grapnel {

struct FunctionName {
  std::string name;
  bool operator==(const FunctionName&) const = default;
};

// std::monostate stands for a value that only the file format understands. An empty list is Dims.
using AttributeValue =
    std::variant<std::monostate, bool, std::int64_t, float, std::string, DType, Shape, ConstantPtr,
                 FunctionName, Dims, std::vector<float>, std::vector<std::string>,
                 std::vector<DType>, std::vector<Shape>, std::vector<FunctionName>>;

struct Attribute {
  Attribute() = default;
  Attribute(AttributeName name, AttributeValue value,
            std::shared_ptr<const std::string> spelling = nullptr)
      : name(name), value(std::move(value)), spelling(std::move(spelling)) {}

  std::string name;
  AttributeValue value;
  // How the file spelled the value, where `value` alone would not give the same message back.
  std::shared_ptr<const std::string> spelling;
};

bool sameValue(const AttributeValue& a, const AttributeValue& b);
std::string toString(const AttributeValue& value);

// Named values in the order of the file. Copies share them until one is changed.
class Attributes {
 public:
  Attributes() = default;
  explicit Attributes(std::vector<Attribute> items);
  Attributes(std::initializer_list<Attribute> items);

  std::span<const Attribute> items() const;
  const AttributeValue* find(AttributeName name) const;
  void set(AttributeName name, AttributeValue value);
  void erase(AttributeName name);

  bool operator==(const Attributes& other) const;

 private:
  std::vector<Attribute>& ownItems();

  std::shared_ptr<std::vector<Attribute>> items_;
};

}  // namespace grapnel
