#pragma once

#include <QWidget>

#include "views/command.h"
#include "views/slides/story.h"

class QLayout;
class QLineEdit;
class QListWidget;
class QPlainTextEdit;
class QToolButton;

namespace grapnel {

// The pages of a lesson in their order, and the words and the picture of the current one.
class LessonEditor : public QWidget {
  Q_OBJECT
 public:
  struct Entry {
    Story story;
    QByteArray thumbnail;
  };

  explicit LessonEditor(QWidget* parent = nullptr);

  void setLesson(const QString& title, std::vector<Entry> pages, int current);
  QSize sizeHint() const override;

 signals:
  void titleEdited(const QString& title);
  void pageChosen(int page);
  // `to` is its number afterwards.
  void moved(int from, int to);
  // These are about the current page.
  void storyEdited(const grapnel::Story& story);
  void pictureRequested();
  void retakeRequested();
  void removalRequested();

  void presentationRequested();
  void commandRequested(grapnel::Command command);
  void closed();

 private:
  QLayout* makeHead();
  void setUpList();
  QLayout* makePageTools();
  QLayout* makeFoot();
  void listPages(const std::vector<Entry>& pages);
  void reportStory();

  std::vector<Entry> pages_;
  int current_ = 0;
  QLineEdit* title_;
  QListWidget* list_;
  QLineEdit* pageTitle_;
  QPlainTextEdit* text_;
  QToolButton* picture_;
  QToolButton* up_;
  QToolButton* down_;
  QToolButton* remove_;
};

}  // namespace grapnel
