#include "app/window/slide_export.h"

#include <QBoxLayout>
#include <QFileDialog>
#include <QLabel>
#include <QProgressDialog>
#include <QSpinBox>

#include "app/lesson_steps.h"
#include "app/window/exports.h"
#include "app/window/stage.h"
#include "core/analysis/units.h"
#include "kernels/error.h"
#include "views/text.h"

namespace grapnel {
namespace {

QStringList slideFilters() {
  return {"Web page that steps in any browser (*.html)", "Animated picture for slides (*.gif)"};
}

QSpinBox* stepField(const QString& name, int value, int most) {
  auto* field = new QSpinBox;
  field->setObjectName(name);
  field->setRange(1, most);
  field->setValue(value);
  return field;
}

}  // namespace

SlideExport::SlideExport(QWidget& window, const JobScheduler& jobs, const Document& document,
                         const Navigator& navigator, Stage& stage, Exports& exports)
    : window_(window),
      jobs_(jobs),
      document_(document),
      navigator_(navigator),
      stage_(stage),
      exports_(exports) {
  constexpr int kPollMs = 15;
  timer_.setSingleShot(true);
  timer_.setInterval(kPollMs);
  connect(&timer_, &QTimer::timeout, this, &SlideExport::poll);
  connect(&jobs, &JobScheduler::failed, this, &SlideExport::stop);
  connect(&stage, &Stage::failed, this, &SlideExport::stop);
}

void SlideExport::lesson(const Lesson& lesson) {
  askToSave(window_, "Export the Lesson", exports_.proposal("tour"), slideFilters(),
            [this, lesson](const QString& path) {
              record(lesson, qt(counted(lesson.pages.size(), "page")), path);
            });
}

void SlideExport::steps() {
  // Beyond that, the file is too large to open quickly.
  static constexpr int kMostSteps = 300;
  const int all = document_.optimization()->history.size();
  const StepRange shown = navigator_.range();
  const StepRange range = shown.steps() > 1 ? shown : StepRange{0, all};
  QSpinBox* first = stepField("firstStep", range.from + 1, all);
  QSpinBox* last = stepField("lastStep", range.to, all);
  const auto limitLast = [last, all](int from) {
    last->setRange(from, std::min(all, from + kMostSteps - 1));
  };
  limitLast(first->value());
  connect(first, &QSpinBox::valueChanged, last, limitLast);
  auto* fields = new QWidget;
  auto* row = new QHBoxLayout(fields);
  row->setContentsMargins({});
  const QString limit = all > kMostSteps ? QString(", and at most %1 at once").arg(kMostSteps) : "";
  for (QWidget* widget :
       std::initializer_list<QWidget*>{new QLabel("Steps"), first, new QLabel("to"), last,
                                       new QLabel(QString("of %L1").arg(all) + limit)})
    row->addWidget(widget);
  row->addStretch();
  askToSave(
      window_, "Export Steps", exports_.proposal("steps"), slideFilters(),
      [this, first, last](const QString& path) {
        record(lessonOfSteps(first->value(), last->value()),
               QString("steps %L1 to %L2").arg(first->value()).arg(last->value()), path);
      },
      fields);
}

Lesson SlideExport::lessonOfSteps(int first, int last) const {
  const History& history = document_.optimization()->history;
  Lesson lesson{.title = nameOfModel(document_.request())};
  for (int number = first; number <= std::min(last, history.size()); ++number) {
    const StepRange range = StepRange::step(number);
    LessonPage& page =
        lesson.pages.emplace_back(LessonPage{.story = draftStory(history, range, nullptr, {}),
                                             .model = document_.request(),
                                             .pipeline = document_.pipeline()});
    page.story.text +=
        QString("\n\nStep %L1 of %L2, in the pass ").arg(number).arg(history.size()) +
        markdown(history.step(number).pass) + ".";
    nameSteps(page, range, history);
  }
  return lesson;
}

void SlideExport::record(Lesson lesson, const QString& what, const QString& path) {
  if (!path.endsWith(".html", Qt::CaseInsensitive) && !path.endsWith(".gif", Qt::CaseInsensitive))
    return showError(
        window_, path + " is not written. End its name in .html or .gif, which picks the format.");
  if (!stage_.isReady() || isRecording() || lesson.pages.empty())
    return showError(window_, "The drawing is still being worked out. Export again in a moment.");
  lesson_ = std::move(lesson);
  what_ = what;
  path_ = path;
  origin_ = stage_.record();
  dialog_ = new QProgressDialog("Drawing the pages…", "Cancel", 0,
                                static_cast<int>(lesson_.pages.size()), &window_);
  dialog_->setWindowTitle("Export");
  dialog_->setWindowModality(Qt::WindowModal);
  connect(dialog_, &QProgressDialog::canceled, this, &SlideExport::stop);
  dialog_->show();
  showNext();
}

void SlideExport::showNext() {
  rests_ = 0;
  timer_.start();
  stage_.show(lesson_.pages[slides_.size()]);
}

void SlideExport::poll() {
  // The panels follow the canvas after a pause.
  constexpr int kRestsForPanels = 5;
  const LessonPage& page = lesson_.pages[slides_.size()];
  rests_ = jobs_.busyJob() || stage_.isArranging() ? 0 : rests_ + 1;
  if (rests_ < (page.showsInspector || !page.commands.empty() ? kRestsForPanels : 1))
    return timer_.start();
  slides_.push_back(stage_.slideOf(page));
  if (slides_.size() == lesson_.pages.size()) return write();
  // A modal dialog handles events here, and one of them may be its Cancel.
  dialog_->setValue(static_cast<int>(slides_.size()));
  if (isRecording()) showNext();
}

void SlideExport::write() {
  const auto encode = path_.endsWith(".gif", Qt::CaseInsensitive) ? toAnimation : toWebPage;
  exports_.write(what_, path_,
                 [encode, title = lesson_.title, slides = std::move(slides_)](
                     const Progress& progress, const std::filesystem::path&) {
                   return encode(title, slides, progress);
                 });
  stop();
}

void SlideExport::stop() {
  if (!isRecording()) return;
  timer_.stop();
  lesson_ = {};
  slides_.clear();
  dialog_->hide();
  dialog_->deleteLater();
  stage_.show(origin_);
}

}  // namespace grapnel
