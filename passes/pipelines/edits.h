#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/analysis/validate.h"
#include "core/history/history.h"
#include "core/progress.h"
#include "passes/driver/pipeline.h"

namespace grapnel {

// The `pass` of the steps that hand edits take, and the name of their report.
constexpr std::string_view kEditPass = "edit";

// Takes one step for each of its edits, in a history that has none yet. Fails on one that does not
// fit the model, and names it.
void replayEdits(History& history, const Pipeline& pipeline, const Progress& progress = {});

// What is wrong with the nodes that the edits up to `position` have changed, or given other inputs.
// It holds each against its declaration, and runs it on made-up values.
std::vector<Validator::Defect> defectsOfEdits(const History& history, int position,
                                              const Progress& progress = {});

// As files and the rules of steps spell it: "make-input". The second fails on any other name.
std::string_view nameOf(HandEdit::Action action);
HandEdit::Action actionNamed(std::string_view name);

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

// A JSON document with a version. The paths in it are relative to `folder`.
std::string editsToJson(const std::vector<HandEdit>& edits, const std::filesystem::path& folder);
// Fails where it is damaged, or of a later version.
std::vector<HandEdit> editsFromJson(std::string_view text, const std::filesystem::path& folder);

// Of a file with that document, or of a workspace, which has it under the key "edits".
std::vector<HandEdit> readEdits(const std::filesystem::path& path);

}  // namespace grapnel
