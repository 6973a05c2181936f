#include "app/window/presentation_mode.h"

#include <QEvent>
#include <QLabel>
#include <QMainWindow>
#include <QStatusBar>
#include <QToolBar>

#include "app/window/document.h"
#include "app/window/lesson_player.h"
#include "app/window/navigator.h"
#include "views/panels/lesson_panel.h"
#include "views/panels/page.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {

PresentationMode::PresentationMode(QMainWindow& window, const Document& document,
                                   const Navigator& navigator, QWidget& inspector, QWidget& drawer,
                                   LessonPlayer& lessonPlayer)
    : window_(window),
      document_(document),
      navigator_(navigator),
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
  connect(&lessonPlayer, &LessonPlayer::changed, this, &PresentationMode::showCaption);
  window.installEventFilter(this);
}

void PresentationMode::setPresenting(bool presenting) {
  if (std::exchange(presenting_, presenting) == presenting) return;
  window_.statusBar()->setVisible(!presenting);
  QWidget& frame = *window_.window();
  frame.setWindowState(frame.windowState().setFlag(Qt::WindowFullScreen, presenting));
  sizeType();
  emit changed(presenting);
}

// The screen's size is known only once the window has filled it.
bool PresentationMode::eventFilter(QObject* /*watched*/, QEvent* event) {
  if (presenting_ && event->type() == QEvent::Resize) sizeType();
  return false;
}

void PresentationMode::sizeType() {
  const int size = std::max(window_.height() / 50, 17);
  const QString large = presenting_ ? QString("* { font-size: %1px; }").arg(size) : "";
  for (QWidget* panel : {&inspector_, &drawer_})
    if (panel->styleSheet() != large) panel->setStyleSheet(large);
  inspector_.setMinimumWidth(presenting_ ? std::min(size * 21, window_.width() / 4) : 0);
  lessonPlayer_.panel().setLargeType(presenting_);
  showCaption();
}

void PresentationMode::advance(int by) {
  if (lessonPlayer_.isTeaching()) return lessonPlayer_.turn(by);
  emit commandRequested(by > 0 ? Command::StepForward : Command::StepBack);
}

void PresentationMode::showCaption() {
  const bool teaches = lessonPlayer_.isTeaching();
  // A lesson has words of its own, and an exercise is solved in the toolbar.
  caption_->setVisible(presenting_ && !teaches);
  if (auto* tools = window_.findChild<QToolBar*>("tools", Qt::FindDirectChildrenOnly);
      tools && document_.optimization())
    tools->setVisible(!presenting_ ||
                      (teaches && lessonPlayer_.lesson().pages[lessonPlayer_.page()].exercise));
  if (caption_->isHidden()) return;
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
