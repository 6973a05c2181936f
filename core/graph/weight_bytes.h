// Weights may be larger than memory. Those that lie in a mapped file are read piece by piece, and
// each piece leaves memory again.

#pragma once

#include <functional>
#include <unordered_map>

#include "core/graph/constant.h"

namespace grapnel {

// How many bytes of large weights the program holds in memory. Only tests change it.
inline std::size_t mostWeightsInMemory = std::size_t{128} << 20;

// Beyond that, they go to a temporary file that has no name, if one can be written.
Bytes asWeights(std::string own);
Bytes copyAsWeights(std::string_view bytes);

void forEachPiece(std::string_view bytes, const std::function<void(std::string_view)>& read);
void copyBytes(std::string_view bytes, std::size_t first, std::size_t count, char* to);
std::string copyOfBytes(std::string_view bytes);
bool sameBytes(std::string_view a, std::string_view b);
// A hash of them all would read every weight from disk.
std::size_t hashOfStart(std::string_view bytes);

struct WeightsAsKey {
  std::size_t operator()(std::string_view bytes) const { return hashOfStart(bytes); }
  bool operator()(std::string_view a, std::string_view b) const { return sameBytes(a, b); }
};
template <class Value>
using ByWeights = std::unordered_map<std::string_view, Value, WeightsAsKey, WeightsAsKey>;

}  // namespace grapnel
