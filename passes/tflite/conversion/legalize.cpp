#include "passes/tflite/conversion/legalize.h"

#include "core/graph/words.h"
#include "core/ops/inference.h"
#include "core/ops/shapes.h"
#include "core/tflite/ops/limits.h"
#include "core/tflite/ops/ops.h"
#include "kernels/transpose.h"

namespace grapnel::tflite {

namespace {

Port again(Lowering& to, const Node& node, std::vector<Port> inputs) {
  return to.op(node.op->name, std::move(inputs), node.attributes);
}

// ONNX computes on quantized integers as they are, and LiteRT on what they stand for.
bool needsWiderType(const Lowering& to, const Node& node) {
  const TensorType& data = to.graph.inputType(node, dataInputOf(node));
  if (byteSize(data.dtype) != 1 || node.is("SHAPE")) return false;
  const bool movesAlike = std::ranges::all_of(node.inputs, [&](Port input) {
    const TensorType& type = to.graph.typeOf(input);
    return type.dtype != data.dtype ||
           (type.quantization == data.quantization && (!type.quantization || onlyMoves(*node.op)));
  });
  return !movesAlike || !takesType(*node.op, data.dtype);
}

Port onInt32(Lowering& to, Node node) {
  const DType narrow = to.graph.inputType(node, dataInputOf(node)).dtype;
  for (int input = dataInputOf(node); input < node.inputCount(); ++input)
    if (to.typeOf(node.inputs[input]) == narrow)
      node.inputs[input] = to.cast(node.inputs[input], DType::Int32);
  const Port y = again(to, node, node.inputs);
  return to.typeOf(y) == DType::Int32 ? to.cast(y, narrow) : y;
}

// Empty where no other op does its work on this type.
std::optional<Port> byOtherOps(Lowering& to, const Node& node) {
  const Port x = node.inputs[0];
  const auto number = [&](double value) {
    return to.constant(Tensor::filled(to.typeOf(x), {}, value));
  };
  if (node.is("ABS")) return to.op("MAXIMUM", {x, to.op("NEG", {x})});
  if (node.is("SIGN")) return to.op("MINIMUM", {to.op("MAXIMUM", {x, number(-1)}), number(1)});
  if (node.is("RELU")) return to.op("MAXIMUM", {x, number(0)});
  if (node.is("SQUARE")) return to.op("MUL", {x, x});
  return std::nullopt;
}

// Neighbouring dimensions that an op treats alike, and that can so become one.
class Runs {
 public:
  // A dimension that stands alone, and one of size 1, which goes with any other.
  static constexpr Dim kApart = -1;
  static constexpr Dim kIdle = -2;

  // An open size stays apart, or it could not be told from the product again.
  Runs(const Shape& shape, const Dims& kinds) {
    for (Dim axis = 0, last = kApart; axis < shape.rank(); ++axis) {
      const Dim kind = isKnown(shape[axis]) ? kinds[axis] : kApart;
      const bool joins =
          kind != kApart && last != kApart && (kind == last || kind == kIdle || last == kIdle);
      runs_.push_back(runs_.empty() ? 0 : runs_.back() + (joins ? 0 : 1));
      if (!joins || kind != kIdle) last = kind;
    }
  }

  int count() const { return static_cast<int>(runs_.back()) + 1; }
  Dim of(Dim axis) const { return runs_.at(axis); }

  // A shape of a lower rank counts from the end.
  Port joined(Lowering& to, Port x) const {
    const Shape shape = to.shapeOf(x);
    Dims sizes(count(), 1);
    for (int axis = -shape.rank(); axis < 0; ++axis) {
      Dim& size = sizes[runs_.end()[axis]];
      size = size == 1 ? shape[axis] : multiply(size, shape[axis]);
    }
    return to.reshaped(x, sizes);
  }

