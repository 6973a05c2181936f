// Recipes for the ops that make tensors, or move their elements about.

#include "core/analysis/weights.h"
#include "core/graph/words.h"
#include "core/ops/shapes.h"
#include "core/tflite/dialect.h"
#include "core/tflite/ops/limits.h"
#include "core/tflite/ops/ops.h"
#include "kernels/view.h"
#include "passes/tflite/conversion/lowering.h"

namespace grapnel::tflite {

namespace {

Port same(Lowering& to) {
  if (to.has(2)) fail("TFLite has no dropout");
  return to.input(0);
}

Port narrow(Lowering& to, int input) { return to.cast(to.input(input), DType::Int32); }

// Item i is item places[i] of `first` followed by `second`.
Port chosen(Lowering& to, Port first, Port second, const Dims& places) {
  const bool onlyFirst = places.empty() || std::ranges::max(places) < to.shapeOf(first)[0];
  return to.gathered(onlyFirst ? first : to.op("CONCATENATION", {first, second}), 0, places);
}

// Such a number is 0 only for a tensor that is empty anyway.
bool isMadeOfSizes(const Graph& graph, Port tensor, int& nodesLeft) {
  const Node& maker = graph[tensor.node];
  const std::optional<Dims>& values = graph.typeOf(tensor).values;
  if (maker.is("SHAPE") || (values && allKnown(*values))) return true;
  if (--nodesLeft <= 0) return false;
  return isTfLite(maker) &&
         (onlyMoves(*maker.op) || hasWord("ADD CAST DIV MUL REDUCE_PROD", maker.op->name)) &&
         (!maker.is("GATHER") || graph.producer(maker, 1).constant()) &&
         std::ranges::all_of(maker.inputs,
                             [&](Port input) { return isMadeOfSizes(graph, input, nodesLeft); });
}

// In ONNX, a 0 stands for the size that the input has there.
Port targetOfReshape(Lowering& to) {
  const Port x = to.input(0);
  const Port target = narrow(to, 1);
  if (to.node.integer("allowzero") != 0) return target;
  const Dims values = to.known(onnx::integersOf(to.graph, to.node, "shape"));
  const Dim count = std::ssize(values);
  int nodesLeft = 256;
  const bool hidesZeros = !isMadeOfSizes(to.graph, target, nodesLeft);
  Dims copies;
  Dims places;
  for (Dim axis = 0; axis < count; ++axis) {
    copies.push_back(axis < to.rankOf(x) ? count + axis : axis);
    const bool mayCopy = values[axis] == 0 || (hidesZeros && values[axis] == kUnknown);
    places.push_back(mayCopy ? copies.back() : axis);
  }
  if (!hidesZeros) return chosen(to, target, to.sizesOf(x), places);
  const Port filledIn = to.op("SELECT_V2", {to.op("EQUAL", {target, to.integer(0)}),
                                            chosen(to, target, to.sizesOf(x), copies), target});
  return chosen(to, target, filledIn, places);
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
    const int axis = shapes::part(to.shapeOf(x), 0, node.integer("axis")).rank();
    const auto product = [&](int first, int last) {
      return to.op("REDUCE_PROD",
                   {to.gathered(to.sizesOf(x), 0, axesFrom(first, last)), to.integers({0})},
                   {{"keep_dims", true}});
    };
    const Port rows = product(0, axis);
    return to.op("RESHAPE", {x, to.op("CONCATENATION", {rows, product(axis, to.rankOf(x))})});
  }
  return to.op("RESHAPE", {x, targetOfReshape(to)});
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

// LiteRT refuses a limit that lies behind the start, where ONNX gives no elements.
Port range(Lowering& to) {
  const auto scalar = [&](int input) { return to.reshaped(to.input(input), Shape::scalar()); };
  const Port start = scalar(0);
  const Port limit = scalar(1);
  const Port step = scalar(2);
  const Port above = to.op("MAXIMUM", {limit, start});
  const Port below = to.op("MINIMUM", {limit, start});
  const auto steps = onnx::realsOf(to.graph, to.node, "delta");
  if (!steps) {
    const Port rises = to.op("GREATER", {step, to.number(0)});
    return to.op("RANGE", {start, to.op("SELECT_V2", {rises, above, below}), step});
  }
  if (steps->at(0) < 0) return to.op("RANGE", {start, below, step});
  const Dim last = to.graph.typeOf(limit).values.value_or(Dims{kUnknown}).at(0);
  const bool countsASize = onnx::realsOf(to.graph, to.node, "start") == std::vector{0.0} &&
                           last != kUnknown && !isKnown(last);
  return to.op("RANGE", {start, countsASize ? limit : above, step});
}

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

// Without given sizes, each part but the last has its share, rounded up.
Port sizesOfParts(Lowering& to, const Dims& sizes) {
  if (allKnown(sizes)) return to.integers(sizes);
  if (to.has(1)) return narrow(to, 1);
  const Dim count = std::ssize(sizes);
  const Port whole = to.gathered(to.sizesOf(to.input(0)), 0, {axisOf(to)});
  std::vector parts(
      count - 1, to.op("DIV", {to.op("ADD", {whole, to.integer(count - 1)}), to.integer(count)}));
  parts.push_back(to.op("SUB", {whole, to.op("MUL", {parts.at(0), to.integer(count - 1)})}));
  return to.op("CONCATENATION", parts);
}

Port split(Lowering& to) {
  const Dims sizes = onnx::partsOfSplit(to.graph, to.node);
  if (sizes.size() == 1) return to.input(0);
  const DType dtype = to.typeOf(to.input(0));
  const Port x = takesType(dialect().op("SPLIT_V"), dtype) ? to.input(0) : narrow(to, 0);
  const bool isEven = allKnown(sizes) ? std::ranges::count(sizes, sizes[0]) == std::ssize(sizes)
                                      : !to.has(1) && !to.node.findAttribute("num_outputs");
  const Port axis = to.integer(axisOf(to));
  // Older runtimes have no SPLIT of int64.
  Blueprint parts =
      isEven && dtype != DType::Int64 && to.rankOf(x) <= highestRankOf(dialect().op("SPLIT"))
          ? make("SPLIT", {axis, x})
          : make("SPLIT_V", {x, sizesOfParts(to, sizes), axis});
  parts.node.attributes.set("num_splits", Dim{std::ssize(sizes)});
  parts.node.outputs = std::vector<TensorType>(sizes.size());
  const Port first = to.add(parts);
  for (int port = 1; port < std::ssize(sizes); ++port)
    to.giveFurther(to.cast({first.node, port}, dtype));
  return to.cast(first, dtype);
}

// The starts, ends or steps of a slice, with one for each dimension, in int32.
Port boundsOfSlice(Lowering& to, const char* name, Dim otherwise, Dim farthest) {
  const Node& node = to.node;
  const int rank = to.rankOf(to.input(0));
  const Dim count = std::ssize(to.known(onnx::integersOf(to.graph, node, "starts")));
  const Dims axes = to.known(onnx::axesOf(to.graph, node, rank));
  Dims places(rank, count);
  for (Dim i = 0; i < count; ++i) places[axes.at(i)] = i;
  if (!onnx::hasParameter(to.graph, node, name)) return to.integers(Dims(rank, otherwise));
  if (std::optional<Dims> values = onnx::knownIntegersOf(to.graph, node, name)) {
    values->push_back(otherwise);
    for (Dim& place : places) place = std::clamp(values->at(place), -farthest, farthest);
    return to.integers(places);
  }
  const Port given = to.input(onnx::inputIndex(node, name));
  const auto bound = [&](Dim value) {
    return to.constant(Tensor::filled(to.typeOf(given), {}, static_cast<double>(value)));
  };
  const Port within =
      to.op("MAXIMUM", {to.op("MINIMUM", {given, bound(farthest)}), bound(-farthest)});
  return chosen(to, to.cast(within, DType::Int32), to.integers({otherwise}), places);
}

// Both formats count a negative place from the end, and stop at the ends.
Port sliceWhenRun(Lowering& to) {
  // LiteRT adds a step to a place in int32.
  constexpr Dim kLongestStep = 1 << 30;
  const Port x = to.input(0);
  Port first = boundsOfSlice(to, "starts", 0, INT32_MAX);
  const Port last = boundsOfSlice(to, "ends", INT32_MAX, INT32_MAX);
  const Port steps = boundsOfSlice(to, "steps", 1, kLongestStep);
  const auto isAtLeast = [&](Port vector, Dim least) {
    const std::optional<Dims>& values = to.graph.typeOf(vector).values;
    return values && std::ranges::min(*values) >= least;
  };
  // Going backwards from before the first element, ONNX still takes that one.
  if (!isAtLeast(steps, 1) && !isAtLeast(first, -1))
    first = to.op("MAXIMUM", {first, to.op("NEG", {to.sizesOf(x)})});
  return to.op("STRIDED_SLICE", {x, first, last, steps});
}

Port slice(Lowering& to) {
  constexpr int kMaskBits = 31;
  const Port x = to.input(0);
  if (to.rankOf(x) > kMaskBits) fail("TFLite slices {} dimensions at most", kMaskBits);
  const std::vector<SliceRange> ranges = to.known(onnx::sliceRanges(to.graph, to.node));
  Dims begin;
  Dims end;
  Dims steps;
  Dim open = 0;
  Dim whole = 0;
  bool isSettled = true;
  for (const SliceRange& range : ranges) {
    const Dim stop = add(range.start, multiply(range.count, range.stride));
    const bool isWhole =
        range.start == 0 && range.stride == 1 && range.count == to.shapeOf(x)[std::ssize(begin)];
    if (isWhole || (isKnown(stop) && range.stride < 0 && stop == range.stride))
      open |= Dim{1} << begin.size();
    if (isWhole) whole |= Dim{1} << begin.size();
    isSettled = isSettled && (isWhole || isKnown(stop));
    begin.push_back(range.start);
    end.push_back(isKnown(stop) ? stop - range.stride + (range.stride > 0 ? 1 : -1) : 0);
    steps.push_back(range.stride);
  }
  if (!isSettled) return sliceWhenRun(to);
  return to.op("STRIDED_SLICE", {x, to.integers(begin), to.integers(end), to.integers(steps)},
               {{"begin_mask", whole}, {"end_mask", open}});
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
        isKnown(size) ? to.integer(size) : to.op("GATHER", {to.sizesOf(x), to.integer(axis)}));
  }
  return to.op("GATHER", {x, indices}, {{"axis", Dim{axis}}});
}

Port gatherNd(Lowering& to) {
  if (to.node.integer("batch_dims") != 0) fail("TFLite's GATHER_ND has no batch_dims");
  const Port x = to.input(0);
  const Port sizes = to.gathered(
      to.sizesOf(x), 0, axesFrom(0, static_cast<int>(to.known(to.shapeOf(to.input(1))[-1]))));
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
                           {offsets, to.integer(std::clamp<Dim>(diagonal, -INT32_MAX, INT32_MAX))});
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
  return {{"Dropout Identity", same}, {"Flatten Reshape Squeeze Unsqueeze", reshape},
          {"Shape Size", measure},    {"ConstantOfShape", fill},
          {"Range", range},           {"Tile", tile},
          {"Expand", expand},         {"Transpose", transpose},
          {"Concat", concat},         {"Split", split},
          {"Slice", slice},           {"Pad", pad},
          {"Gather", gather},         {"GatherND", gatherNd},
          {"Trilu", triangle},        {"DepthToSpace SpaceToDepth", moveBlocks}};
}

}  // namespace grapnel::tflite
