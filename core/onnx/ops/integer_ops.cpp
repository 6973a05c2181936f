// The ops that ONNX Runtime's quantizer writes. Each is a float op between quantize pairs.
#include "core/onnx/ops/ops.h"
#include "core/onnx/ops/parameters.h"
#include "core/onnx/ops/table.h"
#include "core/ops/formulas.h"

namespace grapnel::onnx {
namespace read {
namespace {

using namespace meaning;

// The scale and the zero point follow the input.
Term reals(Composer& to, const Reading& at, int input, Dim axis = 0) {
  return to.add(Quantize{at.input(input),
                         {at.input(input + 1)},
                         {at.optional(input + 2)},
                         {axis},
                         0,
                         DType::Float32,
                         /*reverses=*/true});
}

// Without a zero point, the result has the type of the first data, as its zero point tells it.
Ports integers(Composer& to, const Reading& at, Port x, int scale) {
  return {to.add(
      Quantize{x,
               {at.input(scale)},
               {at.optional(scale + 1)},
               {0},
               0,
               to.typeOf(at.optional(scale + 1).value_or(at.optional(2).value_or(at.input(0))))})};
}

// In the steps of the products that it is added to.
Term realBias(Composer& to, const Reading& at, int input) {
  return to.cast(at.input(input), DType::Float32) * (to[at.input(1)] * at.input(4));
}

// The node's own meaning, on other operands.
Convolution convolutionOf(const Reading& at, Port x, Port filter) {
  auto convolution = std::get<Convolution>(at.node.op->read(at));
  convolution.x = x;
  convolution.filter = filter;
  return convolution;
}

Ports linearConvolution(Composer& to, const Reading& at) {
  Convolution convolution = convolutionOf(at, reals(to, at, 0), reals(to, at, 3));
  if (at.has(8)) convolution.bias = realBias(to, at, 8);
  return integers(to, at, to.add(convolution), 6);
}

Ports linearProduct(Composer& to, const Reading& at) {
  return integers(to, at, to.add(Product{reals(to, at, 0, -2), reals(to, at, 3, -1)}), 6);
}

Meaning linearGemmOperands(const Reading& at) {
  return Product{at.input(0), at.input(3), isOn(at, attr::transA), isOn(at, attr::transB),
                 Product::Rows::Matrix};
}

void inferLinearGemm(Inference& inference) {
  inferMeaning(inference);
  const Reading at{inference.graph(), inference.node()};
  inference.output().dtype = at.has(7) ? inference.input(at.has(8) ? 8 : 2).dtype : DType::Float32;
}

Ports linearGemm(Composer& to, const Reading& at) {
  auto product = std::get<Product>(linearGemmOperands(at));
  product.a = reals(to, at, 0);
  product.b = reals(to, at, 3, product.transposesB ? 0 : 1);
  if (at.has(6)) product.addend = realBias(to, at, 6);
  product.alpha = product.beta = at.real(attr::alpha);
  return at.has(7) ? integers(to, at, to.add(product), 7) : Ports{to.add(product)};
}

void inferLinearPair(Inference& inference) {
  inference.set(broadcast(inference.shape(0), inference.shape(3)));
}

Ports linearPair(Composer& to, const Reading& at) {
  const Pointwise function = at.node.is(op::QLinearAdd) ? Pointwise::Add : Pointwise::Mul;
  return integers(to, at, to.apply(function, {reals(to, at, 0), reals(to, at, 3)}), 6);
}

Ports linearActivation(Composer& to, const Reading& at) {
  const Term x = reals(to, at, 0);
  if (at.node.is(op::QLinearSoftmax))
    return integers(to, at,
                    to.add(Softmax{x, at.axis(attr::axis), Softmax::Gives::Shares,
                                   /*spansRest=*/at.node.integer(attr::opset) < 13}),
                    3);
  return integers(to, at,
                  at.node.is(op::QLinearSigmoid)
                      ? applied(Pointwise::Sigmoid, x)
                      : to.add(Elementwise{Pointwise::LeakyRelu, {x}, {at.real(attr::alpha)}}),
                  3);
}

Meaning linearMeanOperands(const Reading& at) {
  const int first = isOn(at, attr::channels_last) ? 1 : 2;
  return Reduce{at.input(0),
                cpu::Reduction::Mean,
                {countingUp(first, first + at.shape(0).rank() - 2)},
                /*keepsDims=*/true};
}

Ports linearAverage(Composer& to, const Reading& at) {
  if (isOn(at, attr::channels_last) && at.node.is(op::QLinearAveragePool))
    fail("Grapnel takes it only with the channels first");
  Meaning work = at.node.op->read(at);
  if (auto* pool = std::get_if<Pool>(&work)) pool->x = reals(to, at, 0);
  if (auto* mean = std::get_if<Reduce>(&work)) mean->x = reals(to, at, 0);
  return integers(to, at, to.add(work), 3);
}

Meaning linearConcatOperands(const Reading& at) {
  Concat concat{{at.input(2)}, {at.node.integer(attr::axis)}};
  for (int input = 5; input < at.node.inputCount(); input += 3)
    concat.parts.push_back(at.input(input));
  return concat;
}

Ports linearConcat(Composer& to, const Reading& at) {
  Ports parts;
  for (int input = 2; input < at.node.inputCount(); input += 3)
    parts.push_back(reals(to, at, input));
  return integers(to, at, to.joined(parts, at.node.integer(attr::axis)), 0);
}

// Weights stay integers in a file, with a scale of 1.
Term centered(Composer& to, const Reading& at, int input, Dim axis) {
  const std::optional<Port> zero = at.optional(input + 2);
  const Dims count = zero ? to.shapeOf(*zero).dims() : Dims();
  to.known(product(count));
  const Port ones = to.constant(Tensor::filled(DType::Float32, count, 1));
  return to.add(
      Quantize{at.input(input), {ones}, {zero}, {axis}, 0, DType::Float32, /*reverses=*/true});
}

// Float32 holds the sums exactly up to 2^24, and beyond that to seven digits.
Ports integerLayer(Composer& to, const Reading& at) {
  return {to.cast(at.node.is(op::ConvInteger)
                      ? to.add(convolutionOf(at, centered(to, at, 0, 1), centered(to, at, 1, 0)))
                      : to.add(Product{centered(to, at, 0, -2), centered(to, at, 1, -1)}),
                  DType::Int32)};
}

void inferDynamicQuantization(Inference& inference) {
  shapes::scalars(inference);
  inference.set(inference.shape(0));
  inference.output(0).dtype = inference.output(2).dtype = DType::UInt8;
}

void inferIntegerLayer(Inference& inference) {
  inference.node().is(op::ConvInteger) ? inferAgreedSizes(inference) : inferMeaning(inference);
  inference.output().dtype = DType::Int32;
}

Ports dynamicQuantization(Composer& to, const Reading& at) {
  const Term x = to[at.input(0)];
  const auto extreme = [&](cpu::Reduction reduction) {
    return to.add(Reduce{x, reduction, {countingUp(0, to.rankOf(x))}});
  };
  const auto inBytes = [&](Term steps) {
    return to.cast(to.clamped(steps, 0, to.number(x, UINT8_MAX)), DType::UInt8);
  };
  const Term low = minimum(extreme(cpu::Reduction::Min), 0);
  const Term span = maximum(extreme(cpu::Reduction::Max), 0) - low;
  const Term scale = to.select(less(0, span), span / UINT8_MAX, to.number(x, 1));
  const Term zero = applied(Pointwise::Round, -low / scale);
  return {inBytes(applied(Pointwise::Round, x / scale) + zero), scale, inBytes(zero)};
}

Meaning linearProductOperands(const Reading& at) { return Product{at.input(0), at.input(3)}; }

}  // namespace
}  // namespace read

std::span<const OpRow> integerRows() {
  using enum Category;
  using namespace read;
  // clang-format off
  static constexpr OpRow kRows[] = {
    {{op::QLinearConv}, Category::Convolution, spelled(linearConvolution, resembles(convolution,
      inferAgreedSizes)), kChannelsFirst},
    {{op::ConvInteger}, Category::Convolution, spelled(integerLayer, resembles(convolution,
      inferIntegerLayer)), kChannelsFirst},
    {{op::QLinearMatMul}, MatrixProduct, spelled(linearProduct, resembles(linearProductOperands))},
    {{op::MatMulInteger}, MatrixProduct, spelled(integerLayer, resembles(readers::matMul,
      inferIntegerLayer))},
    {{op::QGemm}, MatrixProduct, spelled(linearGemm, resembles(linearGemmOperands,
      inferLinearGemm))},
    {{op::QLinearAdd, op::QLinearMul}, Arithmetic, spelled(linearPair, own(inferLinearPair))},
    {{op::QLinearLeakyRelu, op::QLinearSigmoid, op::QLinearSoftmax}, Activation,
      spelled(linearActivation, own(shapes::like<0>))},
    {{op::QLinearAveragePool}, Category::Pooling, spelled(linearAverage, resembles(pool))},
    {{op::QLinearGlobalAveragePool}, Category::Pooling, spelled(linearAverage,
      resembles(linearMeanOperands))},
    {{op::QLinearConcat}, Reshaping, spelled(linearConcat, resembles(linearConcatOperands))},
    {{op::DynamicQuantizeLinear}, Arithmetic, spelled(dynamicQuantization,
      own(inferDynamicQuantization))},
  };
  // clang-format on
  return kRows;
}

}  // namespace grapnel::onnx
