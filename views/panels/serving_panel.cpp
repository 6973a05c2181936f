#include "views/panels/serving_panel.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QPushButton>
#include <QScrollArea>
#include <QSpinBox>
#include <QToolButton>

#include "passes/driver/finding_kinds.h"
#include "views/panels/muted_label.h"
#include "views/panels/page.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {

ServingPanel::ServingPanel(QWidget* parent)
    : QWidget(parent),
      run_(new QPushButton("Make the Inference Model")),
      undo_(new QPushButton("Back to the Training Graph")),
      batch_(new QSpinBox),
      lists_(new QScrollArea) {
  constexpr int kLargestBatch = 1 << 20;
  run_->setObjectName("serve");
  run_->setFont(uiFont(13, QFont::DemiBold));
  undo_->setObjectName("unserve");
  undo_->hide();
  batch_->setObjectName("servingBatch");
  batch_->setRange(0, kLargestBatch);
  batch_->setPrefix("Batch size ");
  batch_->setSpecialValueText("Any batch size");
  lists_->setWidgetResizable(true);
  lists_->setBackgroundRole(QPalette::Base);

  auto* bar = new QHBoxLayout;
  bar->setContentsMargins(8, 6, 8, 0);
  bar->addWidget(run_);
  bar->addWidget(batch_);
  bar->addWidget(undo_);
  bar->addWidget(mutedLabel("Right-click a node to add it to a list, or to take it out."), 1);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->addLayout(bar);
  column->addWidget(lists_, 1);

  connect(run_, &QPushButton::clicked, this, &ServingPanel::runRequested);
  connect(undo_, &QPushButton::clicked, this, &ServingPanel::undoRequested);
  connect(batch_, &QSpinBox::valueChanged, this,
          [this](int size) { plan_.batch = size == 0 ? std::nullopt : std::optional<Dim>(size); });
}

void ServingPanel::setCarriedOut(bool carriedOut) { undo_->setVisible(carriedOut); }

void ServingPanel::setPlan(ServingPlan plan) {
  plan_ = std::move(plan);
  batch_->setValue(static_cast<int>(plan_.batch.value_or(0)));
  run_->setEnabled(!plan_.outputs.empty());
  // It may be one of its own buttons that asks for this.
  if (QWidget* old = lists_->takeWidget()) old->deleteLater();
  auto* page = new QWidget;
  page->setBackgroundRole(QPalette::Base);
  auto* columns = new QHBoxLayout(page);
  columns->setContentsMargins(14, 6, 14, 6);
  columns->setSpacing(24);
  for (const auto& [title, list] : {std::pair("Inputs", &ServingPlan::inputs),
                                    {"Outputs", &ServingPlan::outputs},
                                    {"Fixed for inference", &ServingPlan::flags}}) {
    QBoxLayout* column = makeColumn(title, list);
    if (list == &ServingPlan::flags)
      for (const std::string& code : plan_.fixes) addFix(*column, code);
    column->addStretch();
    columns->addLayout(column, 1);
  }
  lists_->setWidget(page);
  emit planChanged();
}

QBoxLayout* ServingPanel::makeColumn(const QString& title, List list) {
  auto* heading = mutedLabel(title.toUpper());
  heading->setFont(uiFont(11, QFont::DemiBold));
  auto* add = new QToolButton;
  add->setText("+ Selected node");
  connect(add, &QToolButton::clicked, this, [this, list] { emit selectionWanted(list); });
  auto* head = new QHBoxLayout;
  head->addWidget(heading, 1);
  head->addWidget(add);
  auto* column = new QVBoxLayout;
  column->setSpacing(2);
  column->addLayout(head);
  for (std::size_t index = 0; index < (plan_.*list).size(); ++index)
    addChoice(*column, list, index);
  return column;
}

void ServingPanel::addChoice(QBoxLayout& column, List list, std::size_t index) {
  const ServingPlan::Choice& choice = (plan_.*list)[index];
  const std::string tensor = choice.tensor;
  auto* name = new QLabel(Page::link(Request::ShowNode, {}, "<b>" + html(tensor) + "</b>"));
  name->setToolTip(tooltip(tensor));
  name->setWordWrap(true);
  name->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  connect(name, &QLabel::linkActivated, this, [this, tensor] { emit tensorChosen(tensor); });
  auto* row = new QHBoxLayout;
  row->addWidget(name, 1);
  if (list == &ServingPlan::flags) {
    auto* value = new QComboBox;
    value->setEditable(true);
    value->setAccessibleName("The value of " + oneLine(tensor));
    value->addItems({"false", "true", "0", "1"});
    value->setCurrentText(qt(choice.value));
    connect(value, &QComboBox::currentTextChanged, this,
            [this, index](const QString& text) { plan_.flags[index].value = text.toStdString(); });
    row->addWidget(value);
  }
  auto* remove = new QToolButton;
  remove->setText("×");
  remove->setAccessibleName("Take out " + oneLine(tensor));
  connect(remove, &QToolButton::clicked, this,
          [this, list, tensor] { emit removalRequested(list, tensor); });
  row->addWidget(remove);
  column.addLayout(row);
  column.addWidget(mutedLabel(qt(choice.why)));
}

void ServingPanel::addFix(QBoxLayout& column, const std::string& code) {
  const FindingKind& kind = findingKind(code);
  auto* box = new QCheckBox("Fix: " + qt(kind.title));
  box->setChecked(true);
  connect(box, &QCheckBox::toggled, this, [this, code](bool on) {
    std::erase(plan_.fixes, code);
    if (on) plan_.fixes.push_back(code);
  });
  column.addSpacing(4);
  column.addWidget(box);
  column.addWidget(mutedLabel(kind.fixChangesNumbers
                                  ? "This changes the results, as it must for inference."
                                  : qt(kind.explanation)));
}

}  // namespace grapnel
