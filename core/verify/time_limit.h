#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "core/progress.h"

namespace grapnel {

using Seconds = std::chrono::duration<double>;

class Deadline {
 public:
  explicit Deadline(Seconds allowed) : allowed_(allowed) {}

  Seconds left() const { return allowed_ - (std::chrono::steady_clock::now() - start_); }
  bool hasPassed() const { return left() < Seconds::zero(); }

 private:
  Seconds allowed_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Gives the work a progress that also stops it after so long. Empty if that happened.
template <class Work>
auto within(Seconds limit, const Progress& progress, Work work)
    -> std::optional<decltype(work(progress))> {
  std::stop_source source;
  const std::stop_callback passOn(progress.stop, [&] { source.request_stop(); });
  const std::jthread timer([&](const std::stop_token& done) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, done, limit, [] { return false; });
    source.request_stop();
  });
  try {
    return work(Progress{source.get_token(), progress.listener});
  } catch (const Cancelled&) {
    progress.check();
    return std::nullopt;
  }
}

}  // namespace grapnel
