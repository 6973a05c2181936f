// Kernels of convolutions, pools, matrix products and resizing.

#include <algorithm>
#include <span>

#include "core/ops/einsum.h"
#include "core/runtime/operations.h"
#include "core/tensorflow/kernels/kernels.h"
#include "core/tensorflow/ops/table.h"
#include "kernels/cpu/batch_norm.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/resize.h"
#include "kernels/error.h"
#include "kernels/onednn/layers.h"
#include "kernels/reference/layers.h"
#include "kernels/transpose.h"

namespace grapnel {
namespace {

using Names = std::span<const std::string>;

bool isNamed(const Invocation& call, std::string_view part) {
  return call.node.op->name.find(part) != std::string::npos;
}

// `size` and `strides` have a value for each dimension of `input`, in its layout.
onednn::Window windowOf(const Invocation& call, Layout layout, const Dims& input, const Shape& size,
                        const Shape& strides) {
  constexpr Dim kLargest = 1 << 24;
  const Shape dilations = call.node.findAttribute("dilations") ? call.node.integers("dilations")
                                                               : Dims(input.size(), 1);
  const Shape pads = call.node.integers("explicit_paddings");
  const int channels = channelAxis(layout, static_cast<int>(input.size()));
  if (size[0] != 1 || strides[0] != 1 || size[channels] != 1 || strides[channels] != 1)
    fail("its kernel slides only over space");
  onednn::Window window{.layout = layout};
  for (Dim axis = 1; axis < std::ssize(input); ++axis) {
    if (axis == channels) continue;
    Dim before = std::max<Dim>(pads[2 * axis], 0);
    Dim after = std::max<Dim>(pads[2 * axis + 1], 0);
    if (std::min({size[axis], strides[axis], dilations[axis]}) < 1 ||
        std::max({size[axis], strides[axis], dilations[axis], before, after}) > kLargest ||
        input[axis] < 0 || input[axis] > INT_MAX)
      fail("its strides, dilations, paddings or window are malformed");
    if (call.node.text("padding") == "SAME") {
      const Dim reach = (size[axis] - 1) * dilations[axis] + 1;
      const Dim missing = std::max<Dim>(
          (ceilDivide(input[axis], strides[axis]) - 1) * strides[axis] + reach - input[axis], 0);
      before = missing / 2;
      after = missing - before;
    }
    window.size.push_back(size[axis]);
    window.strides.push_back(strides[axis]);
    window.dilations.push_back(dilations[axis]);
    window.padBefore.push_back(before);
    window.padAfter.push_back(after);
  }
  return window;
}

onednn::Window filterWindow(const Invocation& call, Layout layout, const Dims& input,
                            const Dims& filter) {
  if (filter.size() != input.size())
    fail("a filter of shape {} does not fit an input of shape {}", toString(filter),
         toString(input));
  Dims size(filter.size(), 1);
  std::copy(filter.begin(), filter.end() - 2,
            size.begin() + (layout == Layout::ChannelsFirst ? 2 : 1));
  return windowOf(call, layout, input, size, call.node.integers("strides"));
}

// A depthwise filter is a grouped one with a group for each channel.
Dims groupedDims(const Invocation& call, const Dims& filter) {
  return isNamed(call, "Depthwise") && filter.size() == 4
             ? Dims{filter[0], filter[1], 1, multiply(filter[2], filter[3])}
             : filter;
}

// What a fused op does after its product. `next` is the first input that is left for that.
Tensor finishFused(const Invocation& call, Tensor y, Names stages, std::size_t next) {
  const auto operand = [&]() -> const Tensor& {
    if (next == call.inputs.size()) fail("it has too few inputs for its fused_ops");
    return call.inputs[next++];
  };
  for (std::size_t i = 0; i < stages.size(); ++i) {
    if (stages[i] == "FusedBatchNorm") {
      BatchNorm norm{{.x = y,
                      .layout = call.node.dataFormat(),
                      .epsilon = call.node.attribute<float>("epsilon")}};
      for (Tensor* vector : {&norm.scale, &norm.offset, &norm.mean, &norm.variance})
        *vector = operand().cast(DType::Float32);
      norm.relu = i + 1 < stages.size() && stages[i + 1] == "Relu";
      BatchNormResult result = allocateResult(norm);
      cpu::run(norm, result);
      y = result.y;
      if (norm.relu) ++i;
    } else if (stages[i] == "BiasAdd" || stages[i] == "Add") {
      y = cpu::apply("Add", y, operand());
    } else if (cpu::isUnary(stages[i])) {
      y = cpu::apply(stages[i], y, call.node.attribute<float>("leakyrelu_alpha"));
    } else {
      fail("its kernel cannot fuse {}", stages[i]);
    }
  }
  return y;
}

Tensors convolution(const Invocation& call) {
  const Names stages = call.node.attribute<std::vector<std::string>>("fused_ops");
  if (const Tensor& x = call.inputs[0]; x.dtype() == DType::Float64) {
    const Tensor filter = call.inputs[1].reshaped(groupedDims(call, call.inputs[1].dims()));
    const Tensor y = reference::convolution(
        x, filter, filterWindow(call, call.layoutOf(x), x.dims(), filter.dims()));
    if (!stages.empty() && call.layoutOf(x) == Layout::ChannelsFirst)
      fail("its float64 kernel fuses only in NHWC");
    return {finishFused(call, y, stages, 2)};
  }
  const bool biased = !stages.empty() && stages[0] == "BiasAdd" && call.inputs.size() > 2;
  const bool rectified =
      biased && stages.size() > 1 && (stages[1] == "Relu" || stages[1] == "Relu6");
  const Tensor y = throughLayer(call, biased ? 2 : 1, [&] {
    using enum onednn::Activation;
    const Tensor& x = call.inputs[0];
    const Tensor filter = call.inputs[1].reshaped(groupedDims(call, call.inputs[1].dims()));
    return onednn::prepareConvolution(
        x, filter, filterWindow(call, call.layoutOf(x), x.dims(), filter.dims()),
        biased ? std::optional(call.inputs[2].reshaped({call.inputs[2].size()})) : std::nullopt,
        rectified ? (stages[1] == "Relu" ? Relu : Relu6) : None);
  });
  return {
      finishFused(call, y, stages.subspan((biased ? 1 : 0) + (rectified ? 1 : 0)), biased ? 3 : 2)};
}

Tensors inputGradient(const Invocation& call) {
  const Tensor& dy = call.inputs[2];
  const Layout layout = call.layoutOf(dy);
  const Dims input = call.outputDims();
  if (std::ssize(input) != dy.rank()) fail("its input sizes do not fit its gradient");
  const Tensor filter = call.inputs[1].reshaped(groupedDims(call, call.inputs[1].dims()));
  return {
      (suitsOneDnn(dy) ? onednn::convolutionInputGradient : reference::convolutionInputGradient)(
          input, filter, dy, filterWindow(call, layout, input, filter.dims()))};
}

Tensors filterGradient(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  const Dims filter = groupedDims(call, call.integers(1));
  return {
      (suitsOneDnn(x) ? onednn::convolutionFilterGradient : reference::convolutionFilterGradient)(
          x, filter, call.inputs[2], filterWindow(call, call.layoutOf(x), x.dims(), filter))
          .reshaped(call.integers(1))};
}

onednn::Pooling poolingOf(const Invocation& call) {
  return isNamed(call, "Max") ? onednn::Pooling::Max : onednn::Pooling::Average;
}

onednn::Window poolWindow(const Invocation& call, const Tensor& x) {
  const int last = static_cast<int>(call.inputs.size()) - 1;
  const bool given = isNamed(call, "V2");
  return windowOf(call, call.layoutOf(x), x.dims(),
                  given ? call.integers(last - 1) : call.node.integers("ksize"),
                  given ? call.integers(last) : call.node.integers("strides"));
}

Tensors pool(const Invocation& call) {
  if (const Tensor& x = call.inputs[0]; !suitsOneDnn(x) && x.dtype() != DType::Int64)
    return {reference::pool(poolingOf(call), x, poolWindow(call, x))};
  return {throughLayer(call, call.inputs.size() - 1, [&] {
    return onednn::preparePool(poolingOf(call), call.inputs[0], poolWindow(call, call.inputs[0]));
  })};
}

Tensors poolGradient(const Invocation& call) {
  const bool max = poolingOf(call) == onednn::Pooling::Max;
  const Tensor x = max ? call.inputs[0] : Tensor(DType::Float32, call.integers(0));
  return {onednn::poolGradient(poolingOf(call), x, call.inputs[max ? 2 : 1], poolWindow(call, x))};
}

Tensors matrixProduct(const Invocation& call) {
  const Node& node = call.node;
  const Tensor y = multiplyMatrices(call.inputs[0], node.flag("transpose_a") || node.flag("adj_x"),
                                    call.inputs[1], node.flag("transpose_b") || node.flag("adj_y"));
  return {finishFused(call, y, node.attribute<std::vector<std::string>>("fused_ops"), 2)};
}

Tensors einsum(const Invocation& call) { return {contract(equationOf(call), call.inputs)}; }

Tensors resize(const Invocation& call) {
  const cpu::Sampling sampling{isNamed(call, "Bilinear"), call.node.flag("align_corners"),
                               call.node.flag("half_pixel_centers")};
  if (!sampling.bilinear && byteSize(call.inputs[0].dtype()) >= sizeof(float) &&
      call.inputs[0].dtype() != DType::Float32)
    fail("its kernel does not take {}", toString(call.inputs[0].dtype()));
  const Shape result = call.outputDims();
  return {(isNamed(call, "Grad") ? cpu::resizeGradient : cpu::resize)(call.inputs[0], result[1],
                                                                      result[2], sampling)};
}

Tensors resizeByArea(const Invocation& call) {
  const Shape result = call.outputDims();
  return {cpu::resizeByArea(call.inputs[0], result[1], result[2], call.node.flag("align_corners"))};
}

}  // namespace

KernelRows layerKernels() {
  return {
      {"Conv2D Conv3D DepthwiseConv2dNative _FusedConv2D _FusedConv3D _FusedDepthwiseConv2dNative",
       convolution},
      {"Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput",
       inputGradient},
      {"Conv2DBackpropFilter Conv3DBackpropFilterV2 DepthwiseConv2dNativeBackpropFilter",
       filterGradient},
      {"MaxPool MaxPoolV2 MaxPool3D AvgPool AvgPool3D", pool},
      {"MaxPoolGrad MaxPoolGradV2 MaxPool3DGrad AvgPoolGrad AvgPool3DGrad", poolGradient},
      {"MatMul _FusedMatMul BatchMatMul BatchMatMulV2 BatchMatMulV3", matrixProduct},
      {"Einsum", einsum},
      {"ResizeArea", resizeByArea},
      {"ResizeBilinear ResizeNearestNeighbor ResizeBilinearGrad ResizeNearestNeighborGrad",
       resize}};
}

}  // namespace grapnel
