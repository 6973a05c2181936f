#pragma once

#include <QTimer>

#include "app/window/job.h"
#include "passes/tools/findings/findings.h"
#include "views/panels/page.h"

namespace grapnel {

class Document;
class Drawer;
class Navigator;
class Notices;

// Keeps the Findings panel up with the graph on show, and applies fixes.
class FindingsController : public QObject {
  Q_OBJECT

 public:
  FindingsController(QWidget& window, JobScheduler& jobs, Document& document, Navigator& navigator,
                     Drawer& drawer, Notices& notices);

  void showFindings();
  void selectNodesOf(const FindingKind& kind);
  // Asks first, if the fix changes the numbers.
  void offerFix(const FindingKind& kind);

 signals:
  void requested(grapnel::Request request, const QString& value);

 private:
  void examine();
  void present(std::vector<Finding> findings, int position);
  void fix(const FindingKind& kind);

  QWidget& window_;
  Document& document_;
  Navigator& navigator_;
  Drawer& drawer_;
  Notices& notices_;
  Sheet* sheet_;
  std::vector<Finding> findings_;
  // The position that the findings hold for, or soon will.
  std::optional<int> examined_;
  QTimer pause_;
  Job job_;
};

}  // namespace grapnel
