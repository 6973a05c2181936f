// Recipes for convolutions, pools, matrix products, norms and resizing.

#include "core/analysis/weights.h"
#include "core/ops/einsum.h"
#include "core/ops/shapes.h"
#include "core/tflite/dialect.h"
#include "core/tflite/ops/limits.h"
#include "kernels/cpu/resize.h"
#include "passes/tflite/conversion/lowering.h"
#include "passes/tflite/padding.h"

namespace grapnel::tflite {

namespace {

using onnx::Margins;

// TFLite slides over two dimensions or three, so a line becomes an image of one row.
onnx::Slide slideFor(const Lowering& to) {
  onnx::Slide slide = to.known(onnx::slideOf(to.graph, to.node));
  if (slide.size.size() > 3) fail("TFLite slides over 3 dimensions at most");
  for (const Dim size : slide.size) to.known(size);
  if (slide.size.size() > 1) return slide;
  for (Dims* list : {&slide.size, &slide.strides, &slide.dilations, &slide.output})
    list->insert(list->begin(), 1);
  for (Dims* list : {&slide.pads.before, &slide.pads.after}) list->insert(list->begin(), 0);
  return slide;
}

Port asImage(Lowering& to, Port x) {
  const Port last = to.channelsLast(x);
  return to.rankOf(x) == 3 ? to.unsqueezed(last, 1) : last;
}

Port fromImage(Lowering& to, Port y) {
  return to.channelsFirst(to.rankOf(to.input(0)) == 3 ? to.squeezed(y, 1) : y);
}

Margins aroundSpace(Margins margins) {
  for (Dims* list : {&margins.before, &margins.after}) {
    list->insert(list->begin(), 0);
    list->push_back(0);
  }
  return margins;
}

bool isSame(const Lowering& to, Port x, const onnx::Slide& slide) {
  const auto fits = [&](Dim axis) {
    return padsAsSame(to.shapeOf(x)[axis + 1], (slide.size[axis] - 1) * slide.dilations[axis],
                      slide.strides[axis], slide.pads.before[axis], slide.pads.after[axis]);
  };
  const bool pads =
      slide.pads.before != Dims(slide.size.size()) || slide.pads.after != slide.pads.before;
  return pads && (to.node.text("auto_pad") == "SAME_UPPER" ||
                  std::ranges::all_of(axesFrom(0, static_cast<int>(slide.size.size())), fits));
}

Attributes windowOf(const onnx::Slide& slide, bool isSame, bool dilates) {
  Attributes options{{"padding", std::string(isSame ? "SAME" : "VALID")}};
  for (std::size_t axis = 0;
       const char letter : std::string_view("dhw").substr(3 - slide.size.size())) {
    options.set(fmt::format("stride_{}", letter), slide.strides[axis]);
    if (dilates) options.set(fmt::format("dilation_{}_factor", letter), slide.dilations[axis]);
    ++axis;
  }
  return options;
}

Port filterOf(Lowering& to) {
  return to.rankOf(to.input(1)) == 3 ? to.unsqueezed(to.input(1), 2) : to.input(1);
}

Port biasOf(Lowering& to) {
  return to.has(2) ? to.input(2)
                   : to.constant(
                         Tensor::filled(DType::Float32, {to.known(to.node.output().shape[1])}, 0));
}

// One op for each group, where TFLite's has no groups. It gets that group's input, filter and bias.
Port byGroups(Lowering& to, Port x, const std::function<Port(Port, Port, Port)>& layer) {
  const Dim groups = to.node.integer("group");
  if (groups == 1) return layer(x, filterOf(to), biasOf(to));
  if (groups < 1 || groups > kMaxPorts) fail("it has {} groups", groups);
  const auto split = [&](Port whole, int axis) {
    Blueprint parts = make("SPLIT", {to.integer(axis), whole}, {{"num_splits", groups}});
    parts.node.outputs = std::vector<TensorType>(groups);
    return to.add(parts).node;
  };
  const std::array parts{split(x, to.rankOf(x) - 1), split(filterOf(to), 0), split(biasOf(to), 0)};
  std::vector<Port> results;
  results.reserve(groups);
  for (int group = 0; group < groups; ++group)
    results.push_back(layer({parts[0], group}, {parts[1], group}, {parts[2], group}));
  return to.op("CONCATENATION", results, {{"axis", Dim{to.rankOf(x) - 1}}});
}

Port convolution(Lowering& to) {
  const onnx::Slide slide = slideFor(to);
  Port x = asImage(to, to.input(0));
  const bool same = isSame(to, x, slide);
  if (!same) x = to.padded(x, aroundSpace(slide.pads));
  Attributes options = windowOf(slide, same, true);
  if (slide.size.size() == 3)
    return fromImage(to, byGroups(to, x, [&](Port part, Port filter, Port bias) {
                       return to.op("CONV_3D", {part, to.transposed(filter, {2, 3, 4, 1, 0}), bias},
                                    options);
                     }));
  const Shape filter = to.shapeOf(to.input(1));
  const Dim groups = to.node.integer("group");
  const bool isDepthwise = groups > 1 && filter[1] == 1;
  if (isDepthwise) options.set("depth_multiplier", to.known(filter[0]) / groups);
  const Port weights =
      to.transposed(filterOf(to), isDepthwise ? Dims{1, 2, 3, 0} : Dims{0, 2, 3, 1});
  return fromImage(
      to, to.op(isDepthwise ? "DEPTHWISE_CONV_2D" : "CONV_2D", {x, weights, biasOf(to)}, options));
}

// Taps of zero between the taps, since TRANSPOSE_CONV has no dilation.
Port spreadOut(Lowering& to, Port filter, const onnx::Slide& slide) {
  for (int axis = 0; axis < std::ssize(slide.size); ++axis) {
    const Dim size = slide.size[axis];
    const Dim dilation = slide.dilations[axis];
    if (dilation == 1) continue;
    Margins oneMore{Dims(to.rankOf(filter)), Dims(to.rankOf(filter))};
    oneMore.after[axis + 2] = 1;
    Dims taps((size - 1) * dilation + 1, size);
    for (Dim tap = 0; tap < size; ++tap) taps[tap * dilation] = tap;
    filter = to.gathered(to.padded(filter, oneMore), axis + 2, taps);
  }
  return filter;
}

// Unless SAME fits, it gives all that the filter touches, and that is cut to size.
Port transposedConvolution(Lowering& to) {
  const onnx::Slide slide = slideFor(to);
  const Port x = asImage(to, to.input(0));
  const int count = static_cast<int>(slide.size.size());
  bool same = true;
  Dims whole;
  Margins cuts;
  for (int axis = 0; axis < count; ++axis) {
    const Dim size = to.known(to.shapeOf(x)[axis + 1]);
    const Dim output = to.known(slide.output[axis]);
    const Dim before = slide.pads.before[axis];
    whole.push_back(std::max(
        (size - 1) * slide.strides[axis] + (slide.size[axis] - 1) * slide.dilations[axis] + 1,
        output + before));
    cuts.before.push_back(-before);
    cuts.after.push_back(output + before - whole.back());
    same = same && output == size * slide.strides[axis] &&
           before == -(cuts.before.back() + cuts.after.back()) / 2;
    if (whole.back() > (size - 1) * slide.strides[axis] +
                           (slide.size[axis] - 1) * slide.dilations[axis] + slide.strides[axis])
      fail("its output is larger than its filter reaches");
  }
  const Port y = byGroups(to, x, [&](Port part, Port filter, Port bias) {
    Dims sizes = same ? slide.output : whole;
    sizes.push_back(to.shapeOf(filter)[1]);
    const Port batch = to.gathered(to.sizesOf(part), 0, {0});
    const Port shape = to.op("CONCATENATION", {batch, to.integers(sizes)});
    const Port weights = to.transposed(spreadOut(to, filter, slide),
                                       count == 3 ? Dims{2, 3, 4, 1, 0} : Dims{1, 2, 3, 0});
    return to.op(count == 3 ? "CONV_3D_TRANSPOSE" : "TRANSPOSE_CONV", {shape, weights, part, bias},
                 windowOf(slide, same, false));
  });
  return fromImage(to, same ? y : to.padded(y, aroundSpace(cuts)));
}

// By how much each average is too small, if it takes in zeros that ONNX leaves out.
std::vector<double> corrections(const Lowering& to, Dim size, const onnx::Slide& slide,
                                const onnx::Slide& wider, int axis) {
  const bool countsPads = to.node.integer("count_include_pad") != 0;
  if (countsPads ? wider.pads.after[axis] == slide.pads.after[axis]
                 : wider.pads.before[axis] + wider.pads.after[axis] == 0)
    return {1};
  std::vector<double> factors;
  for (Dim place = 0; place < to.known(slide.output[axis]); ++place) {
    const Dim first = place * slide.strides[axis] - slide.pads.before[axis];
    const Dim count =
        std::min(first + slide.size[axis], size + (countsPads ? slide.pads.after[axis] : 0)) -
        (countsPads ? first : std::max<Dim>(first, 0));
    factors.push_back(static_cast<double>(slide.size[axis]) /
                      static_cast<double>(std::max<Dim>(count, 1)));
  }
  return factors;
}

Port poolImage(Lowering& to, Port x, const onnx::Slide& slide) {
  const bool isMax = to.node.is("MaxPool");
  const Shape shape = to.shapeOf(x);
  // As far as the last window reaches, which `ceil_mode` may take past the padding.
  onnx::Slide wider = slide;
  for (int axis = 0; axis < 2 && to.node.integer("ceil_mode") != 0; ++axis)
    wider.pads.after[axis] =
        std::max(slide.pads.after[axis], (to.known(slide.output[axis]) - 1) * slide.strides[axis] +
                                             slide.size[axis] - slide.pads.before[axis] -
                                             to.known(shape[axis + 1]));
  // SAME leaves its padding out of each window.
  const bool same = (isMax || to.node.integer("count_include_pad") == 0) && isSame(to, x, wider);
  Attributes options = windowOf(slide, same, false);
  options.set("filter_height", slide.size[0]);
  options.set("filter_width", slide.size[1]);
  if (!same)
    x = to.padded(
        x, aroundSpace(wider.pads),
        isMax ? std::optional(to.number(std::numeric_limits<float>::lowest())) : std::nullopt);
  Port y = to.op(isMax ? "MAX_POOL_2D" : "AVERAGE_POOL_2D", {x}, options);
  if (isMax || same) return y;
  const std::vector<double> down = corrections(to, shape[1], slide, wider, 0);
  const std::vector<double> across = corrections(to, shape[2], slide, wider, 1);
  std::vector<double> factors;
  for (const double row : down)
    for (const double column : across) factors.push_back(row * column);
  if (std::ranges::count(factors, 1) == std::ssize(factors)) return y;
  return to.op("MUL",
               {y, to.constant(Tensor::of(DType::Float32,
                                          {1, std::ssize(down), std::ssize(across), 1}, factors))});
}

Port pool(Lowering& to) {
  const onnx::Slide slide = slideFor(to);
  if (std::ranges::max(slide.dilations) > 1) fail("TFLite's pools have no dilation");
  const Port x = asImage(to, to.input(0));
  if (slide.size.size() == 2) return fromImage(to, poolImage(to, x, slide));
  // A volume is pooled slice by slice, and then through its depth.
  const auto part = [&](auto choose) {
    return onnx::Slide{choose(slide.size, 1),
                       choose(slide.strides, 1),
                       {1, 1},
                       {choose(slide.pads.before, 0), choose(slide.pads.after, 0)},
                       choose(slide.output, to.known(multiply(slide.output[1], slide.output[2])))};
  };
  const Shape shape = to.shapeOf(x);
  const Port slices =
      poolImage(to, to.reshaped(x, {multiply(shape[0], shape[1]), shape[2], shape[3], shape[4]}),
                part([](const Dims& list, Dim) { return Dims{list[1], list[2]}; }));
  const Port y = poolImage(
      to, to.reshaped(slices, {shape[0], shape[1], slide.output[1] * slide.output[2], shape[4]}),
      part([](const Dims& list, Dim other) { return Dims{list[0], other}; }));
  return fromImage(
      to, to.reshaped(y, {shape[0], slide.output[0], slide.output[1], slide.output[2], shape[4]}));
}

Port over(Lowering& to, std::string_view op, Port x, int firstAxis) {
  return to.op(op, {x, to.integers(axesFrom(firstAxis, to.rankOf(x)))}, {{"keep_dims", true}});
}

Port globalPool(Lowering& to) {
  return over(to, to.node.is("GlobalMaxPool") ? "REDUCE_MAX" : "MEAN", to.input(0), 2);
}

bool isWeight(const Lowering& to, Port x) {
  return constantBehind(to.graph, to.graph[x.node].is("DEQUANTIZE") ? to.graph[x.node].inputs[0]
                                                                    : x) != nullptr;
}

// The weights are out × in.
Port fullyConnected(Lowering& to, Port x, Port weights, std::optional<Port> bias) {
  const Dim outputs = to.shapeOf(weights)[0];
  if (!bias && !isKnown(outputs)) return to.op("BATCH_MATMUL", {x, weights}, {{"adj_y", true}});
  const Port added = bias ? *bias : to.constant(Tensor::filled(DType::Float32, {outputs}, 0));
  return to.op("FULLY_CONNECTED", {x, weights, added}, {{"keep_num_dims", to.rankOf(x) != 2}});
}

Port matMul(Lowering& to) {
  const Port a = to.input(0);
  const Port b = to.input(1);
  if (to.rankOf(b) == 2 && isWeight(to, b))
    return fullyConnected(to, a, to.transposed(b, {1, 0}), std::nullopt);
  Port y = to.op("BATCH_MATMUL", {to.rankOf(a) == 1 ? to.unsqueezed(a, 0) : a,
                                  to.rankOf(b) == 1 ? to.unsqueezed(b, 1) : b});
  if (to.rankOf(a) == 1) y = to.squeezed(y, to.rankOf(y) - 2);
  return to.rankOf(b) == 1 ? to.squeezed(y, to.rankOf(y) - 1) : y;
}

Port gemm(Lowering& to) {
  const Node& node = to.node;
  const auto times = [&](Port x, const char* name) {
    return node.attribute<float>(name) == 1 ? x : to.op("MUL", {x, to.attribute(name)});
  };
  const Port a = to.transposed(to.input(0), node.integer("transA") != 0 ? Dims{1, 0} : Dims());
  const Port b = to.transposed(to.input(1), node.integer("transB") != 0 ? Dims() : Dims{1, 0});
  const std::optional<Port> c =
      to.has(2) ? std::optional(times(to.input(2), "beta")) : std::nullopt;
  const bool takesBias =
      c && node.attribute<float>("alpha") == 1 && provablyEqual(to.shapeOf(*c), {to.shapeOf(b)[0]});
  const Port y = times(fullyConnected(to, a, b, takesBias ? c : std::nullopt), "alpha");
  return c && !takesBias ? to.op("ADD", {y, *c}) : y;
}

// Of two operands, as a batch of matrix products.
Port einsum(Lowering& to) {
  if (to.node.inputCount() != 2) fail("only a product of two operands has a TFLite op");
  const Equation equation = to.known(Equation::parse(
      to.node.text("equation"), {to.shapeOf(to.input(0)), to.shapeOf(to.input(1))}));
  std::string batch;
  std::string rows;
  std::string columns;
  std::string inner;
  for (const auto& [letter, size] : equation.sizes) {
    const auto inA = std::ranges::count(equation.operands[0], letter);
    const auto inB = std::ranges::count(equation.operands[1], letter);
    const auto inResult = std::ranges::count(equation.result, letter);
    if (inA > 1 || inB > 1 || inA + inB + inResult < 2)
      fail("it takes a diagonal or a sum of one operand");
    (inA + inB == 2 ? (inResult > 0 ? batch : inner) : (inA > 0 ? rows : columns)) += letter;
  }
  const auto arranged = [&](Port x, const std::string& from, const std::string& into) {
    Dims order;
    for (const char letter : into) order.push_back(static_cast<Dim>(from.find(letter)));
    return to.transposed(x, order);
  };
  const auto matrices = [&](int input, const std::string& down, const std::string& across) {
    return to.reshaped(arranged(to.input(input), equation.operands[input], batch + down + across),
                       {product(equation.sizesOf(batch)), product(equation.sizesOf(down)),
                        product(equation.sizesOf(across))});
  };
  const Port a = matrices(0, rows, inner);
  const Port y = to.op("BATCH_MATMUL", {a, matrices(1, inner, columns)});
  return arranged(to.reshaped(y, equation.sizesOf(batch + rows + columns)), batch + rows + columns,
                  equation.result);
}

Port byChannel(Lowering& to, Port vector) {
  return to.reshaped(vector,
                     Shape(Dims(to.rankOf(to.input(0)) - 1, 1)).with(0, to.shapeOf(vector)[0]));
}

Port inverseDeviation(Lowering& to, Port variance) {
  return to.op("RSQRT", {to.op("ADD", {variance, to.attribute("epsilon")})});
}

Port scaledAndShifted(Lowering& to, Port x, Port scale, Port shift) {
  const Port scaled = to.op("MUL", {x, byChannel(to, scale)});
  return to.op("ADD", {scaled, byChannel(to, shift)});
}

Port batchNorm(Lowering& to) {
  if (to.known(to.node.reader().norm(to.node)).training || to.rankOf(to.input(0)) < 2)
    fail("it is in training mode");
  const Port factor = to.op("MUL", {to.input(1), inverseDeviation(to, to.input(4))});
  return scaledAndShifted(to, to.input(0), factor,
                          to.op("SUB", {to.input(2), to.op("MUL", {to.input(3), factor})}));
}

Port standardized(Lowering& to, Port x, int firstAxis, bool centers = true) {
  if (centers) x = to.op("SUB", {x, over(to, "MEAN", x, firstAxis)});
  return to.op("MUL", {x, inverseDeviation(to, over(to, "MEAN", to.op("SQUARE", {x}), firstAxis))});
}

Port groupNorm(Lowering& to) {
  const Port x = to.input(0);
  const Shape shape = to.shapeOf(x);
  if (to.rankOf(x) < 3 || !compatible(to.shapeOf(to.input(1)), {shape[1]}))
    fail("its scale does not fit its channels");
  if (to.node.is("InstanceNormalization"))
    return scaledAndShifted(to, standardized(to, x, 2), to.input(1), to.input(2));
  const Dim groups = to.node.integer("num_groups");
  const Shape grouped =
      shapes::joined({shape[0], groups, floorDivide(shape[1], groups)}, shapes::part(shape, 2));
  return scaledAndShifted(to, to.reshaped(standardized(to, to.reshaped(x, grouped), 2), shape),
                          to.input(1), to.input(2));
}

Port layerNorm(Lowering& to) {
  const int axis = to.known(to.shapeOf(to.input(0)).resolveAxis(to.node.integer("axis")));
  const Port y = to.op(
      "MUL", {standardized(to, to.input(0), axis, to.node.is("LayerNormalization")), to.input(1)});
  return to.has(2) ? to.op("ADD", {y, to.input(2)}) : y;
}

// Resizing a ramp shows where TFLite's op takes each element from.
bool samplesAlike(const onnx::Samples& samples, Dim size, cpu::Sampling sampling) {
  constexpr double kSlack = 1e-6;
  std::vector<double> ramp(size);
  std::iota(ramp.begin(), ramp.end(), 0);
  const std::vector<double> places = cpu::resize(Tensor::of(DType::Float32, {1, 1, size, 1}, ramp),
                                                 1, std::ssize(samples.lower), sampling)
                                         .toDoubles();
  for (std::size_t i = 0; i < places.size(); ++i)
    if (std::abs(places[i] - static_cast<double>(samples.lower[i]) - samples.shares[i]) >
        kSlack * static_cast<double>(size))
      return false;
  return true;
}

// Of the two dimensions from `first` on. Empty where TFLite has no mode that does the same.
std::optional<Port> resizeImage(Lowering& to, const std::map<int, onnx::Samples>& samples,
                                int first) {
  const Port x = to.input(0);
  const bool bilinear = to.node.text("mode") != "nearest";
  for (const cpu::Sampling sampling :
       {cpu::Sampling{bilinear, false, false}, {bilinear, false, true}, {bilinear, true, false}}) {
    const bool fits = std::ranges::all_of(samples, [&](const auto& along) {
      return along.first >= first && along.first < first + 2 &&
             samplesAlike(along.second, to.shapeOf(x)[along.first], sampling);
    });
    if (!fits) continue;
    const Shape& shape = to.node.output().shape;
    const Port image = first == 1 ? x : to.channelsLast(x);
    const Port y = to.op(bilinear ? "RESIZE_BILINEAR" : "RESIZE_NEAREST_NEIGHBOR",
                         {image, to.integers({shape[first], shape[first + 1]})},
                         {{"align_corners", sampling.alignCorners},
                          {"half_pixel_centers", sampling.halfPixelCenters}});
    return first == 1 ? y : to.channelsFirst(y);
  }
  return std::nullopt;
}

Port resize(Lowering& to) {
  constexpr Dim kLongest = 1 << 20;
  const onnx::Stretching stretching = to.known(onnx::stretchingOf(to.graph, to.node));
  Port x = to.input(0);
  const int rank = to.rankOf(x);
  if (!isFloating(to.typeOf(x)) && to.node.text("mode") != "nearest")
    fail("TFLite does not interpolate {} values as ONNX does", toString(to.typeOf(x)));
  std::map<int, onnx::Samples> samples;
  for (int axis = 0; axis < rank; ++axis) {
    if (stretching.scales[axis] == 1) continue;
    const Dim size = to.known(to.shapeOf(x)[axis]);
    if (std::max(size, to.known(stretching.output[axis])) > kLongest)
      fail("it resizes a dimension of over {}", kLongest);
    samples[axis] = onnx::samplesOf(to.node, stretching, axis, size);
  }
  const bool isImageType = takesType(dialect().op("RESIZE_NEAREST_NEIGHBOR"), to.typeOf(x));
  for (int first = 2; first > 0 && rank == 4 && isImageType && !samples.empty(); --first)
    if (const std::optional<Port> y = resizeImage(to, samples, first)) return *y;
  for (const auto& [axis, along] : samples) {
    const Port low = to.gathered(x, axis, along.lower);
    const Shape row = Shape(Dims(rank, 1)).with(axis, std::ssize(along.shares));
    x = along.lower == along.upper
            ? low
            : to.op("ADD",
                    {low, to.op("MUL", {to.op("SUB", {to.gathered(x, axis, along.upper), low}),
                                        to.constant(Tensor::of(DType::Float32, row.dims(),
                                                               along.shares))})});
  }
  return x;
}

}  // namespace

Recipes layerRecipes() {
  return {{"Conv", convolution},
          {"ConvTranspose", transposedConvolution},
          {"AveragePool MaxPool", pool},
          {"GlobalAveragePool GlobalMaxPool", globalPool},
          {"MatMul", matMul},
          {"Gemm", gemm},
          {"Einsum", einsum},
          {"BatchNormalization", batchNorm},
          {"GroupNormalization InstanceNormalization", groupNorm},
          {"LayerNormalization RMSNormalization", layerNorm},
          {"Resize Upsample", resize}};
}

}  // namespace grapnel::tflite
