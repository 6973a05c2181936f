#pragma once

#include "app/window/job.h"
#include "views/canvas/coloring.h"

namespace grapnel {

class Document;
class Navigator;
class Notices;
struct Blame;
struct Verification;

// Holds the graph on show against the input, and goes to the step at fault. In a comparison, it
// holds the two models against each other.
class Verifier : public QObject {
  Q_OBJECT

 public:
  Verifier(JobScheduler& jobs, const Document& document, Navigator& navigator, Notices& notices);

  // At the input, it goes to the result and checks that.
  void run();
  void runOnResult();
  // Holds the result against what the fixes made, some of which are meant to change the numbers.
  void runAfterFixes();
  // Has the engine for each format load the original and this export.
  void runOnFile(const QString& path);

 signals:
  // Of each node's tensors, where an engine has run both sides.
  void measured(const grapnel::NodeValues& errors);
  // The surroundings of a node of each model are about to be drawn next to each other.
  void showingBoth();

 private:
  void runOnComparison();
  void showBlame(const Blame& blame);
  // `scope` follows the verdict, and `offer` is a link for when the numbers agree.
  void present(const Verification& verification, const QString& scope, const QString& offer);

  const Document& document_;
  Navigator& navigator_;
  Notices& notices_;
  Job job_;
};

}  // namespace grapnel
