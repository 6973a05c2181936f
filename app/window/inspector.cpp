#include "app/window/inspector.h"

#include <QFormLayout>
#include <QVBoxLayout>

#include "views/panels/pages.h"
#include "views/text.h"

namespace grapnel {

Inspector::Inspector(Document& document, const Stage& stage, const Overlay& overlay)
    : document_(document),
      stage_(stage),
      overlay_(overlay),
      node_(new Sheet),
      step_(new Sheet),
      model_(new Sheet),
      shapeRow_(new QWidget),
      shape_(new QLineEdit) {
  shape_->setObjectName("inputShape");
  shape_->setPlaceholderText("1×224×224×3");
  (new QFormLayout(shapeRow_))->addRow("Fix the shape", shape_);
  auto* nodeTab = new QWidget;
  auto* column = new QVBoxLayout(nodeTab);
  column->setContentsMargins({});
  column->setSpacing(0);
  column->addWidget(node_, 1);
  column->addWidget(shapeRow_);
  addTab(nodeTab, "Node");
  addTab(step_, "Step");
  addTab(model_, "Model");

  for (const auto& [sheet, name] :
       {std::pair(node_, "nodePage"), {step_, "stepPage"}, {model_, "modelPage"}}) {
    sheet->setObjectName(name);
    connect(sheet, &Sheet::requested, this, &Inspector::requested);
  }
  connect(shape_, &QLineEdit::returnPressed, this, [this, &document] {
    if (const Node* input = selectedInput())
      document.setInputShape(input->name + "=" + shape_->text().toStdString());
  });
}

const Node* Inspector::selectedInput() const {
  const Node* node =
      overlay_.selection.size() == 1 ? stage_.scene().find(*overlay_.selection.begin()) : nullptr;
  return node && stage_.function() == 0 && node->op->name.starts_with("Placeholder") ? node
                                                                                     : nullptr;
}

void Inspector::refresh() {
  if (!stage_.isSettled()) return;
  const std::shared_ptr<const Optimization> optimization = document_.optimization();
  const Stretch stretch = stage_.stretch();
  node_->setPage([this, optimization, scene = stage_.scene()] {
    return nodePage(optimization->history, scene, overlay_);
  });
  step_->setPage([this, optimization, stretch, scene = stage_.scene()] {
    return stepPage(*optimization, stretch, scene, overlay_.breakpoints);
  });
  model_->setPage([optimization, stretch, function = stage_.function()] {
    return modelPage(optimization->history, function, stretch.to);
  });

  const Node* input = selectedInput();
  shapeRow_->setVisible(input != nullptr);
  if (input)
    shape_->setText(input->output().shape.rank() > 0 ? qt(toString(input->output().shape)) : "");
}

}  // namespace grapnel
