#include "kernels/cpu/sweeps.h"

#include <Eigen/Core>

#include <algorithm>
#include <type_traits>
#include <utility>

#include "kernels/cpu/aligned_floats.h"
#include "kernels/cpu/tuning.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/sweeps.cpp"
#include <hwy/foreach_target.h>
#include <hwy/cache_control.h>
#include <hwy/highway.h>
#include "kernels/cpu/elements-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace grapnel::cpu::HWY_NAMESPACE {
namespace {

struct Factors {
  Floats center;
  Floats slope;
  Floats shift;
  Floats gain;
};

// Calls visit(at, apart) for kRowsAtOnce rows at a time, and gives where the rows left over begin.
// One core needs several streams, each in a page of its own, to keep the memory busy.
template <class Visitor>
HWY_INLINE std::int64_t inStreams(std::int64_t first, std::int64_t length, std::int64_t period,
                                  Visitor visit) {
  // An odd number of rows keeps the streams out of each other's sets in the cache.
  const std::int64_t longest = (tuning.streamLength / period | 1) * period;
  for (std::int64_t left = length / period / kRowsAtOnce * period; left > 0; left -= longest) {
    const std::int64_t apart = std::min(left, longest);
    for (std::int64_t row = 0; row < apart; row += period) visit(first + row, apart);
    first += kRowsAtOnce * apart;
  }
  return first;
}

// Within the cache, a prefetch or a branch for each vector would cost a tenth of the speed.
template <class T, bool kGradient, bool kBeyondCache>
class Sweep {
 public:
  explicit Sweep(const Streams& streams)
      : x_(static_cast<const T*>(streams.x)),
        side_(static_cast<const T*>(streams.side)),
        dy_(static_cast<const T*>(streams.dy)),
        gate_(static_cast<const T*>(streams.gate)),
        out_(static_cast<T*>(streams.out)),
        sideOut_(static_cast<T*>(streams.sideOut)),
        relu_(streams.relu),
        readsX_(streams.readsX) {}

  void accumulate(const Region& region, const float* center, double* sums, double* products) const {
    if (region.period > 0) return accumulateRows(region, center, sums, products);
    const std::int64_t length = region.length / region.planes;
    // Image by image, so that small planes are still read in long stretches.
    AlignedFloats lanes(2 * kLanes * region.planes);
    const std::int64_t runsPerFlush = std::max<std::int64_t>(kTermsPerFlush * kLanes / length, 1);
    for (std::int64_t run = 0; run < region.runs; ++run) {
      const bool flush = (run + 1) % runsPerFlush == 0 || run + 1 == region.runs;
      for (std::int64_t plane = 0; plane < region.planes; ++plane)
        accumulatePlane(region.first + run * region.stride + plane * length, length, center[plane],
                        &lanes[2 * kLanes * plane], flush, sums[plane], products[plane]);
    }
  }

  void apply(const Region& region, const Coefficients& coefficients) const {
    // A local copy lets the compiler keep the pointers in registers across the stores.
    const Sweep self = *this;
    for (std::int64_t run = 0; run < region.runs; ++run) {
      const std::int64_t first = region.first + run * region.stride;
      if (region.period > 0) {
        self.applyRows(first, region.length, region.period, coefficients);
      } else {
        self.applyPlanes(first, region.length / region.planes, region.planes, coefficients);
      }
    }
  }

 private:
  static constexpr int kVectorsPerLine = kLineBytes / (kLanes * sizeof(T));
  static constexpr std::int64_t kLongTurn = 1024 / sizeof(T);
  // Left to itself, the processor has too few lines on their way from memory. A gradient has twice
  // as many streams, and Zen 4 loses a fifth of its speed if they all reach further.
  static constexpr std::int64_t kAhead = (kGradient ? 512 : 2560) / sizeof(T);

  // Wide rows tend to begin at the same place in their pages. Written line by line with AVX2, those
  // get in each other's way on AMD's cores.
  bool takesLongTurns(std::int64_t period) const {
    return std::is_same_v<T, float> && kVectorsPerLine > 1 && period >= 2 * kLongTurn;
  }

  template <class Access>
  HWY_INLINE static Floats read(Access access, const T* from) {
    if constexpr (kBeyondCache) hwy::Prefetch(from + kAhead);
    return access.read(from);
  }

