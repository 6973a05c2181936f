#pragma once

#include <algorithm>

#include "kernels/tensor.h"

namespace grapnel::cpu {

// Zeros that begin on a cache line: a vector load that straddles two lines costs twice as much.
class AlignedFloats {
 public:
  explicit AlignedFloats(std::int64_t count) : storage_(DType::Float32, {count}) { clear(); }

  void clear() { std::fill_n(data(), storage_.size(), 0.0F); }
  float* data() { return storage_.data<float>(); }
  float& operator[](std::int64_t index) { return data()[index]; }
  const float& operator[](std::int64_t index) const { return storage_.data<float>()[index]; }

 private:
  Tensor storage_;
};

}  // namespace grapnel::cpu
