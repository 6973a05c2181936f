// Who carries out each command and each link.

#include <QApplication>
#include <QClipboard>
#include <QDockWidget>

#include "app/gallery/gallery.h"
#include "app/window/dialogs.h"
#include "app/window/main_window.h"
#include "app/window/menus.h"
#include "app/window/staff.h"
#include "app/window/workbench.h"
#include "views/text.h"

namespace grapnel {

void MainWindow::carryOut(Command command, bool on) {
  using enum Command;
  constexpr double kZoomStep = 1.4;
  Workbench& bench = *workbench_;
  Staff& staff = *staff_;
  Canvas& canvas = bench.graph->canvas();
  const auto hasSelection = [&] {
    if (bench.navigator.selection().empty()) bench.status->say("Select a node first.");
    return !bench.navigator.selection().empty();
  };
  switch (command) {
    case Open: return browse("Open a Model", modelFilters());
    case OpenFolder: return browse("Open a SavedModel, a Checkpoint or Grappler's Dumps", {});
    case Reload: return staff.workspace.reopen(bench.document.request());
    case Compare: return browseToCompare();
    case IgnoreDevices: return setComparing(&CompareOptions::ignoresDevices, on);
    case IgnoreHints: return setComparing(&CompareOptions::ignoresHints, on);
    case Save: return staff.workspace.save();
    case SaveAs: return staff.workspace.saveAs();
    case ExportGraph: return bench.exports.graph(bench.navigator.range().to);
    case ExportSelection:
      if (hasSelection()) bench.exports.selection();
      return;
    case ExportPicture: return bench.exports.picture(false);
    case ExportSelectionPicture:
      if (hasSelection()) bench.exports.picture(true);
      return;
    case ExportReport:
      return bench.exports.report(staff.lab.results().reports, bench.overlay.notes);
    case ExportTrace: return bench.exports.trace();
    case CopyCommandLine:
      QApplication::clipboard()->setText(bench.exports.command());
      return bench.status->say("Copied: " + bench.exports.command());
    case Quit: close(); return;

    case Search: bench.search->setFocus(); return bench.search->selectAll();
    case SelectAll: return bench.selectAll();
    case SelectUpstream: return bench.selectReachable(Direction::Upstream);
    case SelectDownstream: return bench.selectReachable(Direction::Downstream);
    case GoBack: return bench.navigator.retrace(true);
    case GoForward: return bench.navigator.retrace(false);

    case Fit: return canvas.fit();
    case ZoomIn: return canvas.zoomBy(kZoomStep);
    case ZoomOut: return canvas.zoomBy(1 / kZoomStep);
    case ActualSize: return canvas.zoomBy(1 / canvas.camera().zoom);
    case Groups: return bench.navigator.setGrouped(on);
    case Neighbourhood: return bench.showNeighbourhood();
    case Flatten: return bench.showFlat();
    case SideBySide: return bench.graph->setSideBySide(on);
    case ControlEdges: return bench.setControlEdgesShown(on);
    case StepsPanel:
    case InspectorPanel:
    case DrawerPanel: return panels_.at(command)->toggleViewAction()->trigger();
    case Present: return staff.presentation.setPresenting(on);
    case MovePanels: return setPanelsMovable(on);
    case DarkTheme: return setDark(on);

    case ToInput:
    case StepBack:
    case Play:
    case StepForward:
    case ToLastStep:
    case PreviousPhase:
    case NextPhase:
    case ToBreakpoint:
    case ToSelection: return bench.transport->carryOut(command);
    case ToggleBreakpoint: return bench.toggleBreakpointsOnSelection();
    case ShowWhyNot: return bench.showWhyNot();
    case TimeNorms: return bench.timeSelection();
    case RunLab: return staff.lab.runSelection(false);
    case CompareLayouts: return staff.lab.compareLayouts();
    case ShowFindings: return staff.findings.showFindings();
    case Verify: return staff.verifier.run();

    case ShowGallery: return showGallery();
    case ShowKeys: showSheet(*this, "Keys and Gestures", keysPage(*menuBar())); return;

    case ClickerForward: return staff.presentation.advance(1);
    case ClickerBack: return staff.presentation.advance(-1);
    case EndPresentation: return staff.presentation.setPresenting(false);
  }
}

void MainWindow::follow(Request request, const QString& value) {
  ModelRequest model = workbench_->document.request();
  switch (request) {
    case Request::OpenFile: return openFile(value);
    case Request::OpenExample:
      return open({.example = value.toStdString()}, findExample(value.toStdString()).pipeline);
    case Request::ChooseSignature:
      model.choice.signature = value.toStdString();
      return staff_->workspace.reopen(model);
    case Request::ChooseTags:
      model.choice = {};
      for (const QString& tag : value.split(',')) model.choice.tags.push_back(tag.toStdString());
      return staff_->workspace.reopen(model);
    default: return;
  }
}

}  // namespace grapnel
