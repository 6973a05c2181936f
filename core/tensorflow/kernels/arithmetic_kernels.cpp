#include <algorithm>
#include <cmath>

#include "core/tensorflow/kernels/kernels.h"
#include "kernels/arrays.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/reduce.h"
#include "kernels/error.h"
#include "kernels/statistics.h"
#include "kernels/view.h"
#include "names/tensorflow.h"

namespace grapnel {
namespace {

using cpu::apply;
using cpu::Reduction;

// Where the bounds cross, the lower one wins.
Tensor between(const Tensor& x, const Tensor& low, const Tensor& high) {
  return apply(Pointwise::Maximum, apply(Pointwise::Minimum, x, high), low);
}

Tensors clip(const Invocation& call) {
  return {between(call.inputs[0], call.inputs[1], call.inputs[2])};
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
  return {x + call.inputs[1].reshaped(dims)};
}

Tensors biasGradient(const Invocation& call) {
  Dims axes = countingUp(0, call.inputs[0].rank());
  std::erase(axes, biasAxis(call));
  const Tensor sums = cpu::reduce(Reduction::Sum, call.inputs[0], axes);
  return {sums.reshaped({sums.size()})};
}

// The range is moved so that zero is one of its levels.
Tensors fakeQuantize(const Invocation& call) {
  const auto number = [](double value) { return Tensor::filled(DType::Float32, {}, value); };
  const auto rounded = [](const Tensor& x) { return apply(Pointwise::Floor, x + 0.5); };
  const bool given = call.inputs.size() == 3;
  const Tensor min = given ? call.inputs[1] : number(call.node.attribute<float>(attr::min));
  const Tensor span =
      (given ? call.inputs[2] : number(call.node.attribute<float>(attr::max))) - min;
  const Tensor lowest = number(call.node.flag(attr::narrow_range) ? 1 : 0);
  const Tensor highest = number(std::exp2(call.node.integer(attr::num_bits)) - 1);
  const Tensor levels = highest - lowest;
  const Tensor step = span / levels;
  const Tensor zero =
      rounded(between(lowest - apply(Pointwise::DivNoNan, min, step), lowest, highest));
  const Tensor low = (lowest - zero) * step;
  const Tensor inside = between(call.inputs[0], low, (highest - zero) * step);
  return {rounded((inside - low) * apply(Pointwise::DivNoNan, levels, span)) * step + low};
}

Tensors halfSumOfSquares(const Invocation& call) {
  const Tensor x = call.inputs[0].cast(DType::Float64).reshaped({call.inputs[0].size()});
  return {cpu::reduce(Reduction::Sum, x * x, {0}).reshaped({}) * 0.5};
}

// The loss, and its gradient.
Tensors crossEntropy(const Invocation& call) {
  const int rank = call.inputs[0].rank();
  const Tensor logarithm = logSoftmax(call.inputs[0], checkedAxis(-1, rank), rank);
  Tensor labels = call.inputs[1];
  Tensor terms;
  if (call.node.op->name.starts_with("Sparse")) {
    const Dims classes = countingUp(0, logarithm.dims().back());
    if (std::ranges::any_of(call.integers(1),
                            [&](Dim label) { return label < 0 || label >= std::ssize(classes); }))
      fail("a label is not among its {} classes", classes.size());
    labels = apply(Pointwise::Equal, labels.reshaped({labels.size(), 1}),
                   tensorOf(classes, {std::ssize(classes)}));
    // Not a product: another class may have the logarithm −∞.
    terms = cpu::select(labels, logarithm, Tensor::filled(logarithm.dtype(), {}, 0));
  } else {
    terms = logarithm * labels;
  }
  const Tensor loss = -cpu::reduce(Reduction::Sum, terms, {-1});
  return {loss.reshaped({loss.size()}), apply(Pointwise::Exp, logarithm) - labels};
}

}  // namespace

KernelRows arithmeticKernels() {
  return {
      {{op::ClipByValue}, clip},
      {{op::BiasAdd, op::BiasAddV1}, addBias},
      {{op::BiasAddGrad}, biasGradient},
      {{op::FakeQuantWithMinMaxArgs, op::FakeQuantWithMinMaxVars,
        op::FakeQuantWithMinMaxVarsPerChannel},
       fakeQuantize},
      {{op::L2Loss}, halfSumOfSquares},
      {{op::SoftmaxCrossEntropyWithLogits, op::SparseSoftmaxCrossEntropyWithLogits}, crossEntropy}};
}

}  // namespace grapnel
