// Recipes for the ops that make tensors, or move their elements about.

#include "core/analysis/weights.h"
#include "core/ops/shapes.h"
#include "core/tflite/dialect.h"
#include "kernels/view.h"
#include "passes/tflite/conversion/lowering.h"

namespace grapnel::tflite {

namespace {

Port same(Lowering& to) {
  if (to.has(2)) fail("TFLite has no dropout");
  return to.input(0);
}

Port sizesOf(Lowering& to, Port x) { return to.op("SHAPE", {x}, {{"out_type", DType::Int32}}); }
Port narrow(Lowering& to, int input) { return to.cast(to.input(input), DType::Int32); }

// Item i is item places[i] of `first` followed by `second`.
Port chosen(Lowering& to, Port first, Port second, const Dims& places) {
  const bool onlyFirst = places.empty() || std::ranges::max(places) < to.shapeOf(first)[0];
  return to.gathered(onlyFirst ? first : to.op("CONCATENATION", {first, second}), 0, places);
}

Port reshape(Lowering& to) {
  const Node& node = to.node;
  Port x = to.input(0);
  const Shape& shape = node.output().shape;
  if (shape.hasRank() && std::ranges::count(withMinusOne(shape), -1) <= 1)
    return to.reshaped(x, shape);
  if (node.is("Squeeze"))
    return to.op("SQUEEZE", {x},
                 {{"squeeze_dims", to.known(node.reader().axes(to.graph, node).values)}});
  if (node.is("Unsqueeze")) {
    Dims axes = to.known(onnx::axesOf(to.graph, node, shape.rank()));
    std::ranges::sort(axes);
    for (const Dim axis : axes) x = to.unsqueezed(x, static_cast<int>(axis));
    return x;
  }
  if (node.is("Flatten")) {
    const Port front =
        to.gathered(sizesOf(to, x), 0,
                    axesFrom(0, shapes::part(to.shapeOf(x), 0, node.integer("axis")).rank()));
    const Port rows = to.op("REDUCE_PROD", {front, to.integers({0})}, {{"keep_dims", true}});
    return to.op("RESHAPE", {x, to.op("CONCATENATION", {rows, to.integers({-1})})});
  }
  // In ONNX, a 0 stands for the size that the input has there.
  Dims places = to.known(onnx::integersOf(to.graph, node, "shape"));
  for (Dim axis = 0; axis < std::ssize(places); ++axis)
    places[axis] =
        places[axis] == 0 && node.integer("allowzero") == 0 ? std::ssize(places) + axis : axis;
  return to.op("RESHAPE", {x, chosen(to, narrow(to, 1), sizesOf(to, x), places)});
}

Port measure(Lowering& to) {
  const Node& node = to.node;
  const Port sizes = to.op("SHAPE", {to.input(0)}, {{"out_type", DType::Int64}});
  if (node.is("Size")) return to.op("REDUCE_PROD", {sizes, to.integers({0})});
  const Shape all = axesFrom(0, to.rankOf(to.input(0)));
  return to.gathered(sizes, 0,
                     shapes::part(all, node.integer("start"),
                                  node.findAttribute("end") ? node.integer("end") : kMaxRank)
                         .dims());
}

Port fill(Lowering& to) {
  const auto& value = to.node.attribute<ConstantPtr>("value");
  return to.op("FILL", {narrow(to, 0), to.constant(value ? value->dense().reshaped({})
                                                         : Tensor::filled(DType::Float32, {}, 0))});
}

Port range(Lowering& to) { return to.op("RANGE", to.node.inputs); }
Port tile(Lowering& to) { return to.op("TILE", {to.input(0), narrow(to, 1)}); }

Port expand(Lowering& to) {
  if (const Shape& shape = to.node.output().shape; shape.isComplete())
    return to.op("BROADCAST_TO", {to.input(0), to.integers(shape.dims())});
  return to.op(to.typeOf(to.input(0)) == DType::Bool ? "LOGICAL_AND" : "MUL",
               {to.input(0), to.op("FILL", {narrow(to, 1), to.number(1)})});
}

Port transpose(Lowering& to) {
  const Dims* order = to.node.reader().permutation(to.graph, to.node);
  return to.transposed(to.input(0), to.known(order ? std::optional(*order) : std::nullopt));
}

int axisOf(const Lowering& to) {
  return to.known(to.shapeOf(to.input(0)).resolveAxis(to.node.integer("axis")));
}

Port concat(Lowering& to) {
  return to.op("CONCATENATION", to.node.inputs, {{"axis", Dim{axisOf(to)}}});
}

Port split(Lowering& to) {
  const Dims sizes = onnx::partsOfSplit(to.graph, to.node);
  const bool isEven =
      std::ranges::count(sizes, sizes[0]) == std::ssize(sizes) && (isKnown(sizes[0]) || !to.has(1));
  const Port axis = to.integer(axisOf(to));
  Blueprint parts =
      isEven && to.typeOf(to.input(0)) != DType::Int64
          ? make("SPLIT", {axis, to.input(0)})
          : make("SPLIT_V", {to.input(0), to.has(1) ? narrow(to, 1) : to.integers(sizes), axis});
  parts.node.attributes.set("num_splits", Dim{std::ssize(sizes)});
  parts.node.outputs = std::vector<TensorType>(sizes.size());
  return to.add(parts);
}

Port slice(Lowering& to) {
  const Node& node = to.node;
  const Port x = to.input(0);
  const std::vector<SliceRange> ranges = to.known(onnx::sliceRanges(to.graph, node));
  Dims begin;
  Dims end;
  Dims steps;
  Dim open = 0;
  bool isSettled = true;
  for (const SliceRange& range : ranges) {
    const Dim stop = add(range.start, multiply(range.count, range.stride));
    const bool isWhole =
        range.start == 0 && range.stride == 1 && range.count == to.shapeOf(x)[std::ssize(begin)];
    if (isWhole || (isKnown(stop) && range.stride < 0 && stop == range.stride))
      open |= Dim{1} << begin.size();
    isSettled = isSettled && (isWhole || isKnown(stop));
    begin.push_back(range.start);
    end.push_back(isKnown(stop) ? stop - range.stride + (range.stride > 0 ? 1 : -1) : 0);
    steps.push_back(range.stride);
  }
  if (isSettled)
    return to.op("STRIDED_SLICE", {x, to.integers(begin), to.integers(end), to.integers(steps)},
                 {{"end_mask", open}});
  // Both formats count a negative place from the end, and stop at the ends.
  const Dim count = std::ssize(to.known(onnx::integersOf(to.graph, node, "starts")));
  const Dims axes = to.known(onnx::axesOf(to.graph, node, to.rankOf(x)));
  const auto spread = [&](const char* name, Dim otherwise) {
    Dims places(ranges.size(), count);
    for (Dim i = 0; i < count; ++i) places[axes.at(i)] = i;
    if (!onnx::hasParameter(to.graph, node, name))
      return to.integers(Dims(places.size(), otherwise));
    if (std::optional<Dims> values = onnx::knownIntegersOf(to.graph, node, name)) {
      values->push_back(otherwise);
      for (Dim& place : places) place = values->at(place);
      return to.integers(places);
    }
    const Port given = to.input(onnx::inputIndex(node, name));
    const auto bound = [&](double value) {
      return to.constant(Tensor::filled(to.typeOf(given), {}, value));
    };
    const Port within =
        to.op("MAXIMUM", {to.op("MINIMUM", {given, bound(INT32_MAX)}), bound(-INT32_MAX)});
    return chosen(to, to.cast(within, DType::Int32), to.integers({otherwise}), places);
  };
  const Port first = spread("starts", 0);
  const Port last = spread("ends", INT32_MAX);
  return to.op("STRIDED_SLICE", {x, first, last, spread("steps", 1)});
}

Port pad(Lowering& to) {
  const Node& node = to.node;
  const onnx::Margins margins = to.known(onnx::marginsOfPad(to.graph, node));
  Port x = to.input(0);
  const std::string& mode = node.text("mode");
  if (mode == "constant") {
    const char* name = node.findAttribute("value") ? "value" : "constant_value";
    const auto value = onnx::realsOf(to.graph, node, name);
    if (!onnx::hasParameter(to.graph, node, name) ||
        (value && std::ranges::count(*value, 0) == std::ssize(*value)))
      return to.padded(x, margins);
    return to.padded(x, margins,
                     to.has(2) ? to.reshaped(to.input(2), Shape::scalar()) : to.attribute(name));
  }
  const Shape shape = to.shapeOf(x);
  Dims added;
  bool mirrors = mode == "reflect";
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const auto [least, most] =
        std::minmax({to.known(margins.before[axis]), to.known(margins.after[axis])});
    if (least < 0) fail("it both cuts and repeats");
    mirrors = mirrors && (!isKnown(shape[axis]) || most < shape[axis]);
    added.insert(added.end(), {margins.before[axis], margins.after[axis]});
  }
  if (mirrors)
    return to.op("MIRROR_PAD",
                 {x, to.constant(Constant::ofInts(added, {shape.rank(), 2})->dense())},
                 {{"mode", std::string("REFLECT")}});
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (margins.before[axis] + margins.after[axis] == 0) continue;
    if (to.known(shape[axis]) == 0) fail("it has no elements to repeat");
    Dims places;
    for (Dim place = -margins.before[axis]; place < shape[axis] + margins.after[axis]; ++place)
      places.push_back(onnx::placeWithin(shape[axis], place, mode));
    x = to.gathered(x, axis, places);
  }
  return x;
}

