#include "app/window/stage.h"

#include <QEvent>

#include "app/lesson_steps.h"
#include "app/window/exports.h"
#include "app/window/inspector.h"
#include "app/window/status_bar.h"
#include "core/analysis/summary.h"
#include "kernels/error.h"
#include "views/canvas/framing.h"
#include "views/canvas/graph_view.h"
#include "views/command_actions.h"
#include "views/icons.h"
#include "views/panels/accuracy_panel.h"
#include "views/panels/drawer.h"
#include "views/panels/lab_panel.h"
#include "views/panels/notices.h"
#include "views/panels/times_table.h"
#include "views/panels/timing_panel.h"
#include "views/panels/values_panel.h"
#include "views/panels/why_not.h"
#include "views/text.h"

namespace grapnel {
namespace {

// The one that opens this page of the drawer, and fills it.
std::optional<Command> commandBehind(QWidget* panel) {
  if (panel->objectName() == "findings") return Command::ShowFindings;
  if (panel->objectName() == "transposes") return Command::ShowTransposes;
  if (qobject_cast<WhyNot*>(panel)) return Command::ShowWhyNot;
  if (qobject_cast<LabPanel*>(panel)) return Command::RunLab;
  if (qobject_cast<TimesTable*>(panel)) return Command::TimeModel;
  if (qobject_cast<TimingPanel*>(panel)) return Command::TimeNorms;
  if (qobject_cast<ValuesPanel*>(panel)) return Command::ShowValues;
  if (qobject_cast<AccuracyPanel*>(panel)) return Command::MeasureAccuracy;
  return std::nullopt;
}

int usualFunction(const History& history, StepRange range) {
  return range.steps() > 0 ? history.step(range.to).function
                           : networkFunction(history.at(range.to));
}

int functionOf(const LessonPage& page, const History& history, StepRange range) {
  if (!page.function) return usualFunction(history, range);
  const Model model = history.at(range.to);
  const auto found = std::ranges::find(model.functions, *page.function, &Function::name);
  if (found == model.functions.end())
    fail("the lesson shows the function {}, which the model no longer has", *page.function);
  return static_cast<int>(found - model.functions.begin());
}

// At twice its size, so that it stays sharp on any screen.
QImage pictureOf(QWidget& widget) {
  QImage image(widget.size() * 2, QImage::Format_RGB32);
  image.setDevicePixelRatio(2);
  image.fill(theme().surface);
  widget.render(&image);
  image.setDevicePixelRatio(1);
  return image;
}

}  // namespace

Stage::Stage(Document& document, Navigator& navigator, const Overlay& overlay, GraphView& graph,
             Inspector& inspector, Drawer& drawer, StatusBar& status, Notices& notices,
             const CommandActions& commands)
    : document_(document),
      navigator_(navigator),
      overlay_(overlay),
      graph_(graph),
      inspector_(inspector),
      drawer_(drawer),
      status_(status),
      notices_(notices),
      commands_(commands) {
  // Queued, so that the canvas has followed the navigator first.
  connect(&navigator, &Navigator::sceneChanged, this, &Stage::proceed, Qt::QueuedConnection);
  connect(&document, &Document::aboutToChange, this, [this] { onceSettled_ = nullptr; });
  graph.canvas().installEventFilter(this);
}

bool Stage::isReady() const { return navigator_.isSettled() && !document_.isOptimizing(); }

LessonPage Stage::record() const {
  const History& history = document_.optimization()->history;
  const ModelRequest& request = document_.request();
  const Scene& scene = navigator_.scene();
  const Selection& selection = navigator_.selection();
  const StepRange range = navigator_.range();
  const Canvas& canvas = graph_.canvas();
  LessonPage page{
      .story = draftStory(history, range,
                          selection.size() == 1 ? scene.find(*selection.begin()) : nullptr,
                          nameOfModel(request)),
      .thumbnail = thumbnail(),
      .model = request,
      .pipeline = document_.pipeline(),
      .selection = namesOf(scene, selection),
      .view = namesOf(scene, nodesSeenIn(scene, canvas.camera().area(canvas.size()))),
      .zoom = canvas.camera().zoom / magnification_,
      .folding = scene.diagram->folding(),
      .only = namesOf(scene, scene.diagram->folding().only),
      .colorBy = status_.colorBy(),
      .sideBySide = commands_[Command::SideBySide]->isChecked(),
      .showsInspector = inspector_.isVisible(),
      .inspectorTab = inspector_.currentIndex()};
  page.folding->only.clear();
  nameSteps(page, range, history);
  if (navigator_.function() != usualFunction(history, range))
    page.function = navigator_.shownModel().functions[navigator_.function()].name;
  const auto command = commandBehind(drawer_.currentWidget());
  if (command && drawer_.isOpen() && drawer_.isVisible()) page.commands.push_back(*command);
  // The colours need their figures.
  if (page.colorBy == ColorBy::Time && page.commands.empty())
    page.commands.push_back(Command::TimeModel);
  return page;
}

bool Stage::holdsModelOf(const LessonPage& page) const {
  return document_.optimization() && !document_.isOpening() && document_.request() == page.model;
}

void Stage::show(const LessonPage& page) {
  onceSettled_ = nullptr;
  emit aboutToShow();
  const auto then = [this, page] { attempt([&] { showSteps(page); }); };
  if (!holdsModelOf(page)) return document_.open(page.model, page.pipeline, then);
  Pipeline wanted = page.pipeline;
  wanted.format = document_.pipeline().format;
  wanted.samples.held = document_.pipeline().samples.held;
  const bool isCurrent =
      document_.hasResult() && !document_.isOptimizing() && wanted == document_.pipeline();
  isCurrent ? then() : document_.setPipeline(page.pipeline, then);
}

void Stage::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    emit failed(error.what());
  }
}

