// Kernels that make tensors, or rearrange all of a tensor's elements.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/runtime/operations.h"
#include "core/tensorflow/kernels/kernels.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cuda/cuda.h"
#include "kernels/error.h"
#include "kernels/transpose.h"
#include "kernels/view.h"

namespace grapnel {
namespace {

Tensors nothing(const Invocation&) { return {}; }
Tensors identity(const Invocation& call) { return {call.inputs[0]}; }
Tensors identities(const Invocation& call) { return call.inputs; }

Tensors checkNumerics(const Invocation& call) {
  if (std::ranges::count(cpu::apply("IsFinite", call.inputs[0]).toDoubles(), 0) > 0)
    fail("{}: its input holds a NaN or an infinity", call.node.text("message"));
  return {call.inputs[0]};
}

Tensors ensureShape(const Invocation& call) {
  if (const auto& shape = call.node.attribute<Shape>("shape");
      !compatible(shape, call.inputs[0].dims()))
    fail("its input has the shape {}, and not {}", toString(call.inputs[0].dims()),
         toString(shape));
  return {call.inputs[0]};
}

Tensors reshape(const Invocation& call) { return {call.inputs[0].reshaped(call.outputDims())}; }
Tensors fill(const Invocation& call) {
  return {View(call.inputs[1].reshaped({})).broadcastTo(call.integers(0)).copy()};
}
Tensors broadcastTo(const Invocation& call) {
  return {View(call.inputs[0]).broadcastTo(call.integers(1)).copy()};
}
Tensors fillLike(const Invocation& call) {
  return {Tensor::filled(call.inputs[0].dtype(), call.inputs[0].dims(),
                         call.node.is("OnesLike") ? 1 : 0)};
}

// Shape inference already computes these small integer tensors.
Tensors inferredValues(const Invocation& call) {
  Tensors outputs;
  for (const TensorType& type : call.infer()) {
    if (!type.values || !allKnown(*type.values)) fail("its operands do not fit it");
    outputs.push_back(Constant::ofInts(*type.values, type.shape, DType::Int64)->dense());
  }
  return outputs;
}

Tensors oneHot(const Invocation& call) {
  return {cpu::select(hitsOfOneHot(call, call.inputs[0], call.node.integer("axis")), call.inputs[2],
                      call.inputs[3])};
}

Tensors transposeKernel(const Invocation& call) {
  return {transposeOn(call.device, call.inputs[0], call.integers(1))};
}

Tensors moveBlocks(const Invocation& call) {
  const Dims result = call.outputDims();
  const bool last = call.layoutOf(call.inputs[0]) == Layout::ChannelsLast;
  const bool toSpace = call.node.is("DepthToSpace");
  const Dims& spread = toSpace ? result : call.inputs[0].dims();
  const Dim block = call.node.integer("block_size");
  if (block < 1) fail("its block size is {}", block);
  const Dim channels = spread[last ? 3 : 1];
  const Dim rows = spread[last ? 1 : 2] / block;
  const Dim columns = spread[last ? 2 : 3] / block;
  const Dims inSpace = last ? Dims{spread[0], rows, block, columns, block, channels}
                            : Dims{spread[0], channels, rows, block, columns, block};
  const Dims intoDepth = last ? Dims{0, 1, 3, 2, 4, 5} : Dims{0, 3, 5, 1, 2, 4};
  const Tensor blocks = call.inputs[0].reshaped(toSpace ? permuted(inSpace, intoDepth) : inSpace);
  return {transpose(blocks, toSpace ? inverseOf(intoDepth) : intoDepth).reshaped(result)};
}

// Between N × (size / block × block)… × rest and block… × N × (size / block)… × rest.
Tensors moveBatch(const Invocation& call) {
  const Dims result = call.outputDims();
  const bool toBatch = call.node.is("SpaceToBatchND");
  const Dims blocks = call.integers(1);
  const Dims margins = call.integers(2);
  const Dims& batched = toBatch ? result : call.inputs[0].dims();
  const Dim count = std::ssize(blocks);
  if (std::ssize(margins) != 2 * count || std::ssize(batched) <= count || count == 0 ||
      std::ranges::min(blocks) < 1)
    fail("its blocks do not fit its input");
  Dims padded = batched;
  padded[0] = floorDivide(padded[0], product(blocks));
  Dims split{padded[0]};
  Dims intoBatch;
  for (Dim i = 0; i < count; ++i) {
    split.insert(split.end(), {batched[i + 1], blocks[i]});
    padded[i + 1] = multiply(batched[i + 1], blocks[i]);
    intoBatch.push_back(2 * i + 2);
  }
  split.push_back(product(Dims(batched.begin() + count + 1, batched.end())));
  intoBatch.push_back(0);
  for (Dim i = 0; i <= count; ++i) intoBatch.push_back(2 * i + 1);

  const Tensor& x = call.inputs[0];
  const Tensor whole = toBatch
                           ? Tensor::filled(x.dtype(), padded, 0)
                           : transpose(x.reshaped(permuted(split, intoBatch)), inverseOf(intoBatch))
                                 .reshaped(padded);
  View inside(whole);
  for (Dim i = 0; i < count; ++i)
    inside.narrow(i + 1, margins[2 * i], (toBatch ? x.dims() : result)[i + 1]);
  if (!toBatch) return {inside.copy()};
  inside.assign(x);
  return {transpose(whole.reshaped(split), intoBatch).reshaped(result)};
}

}  // namespace

KernelRows arrayKernels() {
  return {{"NoOp", nothing},
          {"Identity RefIdentity PlaceholderWithDefault StopGradient PreventGradient Snapshot "
           "GuaranteeConst DeepCopy _MklToTf _Retval",
           identity},
          {"IdentityN", identities},
          {"CheckNumerics", checkNumerics},
          {"EnsureShape", ensureShape},
          {"Reshape Squeeze ExpandDims", reshape},
          {"Fill", fill},
          {"BroadcastTo", broadcastTo},
          {"ZerosLike OnesLike", fillLike},
          {"Shape ShapeN Size Rank DataFormatVecPermute DataFormatDimMap InvertPermutation "
           "BroadcastGradientArgs ConcatOffset",
           inferredValues},
          {"Range", range},
          {"OneHot", oneHot},
          {"Transpose", transposeKernel},
          {"Tile", tile},
          {"DepthToSpace SpaceToDepth", moveBlocks},
          {"SpaceToBatchND BatchToSpaceND", moveBatch}};
}

}  // namespace grapnel
