#include "core/graph/tensor_type.h"

namespace grapnel {

double TensorType::bytes() const {
  return shape.leastElements() * static_cast<double>(byteSize(dtype));
}

TensorType either(const TensorType& a, const TensorType& b) {
  TensorType type;
  type.shape = either(a.shape, b.shape);
  if (a.dtype == b.dtype) type.dtype = a.dtype;
  if (a.layout == b.layout) type.layout = a.layout;
  if (a.values == b.values) type.values = a.values;
  if (a.contents == b.contents) type.contents = a.contents;
  if (a.stored == b.stored) type.stored = a.stored;
  return type;
}

std::string toString(const TensorType& type) {
  std::string text(toString(type.dtype));
  if (type.layout != Layout::Unknown)
    text.append(" ").append(toString(type.layout, type.shape.rank()));
  return text + " " + toString(type.shape);
}

}  // namespace grapnel
