#pragma once

#include <chrono>
#include <functional>
#include <utility>

namespace grapnel {

inline double nowMs() {
  return std::chrono::duration<double, std::milli>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

// Counts the rounds of sampling in which threads were kept from their cores.
class ContentionMeter {
 public:
  explicit ContentionMeter(const std::function<double()>& waitedMs) : waitedMs_(waitedMs) {}

  void endRound() {
    constexpr double kHarmlessShare = 0.1;
    const double start = std::exchange(startMs_, nowMs());
    const double before = std::exchange(waitedAtStartMs_, waitedMs_());
    disturbed_ += waitedAtStartMs_ - before > kHarmlessShare * (startMs_ - start) ? 1 : 0;
    ++rounds_;
  }

  // A median shrugs off the samples of a few rounds.
  bool contended() const { return 3 * disturbed_ > rounds_; }

 private:
  const std::function<double()>& waitedMs_;
  double startMs_ = nowMs();
  double waitedAtStartMs_ = waitedMs_();
  int rounds_ = 0;
  int disturbed_ = 0;
};

}  // namespace grapnel
