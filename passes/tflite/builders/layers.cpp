// Builders of convolutions, pools, products and resizes.
#include "passes/tflite/builders/builders.h"

namespace grapnel::tflite {

using namespace meaning;

namespace {

std::optional<Refusal> refusalOfWindow(const Lowering& to, const Slide& slide, int mostDimensions) {
  if (slide.dimensions() > 3) fail("TFLite slides over 3 dimensions at most");
  for (const Dim size : slide.size) to.known(size);
  if (checked(slide).layout != Layout::ChannelsLast) return Refusal{Lack::Layout};
  if (slide.dimensions() < 2 || slide.dimensions() > mostDimensions)
    return Refusal{Lack::Dimensions};
  return std::nullopt;
}

enum class Dilations : bool { LeftOut, Given };

Attributes optionsOf(const Slide& slide, bool isSame, Dilations dilations) {
  Attributes options{{attr::padding, std::string(isSame ? "SAME" : "VALID")}};
  for (int item = 0; const auto& [stride, dilation] : windowOptions(slide.dimensions())) {
    options.set(stride, slide.strides[item]);
    if (dilations == Dilations::Given) options.set(dilation, slide.dilations[item]);
    ++item;
  }
  return options;
}

Port filterFor(Lowering& to, const Convolution& convolution, OpName op) {
  const int rank = to.rankOf(convolution.filter);
  const Dims wanted = orderOf(filterLayoutOf(builtinOp(op)), rank);
  return to.transposed(convolution.filter,
                       permuted(orderOf(convolution.filterLayout, rank), inverseOf(wanted)));
}

Port biasOrZeros(Lowering& to, std::optional<Port> bias, Dim channels) {
  return bias ? *bias : to.constant(Tensor::filled(DType::Float32, {to.known(channels)}, 0));
}

// It has no padding but SAME, and gives all that the filter touches without that.
Built buildTransposed(Lowering& to, const Convolution& convolution) {
  const Slide& slide = convolution.slide;
  bool isSame = true;
  bool isWhole = true;
  std::vector<Size> sizes{to.sizeOf(convolution.x, 0)};
  for (int item = 0; item < slide.dimensions(); ++item) {
    const Dim size = to.shapeOf(convolution.x)[slide.axisOf(item)];
    const Dim stride = slide.strides[item];
    // These two do not depend on the size.
    const Dim extra = to.known(subtract(slide.output[item], multiply(size, stride)));
    const Dim spare = slide.reach(item) + 1 - stride - extra;
    const Dim before = to.known(slide.padBefore[item]);
    if (before - spare >= stride) fail("its output is larger than its filter reaches");
    isSame = isSame && extra <= 0 && extra > -stride && before == std::max(spare, before) / 2;
    isWhole = isWhole && before == 0 && spare <= 0;
    sizes.emplace_back(to.sizeOf(convolution.x, slide.axisOf(item)) * stride + extra);
  }
  if (!isSame && !isWhole) return Refusal{Lack::Padding};
  if (convolution.groups != 1) return Refusal{Lack::Groups};
  if (std::ranges::max(slide.dilations) > 1) return Refusal{Lack::Dilation};
  const OpName op = slide.dimensions() == 3 ? op::CONV_3D_TRANSPOSE : op::TRANSPOSE_CONV;
  const Dim channels = to.known(to.resultShape(convolution)[-1]);
  sizes.emplace_back(channels);
  return emit(to, op,
              {to.indices(to.listOf(sizes)), filterFor(to, convolution, op), convolution.x,
               biasOrZeros(to, convolution.bias, channels)},
              optionsOf(slide, isSame, Dilations::LeftOut));
}

}  // namespace

Built build(Lowering& to, const Convolution& convolution) {
  const Slide& slide = convolution.slide;
  if (convolution.filterLayout == FilterLayout::SpaceGroupMultiplier) return Refusal();
  if (const auto refusal = refusalOfWindow(to, slide, 3)) return *refusal;
  if (convolution.transposed) return buildTransposed(to, convolution);
  if (slide.pads() && !padsAsSame(to.shapeOf(convolution.x), slide)) return Refusal{Lack::Padding};
  const bool isVolume = slide.dimensions() == 3;
  if (isVolume && convolution.groups != 1) return Refusal{Lack::Groups};
  const Shape filter = spaceInOut(to.shapeOf(convolution.filter), convolution.filterLayout);
  const bool isDepthwise = convolution.groups > 1 && filter[-2] == 1;
  const OpName op = isVolume ? op::CONV_3D : (isDepthwise ? op::DEPTHWISE_CONV_2D : op::CONV_2D);
  Attributes options = optionsOf(slide, slide.pads(), Dilations::Given);
  if (isDepthwise) options.set(attr::depth_multiplier, to.known(filter[-1]) / convolution.groups);
  return emit(to, op,
              {convolution.x, filterFor(to, convolution, op),
               biasOrZeros(to, convolution.bias, filter[-1])},
              options);
}

Built build(Lowering& to, const Pool& pool) {
  const Slide& slide = pool.slide;
  if (pool.givesIndices || std::ranges::max(slide.dilations) > 1) return Refusal{Lack::Dilation};
  if (const auto refusal = refusalOfWindow(to, slide, 2)) return *refusal;
  // SAME leaves its padding out of each window.
  if (slide.roundsUp ||
      (slide.pads() && (pool.countsPadding || !padsAsSame(to.shapeOf(pool.x), slide))))
    return Refusal{Lack::Padding};
  Attributes options = optionsOf(slide, slide.pads(), Dilations::LeftOut);
  options.set(attr::filter_height, slide.size[0]);
  options.set(attr::filter_width, slide.size[1]);
  return emit(to, pool.pooling == Pooling::Max ? op::MAX_POOL_2D : op::AVERAGE_POOL_2D, {pool.x},
              options);
}

Built build(Lowering& to, const Product& product) {
  const bool isBatched = product.rows == Product::Rows::Batched;
  const bool isDense = !isBatched || (to.rankOf(product.b) == 2 && !product.transposesA &&
                                      storedWeights(to.graph, product.b));
  const Dim columns = to.shapeOf(product.b)[product.transposesB ? -2 : -1];
  if (product.alpha != 1 ||
      (product.addend &&
       (product.beta != 1 || !isDense || !provablyEqual(to.shapeOf(*product.addend), {columns}))))
    return Refusal();
  if (!isDense) {
    if (to.rankOf(product.a) == 1 || to.rankOf(product.b) == 1) return Refusal();
    return emit(to, op::BATCH_MATMUL, {product.a, product.b},
                {{attr::adj_x, product.transposesA}, {attr::adj_y, product.transposesB}});
  }
  const Port x = to.transposed(product.a, product.transposesA ? Dims{1, 0} : Dims());
  const Port weights = to.transposed(product.b, product.transposesB ? Dims() : Dims{1, 0});
  if (!product.addend && !isKnown(columns))
    return emit(to, op::BATCH_MATMUL, {x, weights}, {{attr::adj_y, true}});
  return emit(to, op::FULLY_CONNECTED, {x, weights, biasOrZeros(to, product.addend, columns)},
              {{attr::keep_num_dims, isBatched && to.rankOf(x) != 2}});
}

Built build(Lowering& to, const Resize& resize) {
  const auto* sampling = std::get_if<cpu::Sampling>(&resize.method);
  if (!sampling) return Refusal();
  return emit(to, sampling->bilinear ? op::RESIZE_BILINEAR : op::RESIZE_NEAREST_NEIGHBOR,
              {sampling->bilinear && !to.graph.typeOf(resize.x).quantization
                   ? to.cast(resize.x, DType::Float32)
                   : resize.x,
               resize.result.with(0, 1).with(3, 1).isComplete()
                   ? to.integers({resize.result[1], resize.result[2]})
                   : to.cast(to.known(resize.sizes), DType::Int32)},
              {{attr::align_corners, sampling->alignCorners},
               {attr::half_pixel_centers, sampling->halfPixelCenters}});
}

Built build(Lowering& to, const ResponseNorm& norm) {
  const auto [radius, bias, alpha, beta] = norm.response;
  return emit(
      to, op::LOCAL_RESPONSE_NORMALIZATION, {norm.x},
      {{attr::radius, radius}, {attr::bias, bias}, {attr::alpha, alpha}, {attr::beta, beta}});
}

}  // namespace grapnel::tflite
