#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/onnx/kernels/kernels.h"
#include "core/onnx/ops/ops.h"
#include "core/onnx/ops/parameters.h"
#include "core/runtime/operations.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/reduce.h"
#include "kernels/transpose.h"
#include "kernels/view.h"

namespace grapnel::onnx {

namespace {

using cpu::apply;
using cpu::Reduction;

// The CPU's functions go by the names of ONNX's ops, but for these.
std::string_view functionOf(std::string_view op) {
  static const std::map<std::string_view, std::string_view> kOthers = {
      {"And", "LogicalAnd"},
      {"Or", "LogicalOr"},
      {"Not", "LogicalNot"},
      {"Xor", "NotEqual"},
      {"GreaterOrEqual", "GreaterEqual"},
      {"LessOrEqual", "LessEqual"},
      {"IsNaN", "IsNan"},
      {"Max", "Maximum"},
      {"Min", "Minimum"},
      {"Sum", "Add"},
      {"Mean", "Add"}};
  const auto found = kOthers.find(op);
  return found == kOthers.end() ? op : found->second;
}

Tensor attributeLike(const Invocation& call, const Tensor& x, std::string_view name) {
  return scalarLike(x, call.node.attribute<float>(name));
}

Tensors unary(const Invocation& call) {
  return {
      apply(functionOf(call.node.op->name), call.inputs[0], call.node.attribute<float>("alpha"))};
}

Tensors binary(const Invocation& call) {
  if (call.inputs.empty()) fail("it has no operand");
  Tensor total = widened(call.inputs[0]);
  for (const Tensor& next : std::span(call.inputs).subspan(1))
    total = apply(functionOf(call.node.op->name), total, next);
  return {call.node.is("Mean")
              ? apply("Div", total, scalarLike(total, static_cast<double>(call.inputs.size())))
              : total};
}

Tensors power(const Invocation& call) {
  const Tensor& base = call.inputs[0];
  if (isFloating(base.dtype())) return {apply("Pow", base, call.inputs[1])};
  const Tensor result = apply("Pow", base.cast(DType::Float64), call.inputs[1]);
  const double largest = byteSize(base.dtype()) < 8 ? 0x1p31 : 0x1p53;
  if (std::ranges::any_of(result.toDoubles(),
                          [&](double value) { return !(std::abs(value) < largest); }))
    fail("a power is too large to be exact");
  return {result};
}

Tensors modulo(const Invocation& call) {
  const Tensor& a = call.inputs[0];
  if (call.node.integer("fmod") == 0) return {apply("FloorMod", a, call.inputs[1])};
  // The lowest integer of a type has no opposite in it.
  const DType wide = isFloating(a.dtype()) || byteSize(a.dtype()) == 8 ? a.dtype() : DType::Int64;
  return {apply(
      "Mul", apply("Sign", a.cast(wide)),
      apply("FloorMod", apply("Abs", a.cast(wide)), apply("Abs", call.inputs[1].cast(wide))))};
}

Tensor clamp(const Tensor& x, const Tensor& low, const Tensor& high) {
  return apply("Minimum", apply("Maximum", x, low), high);
}

Tensors clip(const Invocation& call) {
  Tensor x = call.inputs[0];
  if (call.node.findAttribute("min"))
    return {clamp(widened(x), attributeLike(call, widened(x), "min"),
                  attributeLike(call, widened(x), "max"))};
  if (call.has(1)) x = apply("Maximum", x, call.inputs[1].reshaped({}));
  return {call.has(2) ? apply("Minimum", x, call.inputs[2].reshaped({})) : x};
}

Tensor belowZero(const Tensor& x, const Tensor& instead) {
  return cpu::select(apply("Less", x, scalarLike(x, 0)), instead, x);
}

Tensors exponentialUnit(const Invocation& call) {
  const Tensor x = widened(call.inputs[0]);
  const Tensor alpha = attributeLike(call, x, "alpha");
  const Tensor y = belowZero(
      x, apply("Mul", apply("Expm1", call.node.is("Celu") ? apply("Div", x, alpha) : x), alpha));
  return {call.node.is("Selu") ? apply("Mul", y, attributeLike(call, x, "gamma")) : y};
}

Tensors hardSigmoid(const Invocation& call) {
  const Tensor x = widened(call.inputs[0]);
  const bool swish = call.node.is("HardSwish");
  const Tensor line = apply(
      "Add", apply("Mul", x, swish ? scalarLike(x, 1.0 / 6) : attributeLike(call, x, "alpha")),
      swish ? scalarLike(x, 0.5) : attributeLike(call, x, "beta"));
  const Tensor gate = clamp(line, scalarLike(x, 0), scalarLike(x, 1));
  return {swish ? apply("Mul", x, gate) : gate};
}

Tensors gated(const Invocation& call) {
  const Tensor x = widened(call.inputs[0]);

  if (call.node.is("Mish")) return {apply("Mul", x, apply("Tanh", apply("Softplus", x)))};
  if (call.node.is("Swish"))
    return {apply("Mul", x, apply("Sigmoid", apply("Mul", x, attributeLike(call, x, "alpha"))))};
  return {gelu(x, call.node.text("approximate") == "tanh")};
}

Tensors cast(const Invocation& call) {
  const DType to =
      call.node.is("Cast") ? typeNumbered(call.node.integer("to")) : call.inputs[1].dtype();
  if (!isNumeric(to)) fail("its kernel does not give {}", toString(to));
  return {call.inputs[0].cast(to)};
}

Tensors where(const Invocation& call) {
  return {cpu::select(call.inputs[0], call.inputs[1], call.inputs[2])};
}

// A scale or a zero point, which holds for the whole tensor, for each slice, or for each block.
Tensor spread(const Invocation& call, int input) {
  const Tensor& x = call.inputs[0];
  if (!call.has(input)) return Tensor::filled(DType::Int32, {}, 0);
  const Tensor& values = call.inputs[input];
  if (values.size() == 1) return values.reshaped({});
  const int axis = checkedAxis(call.node.integer("axis"), x.rank());
  const Dim block = call.node.integer("block_size");
  if (block <= 0) return along(values, axis, x.rank());
  Dims places(x.dims()[axis]);
  for (Dim i = 0; i < std::ssize(places); ++i) places[i] = i / block;
  return take(values, checkedAxis(axis, values.rank()), places);
}

Tensors quantize(const Invocation& call) {
  const DType to = call.infer().at(0).dtype;
  if (!isNumeric(to) || isFloating(to)) fail("its kernel does not give {}", toString(to));
  const Tensor steps = apply("Div", call.inputs[0].cast(DType::Float32), spread(call, 1));
  return {apply("Add", apply("Round", steps), spread(call, 2)).cast(to)};
}

Tensors dequantize(const Invocation& call) {
  return {apply(
      "Mul", apply("Sub", call.inputs[0].cast(DType::Int64), spread(call, 2)).cast(DType::Float32),
      spread(call, 1))};
}

Dims axesToReduce(const Invocation& call) {
  const auto [graph, node] = call.sketch();
  return required(reducedAxes(graph, node), call);
}

template <Reduction kReduction>
Tensors reduce(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  const Dims axes = axesToReduce(call);
  // Of no truths, the largest is false and the smallest true.
  if (x.dtype() == DType::Bool && x.size() == 0)
    return {Tensor::filled(x.dtype(), call.outputDims(), kReduction == Reduction::Min ? 1 : 0)};
  return {(axes.empty() ? x : cpu::reduce(kReduction, x, axes)).reshaped(call.outputDims())};
}

Tensors reduceFunction(const Invocation& call) {
  const Node& node = call.node;
  const Tensor x = call.inputs[0].cast(DType::Float64);
  const Dims axes = axesToReduce(call);
  const auto over = [&](Reduction reduction, const Tensor& y) {
    return axes.empty() ? y : cpu::reduce(reduction, y, axes);
  };
  Tensor y;
  if (node.is("ReduceLogSumExp")) {
    const Tensor top = over(Reduction::Max, x);
    const Tensor shift = cpu::select(apply("IsFinite", top), top, scalarLike(x, 0));
    y = apply("Add", apply("Log", over(Reduction::Sum, apply("Exp", apply("Sub", x, shift)))),
              shift);
    y = cpu::select(apply("IsFinite", top), y, top);
  } else if (node.is("ReduceLogSum")) {
    y = apply("Log", over(Reduction::Sum, x));
  } else {
    y = over(Reduction::Sum, apply(node.is("ReduceL1") ? "Abs" : "Square", x));
  }
  return {(node.is("ReduceL2") ? apply("Sqrt", y) : y).reshaped(call.outputDims())};
}

Tensors argExtreme(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  const int axis = checkedAxis(call.node.integer("axis"), x.rank());
  const Dim size = x.dims()[axis];
  const bool last = call.node.integer("select_last_index") != 0;
  const Tensor places = cpu::positionOfExtreme(
      last ? View(x).narrow(axis, size - 1, size, -1).copy() : x, axis, call.node.is("ArgMax"));
  return {(last ? apply("Sub", scalarLike(places, static_cast<double>(size - 1)), places) : places)
              .reshaped(call.outputDims())};
}

Tensors cumulative(const Invocation& call) {
  const Tensor x = widened(call.inputs[0]);
  return {accumulate(x, call.axis(1, x), call.node.is("CumSum"),
                     call.node.integer("exclusive") != 0, call.node.integer("reverse") != 0)};
}

Tensors softmax(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  const int axis = checkedAxis(call.node.integer("axis"), x.rank());
  if (x.size() == 0) return {x};
  // Before version 13, all the dimensions from `axis` on count as one.
  const auto first = x.dims().begin() + axis;
  const auto last = call.node.op->version < 13 ? x.dims().end() : first + 1;
  const Dims swap{0, 2, 1};
  const Tensor rows =
      transpose(x.reshaped({product({x.dims().begin(), first}), product({first, last}),
                            product({last, x.dims().end()})}),
                swap);
  const Tensor logarithm = transpose(logSoftmaxOf(rows), swap).reshaped(x.dims());
  return {call.node.is("LogSoftmax") ? logarithm : apply("Exp", logarithm)};
}

}  // namespace

KernelRows arithmeticKernels() {
  using enum Reduction;
  return {
      {"Abs Acos Asin Atan Ceil Cos Cosh Erf Exp Expm1 Floor IsNaN LeakyRelu Log Log1p Neg Not "
       "Reciprocal Relu Round Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh",
       unary},
      {"Add And Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mul Or Sub Sum Xor",
       binary},
      {"Pow", power},
      {"Mod", modulo},
      {"Clip", clip},
      {"Celu Elu Selu", exponentialUnit},
      {"PRelu", parametricRelu},
      {"HardSigmoid HardSwish", hardSigmoid},
      {"Gelu Mish Swish", gated},
      {"Cast CastLike", cast},
      {"Where", where},
      {"QuantizeLinear", quantize},
      {"DequantizeLinear", dequantize},
      {"ReduceSum", reduce<Sum>},
      {"ReduceMean", reduce<Mean>},
      {"ReduceProd", reduce<Product>},
      {"ReduceMax", reduce<Max>},
      {"ReduceMin", reduce<Min>},
      {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceSumSquare", reduceFunction},
      {"ArgMax ArgMin", argExtreme},
      {"CumProd CumSum", cumulative},
      {"LogSoftmax Softmax", softmax}};
}

}  // namespace grapnel::onnx