  template <class Access>
  HWY_INLINE Floats gatedDy(Access access, std::int64_t at) const {
    const Floats dy = read(access, dy_ + at);
    return gate_ ? hn::IfThenElseZero(hn::Gt(read(access, gate_ + at), hn::Zero(kFloats)), dy) : dy;
  }

  HWY_INLINE void add(std::int64_t at, Floats center, Sums& sums) const {
    const Floats deviation = hn::Sub(read(Whole{}, x_ + at), center);
    const Floats term = kGradient ? gatedDy(Whole{}, at) : deviation;
    sums.add(term, deviation);
  }

  template <class Access, class Mask>
  HWY_INLINE void addSome(Access access, Mask wanted, std::int64_t at, Floats center,
                          Sums& sums) const {
    const Floats deviation = hn::IfThenElseZero(wanted, hn::Sub(read(access, x_ + at), center));
    const Floats term = kGradient ? hn::IfThenElseZero(wanted, gatedDy(access, at)) : deviation;
    sums.add(term, deviation);
  }

  // `lanes` carries the partial sums from one image to the next, until they are flushed.
  HWY_INLINE void accumulatePlane(std::int64_t first, std::int64_t length, float pivot,
                                  float* lanes, bool flush, double& sum, double& product) const {
    const Floats center = hn::Set(kFloats, pivot);
    const Floats zero = hn::Zero(kFloats);
    Sums even{load(lanes), load(lanes + kLanes)};
    Sums odd{zero, zero};
    const std::int64_t end = first + length;
    std::int64_t at = first;
    while (at + 2 * kLanes <= end) {
      if (at != first) drain(even, odd, sum, product);
      const std::int64_t stop = std::min(end, at + 2 * kLanes * kTermsPerFlush);
      for (; at + 2 * kLanes <= stop; at += 2 * kLanes) {
        add(at, center, even);
        add(at + kLanes, center, odd);
      }
    }
    if (at + kLanes <= end) add(std::exchange(at, at + kLanes), center, even);
    if (length < kLanes) {
      addSome(Partial{length}, hn::FirstN(kFloats, length), at, center, odd);
    } else if (at < end) {
      addSome(Whole{}, hn::Not(hn::FirstN(kFloats, kLanes - (end - at))), end - kLanes, center,
              odd);
    }
    if (flush) drain(even, odd, sum, product);
    store(hn::Add(even.sum, odd.sum), lanes);
    store(hn::Add(even.product, odd.product), lanes + kLanes);
  }

  // `kRows` rows that lie `apart` share one load and store of the partial sums.
  template <int kRows>
  HWY_INLINE void addRows(std::int64_t first, std::int64_t apart, std::int64_t count,
                          std::int64_t period, const float* center, float* partial) const {
    for (std::int64_t i = 0; i < count; i += kLanes) {
      const Floats pivot = load(center + i);
      Sums sums{load(partial + i), load(partial + period + i)};
      if (kRows == 1 && count - i < kLanes) {
        addSome(Partial{count - i}, hn::FirstN(kFloats, count - i), first + i, pivot, sums);
      } else {
#pragma GCC unroll 4
        for (int row = 0; row < kRows; ++row) add(first + row * apart + i, pivot, sums);
      }
      store(sums.sum, partial + i);
      store(sums.product, partial + period + i);
    }
  }

  void accumulateRows(const Region& region, const float* center, double* sums,
                      double* products) const {
    const Sweep self = *this;
    const std::int64_t period = region.period;
    AlignedFloats partial(2 * period);
    const auto flush = [&]() HWY_ATTR {
#pragma omp simd
      for (std::int64_t i = 0; i < period; ++i) {
        sums[i] += partial[i];
        products[i] += partial[period + i];
      }
      partial.clear();
    };
    for (std::int64_t run = 0; run < region.runs; ++run) {
      const std::int64_t first = region.first + run * region.stride;
      const std::int64_t end = first + region.length;
      std::int64_t terms = 0;
      const auto addSeveral = [&](std::int64_t at, std::int64_t apart) HWY_ATTR {
        self.addRows<kRowsAtOnce>(at, apart, period, period, center, partial.data());
        terms += kRowsAtOnce;
        if (terms % kTermsPerFlush == 0) flush();
      };
      for (auto at = inStreams(first, region.length, period, addSeveral); at < end; at += period)
        self.addRows<1>(at, 0, std::min(period, end - at), period, center, partial.data());
      flush();
    }
  }

