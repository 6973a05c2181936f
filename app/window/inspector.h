#pragma once

#include <QLineEdit>
#include <QTabWidget>

#include "app/window/document.h"
#include "app/window/navigator.h"
#include "views/panels/page.h"

class QFormLayout;

namespace grapnel {

// The pages about the selected node, the step and the model.
class Inspector : public QTabWidget {
  Q_OBJECT

 public:
  enum Tab : std::uint8_t { NodeTab, StepTab, ModelTab };

  Inspector(Document& document, const Navigator& navigator, const Overlay& overlay);

  void refresh();

 signals:
  void requested(grapnel::Request request, const QString& value);
  void noted(const std::string& node, const std::string& note);

 private:
  const Node* selectedNode() const;
  // Whether the user can say things about it that change the model.
  bool isAssumable(const Node* node) const;

  const Document& document_;
  const Navigator& navigator_;
  const Overlay& overlay_;
  Sheet* node_;
  Sheet* step_;
  Sheet* model_;
  QFormLayout* fields_;
  QLineEdit* shape_;
  QLineEdit* value_;
  QLineEdit* note_;
};

}  // namespace grapnel
