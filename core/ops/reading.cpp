#include "core/ops/reading.h"

#include "core/ops/families.h"

namespace grapnel {

bool Reading::has(int index) const {
  return index >= 0 && index < node.inputCount() && !graph.producer(node, index).is(Kind::Absent);
}

Port Reading::input(int index) const {
  if (!has(index)) fail("it lacks its {}", node.inputName(index));
  return node.inputs[index];
}

std::optional<Port> Reading::optional(int index) const {
  return has(index) ? std::optional(node.inputs[index]) : std::nullopt;
}

std::vector<Port> Reading::inputs(int first, int count) const {
  std::vector<Port> ports;
  for (int index = first; index < first + std::max(count, 1); ++index)
    ports.push_back(input(index));
  return ports;
}

int Reading::outputCount() const {
  return node.labels ? static_cast<int>(node.labels->size())
                     : node.lengthOf(node.op->signature.outputs.at(0));
}

Integers Reading::integers(int index) const {
  return {valuesOf(graph.inputType(node, index)), optional(index), {"indices", index}};
}

Axis Reading::axis(int index) const {
  const Integers list = integers(index);
  return {list.single(), list.slot};
}

Value Reading::value(int index) const {
  return has(index) ? Value{input(index), graph.producer(node, index).value()} : Value();
}

namespace readers {

using namespace meaning;

namespace {

Elementwise ownFunction(const Reading& at) {
  const std::optional<Pointwise> function = at.node.op->function;
  if (!function) fail("Grapnel does not know its function");
  return {*function, at.inputs(0, isUnary(*function) ? 1 : std::max(at.node.inputCount(), 1)),
          function == Pointwise::Selu ? kUsualSelu : AlphaBeta()};
}

Meaning filledLike(const Reading& at, double number) {
  const TensorType& x = at.graph.typeOf(at.input(0));
  return Fill{{x.shape.hasRank() ? std::optional(x.shape.dims()) : std::nullopt},
              isNumeric(x.dtype) ? Value::of(number, x.dtype) : Value()};
}

SliceRange elementAt(Dim index, Dim size) {
  return {isKnown(index) ? add(index, index < 0 ? size : 0) : kUnknown, 1, 1};
}

// Its second input has a pair for each dimension.
Pad paddedByPairs(const Reading& at, PadMode mode) {
  const std::optional<Dims> pairs = at.integers(1).values;
  if (!pairs) return {at.input(0), std::nullopt, mode, at.value(2)};
  if (pairs->size() % 2 != 0) fail("its paddings are no pairs");
  Margins margins;
  for (Dim i = 0; i < std::ssize(*pairs); ++i) {
    const Dim margin = (*pairs)[i];
    const Dim room = subtract(at.shape(0)[i / 2], mode == PadMode::Reflect ? 1 : 0);
    if (isKnown(margin) && (margin < 0 || (mode != PadMode::Constant && isKnown(room) &&
                                           margin > std::max<Dim>(room, 0))))
      fail("its paddings do not fit dimension {}", i / 2);
    (i % 2 == 0 ? margins.before : margins.after).push_back(margin);
  }
  return {at.input(0), margins, mode, at.value(2), at.input(1)};
}

}  // namespace

Meaning elementwise(const Reading& at) { return ownFunction(at); }

Meaning onAlikeOperands(const Reading& at) {
  Elementwise alike = ownFunction(at);
  alike.areAlike = true;
  return alike;
}

Meaning relu6(const Reading& at) { return Clip{at.input(0), Value::of(0), Value::of(6)}; }
Meaning select(const Reading& at) { return Select{at.input(0), at.input(1), at.input(2)}; }
Meaning selectAlongBatch(const Reading& at) {
  return Select{at.input(0), at.input(1), at.input(2), /*alongBatch=*/true};
}
Meaning matMul(const Reading& at) { return Product{at.input(0), at.input(1)}; }
Meaning argMax(const Reading& at) {
  return ArgExtreme{.x = at.input(0), .axis = at.axis(1), .to = at.node.output().dtype};
}
Meaning argMin(const Reading& at) {
  return ArgExtreme{
      .x = at.input(0), .axis = at.axis(1), .largest = false, .to = at.node.output().dtype};
}
Meaning topK(const Reading& at) { return TopK{at.input(0), at.integers(1)}; }
Meaning logSoftmax(const Reading& at) {
  return Softmax{at.input(0), {-1}, Softmax::Gives::Logarithms};
}

Meaning reshape(const Reading& at) { return Reshape{at.input(0), at.integers(1)}; }
Meaning unsqueeze(const Reading& at) { return Unsqueeze{at.input(0), {Dims{at.axis(1).value}}}; }
Meaning transpose(const Reading& at) { return Transpose{at.input(0), at.integers(1)}; }
Meaning spaceToBatch(const Reading& at) {
  return MoveBatch{at.input(0), at.integers(1), at.integers(2), /*toBatch=*/true};
}
Meaning batchToSpace(const Reading& at) {
  return MoveBatch{at.input(0), at.integers(1), at.integers(2)};
}

Meaning range(const Reading& at) { return Range{at.value(0), at.value(1), at.value(2)}; }
Meaning fill(const Reading& at) { return Fill{at.integers(0), at.value(1)}; }
Meaning zerosLike(const Reading& at) { return filledLike(at, 0); }
Meaning onesLike(const Reading& at) { return filledLike(at, 1); }
Meaning broadcastTo(const Reading& at) {
  return Expand{at.input(0), at.integers(1), /*isExact=*/true};
}
Meaning tile(const Reading& at) { return Tile{at.input(0), at.integers(1)}; }

Meaning splitEqually(const Reading& at) { return Split{at.input(1), at.axis(0), at.outputCount()}; }
Meaning splitBySizes(const Reading& at) {
  return Split{at.input(0), at.axis(2), at.outputCount(), Split::Parts::Given, at.integers(1)};
}

Meaning slice(const Reading& at) {
  const Dims begin = at.integers(1).values.value_or(Dims());
  const std::optional<Dims> sizes = at.integers(2).values;
  if (!sizes) return Slice{at.input(0)};
  std::vector<SliceRange> ranges;
  for (Dim axis = 0; const Dim size : *sizes) {
    const Dim start = shapes::valueAt(begin, axis);
    ranges.push_back({start, 1, size == -1 ? subtract(at.shape(0)[axis], start) : size});
    ++axis;
  }
  Slice slice{at.input(0), ranges};
  if (!allKnown(begin) || !allKnown(*sizes) || begin.size() != sizes->size()) return slice;
  Dims ends = *sizes;
  for (std::size_t i = 0; i < ends.size(); ++i)
    ends[i] = ends[i] == -1 ? INT32_MAX : add(begin[i], ends[i]);
  slice.bounds =
      Slice::Bounds{{begin}, {ends}, {Dims(ends.size(), 1)}, {countingUp(0, std::ssize(ends))}};
  return slice;
}

Meaning reverse(const Reading& at) { return Reverse{at.input(0), at.integers(1)}; }
Meaning pad(const Reading& at) { return paddedByPairs(at, PadMode::Constant); }
Meaning gatherNd(const Reading& at) { return GatherNd{at.input(0), at.input(1)}; }
Meaning nonZero(const Reading& at) { return NonZero{at.input(0)}; }

Meaning mirrorPad(const Reading& at, bool repeatsEdge) {
  return paddedByPairs(at, repeatsEdge ? PadMode::Symmetric : PadMode::Reflect);
}

Meaning resizeImages(const Reading& at, cpu::Sampling sampling) {
  const Shape size = at.integers(1).asShape();
  return Resize{at.input(0),
                {at.shape(0)[0], size[0], size[1], at.shape(0)[3]},
                sampling,
                {1, 2},
                at.input(1)};
}

Meaning oneHot(const Reading& at, Dim axis) {
  return OneHot{at.input(0), at.integers(1).single(), axis, {at.input(3), at.input(2)}};
}

Meaning sparseToDense(const Reading& at, bool needsSortedIndices) {
  return SparseToDense{at.input(0), at.integers(1), at.input(2), at.input(3), needsSortedIndices};
}

namespace {

// A strided slice in ONNX's terms.
struct BoundsSoFar {
  Dims starts;
  Dims ends;
  Dims steps;
  Dims axes;

