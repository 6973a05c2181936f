#pragma once

#include "app/window/job.h"
#include "views/overlay.h"

namespace grapnel {

class Document;
class Drawer;
class Navigator;
class TimesTable;
struct Profile;

// Times one run of the whole model, and keeps the table of its blocks and nodes.
class ProfileController : public QObject {
  Q_OBJECT

 public:
  ProfileController(JobScheduler& jobs, const Document& document, Navigator& navigator,
                    Drawer& drawer);

  // The model at the step on show.
  void timeModel();

 signals:
  void measured(const grapnel::Profile& profile);

 private:
  void reveal(const Selection& nodes);

  const Document& document_;
  Navigator& navigator_;
  Drawer& drawer_;
  TimesTable* table_;
  // Of the model that was timed.
  int position_ = 0;
  Job job_;
};

}  // namespace grapnel
