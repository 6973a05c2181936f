// Reshaping, padding and picking, in the plainest ops that do so.
#include "passes/conversion/legalize.h"

namespace grapnel::conversion {

using namespace meaning;

namespace {

// Such a number is 0 only for a tensor that is empty anyway.
bool isMadeOfSizes(const Graph& graph, Port tensor, int& nodesLeft) {
  const Node& maker = graph[tensor.node];
  const Meaning work = exactMeaningOf(graph, maker);
  const std::optional<Dims>& values = graph.typeOf(tensor).values;
  if (work.get<Measure>() || (values && allKnown(*values))) return true;
  const auto* elementwise = work.get<Elementwise>();
  const auto* reduce = work.get<Reduce>();
  const bool grows = (elementwise && (elementwise->function == Pointwise::Add ||
                                      elementwise->function == Pointwise::Mul ||
                                      elementwise->function == Pointwise::Div)) ||
                     (reduce && reduce->reduction == cpu::Reduction::Product);
  --nodesLeft;
  return nodesLeft > 0 && (grows || onlyPicks(work) || work.get<Cast>()) &&
         (!work.get<Gather>() || graph.producer(maker, 1).constant()) &&
         std::ranges::all_of(maker.inputs,
                             [&](Port input) { return isMadeOfSizes(graph, input, nodesLeft); });
}

Port withoutNegatives(Lowering& to, Port indices, Port sizes) {
  const Port narrow = to.cast(indices, DType::Int32);
  const Port isNegative = to.apply(Pointwise::Less, narrow, 0);
  return to.select(isNegative, to.apply(Pointwise::Add, {narrow, sizes}), narrow);
}

// Cuts off what the negative margins take away.
Port cut(Lowering& to, Port x, Margins& margins) {
  Dims starts;
  Dims ends;
  for (Dim& before : margins.before)
    starts.push_back(std::max<Dim>(-std::exchange(before, std::max<Dim>(before, 0)), 0));
  for (Dim& after : margins.after) ends.push_back(after < 0 ? std::exchange(after, 0) : INT32_MAX);
  return to.add(
      Slice{.x = x,
            .bounds = Slice::Bounds{
                {starts}, {ends}, {Dims(starts.size(), 1)}, {countingUp(0, std::ssize(starts))}}});
}

}  // namespace

Legalized spellOut(Lowering&, const Identity& identity) { return identity.x; }

Legalized spellOut(Lowering& to, const Dropout& dropout) {
  if (dropout.isTraining) fail("{} has no dropout", to.builder.name());
  return dropout.x;
}

// The sizes of the input take the places of the zeros.
Legalized spellOut(Lowering& to, const Reshape& reshape) {
  if (!reshape.copiesZeros) return std::nullopt;
  const Port target = to.indices(reshape.sizes);
  const Dims values = to.known(reshape.sizes.values);
  const Dim count = std::ssize(values);
  int nodesLeft = 256;
  const bool hidesZeros = !isMadeOfSizes(to.graph, target, nodesLeft);
  Dims copies;
  Dims places;
  for (Dim axis = 0; axis < count; ++axis) {
    copies.push_back(axis < to.rankOf(reshape.x) ? count + axis : axis);
    const bool mayCopy =
        values[axis] == 0 || (hidesZeros && !isKnown(values[axis]) && !isPlainSize(values[axis]));
    places.push_back(mayCopy ? copies.back() : axis);
  }
  Port instead = to.sizesOf(reshape.x);
  if (hidesZeros) {
    const Port isZero = to.apply(Pointwise::Equal, target, 0);
    instead = to.select(isZero, to.chosen(target, instead, copies), target);
  }
  return to.add(Reshape{reshape.x, to.listIn(to.chosen(target, instead, places))});
}

Legalized spellOut(Lowering& to, const Unsqueeze& unsqueeze) {
  const Shape result = to.resultShape(unsqueeze);
  Dims axes = to.known(unsqueeze.axes.known());
  if (axes.size() == 1) return std::nullopt;
  for (Dim& axis : axes) axis = to.known(result.resolveAxis(axis));
  std::ranges::sort(axes);
  Port x = unsqueeze.x;
  for (const Dim axis : axes) x = to.unsqueezed(x, static_cast<int>(axis));
  return x;
}

Legalized spellOut(Lowering& to, const Flatten& flatten) {
  const Port x = flatten.x;
  const int axis = shapes::part(to.shapeOf(x), 0, flatten.axis).rank();
  const auto product = [&](int first, int last) {
    return to.reduced(cpu::Reduction::Product,
                      to.gathered(to.sizesOf(x), 0, countingUp(first, last)), {0});
  };
  return to.add(Reshape{x, to.listIn(to.joined({product(0, axis), product(axis, to.rankOf(x))}))});
}

Legalized spellOut(Lowering& to, const Measure& measure) {
  if (measure.gives == Measure::Gives::Rank) return std::nullopt;
  const Port sizes = to.add(Measure{.x = measure.x, .to = measure.to});
  if (measure.gives == Measure::Gives::Elements)
    return to.add(Reduce{sizes, cpu::Reduction::Product, {Dims{0}}});
  return to.gathered(
      sizes, 0,
      shapes::part(countingUp(0, to.rankOf(measure.x)), measure.first, measure.last).dims());
}

Legalized spellOut(Lowering& to, const Expand& expand) {
  const DType dtype = to.typeOf(expand.x);
  return to.apply(dtype == DType::Bool ? Pointwise::And : Pointwise::Mul,
                  {expand.x, to.add(Fill{expand.sizes, Value::of(1, dtype)})});
}

Legalized spellOut(Lowering& to, const Pad& pad) {
  Margins margins = to.known(pad.margins);
  const auto isNegative = [&](Dim margin) { return to.known(margin) < 0; };
  const bool cuts = std::ranges::any_of(margins.before, isNegative) ||
                    std::ranges::any_of(margins.after, isNegative);
  if (pad.mode == PadMode::Constant) {
    if (!cuts) return std::nullopt;
    const Port rest = cut(to, pad.x, margins);
    return to.add(Pad{rest, margins, pad.mode, pad.filler});
  }
  if (cuts) fail("it both cuts and repeats");
  Port x = pad.x;
  for (int axis = 0; axis < std::ssize(margins.before); ++axis)
    if (margins.before[axis] + margins.after[axis] > 0)
      x = to.gathered(x, axis,
                      paddedPlaces(to.known(to.shapeOf(x)[axis]), margins.before[axis],
                                   margins.after[axis], pad.mode));
  return x;
}

Legalized spellOut(Lowering& to, const Gather& gather) {
  if (gather.negatives == Negatives::Fail) return std::nullopt;
  const int axis = to.axisOf(gather.x, gather.axis.value);
  const Dim size = to.shapeOf(gather.x)[axis];
  const Port indices = withoutNegatives(
      to, gather.indices, isKnown(size) ? to.integer(size) : to.sizeOf(gather.x, axis));
  return to.add(Gather{gather.x, indices, {axis}, gather.batchDims});
}

Legalized spellOut(Lowering& to, const GatherNd& gather) {
  if (gather.negatives == Negatives::Fail) return std::nullopt;
  const Dim width = to.known(to.shapeOf(gather.indices)[-1]);
  const Port sizes =
      to.gathered(to.sizesOf(gather.x), 0, countingUp(gather.batchDims, gather.batchDims + width));
  return to.add(GatherNd{gather.x, withoutNegatives(to, gather.indices, sizes), gather.batchDims});
}

Legalized spellOut(Lowering& to, const Triangle& part) {
  const auto places = [&](int axis) {
    return to.integers(countingUp(0, to.known(to.shapeOf(part.x)[axis])));
  };
  const Port offsets = to.apply(Pointwise::Sub, {places(-1), to.unsqueezed(places(-2), 1)});
  const Port stays = to.apply(
      part.upper ? Pointwise::GreaterEqual : Pointwise::LessEqual,
      {offsets, to.integer(std::clamp<Dim>(to.known(part.diagonal), -INT32_MAX, INT32_MAX))});
  return to.select(stays, part.x, to.number(part.x, 0));
}

// With the channels last, and the blocks outermost among them.
Legalized spellOut(Lowering& to, const MoveBlocks& move) {
  const auto [size, layout, toSpace, innermost] = move.blocks;
  if (to.rankOf(move.x) != 4 || size < 1) fail("it takes 4 dimensions and a block of 1 or more");
  if (layout == Layout::ChannelsFirst)
    return to.into(layout, to.add(MoveBlocks{to.into(Layout::ChannelsLast, move.x),
                                             {size, Layout::ChannelsLast, toSpace, innermost}}));
  if (!innermost) return std::nullopt;
  const Dim channels = to.known((toSpace ? to.resultShape(move) : to.shapeOf(move.x))[3]);
  Dims order = countingUp(0, to.known(product({channels, size, size})));
  for (Dim& place : order) place = place % channels * size * size + place / channels;
  const Port y =
      to.add(MoveBlocks{toSpace ? to.gathered(move.x, 3, order) : move.x, {size, layout, toSpace}});
  return toSpace ? y : to.gathered(y, 3, inverseOf(order));
}

}  // namespace grapnel::conversion
