// Jobs alone, under ThreadSanitizer. The work shares plain variables, so that an order which is not
// enforced is reported even where the threads happen to keep it.

#include "app/window/job.h"

#include <gtest/gtest.h>

#include <QCoreApplication>
#include <chrono>
#include <latch>
#include <numeric>
#include <random>

namespace grapnel::test {
namespace {

using namespace std::chrono_literals;

class Jobs : public testing::Test {
 protected:
  void settle() const {
    while (scheduler.busyJob()) QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
  }

  static int workUntilStopped(const Progress& progress) {
    for (;; std::this_thread::sleep_for(1ms)) progress.report("", 0.5);
  }

  // Adds its name to `delivered`.
  template <class Work>
  void start(Job& job, const std::string& name, const Work& work) {
    job.start(name.c_str(), work, [this, name](int) { delivered.push_back(name); });
  }

  using Names = std::vector<std::string>;

  int argumentCount = 0;
  QCoreApplication application{argumentCount, nullptr};
  JobScheduler scheduler;
  Names delivered;
  Job first{scheduler};
  Job second{scheduler};
  Job writing{scheduler, Job::Order::InTurn};
  Job timing{scheduler, Job::Order::NewestWins, Job::Cores::Exclusive};
};

TEST_F(Jobs, HandValuesToAnotherThreadAndBack) {
  int sum = 0;
  first.start(
      "Adding",
      [terms = std::vector{1, 2, 3}](const Progress&) {
        return std::pair(std::reduce(terms.begin(), terms.end()), std::this_thread::get_id());
      },
      [&](const std::pair<int, std::thread::id>& result) {
        sum = result.first;
        EXPECT_NE(result.second, std::this_thread::get_id());
      });
  settle();
  EXPECT_EQ(sum, 6);
}

TEST_F(Jobs, ReportProgressAndDeliverOnlyTheNewestRequest) {
  start(first, "old", workUntilStopped);
  while (first.fraction() < 0) QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
  EXPECT_EQ(first.fraction(), 0.5);
  start(first, "new", [](const Progress&) { return 0; });
  settle();
  EXPECT_EQ(delivered, Names{"new"});
}

TEST_F(Jobs, ReportFailures) {
  std::string message;
  QObject::connect(&scheduler, &JobScheduler::failed,
                   [&](const QString& text) { message = text.toStdString(); });
  start(first, "failing", [](const Progress&) -> int { throw std::runtime_error("no room"); });
  settle();
  EXPECT_EQ(message, "no room");
  EXPECT_EQ(delivered, Names());
}

TEST_F(Jobs, SeeQueuedRequestsThroughInOrderEvenPastTheirEnd) {
  std::vector<int> written;
  {
    Job shortLived(scheduler, Job::Order::InTurn);
    for (int i = 0; i < 4; ++i)
      start(shortLived, "write",
            [&written, i](const Progress&) { return written.emplace_back(i); });
  }
  EXPECT_EQ(written, (std::vector{0, 1, 2, 3}));
}

TEST_F(Jobs, RunSideBySideUnlessTheyMeasure) {
  std::latch both(2);
  for (Job* job : {&first, &second})
    start(*job, "met", [&](const Progress&) {
      both.arrive_and_wait();
      return 0;
    });
  settle();
  EXPECT_EQ(delivered, (Names{"met", "met"}));
}

TEST_F(Jobs, TimeAfterEarlierWorkAndBeforeLaterWork) {
  Names ran;
  const auto takes = [&ran](const std::string& name, std::chrono::milliseconds time) {
    return [&ran, name, time](const Progress&) {
      std::this_thread::sleep_for(time);
      ran.push_back(name);
      return 0;
    };
  };
  start(first, "earlier", takes("earlier", 60ms));
  start(timing, "timing", takes("timing", 30ms));
  start(second, "later", takes("later", 0ms));
  EXPECT_EQ(scheduler.busyJob(), &timing);
  settle();
  EXPECT_EQ(ran, (Names{"earlier", "timing", "later"}));
}

TEST_F(Jobs, CanBeCancelledOrDestroyedWhileTheyWait) {
  bool ran = false;
  const auto work = [&](const Progress&) { return ran = true; };
  start(timing, "timing", workUntilStopped);
  start(writing, "cancelled", work);
  writing.cancel();
  {
    Job shortLived(scheduler);
    start(shortLived, "destroyed", work);
  }
  start(second, "later", [](const Progress&) { return 0; });
  timing.cancel();
  settle();
  EXPECT_FALSE(ran);
  EXPECT_EQ(delivered, Names{"later"});
}

TEST_F(Jobs, KeepTimingAloneUnderRandomRequests) {
  std::mt19937 random(1);
  // Relaxed, so that counting orders nothing.
  const auto busy = std::make_shared<std::atomic<int>>(0);
  for (int request = 0; request < 400; ++request) {
    Job& job = *std::array{&first, &second, &writing, &timing}.at(random() % 4);
    start(job, "any", [busy, measures = &job == &timing](const Progress&) {
      const int others = busy->fetch_add(1, std::memory_order_relaxed);
      std::this_thread::sleep_for(200us);
      const int othersAtEnd = busy->fetch_sub(1, std::memory_order_relaxed) - 1;
      EXPECT_TRUE(!measures || others + othersAtEnd == 0);
      return 0;
    });
    if (random() % 8 == 0) job.cancel();
    if (random() % 4 == 0) QCoreApplication::processEvents();
    if (random() % 8 == 0) settle();
  }
  settle();
  EXPECT_GT(delivered.size(), 50U);
}

// The other tests mean something only if the sanitizer is at work.
TEST_F(Jobs, AreReportedWhenTheyShareAVariable) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto race = [this] {
    int shared = 0;
    std::latch both(2);
    for (Job* job : {&first, &second})
      start(*job, "racing", [&](const Progress&) {
        both.arrive_and_wait();
        ++shared;
        // Or one could end, and pass on its write, before the other begins.
        std::this_thread::sleep_for(200ms);
        return 0;
      });
    settle();
  };
  EXPECT_DEATH(race(), "ThreadSanitizer: data race");
}

}  // namespace
}  // namespace grapnel::test

// The sanitizer looks for this name.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __tsan_default_options() { return "halt_on_error=1"; }
