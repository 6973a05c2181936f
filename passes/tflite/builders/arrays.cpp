// Builders of the ops that move elements about.
#include "core/analysis/weights.h"
#include "core/tflite/ops/limits.h"
#include "kernels/transpose.h"
#include "passes/tflite/builders/builders.h"

namespace grapnel::tflite {

using namespace meaning;

namespace {

int axisOfScales(const Graph& graph, Port weights) {
  const QuantizationPtr& quantization = graph.typeOf(weights).quantization;
  return quantization ? quantization->axis : 0;
}

Port sizesOfPartsWhenRun(Lowering& to, const Split& split, int axis) {
  if (split.parts == Split::Parts::Given) return to.indices(split.sizes);
  const double count = split.count;
  const Port whole = to.gathered(to.sizesOf(split.x), 0, {axis});
  Ports parts(split.count - 1,
              to.apply(Pointwise::Div, to.apply(Pointwise::Add, whole, count - 1), count));
  parts.push_back(
      to.apply(Pointwise::Sub, {whole, to.apply(Pointwise::Mul, parts.at(0), count - 1)}));
  return to.joined(parts);
}

// The starts, ends or steps of a slice, with one for each dimension.
Port boundsOfSlice(Lowering& to, const Slice& slice, const Integers& given, Dim otherwise,
                   Dim farthest) {
  const Dims axes = to.known(to.known(slice.bounds).axes.known());
  if (to.known(given.values).size() != axes.size())
    fail("its starts, ends, axes and steps differ in length");
  Dims places(to.rankOf(slice.x), std::ssize(axes));
  for (Dim i = 0; i < std::ssize(axes); ++i) places.at(axes[i]) = i;
  if (std::optional<Dims> values = given.known()) {
    values->push_back(otherwise);
    for (Dim& place : places) place = std::clamp(values->at(place), -farthest, farthest);
    return to.integers(places);
  }
  const auto limit = static_cast<double>(farthest);
  const Port within = to.apply(Pointwise::Maximum,
                               to.apply(Pointwise::Minimum, to.known(given.tensor), limit), -limit);
  const Port narrow = to.cast(within, DType::Int32);
  return to.chosen(narrow, to.integers({otherwise}), places);
}

Built emitSlice(Lowering& to, Node node) {
  // Any stride gives nothing there, and XNNPACK takes only strides of 1.
  if (const std::optional<int> axis = misreadEndOf(to.graph, node)) {
    Dims strides(to.rankOf(node.inputs[0]), 1);
    strides.at(*axis) = 2;
    node.inputs[3] = to.integers(strides);
  }
  return emit(to, std::move(node));
}

// Here too, a negative place counts from the end, and a range stops at the ends.
Built sliceWhenRun(Lowering& to, const Slice& slice) {
  // LiteRT adds a step to a place in int32.
  constexpr Dim kLongestStep = 1 << 30;
  const Slice::Bounds bounds = to.known(slice.bounds);
  Port first = boundsOfSlice(to, slice, bounds.starts, 0, INT32_MAX);
  const Port last = boundsOfSlice(to, slice, bounds.ends, INT32_MAX, INT32_MAX);
  const Port steps = boundsOfSlice(to, slice, bounds.steps, 1, kLongestStep);
  const auto isAtLeast = [&](Port vector, Dim least) {
    const std::optional<Dims>& values = to.graph.typeOf(vector).values;
    return values && std::ranges::min(*values) >= least;
  };
  // Going backwards from before the first element, these bounds still take that one.
  if (!isAtLeast(steps, 1) && !isAtLeast(first, -1))
    first = to.apply(Pointwise::Maximum, {first, to.apply(Pointwise::Neg, {to.sizesOf(slice.x)})});
  return emitSlice(to, make(op::STRIDED_SLICE, {slice.x, first, last, steps}).node);
}

}  // namespace

Built build(Lowering& to, const Reshape& reshape) {
  return reshape.copiesZeros ? Refusal()
                             : emit(to, op::RESHAPE, {reshape.x, to.indices(reshape.sizes)});
}

Built build(Lowering& to, const Squeeze& squeeze) {
  return emit(to, op::SQUEEZE, {squeeze.x},
              {{attr::squeeze_dims, to.known(droppedAxes(squeeze, to.graph))}});
}

Built build(Lowering& to, const Unsqueeze& unsqueeze) {
  if (to.known(unsqueeze.axes.values).size() != 1) return Refusal();
  const Port x = unsqueeze.x;
  const Shape shape = to.resultShape(unsqueeze);
  const int axis = to.known(shape.resolveAxis(unsqueeze.axes.single()));
  if (const std::optional<Port> weights = storedWeights(to.graph, x); weights && weights != x) {
    const int scales = axisOfScales(to.graph, *weights);
    return withWeights(to, x, constantBehind(to.graph, *weights)->dense().reshaped(shape.dims()),
                       scales + (scales >= axis ? 1 : 0));
  }
  return shape.isComplete() ? to.reshaped(x, shape)
                            : emit(to, op::EXPAND_DIMS, {x, to.integer(axis)});
}

// Weights are rearranged at once, also where they are quantized.
Built build(Lowering& to, const Transpose& work) {
  const Dims order = to.known(work.order.known());
  if (std::ranges::is_sorted(order)) return work.x;
  const std::optional<Port> weights = storedWeights(to.graph, work.x);
  if (!weights) return emit(to, op::TRANSPOSE, {work.x, to.integers(order)});
  const Tensor moved = transpose(constantBehind(to.graph, *weights)->dense(), order);
  return withWeights(to, work.x, moved,
                     static_cast<int>(inverseOf(order).at(axisOfScales(to.graph, *weights))));
}

Built build(Lowering& to, const MoveBlocks& move) {
  const auto [size, layout, toSpace, innermost] = move.blocks;
  if (layout != Layout::ChannelsLast || innermost) return Refusal();
  return emit(to, toSpace ? op::DEPTH_TO_SPACE : op::SPACE_TO_DEPTH, {move.x},
              {{attr::block_size, size}});
}

Built build(Lowering& to, const Measure& measure) {
  if (measure.gives != Measure::Gives::Sizes || measure.first != 0 || measure.last != kMaxRank)
    return Refusal();
  return emit(to, op::SHAPE, {measure.x}, {{attr::out_type, measure.to}});
}

// LiteRT refuses a limit that lies behind the start, where the meaning has no elements.
Built build(Lowering& to, const Range& range) {
  const DType dtype =
      range.start.tensor ? to.typeOf(*range.start.tensor) : range.start.constant->dtype;
  const Port start = to.scalar(range.start, dtype);
  const Port limit = to.scalar(range.limit, dtype);
  const Port step = to.scalar(range.step, dtype);
  const Port above = to.apply(Pointwise::Maximum, {limit, start});
  const Port below = to.apply(Pointwise::Minimum, {limit, start});
  const std::optional<double> stride = range.step.number();
  if (!stride)
    return emit(to, op::RANGE,
                {start, to.select(to.apply(Pointwise::Greater, step, 0), above, below), step});
  if (*stride < 0) return emit(to, op::RANGE, {start, below, step});
  const Dim last = to.listIn(limit).single();
  const bool countsASize = range.start.number() == 0 && !isKnown(last) && isAtMost(0, last);
  return emit(to, op::RANGE, {start, countsASize ? limit : above, step});
}

Built build(Lowering& to, const Fill& fill) {
  const DType dtype = fill.value.tensor ? to.typeOf(*fill.value.tensor) : to.resultType(fill);
  return emit(to, op::FILL, {to.indices(fill.sizes), to.scalar(fill.value, dtype)});
}

Built build(Lowering& to, const Expand& expand) {
  const Shape shape = to.resultShape(expand);
  if (!shape.isComplete()) return Refusal();
  if (shape.rank() < to.rankOf(expand.x)) fail("its shape has fewer dimensions than its data");
  if (shape.elements() == 0) return to.constant(Tensor(to.typeOf(expand.x), shape.dims()));
  // More runtimes and delegates have TILE than BROADCAST_TO.
  const Shape own =
      shapes::joined(Dims(shape.rank() - to.rankOf(expand.x), 1), to.shapeOf(expand.x));
  if (!own.isComplete()) return emit(to, op::BROADCAST_TO, {expand.x, to.integers(shape.dims())});
  Dims counts = shape.dims();
  for (int axis = 0; Dim & count : counts) count /= own[axis++];
  return to.add(Tile{to.reshaped(expand.x, own), {counts}});
}

Built build(Lowering& to, const Tile& tile) {
  if (tile.counts.values == Dims(to.rankOf(tile.x), 1)) return tile.x;
  return emit(to, op::TILE, {tile.x, to.indices(tile.counts)});
}

Built build(Lowering& to, const Concat& concat) {
  if (concat.stacks)
    return emit(
        to, op::PACK, concat.parts,
        {{attr::values_count, std::ssize(concat.parts)},
         {attr::axis, Dim{to.known(to.resultShape(concat).resolveAxis(concat.axis.value))}}});
  return emit(to, op::CONCATENATION, concat.parts,
              {{attr::axis, Dim{to.axisOf(concat.parts[0], concat.axis.value)}}});
}

Built build(Lowering& to, const Split& split) {
  if (split.parts == Split::Parts::Slices) return Refusal();
  if (split.count == 1) return split.x;
  const Dims sizes = sizesOfParts(split, to.graph);
  const bool isEven = allKnown(sizes) ? std::ranges::count(sizes, sizes.at(0)) == split.count
                                      : split.parts == Split::Parts::Equal;
  const int axis = to.axisOf(split.x, split.axis.value);
  const Port along = to.integer(axis);
  // Older runtimes have no SPLIT of int64.
  Blueprint parts = isEven && to.typeOf(split.x) != DType::Int64 &&
                            to.rankOf(split.x) <= highestRankOf(builtinOp(op::SPLIT))
                        ? make(op::SPLIT, {along, split.x})
                        : make(op::SPLIT_V, {split.x,
                                             allKnown(sizes) ? to.integers(sizes)
                                                             : sizesOfPartsWhenRun(to, split, axis),
                                             along});
  parts.node.attributes.set(attr::num_splits, Dim{split.count});
  parts.node.outputs = std::vector<TensorType>(split.count);
  return emit(to, std::move(parts.node));
}

Built build(Lowering& to, const Slice& slice) {
  constexpr int kMaskBits = 31;
  if (slice.reshaped) return Refusal();
  if (to.rankOf(slice.x) > kMaskBits) fail("TFLite slices {} dimensions at most", kMaskBits);
  if (!slice.ranges) return sliceWhenRun(to, slice);
  Dims begin;
  Dims end;
  Dims steps;
  Dim open = 0;
  Dim whole = 0;
  for (const SliceRange& range : *slice.ranges) {
    const Dim stop = add(range.start, multiply(range.count, range.stride));
    const bool isWhole = range.start == 0 && range.stride == 1 &&
                         range.count == to.shapeOf(slice.x)[std::ssize(begin)];
    if (!isWhole && (!isKnown(range.start) || !isKnown(stop))) return sliceWhenRun(to, slice);
    if (isWhole || (range.stride < 0 && stop == range.stride)) open |= Dim{1} << begin.size();
    if (isWhole) whole |= Dim{1} << begin.size();
    begin.push_back(range.start);
    end.push_back(isKnown(stop) ? stop - range.stride + (range.stride > 0 ? 1 : -1) : 0);
    steps.push_back(range.stride);
  }
  return emitSlice(to, make(op::STRIDED_SLICE,
                            {slice.x, to.integers(begin), to.integers(end), to.integers(steps)},
                            {{attr::begin_mask, whole}, {attr::end_mask, open}})
                           .node);
}

Built build(Lowering& to, const Pad& pad) {
  const Margins margins = to.known(pad.margins);
  const Shape shape = to.shapeOf(pad.x);
  Dims pairs;
  for (int axis = 0; axis < std::ssize(margins.before); ++axis) {
    for (const Dim margin : {margins.before[axis], margins.after[axis]}) {
      const bool mirrors = pad.mode == PadMode::Reflect && isKnown(margin) &&
                           (!isKnown(shape[axis]) || margin < shape[axis]);
      const bool grows =
          isAtMost(0, margin) || (pad.amounts && isNeverNegative(to.graph, *pad.amounts));
      if (!grows || (pad.mode != PadMode::Constant && !mirrors)) return Refusal();
      pairs.push_back(margin);
    }
  }
  if (pairs == Dims(pairs.size())) return pad.x;
  const Port paddings =
      allKnown(pairs)
          ? to.constant(Constant::ofInts(pairs, {std::ssize(margins.before), 2})->dense())
          : conversion::pairsOf(to, pad);
  if (pad.mode == PadMode::Reflect)
    return emit(to, op::MIRROR_PAD, {pad.x, paddings}, {{attr::mode, std::string("REFLECT")}});
  if (!pad.filler || pad.filler.number() == 0) return emit(to, op::PAD, {pad.x, paddings});
  return emit(to, op::PADV2, {pad.x, paddings, to.scalar(pad.filler, to.typeOf(pad.x))});
}

// TFLite counts no index from the end.
Built build(Lowering& to, const Gather& gather) {
  if (gather.negatives != Negatives::Fail && !isNeverNegative(to.graph, gather.indices))
    return Refusal();
  // A batch of one is none.
  const Shape indices = to.shapeOf(gather.indices);
  const bool isSingle = shapes::part(indices, 0, gather.batchDims).elements() == 1;
  const Port narrow = to.cast(gather.indices, DType::Int32);
  return emit(to, op::GATHER,
              {gather.x, isSingle && gather.batchDims > 0
                             ? to.regrouped(narrow, 0, static_cast<int>(gather.batchDims), {})
                             : narrow},
              {{attr::axis, Dim{to.axisOf(gather.x, gather.axis.value)}},
               {attr::batch_dims, isSingle ? 0 : gather.batchDims}});
}

Built build(Lowering& to, const GatherNd& gather) {
  if (gather.batchDims != 0 || byteSize(to.typeOf(gather.x)) == 1 ||
      (gather.negatives != Negatives::Fail && !isNeverNegative(to.graph, gather.indices)))
    return Refusal();
  return emit(to, op::GATHER_ND, {gather.x, to.cast(gather.indices, DType::Int32)});
}

// Of one row.
Built build(Lowering& to, const Scatter& scatter) {
  if (scatter.along || scatter.reduction || scatter.negatives != Negatives::Fail ||
      to.shapeOf(scatter.indices) != Shape{1, 1})
    return Refusal();
  const Term row = to.reshaped(to.cast(scatter.indices, DType::Int32), {1});
  const int rank = to.rankOf(scatter.x);
  return emit(
      to, op::DYNAMIC_UPDATE_SLICE,
      {scatter.x, scatter.updates, rank > 1 ? to.joined({row, to.integers(Dims(rank - 1))}) : row});
}

Built build(Lowering& to, const Reverse& reverse) {
  const Dims axes = to.axesOf(reverse.x, reverse.axes);
  return axes.size() == 1 ? emit(to, op::REVERSE_V2, {reverse.x, to.integers(axes)}) : Refusal();
}

Built build(Lowering& to, const MoveBatch& move) {
  const Dim count = std::ssize(to.known(move.blocks.values));
  if (count > 2 || to.rankOf(move.x) != count + 2) return Refusal();
  return emit(to, move.toBatch ? op::SPACE_TO_BATCH_ND : op::BATCH_TO_SPACE_ND,
              {move.x, to.indices(move.blocks), to.reshaped(to.indices(move.margins), {count, 2})});
}

Built build(Lowering& to, const NonZero& nonZero) {
  return nonZero.byDimension ? Refusal() : emit(to, op::WHERE, {to.cast(nonZero.x, DType::Bool)});
}

Built build(Lowering& to, const Draw& draw) {
  return emit(to, draw.isNormal ? op::RANDOM_STANDARD_NORMAL : op::RANDOM_UNIFORM,
              {to.indices(draw.sizes)});
}

}  // namespace grapnel::tflite
