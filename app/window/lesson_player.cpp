#include "app/window/lesson_player.h"

#include "app/window/document.h"
#include "app/window/navigator.h"
#include "app/window/stage.h"
#include "views/panels/lesson_panel.h"
#include "views/text.h"

namespace grapnel {

LessonPlayer::LessonPlayer(JobScheduler& jobs, Document& document, Navigator& navigator,
                           Stage& stage)
    : document_(document), stage_(stage), panel_(new LessonPanel), checking_(jobs) {
  connect(panel_, &LessonPanel::turned, this, &LessonPlayer::turn);
  connect(panel_, &LessonPanel::solutionRequested, this, [this] {
    if (const auto& exercise = lesson_.pages[page_].exercise; exercise && exercise->solution)
      document_.setPipeline(*exercise->solution);
  });
  connect(&stage, &Stage::arranged, this, &LessonPlayer::checkExercise);
  connect(&document, &Document::finished, this, [this, &navigator] {
    if (!isTeaching() || !lesson_.pages[page_].exercise) return;
    // The goals are about the result, so that is what the student should see.
    const int last = document_.optimization()->history.size();
    if (std::exchange(isChecked_, false) && navigator.range().to == 0)
      navigator.showRange({last, last});
    checkExercise();
  });
}

void LessonPlayer::start(Lesson lesson) {
  revise(std::move(lesson), 0);
  turnTo(0);
}

void LessonPlayer::revise(Lesson lesson, int page) {
  const bool wasTeaching = isTeaching();
  lesson_ = std::move(lesson);
  page_ = page;
  checking_.cancel();
  isChecked_ = false;
  if (isTeaching())
    panel_->setPage(lesson_.title, page_, static_cast<int>(lesson_.pages.size()),
                    lesson_.pages[page_].story);
  if (wasTeaching != isTeaching()) emit teachingChanged(isTeaching());
  emit changed();
}

void LessonPlayer::turn(int by) {
  if (page_ + by >= 0 && page_ + by < std::ssize(lesson_.pages)) turnTo(page_ + by);
}

void LessonPlayer::turnTo(int page) {
  revise(Lesson(lesson_), page);
  stage_.show(lesson_.pages[page_]);
}

void LessonPlayer::checkExercise() {
  if (!isTeaching()) return;
  const LessonPage& page = lesson_.pages[page_];
  if (!page.exercise || document_.request() != page.model) return;
  checking_.start(
      "Checking the exercise",
      [exercise = *page.exercise, given = page.pipeline, chosen = document_.pipeline(),
       optimization = document_.optimization()](const Progress& progress) {
        return checkGoals(exercise, given, chosen, optimization->history, progress);
      },
      [this, exercise = *page.exercise](const std::vector<GoalCheck>& checks) {
        std::vector<LessonPanel::Goal> goals;
        goals.reserve(checks.size());
        for (const GoalCheck& check : checks) goals.push_back({check.isMet, oneLine(check.text)});
        isChecked_ = true;
        panel_->setGoals(goals, qt(exercise.hint), exercise.solution.has_value());
      });
}

}  // namespace grapnel
