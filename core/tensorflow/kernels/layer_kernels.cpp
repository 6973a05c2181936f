// Kernels of fused layers, and of the gradients of layers.

#include <span>

#include "core/ops/families.h"
#include "core/tensorflow/dialect.h"
#include "core/tensorflow/kernels/kernels.h"
#include "core/tensorflow/ops/meanings.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/on_device.h"
#include "kernels/reference/layers.h"
#include "names/tensorflow.h"

namespace grapnel {
namespace {

using Stages = std::span<const std::string>;

// What a fused op does after its product. `next` is the first input that is left for that.
Tensor finishFused(const Invocation& call, Tensor y, Stages stages, std::size_t next) {
  const auto operand = [&]() -> const Tensor& {
    if (next == call.inputs.size()) fail("it has too few inputs for its fused_ops");
    return call.inputs[next++];
  };
  for (std::size_t i = 0; i < stages.size(); ++i) {
    const std::optional<Pointwise> function = tensorflowOp(stages[i]).function;
    if (stages[i] == op::FusedBatchNorm) {
      BatchNorm norm{{.x = y,
                      .layout = call.node.dataFormat(),
                      .epsilon = call.node.attribute<float>(attr::epsilon)}};
      for (Tensor* vector : {&norm.scale, &norm.offset, &norm.mean, &norm.variance})
        *vector = operand().cast(DType::Float32);
      norm.relu = i + 1 < stages.size() && stages[i + 1] == op::Relu;
      y = solve(norm, Device::Cpu).y;
      if (norm.relu) ++i;
    } else if (stages[i] == op::BiasAdd || stages[i] == op::Add) {
      y = y + operand();
    } else if (function && isUnary(*function)) {
      const double alpha =
          function == Pointwise::LeakyRelu ? call.node.attribute<float>(attr::leakyrelu_alpha) : 1;
      y = cpu::apply(*function, y, function == Pointwise::Selu ? kUsualSelu : AlphaBeta{alpha});
    } else {
      fail("its kernel cannot fuse {}", stages[i]);
    }
  }
  return y;
}

// oneDNN applies a bias, and a Relu after that, as it writes the result.
Tensors fusedConvolution(const Invocation& call) {
  using enum onednn::Activation;
  const Execution at(call);
  auto convolution = std::get<meaning::Convolution>(at.meaning);
  Stages stages = call.node.attribute<std::vector<std::string>>(attr::fused_ops);
  onednn::Activation activation = None;
  if (!stages.empty() && stages[0] == op::BiasAdd && call.has(2)) {
    convolution.bias = at.sketch.node.inputs[2];
    if (stages.size() > 1 && onednn::takes(call.inputs[0]) &&
        isAmong(stages[1], {op::Relu, op::Relu6}))
      activation = stages[1] == op::Relu ? Relu : Relu6;
    stages = stages.subspan(activation == None ? 1 : 2);
  }
  return {
      finishFused(call, convolve(convolution, at, activation), stages, convolution.bias ? 3 : 2)};
}

Tensors fusedProduct(const Invocation& call) {
  return {finishFused(call, computeMeaning(call)[0],
                      call.node.attribute<std::vector<std::string>>(attr::fused_ops), 2)};
}

Invocation::Sketch sketchOfWindow(const Invocation& call) {
  Invocation::Sketch sketch = call.sketch();
  if (const std::string caveat = call.node.reader().caveat(sketch.graph, sketch.node);
      !caveat.empty())
    fail("{}", caveat);
  return sketch;
}

Tensors filterGradient(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  const auto [graph, node] = sketchOfWindow(call);
  const Shape filter = meaning::spaceInOut(call.integers(1), filterLayoutOf(node));
  if (!filter.isComplete() || filter.rank() != x.rank())
    fail("its filter sizes do not fit an input of shape {}", toString(x.dims()));
  const Slide slide = meaning::fitted(slideOfFilter({graph, node}, x.dims(), filter), x.dims());
  return {(onednn::takes(x)
               ? onednn::convolutionFilterGradient
               : reference::convolutionFilterGradient)(x, filter.dims(), call.inputs[2], slide)
              .reshaped(call.integers(1))};
}

template <Pooling kPooling>
Tensors poolGradient(const Invocation& call) {
  const Tensor x =
      kPooling == Pooling::Max ? call.inputs[0] : Tensor(DType::Float32, call.integers(0));
  const auto [graph, node] = sketchOfWindow(call);
  return {onednn::poolGradient(kPooling, x, call.inputs[kPooling == Pooling::Max ? 2 : 1],
                               meaning::fitted(slideOfPool({graph, node}, x.dims()), x.dims()))};
}

Tensors resizeGradient(const Invocation& call) {
  const Shape result = call.outputDims();
  if (call.inputs[0].dtype() == DType::Float64) fail("its kernel does not take float64");
  return {cpu::resizeGradient(call.inputs[0], result[1], result[2], samplingOf(call.node))};
}

Tensors resizeByArea(const Invocation& call) {
  const Shape result = call.outputDims();
  return {
      cpu::resizeByArea(call.inputs[0], result[1], result[2], call.node.flag(attr::align_corners))};
}

}  // namespace

KernelRows layerKernels() {
  return {{{op::_FusedConv2D, op::_FusedConv3D, op::_FusedDepthwiseConv2dNative}, fusedConvolution},
          {{op::_FusedMatMul}, fusedProduct},
          {{op::Conv2DBackpropFilter, op::Conv3DBackpropFilterV2,
            op::DepthwiseConv2dNativeBackpropFilter},
           filterGradient},
          {{op::MaxPoolGrad, op::MaxPoolGradV2, op::MaxPool3DGrad}, poolGradient<Pooling::Max>},
          {{op::AvgPoolGrad, op::AvgPool3DGrad}, poolGradient<Pooling::Average>},
          {{op::ResizeArea}, resizeByArea},
          {{op::ResizeBilinearGrad, op::ResizeNearestNeighborGrad}, resizeGradient}};
}

}  // namespace grapnel
