#pragma once

#include <QTimer>

#include "app/window/job.h"
#include "passes/findings/findings.h"
#include "views/panels/page.h"

namespace grapnel {

class Workbench;

// Keeps the Findings panel up with the graph on show, and applies fixes.
class FindingsController : public QObject {
 public:
  explicit FindingsController(Workbench& bench);

  void showFindings();

 private:
  void examine();
  void present(std::vector<Finding> findings, int position);
  void carryOut(Request request, const QString& code);
  void fix(const FindingKind& kind);

  Workbench& bench_;
  Sheet* sheet_;
  std::vector<Finding> findings_;
  // The position that the findings hold for, or soon will.
  std::optional<int> examined_;
  QTimer pause_;
  Job job_;
};

}  // namespace grapnel
