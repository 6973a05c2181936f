#include <cmath>
#include <numbers>

#include "core/analysis/weights.h"
#include "core/graph/words.h"
#include "core/onnx/ops/ops.h"
#include "core/ops/shapes.h"
#include "passes/tflite/conversion/division.h"
#include "passes/tflite/conversion/infinities.h"
#include "passes/tflite/conversion/lowering.h"

namespace grapnel::tflite {

namespace {

std::string_view namesakeOf(const Node& node) {
  constexpr std::string_view kNamesakes =
      "Abs=ABS Add=ADD And=LOGICAL_AND ArgMax=ARG_MAX ArgMin=ARG_MIN Ceil=CEIL Cos=COS Equal=EQUAL "
      "Exp=EXP Floor=FLOOR Greater=GREATER GreaterOrEqual=GREATER_EQUAL HardSwish=HARD_SWISH "
      "Less=LESS LessOrEqual=LESS_EQUAL Log=LOG LogSoftmax=LOG_SOFTMAX Max=MAXIMUM Mean=ADD "
      "Min=MINIMUM Mul=MUL Neg=NEG Not=LOGICAL_NOT Or=LOGICAL_OR PRelu=PRELU ReduceMax=REDUCE_MAX "
      "ReduceMean=MEAN ReduceMin=REDUCE_MIN ReduceProd=REDUCE_PROD ReduceSum=SUM Relu=RELU "
      "Round=ROUND Sigmoid=LOGISTIC Sign=SIGN Sin=SIN Softmax=SOFTMAX Sqrt=SQRT Sub=SUB Sum=ADD "
      "Tanh=TANH Where=SELECT_V2 Xor=NOT_EQUAL";
  std::string_view namesake;
  forEachWord(kNamesakes, [&](std::string_view word) {
    if (word.starts_with(node.op->name + "=")) namesake = word.substr(node.op->name.size() + 1);
  });
  return namesake;
}

Port alike(Lowering& to) { return to.op(namesakeOf(to.node), to.node.inputs); }

Port compare(Lowering& to) {
  for (const Port input : to.node.inputs)
    if (const ConstantPtr value = constantBehind(to.graph, input); value && holdsInfinity(*value))
      fail("it compares with infinity, where LiteRT's arithmetic stops at the largest float");
  return alike(to);
}

Port inTurn(Lowering& to) {
  Port total = to.input(0);
  for (int input = 1; input < to.node.inputCount(); ++input)
    total = to.op(namesakeOf(to.node), {total, to.input(input)});
  return to.node.is("Mean") ? to.op("DIV", {total, to.number(to.node.inputCount())}) : total;
}

Port power(Lowering& to) {
  const auto exponent = onnx::realsOf(to.graph, to.node, "Y");
  if (exponent == std::vector{2.0} && to.rankOf(to.input(1)) <= to.rankOf(to.input(0)))
    return to.op("MUL", {to.input(0), to.input(0)});
  if (const DType dtype = to.typeOf(to.input(0)); dtype != DType::Float32)
    fail("TFLite only squares {} values", toString(dtype));
  return to.op("POW", {to.input(0), to.cast(to.input(1), DType::Float32)});
}

Port softplus(Lowering& to, Port x) {
  const Port small = to.op("EXP", {to.op("NEG", {to.op("ABS", {x})})});
  return to.op("ADD", {to.op("RELU", {x}), to.op("LOG", {to.op("ADD", {small, to.number(1)})})});
}

// Formula 7.1.26 of Abramowitz and Stegun, which is off by 1.5e-7 at most.
Port errorFunction(Lowering& to) {
  constexpr double kSlope = 0.3275911;
  constexpr double kFactors[] = {-1.453152027, 1.421413741, -0.284496736, 0.254829592};
  const Port x = to.input(0);
  const Port one = to.number(1);
  const Port t = to.op(
      "DIV", {one, to.op("ADD", {to.op("MUL", {to.op("ABS", {x}), to.number(kSlope)}), one})});
  Port sum = to.op("MUL", {t, to.number(1.061405429)});
  for (const double factor : kFactors)
    sum = to.op("MUL", {to.op("ADD", {sum, to.number(factor)}), t});
  const Port tail = to.op("MUL", {sum, to.op("EXP", {to.op("NEG", {to.op("SQUARE", {x})})})});
  return to.op("MUL", {to.op("SUB", {one, tail}), to.op("SIGN", {x})});
}

Port formula(Lowering& to) {
  const Node& node = to.node;
  const Port x = to.input(0);
  if (node.is("Reciprocal")) return to.op("DIV", {to.number(1), x});
  if (node.is("Tan")) return to.op("DIV", {to.op("SIN", {x}), to.op("COS", {x})});
  if (node.is("Softplus")) return softplus(to, x);
  if (node.is("Softsign"))
    return to.op("DIV", {x, to.op("ADD", {to.op("ABS", {x}), to.number(1)})});
  if (node.is("Mish")) return to.op("MUL", {x, to.op("TANH", {softplus(to, x)})});
  if (node.is("Swish"))
    return to.op("MUL", {x, to.op("LOGISTIC", {to.op("MUL", {x, to.attribute("alpha")})})});
  if (node.is("Gelu"))
    return to.op("GELU", {x}, {{"approximate", node.text("approximate") == "tanh"}});
  return to.op("LEAKY_RELU", {x}, {{"alpha", node.attribute<float>("alpha")}});
}

Port exponentialUnit(Lowering& to) {
  const Port x = to.input(0);
  Port y = to.op("ELU", {x});
  if (const Port alpha = to.attribute("alpha"); to.node.attribute<float>("alpha") != 1) {
    const Port below = to.op("MINIMUM", {x, to.number(0)});
    const Port curve = to.op("ELU", {to.node.is("Celu") ? to.op("DIV", {below, alpha}) : below});
    y = to.op("ADD", {to.op("RELU", {x}), to.op("MUL", {curve, alpha})});
  }
  return to.node.is("Selu") ? to.op("MUL", {y, to.attribute("gamma")}) : y;
}

// Through RELU6, which the op before it can take in.
Port hardSigmoid(Lowering& to) {
  const Port line = to.op(
      "ADD", {to.op("MUL", {to.input(0), to.number(6.0F * to.node.attribute<float>("alpha"))}),
              to.number(6.0F * to.node.attribute<float>("beta"))});
  return to.op("MUL", {to.op("RELU6", {line}), to.number(1.0 / 6)});
}

Port clip(Lowering& to) {
  const auto bound = [&](const char* name, double none) -> std::optional<double> {
    if (!onnx::hasParameter(to.graph, to.node, name)) return none;
    const auto values = onnx::realsOf(to.graph, to.node, name);
    if (!values || values->size() != 1) return std::nullopt;
    return std::abs(values->front()) < std::numeric_limits<float>::max()
               ? values->front()
               : std::copysign(HUGE_VAL, values->front());
  };
  const std::optional<double> low = bound("min", -HUGE_VAL);
  const std::optional<double> high = bound("max", HUGE_VAL);
  Port x = to.input(0);
  if (to.typeOf(x) == DType::Float32) {
    if (low == 0 && (high == 6 || high == HUGE_VAL))
      return to.op(high == 6 ? "RELU6" : "RELU", {x});
    if (low == -1 && high == 1) return to.op("RELU_N1_TO_1", {x});
  }
  const auto operand = [&](int input, const char* name) {
    return to.has(input) ? to.reshaped(to.input(input), Shape::scalar()) : to.attribute(name);
  };
  if (low != -HUGE_VAL) x = to.op("MAXIMUM", {x, operand(1, "min")});
  return high == HUGE_VAL ? x : to.op("MINIMUM", {x, operand(2, "max")});
}

Port cast(Lowering& to) { return to.cast(to.input(0), to.node.output().dtype); }

Port reduce(Lowering& to) {
  const Node& node = to.node;
  const Dims axes = to.known(onnx::reducedAxes(to.graph, node));
  const bool keeps = node.integer("keepdims") != 0;
  const auto over = [&](std::string_view op, Port x, bool keepsDims) {
    return axes.empty() ? x : to.op(op, {x, to.integers(axes)}, {{"keep_dims", keepsDims}});
  };
  const Port x = to.input(0);
  if (const std::string_view op = namesakeOf(node); !op.empty()) return over(op, x, keeps);
  if (node.is("ReduceLogSum")) return to.op("LOG", {over("SUM", x, keeps)});
  if (node.is("ReduceLogSumExp")) {
    const Port sum =
        over("SUM", to.op("EXP", {to.op("SUB", {x, over("REDUCE_MAX", x, true)})}), keeps);
    return to.op("ADD", {to.op("LOG", {sum}), over("REDUCE_MAX", x, keeps)});
  }
  const Port sum = over("SUM", to.op(node.is("ReduceL1") ? "ABS" : "SQUARE", {x}), keeps);
  return node.is("ReduceL2") ? to.op("SQRT", {sum}) : sum;
}

Port argExtreme(Lowering& to) {
  const auto axis = static_cast<int>(to.known(onnx::reducedAxes(to.graph, to.node)).at(0));
  const bool last = to.node.integer("select_last_index") != 0;
  Port x = to.input(0);
  const Port end =
      to.op("SUB", {to.op("GATHER", {to.sizesOf(x), to.integer(axis)}), to.integer(1)});
  if (last)
    x = to.op("GATHER", {x, to.op("RANGE", {end, to.integer(-1), to.integer(-1)})},
              {{"axis", Dim{axis}}});
  Port place = to.op(namesakeOf(to.node), {x, to.integer(axis)}, {{"output_type", DType::Int64}});
  if (last) place = to.op("SUB", {to.cast(end, DType::Int64), place});
  return to.node.integer("keepdims") != 0 ? to.unsqueezed(place, axis) : place;
}

Port cumulativeSum(Lowering& to) {
  return to.op(
      "CUMSUM",
      {to.input(0),
       to.integer(to.known(onnx::axesOf(to.graph, to.node, to.rankOf(to.input(0)))).at(0))},
      {{"exclusive", to.node.integer("exclusive") != 0},
       {"reverse", to.node.integer("reverse") != 0}});
}

Port softmax(Lowering& to) {
  const auto alongLast = [&](Port x) {
    return to.op(namesakeOf(to.node), {x},
                 to.node.is("Softmax") ? Attributes{{"beta", 1.0F}} : Attributes());
  };
  const Port x = to.input(0);
  const Shape shape = to.shapeOf(x);
  const int axis = to.known(shape.resolveAxis(to.node.integer("axis")));
  if (std::ranges::count(shape.dims(), 0) > 0) return x;
  // Before version 13, all the dimensions from `axis` on count as one.
  if (const Dim after = shapes::part(shape, axis + 1).elements();
      to.node.op->version < 13 && after != 1) {
    const Shape rows = shapes::joined(shapes::part(shape, 0, axis), {multiply(shape[axis], after)});
    return to.reshaped(alongLast(to.reshaped(x, rows)), shape);
  }
  Dims order = axesFrom(0, shape.rank());
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  return to.transposed(alongLast(to.transposed(x, order)), inverseOf(order));
}

}  // namespace

Recipes arithmeticRecipes() {
  return {
      {"Abs Ceil Cos Exp Floor HardSwish Log Neg Not Relu Round Sigmoid Sign Sin Sqrt Tanh", alike},
      {"Add And Mul Or PRelu Sub Where Xor", alike},
      {"Equal Greater GreaterOrEqual Less LessOrEqual", compare},
      {"Max Mean Min Sum", inTurn},
      {"Div", divide},
      {"Mod", modulo},
      {"Pow", power},
      {"Erf", errorFunction},
      {"IsNaN", testForNaN},
      {"Gelu LeakyRelu Mish Reciprocal Softplus Softsign Swish Tan", formula},
      {"Celu Elu Selu", exponentialUnit},
      {"HardSigmoid", hardSigmoid},
      {"Clip", clip},
      {"Cast CastLike", cast},
      {"ReduceMax ReduceMin ReduceProd ReduceSum", reduce},
      {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceSumSquare", reduce},
      {"ArgMax ArgMin", argExtreme},
      {"CumSum", cumulativeSum},
      {"LogSoftmax Softmax", softmax}};
}

}  // namespace grapnel::tflite
