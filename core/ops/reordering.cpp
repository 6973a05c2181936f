#include "core/ops/reordering.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/ops/queries.h"
#include "kernels/arrays.h"

namespace grapnel {

void Reorderer::refuse(std::string sentence) {
  if (sentence.empty())
    sentence =
        fmt::format("The parameters of {} are not known, or do not allow another order", node.name);
  if (result_.whyNot.empty()) result_.whyNot = std::move(sentence);
}

void Reorderer::set(AttributeName name, AttributeValue value) {
  result_.attributes.emplace_back(name, std::move(value));
}

void Reorderer::set(const ParameterSlot& slot, const AttributeValue& attribute,
                    const Tensor& input) {
  if (slot.input < 0) return set(slot.name, attribute);
  result_.operands.push_back({slot.input, slot.name, Constant::of(input.cast(slot.dtype))});
}

bool Reorderer::hasRole(const ParameterSlot& slot) const {
  return slot.input >= 0 && slot.input < node.inputCount() &&
         inputRoles(node)[slot.input] != PortRole::Unaffected;
}

// Unset where there is nothing to write.
std::optional<Dims> Reorderer::mapped(const std::optional<Dims>& axes, const ParameterSlot& slot) {
  if (hasRole(slot)) return std::nullopt;
  Dims moved = axes.value_or(Dims{kUnknown});
  Dims resolved = moved;
  for (Dim& axis : resolved) axis = positions.resolveAxis(axis).value_or(0);
  for (Dim& axis : moved) axis = positions[axis];
  if (!allKnown(moved)) {
    refuse();
  } else if (!slot.name.empty()) {
    return moved;
  } else if (!std::ranges::is_permutation(moved, resolved)) {
    refuse(fmt::format("{} works along {} only", node.name,
                       axes == Dims{-1} ? "the last dimension" : "fixed dimensions"));
  }
  return std::nullopt;
}

void Reorderer::map(const Axis& axis) {
  if (const auto moved = mapped(Dims{axis.value}, axis.slot))
    set(axis.slot, moved->front(), tensorOf(*moved, {}));
}

void Reorderer::map(const Integers& axes) {
  std::optional<Dims> moved = mapped(axes.values, axes.slot);
  if (!moved) return;
  if (node.is(Kind::Squeeze)) std::ranges::sort(*moved);
  set(axes.slot, *moved, tensorOf(*moved, {std::ssize(*moved)}));
}

void Reorderer::permute(const Integers& list, int count) {
  if (hasRole(list.slot)) return;
  std::optional<Dims> values = list.known();
  if (!values || std::ssize(*values) != Dim{count} * rank()) return refuse();
  for (auto first = values->begin(); first != values->end(); first += rank())
    std::ranges::copy(permuted({first, first + rank()}, permutation), first);
  set(list.slot, *values, tensorOf(*values, {std::ssize(*values)}));
}

Dims Reorderer::keepTail(Dim axis) {
  const int first = positions.resolveAxis(axis).value_or(rank());
  Dims tail(permutation.begin() + first, permutation.end());
  if (tail.empty() || std::ranges::min(tail) != first) refuse();
  return tail;
}

void Reorderer::needRankOfAtMost(Port operand, int highest) {
  if (const Shape& shape = graph.typeOf(operand).shape; !shape.hasRank() || shape.rank() > highest)
    refuse();
}

void Reorderer::moveMasks(std::initializer_list<AttributeName> masks,
                          std::initializer_list<AttributeName> unset) {
  for (const AttributeName mask : unset)
    if (node.integer(mask) != 0)
      refuse(fmt::format("{} sets its {}, so its indices do not line up with the dimensions",
                         node.name, mask));
  for (const AttributeName mask : masks) {
    std::int64_t moved = 0;
    for (int axis = 0; axis < std::min(rank(), 32); ++axis)
      moved |= (node.integer(mask) >> axis & 1) << std::min<Dim>(positions[axis], 32);
    set(mask, moved);
  }
}

}  // namespace grapnel
