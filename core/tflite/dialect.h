#pragma once

#include "core/graph/dialect.h"

namespace grapnel::tflite {

const Dialect& dialect();
// Of a model whose tensors refer to each other in ways that a graph does not show.
const Dialect& frozenDialect();

// A node of a builtin op.
Blueprint make(OpName op, std::vector<Port> inputs, Attributes attributes = {});
Operand integers(int input, std::string_view name, const Dims& values);
// A constant that stands for real numbers.
Node quantizedConstant(const ConstantPtr& value, Quantization quantization);

extern const Format kFormat;

// Weights go after the FlatBuffer where the source had them there, or the model passes 2 GB.
std::vector<std::string> writeModel(const Model& model, const std::filesystem::path& path);

}  // namespace grapnel::tflite
