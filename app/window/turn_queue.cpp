#include "app/window/turn_queue.h"

#include <algorithm>

#include "core/progress.h"

namespace grapnel {

TurnQueue::Turn::Turn(TurnQueue& queue, Access access) : queue_(queue) {
  const std::scoped_lock lock(queue_.mutex_);
  place_ = queue_.turns_.insert(queue_.turns_.end(), access);
}

TurnQueue::Turn::~Turn() {
  const std::scoped_lock lock(queue_.mutex_);
  queue_.turns_.erase(place_);
  queue_.shortened_.notify_all();
}

void TurnQueue::Turn::await(const std::stop_token& stop) const {
  const auto holdsUp = [this](Access earlier) {
    return earlier == Access::Exclusive || *place_ == Access::Exclusive;
  };
  std::unique_lock lock(queue_.mutex_);
  queue_.shortened_.wait(lock, stop,
                         [&] { return std::none_of(queue_.turns_.begin(), place_, holdsUp); });
  if (stop.stop_requested()) throw Cancelled();
}

}  // namespace grapnel
