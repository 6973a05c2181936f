#pragma once

#include <string>

#include "core/analysis/assumptions.h"
#include "passes/driver/hand_edit.h"
#include "passes/pipelines/edits/editor.h"

// Two functions for each kind of hand edit. The first gives a sentence on why it cannot be made at
// a site, or else nothing. The second makes it where the first allows that, and gives the reason
// for its step; it fails on details that do not fit. The site shows the model as it was.
namespace grapnel::editing {

// In borders.cpp.
std::string whyNoInput(const Site& site);
std::string makeInput(Editor& editor, const Site& site, const HandEdit& edit);
std::string whyNoOutput(const Site& site);
std::string makeOutput(Editor& editor, const Site& site, const HandEdit& edit);
std::string whyNoShape(const Site& site);
std::string setShape(Editor& editor, const Site& site, const HandEdit& edit);
std::string whyNotRenamed(const Site& site);
std::string rename(Editor& editor, const Site& site, const HandEdit& edit);

// In wiring.cpp.
std::string whyNotDeleted(const Site& site);
std::string deleteNode(Editor& editor, const Site& site, const HandEdit& edit);
std::string whyNotBypassed(const Site& site);
std::string bypass(Editor& editor, const Site& site, const HandEdit& edit);
std::string whyNotRewired(const Site& site);
std::string rewire(Editor& editor, const Site& site, const HandEdit& edit);
std::string whyNotInlined(const Site& site);
std::string inlineCalls(Editor& editor, const Site& site, const HandEdit& edit);

// In insertion.cpp.
std::string whyNoInsertion(const Site& site);
std::string insert(Editor& editor, const Site& site, const HandEdit& edit);

// In attributes.cpp.
std::string whyNoAttribute(const Site& site);
std::string setAttribute(Editor& editor, const Site& site, const HandEdit& edit);

// In weights.cpp.
std::string whyNoWeight(const Site& site);
std::string setValue(Editor& editor, const Site& site, const HandEdit& edit);
std::string replaceWeight(Editor& editor, const Site& site, const HandEdit& edit);

// What these share.

// Whether each run of a TensorFlow 1 loop gives the tensor anew.
bool isInLoop(const Graph& graph, Port tensor);
// A sentence on a variable, a handle or a node with no output; empty for a tensor of values.
std::string whyNoTensor(const Site& site);
// As an edit's `value` spells it; empty for a weight that is too large to type.
std::string spellWeight(const Site& site);
// Fails on a name that no type has.
DType parseType(const std::string& name);

template <class Number>
std::vector<Number> parseNumbers(const std::string& text, DType dtype) {
  const Constant values = parseValues(text, dtype);
  const auto* first = reinterpret_cast<const Number*>(values.bytes.data());
  return {first, first + values.storedElements()};
}

}  // namespace grapnel::editing
