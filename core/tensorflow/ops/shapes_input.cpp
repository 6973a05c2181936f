#include <bit>

#include "core/tensorflow/ops/shape_rules.h"

namespace grapnel::shapes {
namespace {

Dim positiveOrUnknown(Dim value) { return value > 0 ? value : kUnknown; }

void setSparse(Inference& at, Dim rank) {
  at.set(0, {kUnknown, rank});
  at.set(1, {kUnknown});
  at.set(2, {rank});
}

}  // namespace

void decodeImage(Inference& at) {
  at.set(at.node().is("DecodeGif")
             ? Shape{kUnknown, kUnknown, kUnknown, 3}
             : Shape{kUnknown, kUnknown, positiveOrUnknown(at.node().integer("channels"))});
}

void decodeRaw(Inference& at) { at.set(joined(at.shape(0), {kUnknown})); }

void decodeWav(Inference& at) {
  at.set({at.node().integer("desired_samples"), at.node().integer("desired_channels")});
  at.set(1, Shape::scalar());
}

void spectrogram(Inference& at) {
  const Dim window = at.node().integer("window_size");
  if (window <= 0 || window > std::numeric_limits<std::int32_t>::max()) return;
  const Dim slack = subtract(at.shape(0)[0], window);
  const Dim frames =
      isKnown(slack) && slack < 0 ? 0 : add(floorDivide(slack, at.node().integer("stride")), 1);
  at.set({at.shape(0)[1], frames, static_cast<Dim>(std::bit_ceil<std::uint64_t>(window) / 2 + 1)});
}

void cepstrum(Inference& at) {
  at.set({at.shape(0)[0], at.shape(0)[1], at.node().integer("dct_coefficient_count")});
}

void parseExample(Inference& at) {
  const Node& node = at.node();
  const Shape batch = node.is("ParseExample") ? Shape{at.shape(0)[0]} : at.shape(0);
  const Dim sparseRank = joined(batch, {1}).rank();
  const auto& denseShapes = node.attribute<std::vector<Shape>>("dense_shapes");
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
    at.set(port++, shape);
  }
}

void splitStrings(Inference& at) { setSparse(at, 2); }

void setOperation(Inference& at) { setSparse(at, unify(at.shape(0), at.shape(1)).rank()); }

void sparseReorder(Inference& at) {
  at.set(0, unify(Shape::ofRank(2), at.shape(0)));
  at.set(1, unify(Shape::ofRank(1), at.shape(1)));
}

void sparseReshape(Inference& at) {
  at.set(0, {at.shape(0)[0], at.shape(2)[0]});
  at.set(1, {at.shape(2)[0]});
  const auto dims = at.values(2);
  if (dims) at.output(1).values = reshaped(at.shapeFromValues(1), *dims).dims();
}

void unique(Inference& at) {
  at.setAll({kUnknown});
  at.set(1, {at.shape(0)[0]});
}

void suppressBoxes(Inference& at) {
  at.setAll({at.node().flag("pad_to_max_output_size") ? at.scalar(2) : kUnknown});
  if (at.outputCount() > 1) at.set(at.outputCount() - 1, Shape::scalar());
}

}  // namespace grapnel::shapes
