#include "core/tensorflow/ops/meanings.h"

#include "core/ops/families.h"
#include "names/tensorflow.h"

namespace grapnel {

namespace {

// Ops of one family tell themselves apart by parts of their names.
bool nameHas(const Node& node, std::string_view part) {
  return node.op->name.find(part) != std::string::npos;
}

Layout layoutOfImages(const Node& node) {
  if (node.dataFormat() == Layout::Unknown) fail("Grapnel does not know its data_format");
  return node.dataFormat();
}

// A pool of version 2 takes its size and its strides as its last two inputs.
Shape listOfWindow(const Reading& at, AttributeName name) {
  if (at.node.op->category != Category::Pooling || !nameHas(at.node, "V2"))
    return at.node.attributeOr(name, Dims());
  return at.integers(at.node.inputCount() - (name == attr::ksize ? 2 : 1)).asShape();
}

// `size` has a value for each spatial dimension, and the attributes one for each of the image's.
Slide slideWith(const Reading& at, const Shape& x, const Shape& size, AttributeName dilating) {
  const Node& node = at.node;
  const Shape strides = listOfWindow(at, attr::strides);
  const Shape dilations = node.attributeOr(dilating, Dims());
  const Shape pads = node.attributeOr(attr::explicit_paddings, Dims());
  Slide slide{{layoutOfImages(node)},
              node.text(attr::padding) == "SAME" ? Padding::SameUpper : Padding::Explicit};
  for (int item = 0; item < (nameHas(node, "3D") ? 3 : 2); ++item) {
    const Dim axis = slide.axisOf(item);
    slide.size.push_back(size[item]);
    slide.strides.push_back(strides[axis]);
    slide.dilations.push_back(dilations.rank() > 0 ? dilations[axis] : 1);
    slide.padBefore.push_back(pads.rank() > 0 ? pads[2 * axis] : 0);
    slide.padAfter.push_back(pads.rank() > 0 ? pads[2 * axis + 1] : 0);
  }
  return meaning::slideOver(x, slide);
}

Dim groupsOf(const Node& node, const Shape& x, const Shape& filter) {
  return nameHas(node, "Depthwise")
             ? filter[-2]
             : floorDivide(x[node.dataFormat() == Layout::ChannelsFirst ? 1 : -1], filter[-2]);
}

}  // namespace

Slide slideOfFilter(const Reading& at, const Shape& x, const Shape& filter) {
  return slideWith(at, x, filter, attr::dilations);
}

Slide slideOfPool(const Reading& at, const Shape& x) {
  const Dim first = Window{layoutOfImages(at.node)}.axisOf(0);
  return slideWith(at, x, shapes::part(listOfWindow(at, attr::ksize), first), attr::dilations);
}

std::pair<Dim, Dim> windowAcrossChannels(const Reading& at) {
  const auto across = [&](const Shape& list) {
    return list.rank() == 0
               ? 1
               : multiply(list[0], list[at.node.dataFormat() == Layout::ChannelsFirst ? 1 : -1]);
  };
  return {across(listOfWindow(at, attr::ksize)), across(listOfWindow(at, attr::strides))};
}

meaning::FilterLayout filterLayoutOf(const Node& node) {
  return nameHas(node, "Depthwise") ? meaning::FilterLayout::SpaceGroupMultiplier
                                    : meaning::FilterLayout::SpaceInOut;
}

cpu::Sampling samplingOf(const Node& node) {
  return {nameHas(node, "Bilinear"), node.flag(attr::align_corners),
          node.attributeOr(attr::half_pixel_centers, false)};
}

readers::SliceMasks masksOf(const Node& node) {
  return {node.integer(attr::begin_mask), node.integer(attr::end_mask),
          node.integer(attr::ellipsis_mask), node.integer(attr::new_axis_mask),
          node.integer(attr::shrink_axis_mask)};
}

namespace readers::tensorflow {

using namespace meaning;

Meaning convolution(const Reading& at) {
  return Convolution{.x = at.input(0),
                     .filter = at.input(1),
                     .slide = slideOfFilter(at, at.shape(0), at.shape(1)),
                     .filterLayout = filterLayoutOf(at.node),
                     .groups = groupsOf(at.node, at.shape(0), at.shape(1))};
}

Meaning inputGradient(const Reading& at) {
  Integers sizes = at.integers(0);
  // The sizes may be those of the height and width alone.
  if (sizes.values && sizes.values->size() == 2)
    sizes.values = Window{layoutOfImages(at.node)}.withBatchAndChannels(*sizes.values, kUnknown,
                                                                        at.shape(1)[2]);
  const Shape result = sizes.asShape();
  Slide slide = slideOfFilter(at, result, at.shape(1));
  for (int item = 0; item < slide.dimensions(); ++item)
    slide.output[item] = result[slide.axisOf(item)];
  return Convolution{at.input(2),
                     at.input(1),
                     std::nullopt,
                     slide,
                     filterLayoutOf(at.node),
                     groupsOf(at.node, result, at.shape(1)),
                     /*transposed=*/true,
                     sizes};
}

Meaning pool(const Reading& at) {
  return Pool{.x = at.input(0),
              .pooling = nameHas(at.node, "Max") ? Pooling::Max : Pooling::Average,
              .slide = slideOfPool(at, at.shape(0)),
              .givesIndices = at.node.is(op::MaxPoolWithArgmax)};
}

Meaning patches(const Reading& at) {
  return Pool{.x = at.input(0),
              .slide = slideWith(at, at.shape(0), shapes::part(at.node.integers(attr::ksizes), 1),
                                 attr::rates)};
}

Meaning matMul(const Reading& at) {
  return Product{at.input(0), at.input(1), at.node.flag(attr::transpose_a),
                 at.node.flag(attr::transpose_b), Product::Rows::Matrix};
}

Meaning batchMatMul(const Reading& at) {
  return Product{at.input(0), at.input(1), at.node.flag(attr::adj_x), at.node.flag(attr::adj_y)};
}

Meaning einsum(const Reading& at) {
  return Einsum{at.node.text(attr::equation), at.inputs(0, at.node.inputCount())};
}

Meaning batchNorm(const Reading& at) {
  const std::optional<Norm> norm = at.node.reader().norm(at.node);
  if (!norm) fail("its inputs do not fit it");
  return *norm;
}

Meaning responseNorm(const Reading& at) {
  const auto real = [&](AttributeName name) { return at.node.attribute<float>(name); };
  return ResponseNorm{
      at.input(0),
      {at.node.integer(attr::depth_radius), real(attr::bias), real(attr::alpha), real(attr::beta)}};
}

Meaning softmax(const Reading& at) { return Softmax{at.input(0), {-1}}; }

Meaning elementwise(const Reading& at) {
  Elementwise work = std::get<Elementwise>(readers::elementwise(at));
  // oneDNN's forms have further inputs, which describe the layout of these.
  work.operands.resize(std::min<std::size_t>(work.operands.size(), at.node.integerOr(attr::N, 2)));
  if (work.operands.empty()) fail("it has nothing to add");
  if (at.node.findAttribute(attr::alpha) && nameHas(at.node, "Leaky"))
    work.coefficients.alpha = at.real(attr::alpha);
  return work;
}

Meaning onAlikeOperands(const Reading& at) {
  Elementwise work = std::get<Elementwise>(elementwise(at));
  work.areAlike = true;
  return work;
}

Meaning cast(const Reading& at) {
  return Cast{at.input(0), at.node.dtype(attr::DstT), at.node.flag(attr::Truncate)};
}

Meaning reduce(const Reading& at) {
  using enum cpu::Reduction;
  cpu::Reduction reduction = at.node.is(op::Mean) ? Mean : (at.node.is(op::Prod) ? Product : Sum);
  if (at.node.isAnyOf({op::Any, op::Max})) reduction = Max;
  if (at.node.isAnyOf({op::All, op::Min})) reduction = Min;
  return Reduce{at.input(0), reduction, at.integers(1), at.node.flag(attr::keep_dims)};
}

Meaning cumulate(const Reading& at) {
  return Cumulate{at.input(0),
                  at.axis(1),
                  {at.node.is(op::Cumsum) ? Pointwise::Add : Pointwise::Mul,
                   at.node.flag(attr::exclusive), at.node.flag(attr::reverse)}};
}

Meaning topK(const Reading& at) { return TopK{at.input(0), at.node.integer(attr::k)}; }
Meaning squeeze(const Reading& at) { return Squeeze{at.input(0), at.integers(attr::squeeze_dims)}; }

Meaning moveBlocks(const Reading& at) {
  return MoveBlocks{
      at.input(0),
      {at.node.integer(attr::block_size), layoutOfImages(at.node), at.node.is(op::DepthToSpace)}};
}

Meaning resize(const Reading& at) { return resizeImages(at, samplingOf(at.node)); }
Meaning oneHot(const Reading& at) { return readers::oneHot(at, at.node.integer(attr::axis)); }
Meaning sparseToDense(const Reading& at) {
  return readers::sparseToDense(at, at.node.flag(attr::validate_indices));
}

Meaning concat(const Reading& at) {
  const int count = at.node.inputCount() - 1;
  return at.node.is(op::Concat) ? Concat{at.inputs(1, count), at.axis(0)}
                                : Concat{at.inputs(0, count), at.axis(count)};
}

Meaning pack(const Reading& at) {
  return Concat{at.inputs(0, at.node.inputCount()), at.axis(attr::axis), /*stacks=*/true};
}
Meaning unpack(const Reading& at) {
  return Split{at.input(0), at.axis(attr::axis), at.outputCount(), Split::Parts::Slices};
}
Meaning stridedSlice(const Reading& at) {
  return readers::stridedSlice(at, at.shape(0), masksOf(at.node));
}
Meaning mirrorPad(const Reading& at) {
  return readers::mirrorPad(at, at.node.text(attr::mode) == "SYMMETRIC");
}

Meaning gather(const Reading& at) {
  const Dim batch = at.node.integerOr(attr::batch_dims, 0);
  return Gather{at.input(0), at.input(1), at.has(2) ? at.axis(2) : Axis{0},
                batch < 0 ? batch + at.shape(1).rank() : batch};
}

}  // namespace readers::tensorflow
}  // namespace grapnel