  template <class Access>
  HWY_INLINE Floats resultAt(Access access, std::int64_t at, const Factors& factors) const {
    Floats value = factors.shift;
    if (!kGradient || readsX_)
      value = hn::MulAdd(hn::Sub(read(access, x_ + at), factors.center), factors.slope, value);
    if constexpr (kGradient) {
      const Floats dy = gatedDy(access, at);
      if (sideOut_) access.write(dy, sideOut_ + at);
      value = hn::MulAdd(dy, factors.gain, value);
    } else {
      if (side_) value = hn::Add(value, read(access, side_ + at));
      // Not a maximum, which would turn NaN into zero.
      if (relu_) value = hn::IfThenZeroElse(hn::Lt(value, hn::Zero(kFloats)), value);
    }
    return value;
  }

  template <class Access>
  HWY_INLINE void put(Access access, std::int64_t at, const Factors& factors) const {
    access.write(resultAt(access, at, factors), out_ + at);
  }

  // Writes a whole cache line of each row in turn. Half of one that goes around the cache may be
  // sent off alone, which is several times as slow.
  template <class FactorsAt>
  HWY_INLINE void putLines(Whole whole, std::int64_t first, std::int64_t apart,
                           FactorsAt factorsAt) const {
    Factors shared[kVectorsPerLine];
#pragma GCC unroll 4
    for (int i = 0; i < kVectorsPerLine; ++i) shared[i] = factorsAt(i * kLanes);
    // A load waits behind a store to the same place in another page, so all loads go first.
    Floats results[kRowsAtOnce][kVectorsPerLine];
#pragma GCC unroll 4
    for (int row = 0; row < kRowsAtOnce; ++row)
#pragma GCC unroll 4
      for (int i = 0; i < kVectorsPerLine; ++i)
        results[row][i] = resultAt(whole, first + row * apart + i * kLanes, shared[i]);
#pragma GCC unroll 4
    for (int row = 0; row < kRowsAtOnce; ++row)
#pragma GCC unroll 4
      for (int i = 0; i < kVectorsPerLine; ++i)
        whole.write(results[row][i], out_ + first + row * apart + i * kLanes);
  }

  template <class FactorsAt>
  HWY_INLINE void putInLongTurns(Whole whole, std::int64_t first, std::int64_t apart,
                                 std::int64_t period, FactorsAt factorsAt) const {
    // Two results would split each other's lines, so each has a turn of its own.
    Sweep alone = *this;
    alone.sideOut_ = nullptr;
    for (std::int64_t turn = 0; turn < period; turn += kLongTurn) {
      const std::int64_t end = std::min(period, turn + kLongTurn);
      for (std::int64_t row = first; row < first + kRowsAtOnce * apart; row += apart) {
        for (std::int64_t i = turn; i < end; i += kLanes) alone.put(whole, row + i, factorsAt(i));
        for (std::int64_t i = turn; kGradient && sideOut_ && i < end; i += kLanes)
          whole.write(gatedDy(whole, row + i), sideOut_ + row + i);
      }
    }
  }

  HWY_INLINE void applyRows(std::int64_t first, std::int64_t length, std::int64_t period,
                            Coefficients c) const {
    const auto factors = [c](std::int64_t i) HWY_ATTR {
      return Factors{load(c.center + i), load(c.slope + i), load(c.shift + i), load(c.gain + i)};
    };
    const Whole whole{kBeyondCache && first % kLanes == 0};
    const std::int64_t end = first + length;
    const auto putSeveral = [&](std::int64_t at, std::int64_t apart) HWY_ATTR {
      if (takesLongTurns(period)) return putInLongTurns(whole, at, apart, period, factors);
      for (std::int64_t i = 0; i < period; i += kLanes * kVectorsPerLine)
        putLines(whole, at + i, apart, [&](std::int64_t j) HWY_ATTR { return factors(i + j); });
    };
    std::int64_t at = inStreams(first, length, period, putSeveral);
    std::int64_t phase = 0;
    for (; at + kLanes <= end; at += kLanes) {
      put(whole, at, factors(phase));
      phase = phase + kLanes == period ? 0 : phase + kLanes;
    }
    if (at < end) put(Partial{end - at}, at, factors(phase));
  }

