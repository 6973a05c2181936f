#pragma once

#include <QDialog>

class QComboBox;
class QLabel;

namespace grapnel {

// Asks for one value, and stays open until its owner takes it or the user gives up.
class ValueDialog : public QDialog {
  Q_OBJECT

 public:
  // All are plain text.
  struct Question {
    QString title;
    QString prompt;
    QString value;
    // If not empty, the only answers.
    QStringList choices;
  };

  ValueDialog(QWidget& window, const Question& question);

  void refuse(const QString& why);

 signals:
  void entered(const QString& value);

 private:
  QComboBox* field_;
  QLabel* refusal_;
};

}  // namespace grapnel
