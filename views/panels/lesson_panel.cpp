#include "views/panels/lesson_panel.h"

#include <QBoxLayout>
#include <QEvent>
#include <QLabel>
#include <QPushButton>
#include <QTextBlock>
#include <QTextBrowser>
#include <QToolButton>

#include "views/icons.h"
#include "views/theme.h"

namespace grapnel {

namespace {

constexpr int kMargin = 14;

}  // namespace

LessonPanel::LessonPanel(QWidget* parent)
    : QWidget(parent),
      heading_(new QLabel),
      text_(new QTextBrowser),
      counter_(new QLabel),
      back_(new QPushButton("Back")),
      next_(new QPushButton) {
  setBackgroundRole(QPalette::Base);
  setAutoFillBackground(true);
  heading_->setTextFormat(Qt::PlainText);
  heading_->setWordWrap(true);
  heading_->setProperty("muted", true);
  text_->setObjectName("lessonText");
  text_->setOpenLinks(false);
  text_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  counter_->setProperty("muted", true);
  back_->setObjectName("lessonBack");
  next_->setObjectName("lessonNext");
  auto* close = new QToolButton;
  close->setText("×");
  close->setAccessibleName("End the lesson");

  auto* top = new QHBoxLayout;
  top->setContentsMargins(kMargin, 6, 4, 0);
  top->addWidget(heading_, 1);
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
  column->addLayout(bottom);

  connect(back_, &QPushButton::clicked, this, [this] { emit turned(-1); });
  connect(next_, &QPushButton::clicked, this, [this] { emit turned(1); });
  connect(close, &QToolButton::clicked, this, &LessonPanel::closed);
  setLargeType(false);
}

void LessonPanel::setPage(const QString& lesson, int number, int pages, const QString& markdown,
                          const QString& picture) {
  markdown_ = markdown;
  picture_ = picture;
  heading_->setText(lesson);
  counter_->setText(QString("%1 of %2").arg(number + 1).arg(pages));
  back_->setEnabled(number > 0);
  next_->setText(number + 1 < pages ? "Next" : "Finish");
  typeset();
}

void LessonPanel::setLargeType(bool large) {
  large_ = large;
  setFixedWidth(large ? window()->width() * 3 / 10 : 340);
  typeset();
}

void LessonPanel::typeset() {
  QTextDocument& document = *text_->document();
  const int size = large_ ? std::max(width() / 22, 18) : 14;
  document.setDefaultFont(uiFont(size));
  document.setMarkdown(markdown_, QTextDocument::MarkdownNoHTML);
  document.setDocumentMargin(kMargin);
  QTextCursor cursor(&document);
  cursor.select(QTextCursor::Document);
  QTextBlockFormat airy;
  airy.setBottomMargin(size * 0.8);
  airy.setLineHeight(115, QTextBlockFormat::ProportionalHeight);
  cursor.mergeBlockFormat(airy);
  if (picture_.isEmpty()) return;
  const int room = width() - 3 * kMargin;
  QImage image = drawSvg(picture_, theme().text, qRound(room * devicePixelRatio()));
  image.setDevicePixelRatio(devicePixelRatio());
  cursor.movePosition(QTextCursor::End);
  cursor.insertBlock({});
  cursor.insertImage(image);
}

void LessonPanel::resizeEvent(QResizeEvent* /*event*/) { typeset(); }

void LessonPanel::changeEvent(QEvent* event) {
  if (event->type() == QEvent::PaletteChange) typeset();
}

}  // namespace grapnel
