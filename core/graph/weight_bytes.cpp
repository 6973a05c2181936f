#include "core/graph/weight_bytes.h"

#include <algorithm>
#include <atomic>
#include <optional>

#include "kernels/platform.h"

namespace grapnel {
namespace {

constexpr std::size_t kLargeWeight = std::size_t{1} << 20;
constexpr std::size_t kHashedStart = std::size_t{64} << 10;
constexpr std::size_t kWeightPiece = std::size_t{8} << 20;

std::atomic<std::size_t> weightsInMemory = 0;

struct CountedWeight {
  explicit CountedWeight(std::string own) : bytes(std::move(own)) {
    weightsInMemory += bytes.size();
  }
  ~CountedWeight() { weightsInMemory -= bytes.size(); }
  CountedWeight(const CountedWeight&) = delete;
  CountedWeight& operator=(const CountedWeight&) = delete;

  std::string bytes;
};

Bytes weightInMemory(std::string own) {
  if (own.size() < kLargeWeight) return own;
  const auto counted = std::make_shared<const CountedWeight>(std::move(own));
  return {counted->bytes, counted};
}

std::optional<Bytes> weightOnDisk(std::string_view bytes) {
  if (bytes.size() < kLargeWeight || weightsInMemory + bytes.size() <= mostWeightsInMemory)
    return std::nullopt;
  const std::shared_ptr<const char> first = platform::mapTemporaryCopy(bytes);
  return first ? std::optional(Bytes({first.get(), bytes.size()}, first)) : std::nullopt;
}

// Small constants are read all the time, and take little room.
void doneWithPiece(std::string_view piece, std::string_view whole) {
  constexpr std::size_t kSmallWeight = 16 << 10;
  if (whole.size() > kSmallWeight) platform::leaveOnDisk(piece);
}

}  // namespace

Bytes asWeights(std::string own) {
  const std::optional<Bytes> mapped = weightOnDisk(own);
  if (!mapped) return weightInMemory(std::move(own));
  platform::discardPages(own.data(), own.size());
  return *mapped;
}

Bytes copyAsWeights(std::string_view bytes) {
  const std::optional<Bytes> mapped = weightOnDisk(bytes);
  return mapped ? *mapped : weightInMemory(copyOfBytes(bytes));
}

void forEachPiece(std::string_view bytes, const std::function<void(std::string_view)>& read) {
  for (std::size_t at = 0; at < bytes.size(); at += kWeightPiece) {
    const std::string_view piece = bytes.substr(at, kWeightPiece);
    read(piece);
    doneWithPiece(piece, bytes);
  }
}

void copyBytes(std::string_view bytes, std::size_t first, std::size_t count, char* to) {
  for (std::size_t done = 0; done < count; done += kWeightPiece) {
    const std::string_view piece = bytes.substr(first + done, std::min(count - done, kWeightPiece));
    piece.copy(to + done, piece.size());
    doneWithPiece(piece, bytes);
  }
}

std::string copyOfBytes(std::string_view bytes) {
  std::string copy(bytes.size(), 0);
  copyBytes(bytes, 0, bytes.size(), copy.data());
  return copy;
}

bool sameBytes(std::string_view a, std::string_view b) {
  bool same = a.size() == b.size();
  for (std::size_t at = 0; same && a.data() != b.data() && at < a.size(); at += kWeightPiece) {
    same = a.substr(at, kWeightPiece) == b.substr(at, kWeightPiece);
    for (const std::string_view bytes : {a, b})
      doneWithPiece(bytes.substr(at, kWeightPiece), bytes);
  }
  return same;
}

std::size_t hashOfStart(std::string_view bytes) {
  const std::string_view start = bytes.substr(0, kHashedStart);
  const std::size_t hash = std::hash<std::string_view>()(start);
  doneWithPiece(start, bytes);
  return hash;
}

}  // namespace grapnel
