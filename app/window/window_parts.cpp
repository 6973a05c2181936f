#include "app/window/window_parts.h"

#include <QMainWindow>

#include "app/window/announcements.h"
#include "views/panels/lesson_editor.h"
#include "views/panels/lesson_panel.h"

namespace grapnel {

WindowParts::WindowParts(QMainWindow& window, Settings& settings)
    : document(jobs),
      navigator(jobs),
      graph(new GraphView(overlay)),
      transport(new Transport(overlay, commands)),
      timeline(new Timeline(overlay.breakpoints)),
      inspector(new Inspector(document, navigator, overlay)),
      pipelineBar(new PipelineBar),
      search(new SearchBox),
      drawer(new Drawer),
      whyNot(new WhyNot),
      status(new StatusBar(jobs)),
      notices(new Notices),
      exports(window, settings, jobs, document, navigator, *notices),
      steps(document, navigator, *transport, *timeline, *inspector),
      canvas(document, navigator, overlay, *graph, *status),
      selection(navigator, *inspector),
      pipeline(document, navigator, *pipelineBar, *notices),
      profile(jobs, document, navigator, *drawer),
      timing(window, document, navigator, *drawer),
      breakpoints(navigator, overlay.breakpoints, *drawer),
      findings(window, jobs, document, navigator, *drawer, *notices),
      lab(window, jobs, document, navigator, overlay, *drawer),
      transposes(jobs, document, navigator, *drawer),
      values(jobs, document, navigator, *drawer),
      precision(window, jobs, document, navigator, *drawer),
      edits(window, jobs, document, navigator, *notices),
      serving(jobs, document, navigator, *drawer, *notices),
      canvasMenu(window, commands, document, navigator, edits, serving, precision),
      verifier(jobs, document, navigator, *notices),
      engines(window, settings, jobs, document, *status, *notices),
      workspace(window, jobs, document, navigator, overlay, lab, *notices),
      stage(document, navigator, overlay, *graph, *inspector, *drawer, *status, *notices, commands),
      lessonPlayer(jobs, document, navigator, stage),
      lessonAuthor(window, commands, document, stage, lessonPlayer, exports, workspace, *notices),
      slides(window, jobs, document, navigator, stage, exports),
      presentation(window, document, navigator, *inspector, *drawer, lessonPlayer),
      panels(window, commands,
             {graph->canvas(), *timeline, *inspector, *drawer, lessonPlayer.panel(),
              lessonAuthor.editor()}) {
  drawer->insertTab(1, whyNot, "Why not?");
  connectDocument();
  connectSelecting();
  connectControllers();
  connectLessons();
  connectPanels();
}

void WindowParts::connectDocument() {
  connect(&document, &Document::opened, notices, [this] {
    announceModel(*notices, document);
    serving.offer();
    // A lesson runs commands by itself, and only the user may start an engine.
    if (!lessonPlayer.isTeaching()) engines.takeLastChoice();
  });
  connect(&document, &Document::optimized, whyNot, [this] {
    whyNot->setOptimization(document.optimization());
    drawer->setTabText(
        drawer->indexOf(whyNot),
        QString("Why not? (%L1)").arg(document.optimization()->history.skipped().size()));
  });
  connect(&document, &Document::saved, notices,
          [this](const QString& path) { status->say("Wrote " + path); });
}

void WindowParts::connectSelecting() {
  connect(graph, &GraphView::selectionRequested, &selection, &SelectionController::select);
  connect(graph, &GraphView::edgeFollowed, &selection, &SelectionController::reveal);
  connect(&timing, &TimingController::nodeChosen, &selection, &SelectionController::reveal);
  connect(&lab, &LabController::nodeChosen, &selection, &SelectionController::reveal);
  connect(whyNot, &WhyNot::chosen, &selection, &SelectionController::revealAll);
  connect(whyNot, &WhyNot::opsetRequested, &pipeline, &PipelineController::setOpset);
  connect(search, &QLineEdit::textChanged, whyNot, &WhyNot::setSearch);
  connect(&transposes, &TransposesController::nodeChosen, &selection, &SelectionController::reveal);
  connect(&navigator, &Navigator::sceneChanged, search,
          [this] { search->setGraph(navigator.scene().after); });
  connect(search, &SearchBox::nodeChosen, &selection, [this](NodeId node) {
    selection.reveal(node);
    graph->canvas().setFocus();
  });
}

void WindowParts::connectControllers() {
  connect(transport, &Transport::foundNoStep, status, [this] {
    status->say("There is no such step ahead. Press Home to start from the input.");
  });
  connect(inspector, &Inspector::noted, &canvas, &CanvasController::setNote);
  connect(&breakpoints, &BreakpointController::changed, graph, &GraphView::redraw);
  connect(&breakpoints, &BreakpointController::changed, timeline, &Timeline::redraw);
  connect(&timing, &TimingController::exportRequested, &timing, [this] { exports.timings(); });
  connect(&lab, &LabController::exportRequested, &lab,
          [this] { exports.lab(lab.results().reports); });
  connect(&lab, &LabController::measured, &canvas, &CanvasController::colorByTimes);
  connect(&profile, &ProfileController::measured, &canvas, &CanvasController::colorByProfile);
  connect(&serving, &ServingController::tagged, &canvas, &CanvasController::setTags);
  connect(&verifier, &Verifier::measured, &canvas, &CanvasController::colorByErrors);
  connect(&precision, &PrecisionController::measured, &canvas, &CanvasController::colorByErrors);
  connect(pipelineBar, &PipelineBar::precisionRequested, &precision, &PrecisionController::request);
  connect(pipelineBar, &PipelineBar::samplesRequested, &precision,
          &PrecisionController::chooseSamples);
  connect(&values, &ValuesController::samplesRequested, &precision,
          &PrecisionController::chooseSamples);
  connect(graph, &GraphView::edgeClicked, &values, &ValuesController::showEdge);
  connect(&verifier, &Verifier::showingBoth, &verifier, [this] {
    if (commands[Command::SideBySide]->isChecked()) commands.run(Command::SideBySide);
  });
  connect(&exports, &Exports::checkRequested, &verifier, &Verifier::runOnFile);
  const auto announce = [this](const QString& news) { offerToVerify(*notices, news); };
  connect(&lab, &LabController::applied, notices, announce);
  connect(&transposes, &TransposesController::applied, notices, announce);
  connect(&serving, &ServingController::made, notices, announce);
  connect(&edits, &EditController::changed, &steps, &StepController::explain);
  connect(graph, &GraphView::menuRequested, &canvasMenu, &CanvasMenu::show);
}

void WindowParts::connectLessons() {
  commands[Command::Spotlight]->setChecked(true);
  connect(&stage, &Stage::aboutToShow, transport, &Transport::pause);
  connect(&stage, &Stage::inspectorWanted, &panels, &PanelLayout::setInspectorShown);
  connect(&lessonPlayer, &LessonPlayer::teachingChanged, &panels, &PanelLayout::setTeaching);
  connect(&lessonAuthor, &LessonAuthor::editingChanged, &panels, [this](bool editing) {
    commands[Command::EditLesson]->setChecked(editing);
    panels.setEditing(editing);
  });
  connect(&presentation, &PresentationMode::commandRequested, &commands, &CommandActions::run);
  connect(&presentation, &PresentationMode::changed, &panels, [this](bool presenting) {
    panels.setPresenting(presenting);
    notices->setQuiet(presenting);
    if (presenting && lessonPlayer.isTeaching())
      panels.setInspectorShown(lessonPlayer.lesson().pages[lessonPlayer.page()].showsInspector);
    stage.setMagnification(presenting ? PresentationMode::kMagnification : 1);
    showSpotlight();
    graph->canvas().setFocus();
  });
}

void WindowParts::showSpotlight() const {
  graph->setSpotlight(presentation.isPresenting() && commands[Command::Spotlight]->isChecked());
}

void WindowParts::connectPanels() {
  constexpr int kPauseMs = 25;
  panelsDue_.setSingleShot(true);
  panelsDue_.setInterval(kPauseMs);
  connect(&panelsDue_, &QTimer::timeout, inspector, [this] { refreshPanels(); });
  const auto schedule = [this] { panelsDue_.start(); };
  connect(&navigator, &Navigator::rangeChanged, &panelsDue_, schedule);
  connect(&navigator, &Navigator::sceneChanged, &panelsDue_, schedule);
  connect(&navigator, &Navigator::selectionChanged, &panelsDue_, schedule);
  connect(&breakpoints, &BreakpointController::changed, &panelsDue_, schedule);
  connect(&lab, &LabController::measured, &panelsDue_, schedule);
}

void WindowParts::refreshPanels() {
  if (!document.optimization()) return;
  timeline->setRange(navigator.range());
  inspector->refresh();
  breakpoints.refresh();
  whyNot->setSelectedNodes(navigator.selection());
}

void WindowParts::redraw() {
  notices->recolor();
  timeline->redraw();
  canvas.recolor();
  graph->redraw();
  panelsDue_.start();
}

}  // namespace grapnel
