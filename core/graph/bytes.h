#pragma once

#include <memory>
#include <string>
#include <string_view>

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

}  // namespace grapnel
