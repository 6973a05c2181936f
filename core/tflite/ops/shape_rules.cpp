#include "core/tflite/ops/shape_rules.h"

#include <fmt/format.h>

#include "core/ops/inference.h"
#include "core/tflite/ops/ops.h"

namespace grapnel::tflite {

Slide slideOf(const Shape& filter, const Node& node) {
  const bool isVolume = node.op->name.starts_with("CONV_3D");
  Slide slide;
  // A filter of two spatial dimensions has them after its first, and one of three in front.
  for (Dim axis = isVolume ? 0 : 1; const char letter : std::string_view(isVolume ? "dhw" : "hw")) {
    const std::string dilation = fmt::format("dilation_{}_factor", letter);
    slide.size.push_back(node.op->category == Category::Pooling
                             ? node.integer(letter == 'h' ? "filter_height" : "filter_width")
                             : filter[axis++]);
    slide.strides.push_back(node.integer(fmt::format("stride_{}", letter)));
    slide.dilations.push_back(node.findAttribute(dilation) ? node.integer(dilation) : 1);
  }
  return slide;
}

namespace rules {

void input(Inference& inference) { inference.set(inference.node().attribute<Shape>("shape")); }

// During a conversion, ONNX's nodes read their parameters from it.
void constant(Inference& inference) {
  shapes::constant(inference);
  inference.output().stored = inference.node().value();
}

void convolution(Inference& inference) {
  const Node& node = inference.node();
  const Slide slide = slideOf(inference.graph(), node);
  Dims dims{inference.shape(0)[0]};
  for (Dim axis = 0; axis < std::ssize(slide.size); ++axis) {
    const Dim reach = node.text("padding") == "SAME"
                          ? 0
                          : multiply(subtract(slide.size[axis], 1), slide.dilations[axis]);
    dims.push_back(ceilDivide(subtract(inference.shape(0)[axis + 1], reach), slide.strides[axis]));
  }
  dims.push_back(inference.shape(1)[node.is("CONV_2D") ? 0 : -1]);
  inference.set(dims);
}

void transposedConvolution(Inference& inference) { inference.set(inference.shapeFromValues(0)); }

void fullyConnected(Inference& inference) {
  const Shape& weights = inference.shape(1);
  const Shape rows = inference.node().flag("keep_num_dims")
                         ? inference.shape(0)
                         : shapes::reshaped(inference.shape(0), {-1, weights[1]});
  inference.set(rows.with(-1, weights[0]));
}

void broadcasting(Inference& inference) {
  inference.set(broadcast(inference.shape(0), inference.shape(1)));
}

void concatenation(Inference& inference) {
  shapes::concatenate(inference, 0, inference.inputCount(), inference.node().integer("axis"));
}

void gather(Inference& inference) {
  const Node& node = inference.node();
  const Dim batch = node.integer("batch_dims");
  inference.set(shapes::gathered(inference.shape(0), inference.shape(1), node.integer("axis"),
                                 batch < 0 ? batch + inference.shape(1).rank() : batch));
  const std::optional<Dims>& values = inference.input(0).values;
  std::optional<Dims> taken = inference.input(1).values;
  if (!values || !taken || inference.shape(0).rank() != 1) return;
  for (Dim& index : *taken) index = shapes::valueAt(*values, index);
  inference.setValues(std::move(taken));
}

}  // namespace rules

}  // namespace grapnel::tflite
