#pragma once

#include "core/graph/model.h"

namespace grapnel {

// What a user can say about a model's borders. Each infers what follows, and fails where the name
// or the value does not fit.

void setInputShape(Model& model, std::string_view name, const Shape& shape);
void setInputShape(Model& model, Port port, const Shape& shape);
// Makes the tensor a Placeholder, and drops what fed nothing else.
void cutAt(Model& model, std::string_view tensor);
void cutAt(Model& model, Port port);
// Makes the tensor a constant. `value` is true, false, a number that fills it, or a list of them.
void fixValue(Model& model, std::string_view tensor, std::string_view value);
// All three, as --input, --input-shape and --set take them.
void assume(Model& model, const std::vector<std::string>& inputs,
            const std::vector<std::string>& shapes, const std::vector<std::string>& values);

// Numbers, or true and false, between commas or spaces. The result has no shape yet.
Constant parseValues(std::string_view text, DType dtype);
// "1,224,224,3", with ?, None or -1 for an open size.
Shape parseShape(std::string_view text);
std::string spellShape(const Shape& shape);

// For a format that names its tensors: makes these the outputs, each behind a node of the op
// `result`.
void declareResults(Model& model, const std::vector<std::string>& tensors, const Op& result);

}  // namespace grapnel
