#pragma once

#include <cstring>
#include <type_traits>

#include "kernels/cuda/grid.h"

namespace grapnel::cuda {

constexpr int kTreeLevels = 8;
// Loads that a thread has in flight before it needs the first.
constexpr int kLoadsAtOnce = 4;

// Moves in one instruction. It holds whole words: were they 16-bit items, the compiler would wait
// for each load, to take it apart.
template <class T, int kSize>
struct alignas(sizeof(T) * kSize) Pack {
  using Bits = std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint32_t>;
  using Word = std::conditional_t<kSize == 1, Bits, std::uint32_t>;
  static constexpr int kPerWord = sizeof(Word) == sizeof(T) ? 1 : 2;

  Word words[kSize / kPerWord];

  GRAPNEL_HOST_DEVICE float operator[](int lane) const {
    const auto bits = static_cast<Bits>(words[lane / kPerWord] >> (lane % kPerWord * 16));
    T item;
    memcpy(static_cast<void*>(&item), &bits, sizeof(T));
    return static_cast<float>(item);
  }

  // The lane must be zero.
  GRAPNEL_HOST_DEVICE void fill(int lane, float value) {
    const T item(value);
    Bits bits;
    memcpy(&bits, &item, sizeof(T));
    words[lane / kPerWord] |= static_cast<Word>(Word{bits} << (lane % kPerWord * 16));
  }
};

// How many packs a thread has summed. Its lanes share the reciprocal.
struct Tally {
  float count = 0;
  float share = 0;

  GRAPNEL_HOST_DEVICE void add() {
    count += 1;
#ifdef __CUDA_ARCH__
    share = __fdividef(1, count);
#else
    share = 1 / count;
#endif
  }
};

// Welford's count, mean and sum of squared deviations.
struct Moments {
  float count;
  float mean;
  float squares;

  GRAPNEL_HOST_DEVICE void add(float value, float /*dy*/, Tally tally) {
    count = tally.count;
    const float delta = value - mean;
    mean += delta * tally.share;
    squares += delta * (value - mean);
  }

  GRAPNEL_HOST_DEVICE void merge(const Moments& other) {
    if (other.count == 0) return;
    const float delta = other.mean - mean;
    const float share = other.count / (count + other.count);
    squares += other.squares + delta * delta * count * share;
    mean += delta * share;
    count += other.count;
  }
};

struct GradientSums {
  float sum;
  float weighted;

  GRAPNEL_HOST_DEVICE void add(float deviation, float dy, Tally /*tally*/) {
    sum += dy;
    weighted += dy * deviation;
  }

  GRAPNEL_HOST_DEVICE void merge(const GradientSums& other) {
    sum += other.sum;
    weighted += other.weighted;
  }
};

// The tensors of a sweep, as in cpu::Streams.
template <class T, int kLanes, bool kGradient>
struct Data {
  using Item = Pack<T, kLanes>;

  // What one position holds: x, and dy or the side input, and the gate.
  struct Loaded {
    Cursor::Offset index;
    Item x;
    Item other;
    Item gate;
  };

  const Item* x;
  const Item* other;
  const Item* gate;
  Item* out;
  Item* sideOut;
  bool relu;
  bool readsX;

  // Calls visit(loaded) for each position that the cursor has left.
  template <class Visitor>
  GRAPNEL_HOST_DEVICE void forEach(Cursor cursor, bool withOther, Visitor visit) const {
    for (int left = cursor.left(); left > 0; left = cursor.left()) {
      Loaded batch[kLoadsAtOnce] = {};
      GRAPNEL_UNROLL
      for (Loaded& loaded : batch) {
        loaded.index = cursor.take();
        loaded.x = x[loaded.index];
        if (kGradient || (withOther && other)) loaded.other = other[loaded.index];
        if (kGradient && gate) loaded.gate = gate[loaded.index];
      }
      GRAPNEL_UNROLL
      for (const Loaded& loaded : batch)
        if (left-- > 0) visit(loaded);
    }
  }

  GRAPNEL_HOST_DEVICE float dy(const Loaded& loaded, int lane) const {
    return !gate || loaded.gate[lane] > 0 ? loaded.other[lane] : 0.0F;
  }
};

// Level `level` of a tree that merges a block's rows into its first, always in the same order.
template <class Partial>
GRAPNEL_HOST_DEVICE void mergeRows(Partial (&partials)[kThreads], int level, int thread,
                                   int width) {
  const int distance = kThreads / 2 >> level;
  if (distance >= width && thread < distance) partials[thread].merge(partials[thread + distance]);
}

// The value around which a channel is summed: the given mean, or else the median of three of its
// elements, which one outlier cannot move.
template <class T>
struct Pivots {
  const float* mean;
  const T* x;
  Index channelStride;
  Index sampleStride;

  GRAPNEL_HOST_DEVICE float operator[](Index channel) const {
    if (mean) return mean[channel];
    const T* first = x + channel * channelStride;
    const auto a = static_cast<float>(first[0]);
    const auto b = static_cast<float>(first[sampleStride]);
    const auto c = static_cast<float>(first[2 * sampleStride]);
    return fmaxf(fminf(a, b), fminf(fmaxf(a, b), c));
  }
};

// First sweep: each block leaves one partial result for each of its channels.
template <class T, int kLanes, bool kGradient, class Partial>
struct Reduce {
  static constexpr int kPhases = kTreeLevels + 2;
  struct Shared {
    Partial partials[kLanes][kThreads];
  };