  void add(Dim axis, std::optional<Dim> start, std::optional<Dim> end, Dim step) {
    const auto byDirection = [&](Dim ahead, Dim back) {
      return isKnown(step) ? (step > 0 ? ahead : back) : kUnknown;
    };
    starts.push_back(start.value_or(byDirection(0, -1)));
    ends.push_back(end.value_or(byDirection(INT32_MAX, -INT32_MAX)));
    steps.push_back(step);
    axes.push_back(axis);
  }
  void addElement(Dim axis, Dim index) {
    add(axis, index, index == -1 ? INT32_MAX : grapnel::add(index, 1), 1);
  }
};

}  // namespace

// x[1, ..., None, ::2] has four items: a shrink, an ellipsis, a new axis and a range.
Slice stridedSlice(const Reading& at, const Shape& x, const SliceMasks& masks) {
  constexpr int kMaskBits = 32;
  Slice slice{.x = at.input(0)};
  const bool keepsAxes = masks.newAxis == 0 && masks.shrink == 0;
  if (!keepsAxes) slice.reshaped = Shape();
  const std::optional<Dims> strides = at.integers(3).values;
  if (!strides || !x.hasRank()) return slice;
  const Dims begin = at.integers(1).values.value_or(Dims(strides->size(), kUnknown));
  const Dims end = at.integers(2).values.value_or(Dims(strides->size(), kUnknown));
  const int count = static_cast<int>(strides->size());
  const auto isSet = [](Dim mask, int item) { return item < kMaskBits && (mask >> item & 1) != 0; };
  int unnamed = x.rank();
  for (int i = 0; i < count; ++i) unnamed -= isSet(masks.ellipsis | masks.newAxis, i) ? 0 : 1;
  if (count > kMaskBits || std::ssize(begin) != count || std::ssize(end) != count || unnamed < 0)
    fail("its indices do not fit the shape {}", toString(x));

  std::vector<SliceRange>& ranges = slice.ranges.emplace();
  Dims dims;
  const auto takeUnnamedWhole = [&] {
    for (; unnamed > 0; --unnamed)
      ranges.push_back({0, 1, dims.emplace_back(x[std::ssize(ranges)])});
  };
  const auto unless = [&](Dim mask, int i, const Dims& list) {
    return isSet(mask, i) ? std::nullopt : std::optional(list[i]);
  };
  BoundsSoFar bounds;
  for (int i = 0; i < count; ++i) {
    const Dim size = x[std::ssize(ranges)];
    if (isSet(masks.ellipsis, i)) {
      takeUnnamedWhole();
    } else if (isSet(masks.newAxis, i)) {
      dims.push_back(1);
    } else if (isSet(masks.shrink, i)) {
      bounds.addElement(std::ssize(ranges), begin[i]);
      ranges.push_back(elementAt(begin[i], size));
    } else {
      bounds.add(std::ssize(ranges), unless(masks.begin, i, begin), unless(masks.end, i, end),
                 (*strides)[i]);
      ranges.push_back(
          rangeOf(size, unless(masks.begin, i, begin), unless(masks.end, i, end), (*strides)[i]));
      dims.push_back(ranges.back().count);
    }
  }
  takeUnnamedWhole();
  if (!keepsAxes) slice.reshaped = dims;
  // The inputs hold the very bounds, unless a mask stands for some of them.
  const auto input = [&](int index, Dim mask) {
    return keepsAxes && masks.ellipsis == 0 && mask == 0 ? at.optional(index) : std::nullopt;
  };
  slice.bounds = Slice::Bounds{{bounds.starts, input(1, masks.begin)},
                               {bounds.ends, input(2, masks.end)},
                               {bounds.steps, input(3, 0)},
                               {bounds.axes}};
  return slice;
}

}  // namespace readers
}  // namespace grapnel
