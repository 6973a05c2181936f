#include "kernels/cpu/activations.h"

#include <Eigen/Core>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/activations.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "kernels/cpu/functions-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace grapnel::cpu::HWY_NAMESPACE {
namespace {

template <Pointwise kFunction, class T>
void activateAll(T* data, std::int64_t count) {
  std::int64_t at = 0;
  for (; at + kLanes <= count; at += kLanes)
    store(activated<kFunction>(load(data + at)), data + at);
  if (const Partial rest{count - at}; rest.count > 0)
    rest.write(activated<kFunction>(rest.read(data + at)), data + at);
}

template <class T>
void activateAs(Pointwise function, T* data, std::int64_t count) {
  using enum Pointwise;
  switch (function) {
    case Relu: return activateAll<Relu>(data, count);
    case HardSwish: return activateAll<HardSwish>(data, count);
    case Swish: return activateAll<Swish>(data, count);
    case GeluByTanh: return activateAll<GeluByTanh>(data, count);
    case Mish: return activateAll<Mish>(data, count);
    default: return activateAll<Gelu>(data, count);
  }
}

}  // namespace

void activateVectors(Pointwise function, DType dtype, void* data, std::int64_t first,
                     std::int64_t count) {
  if (dtype == DType::Float16)
    return activateAs(function, static_cast<Eigen::half*>(data) + first, count);
  if (dtype == DType::BFloat16)
    return activateAs(function, static_cast<Eigen::bfloat16*>(data) + first, count);
  activateAs(function, static_cast<float*>(data) + first, count);
}

}  // namespace grapnel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace grapnel::cpu {

HWY_EXPORT(activateVectors);

void activate(Pointwise function, DType dtype, void* data, std::int64_t first, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(activateVectors)(function, dtype, data, first, count);
}

}  // namespace grapnel::cpu
#endif
