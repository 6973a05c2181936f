// The parameters that meanings are made of. A file may keep each as an attribute or as an input,
// and only a run may tell its value.
#pragma once

#include <optional>

#include "core/graph/node.h"
#include "kernels/window.h"

namespace grapnel {

// Where a node keeps a parameter, so that a rule can change it. With no name, its op has no choice.
struct ParameterSlot {
  std::string_view name;
  // −1 for an attribute.
  int input = -1;
  DType dtype = DType::Int64;
};

// A dimension, which counts from the end if it is negative.
struct Axis {
  Dim value = kUnknown;
  ParameterSlot slot;
};

struct Integers {
  // Unset where not even their number is known. Items may be unknown.
  std::optional<Dims> values;
  // The input that holds them, if one does.
  std::optional<Port> tensor;
  ParameterSlot slot;

  // Unset unless each of them is known.
  std::optional<Dims> known() const { return values && allKnown(*values) ? values : std::nullopt; }
  // For a list of one.
  Dim single() const { return values && values->size() == 1 ? values->front() : kUnknown; }
  Shape asShape() const { return values ? Shape(*values) : Shape(); }
};

// A tensor of any type. With neither part, it is left out.
struct Value {
  std::optional<Port> tensor;
  ConstantPtr constant;

  static Value of(double number, DType dtype = DType::Float32) {
    return {.constant = Constant::of(Tensor::filled(dtype, {}, number))};
  }
  explicit operator bool() const { return tensor || constant; }
  // Unset unless it is one constant number.
  std::optional<double> number() const {
    if (!constant || !isNumeric(constant->dtype) || constant->shape.elements() != 1)
      return std::nullopt;
    return constant->dense().toDoubles()[0];
  }
};

// The Same kinds pad so that a window starts at each stride, with an odd element after or before.
enum class Padding : std::uint8_t { Explicit, SameUpper, SameLower };

// A window on its way over one input. Any of its numbers may be unknown.
struct Slide : Window {
  Padding padding = Padding::Explicit;
  // Whether a last window counts that reaches past the padding.
  bool roundsUp = false;
  // The spatial sizes of the result.
  Dims output;

  // From a window's first element to its last.
  Dim reach(int item) const { return multiply(subtract(size[item], 1), dilations[item]); }
  // What this many windows span, from the first element of the first to the last of the last.
  Dim span(int item, Dim windows) const {
    return add(multiply(subtract(windows, 1), strides[item]), add(reach(item), 1));
  }
  bool pads() const { return padBefore != Dims(size.size()) || padAfter != padBefore; }
};

// The elements that a slice takes along one dimension of its input.
struct SliceRange {
  Dim start = 0;
  Dim stride = 1;
  Dim count = kUnknown;
};

}  // namespace grapnel
