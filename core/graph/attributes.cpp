#include "core/graph/attributes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "core/graph/transformed.h"
#include "core/graph/weight_bytes.h"

namespace grapnel {
namespace {

struct Printer {
  std::string operator()(std::monostate) const { return "(not shown)"; }
  std::string operator()(const std::string& text) const { return text; }
  std::string operator()(DType type) const { return std::string(toString(type)); }
  std::string operator()(const Shape& shape) const { return toString(shape); }
  std::string operator()(const FunctionName& function) const { return function.name; }
  std::string operator()(const ConstantPtr& constant) const {
    constexpr int kShownValues = 10;
    return previewValues(*constant, kShownValues);
  }
  template <class Number>
    requires std::is_arithmetic_v<Number>
  std::string operator()(Number number) const {
    return fmt::format("{}", number);
  }
  template <class Item>
  std::string operator()(const std::vector<Item>& list) const {
    return fmt::format("[{}]", fmt::join(transformed(list, *this), ", "));
  }
};

}  // namespace

bool sameValue(const AttributeValue& a, const AttributeValue& b) {
  if (a.index() != b.index()) return false;
  if (const auto* constant = std::get_if<ConstantPtr>(&a); constant && a != b) {
    const Constant& one = **constant;
    const Constant& other = *std::get<ConstantPtr>(b);
    return one.dtype == other.dtype && one.shape == other.shape && one.strings == other.strings &&
           sameBytes(one.bytes.view(), other.bytes.view());
  }
  // By bits, so that NaN is the same as itself.
  if (const auto* number = std::get_if<float>(&a))
    return std::bit_cast<std::uint32_t>(*number) ==
           std::bit_cast<std::uint32_t>(std::get<float>(b));
  return a == b;
}

std::string toString(const AttributeValue& value) { return std::visit(Printer{}, value); }

Attributes::Attributes(std::vector<Attribute> items)
    : items_(std::make_shared<std::vector<Attribute>>(std::move(items))) {}

Attributes::Attributes(std::initializer_list<Attribute> items) : Attributes(std::vector(items)) {}

std::span<const Attribute> Attributes::items() const {
  return items_ ? std::span<const Attribute>(*items_) : std::span<const Attribute>();
}

const AttributeValue* Attributes::find(AttributeName name) const {
  for (const Attribute& item : items())
    if (item.name == name) return &item.value;
  return nullptr;
}

void Attributes::set(AttributeName name, AttributeValue value) {
  auto& items = ownItems();
  Attribute item{std::string(name), std::move(value)};
  const auto old = std::ranges::find(items, name, &Attribute::name);
  if (old == items.end()) {
    items.push_back(std::move(item));
  } else {
    *old = std::move(item);
  }
}

void Attributes::erase(AttributeName name) {
  if (find(name)) std::erase_if(ownItems(), [&](const auto& item) { return item.name == name; });
}

bool Attributes::operator==(const Attributes& other) const {
  if (items_ == other.items_) return true;
  return items().size() == other.items().size() &&
         std::ranges::all_of(items(), [&](const Attribute& item) {
           const AttributeValue* theirs = other.find(item.name);
           return theirs && sameValue(item.value, *theirs);
         });
}

std::vector<Attribute>& Attributes::ownItems() {
  if (items_.use_count() != 1)
    items_ = std::make_shared<std::vector<Attribute>>(items().begin(), items().end());
  return *items_;
}

}  // namespace grapnel
