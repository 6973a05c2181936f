#pragma once

#include <string>
#include <vector>

#include "core/history/history.h"
#include "core/progress.h"
#include "passes/driver/hand_edit.h"

namespace grapnel {

// The `pass` of the steps that hand edits take, and the name of their report.
constexpr std::string_view kEditPass = "edit";

// Takes one step for each, in a history that has none yet. Fails on one that does not fit the
// model, and names it.
void replayEdits(History& history, const std::vector<HandEdit>& edits,
                 const Progress& progress = {});

// "Delete conv1", "Set strides of conv1 to [1, 2, 2, 1]".
std::string describe(const HandEdit& edit);

// What follows takes the model that a new edit would meet: `History::edited()`.

// A sentence on why this kind of edit cannot be made at this output of a node, whatever its
// details; empty if it can. Quick enough for a menu.
std::string whyNotOffered(const Model& model, int function, Port at, HandEdit::Action action);
// The edit of that kind there, with its details as they are now, for the user to change.
HandEdit editAt(const Model& model, int function, Port at, HandEdit::Action action);
// Tries the edit, which infers the whole model's shapes. Empty if it fits.
std::string whyNotFitting(const Model& model, const HandEdit& edit);

struct EditableAttribute {
  std::string name;
  // As `HandEdit::value` takes it. Empty for an optional one that the node does not have.
  std::string value;
  // What to type: "a list of integers".
  std::string hint;
  // If not empty, the only values that it may have.
  std::vector<std::string> choices;
};
std::vector<EditableAttribute> editableAttributes(const Node& node);

struct InsertableOp {
  // As `HandEdit::key` takes it.
  std::string op;
  // What `HandEdit::value` means for it, as "permutation", and one that fits this tensor. Both are
  // empty for an op with no parameter.
  std::string parameter;
  std::string example;
  // Why it cannot follow this tensor; empty if it can.
  std::string whyNot;
};
std::vector<InsertableOp> insertableOps(const Model& model, int function, Port after);

}  // namespace grapnel
