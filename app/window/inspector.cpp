#include "app/window/inspector.h"

#include <QFormLayout>
#include <QVBoxLayout>

#include "app/window/assumptions.h"
#include "views/panels/pages.h"
#include "views/text.h"

namespace grapnel {

Inspector::Inspector(Document& document, const Navigator& navigator, const Overlay& overlay)
    : document_(document),
      navigator_(navigator),
      overlay_(overlay),
      node_(new Sheet),
      step_(new Sheet),
      model_(new Sheet),
      fields_(new QFormLayout),
      shape_(new QLineEdit),
      value_(new QLineEdit),
      note_(new QLineEdit) {
  fields_->setContentsMargins(10, 6, 10, 6);
  fields_->setSpacing(6);
  for (const auto& [field, name, label, hint] :
       {std::tuple(shape_, "inputShape", "Fix the shape", "1×224×224×3"),
        {value_, "inputValue", "Fix the value", "false, or 0.5"},
        {note_, "note", "Note", "Shown beside the node"}}) {
    field->setObjectName(name);
    field->setPlaceholderText(hint);
    fields_->addRow(label, field);
  }
  auto* nodeTab = new QWidget;
  auto* column = new QVBoxLayout(nodeTab);
  column->setContentsMargins({});
  column->setSpacing(0);
  column->addWidget(node_, 1);
  column->addLayout(fields_);
  addTab(nodeTab, "Node");
  addTab(step_, "Step");
  addTab(model_, "Model");

  for (const auto& [sheet, name] :
       {std::pair(node_, "nodePage"), {step_, "stepPage"}, {model_, "modelPage"}}) {
    sheet->setObjectName(name);
    connect(sheet, &Sheet::requested, this, &Inspector::requested);
  }
  for (const auto& [field, list] :
       {std::pair(shape_, &ModelRequest::inputShapes), {value_, &ModelRequest::values}})
    connect(field, &QLineEdit::returnPressed, this,
            [this, &document, edit = field, assignments = list] {
              const Node* input = selectedNode();
              if (!input) return;
              ModelRequest request = document.request();
              assign(request.*assignments, input->name, edit->text().toStdString());
              document.revise(request, document.pipeline());
            });
  connect(note_, &QLineEdit::textEdited, this, [this](const QString& text) {
    if (const Node* node = selectedNode()) emit noted(node->name, text.toStdString());
  });
}

const Node* Inspector::selectedNode() const {
  return overlay_.selection.size() == 1 ? navigator_.scene().find(*overlay_.selection.begin())
                                        : nullptr;
}

bool Inspector::isAssumable(const Node* node) const {
  return node && !document_.isComparison() &&
         document_.optimization()->history.input().graph().find(node->id);
}

void Inspector::refresh() {
  if (!navigator_.isSettled()) return;
  const std::shared_ptr<const Optimization> optimization = document_.optimization();
  const StepRange range = navigator_.range();
  const Node* node = selectedNode();
  const QString marks = isAssumable(node) ? markingLinks(*node, document_.pipeline()) : "";
  node_->setPage([this, optimization, marks, scene = navigator_.scene()] {
    return nodePage(optimization->history, scene, overlay_) + marks;
  });
  step_->setPage([this, optimization, range, scene = navigator_.scene()] {
    return stepPage(*optimization, range, scene, overlay_.breakpoints);
  });
  model_->setPage([this, optimization, range, function = navigator_.function()] {
    return modelPage(optimization->history, function, range.to, assumptionsPage(document_));
  });

  const bool isInput =
      isAssumable(node) && (node->is(Kind::Input) || node->is(Kind::DefaultedInput));
  fields_->setRowVisible(shape_, isInput);
  fields_->setRowVisible(value_, isInput && node->output().shape.rank() < 2);
  fields_->setRowVisible(note_, node != nullptr);
  if (!node) return;
  shape_->setText(node->output().shape.rank() > 0 ? qt(toString(node->output().shape)) : "");
  value_->clear();
  const auto note = overlay_.notes.find(node->name);
  note_->setText(note == overlay_.notes.end() ? "" : qt(note->second));
}

}  // namespace grapnel
