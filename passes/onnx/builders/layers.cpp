// Builders of convolutions, pools, products, norms and resizes.
#include "passes/onnx/builders/builders.h"

namespace grapnel::onnx {

using namespace meaning;

namespace {

Attributes attributesOf(Lowering& to, const Slide& slide) {
  Attributes attributes{{attr::kernel_shape, checked(slide).size}, {attr::strides, slide.strides}};
  if (std::ranges::max(slide.dilations) > 1) attributes.set(attr::dilations, slide.dilations);
  Dims pads = slide.padBefore;
  pads.insert(pads.end(), slide.padAfter.begin(), slide.padAfter.end());
  if (allKnown(pads)) {
    attributes.set(attr::pads, pads);
  } else {
    if (slide.padding != Padding::SameUpper || attributes.find(attr::dilations)) to.known(kUnknown);
    attributes.set(attr::auto_pad, std::string("SAME_UPPER"));
  }
  return attributes;
}

}  // namespace

Built build(Lowering& to, const Convolution& convolution) {
  if (convolution.filterLayout == FilterLayout::SpaceGroupMultiplier) return Refusal();
  Slide slide = convolution.slide;
  if (slide.layout != Layout::ChannelsFirst) return Refusal{Lack::Layout};
  Dims extra;
  for (int item = 0; convolution.transposed && item < slide.dimensions(); ++item) {
    const Dim span = slide.span(item, to.shapeOf(convolution.x)[slide.axisOf(item)]);
    const Dim cut = to.known(subtract(span, add(slide.output[item], slide.padBefore[item])));
    slide.padAfter[item] = std::max<Dim>(cut, 0);
    extra.push_back(std::max<Dim>(-cut, 0));
  }
  Attributes attributes = attributesOf(to, slide);
  attributes.set(attr::group, to.known(convolution.groups));
  if (convolution.transposed) attributes.set(attr::output_padding, extra);
  const int rank = to.rankOf(convolution.filter);
  Ports inputs{convolution.x,
               to.transposed(convolution.filter,
                             permuted(orderOf(convolution.filterLayout, rank),
                                      inverseOf(orderOf(FilterLayout::OutInSpace, rank))))};
  if (convolution.bias) inputs.push_back(*convolution.bias);
  return emit(to, convolution.transposed ? op::ConvTranspose : op::Conv, inputs, attributes);
}

Built build(Lowering& to, const Pool& pool) {
  if (pool.givesIndices || std::ranges::max(pool.slide.dilations) > 1)
    return Refusal{Lack::Dilation};
  if (pool.slide.layout != Layout::ChannelsFirst) return Refusal{Lack::Layout};
  if (pool.slide.roundsUp) return Refusal{Lack::Padding};
  Attributes attributes = attributesOf(to, pool.slide);
  if (pool.pooling == Pooling::Max) return emit(to, op::MaxPool, {pool.x}, attributes);
  attributes.set(attr::count_include_pad, Dim{pool.countsPadding ? 1 : 0});
  return emit(to, op::AveragePool, {pool.x}, attributes);
}

Built build(Lowering& to, const Product& product) {
  if (product.rows == Product::Rows::Flattened) return Refusal();
  if (to.rankOf(product.a) == 2 && to.rankOf(product.b) == 2 && isFloating(to.typeOf(product.a))) {
    Ports inputs{product.a, product.b};
    if (product.addend) inputs.push_back(*product.addend);
    return emit(to, op::Gemm, inputs,
                {{attr::transA, Dim{product.transposesA ? 1 : 0}},
                 {attr::transB, Dim{product.transposesB ? 1 : 0}},
                 {attr::alpha, static_cast<float>(product.alpha)},
                 {attr::beta, static_cast<float>(product.beta)}});
  }
  if (product.addend || product.alpha != 1) return Refusal();
  return emit(to, op::MatMul,
              {product.transposesA ? to.moved(product.a, -1, -2) : product.a,
               product.transposesB ? to.moved(product.b, -1, -2) : product.b});
}

Built build(Lowering& to, const Einsum& einsum) {
  return emit(to, op::Einsum, einsum.operands, {{attr::equation, einsum.equation}});
}

Built build(Lowering& to, const Norm& norm) {
  if (norm.training || !norm.scale || !norm.offset || norm.axis != 1) return Refusal();
  return emit(to, op::BatchNormalization,
              {norm.x, *norm.scale, *norm.offset, norm.mean, norm.variance},
              {{attr::epsilon, static_cast<float>(norm.epsilon)}});
}

Built build(Lowering& to, const ResponseNorm& norm) {
  const auto [radius, bias, alpha, beta] = norm.response;
  const Dim size = 2 * radius + 1;
  const Built y = emit(to, op::LRN, {to.into(Layout::ChannelsFirst, norm.x)},
                       {{attr::size, size},
                        {attr::bias, bias},
                        {attr::alpha, alpha * static_cast<float>(size)},
                        {attr::beta, beta}});
  return y.index() == 0 ? to.into(Layout::ChannelsLast, std::get<0>(y)[0]) : y;
}

Built build(Lowering& to, const Resize& resize) {
  const auto* sampling = std::get_if<cpu::Sampling>(&resize.method);
  if (!sampling) return Refusal();
  const auto [bilinear, alignsCorners, halfPixel] = *sampling;
  const auto isMultiple = [&](int axis) {
    const Dim size = to.shapeOf(resize.x)[axis];
    const Dim factor = floorDivide(resize.result[axis], size);
    return factor > 0 && multiply(factor, size) == resize.result[axis];
  };
  // Elsewhere the two formats may round to different neighbours.
  if (!bilinear && (alignsCorners || !isMultiple(1) || !isMultiple(2))) return Refusal();
  const Port x =
      to.into(Layout::ChannelsFirst, bilinear ? to.cast(resize.x, DType::Float32) : resize.x);
  const Port sizes = wide(to, to.listOf({to.sizeOf(x, 0), to.sizeOf(x, 1), sizeAfter(to, resize, 1),
                                         sizeAfter(to, resize, 2)}));
  const char* coordinates =
      alignsCorners ? "align_corners" : (halfPixel || !bilinear ? "half_pixel" : "asymmetric");
  const Built y = emit(to, op::Resize, {x, to.absent(), to.absent(), sizes},
                       {{attr::mode, std::string(bilinear ? "linear" : "nearest")},
                        {attr::coordinate_transformation_mode, std::string(coordinates)}});
  return y.index() == 0 ? to.into(Layout::ChannelsLast, std::get<0>(y)[0]) : y;
}

}  // namespace grapnel::onnx
