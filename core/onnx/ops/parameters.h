// A parameter by its name, which one opset has as an attribute and the next as an input.
#pragma once

#include <map>

#include "core/ops/reading.h"
#include "names/onnx.h"

namespace grapnel::onnx {

// Where the signature lists that input; −1 where it has none of that name.
int inputIndex(const Node& node, AttributeName name);
bool hasParameter(const Reading& at, AttributeName name);

// Of a switch that only some ops, or some versions, have.
inline bool isOn(const Reading& at, AttributeName name) { return at.node.integerOr(name, 0) != 0; }
inline Dims listOf(const Reading& at, AttributeName name) {
  return at.node.attributeOr(name, Dims());
}
inline std::string wordOf(const Reading& at, AttributeName name) {
  return at.node.attributeOr(name, std::string());
}

template <class T>
T chosenBy(const std::string& word, const std::map<std::string_view, T>& choices,
           const T& otherwise) {
  const auto found = choices.find(word);
  return found == choices.end() ? otherwise : found->second;
}

// Each is empty where the parameter is left out.
Integers integersOf(const Reading& at, AttributeName name);
Value valueOf(const Reading& at, AttributeName name);
// Also where only a run tells.
std::optional<std::vector<double>> realsOf(const Reading& at, AttributeName name);

// The dimensions of the first input that `axes` names, counted from the front; all of them where it
// is left out. Empty where they are not known, or not there.
std::optional<Dims> namedAxes(const Reading& at);

// Sets a list of integers, wherever this version of the op takes it. No input before it may be
// missing.
void setIntegers(Blueprint& blueprint, AttributeName name, const Dims& values);

}  // namespace grapnel::onnx
