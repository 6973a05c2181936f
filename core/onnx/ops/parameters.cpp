#include "core/onnx/ops/parameters.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/onnx/ops/departures.h"
#include "kernels/error.h"

namespace grapnel::onnx {

namespace {

// Past this, an end of a slice means the end of the dimension.
constexpr Dim kEndless = std::numeric_limits<std::int32_t>::max();
constexpr Dim kLargestWindow = 1 << 24;

const Constant* smallConstant(const TensorType& type) {
  return type.stored && isNumeric(type.dtype) && type.shape.isComplete() &&
                 type.shape.elements() <= kMaxPorts
             ? type.stored.get()
             : nullptr;
}

SliceRange rangeWithin(Dim size, Dim start, Dim end, Dim step) {
  if (!isKnown(step) || step == 0) return {kUnknown, kUnknown, kUnknown};
  if (start == 0 && step == 1 && (end >= kEndless || (end == size && end != kUnknown)))
    return {0, 1, size};
  if (!isKnown(size) || !isKnown(start) || !isKnown(end)) return {kUnknown, step, kUnknown};
  step = std::clamp<Dim>(step, -size - 1, size + 1);
  const Dim last = step > 0 ? size : size - 1;
  start = std::min(std::max<Dim>(start < 0 ? start + size : start, 0), last);
  end = std::min(std::max<Dim>(end < 0 ? end + size : end, step > 0 ? 0 : -1), last);
  const Dim count =
      std::max<Dim>(step > 0 ? ceilDivide(end - start, step) : ceilDivide(start - end, -step), 0);
  return count == 0 ? SliceRange{0, 1, 0} : SliceRange{start, step, count};
}

Dims listOr(const Node& node, std::string_view name, std::size_t length, Dim usual) {
  return node.integers(name).empty() ? Dims(length, usual) : node.integers(name);
}

void padEvenly(const Node& node, Slide& slide, std::size_t axis, Dim total) {
  if (isKnown(total)) total = std::max<Dim>(total, 0);
  const bool upper = node.text("auto_pad") == "SAME_UPPER";
  (upper ? slide.pads.before : slide.pads.after)[axis] = floorDivide(total, 2);
  (upper ? slide.pads.after : slide.pads.before)[axis] = subtract(total, floorDivide(total, 2));
}

Dim slideForwards(const Node& node, Slide& slide, std::size_t axis, Dim input, Dim reach) {
  const Dim stride = slide.strides[axis];
  if (node.text("auto_pad").starts_with("SAME")) {
    const Dim output = ceilDivide(input, stride);
    padEvenly(node, slide, axis,
              stride == 1
                  ? reach
                  : subtract(add(multiply(subtract(output, 1), stride), add(reach, 1)), input));
    return output;
  }
  const Dim places = add(input, subtract(slide.pads.before[axis] + slide.pads.after[axis], reach));
  // Engines disagree on a window that is larger than its input.
  if (isKnown(places) && places < 1) return kUnknown;
  if (node.integer("ceil_mode") == 0 || !isKnown(places))
    return node.integer("ceil_mode") == 0 || stride == 1 ? ceilDivide(places, stride) : kUnknown;
  // The last window must start within the data.
  return std::min(add(ceilDivide(subtract(places, 1), stride), 1),
                  ceilDivide(add(input, slide.pads.before[axis]), stride));
}

Dim slideBackwards(const Node& node, Slide& slide, std::size_t axis, Dim input, Dim reach) {
  const Dim extra =
      std::max<Dim>(Shape(node.integers("output_padding"))[static_cast<Dim>(axis)], 0);
  const Dim whole =
      add(multiply(subtract(input, 1), slide.strides[axis]), add(add(reach, extra), 1));
  const Shape given = node.integers("output_shape");
  if (given.rank() <= 0 && !node.text("auto_pad").starts_with("SAME"))
    return subtract(whole, slide.pads.before[axis] + slide.pads.after[axis]);
  const Dim output = given.rank() > 0 ? given[static_cast<Dim>(axis) - std::ssize(slide.size)]
                                      : multiply(input, slide.strides[axis]);
  padEvenly(node, slide, axis, subtract(whole, output));
  return output;
}

Dim scaled(Dim size, double scale) {
  if (scale == 1) return size;
  // In float32, as the engines compute it.
  const float result = std::floor(static_cast<float>(size) * static_cast<float>(scale));
  return isKnown(size) && result >= 0 && result < static_cast<float>(kEndless) && scale > 0
             ? static_cast<Dim>(result)
             : kUnknown;
}

// Where along the input an element of the result lies.
float sourceOf(const Node& node, float place, float scale, float from, float to) {
  const std::string& mode = node.text("coordinate_transformation_mode");
  if (mode.empty() || mode == "asymmetric") return place / scale;
  if (mode == "align_corners") return to > 1 ? place * (from - 1) / (to - 1) : 0;
  if (mode == "tf_half_pixel_for_nn") return (place + 0.5F) / scale;
  if (mode != "half_pixel" && mode != "pytorch_half_pixel")
    fail("Grapnel does not take the mode {}", mode);
  return mode == "pytorch_half_pixel" && to <= 1 ? 0 : (place + 0.5F) / scale - 0.5F;
}

float nearestTo(const Node& node, float source, float scale) {
  const std::string& mode = node.text("nearest_mode");
  if (mode == "ceil" || (mode.empty() && scale < 1)) return std::ceil(source);
  if (mode == "floor" || mode.empty()) return std::floor(source);
  return mode == "round_prefer_ceil" ? std::floor(source + 0.5F) : std::ceil(source - 0.5F);
}

}  // namespace

int inputIndex(const Node& node, std::string_view name) {
  const std::vector<Argument>& inputs = node.op->signature.inputs;
  const auto found = std::ranges::find(inputs, name, &Argument::name);
  return found == inputs.end() ? -1 : found->position;
}

bool hasInput(const Graph& graph, const Node& node, int input) {
  return input >= 0 && input < node.inputCount() && !graph.producer(node, input).is(Kind::Absent);
}

bool hasParameter(const Graph& graph, const Node& node, std::string_view name) {
  return node.findAttribute(name) || hasInput(graph, node, inputIndex(node, name));
}

std::optional<Dims> integersOf(const Graph& graph, const Node& node, std::string_view name) {
  Dims values;
  if (const AttributeValue* attribute = node.findAttribute(name)) {
    values =
        std::holds_alternative<Dims>(*attribute) ? node.integers(name) : Dims{node.integer(name)};
  } else {
    const TensorType& type = graph.inputType(node, inputIndex(node, name));
    const Constant* constant = smallConstant(type);
    if (!constant) {
      const Dim count = type.shape.elements();
      return type.values || !isKnown(count) || count > kMaxTrackedValues ? type.values
                                                                         : Dims(count, kUnknown);
    }
    const Tensor wide = constant->dense().cast(DType::Int64);
    values.assign(wide.data<Dim>(), wide.data<Dim>() + wide.size());
  }
  // The lowest numbers stand for unknown ones here, and any of them means "from the start" there.
  for (Dim& value : values) value = std::max(value, kLowestKnown);
  return values;
}

std::optional<Dims> knownIntegersOf(const Graph& graph, const Node& node, std::string_view name) {
  const std::optional<Dims> values = integersOf(graph, node, name);
  return values && allKnown(*values) ? values : std::nullopt;
}

std::optional<std::vector<double>> realsOf(const Graph& graph, const Node& node,
                                           std::string_view name) {
  if (const AttributeValue* attribute = node.findAttribute(name)) {
    if (const auto* one = std::get_if<float>(attribute)) return std::vector<double>{*one};
    const auto& list = node.attribute<std::vector<float>>(name);
    return std::vector<double>(list.begin(), list.end());
  }
  const Constant* constant = smallConstant(graph.inputType(node, inputIndex(node, name)));
  return constant ? std::optional(constant->dense().toDoubles()) : std::nullopt;
}

void setIntegers(Blueprint& blueprint, std::string_view name, const Dims& values, DType dtype) {
  const int input = inputIndex(blueprint.node, name);
  if (input < 0) return blueprint.node.attributes.set(name, values);
  blueprint.operands.push_back(
      {input, name, Constant::ofInts(values, {std::ssize(values)}, dtype)});
}

std::optional<Dims> axesOf(const Graph& graph, const Node& node, int rank) {
  if (rank < 0) return std::nullopt;
  const char* name = hasParameter(graph, node, "axis") ? "axis" : "axes";
  std::optional<Dims> axes = knownIntegersOf(graph, node, name);
  if (!hasParameter(graph, node, name)) {
    axes.emplace(rank);
    std::iota(axes->begin(), axes->end(), 0);
  }
  if (!axes) return std::nullopt;
  for (Dim& axis : *axes) {
    if (axis < -rank || axis >= rank) return std::nullopt;
    if (axis < 0) axis += rank;
  }
  return axes;
}

std::optional<Dims> reducedAxes(const Graph& graph, const Node& node) {
  const int rank = graph.inputType(node, 0).shape.rank();
  std::optional<Dims> axes = axesOf(graph, node, rank);
  const bool namesNone =
      axes &&
      (axes->empty() || (!hasParameter(graph, node, "axes") && !hasParameter(graph, node, "axis")));
  if (namesNone) {
    axes->resize(node.integer("noop_with_empty_axes") != 0 ? 0 : rank);
    std::iota(axes->begin(), axes->end(), 0);
  }
  return axes;
}

std::optional<std::vector<SliceRange>> sliceRanges(const Graph& graph, const Node& node) {
  const Shape& input = graph.inputType(node, 0).shape;
  const std::optional<Dims> starts = integersOf(graph, node, "starts");
  const std::optional<Dims> ends = integersOf(graph, node, "ends");
  std::optional<Dims> axes = axesOf(graph, node, input.rank());
  if (!starts || !ends || !axes || !departureAt(graph, node).empty()) return std::nullopt;
  if (!hasParameter(graph, node, "axes")) axes->resize(std::min(axes->size(), starts->size()));
  const std::optional<Dims> steps = hasParameter(graph, node, "steps")
                                        ? integersOf(graph, node, "steps")
                                        : Dims(starts->size(), 1);
  if (!steps || axes->size() != starts->size() || ends->size() != starts->size() ||
      steps->size() != starts->size())
    return std::nullopt;
  std::vector<SliceRange> ranges;
  for (const Dim size : input.dims()) ranges.push_back({0, 1, size});
  for (std::size_t i = 0; i < axes->size(); ++i)
    ranges[(*axes)[i]] = rangeWithin(input[(*axes)[i]], (*starts)[i], (*ends)[i], (*steps)[i]);
  return ranges;
}

std::optional<Margins> marginsOfPad(const Graph& graph, const Node& node) {
  const int rank = graph.inputType(node, 0).shape.rank();
  const std::optional<Dims> pads = integersOf(graph, node, "pads");
  const std::optional<Dims> axes = axesOf(graph, node, rank);
  if (!pads || !axes || pads->size() != 2 * axes->size()) return std::nullopt;
  Margins margins{Dims(rank, 0), Dims(rank, 0)};
  for (std::size_t i = 0; i < axes->size(); ++i) {
    margins.before[(*axes)[i]] = (*pads)[i];
    margins.after[(*axes)[i]] = (*pads)[i + axes->size()];
  }
  return margins;
}

Dim placeWithin(Dim size, Dim place, std::string_view mode) {
  const auto wrapped = [&](Dim period) { return (place % period + period) % period; };
  if (mode == "edge" || size == 1) return std::clamp<Dim>(place, 0, size - 1);
  if (mode == "wrap") return wrapped(size);
  if (mode != "reflect") fail("there is no mode {}", mode);
  return std::min(wrapped(2 * size - 2), 2 * size - 2 - wrapped(2 * size - 2));
}

Dims partsOfSplit(const Graph& graph, const Node& node) {
  const Dim count = std::max<Dim>(std::ssize(node.outputs), 1);
  if (hasParameter(graph, node, "split")) {
    const std::optional<Dims> sizes = integersOf(graph, node, "split");
    if (!sizes || !sizes->empty())
      return sizes && std::ssize(*sizes) == count ? *sizes : Dims(count, kUnknown);
  }
  const Dim whole = graph.inputType(node, 0).shape[node.integer("axis")];
  Dims sizes(count, ceilDivide(whole, count));
  sizes.back() = subtract(whole, multiply(sizes.back(), count - 1));
  return sizes;
}

std::optional<Slide> slideOf(const Graph& graph, const Node& node) {
  return departureAt(graph, node).empty() ? specifiedSlideOf(graph, node) : std::nullopt;
}

std::optional<Slide> specifiedSlideOf(const Graph& graph, const Node& node) {
  const Shape& input = graph.inputType(node, 0).shape;
  Slide slide{node.integers("kernel_shape")};
  if (slide.size.empty())
    slide.size =
        shapes::part(graph.inputType(node, node.is("QLinearConv") ? 3 : 1).shape, 2).dims();
  const std::size_t count = slide.size.size();
  slide.strides = listOr(node, "strides", count, 1);
  slide.dilations = listOr(node, "dilations", count, 1);
  const Dims pads = listOr(node, node.text("auto_pad") == "VALID" ? "" : "pads", 2 * count, 0);
  const auto liesWithin = [](const Dims& values, Dim least) {
    return std::ranges::all_of(
        values, [&](Dim value) { return value >= least && value <= kLargestWindow; });
  };
  if (count == 0 || slide.strides.size() != count || slide.dilations.size() != count ||
      pads.size() != 2 * count || !compatible(input, Shape::ofRank(std::ssize(slide.size) + 2)) ||
      !liesWithin(slide.strides, 1) || !liesWithin(slide.dilations, 1) || !liesWithin(pads, 0) ||
      (allKnown(slide.size) && !liesWithin(slide.size, 1)))
    return std::nullopt;
  slide.pads = {{pads.begin(), pads.begin() + count}, {pads.begin() + count, pads.end()}};
  for (std::size_t axis = 0; axis < count; ++axis) {
    const Dim reach = multiply(subtract(slide.size[axis], 1), slide.dilations[axis]);
    slide.output.push_back((node.is("ConvTranspose") ? slideBackwards : slideForwards)(
        node, slide, axis, input[static_cast<Dim>(axis) + 2], reach));
  }
  return slide;
}

std::optional<Stretching> stretchingOf(const Graph& graph, const Node& node) {
  return departureAt(graph, node).empty() ? specifiedStretchingOf(graph, node) : std::nullopt;
}

std::optional<Stretching> specifiedStretchingOf(const Graph& graph, const Node& node) {
  const Shape& input = graph.inputType(node, 0).shape;
  const std::optional<Dims> axes = axesOf(graph, node, input.rank());
  const std::optional<Dims> sizes = integersOf(graph, node, "sizes");
  const auto scales = realsOf(graph, node, "scales");
  if (!axes || (node.findAttribute("keep_aspect_ratio_policy") &&
                node.text("keep_aspect_ratio_policy") != "stretch"))
    return std::nullopt;
  const bool bySizes = sizes && sizes->size() == axes->size();
  if (!bySizes && (!scales || scales->size() != axes->size() ||
                   node.text("coordinate_transformation_mode") == "tf_crop_and_resize"))
    return std::nullopt;
  Stretching stretching{std::vector<double>(input.rank(), 1), input.dims()};
  for (std::size_t i = 0; const Dim axis : *axes) {
    const Dim size = stretching.output[axis] =
        bySizes ? (*sizes)[i] : scaled(input[axis], (*scales)[i]);
    const bool known = isKnown(size) && input[axis] > 0;
    stretching.scales[axis] =
        bySizes ? (known ? static_cast<float>(size) / static_cast<float>(input[axis]) : 0)
                : (*scales)[i];
    ++i;
  }
  return stretching;
}

Samples samplesOf(const Node& node, const Stretching& stretching, int axis, Dim size) {
  const bool nearest = node.text("mode") == "nearest";
  if (!nearest && (!node.text("mode").ends_with("linear") || node.integer("antialias") != 0))
    fail("Grapnel takes the nearest element, or interpolates linearly");
  const auto scale = static_cast<float>(stretching.scales[axis]);
  const auto from = static_cast<float>(size);
  const Dim count = stretching.output[axis];
  if (scale <= 0) fail("it has no elements to stretch");
  Samples samples;
  for (Dim i = 0; i < count; ++i) {
    const float source =
        sourceOf(node, static_cast<float>(i), scale, from, static_cast<float>(count));
    const float place =
        std::clamp(nearest ? nearestTo(node, source, scale) : source, 0.0F, from - 1);
    samples.lower.push_back(static_cast<Dim>(place));
    samples.upper.push_back(static_cast<Dim>(std::ceil(place)));
    samples.shares.push_back(place - std::floor(place));
  }
  return samples;
}

}  // namespace grapnel::onnx