void Stage::whenSettled(const LessonPage& page, void (Stage::*step)(const LessonPage&)) {
  onceSettled_ = [this, page, step] { (this->*step)(page); };
  proceed();
}

void Stage::proceed() {
  if (onceSettled_ && navigator_.isSettled()) attempt(std::exchange(onceSettled_, nullptr));
}

void Stage::showSteps(const LessonPage& page) {
  const History& history = document_.optimization()->history;
  const StepRange range = rangeOf(page, history);
  const int function = functionOf(page, history, range);
  drawer_.shut();
  notices_.withdraw(Notices::Topic::Verify);
  emit inspectorWanted(page.showsInspector);
  if (commands_[Command::SideBySide]->isChecked() != page.sideBySide)
    commands_.run(Command::SideBySide);
  const Folding::Mode mode =
      page.view.empty() && range.steps() == 0 ? Folding::Mode::Automatic : Folding::Mode::Flat;
  navigator_.restore(function, range, {{function, page.folding.value_or(Folding{.mode = mode})}});
  whenSettled(page, &Stage::showNodes);
}

void Stage::showNodes(const LessonPage& page) {
  const Selection selection = nodesNamed(navigator_.scene(), page.selection);
  inspector_.setCurrentIndex(
      page.inspectorTab.value_or(selection.empty() ? Inspector::StepTab : Inspector::NodeTab));
  if (!page.only.empty()) navigator_.showOnly(nodesNamed(navigator_.scene(), page.only));
  page.folding ? navigator_.select(selection) : navigator_.reveal(selection);
  whenSettled(page, &Stage::finish);
}

