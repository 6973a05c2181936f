// Layers, functions and reductions: their readers, at each opset's own rules, and then their rows.
#include <algorithm>

#include "core/onnx/ops/ops.h"
#include "core/onnx/ops/parameters.h"
#include "core/onnx/ops/table.h"

namespace grapnel::onnx {
namespace read {
namespace {

using namespace meaning;

Slide windowOf(const Reading& at, const Dims& usualSize) {
  const std::string padding = wordOf(at, attr::auto_pad);
  const Dims pads = padding == "VALID" ? Dims() : listOf(at, attr::pads);
  const auto middle = pads.begin() + std::ssize(pads) / 2;
  Slide slide{{Layout::ChannelsFirst,
               listOf(at, attr::kernel_shape),
               listOf(at, attr::strides),
               listOf(at, attr::dilations),
               {pads.begin(), middle},
               {middle, pads.end()}}};
  if (slide.size.empty()) slide.size = usualSize;
  if (pads.size() % 2 != 0 || !compatible(at.shape(0), Shape::ofRank(slide.dimensions() + 2)))
    fail("its window does not fit the shape {}", toString(at.shape(0)));
  if (padding.starts_with("SAME"))
    slide.padding = padding == "SAME_UPPER" ? Padding::SameUpper : Padding::SameLower;
  slide.roundsUp = isOn(at, attr::ceil_mode);
  return slide;
}

Slide forwards(const Reading& at, const Slide& window) {
  Slide slide = slideOver(at.shape(0), window);
  // Engines disagree on a window that is larger than its input.
  if (slide.padding == Padding::Explicit) std::ranges::replace(slide.output, 0, kUnknown);
  return slide;
}

}  // namespace

Meaning convolution(const Reading& at) {
  const int filter = at.node.is(op::QLinearConv) ? 3 : 1;
  const Shape weights = unify(at.shape(filter), Shape::ofRank(at.shape(0).rank()));
  Slide window = windowOf(at, shapes::part(weights, 2).dims());
  const bool transposed = at.node.is(op::ConvTranspose);
  if (const Shape given = listOf(at, attr::output_shape); given.rank() > 0)
    for (int item = -window.dimensions(); item < 0; ++item) window.output.push_back(given[item]);
  return Convolution{at.input(0),
                     at.input(filter),
                     at.optional(inputIndex(at.node, attr::B)),
                     transposed ? slideBack(at.shape(0), window, listOf(at, attr::output_padding))
                                : forwards(at, window),
                     FilterLayout::OutInSpace,
                     at.node.integer(attr::group),
                     transposed};
}

Meaning pool(const Reading& at) {
  const Label* indices = at.node.label(1);
  return Pool{at.input(0), at.node.is(op::MaxPool) ? Pooling::Max : Pooling::Average,
              forwards(at, windowOf(at, {})), isOn(at, attr::count_include_pad),
              indices ? !indices->name.empty() : at.node.outputs.size() > 1};
}

Meaning globalPool(const Reading& at) {
  const Shape& x = at.shape(0);
  return Reduce{at.input(0),
                at.node.is(op::GlobalMaxPool) ? cpu::Reduction::Max : cpu::Reduction::Mean,
                {x.rank() >= 2 ? std::optional(countingUp(2, x.rank())) : std::nullopt},
                /*keepsDims=*/true};
}

namespace {

Meaning gemm(const Reading& at) {
  // From this version on, A has any rank, and a beta of 0 leaves C out.
  const bool isGeneral = at.node.op->version >= 29;
  const double beta = at.real(attr::beta);
  return Product{
      at.input(0),
      at.input(1),
      isOn(at, attr::transA) && at.shape(0).rank() != 1,
      isOn(at, attr::transB),
      isGeneral && at.shape(0).rank() != 2 ? Product::Rows::Batched : Product::Rows::Matrix,
      isGeneral && beta == 0 ? std::nullopt : at.optional(2),
      at.real(attr::alpha),
      beta};
}

Meaning einsum(const Reading& at) {
  return Einsum{at.node.text(attr::equation), at.inputs(0, at.node.inputCount())};
}

Meaning batchNorm(const Reading& at) {
  const std::optional<Norm> norm = at.node.reader().norm(at.node);
  if (!norm) fail("its statistics are not those of each channel");
  return *norm;
}

// Its further results are statistics.
void inferBatchNorm(Inference& inference) {
  inference.setAll(inference.shape(1));
  inference.set(inference.shape(0));
}

Meaning groupNorm(const Reading& at) {
  return GroupNorm{at.input(0), at.input(1), at.input(2),
                   at.node.is(op::GroupNormalization)
                       ? std::optional(at.node.integer(attr::num_groups))
                       : std::nullopt,
                   at.real(attr::epsilon)};
}

Meaning layerNorm(const Reading& at) {
  return LayerNorm{at.input(0),
                   at.input(1),
                   at.optional(2),
                   at.axis(attr::axis),
                   at.real(attr::epsilon),
                   at.node.is(op::LayerNormalization) ? Centering::Mean : Centering::None,
                   typeNumbered(at.node.integer(attr::stash_type))};
}

Meaning softmax(const Reading& at) {
  using enum Softmax::Gives;
  const Softmax::Gives gives =
      at.node.is(op::Softmax) ? Shares : (at.node.is(op::Hardmax) ? Winner : Logarithms);
  return Softmax{at.input(0), at.axis(attr::axis), gives, /*spansRest=*/at.node.op->version < 13};
}

Meaning elementwise(const Reading& at) {
  const Node& node = at.node;
  Elementwise work = std::get<Elementwise>(readers::elementwise(at));
  work.coefficients = {node.attributeOr(attr::alpha, 1.0F),
                       node.attributeOr(node.is(op::Selu) ? attr::gamma : attr::beta, 0.0F)};
  work.averages = node.is(op::Mean);
  if (isOn(at, attr::fmod)) work.function = Pointwise::Remainder;
  if (wordOf(at, attr::approximate) == "tanh") work.function = Pointwise::GeluByTanh;
  return work;
}

Meaning clip(const Reading& at) {
  return Clip{at.input(0), valueOf(at, attr::min), valueOf(at, attr::max)};
}

Meaning cast(const Reading& at) {
  return Cast{at.input(0), at.node.is(op::Cast) ? typeNumbered(at.node.integer(attr::to))
                                                : at.graph.typeOf(at.input(1)).dtype};
}

Meaning quantize(const Reading& at) {
  const bool reverses = at.node.is(op::DequantizeLinear);
  DType to = typeNumbered(at.node.integerOr(attr::output_dtype, 0));
  if (!reverses && at.has(2)) to = at.graph.typeOf(at.input(2)).dtype;
  if (to == DType::Unknown && reverses) to = at.graph.typeOf(at.input(1)).dtype;
  if (to == DType::Unknown && !reverses && !at.has(2)) to = DType::UInt8;
  return Quantize{at.input(0),
                  {at.input(1)},
                  {at.optional(2)},
                  {at.node.integerOr(attr::axis, 1), {attr::axis}},
                  at.node.integerOr(attr::block_size, 0),
                  to,
                  reverses};
}

Meaning reduce(const Reading& at) {
  using enum Pointwise;
  using cpu::Reduction;
  static const std::map<std::string_view, Reduce> kByOp = {
      {op::ReduceL1, {.before = Abs}},
      {op::ReduceL2, {.before = Square, .after = Sqrt}},
      {op::ReduceLogSum, {.after = Log}},
      {op::ReduceLogSumExp, {.before = Exp, .after = Log}},
      {op::ReduceMax, {.reduction = Reduction::Max}},
      {op::ReduceMean, {.reduction = Reduction::Mean}},
      {op::ReduceMin, {.reduction = Reduction::Min}},
      {op::ReduceProd, {.reduction = Reduction::Product}},
      {op::ReduceSumSquare, {.before = Square}}};
  Reduce work = chosenBy(at.node.op->name, kByOp, Reduce());
  work.x = at.input(0);
  work.keepsDims = isOn(at, attr::keepdims);
  work.axes = integersOf(at, attr::axes);
  const bool namesNone = !hasParameter(at, attr::axes) || work.axes.values == Dims();
  work.axes.values = namedAxes(at);
  if (namesNone && work.axes.values)
    work.axes = {countingUp(0, isOn(at, attr::noop_with_empty_axes) ? 0 : at.shape(0).rank())};
  return work;
}

Meaning argExtreme(const Reading& at) {
  return ArgExtreme{at.input(0), at.axis(attr::axis), at.node.is(op::ArgMax),
                    isOn(at, attr::keepdims), isOn(at, attr::select_last_index)};
}

Meaning cumulate(const Reading& at) {
  const Integers axis = integersOf(at, attr::axis);
  return Cumulate{at.input(0),
                  {axis.single(), axis.slot},
                  {at.node.is(op::CumSum) ? Pointwise::Add : Pointwise::Mul,
                   isOn(at, attr::exclusive), isOn(at, attr::reverse)}};
}

Meaning topK(const Reading& at) {
  return TopK{at.input(0), integersOf(at, at.has(1) ? attr::K : attr::k),
              at.node.integer(attr::axis), at.node.integerOr(attr::largest, 1) != 0};
}

}  // namespace
}  // namespace read

std::span<const OpRow> arithmeticRows() {
  using enum Category;
  using P = Pointwise;
  // clang-format off
  static constexpr OpRow kRows[] = {
    {{op::Conv, op::ConvTranspose}, Convolution, means(read::convolution, inferAgreedSizes),
      kChannelsFirst},
    {{op::MatMul}, MatrixProduct, means(readers::matMul)},
    {{op::Gemm}, MatrixProduct, means(read::gemm)},
    {{op::Einsum}, MatrixProduct, means(read::einsum)},
    {{op::BatchNormalization}, Normalization, means(read::batchNorm, read::inferBatchNorm),
      kChannelsFirst},
    {{op::GroupNormalization, op::InstanceNormalization}, Normalization, means(read::groupNorm),
      kChannelsFirst},
    {{op::LayerNormalization, op::RMSNormalization}, Normalization, means(read::layerNorm), kEach},
    {{op::AveragePool, op::MaxPool}, Category::Pooling, means(read::pool, inferAgreedSizes),
      kChannelsFirst},
    {{op::GlobalAveragePool, op::GlobalMaxPool}, Category::Pooling, means(read::globalPool),
      kChannelsFirst},
    {{{op::Celu, P::Celu}, {op::Elu, P::Elu}, {op::Gelu, P::Gelu},
      {op::HardSigmoid, P::HardSigmoid}, {op::HardSwish, P::HardSwish},
      {op::LeakyRelu, P::LeakyRelu}, {op::Mish, P::Mish}, {op::Relu, P::Relu}, {op::Selu, P::Selu},
      {op::Sigmoid, P::Sigmoid}, {op::Softplus, P::Softplus}, {op::Softsign, P::Softsign},
      {op::Swish, P::Swish}, {op::Tanh, P::Tanh}}, Activation, means(read::elementwise), kEach},
    {{{op::PRelu, P::PRelu}}, Activation, means(read::elementwise), kBroadcast},
    {{op::Clip}, Activation, means(read::clip), kEach},
    {{op::Hardmax, op::LogSoftmax, op::Softmax}, Activation, means(read::softmax), kEach},
    {{{op::Abs, P::Abs}, {op::Acos, P::Acos}, {op::Asin, P::Asin}, {op::Atan, P::Atan},
      {op::Ceil, P::Ceil}, {op::Cos, P::Cos}, {op::Cosh, P::Cosh}, {op::Erf, P::Erf},
      {op::Exp, P::Exp}, {op::Expm1, P::Expm1}, {op::Floor, P::Floor}, {op::IsNaN, P::IsNan},
      {op::Log, P::Log}, {op::Log1p, P::Log1p}, {op::Neg, P::Neg}, {op::Not, P::Not},
      {op::Reciprocal, P::Reciprocal}, {op::Round, P::Round}, {op::Sign, P::Sign},
      {op::Sin, P::Sin}, {op::Sinh, P::Sinh}, {op::Sqrt, P::Sqrt}, {op::Tan, P::Tan}}, Arithmetic,
      means(read::elementwise), kEach},
    {{{op::Add, P::Add}, {op::And, P::And}, {op::Div, P::Div}, {op::Equal, P::Equal},
      {op::Greater, P::Greater}, {op::GreaterOrEqual, P::GreaterEqual}, {op::Less, P::Less},
      {op::LessOrEqual, P::LessEqual}, {op::Max, P::Maximum}, {op::Mean, P::Add},
      {op::Min, P::Minimum}, {op::Mod, P::FloorMod}, {op::Mul, P::Mul}, {op::Or, P::Or},
      {op::Pow, P::Pow}, {op::Sub, P::Sub}, {op::Sum, P::Add}, {op::Xor, P::NotEqual}}, Arithmetic,
      means(read::elementwise), kBroadcast},
    {{op::CumProd, op::CumSum}, Arithmetic, means(read::cumulate), kEach},
    {{op::Where}, Arithmetic, means(readers::select), kBroadcast},
    {{op::Cast, op::CastLike}, Arithmetic, means(read::cast), kEach},
    {{op::DequantizeLinear, op::QuantizeLinear}, Arithmetic, means(read::quantize), kEach},
    {{op::ReduceL1, op::ReduceL2, op::ReduceLogSum, op::ReduceLogSumExp, op::ReduceMax,
      op::ReduceMean, op::ReduceMin, op::ReduceProd, op::ReduceSum, op::ReduceSumSquare}, Reduction,
      means(read::reduce), kReduce},
    {{op::ArgMax, op::ArgMin}, Reduction, means(read::argExtreme), kReduce},
    {{op::TopK}, Reduction, means(read::topK)},
  };
  // clang-format on
  return kRows;
}

}  // namespace grapnel::onnx
