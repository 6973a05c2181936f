#include "app/window/edit_menu.h"

#include <QMenu>

#include "app/window/edit_controller.h"
#include "app/window/menus.h"
#include "core/analysis/weights.h"
#include "passes/pipelines/edits.h"
#include "views/text.h"

namespace grapnel {
namespace {

int listedInputs(const Node& node) { return std::min(node.inputCount(), kMostInMenu); }

QString describeInput(const Graph& graph, const Node& node, int input) {
  return menuText(node.inputName(input)) + ": " + menuText(graph.nameOf(node.inputs[input]));
}

void disable(QAction& entry, const std::string& why) {
  entry.setEnabled(false);
  entry.setToolTip(tooltip(why));
}

}  // namespace

HandEdit EditMenu::editOf(Action action, Port at) const {
  return editAt(model_, function_, at, action);
}

bool EditMenu::offers(QAction& entry, Action action, Port at) const {
  const std::string why = whyNotOffered(model_, function_, at, action);
  if (!why.empty()) disable(entry, why);
  return why.empty();
}

void EditMenu::addAtOnce(QMenu& menu, const QString& text, Action action, Port at) {
  if (QAction* entry = menu.addAction(text); offers(*entry, action, at))
    QObject::connect(entry, &QAction::triggered, &edits_,
                     [&edits = edits_, edit = editOf(action, at)] { edits.make(edit); });
}

void EditMenu::addWithText(QMenu& menu, const QString& text, Action action, Port at,
                           const QString& prompt) {
  if (QAction* entry = menu.addAction(text + "…"); offers(*entry, action, at))
    QObject::connect(entry, &QAction::triggered, &edits_,
                     [&edits = edits_, edit = editOf(action, at), prompt] {
                       edits.makeWithText(edit, {oneLine(edit.subject), prompt, qt(edit.value)});
                     });
}

void EditMenu::addForNode(const Node& node) {
  const Port first{node.id, 0};
  addBorder("Make It an Input", Action::MakeInput, node);
  addBorder("Make It an Output", Action::MakeOutput, node);
  menu_.addSeparator();
  addBypass(node);
  addAtOnce(menu_, "Delete It, and What Depends on It", Action::Delete, first);
  QMenu& inputs = addSubmenu(menu_, "Rewire an Input");
  if (offers(*inputs.menuAction(), Action::Rewire, first))
    for (int input = 0; input < listedInputs(node); ++input)
      addRewire(inputs, describeInput(graph(), node, input), node, input);
  addInsert("Insert a Node After It", first);
  menu_.addSeparator();
  addWithText(menu_, "Rename", Action::Rename, first, "The new name:");
  addAttributes(node);
  addWithText(menu_, "Set the Shape", Action::SetShape, first,
              "The sizes, with commas between them, and ? for one that is left open:");
  addWeights(node);
}

void EditMenu::addForEdge(const Node& reader, int input) {
  const Port tensor = reader.inputs[input];
  addAtOnce(menu_, "Make This Tensor an Input", Action::MakeInput, tensor);
  addAtOnce(menu_, "Make This Tensor an Output", Action::MakeOutput, tensor);
  menu_.addSeparator();
  addRewire(menu_, "Rewire This Edge", reader, input);
  addInsert("Insert a Node After This Tensor", tensor);
}

void EditMenu::addForModel() {
  if (std::ranges::none_of(model_.graph().nodes(),
                           [](const Node* node) { return node->is(Kind::Call); }))
    return;
  menu_.addAction("Inline the Calls, to Edit Across Them", &edits_,
                  [&edits = edits_] { edits.make({Action::InlineCalls}); });
}

void EditMenu::addBorder(const QString& text, Action action, const Node& node) {
  if (node.outputs.size() < 2) return addAtOnce(menu_, text, action, {node.id, 0});
  QMenu& outputs = addSubmenu(menu_, text);
  for (int index = 0; index < std::min<int>(std::ssize(node.outputs), kMostInMenu); ++index)
    addAtOnce(outputs, describeOutput(graph(), {node.id, index}), action, {node.id, index});
}

// It asks which input is to go on only where several carry data.
void EditMenu::addBypass(const Node& node) {
  const QString text = "Bypass It";
  std::vector<int> data;
  for (int input = 0; input < listedInputs(node); ++input)
    if (!weightBehind(graph(), node.inputs[input]) && graph().producer(node, input).isInFile())
      data.push_back(input);
  if (data.size() < 2) return addAtOnce(menu_, text, Action::Bypass, {node.id, 0});
  QMenu& inputs = addSubmenu(menu_, text);
  if (!offers(*inputs.menuAction(), Action::Bypass, {node.id, 0})) return;
  for (const int input : data) {
    HandEdit edit = editOf(Action::Bypass, {node.id, 0});
    edit.input = input;
    inputs.addAction("With " + describeInput(graph(), node, input), &edits_,
                     [&edits = edits_, edit] { edits.make(edit); });
  }
}

void EditMenu::addRewire(QMenu& menu, const QString& text, const Node& reader, int input) {
  QAction* entry = menu.addAction(text + "…");
  if (!offers(*entry, Action::Rewire, {reader.id, 0})) return;
  HandEdit edit = editOf(Action::Rewire, {reader.id, 0});
  edit.input = input;
  QObject::connect(entry, &QAction::triggered, &edits_,
                   [&edits = edits_, edit, reader] { edits.makeWithTensor(edit, reader); });
}

void EditMenu::addInsert(const QString& text, Port after) {
  QMenu& ops = addSubmenu(menu_, text);
  if (!offers(*ops.menuAction(), Action::Insert, after)) return;
  for (const InsertableOp& op : insertableOps(model_, function_, after)) {
    HandEdit edit = editOf(Action::Insert, after);
    edit.key = op.op;
    edit.value = op.example;
    QAction* entry = ops.addAction(
        qt(op.op) + (op.parameter.empty() ? "" : "…"), &edits_, [&edits = edits_, edit, op] {
          if (op.parameter.empty()) return edits.make(edit);
          edits.makeWithText(
              edit, {"Insert " + qt(op.op), "Its " + qt(op.parameter) + ":", qt(op.example)});
        });
    if (!op.whyNot.empty()) disable(*entry, op.whyNot);
  }
}

void EditMenu::addAttributes(const Node& node) {
  QMenu& attributes = addSubmenu(menu_, "Edit an Attribute");
  if (!offers(*attributes.menuAction(), Action::SetAttribute, {node.id, 0})) return;
  for (const EditableAttribute& attribute : editableAttributes(node)) {
    HandEdit edit = editOf(Action::SetAttribute, {node.id, 0});
    edit.key = attribute.name;
    ValueDialog::Question question{oneLine(node.name),
                                   oneLine(attribute.name) + ", " + qt(attribute.hint) + ":",
                                   qt(attribute.value)};
    for (const std::string& choice : attribute.choices) question.choices << qt(choice);
    attributes.addAction(menuText(attribute.name) + "…\t" + menuText(attribute.value), &edits_,
                         [&edits = edits_, edit, question] { edits.makeWithText(edit, question); });
  }
}

// The drawing folds weights into their reader, so its menu has them.
void EditMenu::addWeights(const Node& node) {
  std::vector<std::pair<QString, Port>> weights;
  if (weightBehind(graph(), {node.id, 0}))
    weights.emplace_back(menuText(node.name), Port{node.id, 0});
  for (int input = 0; input < listedInputs(node) && !weightBehind(graph(), {node.id, 0}); ++input)
    if (weightBehind(graph(), node.inputs[input]))
      weights.emplace_back(describeInput(graph(), node, input), node.inputs[input]);
  QMenu& typed = addSubmenu(menu_, "Type a Constant's Value");
  QMenu& loaded = addSubmenu(menu_, "Replace a Weight from .npy");
  for (const auto& [text, weight] : weights) {
    addWithText(typed, text, Action::SetValue, weight,
                "Its numbers, as in [1, -1], or one number that fills it:");
    if (QAction* entry = loaded.addAction(text + "…");
        offers(*entry, Action::ReplaceWeight, weight))
      QObject::connect(entry, &QAction::triggered, &edits_,
                       [&edits = edits_, edit = editOf(Action::ReplaceWeight, weight)] {
                         edits.makeWithArray(edit);
                       });
  }
  if (weights.empty())
    for (const QMenu* menu : {&typed, &loaded})
      disable(*menu->menuAction(), "It reads no constant and no stored variable.");
}

}  // namespace grapnel
