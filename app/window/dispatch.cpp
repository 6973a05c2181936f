// Who carries out each command and each link. The switches have no default, so that the
// compiler refuses one that is left out.

#include <QApplication>
#include <QClipboard>

#include "app/gallery/gallery.h"
#include "app/window/assumptions.h"
#include "app/window/dialogs.h"
#include "app/window/menus.h"
#include "app/window/window_parts.h"
#include "app/window/workbench.h"
#include "views/panels/origin_pages.h"
#include "views/panels/start_page.h"
#include "views/text.h"

namespace grapnel {

void Workbench::carryOut(Command command, bool on) {
  using enum Command;
  constexpr double kZoomStep = 1.4;
  WindowParts& parts = *parts_;
  Canvas& canvas = parts.graph->canvas();
  const auto hasSelection = [&] {
    if (parts.navigator.selection().empty())
      parts.status->say("First click a node, or Shift+drag around several.");
    return !parts.navigator.selection().empty();
  };
  switch (command) {
    case NewTab: return emit newTabRequested();
    case Open: return browse("Open a Model", modelFilters());
    case OpenFolder: return browse("Open a SavedModel, a Checkpoint or Grappler's Dumps", {});
    case Reload: return parts.workspace.reopen(parts.document.request());
    case Compare: return browseToCompare();
    case IgnoreDevices: return setComparing(&CompareOptions::ignoresDevices, on);
    case IgnoreHints: return setComparing(&CompareOptions::ignoresHints, on);
    case Save: return parts.workspace.save();
    case SaveAs: return parts.workspace.saveAs();
    case ExportResult: return parts.exports.result();
    case ExportShownStep: return parts.exports.graph(parts.navigator.range().to);
    case ExportSelection:
      if (hasSelection()) parts.exports.selection();
      return;
    case ExportPicture: return parts.exports.picture(false);
    case ExportSelectionPicture:
      if (hasSelection()) parts.exports.picture(true);
      return;
    case ExportReport:
      return parts.exports.report(parts.lab.results().reports, parts.overlay.notes);
    case ExportSteps: return parts.slides.steps();
    case ExportTrace: return parts.exports.trace();
    case ExportEdits: return parts.exports.edits();
    case CopyCommandLine:
      QApplication::clipboard()->setText(parts.exports.command());
      return parts.status->say("Copied: " + parts.exports.command());
    case CloseTab: return emit closeRequested();
    case Quit: window()->close(); return;

    case Undo: return parts.edits.undo();
    case Redo: return parts.edits.redo();
    case EditSelection:
      if (hasSelection()) parts.canvasMenu.showForSelection();
      return;
    case MakeInferenceModel: return parts.serving.showPlan();

    case Search: parts.search->setFocus(); return parts.search->selectAll();
    case SelectAll: return parts.selection.selectAll();
    case SelectUpstream: return parts.selection.selectReachable(Direction::Upstream);
    case SelectDownstream: return parts.selection.selectReachable(Direction::Downstream);
    case GoBack: return parts.navigator.retrace(true);
    case GoForward: return parts.navigator.retrace(false);

    case Fit: return canvas.fit();
    case ZoomIn: return canvas.zoomBy(kZoomStep);
    case ZoomOut: return canvas.zoomBy(1 / kZoomStep);
    case ActualSize: return canvas.zoomBy(1 / canvas.camera().zoom);
    case GroupByScope: return parts.navigator.setGrouped(on);
    case BoxComposites: return parts.navigator.setCompositesBoxed(on);
    case Neighbourhood: return parts.canvas.toggleNeighbourhood();
    case Flatten: return parts.pipeline.flatten();
    case SideBySide: return parts.graph->setSideBySide(on);
    case ControlEdges: return parts.canvas.setControlEdgesShown(on);
    case StepsPanel:
    case InspectorPanel:
    case DrawerPanel: return parts.panels.toggle(command);
    case Present: return parts.presentation.setPresenting(on);
    case MovePanels: return parts.panels.setMovable(on);
    case DarkTheme: return emit themeRequested(on);
    case NextTab: return emit tabTurned(1);
    case PreviousTab: return emit tabTurned(-1);

    case ToInput:
    case StepBack:
    case Play:
    case StepForward:
    case ToLastStep:
    case PreviousPhase:
    case NextPhase:
    case ToBreakpoint:
    case ToSelection: return parts.transport->carryOut(command);
    case ToggleBreakpoint: return parts.breakpoints.toggleOnSelection();
    case ShowWhyNot: return parts.drawer->openAt(parts.whyNot);
    case ShowTransposes: return parts.transposes.showTransposes();
    case TimeModel: return parts.profile.timeModel();
    case TimeNorms: return parts.timing.timeSelection();
    case RunLab: return parts.lab.runSelection(false);
    case CompareLayouts: return parts.lab.compareLayouts();
    case ShowFindings: return parts.findings.showFindings();
    case Verify: return parts.verifier.run();
    case MeasureAccuracy: return parts.precision.measure();
    case ShowValues: return parts.values.open();
    case ChooseSamples: return parts.precision.chooseSamples();
    case ChooseEngine: return parts.engines.choose();

    case AddPage: return parts.lessonAuthor.addPage();
    case AddExercise: return parts.lessonAuthor.addExercise();
    case EditLesson: return parts.panels.setEditing(on);
    case SaveLesson: return parts.lessonAuthor.save();
    case SaveLessonAs: return parts.lessonAuthor.saveAs();
    case ExportLesson: return parts.slides.lesson(parts.lessonPlayer.lesson());
    case Spotlight: return parts.showSpotlight();
    case CloseLesson: return parts.lessonAuthor.close();

    case ShowGallery: return hasModel() ? emit newTabRequested() : start_ -> showCards();
    case ShowKeys: showSheet(*this, "Keys and Gestures", keysPage(menus_)); return;

    case DropMisfits: return parts.edits.dropMisfits();
    case VerifyAfterFixes: return parts.verifier.runAfterFixes();
    case ReplayEngine: return parts.engines.replay();
    case RestorePage: return parts.lessonAuthor.restorePage();
    case ClickerForward: return parts.presentation.advance(1);
    case ClickerBack: return parts.presentation.advance(-1);
    case EndPresentation: return parts.presentation.setPresenting(false);
  }
}

void Workbench::follow(Request request, const QString& value) {
  using enum Request;
  WindowParts& parts = *parts_;
  // A link of a page that is about to be replaced may name what no longer exists.
  const bool isAboutModel = request != RunCommand && request != OpenFile && request != OpenExample;
  if (isAboutModel && (!parts.navigator.isSettled() || parts.arePanelsDue())) return;
  const std::string text = value.toStdString();
  const int number = value.toInt();
  switch (request) {
    case RunCommand:
      if (const auto command = commandNamed(text)) parts.commands.run(*command);
      return;
    case OpenFile: return openFile(value);
    case OpenExample: return emit openRequested({.example = text}, findExample(text).pipeline);

    case ShowNode: return parts.selection.reveal(number);
    case ShowStep: return parts.steps.explain(StepRange::step(number));
    case ShowSource:
      if (const Node* node = parts.navigator.scene().find(value.section(':', 0, 0).toUInt());
          node && node->origin)
        showSheet(*this, "Source",
                  sourcePage(node->origin->stack().at(value.section(':', 1).toUInt())));
      return;
    case ShowFunction: return parts.navigator.showFunction(number);
    case ShowWholeGraph: return parts.navigator.showOnly({});
    case SelectOp:
      return parts.selection.selectWhere([&](const Node& node) { return node.is(text); });
    case SelectCategory:
      return parts.selection.selectWhere(
          [&](const Node& node) { return node.op->category == static_cast<Category>(number); });
    case SelectFindings: return parts.findings.selectNodesOf(findingKind(text));
    case BreakOnNode: return parts.breakpoints.toggle({Breakpoint::Kind::Node, text});
    case BreakOnOp: return parts.breakpoints.toggle({Breakpoint::Kind::Op, text});
    case BreakOnRule: return parts.breakpoints.toggle({Breakpoint::Kind::Rule, text});

    case RaiseOpset: return parts.pipeline.setOpset(number);
    case TakeSuggestion: return parts.pipeline.takeSuggestion(number);
    case SkipStep:
      return number <= parts.document.optimization()->history.edits()
                 ? parts.edits.takeBack(number)
                 : parts.pipeline.skipStep(number);
    case Fix: return parts.findings.offerFix(findingKind(text));
    case KeepOutput:
    case CutAt:
    case DropAssumption: return assume(parts.document, request, text);
    case ChooseSignature: {
      ModelRequest model = parts.document.request();
      model.choice.signature = text;
      return parts.workspace.reopen(model);
    }
    case ChooseTags: {
      ModelRequest model = parts.document.request();
      model.choice = {};
      for (const QString& tag : value.split(',')) model.choice.tags.push_back(tag.toStdString());
      return parts.workspace.reopen(model);
    }

    case VerifyResult: return parts.verifier.runOnResult();
    case ExportStep: return parts.exports.graph(number);
    case SaveWeight: return parts.exports.weight(number);
    case SaveTensor:
      if (const auto found = parts.overlay.tensors.find(
              {value.section(':', 0, 0).toUInt(), value.section(':', 1).toInt()});
          found != parts.overlay.tensors.end())
        parts.exports.tensor(parts.navigator.scene().after.nameOf(found->first),
                             [tensor = found->second] { return tensor; });
      return;
  }
}

}  // namespace grapnel
