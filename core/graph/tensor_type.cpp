#include "core/graph/tensor_type.h"

#include <fmt/format.h>

#include "core/graph/transformed.h"

namespace grapnel {

void TensorType::presume(TensorType likely) {
  presumption.reset();
  likely.presumption.reset();
  if (likely != *this) presumption = {std::make_shared<const TensorType>(std::move(likely))};
}

void TensorType::presumeShape(const Shape& likely) {
  TensorType type = presumed();
  type.shape = unify(type.shape, likely);
  presume(std::move(type));
}

double TensorType::bytes() const {
  return presumed().shape.leastElements() * static_cast<double>(byteSize(dtype));
}

TensorType withSizes(TensorType type, const std::function<Dim(Dim)>& change) {
  if (type.shape.hasRank()) type.shape = transformed(type.shape.dims(), change);
  if (type.values) type.values = transformed(*type.values, change);
  for (TensorType& content : type.contents) content = withSizes(std::move(content), change);
  if (type.presumption) type.presume(withSizes(*type.presumption, change));
  return type;
}

TensorType either(const TensorType& a, const TensorType& b) {
  TensorType type;
  type.shape = either(a.shape, b.shape);
  if (a.dtype == b.dtype) type.dtype = a.dtype;
  if (a.layout == b.layout) type.layout = a.layout;
  if (a.values == b.values) type.values = a.values;
  if (a.contents == b.contents) type.contents = a.contents;
  if (a.stored == b.stored) type.stored = a.stored;
  if (a.quantization == b.quantization) type.quantization = a.quantization;
  if (a.presumption || b.presumption) type.presume(either(a.presumed(), b.presumed()));
  return type;
}

std::string toString(const Quantization& quantization) {
  if (quantization.scales.size() != 1) return "per channel";
  const Dim zero = quantization.zeroPoints.at(0);
  if (zero == 0) return fmt::format("{:.3g}·q", quantization.scales[0]);
  return fmt::format("{:.3g}·(q {} {})", quantization.scales[0], zero < 0 ? "+" : "−",
                     std::abs(static_cast<double>(zero)));
}

std::string toString(const TensorType& type) {
  if (type.presumption) return toString(type.presumed());
  std::string text(toString(type.dtype));
  if (type.layout != Layout::Unknown)
    text.append(" ").append(toString(type.layout, type.shape.rank()));
  text += " " + toString(type.shape);
  return type.quantization ? text + ", " + toString(*type.quantization) : text;
}

}  // namespace grapnel
