#include "core/graph/uses.h"

#include <algorithm>

#include "core/graph/shared_array.h"

namespace grapnel {

void Uses::insert(Use use) {
  constexpr std::ptrdiff_t kLongestPiece = 512;
  const std::size_t index = pieceFor(use);
  Piece& piece = edit(index);
  piece.insert(std::ranges::upper_bound(piece, use), use);
  ++size_;
  if (std::ssize(piece) <= kLongestPiece) return;
  const auto middle = piece.begin() + kLongestPiece / 2;
  later_.insert(later_.begin() + index, std::make_shared<Piece>(middle, piece.end()));
  piece.erase(middle, piece.end());
}

void Uses::erase(Use use) {
  const std::size_t index = pieceFor(use);
  Piece& piece = edit(index);
  piece.erase(std::ranges::lower_bound(piece, use));
  --size_;
  if (!piece.empty() || later_.empty()) return;
  if (index == 0) first_ = *later_.front();
  later_.erase(later_.begin() + (index == 0 ? 0 : index - 1));
}

std::size_t Uses::pieceFor(Use use) const {
  return std::ranges::upper_bound(later_, use, {},
                                  [](const auto& piece) { return piece->front(); }) -
         later_.begin();
}

Uses::Piece& Uses::edit(std::size_t index) {
  return index == 0 ? first_ : makeUnique(later_[index - 1]);
}

}  // namespace grapnel
