// Kernels that make tensors, or rearrange all of a tensor's elements.

#include <algorithm>

#include "core/tensorflow/kernels/kernels.h"
#include "core/tensorflow/ops/meanings.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/error.h"
#include "kernels/view.h"
#include "names/tensorflow.h"

namespace grapnel {
namespace {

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
  return {{{op::NoOp}, nothing},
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
