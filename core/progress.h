#pragma once

#include <exception>
#include <functional>
#include <stop_token>
#include <string_view>

namespace grapnel {

struct Cancelled : std::exception {
  const char* what() const noexcept override { return "cancelled"; }
};

// How long work tells how far it is, and learns that it is no longer wanted.
struct Progress {
  std::stop_token stop;
  std::function<void(std::string_view activity, double fraction)> listener;

  // Throws Cancelled once a stop is requested.
  void check() const {
    if (stop.stop_requested()) throw Cancelled();
  }

  void report(std::string_view activity, double fraction) const {
    check();
    if (listener) listener(activity, fraction);
  }
};

}  // namespace grapnel
