#pragma once

#include <cstdint>
#include <optional>

namespace grapnel::cpu {

// The sizes at which the tuned kernels change their ways. No result depends on them, beyond the
// order of a sum.
struct Tuning {
  // What a kernel can read and write, and still find in the cache afterwards. Unless it is set,
  // that follows from the machine.
  std::optional<std::size_t> cacheBytes;

  // Below these, waking a thread costs more than it saves.
  std::int64_t movesPerThread = 1 << 15;
  std::int64_t resultsPerThread = 1 << 14;
  std::int64_t normBytesPerThread = 64 << 10;
  double productsPerThread = 1 << 18;

  // A transpose goes through panels that fit the core's own cache.
  std::int64_t panelElements = 1 << 15;
  std::int64_t panelSide = 256;
  // A longer row of one repeated element is filled by doubling.
  std::int64_t shortRow = 64;
  // What an element-wise function converts at once, so that it stays in the first cache.
  static constexpr std::int64_t kLongestChunk = 1024;
  std::int64_t chunk = kLongestChunk;

  // What a thread carries through both sweeps of a batch norm, in the core's own cache.
  std::int64_t tileBytes = 384 << 10;
  // A slice is written back to front in pieces of this size, since its end is still in the cache.
  std::int64_t pieceBytes = 2 << 20;
  // How many elements apart the rows lie that a sweep takes side by side.
  std::int64_t streamLength = 1 << 15;

  // A convolution copies a band of about so many elements, which then stay in the first cache. A
  // band of few vectors would spend its time on its margins.
  std::int64_t bandElements = 6 << 10;
  std::int64_t leastBandVectors = 32;
  // Where an image fills less of its vectors than this, the channels fill them better.
  double leastLanesUsed = 0.4;

  // Under `ReferenceKernels`, a product of more multiplications is only checked by samples.
  double longestPlainProduct = 1 << 28;
};

// Only tests change it, and only while no kernel runs, to take small tensors down every path.
inline Tuning tuning;

}  // namespace grapnel::cpu
