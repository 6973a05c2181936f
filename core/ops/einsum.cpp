#include "core/ops/einsum.h"

#include <algorithm>
#include <sstream>

namespace grapnel {

namespace {

constexpr std::string_view kEllipsis = "...";
// What stands for the dimensions of an ellipsis, the last for the last.
constexpr std::string_view kUnnamed = "!#$%&()*+/0123456789";

bool spellOut(std::string& letters, std::size_t count) {
  const std::size_t place = letters.find(kEllipsis);
  if (count > kUnnamed.size()) return false;
  if (place != std::string::npos)
    letters.replace(place, kEllipsis.size(), kUnnamed.substr(kUnnamed.size() - count));
  return letters.find('.') == std::string::npos;
}

}  // namespace

std::optional<Equation> Equation::of(const meaning::Einsum& einsum, const Graph& graph) {
  std::string text = einsum.equation;
  std::erase(text, ' ');
  const std::size_t arrow = text.find("->");
  Equation equation;
  std::size_t unnamed = 0;
  std::istringstream terms(text.substr(0, arrow) + ",");
  for (const Port operand : einsum.operands) {
    const Shape& shape = graph.typeOf(operand).shape;
    std::string& letters = equation.operands.emplace_back();
    if (!shape.hasRank() || !std::getline(terms, letters, ',')) return std::nullopt;
    const std::size_t count = letters.find(kEllipsis) == std::string::npos
                                  ? 0
                                  : shape.rank() + kEllipsis.size() - letters.size();
    if (!spellOut(letters, count) || std::ssize(letters) != shape.rank()) return std::nullopt;
    unnamed = std::max(unnamed, count);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      Dim& size = equation.sizes.try_emplace(letters[axis], 1).first->second;
      if (size != 1 && shape[axis] != 1 && !compatible({size}, {shape[axis]})) return std::nullopt;
      size = broadcast({size}, {shape[axis]})[0];
    }
  }
  equation.result = arrow == std::string::npos ? kEllipsis : text.substr(arrow + 2);
  for (const auto& [letter, size] : equation.sizes)
    if (arrow == std::string::npos && std::ranges::count(text, letter) == 1)
      equation.result += letter;
  const auto isSound = [&](char letter) {
    return equation.sizes.contains(letter) && std::ranges::count(equation.result, letter) == 1;
  };
  if (terms.peek() != EOF || !spellOut(equation.result, unnamed) ||
      !std::ranges::all_of(equation.result, isSound))
    return std::nullopt;
  return equation;
}

Dims Equation::sizesOf(std::string_view letters) const {
  Dims dims;
  for (const char letter : letters) dims.push_back(sizes.at(letter));
  return dims;
}

}  // namespace grapnel
