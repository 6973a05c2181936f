#include "app/window/workbench.h"

#include <QFileInfo>
#include <QInputDialog>
#include <algorithm>

#include "app/window/assumptions.h"
#include "core/analysis/calls.h"
#include "views/panels/pages.h"
#include "views/text.h"

namespace grapnel {

Workbench::Workbench(QWidget& window)
    : window(window),
      exports(window, document, navigator),
      graph(new GraphView(overlay)),
      transport(new Transport(overlay, commands)),
      timeline(new Timeline(overlay.breakpoints)),
      inspector(new Inspector(document, navigator, overlay)),
      pipelineBar(new PipelineBar),
      search(new SearchBox),
      drawer(new Drawer),
      status(new StatusBar),
      notices(new Notices),
      whyNot_(new WhyNot),
      timing_(new TimingPanel),
      breakpoints_(new Sheet) {
  drawer->addTab(whyNot_, "Why not?");
  drawer->addTab(timing_, "Timing");
  drawer->addTab(breakpoints_, "Breakpoints");
  for (Job* job : document.jobs()) watch(*job);
  watch(navigator.job());
  constexpr int kPauseMs = 25;
  panelsDue_.setSingleShot(true);
  panelsDue_.setInterval(kPauseMs);
  connect(&panelsDue_, &QTimer::timeout, this, &Workbench::showPanels);
  connectDocument();
  connectNavigator();
  connectViews();
}

void Workbench::watch(Job& job) const {
  status->watch(job);
  connect(&job, &Job::failed, this, &Workbench::failed);
}

void Workbench::connectDocument() {
  connect(&document, &Document::opened, this, [this] {
    navigator.clear();
    overlay.breakpoints = {};
    overlay.notes.clear();
    postNotes();
    inspector->setCurrentIndex(Inspector::StepTab);
  });
  connect(&document, &Document::optimized, this, [this](bool sameInput) {
    const std::shared_ptr<const Optimization>& optimization = document.optimization();
    transport->setOptimization(optimization);
    timeline->setOptimization(optimization);
    whyNot_->setOptimization(optimization);
    drawer->setTabText(drawer->indexOf(whyNot_),
                       QString("Why not? (%L1)").arg(history().skipped().size()));
    navigator.setOptimization(optimization, sameInput);
  });
  connect(&document, &Document::pipelineChanged, this,
          [this] { pipelineBar->setPipeline(document.pipeline()); });
  connect(&document, &Document::timed, this, [this] {
    timing_->setReport(document.timings());
    times_ = document.timings() ? timesInGraph(*document.timings()) : decltype(times_)();
    if (times_.empty() && status->colorBy() == ColorBy::Time) status->setColorBy(ColorBy::Category);
    recolor();
  });
  connect(&document, &Document::saved, this,
          [this](const QString& path, const Document::Remarks& remarks) {
            status->say("Wrote " + path);
            if (remarks.empty()) return;
            QStringList lines{"<b>Wrote " + QFileInfo(path).fileName().toHtmlEscaped() + ".</b>"};
            for (const std::string& remark : remarks) lines << html(remark);
            notices->post(Notices::Topic::Export, Notices::Tone::Doubtful, lines.join(' '));
          });
}

void Workbench::connectNavigator() {
  connect(&navigator, &Navigator::rangeChanged, this, [this] {
    transport->setPosition(navigator.range().to);
    panelsDue_.start();
  });
  connect(&navigator, &Navigator::functionChanged, this, [this] {
    graph->setFunctions(history().input(), trailOfCalls(history().input(), navigator.function()));
  });
  connect(&navigator, &Navigator::sceneChanged, this, &Workbench::showScene);
  connect(&navigator, &Navigator::selectionChanged, this, &Workbench::showSelection);
  connect(&navigator, &Navigator::focusRequested, &graph->canvas(), &Canvas::follow);
}

void Workbench::connectViews() {
  const auto showRange = [this](StepRange range) {
    // Someone who steps with a node selected is watching that node.
    if (navigator.selection().empty() && inspector->currentIndex() == Inspector::NodeTab)
      inspector->setCurrentIndex(Inspector::StepTab);
    navigator.showRange(range);
  };
  connect(transport, &Transport::positionRequested, this,
          [showRange](int position) { showRange(StepRange::step(position)); });
  connect(transport, &Transport::foundNoStep, this,
          [this] { status->say("There is no such step ahead."); });
  connect(timeline, &Timeline::rangeRequested, this, [this](StepRange range) {
    inspector->setCurrentIndex(Inspector::StepTab);
    navigator.showRange(range);
  });
  connect(pipelineBar, &PipelineBar::pipelineRequested, this,
          [this](const Pipeline& pipeline) { document.setPipeline(pipeline); });
  connect(graph, &GraphView::selectionRequested, this, &Workbench::select);
  connect(graph, &GraphView::nodeActivated, this, &Workbench::enterCallee);
  connect(graph, &GraphView::edgeFollowed, this, &Workbench::reveal);
  connect(graph, &GraphView::groupToggled, &navigator, &Navigator::toggleGroup);
  connect(graph, &GraphView::functionRequested, &navigator, &Navigator::showFunction);
  connect(graph, &GraphView::wholeGraphRequested, this, [this] { navigator.showOnly({}); });
  connect(search, &SearchBox::nodeChosen, this, [this](NodeId node) {
    reveal(node);
    graph->canvas().setFocus();
  });
  connect(whyNot_, &WhyNot::chosen, this,
          [this](const Rewrite& rewrite) { reveal(rewrite.node->id); });
  connect(timing_, &TimingPanel::nodeChosen, this, &Workbench::reveal);
  connect(timing_, &TimingPanel::timingRequested, this, &Workbench::timeSelection);
  connect(timing_, &TimingPanel::exportRequested, this, [this] { exports.timings(); });
  connect(inspector, &Inspector::requested, this, &Workbench::carryOut);
  connect(inspector, &Inspector::noted, this,
          [this](const std::string& node, const std::string& note) {
            overlay.notes[node] = note;
            if (note.empty()) overlay.notes.erase(node);
            graph->redraw();
          });
  connect(notices, &Notices::requested, this, &Workbench::carryOut);
  connect(breakpoints_, &Sheet::requested, this, &Workbench::carryOut);
  connect(status, &StatusBar::colorByChanged, this, &Workbench::recolor);
}

void Workbench::showScene(bool keepPlace) {
  const Scene& scene = navigator.scene();
  graph->setScene(scene, keepPlace);
  search->setGraph(scene.after);
  if (std::exchange(surveyed_, scene.diagram).lock() != scene.diagram) {
    recolor();
    timing_->setGraphCount(std::ranges::count_if(scene.after.nodes(), [&](const Node* node) {
      return asTimeable(scene.after, node->id) != nullptr;
    }));
  }
  showSelection();
}

void Workbench::showSelection() {
  overlay.selection = navigator.selection();
  timing_->setSelectionCount(overlay.selection.empty() ? std::nullopt
                                                       : std::optional(nodesToTime().size()));
  showOverlay();
}

void Workbench::showOverlay() {
  graph->redraw();
  panelsDue_.start();
}

void Workbench::showPanels() {
  if (!document.optimization()) return;
  timeline->setRange(navigator.range());
  timeline->redraw();
  inspector->refresh();
  breakpoints_->setPage([this] { return breakpointsPage(overlay.breakpoints); });
}

void Workbench::redraw() {
  recolor();
  showOverlay();
}

void Workbench::recolor() {
  if (!navigator.isSettled()) return;
  overlay.coloring = Coloring(status->colorBy(), navigator.scene().after, times_);
  status->setLegend(overlay.coloring);
  graph->redraw();
}

void Workbench::setControlEdgesShown(bool shown) {
  overlay.controlEdges = shown;
  graph->redraw();
}

void Workbench::carryOut(Request request, const QString& value) {
  using enum Request;
  if (request == RunCommand) return commands.run(commandNamed(value.toStdString()).value());
  // A link of a page that is about to be replaced may name what no longer exists.
  if (!navigator.isSettled() || arePanelsDue()) return;
  const std::string text = value.toStdString();
  const int number = value.toInt();
  switch (request) {
    case ShowNode: return reveal(number);
    case ShowStep:
      inspector->setCurrentIndex(Inspector::StepTab);
      return navigator.showRange(StepRange::step(number));
    case ShowFunction: return navigator.showFunction(number);
    case ShowWholeGraph: return navigator.showOnly({});
    case SelectOp: return selectWhere([&](const Node& node) { return node.is(text); });
    case SelectCategory:
      return selectWhere(
          [&](const Node& node) { return node.op->category == static_cast<Category>(number); });
    case SaveWeight: return exports.weight(number);
    case TakeSuggestion:
      if (const auto& suggestion = document.optimization()->passes[number].suggestion)
        document.setPipeline(suggestion->pipeline);
      return;
    case SkipStep: {
      Pipeline pipeline = document.pipeline();
      pipeline.skip.push_back(std::string(history().step(number).rule) + "@" +
                              history().step(number).node->name);
      return document.setPipeline(pipeline);
    }
    case BreakOnNode: return toggleBreakpoint({Breakpoint::Kind::Node, text});
    case BreakOnOp: return toggleBreakpoint({Breakpoint::Kind::Op, text});
    case BreakOnRule: return toggleBreakpoint({Breakpoint::Kind::Rule, text});
    case SaveTensor:
      if (const auto found = overlay.tensors.find(
              {value.section(':', 0, 0).toUInt(), value.section(':', 1).toInt()});
          found != overlay.tensors.end())
        exports.tensor(navigator.scene().after.nameOf(found->first),
                       [tensor = found->second] { return tensor; });
      return;
    case ExportStep: return exports.graph(number);
    case KeepOutput:
    case CutAt:
    case DropAssumption: return assume(document, request, text);
    default: emit requested(request, value);
  }
}

void Workbench::runWhenSettled(Command command) {
  if (navigator.isSettled()) return commands.run(command);
  connect(
      &navigator, &Navigator::sceneChanged, this, [this, command] { commands.run(command); },
      Qt::SingleShotConnection);
}

void Workbench::postNotes() {
  const Model& model = history().input();
  notices->clear();
  QStringList notes;
  for (const std::string& note : model.notes) notes << html(note);
  if (!notes.isEmpty())
    notices->post(Notices::Topic::Reading, Notices::Tone::Doubtful, notes.join("<br>"));
  const auto isCall = [](const Node* node) { return node->op->name.ends_with("PartitionedCall"); };
  if (!document.isComparison() && model.functions.size() > 1 &&
      std::ranges::any_of(model.graph().nodes(), isCall))
    notices->post(Notices::Topic::Flat, Notices::Tone::Plain,
                  "This model keeps its work in functions. &nbsp; " +
                      Page::link(Command::Flatten, "<b>Show it as one flat graph</b>"));
}

void Workbench::showFlat() {
  Pipeline pipeline = document.pipeline();
  std::vector<std::string> passes{"inline", "freeze", "prune"};
  const std::vector<std::string> chosen = pipeline.passNames();
  if (std::ranges::search(chosen, passes).empty()) {
    std::ranges::copy_if(chosen, std::back_inserter(passes),
                         [flattening = passes](const std::string& name) {
                           return std::ranges::count(flattening, name) == 0;
                         });
    pipeline.passes = passes;
  }
  document.setPipeline(pipeline, [this] {
    const int end =
        std::ranges::find(document.optimization()->passes, "prune", &PassReport::name)->to;
    notices->withdraw(Notices::Topic::Flat);
    navigator.restore(0, {end, end}, {});
  });
}

void Workbench::offerToVerify(const QString& news) const {
  notices->post(Notices::Topic::Verify, Notices::Tone::Plain,
                news + " &nbsp; " + Page::link(Command::Verify, "<b>Verify</b>") + " · " +
                    Page::link(Command::ExportGraph, "Export…"));
}

void Workbench::colorByTimes(std::map<NodeId, double> milliseconds) {
  times_ = std::move(milliseconds);
  status->setColorBy(ColorBy::Time);
  redraw();
}

void Workbench::select(Selection selection) {
  inspector->setCurrentIndex(selection.empty() ? Inspector::StepTab : Inspector::NodeTab);
  navigator.select(std::move(selection));
}

void Workbench::selectWhere(const std::function<bool(const Node&)>& wanted) {
  Selection selection;
  for (const Node* node : navigator.scene().after.nodes())
    if (wanted(*node)) selection.insert(selection.end(), node->id);
  navigator.select(std::move(selection));
}

void Workbench::selectAll() {
  selectWhere([](const Node&) { return true; });
}

void Workbench::selectReachable(Direction direction) {
  select(reachableFrom(navigator.scene().after, navigator.selection(), direction));
}

void Workbench::showNeighbourhood() {
  constexpr int kEdges = 3;
  if (!navigator.isSettled()) return;
  const Scene& scene = navigator.scene();
  if (!scene.diagram->folding().only.empty()) return navigator.showOnly({});
  if (navigator.selection().empty()) return status->say("Select a node first.");
  Selection near = reachableFrom(scene.after, navigator.selection(), Direction::Upstream, kEdges);
  near.merge(reachableFrom(scene.after, navigator.selection(), Direction::Downstream, kEdges));
  navigator.showOnly(std::move(near));
}

void Workbench::reveal(NodeId node) {
  inspector->setCurrentIndex(Inspector::NodeTab);
  navigator.reveal({node});
}

void Workbench::enterCallee(NodeId caller) {
  const Node* node = navigator.isSettled() ? navigator.scene().find(caller) : nullptr;
  const std::vector<Call> calls =
      node ? CallGraph(history().input()).callsOf(*node) : std::vector<Call>();
  if (!calls.empty()) navigator.showFunction(calls.back().function);
}

void Workbench::toggleBreakpoint(const Breakpoint& breakpoint) {
  overlay.breakpoints.toggle(breakpoint);
  showOverlay();
}

void Workbench::toggleBreakpointsOnSelection() {
  for (const NodeId id : navigator.selection())
    if (const Node* node = navigator.scene().find(id))
      overlay.breakpoints.toggle({Breakpoint::Kind::Node, node->name});
  showOverlay();
}

std::vector<NodePtr> Workbench::nodesToTime() const {
  const Graph& shown = navigator.scene().after;
  const Selection& selection = navigator.selection();
  std::vector<NodePtr> nodes;
  for (const NodeId id :
       selection.empty() ? shown.ids() : std::vector(selection.begin(), selection.end()))
    if (NodePtr node = asTimeable(shown, id)) nodes.push_back(std::move(node));
  return nodes;
}

void Workbench::timeSelection() {
  constexpr int kLargestBatch = 1 << 20;
  drawer->openAt(timing_);
  const std::vector<NodePtr> nodes = nodesToTime();
  if (nodes.empty()) return;
  const auto start = [this, nodes](int batch) {
    BenchOptions options = timing_->options();
    options.batch = batch;
    document.time(nodes, options);
  };
  if (std::ranges::none_of(nodes, [](const NodePtr& node) { return hasUnknownBatch(*node); }))
    return start(1);

  auto* question = new QInputDialog(graph->window());
  question->setAttribute(Qt::WA_DeleteOnClose);
  question->setWindowTitle("Batch Size");
  question->setLabelText("The model leaves its batch size open. Time it at:");
  question->setIntRange(1, kLargestBatch);
  question->setIntValue(document.timings() ? static_cast<int>(document.timings()->options.batch)
                                           : 1);
  connect(question, &QInputDialog::intValueSelected, this, start);
  question->open();
}

}  // namespace grapnel
