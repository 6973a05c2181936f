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

// Cuts off what the negative margins take away.
Port cut(Lowering& to, Port x, Margins& margins) {
  Dims starts;
  Dims ends;
  for (Dim& before : margins.before)
    starts.push_back(std::max<Dim>(-std::exchange(before, std::max<Dim>(before, 0)), 0));
  for (Dim& after : margins.after)
    ends.push_back(after < 0 ? std::exchange(after, 0) : Composer::kEnd);
  return to.sliced(x, starts, ends, Dims(starts.size(), 1));
}

// Where each element of a padded dimension comes from, in any mode but Constant.
Term sourcesOfPadding(Lowering& to, PadMode mode, Term size, Term before, Term after) {
  const Term places = to.upTo(before + size + after) - before;
  if (mode == PadMode::Edge) return to.clamped(places, 0, size - 1);
  if (mode == PadMode::Wrap) return combine(Pointwise::FloorMod, places, size);
  const Term period = maximum(size * 2 - (mode == PadMode::Reflect ? 2 : 0), 1);
  const Term phase = combine(Pointwise::FloorMod, places, period);
  return minimum(phase, period - phase - (mode == PadMode::Reflect ? 0 : 1));
}

// It pads by what is positive, and then cuts by what is negative.
Port padAndCut(Lowering& to, const Pad& pad) {
  const int rank = to.rankOf(pad.x);
  const Term pairs = pairsOf(to, pad);
  const Term added = maximum(pairs, 0);
  Pad growing = pad;
  growing.amounts = added;
  growing.margins = Margins{Dims(rank, kUnknown), Dims(rank, kUnknown)};
  const Port grown = to.known(to.tryToAdd(growing));
  const auto cuts = [&](int side) { return to.taken(added - pairs, 1, to.integer(side)); };
  return to.add(Slice{.x = grown,
                      .bounds = Slice::Bounds{to.listIn(cuts(0)),
                                              to.listIn(to.sizesOf(grown) - cuts(1)),
                                              {Dims(rank, 1)},
                                              {countingUp(0, rank)}}});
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
  if (measure.gives == Measure::Gives::Rank)
    return to.cast(to.integer(to.rankOf(measure.x)), measure.to);
  const std::optional<Port> all = to.tryToAdd(Measure{.x = measure.x, .to = measure.to});
  if (!all) return std::nullopt;
  const Port sizes = *all;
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
  const bool isKnownNow = allKnown(margins.before) && allKnown(margins.after);
  const auto isNegative = [](Dim margin) { return isKnown(margin) && margin < 0; };
  const bool cuts = std::ranges::any_of(margins.before, isNegative) ||
                    std::ranges::any_of(margins.after, isNegative);
  if (pad.mode == PadMode::Constant) {
    if (!isKnownNow) return padAndCut(to, pad);
    if (!cuts) return std::nullopt;
    const Port rest = cut(to, pad.x, margins);
    return to.add(Pad{rest, margins, pad.mode, pad.filler});
  }
  if (cuts) fail("it both cuts and repeats");
  Port x = pad.x;
  for (int axis = 0; axis < std::ssize(margins.before); ++axis) {
    const auto margin = [&](const Dims& all, int side) {
      return isKnown(all[axis])
                 ? to.integer(all[axis])
                 : to.taken(to.taken(pairsOf(to, pad), 0, to.integer(axis)), 0, to.integer(side));
    };
    if (margins.before[axis] != 0 || margins.after[axis] != 0)
      x = to.taken(x, axis,
                   sourcesOfPadding(to, pad.mode, to.sizeOf(x, axis), margin(margins.before, 0),
                                    margin(margins.after, 1)));
  }
  return x;
}

Legalized spellOut(Lowering& to, const Triangle& part) {
  const Term offsets =
      to.upTo(to.sizeOf(part.x, -1)) - to.unsqueezed(to.upTo(to.sizeOf(part.x, -2)), 1);
  const Term diagonal = to.integer(std::clamp<Dim>(to.known(part.diagonal), -INT32_MAX, INT32_MAX));
  return to.select(part.upper ? atMost(diagonal, offsets) : atMost(offsets, diagonal), part.x,
                   to.number(part.x, 0));
}

