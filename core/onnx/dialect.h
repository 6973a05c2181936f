#pragma once

#include "core/graph/dialect.h"

namespace grapnel::onnx {

// There is one for each opset of the default domain.
const Dialect& dialectOf(int opset);
int opsetOf(const Dialect& dialect);

// A node of the default domain, at the version that the dialect has.
Blueprint make(const Dialect& dialect, OpName op, std::vector<Port> inputs,
               Attributes attributes = {});

extern const Format kFormat;

// With external data, where the source had some or the model passes 2 GB: in PATH.data, or in
// PATH.2.data and so on where other data has that name.
std::vector<std::string> writeModel(const Model& model, const std::filesystem::path& path);

}  // namespace grapnel::onnx
