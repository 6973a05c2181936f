#include "core/graph/constant.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "core/graph/weight_bytes.h"
#include "kernels/error.h"

namespace grapnel {

ConstantPtr Constant::of(const Tensor& tensor) {
  return std::make_shared<const Constant>(Constant{
      tensor.dtype(), tensor.dims(), copyAsWeights({tensor.data<char>(), tensor.bytes()}), {}});
}

ConstantPtr Constant::ofInts(const Dims& values, Shape shape, DType dtype) {
  std::string bytes(values.size() * byteSize(dtype), 0);
  convert(values.data(), DType::Int64, bytes.data(), dtype, std::ssize(values));
  return std::make_shared<const Constant>(Constant{dtype, std::move(shape), std::move(bytes)});
}

std::int64_t Constant::storedElements() const {
  const std::size_t size = byteSize(dtype);
  return static_cast<std::int64_t>(size > 0 ? bytes.size() / size : strings.size());
}

Tensor Constant::slice(std::int64_t first, std::int64_t count) const {
  if (!isKnown(shape.elements())) fail("a constant has the incomplete shape {}", toString(shape));
  Tensor tensor(dtype, {std::clamp<std::int64_t>(shape.elements() - first, 0, count)});
  const std::size_t size = byteSize(dtype);
  const std::int64_t copied = std::clamp<std::int64_t>(storedElements() - first, 0, tensor.size());
  if (copied > 0) copyBytes(bytes.view(), first * size, copied * size, tensor.data<char>());
  if (copied == tensor.size()) return tensor;

  const std::string last =
      storedElements() > 0 ? std::string(bytes.view().substr((storedElements() - 1) * size, size))
                           : std::string(size, 0);
  for (std::int64_t i = copied; i < tensor.size(); ++i)
    std::memcpy(tensor.data() + i * size, last.data(), size);
  return tensor;
}

Tensor Constant::dense() const { return slice(0, shape.elements()).reshaped(shape.dims()); }

std::string previewValues(const Constant& constant, int count) {
  constexpr std::size_t kLongestString = 80;
  std::vector<std::string> items;
  if (isNumeric(constant.dtype) && isKnown(constant.shape.elements())) {
    const Tensor first = constant.slice(0, count);
    for (std::int64_t i = 0; const double value : first.toDoubles()) {
      if (constant.dtype == DType::Int64) {
        items.push_back(std::to_string(first.data<std::int64_t>()[i++]));
      } else {
        items.push_back(isFloating(constant.dtype) ? fmt::format("{:.5g}", value)
                                                   : fmt::format("{:.0f}", value));
      }
    }
  }
  for (int i = 0; i < std::min<std::int64_t>(count, std::ssize(constant.strings)); ++i)
    items.push_back(fmt::format("{:?}", constant.strings[i].substr(0, kLongestString)));
  if (constant.shape.rank() == 0 && items.size() == 1) return items[0];
  if (std::ssize(items) != constant.shape.elements()) items.emplace_back("…");
  return fmt::format("[{}]", fmt::join(items, ", "));
}

}  // namespace grapnel
