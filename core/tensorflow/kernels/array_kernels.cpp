// Kernels on plain tensors: arithmetic, and those that make or rearrange elements.

#include <algorithm>
#include <cmath>

#include "core/tensorflow/kernels/kernels.h"
#include "core/tensorflow/ops/meanings.h"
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

Tensors nothing(const Invocation&) { return {}; }
Tensors identities(const Invocation& call) { return call.inputs; }

Tensors checkNumerics(const Invocation& call) {
  if (std::ranges::count(cpu::apply(Pointwise::IsFinite, call.inputs[0]).toDoubles(), 0) > 0)
    fail("{}: its input holds a NaN or an infinity", call.node.text(attr::message));
  return {call.inputs[0]};
}

Tensors ensureShape(const Invocation& call) {
  if (const auto& shape = call.node.attribute<Shape>(attr::shape);
      !compatible(shape, call.inputs[0].dims()))
    fail("its input has the shape {}, and not {}", toString(call.inputs[0].dims()),
         toString(shape));
  return {call.inputs[0]};
}

// Shape inference already computes these small integer tensors.
Tensors inferredValues(const Invocation& call) {
  Tensors outputs;
  for (const TensorType& type : call.infer()) {
    if (!type.values || !allKnown(*type.values)) fail("its operands do not fit it");
    outputs.push_back(tensorOf(*type.values, type.shape.dims()));
  }
  return outputs;
}

Tensors stridedSliceGradient(const Invocation& call) {
  const Tensor whole = Tensor::filled(call.inputs[4].dtype(), call.integers(0), 0);
  const auto [graph, node] = call.sketch();
  const meaning::Slice slice = readers::stridedSlice({graph, node}, whole.dims(), masksOf(node));
  if (!slice.ranges) fail("its indices do not fit the shape {}", toString(whole.dims()));
  View view(whole);
  for (int axis = 0; const SliceRange& range : *slice.ranges)
    view.narrow(axis++, range.start, range.count, range.stride);
  view.assign(call.inputs[4].reshaped(view.dims()));
  return {whole};
}

Tensors mirrorPadGradient(const Invocation& call) {
  const Dims result = call.outputDims();
  const Dims paddings = call.integers(1);
  const PadMode mode =
      call.node.text(attr::mode) == "SYMMETRIC" ? PadMode::Symmetric : PadMode::Reflect;
  Tensor dy = call.inputs[0];
  for (Dim axis = 0; axis < dy.rank(); ++axis) {
    const auto [before, after] = std::pair(paddings.at(2 * axis), paddings.at(2 * axis + 1));
    if (std::min(before, after) < 0) fail("its paddings do not fit dimension {}", axis);
    if (before + after == 0) continue;
    const Tensor sums =
        Tensor::filled(dy.dtype(), Shape(dy.dims()).with(axis, result[axis]).dims(), 0);
    for (Dim from = 0; const Dim to : paddedPlaces(result[axis], before, after, mode)) {
      View sum = View(sums).narrow(axis, to, 1);
      sum.assign(sum.copy() + View(dy).narrow(axis, from++, 1).copy());
    }
    dy = sums;
  }
  return {dy};
}

Tensors stitch(const Invocation& call) {
  const int count = static_cast<int>(call.inputs.size()) / 2;
  if (count == 0 || call.inputs[count].rank() < call.inputs[0].rank())
    fail("its data does not fit its indices");
  Dims dims(call.inputs[count].dims().begin() + call.inputs[0].rank(),
            call.inputs[count].dims().end());
  dims.insert(dims.begin(), 0);
  Tensors rows;
  Dims positions;
  for (int i = 0; i < count; ++i) {
    dims[0] = call.inputs[i].size();
    rows.push_back(call.inputs[count + i].reshaped(dims));
    std::ranges::copy(call.integers(i), std::back_inserter(positions));
  }
  Dims sources(positions.empty()
                   ? 0
                   : std::clamp<Dim>(std::ranges::max(positions), 0, std::ssize(positions)) + 1,
               -1);
  for (Dim row = 0; row < std::ssize(positions); ++row) {
    if (positions[row] < 0 || positions[row] >= std::ssize(sources)) fail("its indices leave gaps");
    sources[positions[row]] = row;
  }
  return {take(join(rows, 0), 0, sources)};
}

}  // namespace

KernelRows arrayKernels() {
  return {
      {{op::ClipByValue}, clip},
      {{op::BiasAdd, op::BiasAddV1}, addBias},
      {{op::BiasAddGrad}, biasGradient},
      {{op::FakeQuantWithMinMaxArgs, op::FakeQuantWithMinMaxVars,
        op::FakeQuantWithMinMaxVarsPerChannel},
       fakeQuantize},
      {{op::L2Loss}, halfSumOfSquares},
      {{op::SoftmaxCrossEntropyWithLogits, op::SparseSoftmaxCrossEntropyWithLogits}, crossEntropy},
      {{op::NoOp}, nothing},
      {{op::Identity, op::RefIdentity, op::PlaceholderWithDefault, op::StopGradient,
        op::PreventGradient, op::Snapshot, op::GuaranteeConst, op::DeepCopy, op::_MklToTf,
        op::_Retval},
       passOn},
      {{op::IdentityN}, identities},
      {{op::CheckNumerics}, checkNumerics},
      {{op::EnsureShape}, ensureShape},
      {{op::ShapeN, op::DataFormatVecPermute, op::DataFormatDimMap, op::InvertPermutation,
        op::BroadcastGradientArgs, op::ConcatOffset},
       inferredValues},
      {{op::StridedSliceGrad}, stridedSliceGradient},
      {{op::MirrorPadGrad}, mirrorPadGradient},
      {{op::DynamicStitch}, stitch}};
}

}  // namespace grapnel
