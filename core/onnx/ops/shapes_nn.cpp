#include "core/onnx/ops/departures.h"
#include "core/onnx/ops/shape_rules.h"

namespace grapnel::onnx::rules {

namespace {

void slideOver(Inference& inference, Dim channels) {
  const Graph& graph = inference.graph();
  const Node& node = inference.node();
  const std::optional<Slide> slide = specifiedSlideOf(graph, node);
  if (!slide) return inference.setAll(Shape::ofRank(inference.shape(0).rank()));
  const Shape front{inference.shape(0)[0], channels};
  if (departureAt(graph, node).empty() && !isInferredWrongly(graph, node))
    return inference.setAll(joined(front, slide->output));
  inference.setAll(joined(front, Shape::ofRank(std::ssize(slide->output))));
  for (int port = 0; port < inference.outputCount(); ++port)
    inference.output(port).presumeShape(joined(front, slide->output));
}

void moveBlocks(Inference& inference, Calculation onSpace, Calculation onDepth) {
  const Shape& x = inference.shape(0);
  const Dim block = inference.node().integer("blocksize");
  inference.set(
      {x[0], onDepth(x[1], multiply(block, block)), onSpace(x[2], block), onSpace(x[3], block)});
}

// Of two attributes, a node has one.
Dim countOf(const Node& node, std::string_view numbers, std::string_view texts) {
  return std::ssize(node.integers(numbers)) +
         std::ssize(node.attribute<std::vector<std::string>>(texts));
}

Dim rowsOf(const Shape& samples) { return samples.rank() == 1 ? 1 : samples[0]; }

}  // namespace

void convolution(Inference& inference) {
  const Node& node = inference.node();
  const Shape& filter = inference.shape(node.is("QLinearConv") ? 3 : 1);
  slideOver(inference,
            node.is("ConvTranspose") ? multiply(filter[1], node.integer("group")) : filter[0]);
}

void pool(Inference& inference) { slideOver(inference, inference.shape(0)[1]); }

void globalPool(Inference& inference) {
  const Shape& x = inference.shape(0);
  if (x.rank() >= 2) inference.set(joined(part(x, 0, 2), Dims(x.rank() - 2, 1)));
}

void batchNorm(Inference& inference) {
  inference.setAll(inference.shape(1));
  inference.set(inference.shape(0));
}

void layerNorm(Inference& inference) {
  const Shape& x = inference.shape(0);
  if (const auto axis = x.resolveAxis(inference.node().integer("axis")))
    inference.setAll(joined(part(x, 0, *axis), Dims(x.rank() - *axis, 1)));
  inference.set(x);
  for (int i = 1; i < inference.outputCount(); ++i)
    inference.output(i).dtype =
        inference.node().integer("stash_type") == 1 ? DType::Float32 : DType::BFloat16;
}

void resize(Inference& inference) {
  const std::optional<Stretching> stretching =
      specifiedStretchingOf(inference.graph(), inference.node());
  inference.set(stretching ? stretching->output : Shape::ofRank(inference.shape(0).rank()));
}

void depthToSpace(Inference& inference) { moveBlocks(inference, multiply, floorDivide); }

void spaceToDepth(Inference& inference) { moveBlocks(inference, floorDivide, multiply); }

void recurrent(Inference& inference) {
  const Node& node = inference.node();
  const Shape& x = inference.shape(0);
  const Dim directions = node.text("direction") == "bidirectional" ? 2 : 1;
  const Dim hidden =
      node.findAttribute("hidden_size") ? node.integer("hidden_size") : inference.shape(2)[2];
  const bool batchFirst = node.integer("layout") != 0;
  inference.setAll(batchFirst ? Shape{x[0], directions, hidden} : Shape{directions, x[1], hidden});
  inference.set(batchFirst ? Shape{x[0], x[1], directions, hidden}
                           : Shape{x[0], directions, x[1], hidden});
}

void attention(Inference& inference) {
  const Node& node = inference.node();
  const Shape& queries = inference.shape(0);
  const Dim width = inference.shape(2)[-1];
  inference.setAll(Shape::ofRank(4));
  inference.set(queries.with(-1, queries.rank() == 4
                                     ? width
                                     : multiply(floorDivide(width, node.integer("kv_num_heads")),
                                                node.integer("q_num_heads"))));
}

void spectrogram(Inference& inference) {
  const Shape& signal = inference.shape(0);
  const Dim length = hasInput(inference.graph(), inference.node(), 3) ? inference.scalar(3)
                                                                      : inference.shape(2)[0];
  inference.set(
      {signal[0], add(floorDivide(subtract(signal[1], length), inference.scalar(1)), 1),
       inference.node().integer("onesided") != 0 ? add(floorDivide(length, 2), 1) : length, 2});
}

void gridSample(Inference& inference) {
  inference.set(
      joined({inference.shape(0)[0], inference.shape(0)[1]}, part(inference.shape(1), 1, -1)));
}

void roiAlign(Inference& inference) {
  const Node& node = inference.node();
  inference.set({inference.shape(1)[0], inference.shape(0)[1], node.integer("output_height"),
                 node.integer("output_width")});
}

void suppressBoxes(Inference& inference) { inference.set({kUnknown, 3}); }

void encodeCategories(Inference& inference) {
  inference.set(
      joined(inference.shape(0), {countOf(inference.node(), "cats_int64s", "cats_strings")}));
}

void classify(Inference& inference) {
  const Node& node = inference.node();
  const Dim rows = rowsOf(inference.shape(0));
  const Dim classes = countOf(node, "classlabels_ints", "classlabels_strings") +
                      std::ssize(node.integers("classlabels_int64s"));
  inference.output().dtype = node.attribute<std::vector<std::string>>("classlabels_strings").empty()
                                 ? DType::Int64
                                 : DType::String;
  inference.set({rows});
  inference.set(1, {rows, node.is("SVMClassifier") || classes < 2 ? kUnknown : classes});
}

void regress(Inference& inference) {
  const Dim targets = inference.node().integer("n_targets") + inference.node().integer("targets");
  inference.set({rowsOf(inference.shape(0)), targets > 0 ? targets : kUnknown});
}

}  // namespace grapnel::onnx::rules
