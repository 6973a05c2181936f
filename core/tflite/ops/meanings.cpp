#include "core/tflite/ops/meanings.h"

#include "core/ops/families.h"
#include "core/tflite/ops/ops.h"

namespace grapnel::tflite::read {

using namespace meaning;

namespace {

// `size` begins with a value for each spatial dimension.
Slide slideOf(const Node& node, const Shape& x, const Shape& size) {
  Slide slide{{}, node.text(attr::padding) == "SAME" ? Padding::SameUpper : Padding::Explicit};
  for (const auto& [stride, dilation] :
       windowOptions(node.isAnyOf({op::CONV_3D, op::CONV_3D_TRANSPOSE}) ? 3 : 2)) {
    slide.size.push_back(size[slide.dimensions()]);
    slide.strides.push_back(node.integer(stride));
    slide.dilations.push_back(node.integerOr(dilation, 1));
  }
  return slideOver(x, slide);
}

}  // namespace

Meaning convolution(const Reading& at) {
  const FilterLayout layout = filterLayoutOf(*at.node.op);
  const Shape filter = spaceInOut(at.shape(1), layout);
  return Convolution{at.input(0),    at.input(1),
                     at.optional(2), slideOf(at.node, at.shape(0), filter),
                     layout,         floorDivide(at.shape(0)[-1], filter[-2])};
}

Meaning transposedConvolution(const Reading& at) {
  const FilterLayout layout = filterLayoutOf(*at.node.op);
  const Shape result = at.integers(0).asShape();
  Slide slide = slideOf(at.node, result, spaceInOut(at.shape(1), layout));
  for (int item = 0; item < slide.dimensions(); ++item)
    slide.output[item] = result[slide.axisOf(item)];
  return Convolution{at.input(2), at.input(1), at.optional(3),      slide,
                     layout,      1,           /*transposed=*/true, at.integers(0)};
}

Meaning pool(const Reading& at) {
  const Shape size{at.node.integer(attr::filter_height), at.node.integer(attr::filter_width)};
  return Pool{at.input(0), at.node.is(op::MAX_POOL_2D) ? Pooling::Max : Pooling::Average,
              slideOf(at.node, at.shape(0), size)};
}

Meaning fullyConnected(const Reading& at) {
  const bool keepsRows = at.node.flag(attr::keep_num_dims);
  return Product{.a = at.input(0),
                 .b = at.input(1),
                 .transposesB = true,
                 .rows = keepsRows ? Product::Rows::Batched : Product::Rows::Flattened,
                 .addend = at.optional(2)};
}

Meaning batchMatMul(const Reading& at) {
  return Product{at.input(0), at.input(1), at.node.flag(attr::adj_x), at.node.flag(attr::adj_y)};
}

Meaning responseNorm(const Reading& at) {
  const auto real = [&](AttributeName name) { return at.node.attribute<float>(name); };
  return ResponseNorm{
      at.input(0),
      {at.node.integer(attr::radius), real(attr::bias), real(attr::alpha), real(attr::beta)}};
}

Meaning softmax(const Reading& at) {
  return Softmax{.x = at.input(0), .axis = {-1}, .factor = at.real(attr::beta)};
}

Meaning elementwise(const Reading& at) {
  Elementwise work = std::get<Elementwise>(readers::elementwise(at));
  work.coefficients.alpha = at.node.attributeOr(attr::alpha, 1.0F);
  if (at.node.attributeOr(attr::approximate, false)) work.function = Pointwise::GeluByTanh;
  return work;
}

Meaning limit(const Reading& at) {
  const auto [low, high] = intervalOf(at.node.op->name);
  return Clip{at.input(0), Value::of(low), Value::of(high)};
}

Meaning cast(const Reading& at) {
  return Cast{at.input(0), at.node.reader().declaredOutputs(at.graph, at.node).at(0).dtype};
}

Meaning reduce(const Reading& at) {
  using enum cpu::Reduction;
  cpu::Reduction reduction =
      at.node.is(op::MEAN) ? Mean : (at.node.is(op::REDUCE_PROD) ? Product : Sum);
  if (at.node.isAnyOf({op::REDUCE_ANY, op::REDUCE_MAX})) reduction = Max;
  if (at.node.isAnyOf({op::REDUCE_ALL, op::REDUCE_MIN})) reduction = Min;
  return Reduce{at.input(0), reduction, at.integers(1), at.node.flag(attr::keep_dims)};
}

Meaning cumulate(const Reading& at) {
  return Cumulate{at.input(0),
                  at.axis(1),
                  {Pointwise::Add, at.node.flag(attr::exclusive), at.node.flag(attr::reverse)}};
}

Meaning squeeze(const Reading& at) {
  return Squeeze{at.input(0),
                 {at.node.attributeOr(attr::squeeze_dims, Dims()), {}, {attr::squeeze_dims}}};
}

Meaning moveBlocks(const Reading& at) {
  return MoveBlocks{
      at.input(0),
      {at.node.integer(attr::block_size), Layout::ChannelsLast, at.node.is(op::DEPTH_TO_SPACE)}};
}

Meaning resize(const Reading& at) {
  return readers::resizeImages(at,
                               {at.node.is(op::RESIZE_BILINEAR), at.node.flag(attr::align_corners),
                                at.node.flag(attr::half_pixel_centers)});
}

Meaning oneHot(const Reading& at) { return readers::oneHot(at, at.node.integer(attr::axis)); }
Meaning sparseToDense(const Reading& at) {
  return readers::sparseToDense(at, at.node.flag(attr::validate_indices));
}

Meaning concat(const Reading& at) {
  return Concat{at.inputs(0, at.node.inputCount()), at.axis(attr::axis),
                /*stacks=*/at.node.is(op::PACK)};
}

Meaning unpack(const Reading& at) {
  return Split{at.input(0), at.axis(attr::axis), at.outputCount(), Split::Parts::Slices};
}

Meaning stridedSlice(const Reading& at) {
  const Node& node = at.node;
  if (node.flag(attr::offset)) return Slice{.x = at.input(0), .reshaped = Shape()};
  return readers::stridedSlice(
      at, at.shape(0),
      {node.integer(attr::begin_mask), node.integer(attr::end_mask),
       node.integer(attr::ellipsis_mask), node.integer(attr::new_axis_mask),
       node.integer(attr::shrink_axis_mask)});
}

Meaning mirrorPad(const Reading& at) {
  return readers::mirrorPad(at, at.node.text(attr::mode) == "SYMMETRIC");
}

Meaning gather(const Reading& at) {
  const Dim batch = at.node.integer(attr::batch_dims);
  return Gather{at.input(0), at.input(1), at.axis(attr::axis),
                batch < 0 ? batch + at.shape(1).rank() : batch};
}

}  // namespace grapnel::tflite::read
