#pragma once

#include <QWidget>

#include "views/slides/story.h"

class QLabel;
class QPushButton;
class QTextBrowser;
class QToolButton;

namespace grapnel {

// One page of a lesson with its exercise, and the buttons that turn it.
class LessonPanel : public QWidget {
  Q_OBJECT
 public:
  struct Goal {
    bool isMet = false;
    QString text;
  };

  explicit LessonPanel(QWidget* parent = nullptr);

  // `number` counts from 0.
  void setPage(const QString& lesson, int number, int pages, const Story& story);
  // Of the page's exercise. They go with the page.
  void setGoals(const std::vector<Goal>& goals, const QString& hint, bool hasSolution);
  void setLargeType(bool large);

 signals:
  void turned(int by);
  void solutionRequested();
  void editRequested();
  void closed();

 protected:
  void showEvent(QShowEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void changeEvent(QEvent* event) override;

 private:
  void showStory();
  void showGoals();

  Story story_;
  std::vector<Goal> goals_;
  QString hint_;
  bool showsHint_ = false;
  bool hasSolution_ = false;
  bool large_ = false;
  QLabel* heading_;
  QToolButton* edit_;
  QTextBrowser* text_;
  QLabel* exercise_;
  QLabel* counter_;
  QPushButton* back_;
  QPushButton* next_;
};

}  // namespace grapnel
