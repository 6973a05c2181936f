// Loads and stores any floating type as float32 vectors. Highway includes this file once for each
// instruction set, hence the toggling guard.

#if defined(GRAPNEL_CPU_ELEMENTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GRAPNEL_CPU_ELEMENTS_INL_H
#undef GRAPNEL_CPU_ELEMENTS_INL_H
#else
#define GRAPNEL_CPU_ELEMENTS_INL_H
#endif

#include <Eigen/Core>
#include <hwy/highway.h>

#include <algorithm>
#include <type_traits>

#include "kernels/cpu/sweeps.h"

HWY_BEFORE_NAMESPACE();
namespace grapnel::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<float, kLineBytes / sizeof(float)> kFloats;
constexpr hn::Rebind<std::uint16_t, decltype(kFloats)> kHalves;
constexpr hn::RebindToUnsigned<decltype(kFloats)> kWords;
constexpr auto kLanes = static_cast<std::int64_t>(hn::MaxLanes(kFloats));
using Floats = hn::Vec<decltype(kFloats)>;
using Halves = hn::Vec<decltype(kHalves)>;

template <class Tag, class T>
HWY_INLINE void storeRaw(hn::Vec<Tag> values, Tag tag, T* to, bool bypassCache) {
  if constexpr (sizeof(T) * kLanes >= 16) {
    if (bypassCache) return hn::Stream(values, tag, to);
  }
  hn::StoreU(values, tag, to);
}

HWY_INLINE Floats load(const float* from) { return hn::LoadU(kFloats, from); }

HWY_INLINE void store(Floats values, float* to, bool bypassCache = false) {
  storeRaw(values, kFloats, to, bypassCache);
}

HWY_INLINE Floats load(const Eigen::bfloat16* from) {
  const Halves bits = hn::LoadU(kHalves, reinterpret_cast<const std::uint16_t*>(from));
  return hn::BitCast(kFloats, hn::ShiftLeft<16>(hn::PromoteTo(kWords, bits)));
}

// Highway's own conversion truncates. This one rounds to the nearest even, and keeps NaN.
HWY_INLINE void store(Floats values, Eigen::bfloat16* to, bool bypassCache = false) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  // Highway has no target with this instruction. It gives 0 for what is below 1.2e-38.
  if (__builtin_cpu_supports("avx512bf16")) {
    Halves halves;
    asm("vcvtneps2bf16 %1, %0" : "=v"(halves.raw) : "v"(values.raw));
    return storeRaw(halves, kHalves, reinterpret_cast<std::uint16_t*>(to), bypassCache);
  }
#endif
  const auto bits = hn::BitCast(kWords, values);
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(kWords, 1));
  const auto rounded = hn::ShiftRight<16>(hn::Add(hn::Add(bits, odd), hn::Set(kWords, 0x7fff)));
  const auto result =
      hn::IfThenElse(hn::RebindMask(kWords, hn::IsNaN(values)), hn::Set(kWords, 0x7fc0), rounded);
  storeRaw(hn::DemoteTo(kHalves, hn::BitCast(hn::RebindToSigned<decltype(kFloats)>(), result)),
           kHalves, reinterpret_cast<std::uint16_t*>(to), bypassCache);
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
constexpr hn::Rebind<hwy::float16_t, decltype(kFloats)> kFloat16s;

HWY_INLINE Floats load(const Eigen::half* from) {
  return hn::PromoteTo(
      kFloats,
      hn::BitCast(kFloat16s, hn::LoadU(kHalves, reinterpret_cast<const std::uint16_t*>(from))));
}

HWY_INLINE void store(Floats values, Eigen::half* to, bool bypassCache = false) {
  storeRaw(hn::BitCast(kHalves, hn::DemoteTo(kFloat16s, values)), kHalves,
           reinterpret_cast<std::uint16_t*>(to), bypassCache);
}
#else
// Without F16C, Highway's conversions truncate and lose infinity and NaN.
HWY_INLINE Floats load(const Eigen::half* from) {
  float lanes[kLanes];
  for (int i = 0; i < kLanes; ++i) lanes[i] = static_cast<float>(from[i]);
  return load(lanes);
}

HWY_INLINE void store(Floats values, Eigen::half* to, bool /*bypassCache*/ = false) {
  float lanes[kLanes];
  store(values, lanes);
  for (int i = 0; i < kLanes; ++i) to[i] = Eigen::half(lanes[i]);
}
#endif

// A float32 lane takes this many terms at most before they move to a double, which bounds the
// error.
constexpr std::int64_t kTermsPerFlush = 64;

struct Sums {
  Floats sum;
  Floats product;

  HWY_INLINE void add(Floats term, Floats deviation) {
    sum = hn::Add(sum, term);
    product = hn::MulAdd(term, deviation, product);
  }
};

// Empties two sums that took turns into their totals.
HWY_INLINE void drain(Sums& even, Sums& odd, double& sum, double& product) {
  sum += hn::GetLane(hn::SumOfLanes(kFloats, hn::Add(even.sum, odd.sum)));
  product += hn::GetLane(hn::SumOfLanes(kFloats, hn::Add(even.product, odd.product)));
  even = odd = {hn::Zero(kFloats), hn::Zero(kFloats)};
}

// How a sweep reaches one vector's worth of elements.
struct Whole {
  bool bypassCache = false;

  template <class T>
  HWY_INLINE Floats read(const T* from) const {
    return load(from);
  }
  template <class T>
  HWY_INLINE void write(Floats values, T* to) const {
    store(values, to, bypassCache);
  }
};

// Fewer than a vector's worth, without touching the memory beyond them.
struct Partial {
  std::int64_t count;

  template <class T>
  Floats read(const T* from) const {
#if !HWY_MEM_OPS_MIGHT_FAULT
    if constexpr (std::is_same_v<T, float>)
      return hn::MaskedLoad(hn::FirstN(kFloats, count), kFloats, from);
#endif
    T lanes[kLanes] = {};
    std::copy_n(from, std::min(count, kLanes), lanes);
    return load(lanes);
  }
  template <class T>
  void write(Floats values, T* to) const {
#if !HWY_MEM_OPS_MIGHT_FAULT
    if constexpr (std::is_same_v<T, float>)
      return hn::BlendedStore(values, hn::FirstN(kFloats, count), kFloats, to);
#endif
    T lanes[kLanes];
    store(values, lanes);
    std::copy_n(lanes, std::min(count, kLanes), to);
  }
};

}  // namespace grapnel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
