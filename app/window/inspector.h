#pragma once

#include <QLineEdit>
#include <QTabWidget>

#include "app/window/document.h"
#include "app/window/stage.h"
#include "views/panels/page.h"

namespace grapnel {

// The pages about the selected node, the step and the model.
class Inspector : public QTabWidget {
  Q_OBJECT

 public:
  enum Tab : std::uint8_t { NodeTab, StepTab, ModelTab };

  Inspector(Document& document, const Stage& stage, const Overlay& overlay);

  void refresh();

 signals:
  void requested(grapnel::Request request, const QString& value);

 private:
  const Node* selectedInput() const;

  const Document& document_;
  const Stage& stage_;
  const Overlay& overlay_;
  Sheet* node_;
  Sheet* step_;
  Sheet* model_;
  QWidget* shapeRow_;
  QLineEdit* shape_;
};

}  // namespace grapnel
