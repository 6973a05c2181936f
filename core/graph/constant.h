#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/shape.h"
#include "kernels/tensor.h"

namespace grapnel {

// Immutable bytes, which may be a slice of something larger, such as a mapped file.
class Bytes {
 public:
  Bytes() = default;
  Bytes(std::string own) {
    const auto text = std::make_shared<const std::string>(std::move(own));
    *this = {*text, text};
  }
  Bytes(std::string_view slice, std::shared_ptr<const void> owner)
      : view_(slice), owner_(std::move(owner)) {}

  std::string_view view() const { return view_; }
  Bytes slice(std::size_t first, std::size_t count) const {
    return {view_.substr(first, count), owner_};
  }
  const char* data() const { return view_.data(); }
  std::size_t size() const { return view_.size(); }
  bool empty() const { return view_.empty(); }
  bool operator==(const Bytes& other) const {
    return size() == other.size() && (data() == other.data() || view_ == other.view_);
  }

 private:
  std::string_view view_;
  std::shared_ptr<const void> owner_;
};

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