// TFLite counts no index from the end.
Port fromTheFront(Lowering& to, Port indices, Port sizes) {
  const Port zero = to.integer(0);
  return to.op("SELECT_V2",
               {to.op("LESS", {indices, zero}), to.op("ADD", {indices, sizes}), indices});
}

Port gather(Lowering& to) {
  const Port x = to.input(0);
  const int axis = axisOf(to);
  const ConstantPtr given = constantBehind(to.graph, to.input(1));
  Port indices = narrow(to, 1);
  if (!given ||
      std::ranges::any_of(given->dense().toDoubles(), [](double index) { return index < 0; })) {
    const Dim size = to.shapeOf(x)[axis];
    indices = fromTheFront(
        to, indices,
        isKnown(size) ? to.integer(size) : to.op("GATHER", {sizesOf(to, x), to.integer(axis)}));
  }
  return to.op("GATHER", {x, indices}, {{"axis", Dim{axis}}});
}

Port gatherNd(Lowering& to) {
  if (to.node.integer("batch_dims") != 0) fail("TFLite's GATHER_ND has no batch_dims");
  const Port x = to.input(0);
  const Port sizes = to.gathered(
      sizesOf(to, x), 0, axesFrom(0, static_cast<int>(to.known(to.shapeOf(to.input(1))[-1]))));
  return to.op("GATHER_ND", {x, fromTheFront(to, narrow(to, 1), sizes)});
}

