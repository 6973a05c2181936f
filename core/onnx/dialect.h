#pragma once

#include "core/graph/dialect.h"

namespace grapnel::onnx {

// There is one for each opset of the default domain.
const Dialect& dialectOf(int opset);
int opsetOf(const Dialect& dialect);

// A node of the default domain, at the version that the dialect has.
Blueprint make(const Dialect& dialect, OpName op, std::vector<Port> inputs,
               Attributes attributes = {});

}  // namespace grapnel::onnx
