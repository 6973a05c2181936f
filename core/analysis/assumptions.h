#pragma once

#include "core/graph/model.h"

namespace grapnel {

// What a user can say about a model's inputs. Each infers what follows, and fails where the name
// or the value does not fit.

void setInputShape(Model& model, std::string_view name, const Shape& shape);
// Makes the tensor a Placeholder, and drops what fed nothing else.
void cutAt(Model& model, std::string_view tensor);
// Makes the tensor a constant. `value` is true, false, a number that fills it, or a list of them.
void fixValue(Model& model, std::string_view tensor, std::string_view value);

}  // namespace grapnel
