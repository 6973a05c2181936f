#include "app/window/lesson_player.h"

#include "app/window/document.h"
#include "app/window/inspector.h"
#include "app/window/navigator.h"
#include "kernels/error.h"
#include "views/panels/drawer.h"
#include "views/panels/lesson_panel.h"

namespace grapnel {

namespace {

StepRange rangeNamed(std::string_view name, const History& history) {
  if (name == "input") return {};
  if (name == "result") return {history.size(), history.size()};
  const std::size_t mark = name.find_first_of("@*");
  const std::string_view node = mark == std::string_view::npos ? "" : name.substr(mark + 1);
  std::vector<int> steps;
  for (int number = 1; number <= history.size(); ++number)
    if (const Step& step = history.step(number);
        step.rule == name.substr(0, mark) && (node.empty() || step.node->name == node))
      steps.push_back(number);
  if (steps.empty()) fail("the lesson shows {}, and there is no such step", name);
  return {steps.front() - 1, name.ends_with('*') ? steps.back() : steps.front()};
}

}  // namespace

LessonPlayer::LessonPlayer(Document& document, Navigator& navigator, Drawer& drawer,
                           Inspector& inspector)
    : document_(document),
      navigator_(navigator),
      drawer_(drawer),
      inspector_(inspector),
      panel_(new LessonPanel) {
  connect(panel_, &LessonPanel::turned, this, &LessonPlayer::turn);
  connect(panel_, &LessonPanel::closed, this, &LessonPlayer::stop);
}

void LessonPlayer::start(Lesson lesson) {
  lesson_ = std::move(lesson);
  page_ = 0;

  emit teachingChanged(true);
  showPage();
}

void LessonPlayer::turn(int by) {
  page_ = std::max(page_ + by, 0);
  page_ < std::ssize(lesson_.pages) ? showPage() : stop();
}

void LessonPlayer::stop() {
  if (!isTeaching()) return;
  lesson_ = {};

  emit teachingChanged(false);
}

void LessonPlayer::showPage() {
  const LessonPage& page = lesson_.pages[page_];
  panel_->setPage(lesson_.title, page_, static_cast<int>(lesson_.pages.size()),
                  "## " + page.title + "\n\n" + page.text, page.picture);
  const auto then = [this, page] {
    try {
      arrange(page);
    } catch (const Error& error) {
      emit failed(error.what());
    }
  };
  const bool isOpen =
      document_.optimization() && !document_.isOpening() && document_.request() == page.model;
  isOpen ? document_.setPipeline(page.pipeline, then)
         : document_.open(page.model, page.pipeline, then);
}

void LessonPlayer::arrange(const LessonPage& page) {
  drawer_.shut();
  emit pageShown();
  navigator_.select({});
  navigator_.showRange(rangeNamed(page.show, document_.optimization()->history));
  const Graph graph = navigator_.shownModel().graph(navigator_.function());
  Selection selection;
  for (const std::string& name : page.selection) {
    const Node* node = graph.findByName(name);
    if (!node) fail("the lesson selects {}, and there is no such node", name);
    selection.insert(node->id);
  }
  inspector_.setCurrentIndex(selection.empty() ? Inspector::StepTab : Inspector::NodeTab);
  navigator_.reveal(selection);
  for (const Command command : page.commands) runWhenSettled(command);
  if (!page.refusal.empty()) throw Error(page.refusal);
}

void LessonPlayer::runWhenSettled(Command command) {
  const auto run = [this, command] { emit commandRequested(command); };
  if (navigator_.isSettled()) return run();
  connect(&navigator_, &Navigator::sceneChanged, this, run, Qt::SingleShotConnection);
}

}  // namespace grapnel
