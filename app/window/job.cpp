#include "app/window/job.h"

#include <QCoreApplication>
#include <QDeadlineTimer>
#include <QEvent>
#include <memory>
#include <utility>

#include "views/text.h"

namespace grapnel {

struct Job::Ticket {
  Ticket(Job& job, std::stop_token stop, Task task)
      : inJob(job.requests_, job.order_ == Order::InTurn ? TurnQueue::Access::Exclusive
                                                         : TurnQueue::Access::Shared),
        onCores(JobScheduler::cores(), job.cores_),
        stop(std::move(stop)),
        task(std::move(task)) {}

  TurnQueue::Turn inJob;
  TurnQueue::Turn onCores;
  std::stop_token stop;
  Task task;
};

Job::Job(JobScheduler& scheduler, Order order, Cores cores)
    : scheduler_(scheduler), order_(order), cores_(cores) {
  scheduler.add(*this);
}

Job::~Job() {
  stop_.request_stop();
  scheduler_.remove(*this);
}

void Job::cancel() {
  if (!queue_.empty()) {
    queue_.front().request_stop();
    return;
  }
  std::exchange(stop_, {}).request_stop();
  setState({}, 0);
}

void Job::setState(const QString& activity, double fraction) {
  activity_ = activity;
  fraction_ = fraction;
  emit progressed();
}

void Job::run(const QString& activity, Task task) {
  const bool queues = order_ == Order::InTurn;
  if (!queues) std::exchange(stop_, {}).request_stop();
  // Its turns are taken here, so that work starts in the order in which it was asked for.
  auto ticket = std::make_unique<Ticket>(
      *this, (queues ? queue_.emplace_back() : stop_).get_token(), std::move(task));
  setState(activity, -1);
  workers_.remove_if([](const Worker& worker) { return worker.done.load(); });
  Worker& worker = workers_.emplace_back();
  worker.thread = std::jthread([this, &worker, ticket = std::move(ticket)]() mutable {
    perform(*ticket);
    ticket.reset();
    worker.done = true;
  });
}

void Job::perform(const Ticket& ticket) {
  static constexpr int kReportEveryMs = 100;
  QDeadlineTimer quiet(kReportEveryMs);
  const auto report = [&](std::string_view /*part*/, double fraction) {
    if (!quiet.hasExpired()) return;
    quiet.setRemainingTime(kReportEveryMs);
    post(ticket.stop, [this, fraction] { setState(activity_, fraction); });
  };
  Delivery delivery;
  try {
    ticket.inJob.await(ticket.stop);
    ticket.onCores.await(ticket.stop);
    delivery = ticket.task({ticket.stop, report});
  } catch (const Cancelled&) {
    delivery = [] {};
  } catch (const std::bad_alloc&) {
    delivery = [this] { emit failed("There is not enough memory."); };
  } catch (const std::exception& error) {
    delivery = [this, message = std::string(error.what())] { emit failed(qt(message)); };
  }
  const bool queues = order_ == Order::InTurn;
  post(queues ? std::stop_token() : ticket.stop, [this, queues, delivery = std::move(delivery)] {
    if (queues) queue_.pop_front();
    if (queue_.empty()) setState({}, 0);
    delivery();
  });
}

void Job::post(const std::stop_token& stop, Delivery delivery) {
  const std::scoped_lock lock(mailboxMutex_);
  mailbox_.emplace_back([stop, delivery = std::move(delivery)] {
    if (!stop.stop_requested()) delivery();
  });
  QCoreApplication::postEvent(this, new QEvent(QEvent::User));
}

void Job::customEvent(QEvent* /*event*/) {
  std::unique_lock lock(mailboxMutex_);
  const Delivery delivery = std::move(mailbox_.front());
  mailbox_.pop_front();
  lock.unlock();
  delivery();
}

}  // namespace grapnel
