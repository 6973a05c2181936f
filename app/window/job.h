#pragma once

#include <QObject>
#include <atomic>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "app/window/job_scheduler.h"
#include "app/window/turn_queue.h"
#include "core/progress.h"

namespace grapnel {

// One kind of background work. Values pass between threads only through the standard library's
// threads and locks, because ThreadSanitizer cannot see into Qt's.
class Job : public QObject {
  Q_OBJECT

 public:
  enum class Order : std::uint8_t {
    // A newer request cancels the older, whose result is dropped.
    NewestWins,
    // Requests queue, and each is seen through, even past the end of the job.
    InTurn,
  };

  // Work that measures time needs the cores to itself: it waits for the work of all jobs that was
  // asked for before it, and later work waits for it.
  using Cores = TurnQueue::Access;

  explicit Job(JobScheduler& scheduler, Order order = Order::NewestWins,
               Cores cores = Cores::Shared);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() override;

  // Calls `work(progress)` on another thread, and then `deliver(result)` on this one.
  template <class Work, class Deliver>
  void start(const QString& activity, Work work, Deliver deliver) {
    run(activity,
        [work = std::move(work),
         deliver = std::move(deliver)](const Progress& progress) -> Delivery {
          return [result = work(progress), deliver]() mutable { deliver(std::move(result)); };
        });
  }

  // Of requests that queue, only the first is asked to stop.
  void cancel();
  Cores cores() const { return cores_; }
  // Empty while idle.
  const QString& activity() const { return activity_; }
  // Negative where the work cannot tell.
  double fraction() const { return fraction_; }

 signals:
  void progressed();
  void failed(const QString& message);

 protected:
  void customEvent(QEvent* event) override;

 private:
  using Delivery = std::function<void()>;
  using Task = std::function<Delivery(const Progress&)>;
  struct Ticket;

  struct Worker {
    std::atomic<bool> done = false;
    std::jthread thread;
  };

  void run(const QString& activity, Task task);
  // These two run on a worker's thread.
  void perform(const Ticket& ticket);
  void post(const std::stop_token& stop, Delivery delivery);
  void setState(const QString& activity, double fraction);

  JobScheduler& scheduler_;
  QString activity_;
  double fraction_ = 0;
  const Order order_;
  const Cores cores_;
  std::stop_source stop_;
  std::deque<std::stop_source> queue_;
  TurnQueue requests_;
  std::mutex mailboxMutex_;
  std::deque<Delivery> mailbox_;
  // Last, so that it waits for the work before the rest is gone.
  std::list<Worker> workers_;
};

}  // namespace grapnel