  // Walks the stretch in aligned vectors. One that straddles two planes blends their factors.
  HWY_INLINE void applyPlanes(std::int64_t first, std::int64_t length, std::int64_t planes,
                              Coefficients c) const {
    const auto factors = [c](std::int64_t i) HWY_ATTR {
      return Factors{hn::Set(kFloats, c.center[i]), hn::Set(kFloats, c.slope[i]),
                     hn::Set(kFloats, c.shift[i]), hn::Set(kFloats, c.gain[i])};
    };
    if (length < kLanes) {
      for (std::int64_t plane = 0; plane < planes; ++plane)
        put(Partial{length}, first + plane * length, factors(plane));
      return;
    }
    // Two results would take turns at small parts of a line.
    const Whole aligned{kBeyondCache && (!sideOut_ || kVectorsPerLine <= 2)};
    Factors current = factors(0);
    std::int64_t at = (first + kLanes - 1) / kLanes * kLanes;
    if (at != first) put(Whole{}, first, current);
    for (std::int64_t plane = 1;; ++plane) {
      const std::int64_t end = first + plane * length;
      for (; at + kLanes <= end; at += kLanes) put(aligned, at, current);
      if (plane == planes) {
        if (at < end) put(Whole{}, end - kLanes, current);
        return;
      }
      const Factors next = factors(plane);
      if (at < end) {
        const auto early = hn::FirstN(kFloats, end - at);
        put(aligned, at,
            {hn::IfThenElse(early, current.center, next.center),
             hn::IfThenElse(early, current.slope, next.slope),
             hn::IfThenElse(early, current.shift, next.shift),
             hn::IfThenElse(early, current.gain, next.gain)});
        at += kLanes;
      }
      current = next;
    }
  }

  const T* x_;
  const T* side_;
  const T* dy_;
  const T* gate_;
  T* out_;
  T* sideOut_;
  bool relu_;
  bool readsX_;
};

template <bool kGradient, bool kBeyondCache, class Visitor>
void withElementType(const Streams& streams, Visitor visit) {
  if (streams.dtype == DType::Float16)
    return visit(Sweep<Eigen::half, kGradient, kBeyondCache>(streams));
  if (streams.dtype == DType::BFloat16)
    return visit(Sweep<Eigen::bfloat16, kGradient, kBeyondCache>(streams));
  visit(Sweep<float, kGradient, kBeyondCache>(streams));
}

template <bool kGradient, class Visitor>
void withReach(const Streams& streams, Visitor visit) {
  if (streams.beyondCache) return withElementType<kGradient, true>(streams, visit);
  withElementType<kGradient, false>(streams, visit);
}

template <class Visitor>
void withSweep(const Streams& streams, Visitor visit) {
  if (streams.dy) return withReach<true>(streams, visit);
  withReach<false>(streams, visit);
}

}  // namespace

void accumulateVectors(const Streams& streams, const Region& region, const float* center,
                       double* sums, double* products) {
  withSweep(streams,
            [&](const auto& sweep) HWY_ATTR { sweep.accumulate(region, center, sums, products); });
}

void applyVectors(const Streams& streams, const Region& region, const Coefficients& coefficients) {
  withSweep(streams, [&](const auto& sweep) HWY_ATTR { sweep.apply(region, coefficients); });
}

}  // namespace grapnel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace grapnel::cpu {

HWY_EXPORT(accumulateVectors);
HWY_EXPORT(applyVectors);

void accumulate(const Streams& streams, const Region& region, const float* center, double* sums,
                double* products) {
  HWY_DYNAMIC_DISPATCH(accumulateVectors)(streams, region, center, sums, products);
}

void apply(const Streams& streams, const Region& region, const Coefficients& coefficients) {
  HWY_DYNAMIC_DISPATCH(applyVectors)(streams, region, coefficients);
}

void finishWrites() { hwy::FlushStream(); }

}  // namespace grapnel::cpu
#endif
