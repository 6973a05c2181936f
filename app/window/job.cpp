#include "app/window/job.h"

#include <QDeadlineTimer>

#include "views/text.h"

namespace grapnel {

Job::Job(JobScheduler& scheduler, Order order) : scheduler_(scheduler), order_(order) {
  scheduler.add(*this);
  if (order == Order::InTurn) pool_.setMaxThreadCount(1);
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

void Job::post(const std::stop_token& stop, Delivery delivery) {
  QMetaObject::invokeMethod(
      this,
      [stop, delivery = std::move(delivery)] {
        if (!stop.stop_requested()) delivery();
      },
      Qt::QueuedConnection);
}

void Job::run(const QString& activity, std::function<Delivery(const Progress&)> work) {
  static constexpr int kReportEveryMs = 100;
  const bool queues = order_ == Order::InTurn;
  if (!queues) std::exchange(stop_, {}).request_stop();
  const std::stop_token stop = (queues ? queue_.emplace_back() : stop_).get_token();
  setState(activity, -1);
  pool_.start([this, queues, stop, work = std::move(work)] {
    QDeadlineTimer quiet(kReportEveryMs);
    const auto report = [&](std::string_view /*part*/, double fraction) {
      if (!quiet.hasExpired()) return;
      quiet.setRemainingTime(kReportEveryMs);
      post(stop, [this, fraction] { setState(activity_, fraction); });
    };
    Delivery delivery;
    try {
      delivery = work({stop, report});
    } catch (const Cancelled&) {
      delivery = [] {};
    } catch (const std::bad_alloc&) {
      delivery = [this] { emit failed("There is not enough memory."); };
    } catch (const std::exception& error) {
      delivery = [this, message = qt(error.what())] { emit failed(message); };
    }
    post(queues ? std::stop_token() : stop, [this, queues, delivery = std::move(delivery)] {
      if (queues) queue_.pop_front();
      if (queue_.empty()) setState({}, 0);
      delivery();
    });
  });
}

}  // namespace grapnel