 private:
  Dims runs_;
};

Dim sizeFromEnd(const Shape& shape, int axis) { return -axis > shape.rank() ? 1 : shape[axis]; }

// Dimensions are alike where the same operands are repeated along them. The last `inner` are not.
Runs broadcastRuns(const Lowering& to, const Node& node, int inner) {
  const Shape& result = node.output().shape;
  Dims kinds;
  for (int axis = -result.rank(); axis < -inner; ++axis) {
    Dim repeated = 0;
    for (const Port input : node.inputs)
      repeated = 2 * repeated + (sizeFromEnd(to.shapeOf(input), axis) == 1 ? 1 : 0);
    kinds.push_back(result[axis] == 1 ? Runs::kIdle : repeated);
  }
  kinds.resize(result.rank(), Runs::kApart);
  return {result, kinds};
}

std::optional<Port> lowerBroadcast(Lowering& to, Node node) {
  const int inner = node.is("BATCH_MATMUL") ? 2 : 0;
  const Shape outer = shapes::part(node.output().shape, 0, node.output().shape.rank() - inner);
  if (broadcastRuns(to, node, inner).count() > highestRankOf(*node.op)) {
    if (!outer.isComplete()) return std::nullopt;
    for (Port& input : node.inputs) {
      const Shape whole =
          shapes::joined(outer, shapes::part(to.shapeOf(input), to.rankOf(input) - inner));
      input = to.op("BROADCAST_TO", {input, to.integers(whole.dims())});
    }
  }
  const Runs runs = broadcastRuns(to, node, inner);
  for (Port& input : node.inputs) input = runs.joined(to, input);
  return again(to, node, node.inputs);
}

std::optional<Port> lowerAlongAxis(Lowering& to, Node node) {
  const Shape& result = node.output().shape;
  const int axis = checkedAxis(node.is(Kind::Concat) ? node.integer("axis") : -1, result.rank());
  Dims kinds(result.rank(), 0);
  kinds[axis] = Runs::kApart;
  const Runs runs(result, kinds);
  if (runs.count() > highestRankOf(*node.op)) return std::nullopt;
  for (int input = 0; input < (node.is(Kind::Concat) ? node.inputCount() : 1); ++input)
    node.inputs[input] = runs.joined(to, node.inputs[input]);
  if (node.is(Kind::Concat)) node.attributes.set("axis", runs.of(axis));
  return again(to, node, node.inputs);
}

std::optional<Port> lowerReduction(Lowering& to, const Node& node) {
  const Port x = node.inputs[0];
  const Shape shape = to.shapeOf(x);
  Dims axes = to.known(to.graph.inputType(node, 1).values);
  std::erase_if(axes, [&](Dim axis) { return shape[axis] == 1; });
  if (axes.empty()) return x;
  Dims kinds;
  for (Dim axis = 0; axis < shape.rank(); ++axis)
    kinds.push_back(shape[axis] == 1 ? Runs::kIdle : std::ranges::count(axes, axis));
  const Runs runs(shape, kinds);
  const auto over = [&](Port input, const Dims& places) {
    return to.op(node.op->name, {input, to.integers(places)}, {{"keep_dims", true}});
  };
  if (runs.count() > highestRankOf(*node.op)) {
    // A mean of integers would be rounded twice.
    if (axes.size() == 1 || (node.is("MEAN") && !isFloating(to.typeOf(x)))) return std::nullopt;
    return over(over(x, {axes[0]}), axes);
  }
  std::set<Dim> joined;
  for (const Dim axis : axes) joined.insert(runs.of(axis));
  return over(runs.joined(to, x), {joined.begin(), joined.end()});
}

// One dimension at a time.
std::optional<Port> lowerPad(Lowering& to, Node node) {
  const Dims margins = to.known(to.graph.inputType(node, 1).values);
  Port y = node.inputs[0];
  for (Dim axis = 0; 2 * axis < std::ssize(margins); ++axis) {
    const Dim before = margins[2 * axis];
    const Dim after = margins[2 * axis + 1];
    if (before + after == 0) continue;
    const Shape shape = to.shapeOf(y);
    Dims kinds(shape.rank(), 0);
    kinds[axis] = Runs::kApart;
    const Runs runs(shape, kinds);
    if (runs.count() > highestRankOf(*node.op)) return std::nullopt;
    Dims own(2 * Dim{runs.count()}, 0);
    own[2 * runs.of(axis)] = before;
    own[2 * runs.of(axis) + 1] = after;
    node.inputs[0] = runs.joined(to, y);
    node.inputs[1] = to.constant(Constant::ofInts(own, {runs.count(), 2})->dense());
    y = to.reshaped(again(to, node, node.inputs),
                    shape.with(axis, add(shape[axis], before + after)));
  }
  return y;
}

// It brings one dimension after the other to the front, from the last of the result on.
std::optional<Port> lowerTranspose(Lowering& to, const Node& node) {
  Port y = node.inputs[0];
  const Shape shape = to.shapeOf(y);
  if (!shape.isComplete()) return std::nullopt;
  Dims order = axesFrom(0, shape.rank());
  const Dims wanted = to.known(to.graph.inputType(node, 1).values);
  for (auto next = wanted.rbegin(); order != wanted; ++next) {
    const auto place = std::ranges::find(order, *next);
    const Shape now = permuted(shape.dims(), order);
    const Dim axis = place - order.begin();
    y = to.transposed(to.reshaped(y, {shapes::part(now, 0, axis).elements(), now[axis],
                                      shapes::part(now, axis + 1).elements()}),
                      {1, 0, 2});
    std::rotate(order.begin(), place, place + 1);
  }
  return y;
}

// The elements of the result, in any shape. Empty where no fewer dimensions will do.
std::optional<Port> atLowerRank(Lowering& to, const Node& node) {
  if (broadcasts(*node.op) || node.is("BATCH_MATMUL")) return lowerBroadcast(to, node);
  if (hasWord("CONCATENATION FULLY_CONNECTED SOFTMAX", node.op->name))
    return lowerAlongAxis(to, node);
  if (node.op->layout.form == LayoutForm::Reduce) return lowerReduction(to, node);
  if (hasWord("PAD PADV2", node.op->name)) return lowerPad(to, node);
  return node.is(Kind::Transpose) ? lowerTranspose(to, node) : std::nullopt;
}

}  // namespace

Port addWithinLimits(Lowering& to, Node node) {
  if (needsWiderType(to, node)) return onInt32(to, std::move(node));
  if (!takesType(*node.op, to.graph.inputType(node, dataInputOf(node)).dtype))
    if (const std::optional<Port> y = byOtherOps(to, node)) return *y;
  node.id = to.node.id;
  node.outputs = inferOutputs(to.graph, node);
  if (hasTooManyDimensions(to.graph, node))
    if (const std::optional<Port> y = atLowerRank(to, node))
      return to.reshaped(*y, node.output().shape);
  // Any stride gives nothing there, and XNNPACK takes only strides of 1.
  if (const std::optional<int> axis = misreadEndOf(to.graph, node)) {
    Dims strides(to.rankOf(node.inputs[0]), 1);
    strides.at(*axis) = 2;
    node.inputs[3] = to.integers(strides);
  }
  return to.add({std::move(node)});
}

}  // namespace grapnel::tflite
