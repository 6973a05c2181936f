#pragma once

#include "app/window/job.h"
#include "app/workspace.h"

namespace grapnel {

class Document;
class Drawer;
class LabPanel;
class Navigator;

// Runs the variants of what is selected, and turns the chosen one into steps.
class LabController : public QObject {
  Q_OBJECT

 public:
  LabController(QWidget& window, JobScheduler& jobs, Document& document, Navigator& navigator,
                Overlay& overlay, Drawer& drawer);

  // Of the whole model, if nothing is selected.
  void runSelection(bool sweep);
  // The input beside what `layout` and `layout-minimal` make of it.
  void compareLayouts();

  const LabResults& results() const { return results_; }
  void setResults(LabResults results);

 signals:
  void measured(const std::map<grapnel::NodeId, double>& milliseconds);
  // `news` is markup.
  void applied(const QString& news);
  void nodeChosen(grapnel::NodeId node);
  void exportRequested();

 private:
  struct Plan;

  // Asks for a file for each of `names`, and then starts.
  void collectFeeds(Plan plan, std::vector<std::string> names);
  void start(Plan plan);
  void apply(const Variant& variant);
  void showTensors();

  QWidget& window_;
  Document& document_;
  Navigator& navigator_;
  Overlay& overlay_;
  Drawer& drawer_;
  LabPanel* panel_;
  LabResults results_;
  Job job_;
};

}  // namespace grapnel
