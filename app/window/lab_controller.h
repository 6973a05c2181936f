#pragma once

#include "app/window/job.h"
#include "app/workspace.h"

namespace grapnel {

class LabPanel;
class Workbench;

// Runs the variants of what is selected, and turns the chosen one into steps.
class LabController : public QObject {
 public:
  explicit LabController(Workbench& bench);

  // Of the whole model, if nothing is selected.
  void runSelection(bool sweep);
  // The input beside what `layout` and `layout-minimal` make of it.
  void compareLayouts();

  const LabResults& results() const { return results_; }
  void setResults(LabResults results);

 private:
  struct Plan;

  // Asks for a file for each of `names`, and then starts.
  void collectFeeds(Plan plan, std::vector<std::string> names);
  void start(Plan plan);
  void apply(const Variant& variant);
  void showTensors();

  Workbench& bench_;
  LabPanel* panel_;
  LabResults results_;
  Job job_;
};

}  // namespace grapnel
