#pragma once

#include <optional>

#include "app/window/job.h"
#include "app/window/value_dialog.h"
#include "core/graph/node.h"
#include "passes/driver/hand_edit.h"
#include "views/step_range.h"

namespace grapnel {

class Document;
class Navigator;
class Notices;

// Adds hand edits to the pipeline, takes them back, and says what they break.
class EditController : public QObject {
  Q_OBJECT

 public:
  EditController(QWidget& window, JobScheduler& jobs, Document& document, Navigator& navigator,
                 Notices& notices);

  // While the steps are being made anew, a further edit would build on the wrong ones.
  bool isReady() const;
  bool canRedo() const { return !undone_.empty(); }

  void make(const HandEdit& edit);
  // These three first get the edit's value: typed, as a file, or as the next node that is selected.
  void makeWithText(const HandEdit& edit, const ValueDialog::Question& question);
  void makeWithArray(const HandEdit& edit);
  void makeWithTensor(const HandEdit& edit, const Node& reader);

  void undo();
  void redo();
  // Counts from 1, as its step does.
  void takeBack(int number);
  // Keeps the edits that fit a model which has changed since they were made.
  void dropMisfits();

 signals:
  // To be put on show.
  void changed(grapnel::StepRange step);

 private:
  struct Rewiring {
    HandEdit edit;
    NodeId reader = 0;
  };

  // `answer` gets why the edit does not fit, or an empty text just before it is made.
  void attempt(const HandEdit& edit, const std::function<void(const QString&)>& answer);
  // `news` is markup.
  void setEdits(std::vector<HandEdit> edits, std::vector<HandEdit> undone, const QString& news);
  void announce(const QString& news);
  void offerToDropMisfits();
  void finishRewiring();

  QWidget& window_;
  Document& document_;
  Navigator& navigator_;
  Notices& notices_;
  std::vector<HandEdit> undone_;
  std::optional<Rewiring> rewiring_;
  Job trying_;
  Job validating_;
};

}  // namespace grapnel
