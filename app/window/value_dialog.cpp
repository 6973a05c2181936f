#include "app/window/value_dialog.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QLabel>
#include <QLineEdit>

#include "views/theme.h"

namespace grapnel {

ValueDialog::ValueDialog(QWidget& window, const Question& question)
    : QDialog(&window), field_(new QComboBox), refusal_(new QLabel) {
  constexpr int kWidth = 440;
  setAttribute(Qt::WA_DeleteOnClose);
  setWindowTitle(question.title);
  setMinimumWidth(kWidth);
  auto* prompt = new QLabel(question.prompt);
  for (QLabel* label : {prompt, refusal_}) {
    label->setTextFormat(Qt::PlainText);
    label->setWordWrap(true);
  }
  refusal_->setObjectName("refusal");
  refusal_->setStyleSheet("color: " + theme().removed.name());
  refusal_->hide();

  field_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  field_->setEditable(question.choices.isEmpty());
  field_->addItems(field_->isEditable() ? QStringList(question.value) : question.choices);
  field_->setCurrentText(question.value);
  if (field_->isEditable()) {
    // It would complete a new name to the old one.
    field_->setCompleter(nullptr);
    field_->lineEdit()->selectAll();
  }

  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
  auto* column = new QVBoxLayout(this);
  for (QWidget* widget : std::initializer_list<QWidget*>{prompt, field_, refusal_, buttons})
    column->addWidget(widget);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  connect(buttons, &QDialogButtonBox::accepted, this,
          [this] { emit entered(field_->currentText()); });
}

void ValueDialog::refuse(const QString& why) {
  refusal_->setText(why);
  refusal_->show();
  adjustSize();
}

}  // namespace grapnel
