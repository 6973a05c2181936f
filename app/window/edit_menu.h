#pragma once

#include "core/graph/model.h"
#include "passes/driver/hand_edit.h"

class QAction;
class QMenu;

namespace grapnel {

class EditController;

// Lists the hand edits that can be made at one place of a model. The others are grey, and say why.
class EditMenu {
 public:
  // `model` is the one that a new edit would meet.
  EditMenu(QMenu& menu, EditController& edits, Model model, int function)
      : menu_(menu), edits_(edits), model_(std::move(model)), function_(function) {}

  void addForNode(const Node& node);
  void addForEdge(const Node& reader, int input);
  void addForModel();

 private:
  using Action = HandEdit::Action;

  const Graph& graph() const { return model_.graph(function_); }
  HandEdit editOf(Action action, Port at) const;
  // Greys the entry where the edit cannot be made.
  bool offers(QAction& entry, Action action, Port at) const;
  void addAtOnce(QMenu& menu, const QString& text, Action action, Port at);
  void addWithText(QMenu& menu, const QString& text, Action action, Port at, const QString& prompt);
  void addBorder(const QString& text, Action action, const Node& node);
  void addBypass(const Node& node);
  void addRewire(QMenu& menu, const QString& text, const Node& reader, int input);
  void addInsert(const QString& text, Port after);
  void addAttributes(const Node& node);
  void addWeights(const Node& node);

  QMenu& menu_;
  EditController& edits_;
  Model model_;
  int function_;
};

}  // namespace grapnel
