#include "core/ops/einsum.h"

#include <algorithm>

namespace grapnel {

std::optional<Contraction> Contraction::parse(std::string_view equation, const Shape& a,
                                              const Shape& b) {
  const std::size_t comma = equation.find(',');
  const std::size_t arrow = equation.find("->");
  if (arrow == std::string_view::npos || comma > arrow) return std::nullopt;
  Contraction parts{std::string(equation.substr(0, comma)),
                    std::string(equation.substr(comma + 1, arrow - comma - 1)),
                    std::string(equation.substr(arrow + 2))};
  if (std::ssize(parts.left) != a.rank() || std::ssize(parts.right) != b.rank())
    return std::nullopt;

  std::string letters = parts.left + parts.right + parts.result;
  std::ranges::sort(letters);
  letters.erase(std::ranges::unique(letters).begin(), letters.end());
  for (const char letter : letters) {
    const auto inLeft = std::ranges::count(parts.left, letter);
    const auto inRight = std::ranges::count(parts.right, letter);
    const auto inResult = std::ranges::count(parts.result, letter);
    if (letter == '.' || std::max({inLeft, inRight, inResult}) > 1 ||
        inLeft + inRight + inResult < 2)
      return std::nullopt;
    if (inResult == 0) {
      parts.inner += letter;
    } else if (inLeft == inRight) {
      parts.batch += letter;
    } else {
      (inLeft == 1 ? parts.rows : parts.columns) += letter;
    }
  }
  return parts;
}

Dims Contraction::sizesOf(std::string_view letters, const Shape& a, const Shape& b) const {
  Dims sizes;
  for (const char letter : letters) {
    const std::size_t axis = left.find(letter);
    sizes.push_back(axis == std::string::npos ? b.dims()[right.find(letter)] : a.dims()[axis]);
  }
  return sizes;
}

}  // namespace grapnel
