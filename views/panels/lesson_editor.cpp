#include "views/panels/lesson_editor.h"

#include <QBoxLayout>
#include <QGuiApplication>
#include <QLineEdit>
#include <QListWidget>
#include <QPainter>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QToolButton>

#include "views/icons.h"
#include "views/theme.h"

namespace grapnel {
namespace {

constexpr QSize kThumbnail(78, 52);

QToolButton* pageTool(const QString& name, const QString& text, const QString& tip) {
  auto* button = new QToolButton;
  button->setObjectName(name);
  button->setText(text);
  button->setToolTip(tip);
  button->setAccessibleName(tip);
  button->setFocusPolicy(Qt::TabFocus);
  return button;
}

QPushButton* editorButton(const QString& name, const QString& text) {
  auto* button = new QPushButton(text);
  button->setObjectName(name);
  button->setFocusPolicy(Qt::TabFocus);
  return button;
}

QIcon framedThumbnail(const QByteArray& thumbnail) {
  QPixmap pixmap(kThumbnail * 2);
  pixmap.fill(theme().canvas);
  QPainter painter(&pixmap);
  painter.drawImage(0, 0, drawPicture(thumbnail, theme().text, pixmap.width()));
  painter.setPen(QPen(theme().border, 4));
  painter.drawRect(pixmap.rect());
  painter.end();
  QIcon icon(pixmap);
  icon.addPixmap(pixmap, QIcon::Selected);
  return icon;
}

}  // namespace

LessonEditor::LessonEditor(QWidget* parent)
    : QWidget(parent),
      title_(new QLineEdit),
      list_(new QListWidget),
      pageTitle_(new QLineEdit),
      text_(new QPlainTextEdit),
      picture_(pageTool("pagePicture", {}, "A PNG, JPEG or SVG file, below the page's text")),
      up_(pageTool("pageUp", "↑", "Move the page up")),
      down_(pageTool("pageDown", "↓", "Move the page down")),
      remove_(pageTool("pageRemove", "Remove", "Remove the page")) {
  setBackgroundRole(QPalette::Base);
  setAutoFillBackground(true);
  setUpList();
  pageTitle_->setObjectName("pageTitle");
  pageTitle_->setPlaceholderText("The page's title");
  text_->setObjectName("pageText");
  text_->setPlaceholderText(
      "What to say on this page. **Bold**, *italics*, `code` and lists work.");
  text_->setTabChangesFocus(true);
  QPushButton* add = editorButton("addPage", "+  Add This View as a Page");
  add->setProperty("primary", true);

  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(10, 8, 10, 10);
  column->addLayout(makeHead());
  column->addWidget(add);
  column->addWidget(list_, 3);
  column->addLayout(makePageTools());
  column->addWidget(pageTitle_);
  column->addWidget(text_, 1);
  column->addLayout(makeFoot());

  connect(add, &QPushButton::clicked, this, [this] { emit commandRequested(Command::AddPage); });
  connect(pageTitle_, &QLineEdit::textEdited, this, &LessonEditor::reportStory);
  connect(text_, &QPlainTextEdit::textChanged, this, &LessonEditor::reportStory);
}

QSize LessonEditor::sizeHint() const { return {290, 560}; }

QLayout* LessonEditor::makeHead() {
  title_->setObjectName("lessonTitle");
  title_->setPlaceholderText("The lesson's title");
  QToolButton* close = pageTool("editorClose", "×", "Close the lesson");
  auto* row = new QHBoxLayout;
  row->addWidget(title_, 1);
  row->addWidget(close);
  connect(title_, &QLineEdit::textEdited, this, &LessonEditor::titleEdited);
  connect(close, &QToolButton::clicked, this, &LessonEditor::closed);
  return row;
}

void LessonEditor::setUpList() {
  list_->setObjectName("pages");
  list_->setAccessibleName("Pages");
  list_->setIconSize(kThumbnail);
  list_->setWordWrap(true);
  list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  list_->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
  list_->setDragDropMode(QAbstractItemView::InternalMove);
  // A click on the current page brings its view back too.
  connect(list_, &QListWidget::clicked, this,
          [this](const QModelIndex& index) { emit pageChosen(index.row()); });
  connect(list_, &QListWidget::currentRowChanged, this, [this](int row) {
    if (row >= 0 && row != current_ && QGuiApplication::mouseButtons() == Qt::NoButton)
      emit pageChosen(row);
  });
  // Queued, since the list is filled anew, and is still in the middle of its drop.
  connect(
      list_->model(), &QAbstractItemModel::rowsMoved, this,
      [this](const QModelIndex&, int from, int, const QModelIndex&, int before) {
        pages_.clear();
        emit moved(from, before > from ? before - 1 : before);
      },
      Qt::QueuedConnection);
}

QLayout* LessonEditor::makePageTools() {
  QToolButton* retake =
      pageTool("pageRetake", "Retake", "Have the page show what the window shows now");
  auto* row = new QHBoxLayout;
  row->setSpacing(0);
  for (QToolButton* tool : {up_, down_, retake, picture_}) row->addWidget(tool);
  row->addStretch();
  row->addWidget(remove_);
  connect(up_, &QToolButton::clicked, this, [this] { emit moved(current_, current_ - 1); });
  connect(down_, &QToolButton::clicked, this, [this] { emit moved(current_, current_ + 1); });
  connect(retake, &QToolButton::clicked, this, &LessonEditor::retakeRequested);
  connect(remove_, &QToolButton::clicked, this, &LessonEditor::removalRequested);
  connect(picture_, &QToolButton::clicked, this, [this] {
    const Story story = pages_[current_].story;
    story.picture.isEmpty() ? emit pictureRequested()
                            : emit storyEdited({story.title, story.text, {}});
  });
  return row;
}

QLayout* LessonEditor::makeFoot() {
  auto* row = new QHBoxLayout;
  QPushButton* present = editorButton("lessonPresent", "Present");
  row->addWidget(present);
  connect(present, &QPushButton::clicked, this, &LessonEditor::presentationRequested);
  for (const auto& [name, text, command] : {std::tuple("lessonSave", "Save", Command::SaveLesson),
                                            {"lessonExport", "Export…", Command::ExportLesson}}) {
    QPushButton* button = editorButton(name, text);
    row->addWidget(button);
    connect(button, &QPushButton::clicked, this,
            [this, wanted = command] { emit commandRequested(wanted); });
  }
  return row;
}

void LessonEditor::reportStory() {
  emit storyEdited({pageTitle_->text(), text_->toPlainText(), pages_[current_].story.picture});
}

void LessonEditor::listPages(const std::vector<Entry>& pages) {
  while (list_->count() > std::ssize(pages)) delete list_->takeItem(list_->count() - 1);
  for (int row = 0; row < std::ssize(pages); ++row) {
    QListWidgetItem* item = row < list_->count() ? list_->item(row) : new QListWidgetItem(list_);
    item->setText(QString("%1  ").arg(row + 1) + pages[row].story.title);
    item->setSizeHint(kThumbnail + QSize(0, 8));
    if (row >= std::ssize(pages_) || pages_[row].thumbnail != pages[row].thumbnail)
      item->setIcon(framedThumbnail(pages[row].thumbnail));
  }
}

void LessonEditor::setLesson(const QString& title, std::vector<Entry> pages, int current) {
  const QSignalBlocker quietList(list_);
  const QSignalBlocker quietText(text_);
  listPages(pages);
  pages_ = std::move(pages);
  current_ = current;
  setEnabled(!pages_.empty());
  if (pages_.empty()) return;
  list_->setCurrentRow(current);
  // Setting the same text would move the cursor of someone who is typing it.
  const Story& story = pages_[current].story;
  for (const auto& [field, text] : {std::pair(title_, title), {pageTitle_, story.title}}) {
    if (field->text() == text) continue;
    field->setText(text);
    field->setCursorPosition(0);
  }
  if (text_->toPlainText() != story.text) text_->setPlainText(story.text);
  picture_->setText(story.picture.isEmpty() ? "Picture…" : "No Picture");
  up_->setEnabled(current > 0);
  down_->setEnabled(current + 1 < std::ssize(pages_));
  remove_->setEnabled(pages_.size() > 1);
}

}  // namespace grapnel
