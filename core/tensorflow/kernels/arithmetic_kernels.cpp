#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/runtime/operations.h"
#include "core/tensorflow/kernels/kernels.h"
#include "core/tensorflow/ops/table.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/reduce.h"
#include "kernels/error.h"
#include "kernels/view.h"

namespace grapnel {
namespace {

using cpu::apply;
using cpu::Reduction;

int fractionBits(DType dtype) {
  if (dtype == DType::Float64) return 52;
  return dtype == DType::Float32 ? 23 : (dtype == DType::Float16 ? 10 : 7);
}

Tensors cast(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  const DType to = call.node.dtype("DstT");
  if (!call.node.flag("Truncate") || !isFloating(x.dtype()) || !isFloating(to) ||
      byteSize(to) >= byteSize(x.dtype()))
    return {x.cast(to)};
  Tensor cut = View(x.cast(DType::Float64)).copy();
  const std::uint64_t mask = ~std::uint64_t{0} << (fractionBits(DType::Float64) - fractionBits(to));
  for (double& value : std::span(cut.data<double>(), cut.size()))
    if (!std::isnan(value))
      value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & mask);
  return {cut.cast(to)};
}

Tensors addAll(const Invocation& call) {
  if (call.inputs.empty()) fail("it has nothing to add");
  return {std::accumulate(call.inputs.begin() + 1, call.inputs.end(), call.inputs[0],
                          [](const Tensor& a, const Tensor& b) { return apply("Add", a, b); })};
}

Tensors clip(const Invocation& call) {
  return {apply("Maximum", apply("Minimum", call.inputs[0], call.inputs[2]), call.inputs[1])};
}

Tensors select(const Invocation& call) {
  Dims dims = call.inputs[0].dims();
  // The first version's vector runs along the batch.
  if (call.node.is("Select") && dims.size() == 1)
    dims.resize(std::max(call.inputs[1].rank(), 1), 1);
  return {cpu::select(call.inputs[0].reshaped(dims), call.inputs[1], call.inputs[2])};
}

int biasAxis(const Invocation& call) {
  const int rank = call.inputs[0].rank();
  if (rank < 2) fail("its data has fewer than 2 dimensions");
  return channelAxis(call.node.dataFormat(), rank);
}

Tensors addBias(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  Dims dims(x.rank(), 1);
  dims[biasAxis(call)] = x.dims()[biasAxis(call)];
  return {apply("Add", x, call.inputs[1].reshaped(dims))};
}

Tensors biasGradient(const Invocation& call) {
  Dims axes(call.inputs[0].rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::erase(axes, biasAxis(call));
  const Tensor sums = cpu::reduce(Reduction::Sum, call.inputs[0], axes);
  return {sums.reshaped({sums.size()})};
}

template <Reduction kReduction>
Tensors reduce(const Invocation& call) {
  const Tensor result = cpu::reduce(kReduction, call.inputs[0], call.integers(1));
  if (call.node.flag("keep_dims")) return {result};
  Dims dims = result.dims();
  for (const Dim axis : call.integers(1)) dims[checkedAxis(axis, result.rank())] = -1;
  std::erase(dims, -1);
  return {result.reshaped(dims)};
}

// On bools, the neutral values of the others would all read as true.
Tensors any(const Invocation& call) { return reduce<Reduction::Sum>(call); }

Tensors argExtreme(const Invocation& call) {
  return {
      cpu::positionOfExtreme(call.inputs[0], call.axis(1, call.inputs[0]), call.node.is("ArgMax"))};
}

Tensors cumulative(const Invocation& call) {
  return {accumulate(call.inputs[0], call.axis(1, call.inputs[0]), call.node.is("Cumsum"),
                     call.node.flag("exclusive"), call.node.flag("reverse"))};
}

Tensors localResponse(const Invocation& call) {
  const Tensor x = call.inputs[0].cast(DType::Float32);
  const Dim radius = call.node.integer("depth_radius");
  if (x.rank() != 4 || radius < 0) fail("it takes 4 dimensions and a radius of 0 or more");
  const Dim channels = x.dims()[3];
  const auto [bias, alpha, beta] =
      std::array{call.node.attribute<float>("bias"), call.node.attribute<float>("alpha"),
                 call.node.attribute<float>("beta")};
  Tensor y(DType::Float32, x.dims());
  for (Dim i = 0; i < x.size(); ++i) {
    const float* centre = x.data<float>() + i;
    const float* first = centre - std::min(radius, i % channels);
    const float* last = centre + std::min(radius, channels - 1 - i % channels);
    y.data<float>()[i] =
        *centre * std::pow(bias + alpha * std::inner_product(first, last + 1, first, 0.0F), -beta);
  }
  return {y};
}

// The range is moved so that zero is one of its levels.
Tensors fakeQuantize(const Invocation& call) {
  const bool given = call.inputs.size() == 3;
  const auto bound = [&](int input, const char* name) {
    return given ? call.inputs[input]
                 : Tensor::filled(DType::Float32, {}, call.node.attribute<float>(name));
  };
  const auto number = [](double value) { return Tensor::filled(DType::Float32, {}, value); };
  const auto clamp = [](const Tensor& x, const Tensor& low, const Tensor& high) {
    return apply("Maximum", apply("Minimum", x, high), low);
  };
  const auto rounded = [&](const Tensor& x) {
    return apply("Floor", apply("Add", x, number(0.5)));
  };
  const Tensor lowest = number(call.node.flag("narrow_range") ? 1 : 0);
  const Tensor highest = number(std::exp2(call.node.integer("num_bits")) - 1);
  const Tensor levels = apply("Sub", highest, lowest);
  const Tensor span = apply("Sub", bound(2, "max"), bound(1, "min"));
  const Tensor step = apply("RealDiv", span, levels);
  const Tensor zero = rounded(
      clamp(apply("Sub", lowest, apply("DivNoNan", bound(1, "min"), step)), lowest, highest));
  const Tensor low = apply("Mul", apply("Sub", lowest, zero), step);
  const Tensor inside = clamp(call.inputs[0], low, apply("Mul", apply("Sub", highest, zero), step));
  return {
      apply("Add",
            apply("Mul",
                  rounded(apply("Mul", apply("Sub", inside, low), apply("DivNoNan", levels, span))),
                  step),
            low)};
}

Tensors halfSumOfSquares(const Invocation& call) {
  const Tensor squares = apply("Square", call.inputs[0].cast(DType::Float64));
  return {Tensor::filled(
      DType::Float64, {},
      cpu::reduce(Reduction::Sum, squares.reshaped({squares.size()}), {0}).toDoubles()[0] / 2)};
}

Tensors softmax(const Invocation& call) {
  const Tensor logarithm = logSoftmaxOf(call.inputs[0]);
  return {call.node.is("LogSoftmax") ? logarithm : apply("Exp", logarithm)};
}

// The loss, and its gradient.
Tensors crossEntropy(const Invocation& call) {
  const Tensor logarithm = logSoftmaxOf(call.inputs[0]);
  Tensor labels = call.inputs[1];
  Tensor terms;
  if (call.node.op->name.starts_with("Sparse")) {
    std::vector<double> classes(logarithm.dims().back());
    std::iota(classes.begin(), classes.end(), 0);
    if (std::ranges::any_of(call.integers(1),
                            [&](Dim label) { return label < 0 || label >= std::ssize(classes); }))
      fail("a label is not among its {} classes", classes.size());
    labels = apply("Equal", labels.reshaped({labels.size(), 1}),
                   Tensor::of(DType::Int64, {std::ssize(classes)}, classes));
    // Not a product: another class may have the logarithm −∞.
    terms = cpu::select(labels, logarithm, Tensor::filled(logarithm.dtype(), {}, 0));
  } else {
    terms = apply("Mul", logarithm, labels);
  }
  const Tensor loss = apply("Neg", cpu::reduce(Reduction::Sum, terms, {-1}));
  return {loss.reshaped({loss.size()}), apply("Sub", apply("Exp", logarithm), labels)};
}

}  // namespace

Tensors elementwise(const Invocation& call) {
  return {apply(plainOpName(call.node.op->name), call.inputs[0], call.inputs.back(),
                call.node.attribute<float>("alpha"))};
}

KernelRows arithmeticKernels() {
  using enum Reduction;
  return {{"Cast", cast},
          {"AddN", addAll},
          {"ClipByValue", clip},
          {"Select SelectV2", select},
          {"BiasAdd BiasAddV1", addBias},
          {"BiasAddGrad", biasGradient},
          {"Sum", reduce<Sum>},
          {"Mean", reduce<Mean>},
          {"Prod All", reduce<Product>},
          {"Max", reduce<Max>},
          {"Min", reduce<Min>},
          {"Any", any},
          {"ArgMax ArgMin", argExtreme},
          {"Cumsum Cumprod", cumulative},
          {"LRN", localResponse},
          {"FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel",
           fakeQuantize},
          {"L2Loss", halfSumOfSquares},
          {"Softmax LogSoftmax", softmax},
          {"SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", crossEntropy}};
}

}  // namespace grapnel
