#include "app/window/presentation_mode.h"

#include <QDockWidget>
#include <QEvent>
#include <QLabel>
#include <QMainWindow>
#include <QStatusBar>
#include <QToolBar>

#include "app/window/document.h"
#include "app/window/lesson_player.h"
#include "app/window/navigator.h"
#include "views/canvas/canvas.h"
#include "views/panels/drawer.h"
#include "views/panels/lesson_panel.h"
#include "views/panels/page.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {

PresentationMode::PresentationMode(QMainWindow& window, const Document& document,
                                   const Navigator& navigator, Canvas& canvas, QWidget& inspector,
                                   Drawer& drawer, LessonPlayer& lessonPlayer)
    : window_(window),
      document_(document),
      navigator_(navigator),
      canvas_(canvas),
      inspector_(inspector),
      drawer_(drawer),
      lessonPlayer_(lessonPlayer),
      caption_(new QLabel) {
  caption_->setObjectName("caption");
  caption_->setTextFormat(Qt::RichText);
  caption_->setWordWrap(true);
  caption_->setAlignment(Qt::AlignCenter);
  caption_->setContentsMargins(32, 0, 32, 0);
  caption_->hide();
  connect(&navigator, &Navigator::rangeChanged, this, &PresentationMode::showCaption);
  connect(&lessonPlayer, &LessonPlayer::pageShown, this, &PresentationMode::showPanelsOfLesson);
  connect(&lessonPlayer, &LessonPlayer::teachingChanged, this,
          &PresentationMode::showPanelsOfLesson);
  window.installEventFilter(this);
}

void PresentationMode::setPresenting(bool presenting) {
  constexpr double kMagnification = 1.6;
  if (std::exchange(presenting_, presenting) == presenting) return;
  if (presenting) {
    hidden_ = {window_.statusBar(), window_.findChild<QToolBar*>("tools")};
    for (QDockWidget* panel : window_.findChildren<QDockWidget*>())
      if (panel->isVisible() && panel->widget() != &lessonPlayer_.panel()) hidden_ << panel;
  }
  for (QWidget* widget : std::as_const(hidden_)) widget->setVisible(!presenting);
  caption_->setVisible(presenting);
  showPanelsOfLesson();
  QWidget& frame = *window_.window();
  frame.setWindowState(frame.windowState().setFlag(Qt::WindowFullScreen, presenting));
  lessonPlayer_.panel().setLargeType(presenting);
  canvas_.zoomBy(presenting ? kMagnification : 1 / kMagnification);
  canvas_.setFocus();
  showCaption();
  emit changed(presenting);
}

void PresentationMode::showPanelsOfLesson() {
  if (presenting_)
    drawer_.parentWidget()->setVisible(lessonPlayer_.isTeaching() && drawer_.isOpen());
  if (presenting_ || lessonPlayer_.showsInspector())
    inspector_.parentWidget()->setVisible(lessonPlayer_.showsInspector());
}

// The screen's size is known only once the window has filled it.
bool PresentationMode::eventFilter(QObject* /*watched*/, QEvent* event) {
  if (presenting_ && event->type() == QEvent::Resize) {
    lessonPlayer_.panel().setLargeType(true);
    showCaption();
  }
  return false;
}

void PresentationMode::advance(int by) {
  if (lessonPlayer_.isTeaching()) return lessonPlayer_.turn(by);
  emit commandRequested(by > 0 ? Command::StepForward : Command::StepBack);
}

void PresentationMode::showCaption() {
  if (!presenting_) return;
  const int size = std::max(window_.height() / 36, 18);
  caption_->setFont(uiFont(size));
  // Of one height for all steps, so that the canvas keeps still.
  caption_->setFixedHeight(size * 6);
  const StepRange range = navigator_.range();
  if (range.steps() > 1)
    return caption_->setText(QString("Steps %L1 to %L2").arg(range.from + 1).arg(range.to));
  if (range.steps() == 0) return caption_->setText(range.to == 0 ? "The input" : "The result");
  const Step& step = document_.optimization()->history.step(range.to);
  caption_->setText(Page::colored(theme().accent, "<b>" + html(step.rule) + "</b>") + " &nbsp; " +
                    html(step.why));
}

}  // namespace grapnel
