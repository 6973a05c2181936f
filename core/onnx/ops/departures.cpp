// Where ONNX Runtime does not do what ONNX specifies. No result can be right for both, so such a
// node is not run, folded, merged or converted.
#include <algorithm>
#include <limits>

#include "core/onnx/ops/table.h"
#include "core/ops/families.h"
#include "names/onnx.h"

namespace grapnel::onnx {

namespace {

std::string departureAtSlice(const meaning::Slice::Bounds& bounds) {
  const Dims ends = bounds.ends.values.value_or(Dims());
  const Dims steps = bounds.steps.values.value_or(Dims());
  for (std::size_t i = 0; i < std::min(ends.size(), steps.size()); ++i)
    if (steps[i] < 0 && (ends[i] == std::numeric_limits<std::int32_t>::max() ||
                         ends[i] == std::numeric_limits<Dim>::max()))
      return "it steps backwards to the largest integer, which takes nothing by ONNX's "
             "specification, and all in ONNX Runtime";
  return "";
}

std::string departureAtResize(const meaning::Resize& resize, const Shape& x) {
  const auto stretches = [](double scale) { return scale != 1 && scale != 0; };
  const auto& method = std::get<Stretching>(resize.method);
  if (method.coordinates == Stretching::Coordinates::Cropped &&
      (!resize.sizes || resize.result == x))
    return "it crops without naming new sizes, where ONNX Runtime does not follow the "
           "specification";
  if (resize.result != x || std::ranges::none_of(method.scales, stretches)) return "";
  return "its scales are too near 1 to change a size, and ONNX Runtime then ignores them";
}

std::string departureAtTransposed(const Slide& slide, const Node& node) {
  const Shape extra = node.attributeOr(attr::output_padding, Dims());
  for (int item = 0;
       item < slide.dimensions() && node.attributeOr(attr::output_shape, Dims()).empty(); ++item)
    if (const Dim span = add(slide.span(item, 1), std::max<Dim>(extra[item], 0));
        isKnown(span) && span < slide.strides[item])
      return "its filter is smaller than its stride, where ONNX Runtime gives a smaller result "
             "than auto_pad specifies";
  return "";
}

std::string departureAtWindow(const Slide& slide, const Shape& x, bool pools) {
  for (int item = 0; item < slide.dimensions(); ++item) {
    if (pools && slide.size[item] > 1 && slide.dilations[item] > 1)
      return "ONNX Runtime works out its auto_pad as if it had no dilations";
    const Dim size = x[slide.axisOf(item)];
    const Dim stride = std::max<Dim>(slide.strides[item], 1);
    // How many elements lie past the last window; for an open size, how many may.
    const Dim leftOver = subtract(size > 0 ? (size - 1) % stride + 1 : stride, slide.span(item, 1));
    if (leftOver >= (pools ? 2 : 3))
      return "its window is smaller than its stride, where ONNX Runtime's auto_pad skips elements "
             "at the start";
  }
  return "";
}

// ONNX's own shape inference, on which ONNX Runtime's optimizer relies, counts a window that starts
// past the data. Version 22 mends that.
bool isInferredWrongly(const Graph& graph, const Node& node) {
  if (node.integerOr(attr::ceil_mode, 0) == 0 || node.op->version >= 22) return false;
  const Meaning read = meaningOf(graph, node);
  const auto* pool = read.get<meaning::Pool>();
  for (int item = 0; pool && item < pool->slide.dimensions(); ++item) {
    const Slide& slide = pool->slide;
    const Dim padded = add(graph.typeOf(pool->x).shape[slide.axisOf(item)],
                           add(slide.padBefore[item], slide.padAfter[item]));
    const Dim inferred =
        add(ceilDivide(subtract(padded, slide.span(item, 1)), slide.strides[item]), 1);
    if (isKnown(inferred) && inferred != slide.output[item]) return true;
  }
  return false;
}

}  // namespace

std::string departureAt(const Graph& graph, const Node& node) {
  if (node.is(op::Col2Im) && graph.inputType(node, 1).shape == Shape{1})
    return "it has one spatial dimension, where ONNX Runtime mixes up the channels";
  if (!node.isAnyOf({op::Resize, op::Slice, op::Upsample}) &&
      !node.attributeOr(attr::auto_pad, std::string()).starts_with("SAME"))
    return "";
  const Meaning read = meaningOf(graph, node);
  const Shape& x = graph.inputType(node, 0).shape;
  if (const auto* slice = read.get<meaning::Slice>(); slice && slice->bounds)
    return departureAtSlice(*slice->bounds);
  if (const auto* resize = read.get<meaning::Resize>()) return departureAtResize(*resize, x);
  if (const auto* pool = read.get<meaning::Pool>())
    return departureAtWindow(pool->slide, x, /*pools=*/true);
  const auto* convolution = read.get<meaning::Convolution>();
  if (!convolution) return "";
  return convolution->transposed ? departureAtTransposed(convolution->slide, node)
                                 : departureAtWindow(convolution->slide, x, /*pools=*/false);
}

void inferAgreedSizes(Inference& inference) {
  const Node& node = inference.node();
  inferMeaning(inference);
  if (departureAt(inference.graph(), node).empty() && !isInferredWrongly(inference.graph(), node))
    return;
  if (node.is(op::Slice)) {
    inference.setValues(std::nullopt);
    return inference.set(Shape::ofRank(inference.shape(0).rank()));
  }
  for (int port = 0; port < inference.outputCount(); ++port) {
    TensorType& result = inference.output(port);
    const Shape specified = result.shape;
    result.shape =
        shapes::joined(shapes::part(specified, 0, 2), Shape::ofRank(specified.rank() - 2));
    result.presumeShape(specified);
  }
}

}  // namespace grapnel::onnx
