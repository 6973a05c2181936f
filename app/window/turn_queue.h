#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <stop_token>

namespace grapnel {

// Lets threads go ahead in the order in which their turns were taken. Shared turns go together; an
// exclusive one waits for all before it, and holds up all after it.
class TurnQueue {
 public:
  enum class Access : std::uint8_t { Shared, Exclusive };

  // It holds its place until it is destroyed, on whichever thread.
  class Turn {
   public:
    Turn(TurnQueue& queue, Access access);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    // Throws Cancelled once a stop is requested.
    void await(const std::stop_token& stop) const;

   private:
    TurnQueue& queue_;
    std::list<Access>::iterator place_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable_any shortened_;
  std::list<Access> turns_;
};

}  // namespace grapnel
