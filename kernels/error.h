#pragma once

#include <stdexcept>
#include <utility>

// nvcc cannot compile fmt 9.
#ifndef __CUDACC__
#include <fmt/format.h>
#endif

namespace grapnel {

// A fault in what the user gave us. Its text is shown to them as it is.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

#ifndef __CUDACC__
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> text, Args&&... args) {
  throw Error(fmt::format(text, std::forward<Args>(args)...));
}

// Does the work, and says "SUBJECT: " before any Error in it.
template <class Work>
auto about(std::string_view subject, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    fail("{}: {}", subject, error.what());
  }
}
#endif

}  // namespace grapnel
