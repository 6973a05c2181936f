// A parameter by its name, which one opset has as an attribute and the next as an input.
#pragma once

#include "core/ops/reading.h"
#include "names/onnx.h"

namespace grapnel::onnx {

// Where the signature lists that input; −1 where it has none of that name.
int inputIndex(const Node& node, AttributeName name);
bool hasParameter(const Reading& at, AttributeName name);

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
