#include "views/panels/lesson_panel.h"

#include <QBoxLayout>
#include <QEvent>
#include <QLabel>
#include <QPushButton>
#include <QTextBrowser>
#include <QToolButton>

#include "views/panels/muted_label.h"
#include "views/panels/page.h"
#include "views/theme.h"

namespace grapnel {

namespace {

constexpr int kMargin = 14;

QString exerciseLink(const QString& target, const QString& text) {
  return QString("<a style='text-decoration:none; color:%1' href='%2'>%3</a>")
      .arg(theme().accent.name(), target, text);
}

}  // namespace

LessonPanel::LessonPanel(QWidget* parent)
    : QWidget(parent),
      heading_(mutedLabel()),
      edit_(new QToolButton),
      text_(new QTextBrowser),
      exercise_(new QLabel),
      counter_(mutedLabel()),
      back_(new QPushButton("Back")),
      next_(new QPushButton("Next")) {
  setBackgroundRole(QPalette::Base);
  setAutoFillBackground(true);
  edit_->setObjectName("lessonEdit");
  edit_->setText("Edit");
  text_->setObjectName("lessonText");
  text_->setOpenLinks(false);
  text_->setWordWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
  text_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  exercise_->setObjectName("exercise");
  exercise_->setTextFormat(Qt::RichText);
  exercise_->setWordWrap(true);
  exercise_->setTextInteractionFlags(Qt::LinksAccessibleByMouse | Qt::LinksAccessibleByKeyboard);
  exercise_->hide();
  counter_->setObjectName("lessonCounter");
  back_->setObjectName("lessonBack");
  next_->setObjectName("lessonNext");
  next_->setProperty("primary", true);
  auto* close = new QToolButton;
  close->setObjectName("lessonClose");
  close->setText("×");
  close->setAccessibleName("Close the lesson");
  close->setToolTip(close->accessibleName());

  auto* top = new QHBoxLayout;
  top->setContentsMargins(kMargin, 6, 4, 0);
  top->addWidget(heading_, 1);
  top->addWidget(edit_);
  top->addWidget(close);
  auto* bottom = new QHBoxLayout;
  bottom->setContentsMargins(kMargin, 0, kMargin, 10);
  bottom->addWidget(counter_, 1);
  bottom->addWidget(back_);
  bottom->addWidget(next_);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->addLayout(top);
  column->addWidget(text_, 1);
  column->addWidget(exercise_);
  column->addLayout(bottom);

  connect(back_, &QPushButton::clicked, this, [this] { emit turned(-1); });
  connect(next_, &QPushButton::clicked, this, [this] { emit turned(1); });
  connect(edit_, &QToolButton::clicked, this, &LessonPanel::editRequested);
  connect(close, &QToolButton::clicked, this, &LessonPanel::closed);
  connect(
      exercise_, &QLabel::linkActivated, this,
      [this](const QString& link) {
        showsHint_ = true;
        showGoals();
        if (link == "solution") emit solutionRequested();
      },
      Qt::QueuedConnection);
  setLargeType(false);
}

void LessonPanel::setPage(const QString& lesson, int number, int pages, const Story& story) {
  story_ = story;
  goals_.clear();
  showsHint_ = false;
  heading_->setText(lesson);
  counter_->setText(QString("%1 of %2").arg(number + 1).arg(pages) +
                    (number + 1 == pages ? " · The end" : ""));
  back_->setEnabled(number > 0);
  next_->setEnabled(number + 1 < pages);
  showStory();
}

void LessonPanel::setGoals(const std::vector<Goal>& goals, const QString& hint, bool hasSolution) {
  goals_ = goals;
  hint_ = hint;
  hasSolution_ = hasSolution;
  showGoals();
}

void LessonPanel::setLargeType(bool large) {
  large_ = large;
  edit_->setVisible(!large);
  setFixedWidth(large ? window()->width() * 27 / 100 : 340);
  showStory();
}

void LessonPanel::showStory() {
  if (!isVisible()) return;
  const int size = large_ ? std::max(width() / 21, 18) : 14;
  typeset(*text_->document(), story_, size, width() - 3 * kMargin, devicePixelRatio());
  text_->document()->setDocumentMargin(kMargin);
  showGoals();
}

void LessonPanel::showGoals() {
  exercise_->setVisible(!goals_.empty());
  if (goals_.empty()) return;
  const bool solved = std::ranges::all_of(goals_, &Goal::isMet);
  QStringList lines{solved ? Page::colored(theme().added, "<b>Solved.</b>") : "<b>Your turn</b>"};
  for (const auto& [isMet, text] : goals_)
    lines << (isMet ? Page::colored(theme().added, "✓") : Page::muted("○")) + " &nbsp;" +
                 text.toHtmlEscaped();
  if (!solved && showsHint_ && !hint_.isEmpty()) lines << Page::muted(hint_.toHtmlEscaped());
  if (!solved && !showsHint_ && !hint_.isEmpty()) {
    lines << exerciseLink("hint", "Give me a hint");
  } else if (!solved && hasSolution_) {
    lines << exerciseLink("solution", "Show the solution");
  }
  exercise_->setStyleSheet(
      QString(
          "margin: 0 %1px 6px; padding: 10px; border-radius: 8px; background: %2; font-size: %3px;")
          .arg(kMargin)
          .arg(blend(theme().surface, solved ? theme().added : theme().accent, 0.11).name())
          .arg(text_->document()->defaultFont().pixelSize()));
  exercise_->setText("<div style='line-height:130%'>" + lines.join("<br>") + "</div>");
}

void LessonPanel::showEvent(QShowEvent* /*event*/) { showStory(); }

void LessonPanel::resizeEvent(QResizeEvent* /*event*/) { showStory(); }

void LessonPanel::changeEvent(QEvent* event) {
  if (event->type() == QEvent::PaletteChange) showStory();
}

}  // namespace grapnel