  Grid grid;
  Data<T, kLanes, kGradient> data;
  Pivots<T> pivots;
  Partial* results;

  GRAPNEL_HOST_DEVICE Index blocks() const { return grid.blocks(); }

  GRAPNEL_HOST_DEVICE void phase(int number, int block, int thread, Shared& shared) const {
    const int lanes = grid.planar ? 1 : kLanes;
    if (number == 0) return accumulate(Cursor(grid, block, thread), thread, shared);
    if (number <= kTreeLevels) {
      for (int lane = 0; lane < lanes; ++lane)
        mergeRows(shared.partials[lane], number - 1, thread, grid.width);
      return;
    }
    if (thread >= grid.width) return;
    const Cursor cursor(grid, block, thread);
    for (int lane = 0; lane < lanes && cursor.hasColumn(); ++lane)
      results[cursor.split() * grid.slots() + cursor.slot(lane, kLanes)] =
          shared.partials[lane][thread];
  }

  GRAPNEL_HOST_DEVICE void accumulate(const Cursor& cursor, int thread, Shared& shared) const {
    Partial partials[kLanes] = {};
    float pivot[kLanes] = {};
    GRAPNEL_UNROLL
    for (int lane = 0; lane < kLanes; ++lane)
      if (cursor.hasColumn()) pivot[lane] = pivots[cursor.channel(lane, kLanes)];
    Tally tally;
    data.forEach(cursor, false, [&](const auto& loaded) {
      tally.add();
      GRAPNEL_UNROLL
      for (int lane = 0; lane < kLanes; ++lane)
        partials[lane].add(loaded.x[lane] - pivot[lane], kGradient ? data.dy(loaded, lane) : 0,
                           tally);
    });
    GRAPNEL_UNROLL
    for (int lane = kLanes - 1; lane >= 0; --lane) {
      if (grid.planar && lane > 0) partials[0].merge(partials[lane]);
      shared.partials[lane][thread] = partials[lane];
    }
  }
};

// Merges the blocks' partial results, and turns them into each channel's factors.
template <class Partial, class Conclude>
struct Finish {
  static constexpr int kPhases = kTreeLevels + 2;
  static constexpr int kWidth = 8;
  struct Shared {
    Partial partials[kThreads];
  };

  Index channels;
  int spread;
  int splits;
  const Partial* partials;
  Conclude conclude;
  Affine* factors;

  GRAPNEL_HOST_DEVICE Index blocks() const { return (channels + kWidth - 1) / kWidth; }

  GRAPNEL_HOST_DEVICE void phase(int number, int block, int thread, Shared& shared) const {
    const Index channel = Index{block} * kWidth + thread % kWidth;
    if (number == 0) {
      Partial total{};
      for (int term = thread / kWidth; term < splits * spread && channel < channels;
           term += kThreads / kWidth)
        total.merge(partials[(term / spread * channels + channel) * spread + term % spread]);
      shared.partials[thread] = total;
    } else if (number <= kTreeLevels) {
      mergeRows(shared.partials, number - 1, thread, kWidth);
    } else if (thread < kWidth && channel < channels) {
      factors[channel] = conclude(channel, shared.partials[thread]);
    }
  }
};

template <class T>
struct ConcludeForward {
  ForwardVectors vectors;
  Pivots<T> pivots;
  double count;
  bool training;

  GRAPNEL_HOST_DEVICE Affine operator()(Index channel, const Moments& moments) const {
    if (!training) return vectors.infer(channel);
    return vectors.train(channel, count, static_cast<double>(pivots[channel]) + moments.mean,
                         moments.squares / count);
  }
};

struct ConcludeGradient {
  GradientVectors vectors;
  double count;

  GRAPNEL_HOST_DEVICE Affine operator()(Index channel, const GradientSums& sums) const {
    return vectors.finish(channel, count, sums.sum, sums.weighted);
  }
};

// Second sweep. It runs backwards, to begin with what the first has left in the L2 cache.
template <class T, int kLanes, bool kGradient>
struct Apply {
  static constexpr int kPhases = 1;
  struct Shared {};
  using Sweep = Data<T, kLanes, kGradient>;

  Grid grid;
  Sweep data;
  const Affine* factors;

  GRAPNEL_HOST_DEVICE Index blocks() const { return grid.blocks(); }

  GRAPNEL_HOST_DEVICE void phase(int /*number*/, int block, int thread, Shared& /*shared*/) const {
    const Cursor cursor(grid, block, thread, true);
    if (!cursor.hasColumn()) return;
    Affine own[kLanes];
    GRAPNEL_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) own[lane] = factors[cursor.channel(lane, kLanes)];
    data.forEach(cursor, true, [&](const auto& loaded) { put(loaded, own); });
  }

  GRAPNEL_HOST_DEVICE void put(const typename Sweep::Loaded& loaded,
                               const Affine (&own)[kLanes]) const {
    typename Sweep::Item out{};
    typename Sweep::Item side{};
    GRAPNEL_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      float value = own[lane].shift;
      if (data.readsX) value += (loaded.x[lane] - own[lane].center) * own[lane].slope;
      const float dy = kGradient ? data.dy(loaded, lane) : 0;
      if (kGradient) value += dy * own[lane].gain;
      if (!kGradient && data.other) value += loaded.other[lane];
      out.fill(lane, data.relu && value < 0 ? 0.0F : value);
      side.fill(lane, dy);
    }
    data.out[loaded.index] = out;
    if (kGradient && data.sideOut) data.sideOut[loaded.index] = side;
  }
};

}  // namespace grapnel::cuda
