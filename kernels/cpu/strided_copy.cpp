#include "kernels/cpu/strided_copy.h"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "kernels/cpu/tuning.h"
#include "kernels/reference/arrays.h"
#include "kernels/reference/switch.h"

namespace grapnel::cpu {
namespace {

struct CopiedAxis {
  std::int64_t size = 1;
  // In bytes.
  std::int64_t from = 0;
  std::int64_t to = 0;
};

// With the size known at compile time, each memcpy is one move.
template <std::size_t kBytes>
void copyRow(const std::byte* from, std::byte* to, const CopiedAxis& axis) {
  for (std::int64_t i = 0; i < axis.size; ++i)
    std::memcpy(to + i * axis.to, from + i * axis.from, kBytes);
}

void copyRow(const std::byte* from, std::byte* to, const CopiedAxis& axis, std::int64_t bytes) {
  if (axis.from == bytes && axis.to == bytes) {
    std::memcpy(to, from, axis.size * bytes);
    return;
  }
  if (axis.from == 0 && axis.to == bytes && axis.size > tuning.shortRow) {
    // One element fills the row, and what is filled doubles with each copy.
    const std::int64_t whole = axis.size * bytes;
    std::memcpy(to, from, bytes);
    for (std::int64_t filled = bytes; filled < whole; filled *= 2)
      std::memcpy(to + filled, to, std::min(filled, whole - filled));
    return;
  }
  switch (bytes) {
    case 1: return copyRow<1>(from, to, axis);
    case 2: return copyRow<2>(from, to, axis);
    case 4: return copyRow<4>(from, to, axis);
    case 8: return copyRow<8>(from, to, axis);
    default: return copyRow<16>(from, to, axis);
  }
}

}  // namespace

Dims stridesOf(const Dims& dims) {
  Dims strides(dims.size(), 1);
  for (auto axis = std::ssize(dims) - 2; axis >= 0; --axis)
    strides[axis] = strides[axis + 1] * dims[axis + 1];
  return strides;
}

void copyStrided(const Dims& dims, std::size_t elementBytes, const Strided<const std::byte>& from,
                 const Strided<std::byte>& to) {
  if (ReferenceKernels::inUse()) return reference::copyStrided(dims, elementBytes, from, to);
  const auto bytes = static_cast<std::int64_t>(elementBytes);
  // Neighbouring dimensions that are contiguous on both sides become one.
  std::vector<CopiedAxis> axes{{}};
  std::int64_t elements = 1;
  for (std::size_t i = 0; i < dims.size(); ++i) {
    const CopiedAxis axis{dims[i], from.strides[i] * bytes, to.strides[i] * bytes};
    elements *= axis.size;
    if (axis.size == 1) continue;
    CopiedAxis& outer = axes.back();
    if (outer.size == 1 ||
        (outer.from == axis.from * axis.size && outer.to == axis.to * axis.size)) {
      outer = {outer.size * axis.size, axis.from, axis.to};
    } else {
      axes.push_back(axis);
    }
  }
  if (elements == 0) return;
  const CopiedAxis inner = axes.back();
  axes.pop_back();

#pragma omp parallel for schedule(static) if (elements > tuning.movesPerThread)
  for (std::int64_t row = 0; row < elements / inner.size; ++row) {
    const std::byte* source = from.first;
    std::byte* target = to.first;
    std::int64_t rest = row;
    for (const auto& axis : axes | std::views::reverse) {
      source += rest % axis.size * axis.from;
      target += rest % axis.size * axis.to;
      rest /= axis.size;
    }
    copyRow(source, target, inner, bytes);
  }
}

}  // namespace grapnel::cpu
