#pragma once

#include <QObject>
#include <vector>

#include "app/window/turn_queue.h"

namespace grapnel {

class Job;

// Knows all jobs of one tab, shares the cores among them, and speaks for them. It must outlive
// them.
class JobScheduler : public QObject {
  Q_OBJECT

 public:
  // The one whose progress to show: above all, one that holds up the others. Null while all are
  // idle.
  Job* busyJob() const;

 signals:
  void progressed();
  void failed(const QString& message);

 private:
  friend class Job;

  // One for all tabs, so that none disturbs what another measures.
  static TurnQueue& cores();

  void add(Job& job);
  void remove(Job& job) { std::erase(jobs_, &job); }

  std::vector<Job*> jobs_;
};

}  // namespace grapnel
