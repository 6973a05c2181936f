#include "app/window/job_scheduler.h"

#include <algorithm>

#include "app/window/job.h"

namespace grapnel {

TurnQueue& JobScheduler::cores() {
  static TurnQueue queue;
  return queue;
}

void JobScheduler::add(Job& job) {
  jobs_.push_back(&job);
  connect(&job, &Job::progressed, this, &JobScheduler::progressed);
  connect(&job, &Job::failed, this, &JobScheduler::failed);
}

Job* JobScheduler::busyJob() const {
  const auto isBusy = [](const Job* job) { return !job->activity().isEmpty(); };
  for (Job* job : jobs_)
    if (isBusy(job) && job->cores() == Job::Cores::Exclusive) return job;
  const auto busy = std::ranges::find_if(jobs_, isBusy);
  return busy == jobs_.end() ? nullptr : *busy;
}

}  // namespace grapnel
