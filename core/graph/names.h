#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

namespace grapnel {

// A name that a file or a signature gave, or one of the constants that the build makes of each
// format's signatures, such as `op::Conv` and `attr::strides`. A literal is no name, so a
// misspelling does not compile.
template <class Tag>
struct Name : std::string_view {
  constexpr Name() = default;
  constexpr Name(std::string_view text) : std::string_view(text) {}
  Name(const std::string& text) : std::string_view(text) {}
  Name(const char*) = delete;
};

using OpName = Name<struct OfOp>;
using AttributeName = Name<struct OfAttribute>;
using OpNames = std::initializer_list<OpName>;

inline bool isAmong(std::string_view name, OpNames names) {
  return std::ranges::count(names, name) > 0;
}

}  // namespace grapnel
