#pragma once

#include <QWidget>

class QLabel;
class QPushButton;
class QTextBrowser;

namespace grapnel {

// One page of a lesson, and the buttons that turn it.
class LessonPanel : public QWidget {
  Q_OBJECT
 public:
  explicit LessonPanel(QWidget* parent = nullptr);

  // `number` counts from 0.
  void setPage(const QString& lesson, int number, int pages, const QString& markdown,
               const QString& picture);
  void setLargeType(bool large);

 signals:
  void turned(int by);
  void closed();

 protected:
  void resizeEvent(QResizeEvent* event) override;
  void changeEvent(QEvent* event) override;

 private:
  void typeset();

  QString markdown_;
  QString picture_;
  bool large_ = false;
  QLabel* heading_;
  QTextBrowser* text_;
  QLabel* counter_;
  QPushButton* back_;
  QPushButton* next_;
};

}  // namespace grapnel
