// The ops of detectors and decoders: their readers and formulas, and then their rows.
#include "core/onnx/ops/parameters.h"
#include "core/onnx/ops/table.h"
#include "core/ops/formulas.h"

namespace grapnel::onnx {
namespace read {
namespace {

using namespace meaning;

Meaning gridSample(const Reading& at) {
  using enum GridSample::Mode;
  using enum GridSample::Outside;
  return GridSample{at.input(0), at.input(1),
                    chosenBy(at.node.text(attr::mode),
                             {{"nearest", Nearest}, {"bicubic", Cubic}, {"cubic", Cubic}}, Linear),
                    chosenBy(at.node.text(attr::padding_mode),
                             {{"border", Border}, {"reflection", Reflection}}, Zeros),
                    isOn(at, attr::align_corners)};
}

Meaning roiAlign(const Reading& at) {
  return RoiAlign{at.input(0),
                  at.input(1),
                  at.input(2),
                  at.node.integer(attr::output_height),
                  at.node.integer(attr::output_width),
                  at.node.integer(attr::sampling_ratio),
                  at.real(attr::spatial_scale),
                  wordOf(at, attr::coordinate_transformation_mode) == "half_pixel",
                  at.node.text(attr::mode) == "max" ? Pooling::Max : Pooling::Average};
}

Term itemOf(Composer& to, Port list, int index) {
  return to.cast(to.taken(list, 0, to.integer(index)), DType::Int32);
}

void inferAffineGrid(Inference& inference) {
  const Shape image = inference.shapeFromValues(1);
  inference.set(shapes::joined(shapes::joined({inference.shape(0)[0]}, shapes::part(image, 2)),
                               {inference.shape(0)[1]}));
}

// The last column of each matrix shifts, and each other one weighs the places along a dimension.
Ports affineGrid(Composer& to, const Reading& at) {
  const Port matrices = at.input(0);
  const auto count = static_cast<int>(to.known(to.shapeOf(matrices)[1]));
  const auto column = [&](int index) {
    const Term values = to.taken(matrices, 2, to.integer(index));
    return to.regrouped(values, 1, 1, std::vector(count, Size(1)));
  };
  Term grid = column(count);
  for (int item = 0; item < count; ++item) {
    const Term size = itemOf(to, at.input(1), item + 2);
    const Term real = to.cast(size, to.typeOf(matrices));
    const Term twice = to.cast(to.upTo(size), to.typeOf(matrices)) * 2;
    const Term places =
        (isOn(at, attr::align_corners) ? twice / maximum(real - 1, 1) : (twice + 1) / real) - 1;
    grid = grid + to.along(places, item + 1, count + 2) * column(count - 1 - item);
  }
  return {grid};
}

void inferSuppression(Inference& inference) { inference.set({kUnknown, 3}); }

// Moves boxes to where they touch no other: all of them, or those with no area, which overlap
// nothing and at which LiteRT gives wrong indices.
Term setApartIf(Composer& to, Term boxes, Term all) {
  const auto corner = [&](Dim index) { return to.gathered(boxes, 2, {index}); };
  const Term area = (corner(2) - corner(0)) * (corner(3) - corner(1));
  const Term far = to.reduced(cpu::Reduction::Max, applied(Pointwise::Abs, boxes), {1, 2}) * 2 + 1;
  const Term place = to.along(to.cast(to.upTo(to.sizeOf(boxes, 1)), DType::Float32), 1, 3);
  const auto row = [&](const Dims& factors) {
    return to.cast(to.integers(factors), DType::Float32);
  };
  return to.select(to.apply(Pointwise::Or, {equal(area, 0), all}),
                   far * row({1, 0, 2, 0}) + place * row({0, 2, 0, 2}) + row({0, 0, 0, 1}), boxes);
}

// The boxes of each image and class are sorted first, and their ranks stand in for their scores. So
// the first of two equal scores wins in any engine.
Ports suppression(Composer& to, const Reading& at) {
  const Port scores = at.input(1);
  const Term count = to.sizeOf(scores, 2) + 1;
  const Term classes = to.sizeOf(scores, 1);
  const auto scalar = [&](int input, double usual, DType dtype) {
    return to.scalar(at.has(input) ? at.value(input) : Value::of(usual), dtype);
  };
  const Term wanted = to.cast(minimum(scalar(2, 0, DType::Int64), INT32_MAX), DType::Int32);
  const Term most = to.clamped(wanted, 1, count);
  const Term overlap = scalar(3, 0, DType::Float32);
  constexpr double kLowest = std::numeric_limits<float>::lowest();
  const Term threshold = scalar(4, kLowest, DType::Float32);
  // There may be no box, and many kernels take no empty tensor. So there is one that never counts.
  Term boxes = to.add(Pad{at.input(0), Margins{{0, 0, 0}, {0, 1, 0}}});
  const Term padded =
      to.add(Pad{scores, Margins{{0, 0, 0}, {0, 0, 1}}, PadMode::Constant, Value::of(kLowest)});
  if (isOn(at, attr::center_point_box)) {
    const Term half = to.sliced(boxes, 2, 2) / 2;
    boxes = to.joined({to.sliced(boxes, 2, 0, 2) - half, to.sliced(boxes, 2, 0, 2) + half}, 2);
  }
  // ONNX drops a box that overlaps by more than the threshold, and so none at a threshold of 1.
  boxes = setApartIf(to, boxes, atMost(1, overlap));
  const Term justAbove = minimum(overlap * (1 + 0x1p-23) + 1e-30, 1);
  const Term rows = to.inShape(padded, {to.sizeOf(scores, 0, 2), count});
  const auto inOneClass = [&](Term round, const Ports&) {
    const Ports sorted = to.addAll(TopK{to.taken(rows, 0, round), to.listIn(count)});
    const Term order = to.cast(sorted[1], DType::Int32);
    const Term ranks = to.cast(count - to.upTo(count), DType::Float32) *
                       to.cast(less(threshold, to[sorted[0]]), DType::Float32);
    const Ports taken =
        to.addAll(Suppress{to.taken(to.taken(boxes, 0, round / classes), 0, order), ranks,
                           to.listIn(most), justAbove, to.number(ranks, 0.5)});
    return Repetition::Round{.items = {to.taken(order, 0, taken[0]), minimum(wanted, taken[1])}};
  };
  const Ports found = to.repeat({.count = to.sizeOf(rows, 0), .body = inOneClass});
  const Term places =
      to.cast(to.add(NonZero{less(to.upTo(most), to.unsqueezed(found[1], 1))}), DType::Int32);
  const Term row = to.gathered(places, 1, {0});
  const Term box = to.taken(to.inShape(found[0], {to.sizeOf(rows, 0) * most}), 0,
                            row * most + to.gathered(places, 1, {1}));
  return {to.joined({row / classes, row - row / classes * classes, box}, 1)};
}

Slide windowOfColumns(const Reading& at, const Dims& size) {
  const Dims pads = listOf(at, attr::pads);
  const auto middle = pads.begin() + std::ssize(pads) / 2;
  return checked(slideOver({}, {{Layout::ChannelsFirst,
                                 size,
                                 listOf(at, attr::strides),
                                 listOf(at, attr::dilations),
                                 {pads.begin(), middle},
                                 {middle, pads.end()}}}));
}

void inferColumnsToImage(Inference& inference) {
  const Shape& x = inference.shape(0);
  inference.set(shapes::joined({x[0], floorDivide(x[1], inference.shapeFromValues(2).elements())},
                               inference.shapeFromValues(1)));
}

// Each element of each block is added to its pixel of the padded image.
Ports columnsToImage(Composer& to, const Reading& at) {
  const Slide slide = windowOfColumns(at, to.known(at.integers(2).known()));
  Term places = to.integers({0});
  std::vector<Size> sizes;
  Term taps = to.integer(1);
  Term blocks = to.integer(1);
  Term pixels = to.integer(1);
  for (int item = 0; item < slide.dimensions(); ++item) {
    const Term size =
        itemOf(to, at.input(1), item) + (slide.padBefore[item] + slide.padAfter[item]);
    const Term count = (size - (slide.reach(item) + 1)) / slide.strides[item] + 1;
    const Term own = to.along(to.upTo(slide.size[item]) * slide.dilations[item], 1, 4) +
                     to.upTo(count) * slide.strides[item];
    places = to.inShape(places, {taps, 1, blocks, 1}) * size + own;
    taps = taps * slide.size[item];
    blocks = blocks * count;
    pixels = pixels * size;
    sizes.emplace_back(size);
  }
  const Port x = at.input(0);
  const Term channels = to.sizeOf(x, 1) / taps;
  const Term columns = to.inShape(x, {to.sizeOf(x, 0) * channels, taps * blocks});
  const Term sums = to.add(Segments{to.transposed(columns, {1, 0}),
                                    to.inShape(places, {taps * blocks}), to.listIn(pixels)});
  sizes.insert(sizes.begin(), {to.sizeOf(x, 0), channels});
  Margins cuts{slide.padBefore, slide.padAfter};
  for (Dims* side : {&cuts.before, &cuts.after})
    for (Dim& margin : *side) margin = -margin;
  return {paddedInSpace(to, to.inShape(to.transposed(sums, {1, 0}), sizes), slide, cuts)};
}

void inferUnpooled(Inference& inference) {
  const Reading at{inference.graph(), inference.node()};
  if (at.has(2)) return inference.set(inference.shapeFromValues(2));
  try {
    Slide window = windowOfColumns(at, listOf(at, attr::kernel_shape));
    window.output.clear();
    const Slide slide = slideBack(at.shape(0), window, {});
    inference.set(slide.withBatchAndChannels(slide.output, at.shape(0)[0], at.shape(0)[1]));
  } catch (const Error&) {
    inference.set(Shape::ofRank(at.shape(0).rank()));
  }
}

// The indices count all elements of the result, as ONNX Runtime and PyTorch have it.
Ports unpooled(Composer& to, const Reading& at) {
  const Port x = at.input(0);
  const Slide slide = windowOfColumns(at, listOf(at, attr::kernel_shape));
  std::vector<Size> sizes;
  Term total = to.integer(1);
  for (int axis = 0; axis < to.rankOf(x); ++axis) {
    Term size = at.has(2) ? itemOf(to, at.input(2), axis) : to.sizeOf(x, axis);
    if (const int item = axis - 2; item >= 0 && !at.has(2))
      size = (size - 1) * slide.strides.at(item) +
             (slide.size[item] - slide.padBefore[item] - slide.padAfter[item]);
    sizes.emplace_back(size);
    total = total * size;
  }
  const Term count = to.sizeOf(x, 0, to.rankOf(x));
  return {to.inShape(to.add(Scatter{to.filled({total}, 0, to.typeOf(x)),
                                    to.inShape(at.input(1), {count}), to.inShape(x, {count}), 0}),
                     sizes)};
}

}  // namespace
}  // namespace read

std::span<const OpRow> imageRows() {
  using enum Category;
  // clang-format off
  static constexpr OpRow kRows[] = {
    {{op::GridSample}, Reshaping, means(read::gridSample), kChannelsFirst},
    {{op::AffineGrid}, Other, spelled(read::affineGrid, own(read::inferAffineGrid))},
    {{op::RoiAlign}, Category::Pooling, means(read::roiAlign)},
    {{op::NonMaxSuppression}, Other, spelled(read::suppression, own(read::inferSuppression))},
    {{op::Col2Im}, Reshaping, spelled(read::columnsToImage, own(read::inferColumnsToImage))},
    {{op::MaxUnpool}, Category::Pooling, spelled(read::unpooled, own(read::inferUnpooled))},
  };
  // clang-format on
  return kRows;
}

}  // namespace grapnel::onnx