Legalized spellOut(Lowering& to, const Select& select) {
  if (!select.alongBatch) return std::nullopt;
  const bool isVector = to.rankOf(select.condition) == 1;
  return to.select(isVector ? to.along(select.condition, 0, to.rankOf(select.a)) : select.condition,
                   select.a, select.b);
}

Legalized spellOut(Lowering& to, const Concat& concat) {
  if (!concat.stacks) return std::nullopt;
  const int axis = to.known(to.resultShape(concat).resolveAxis(concat.axis.value));
  return to.joined(
      transformed(concat.parts, [&](Port part) -> Port { return to.unsqueezed(part, axis); }),
      axis);
}

Legalized spellOut(Lowering& to, const Split& split) {
  if (split.parts != Split::Parts::Slices) return std::nullopt;
  const int axis = to.axisOf(split.x, split.axis.value);
  return transformed(to.addAll(Split{split.x, {axis}, split.count}),
                     [&](Port part) -> Port { return to.squeezed(part, axis); });
}

Legalized spellOut(Lowering& to, const Slice& slice) {
  if (!slice.reshaped) return std::nullopt;
  const Term plain = to.add(Slice{.x = slice.x, .ranges = slice.ranges, .bounds = slice.bounds});
  // The two shapes differ only in dimensions of size 1.
  std::vector<Size> sizes;
  int axis = 0;
  for (const Dim size : slice.reshaped->dims()) {
    while (size != 1 && to.known(slice.ranges).at(axis).count == 1) ++axis;
    sizes.emplace_back(size == 1 ? to.integer(1) : to.sizeOf(plain, axis++));
  }
  return to.inShape(plain, sizes);
}

Legalized spellOut(Lowering& to, const Reverse& reverse) {
  Port x = reverse.x;
  for (const Dim axis : to.axesOf(x, reverse.axes)) x = to.sliced(x, axis, -1, -Composer::kEnd, -1);
  return x;
}

// Batch × (size × block)… × rest   is   block… × batch × size… × rest, in another order.
Legalized spellOut(Lowering& to, const MoveBatch& move) {
  const Dims blocks = to.known(move.blocks.known());
  const Dims pairs = to.known(move.margins.known());
  const int count = static_cast<int>(blocks.size());
  const int rank = to.rankOf(move.x);
  Margins margins{Dims(rank), Dims(rank)};
  Dims order;
  for (int item = 0; item < count; ++item) {
    margins.before.at(item + 1) = (move.toBatch ? 1 : -1) * pairs.at(2UL * item);
    margins.after.at(item + 1) = (move.toBatch ? 1 : -1) * pairs.at(2UL * item + 1);
    order.push_back(2 * item + 2);
  }
  order.push_back(0);
  for (int item = 0; item <= count; ++item) order.push_back(2 * item + 1);
  const Port x = move.toBatch ? to.add(Pad{move.x, margins}) : move.x;
  const Dim copies = to.known(product(blocks));
  const Term batch = move.toBatch ? to.sizeOf(x, 0) : to.sizeOf(x, 0) / copies;
  std::vector<Size> inSpace{batch};
  std::vector<Size> result{move.toBatch ? batch * copies : batch};
  for (int item = 0; item < count; ++item) {
    const Term size = to.sizeOf(x, item + 1);
    inSpace.insert(inSpace.end(), {move.toBatch ? size / blocks[item] : size, blocks[item]});
    result.emplace_back(move.toBatch ? size / blocks[item] : size * blocks[item]);
  }
  inSpace.emplace_back(to.sizeOf(x, count + 1, rank));
  for (int axis = count + 1; axis < rank; ++axis) result.emplace_back(to.sizeOf(x, axis));
  if (move.toBatch) return to.inShape(to.transposed(to.inShape(x, inSpace), order), result);
  const Term parts = to.inShape(x, transformed(order, [&](Dim axis) { return inSpace[axis]; }));
  return to.add(Pad{to.inShape(to.transposed(parts, inverseOf(order)), result), margins});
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
