#include "core/onnx/ops/departures.h"

#include <limits>

#include "core/onnx/ops/parameters.h"

namespace grapnel::onnx {

namespace {

bool padsItself(const Node& node) { return node.text("auto_pad").starts_with("SAME"); }

std::string departureAtSlice(const Graph& graph, const Node& node) {
  const std::optional<Dims> ends = integersOf(graph, node, "ends");
  const std::optional<Dims> steps = integersOf(graph, node, "steps");
  for (std::size_t i = 0; ends && steps && i < std::min(ends->size(), steps->size()); ++i)
    if ((*steps)[i] < 0 && ((*ends)[i] == std::numeric_limits<std::int32_t>::max() ||
                            (*ends)[i] == std::numeric_limits<Dim>::max()))
      return "it steps backwards to the largest integer, which takes nothing by ONNX's "
             "specification, and all in ONNX Runtime";
  return "";
}

std::string departureAtResize(const Graph& graph, const Node& node) {
  const std::optional<Stretching> stretching = specifiedStretchingOf(graph, node);
  const Shape& input = graph.inputType(node, 0).shape;
  const auto stretches = [](double scale) { return scale != 1 && scale != 0; };
  if (!stretching || stretching->output != input.dims() ||
      std::ranges::none_of(stretching->scales, stretches))
    return "";
  return "its scales are too near 1 to change a size, and ONNX Runtime then ignores them";
}

Dim reachOf(const Slide& slide, std::size_t axis) {
  return add(multiply(subtract(slide.size[axis], 1), slide.dilations[axis]), 1);
}

// How many elements lie past the last window; for an open size, how many may.
Dim leftOver(const Slide& slide, std::size_t axis, Dim input) {
  const Dim stride = slide.strides[axis];
  return subtract(input > 0 ? (input - 1) % stride + 1 : stride, reachOf(slide, axis));
}

std::string departureAtWindow(const Graph& graph, const Node& node) {
  const std::optional<Slide> slide = specifiedSlideOf(graph, node);
  const bool pools = node.op->category == Category::Pooling;
  for (std::size_t axis = 0; slide && axis < slide->size.size(); ++axis) {
    if (node.is("ConvTranspose")) {
      const Dim extra =
          std::max<Dim>(Shape(node.integers("output_padding"))[static_cast<Dim>(axis)], 0);
      if (const Dim reach = add(reachOf(*slide, axis), extra);
          node.integers("output_shape").empty() && isKnown(reach) && reach < slide->strides[axis])
        return "its filter is smaller than its stride, where ONNX Runtime gives a smaller result "
               "than auto_pad specifies";
      continue;
    }
    if (pools && slide->size[axis] > 1 && slide->dilations[axis] > 1)
      return "ONNX Runtime works out its auto_pad as if it had no dilations";
    const Dim input = graph.inputType(node, 0).shape[static_cast<Dim>(axis) + 2];
    if (leftOver(*slide, axis, input) >= (pools ? 2 : 3))
      return "its window is smaller than its stride, where ONNX Runtime's auto_pad skips elements "
             "at the start";
  }
  return "";
}

}  // namespace

std::string departureAt(const Graph& graph, const Node& node) {
  if (node.is("Slice")) return departureAtSlice(graph, node);
  if (node.is("Resize") || node.is("Upsample")) return departureAtResize(graph, node);
  return padsItself(node) ? departureAtWindow(graph, node) : "";
}

bool isInferredWrongly(const Graph& graph, const Node& pool) {
  // From this version on, a window that starts past the data does not count there either.
  constexpr int kMended = 22;
  const std::optional<Slide> slide = pool.integer("ceil_mode") != 0 && pool.op->version < kMended
                                         ? slideOf(graph, pool)
                                         : std::nullopt;
  for (std::size_t axis = 0; slide && axis < slide->size.size(); ++axis) {
    const Dim padded = add(graph.inputType(pool, 0).shape[static_cast<Dim>(axis) + 2],
                           add(slide->pads.before[axis], slide->pads.after[axis]));
    const Dim inferred =
        add(ceilDivide(subtract(padded, reachOf(*slide, axis)), slide->strides[axis]), 1);
    if (isKnown(inferred) && inferred != slide->output[axis]) return true;
  }
  return false;
}

}  // namespace grapnel::onnx
