#include <bit>

#include "core/tensorflow/ops/shape_rules.h"
#include "names/tensorflow.h"

namespace grapnel::shapes {
namespace {

Dim positiveOrUnknown(Dim value) { return value > 0 ? value : kUnknown; }

void setSparse(Inference& inference, Dim rank) {
  inference.set(0, {kUnknown, rank});
  inference.set(1, {kUnknown});
  inference.set(2, {rank});
}

}  // namespace

void decodeImage(Inference& inference) {
  inference.set(
      inference.node().is(op::DecodeGif)
          ? Shape{kUnknown, kUnknown, kUnknown, 3}
          : Shape{kUnknown, kUnknown, positiveOrUnknown(inference.node().integer(attr::channels))});
}

void decodeRaw(Inference& inference) { inference.set(joined(inference.shape(0), {kUnknown})); }

void decodeWav(Inference& inference) {
  inference.set({inference.node().integer(attr::desired_samples),
                 inference.node().integer(attr::desired_channels)});
  inference.set(1, Shape::scalar());
}

void spectrogram(Inference& inference) {
  const Dim window = inference.node().integer(attr::window_size);
  if (window <= 0 || window > std::numeric_limits<std::int32_t>::max()) return;
  const Dim slack = subtract(inference.shape(0)[0], window);
  const Dim frames = isKnown(slack) && slack < 0
                         ? 0
                         : add(floorDivide(slack, inference.node().integer(attr::stride)), 1);
  inference.set({inference.shape(0)[1], frames,
                 static_cast<Dim>(std::bit_ceil<std::uint64_t>(window) / 2 + 1)});
}

void cepstrum(Inference& inference) {
  inference.set({inference.shape(0)[0], inference.shape(0)[1],
                 inference.node().integer(attr::dct_coefficient_count)});
}

void parseExample(Inference& inference) {
  const Node& node = inference.node();
  const Shape batch = node.is(op::ParseExample) ? Shape{inference.shape(0)[0]} : inference.shape(0);
  const Dim sparseRank = joined(batch, {1}).rank();
  const auto& denseShapes = node.attribute<std::vector<Shape>>(attr::dense_shapes);
  const auto& arguments = node.op->signature.outputs;
  std::size_t dense = 0;
  int port = 0;
  for (const int argument : node.argumentIndices(arguments)) {
    const std::string& name = arguments[argument].name;
    Shape shape{kUnknown};
    if (name == "sparse_indices") shape = {kUnknown, sparseRank};
    if (name == "sparse_shapes") shape = {sparseRank};
    if (name == "dense_values")
      shape = dense < denseShapes.size() ? joined(batch, denseShapes[dense++]) : Shape();
    inference.set(port++, shape);
  }
}

void splitStrings(Inference& inference) { setSparse(inference, 2); }

void setOperation(Inference& inference) {
  setSparse(inference, unify(inference.shape(0), inference.shape(1)).rank());
}

void sparseReorder(Inference& inference) {
  inference.set(0, unify(Shape::ofRank(2), inference.shape(0)));
  inference.set(1, unify(Shape::ofRank(1), inference.shape(1)));
}

void sparseReshape(Inference& inference) {
  inference.set(0, {inference.shape(0)[0], inference.shape(2)[0]});
  inference.set(1, {inference.shape(2)[0]});
  const auto dims = inference.values(2);
  if (dims) inference.output(1).values = reshaped(inference.shapeFromValues(1), *dims).dims();
}

void unique(Inference& inference) {
  inference.setAll({kUnknown});
  inference.set(1, {inference.shape(0)[0]});
}

void suppressBoxes(Inference& inference) {
  inference.setAll({inference.node().attributeOr(attr::pad_to_max_output_size, false)
                        ? inference.scalar(2)
                        : kUnknown});
  if (inference.outputCount() > 1) inference.set(inference.outputCount() - 1, Shape::scalar());
}

}  // namespace grapnel::shapes
