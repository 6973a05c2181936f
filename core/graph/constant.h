#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/graph/bytes.h"
#include "core/graph/shape.h"
#include "kernels/tensor.h"

namespace grapnel {

// A tensor that a model stores. It may hold fewer elements than its shape: the last one repeats
// (zero, if there is none), so a huge constant of one value costs nothing.
struct Constant {
  DType dtype = DType::Unknown;
  Shape shape;
  Bytes bytes;
  std::vector<std::string> strings;

  static std::shared_ptr<const Constant> of(const Tensor& tensor);
  static std::shared_ptr<const Constant> ofInts(const Dims& values, Shape shape,
                                                DType dtype = DType::Int32);

  std::int64_t storedElements() const;
  // The elements from `first` on, up to `count` of them.
  Tensor slice(std::int64_t first, std::int64_t count) const;
  Tensor dense() const;

  bool operator==(const Constant&) const = default;
};

using ConstantPtr = std::shared_ptr<const Constant>;

// The first few values: "[0, 3, 1, 2]", "0.5", "[0.1, 0.2, …]".
std::string previewValues(const Constant& constant, int count);

}  // namespace grapnel
