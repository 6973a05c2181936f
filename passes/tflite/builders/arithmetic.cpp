// Builders of element-wise functions and of reductions.
#include <cmath>
#include <set>

#include "core/analysis/weights.h"
#include "passes/tflite/builders/builders.h"

namespace grapnel::tflite {

using namespace meaning;

namespace {

Built buildPower(Lowering& to, Port x, Port exponent) {
  if (Value{.constant = constantBehind(to.graph, exponent)}.number() == 2 &&
      to.rankOf(exponent) <= to.rankOf(x))
    return to.apply(Pointwise::Mul, {x, x});
  if (to.typeOf(x) != DType::Float32) fail("TFLite only squares {} values", toString(to.typeOf(x)));
  return emit(to, op::POW, {x, to.cast(exponent, DType::Float32)});
}

// Whether an infinite constant reaches the tensor through the ops that apply masks.
bool isMaskedByInfinity(const Graph& graph, Port tensor) {
  constexpr std::size_t kMostSeen = 256;
  std::set<NodeId> seen;
  for (std::vector open{tensor}; !open.empty() && seen.size() < kMostSeen;) {
    const Node& node = graph[open.back().node];
    open.pop_back();
    if (!isTfLite(node) || !isFloating(node.output().dtype) || !seen.insert(node.id).second)
      continue;
    if (node.constant() && holdsInfinity(*node.constant())) return true;
    if (onlyMoves(*node.op) ||
        node.isAnyOf({op::ADD, op::DIV, op::FILL, op::MUL, op::NEG, op::SELECT_V2, op::SUB}))
      std::ranges::copy(node.inputs, std::back_inserter(open));
  }
  return false;
}

}  // namespace

Built build(Lowering& to, const Elementwise& work) {
  using enum Pointwise;
  const auto& [function, operands, coefficients, areAlike, averages] = work;
  if (averages || operands.size() != (isUnary(function) ? 1 : 2) ||
      (function == Elu && coefficients.alpha != 1))
    return Refusal();
  if (function == Pow) return buildPower(to, operands[0], operands[1]);
  if (function == IsNan) return testForNaN(to, operands[0]);
  if (function == LeakyRelu)
    return emit(to, op::LEAKY_RELU, operands,
                {{attr::alpha, static_cast<float>(coefficients.alpha)}});
  if (function == GeluByTanh) return emit(to, op::GELU, operands, {{attr::approximate, true}});
  for (const Port operand : operands)
    if (const ConstantPtr value = isTest(function) ? constantBehind(to.graph, operand) : nullptr;
        value && holdsInfinity(*value))
      fail("it compares with infinity, where LiteRT's arithmetic stops at the largest float");
  if (function == Atan2 && !provablyEqual(to.shapeOf(operands[0]), to.shapeOf(operands[1]))) {
    const Term ones =
        to.add(Fill{to.listIn(to.sizesOf(to[operands[0]] + operands[1])), Value::of(1)});
    return emit(to, op::ATAN2, {ones * operands[0], ones * operands[1]});
  }
  const Op* op = opWithFunction(function);
  return op ? emit(to, op->name, operands) : Refusal();
}

Built build(Lowering& to, const Clip& clip) {
  const Interval wanted = conversion::intervalOf(clip);
  for (const OpName op : {op::RELU, op::RELU6, op::RELU_N1_TO_1})
    if (to.typeOf(clip.x) == DType::Float32 && intervalOf(op) == wanted)
      return emit(to, op, {clip.x});
  return Refusal();
}

Built build(Lowering& to, const Select& select) {
  return emit(to, select.alongBatch ? op::SELECT : op::SELECT_V2,
              {select.condition, select.a, select.b});
}

Built build(Lowering& to, const Cast& cast) {
  if (cast.truncates) return Refusal();
  // Weights stay small in the file.
  if (constantBehind(to.graph, cast.x) && to.typeOf(cast.x) == DType::Float16 &&
      cast.to == DType::Float32 && to.rankOf(cast.x) > 1)
    return dequantized(to, cast.x);
  if (to.typeOf(cast.x) == DType::UInt64 || cast.to == DType::UInt64)
    fail("LiteRT does not cast uint64 values");
  // An int32 that was made wider and is made int32 again.
  const Node& maker = to.graph[cast.x.node];
  const Port x = isTfLite(maker) && maker.is(Kind::Cast) && to.typeOf(cast.x) == DType::Int64 &&
                         to.graph.inputType(maker, 0).dtype == DType::Int32
                     ? maker.inputs[0]
                     : cast.x;
  return to.typeOf(x) == cast.to ? Built(x) : emit(to, dialect().cast(x, cast.to).node);
}

Built build(Lowering& to, const Reduce& reduce) {
  static constexpr OpName kByReduction[] = {op::SUM, op::MEAN, op::REDUCE_PROD, op::REDUCE_MAX,
                                            op::REDUCE_MIN};
  if (reduce.before || reduce.after) return Refusal();
  const Dims axes = to.axesOf(reduce.x, reduce.axes);
  if (axes.empty()) return reduce.x;
  return emit(to, kByReduction[static_cast<int>(reduce.reduction)], {reduce.x, to.integers(axes)},
              {{attr::keep_dims, reduce.keepsDims}});
}

Built build(Lowering& to, const ArgExtreme& extreme) {
  if (extreme.keepsDims || extreme.takesLast) return Refusal();
  return emit(to, extreme.largest ? op::ARG_MAX : op::ARG_MIN,
              {extreme.x, to.integer(to.axisOf(extreme.x, extreme.axis.value))},
              {{attr::output_type, extreme.to}});
}

Built build(Lowering& to, const Cumulate& cumulate) {
  if (cumulate.scan.function != Pointwise::Add) return Refusal();
  return emit(to, op::CUMSUM, {cumulate.x, to.integer(to.axisOf(cumulate.x, cumulate.axis.value))},
              {{attr::exclusive, cumulate.scan.exclusive}, {attr::reverse, cumulate.scan.reverse}});
}

Built build(Lowering& to, const Softmax& softmax) {
  const Port x = softmax.x;
  if (std::ranges::count(to.shapeOf(x).dims(), 0) > 0) return x;
  if (to.axisOf(x, softmax.axis.value) != to.rankOf(x) - 1) return Refusal();
  if (softmax.gives == Softmax::Gives::Shares)
    return emit(to, op::SOFTMAX, {x}, {{attr::beta, static_cast<float>(softmax.factor)}});
  return softmax.gives == Softmax::Gives::Logarithms && softmax.factor == 1
             ? emit(to, op::LOG_SOFTMAX, {x})
             : Refusal();
}

Built build(Lowering& to, const TopK& top) {
  if (!top.largest || to.axisOf(top.x, top.along) != to.rankOf(top.x) - 1) return Refusal();
  Node node = make(op::TOPK_V2, {top.x, to.reshaped(to.indices(top.k), Shape::scalar())}).node;
  node.outputs = std::vector<TensorType>(2);
  return emit(to, std::move(node));
}

Built build(Lowering& to, const Segments& segments) {
  using enum cpu::Reduction;
  const cpu::Reduction how = segments.reduction;
  const OpName extreme = how == Max ? op::UNSORTED_SEGMENT_MAX : op::UNSORTED_SEGMENT_MIN;
  return emit(to,
              how == Sum ? op::UNSORTED_SEGMENT_SUM
                         : (how == Product ? op::UNSORTED_SEGMENT_PROD : extreme),
              {segments.x, to.cast(segments.places, DType::Int32), to.indices(segments.count)});
}

Built build(Lowering& to, const Suppress& suppress) {
  Node node =
      make(op::NON_MAX_SUPPRESSION_V4, {suppress.boxes, suppress.scores,
                                        to.reshaped(to.indices(suppress.most), Shape::scalar()),
                                        suppress.overlap, suppress.threshold})
          .node;
  node.outputs = std::vector<TensorType>(2);
  return emit(to, std::move(node));
}

bool holdsInfinity(const Constant& constant) {
  return isFloating(constant.dtype) &&
         std::ranges::any_of(constant.dense().toDoubles(),
                             [](double value) { return std::isinf(value); });
}

// PyTorch's attention looks for the rows that its mask covers whole, where ONNX's softmax gives
// NaN. LiteRT's gives equal shares, so those rows are told by their largest value.
Port testForNaN(Lowering& to, Port x) {
  const Port isNaN = to.apply(Pointwise::NotEqual, {x, x});
  const Node& softmax = to.graph[x.node];
  if (!softmax.is(op::SOFTMAX) || !isMaskedByInfinity(to.graph, softmax.inputs[0])) return isNaN;
  const Port largest = to.reduced(cpu::Reduction::Max, softmax.inputs[0], {-1});
  return to.apply(Pointwise::Or, {isNaN, to.apply(Pointwise::LessEqual, largest,
                                                  std::numeric_limits<float>::lowest())});
}

}  // namespace grapnel::tflite