Port triangle(Lowering& to) {
  const Port x = to.input(0);
  const Dim diagonal =
      to.has(1) ? to.known(onnx::knownIntegersOf(to.graph, to.node, "k")).at(0) : 0;
  const auto places = [&](int axis) {
    return to.integers(axesFrom(0, static_cast<int>(to.known(to.shapeOf(x)[axis]))));
  };
  const Port columns = places(-1);
  const Port offsets = to.op("SUB", {columns, to.unsqueezed(places(-2), 1)});
  const Port stays = to.op(to.node.integer("upper") != 0 ? "GREATER_EQUAL" : "LESS_EQUAL",
                           {offsets, to.integer(diagonal)});
  return to.op("SELECT_V2", {stays, x, to.number(0)});
}

Port moveBlocks(Lowering& to) {
  const Dim block = to.node.integer("blocksize");
  Port x = to.input(0);
  if (to.rankOf(x) != 4 || block < 1) fail("it takes 4 dimensions and a block of 1 or more");
  const bool toSpace = to.node.is("DepthToSpace");
  // A pixel shuffle has the blocks innermost among its channels, and TFLite has them outermost.
  Dims order;
  if (to.node.text("mode") == "CRD") {
    const Dim channels = to.known(toSpace ? to.node.output().shape[1] : to.shapeOf(x)[1]);
    for (Dim i = 0; i < channels * block * block; ++i)
      order.push_back(i % channels * block * block + i / channels);
  }
  x = to.channelsLast(x);
  if (toSpace && !order.empty()) x = to.gathered(x, 3, order);
  x = to.op(toSpace ? "DEPTH_TO_SPACE" : "SPACE_TO_DEPTH", {x}, {{"block_size", block}});
  return to.channelsFirst(toSpace || order.empty() ? x : to.gathered(x, 3, inverseOf(order)));
}

}  // namespace

Recipes arrayRecipes() {
  return {{"Dropout Identity", "filbq", same},
          {"Flatten Reshape Squeeze Unsqueeze", "filbq", reshape},
          {"Shape Size", "filbq", measure},
          {"ConstantOfShape", "l", fill},
          {"Range", "fil", range},
          {"Tile", "filb", tile},
          {"Expand", "filb", expand},
          {"Transpose", "filbq", transpose},
          {"Concat", "filbq", concat},
          {"Split", "filq", split},
          {"Slice", "filbq", slice},
          {"Pad", "fil", pad},
          {"Gather", "filbq", gather},
          {"GatherND", "fil", gatherNd},
          {"Trilu", "filb", triangle},
          {"DepthToSpace SpaceToDepth", "filq", moveBlocks}};
}

}  // namespace grapnel::tflite