void Stage::finish(const LessonPage& page) {
  const Scene& scene = navigator_.scene();
  const StepRange range = navigator_.range();
  std::vector<std::string> missing;
  const Selection selection = nodesNamed(scene, page.selection, &missing);
  // Some of them are enough, so that a page outlasts a small change to its model.
  const Selection seen = nodesNamed(scene, page.view);
  const bool isWhole = seen.size() >= scene.diagram->boxes().size();
  subject_ = {scene.diagram, isWhole ? scene.diagram->bounds() : areaOf(scene, seen), page.zoom};
  if (!subject_.area) {
    subject_.staysNear = true;
    subject_.area = areaOf(scene, selection);
  }
  if (!subject_.area && range.steps() == 1)
    subject_.area = focusOn(scene, document_.optimization()->history.step(range.to));
  frame();
  if (page.colorBy < ColorBy::Time) status_.setColorBy(page.colorBy);
  for (const Command command : page.commands) commands_.run(command);
  emit inspectorWanted(page.showsInspector);
  emit arranged();
  if (!missing.empty())
    fail(
        "the lesson selects {}, and the model has no such node. To mend the page, choose Lesson → "
        "Edit the Lesson, select another node, and press Retake",
        missing.front());
  if (!page.refusal.empty()) throw Error(page.refusal);
}

void Stage::frame() {
  Canvas& canvas = graph_.canvas();
  const QSizeF size = canvas.size();
  Camera camera = Camera::firstView(canvas.scene(), size / magnification_);
  camera.zoom *= magnification_;
  if (subject_.area) {
    camera = Camera::fitting(*subject_.area, size, subject_.zoom * magnification_);
    const Camera still{canvas.camera().centre, camera.zoom};
    if (subject_.staysNear && still.area(size * 0.9).contains(*subject_.area)) camera = still;
    camera = camera.filledWith(subject_.diagram->bounds(), size);
  }
  canvas.setCamera(camera);
  subject_.camera = canvas.camera();
}

bool Stage::isFramed() const {
  const Canvas& canvas = graph_.canvas();
  return subject_.diagram && subject_.diagram == canvas.scene().diagram &&
         subject_.camera.centre == canvas.camera().centre &&
         subject_.camera.zoom == canvas.camera().zoom;
}

bool Stage::eventFilter(QObject* /*watched*/, QEvent* event) {
  if (event->type() == QEvent::Resize && isFramed()) frame();
  return false;
}

void Stage::setMagnification(double factor) {
  const double change = factor / std::exchange(magnification_, factor);
  if (isFramed()) return frame();
  Canvas& canvas = graph_.canvas();
  const Scene& scene = canvas.scene();
  if (!scene.diagram) return;
  const Camera camera = canvas.camera();
  const QRectF seen = camera.area(canvas.size());
  // What is on show whole stays so.
  if (seen.contains(scene.diagram->bounds())) {
    subject_ = {scene.diagram, scene.diagram->bounds()};
    return frame();
  }
  const auto selected = areaOf(scene, navigator_.selection());
  canvas.setCamera({selected && seen.contains(*selected) ? selected->center() : camera.centre,
                    camera.zoom * change});
}

Shot Stage::shot() const {
  const Canvas& canvas = graph_.canvas();
  return {canvas.scene(), Viewpoint{canvas.size(), canvas.camera()}, overlay_};
}

QByteArray Stage::thumbnail() const {
  constexpr QSize kDrawn(840, 560);
  constexpr int kWidth = 240;
  return toPng(toImage(resized(shot(), kDrawn)).scaledToWidth(kWidth, Qt::SmoothTransformation));
}

ShownPage Stage::slideOf(const LessonPage& page) const {
  ShownPage slide{page.story, {shot()}};
  slide.drawings.front().hasSpotlight = commands_[Command::Spotlight]->isChecked();
  if (page.sideBySide) {
    slide.drawings.push_back(slide.drawings.front());
    slide.drawings.front().scene.side = Scene::Side::Before;
  }
  for (const Sheet* sheet : inspector_.findChildren<Sheet*>())
    if (page.showsInspector && sheet->isVisible()) slide.beside = pictureOf(*sheet->viewport());
  if (drawer_.isOpen()) {
    slide.below = pictureOf(*drawer_.currentWidget());
  } else if (notices_.shows(Notices::Topic::Verify)) {
    slide.below = pictureOf(notices_);
  }
  return slide;
}

}  // namespace grapnel
