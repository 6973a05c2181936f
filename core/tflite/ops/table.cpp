// TFLite's ops: the readers of those that have options, and then a row for each.
#include "core/tflite/ops/table.h"

#include "core/ops/formulas.h"
#include "core/ops/reading.h"
#include "core/tflite/ops/ops.h"
#include "core/tflite/ops/sequence_lstm.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/view.h"

namespace grapnel::tflite {
namespace read {
namespace {

using namespace meaning;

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

Meaning segments(const Reading& at) {
  using enum cpu::Reduction;
  const Node& node = at.node;
  const cpu::Reduction extreme = node.is(op::UNSORTED_SEGMENT_MAX) ? Max : Min;
  return Segments{at.input(0), at.input(1), at.integers(2),
                  node.is(op::UNSORTED_SEGMENT_SUM)
                      ? Sum
                      : (node.is(op::UNSORTED_SEGMENT_PROD) ? Product : extreme)};
}

Meaning suppress(const Reading& at) {
  return Suppress{at.input(0), at.input(1), at.integers(2), at.input(3), at.input(4)};
}

Meaning draw(const Reading& at) {
  return Draw{at.integers(0), at.node.is(op::RANDOM_STANDARD_NORMAL)};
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

}  // namespace
}  // namespace read

namespace rows {
namespace {

Ports toUnitLength(Composer& to, const Reading& at) {
  constexpr double kLeast = 1e-6;
  const Term x = to[at.input(0)];
  return {x /
          maximum(applied(Pointwise::Sqrt, to.reduced(cpu::Reduction::Sum, x * x, {-1})), kLeast)};
}

// A start moves as far as it must for the update to fit.
Ports updatedSlice(Composer& to, const Reading& at) {
  const Port x = at.input(0);
  const int rank = to.rankOf(x);
  Term update = to[at.input(1)];
  std::optional<Term> inside;
  for (int axis = 0; axis < rank; ++axis) {
    if (provablyEqual({to.shapeOf(x)[axis]}, {to.shapeOf(update)[axis]})) continue;
    const Term size = to.sizeOf(x, axis);
    const Term part = to.sizeOf(update, axis);
    const Term start = to.gathered(to.cast(at.input(2), DType::Int32), 0, {axis});
    const Term places = to.upTo(size) - to.clamped(start, 0, size - part);
    const Term nearest = to.clamped(places, 0, part - 1);
    const Term hits = to.along(equal(places, nearest), axis, rank);
    inside = inside ? both(*inside, hits) : hits;
    update = to.taken(update, axis, nearest);
  }
  return {inside ? to.select(*inside, update, x) : update};
}

// The result gets its declared type.
Ports same(Composer&, const Reading& at) { return {at.input(0)}; }

// The runtime gives each result its declared type.
Tensors widen(const Invocation& call) {
  if (!isFloating(call.inputs[0].dtype())) fail("its input has no scale");
  return {call.inputs[0]};
}

using enum Argument::Arity;
using enum Category;
using enum PortRole;
using Form = LayoutForm;
using Gives = meaning::Measure::Gives;
using P = Pointwise;
using shapes::like;

constexpr InputName kBias{"bias", Optional};
constexpr LayoutFacts kNhwc = onlyIn(Layout::ChannelsLast);
constexpr LayoutFacts kNhwcThird = onlyIn(Layout::ChannelsLast, {Unaffected, Unaffected, Data});
constexpr LayoutFacts kReduce = agnostic({Data, Axes}, Form::Reduce);
constexpr LayoutFacts kPad = agnostic({Data, Paddings});

// clang-format off
constexpr Row kRows[] = {
    {{{op::CONV_2D}, Convolution, means(read::convolution), kNhwc}, {"input", "filter", kBias},
      "Conv2D"},
    {{{op::DEPTHWISE_CONV_2D}, Convolution, means(read::convolution), kNhwc}, {"input", "filter",
      kBias}, "DepthwiseConv2D"},
    {{{op::CONV_3D}, Convolution, means(read::convolution), kNhwc}, {"input", "filter", kBias},
      "Conv3D"},
    {{{op::TRANSPOSE_CONV}, Convolution, means(read::transposedConvolution), kNhwcThird}, {"shape",
      "filter", "input", kBias}, "TransposeConv"},
    {{{op::CONV_3D_TRANSPOSE}, Convolution, means(read::transposedConvolution), kNhwcThird},
      {"shape", "filter", "input", kBias}, "Conv3D"},
    {{{op::FULLY_CONNECTED}, MatrixProduct, means(read::fullyConnected), kEach}, {"input",
      "weights", kBias}, "FullyConnected"},
    {{{op::BATCH_MATMUL}, MatrixProduct, means(read::batchMatMul)}, {"x", "y"}, "BatchMatMul"},
    {{{op::AVERAGE_POOL_2D, op::MAX_POOL_2D}, Category::Pooling, means(read::pool), kNhwc},
      {"input"}, "Pool2D"},
    {{{op::LOCAL_RESPONSE_NORMALIZATION}, Normalization, means(read::responseNorm), kNhwc},
      {"input"}, "LocalResponseNormalization"},
    {{{op::L2_NORMALIZATION}, Normalization, spelled(toUnitLength, own(like<0>))}, {"x"}, "L2Norm"},

    {{{{op::ELU, P::Elu}, {op::HARD_SWISH, P::HardSwish}, {op::LOGISTIC, P::Sigmoid},
      {op::RELU, P::Relu}, {op::TANH, P::Tanh}}, Activation, means(read::elementwise), kEach},
      {"x"}},
    {{{{op::GELU, P::Gelu}}, Activation, means(read::elementwise), kEach}, {"x"}, "Gelu"},
    {{{{op::LEAKY_RELU, P::LeakyRelu}}, Activation, means(read::elementwise), kEach}, {"x"},
      "LeakyRelu"},
    {{{{op::PRELU, P::PRelu}}, Activation, means(read::elementwise), kBroadcast}, {"x", "alpha"}},
    {{{op::RELU6, op::RELU_0_TO_1, op::RELU_N1_TO_1}, Activation, means(read::limit), kEach},
      {"x"}},
    {{{op::SOFTMAX}, Activation, means(read::softmax), kEach}, {"logits"}, "Softmax"},
    {{{op::LOG_SOFTMAX}, Activation, means(readers::logSoftmax)}, {"logits"}},

    {{{{op::ABS, P::Abs}, {op::CEIL, P::Ceil}, {op::COS, P::Cos}, {op::EXP, P::Exp},
      {op::FLOOR, P::Floor}, {op::LOG, P::Log}, {op::LOGICAL_NOT, P::Not}, {op::NEG, P::Neg},
      {op::ROUND, P::Round}, {op::RSQRT, P::Rsqrt}, {op::SIGN, P::Sign}, {op::SIN, P::Sin},
      {op::SQRT, P::Sqrt}, {op::SQUARE, P::Square}}, Arithmetic, means(read::elementwise), kEach},
      {"x"}},
    {{{{op::EQUAL, P::Equal}, {op::FLOOR_DIV, P::FloorDiv}, {op::FLOOR_MOD, P::FloorMod},
      {op::GREATER, P::Greater}, {op::GREATER_EQUAL, P::GreaterEqual}, {op::LESS, P::Less},
      {op::LESS_EQUAL, P::LessEqual}, {op::LOGICAL_AND, P::And}, {op::LOGICAL_OR, P::Or},
      {op::MAXIMUM, P::Maximum}, {op::MINIMUM, P::Minimum}, {op::NOT_EQUAL, P::NotEqual},
      {op::POW, P::Pow}, {op::SQUARED_DIFFERENCE, P::SquaredDifference}}, Arithmetic,
      means(read::elementwise), kBroadcast}, {"x", "y"}},
    {{{{op::ADD, P::Add}}, Arithmetic, means(read::elementwise), kBroadcast}, {"x", "y"}, "Add"},
    {{{{op::SUB, P::Sub}}, Arithmetic, means(read::elementwise), kBroadcast}, {"x", "y"}, "Sub"},
    {{{{op::MUL, P::Mul}}, Arithmetic, means(read::elementwise), kBroadcast}, {"x", "y"}, "Mul"},
    {{{{op::DIV, P::Div}}, Arithmetic, means(read::elementwise), kBroadcast}, {"x", "y"}, "Div"},
    {{{{op::ATAN2, P::Atan2}}, Arithmetic, means(read::elementwise), kBroadcast}, {"y", "x"}},
    {{{{op::ADD_N, P::Add}}, Arithmetic, means(readers::onAlikeOperands), kEach}, {{"inputs",
      Rest}}},
    {{{op::SELECT}, Arithmetic, means(readers::selectAlongBatch), agnostic({Data, Data, Data},
      Form::Select)}, {"condition", "t", "e"}},
    {{{op::SELECT_V2}, Arithmetic, means(readers::select), kBroadcast}, {"condition", "t", "e"}},
    {{{op::CAST}, Arithmetic, means(read::cast), kEach}, {"x"}},
    {{{op::QUANTIZE}, Arithmetic, own(like<0>), kEach}, {"x"}},
    {{{op::DEQUANTIZE}, Arithmetic, spelled(same, own(like<0>, widen)), kEach}, {"x"}},
    {{{op::ZEROS_LIKE}, Arithmetic, means(readers::zerosLike), kEach}, {"x"}},
    {{{op::CUMSUM}, Arithmetic, means(read::cumulate)}, {"x", "axis"}, "Cumsum"},
    {{{op::RANGE}, Arithmetic, means(readers::range)}, {"start", "limit", "delta"}},

    {{{op::MEAN, op::REDUCE_ALL, op::REDUCE_ANY, op::REDUCE_MAX, op::REDUCE_MIN, op::REDUCE_PROD,
      op::SUM}, Reduction, means(read::reduce), kReduce}, {"input", "reduction_indices"},
      "Reducer"},
    {{{op::ARG_MAX}, Reduction, means(readers::argMax), kReduce}, {"input", "dimension"}, "ArgMax"},
    {{{op::ARG_MIN}, Reduction, means(readers::argMin), kReduce}, {"input", "dimension"}, "ArgMin"},
    {{{op::TOPK_V2}, Reduction, means(readers::topK)}, {"input", "k"}},
    {{{op::UNSORTED_SEGMENT_MAX, op::UNSORTED_SEGMENT_MIN, op::UNSORTED_SEGMENT_PROD,
      op::UNSORTED_SEGMENT_SUM}, Reduction, means(read::segments)}, {"data", "segment_ids",
      "num_segments"}},
    {{{op::NON_MAX_SUPPRESSION_V4}, Other, means(read::suppress)}, {"boxes", "scores",
      "max_output_size", "iou_threshold", "score_threshold"}},
    {{{op::RANDOM_STANDARD_NORMAL, op::RANDOM_UNIFORM}, Other, means(read::draw)}, {"shape"},
      "Random"},

    {{{op::TRANSPOSE}, Transpose, means(readers::transpose)}, {"x", "perm"}},

    {{{op::SHAPE}, Reshaping, means(readers::measure<Gives::Sizes>), agnostic({Data}, Form::Plain,
      {Vector})}, {"input"}, "Shape"},
    {{{op::RANK}, Reshaping, means(readers::measure<Gives::Rank>)}, {"input"}},
    {{{op::FILL}, Reshaping, means(readers::fill)}, {"dims", "value"}},
    {{{op::RESHAPE}, Reshaping, means(readers::reshape)}, {"tensor", "shape"}, "Reshape"},
    {{{op::EXPAND_DIMS}, Reshaping, means(readers::unsqueeze)}, {"input", "dim"}},
    {{{op::SQUEEZE}, Reshaping, means(read::squeeze), agnostic({Data}, Form::Squeeze, {})},
      {"input"}, "Squeeze"},
    {{{op::BROADCAST_TO}, Reshaping, means(readers::broadcastTo)}, {"input", "shape"}},
    {{{op::TILE}, Reshaping, means(readers::tile), agnostic({Data, Vector})}, {"input",
      "multiples"}},
    {{{op::CONCATENATION}, Reshaping, means(read::concat), kEach}, {{"values", Rest}},
      "Concatenation"},
    {{{op::PACK}, Reshaping, means(read::concat)}, {{"values", Rest}}, "Pack"},
    {{{op::UNPACK}, Reshaping, means(read::unpack)}, {"value"}, "Unpack"},
    {{{op::SPLIT}, Reshaping, means(readers::splitEqually), agnostic({Axes, Data})}, {"split_dim",
      "value"}, "Split"},
    {{{op::SPLIT_V}, Reshaping, means(readers::splitBySizes), agnostic({Data, Unaffected, Axes})},
      {"value", "size_splits", "split_dim"}, "SplitV"},
    {{{op::SLICE}, Reshaping, means(readers::slice), agnostic({Data, Vector, Vector})}, {"input",
      "begin", "size"}},
    {{{op::STRIDED_SLICE}, Reshaping, means(read::stridedSlice), agnostic({Data, Vector, Vector,
      Vector}, Form::StridedSlice)}, {"input", "begin", "end", "strides"}, "StridedSlice"},
    {{{op::REVERSE_V2}, Reshaping, means(readers::reverse), agnostic({Data, Axes})}, {"tensor",
      "axis"}},
    {{{op::PAD}, Reshaping, means(readers::pad), kPad}, {"input", "paddings"}},
    {{{op::PADV2}, Reshaping, means(readers::pad), kPad}, {"input", "paddings", "constant_values"}},
    {{{op::MIRROR_PAD}, Reshaping, means(read::mirrorPad), kPad}, {"input", "paddings"},
      "MirrorPad"},
    {{{op::GATHER}, Reshaping, means(read::gather), agnostic({Data}, Form::Reduce)}, {"params",
      "indices"}, "Gather"},
    {{{op::GATHER_ND}, Reshaping, means(readers::gatherNd)}, {"params", "indices"}},
    {{{op::WHERE}, Reshaping, means(readers::nonZero)}, {"input"}},
    {{{op::ONE_HOT}, Reshaping, means(read::oneHot)}, {"indices", "depth", "on_value", "off_value"},
      "OneHot"},
    {{{op::SPARSE_TO_DENSE}, Reshaping, means(read::sparseToDense)}, {"sparse_indices",
      "output_shape", "sparse_values", "default_value"}, "SparseToDense"},
    {{{op::DEPTH_TO_SPACE}, Reshaping, means(read::moveBlocks), kNhwc}, {"input"}, "DepthToSpace"},
    {{{op::SPACE_TO_DEPTH}, Reshaping, means(read::moveBlocks), kNhwc}, {"input"}, "SpaceToDepth"},
    {{{op::SPACE_TO_BATCH_ND}, Reshaping, means(readers::spaceToBatch)}, {"input", "block_shape",
      "paddings"}},
    {{{op::BATCH_TO_SPACE_ND}, Reshaping, means(readers::batchToSpace)}, {"input", "block_shape",
      "crops"}},
    {{{op::RESIZE_BILINEAR}, Reshaping, means(read::resize), kNhwc}, {"images", "size"},
      "ResizeBilinear"},
    {{{op::RESIZE_NEAREST_NEIGHBOR}, Reshaping, means(read::resize), kNhwc}, {"images", "size"},
      "ResizeNearestNeighbor"},
    {{{op::DYNAMIC_UPDATE_SLICE}, Reshaping, spelled(updatedSlice, own(like<0>))}, {"operand", "update", "start"}},
    {{{op::UNIDIRECTIONAL_SEQUENCE_LSTM}, MatrixProduct, spelled(lstm::formula, own(lstm::infer))},
      {"input", {"weights", Rest}}, "UnidirectionalSequenceLSTM"},
    {{{op::BIDIRECTIONAL_SEQUENCE_LSTM}, MatrixProduct, spelled(lstm::formula, own(lstm::infer))},
      {"input", {"weights", Rest}}, "BidirectionalSequenceLSTM"},
    {{{op::DENSIFY}, Reshaping, own(like<0>)}, {"x"}},

    {{{op::IF}, Control}, {"condition", {"inputs", Rest}}, "If"},
    {{{op::WHILE}, Control}, {{"inputs", Rest}}, "While"},
    {{{op::CALL_ONCE}, Control}, {}, "CallOnce"},
};

constexpr Tagged<Kind> kKinds[] = {
    {Kind::Add, {op::ADD}}, {Kind::Subtract, {op::SUB}}, {Kind::Multiply, {op::MUL}},
    {Kind::Divide, {op::DIV}}, {Kind::Power, {op::POW}}, {Kind::Not, {op::LOGICAL_NOT}},
    {Kind::Cast, {op::CAST}}, {Kind::Dequantize, {op::DEQUANTIZE}}, {Kind::Sum, {op::SUM}},
    {Kind::Mean, {op::MEAN}}, {Kind::Transpose, {op::TRANSPOSE}}, {Kind::Reshape, {op::RESHAPE}},
    {Kind::Squeeze, {op::SQUEEZE}}, {Kind::Unsqueeze, {op::EXPAND_DIMS}},
    {Kind::Concat, {op::CONCATENATION}}, {Kind::If, {op::IF}}, {Kind::While, {op::WHILE}},
};

constexpr Tagged<Trait> kTraits[] = {
    {Trait::MarksQuantization, {op::DEQUANTIZE, op::QUANTIZE}}, {Trait::TestsElement, {op::IF}},
    {Trait::Jumps, {op::ARG_MAX, op::ARG_MIN, op::CEIL, op::FLOOR, op::FLOOR_DIV, op::FLOOR_MOD,
      op::GREATER, op::GREATER_EQUAL, op::LESS, op::LESS_EQUAL, op::NON_MAX_SUPPRESSION_V4,
      op::ROUND, op::SIGN, op::TOPK_V2}},
    {Trait::Weighted, {op::CONV_2D, op::CONV_3D, op::DEPTHWISE_CONV_2D, op::FULLY_CONNECTED}},
    {Trait::TakesBias, {op::CONV_2D, op::CONV_3D, op::DEPTHWISE_CONV_2D, op::FULLY_CONNECTED}},
};

constexpr OpNames kMovers = {op::BROADCAST_TO, op::CONCATENATION, op::DEPTH_TO_SPACE,
    op::EXPAND_DIMS, op::GATHER, op::GATHER_ND, op::MAX_POOL_2D, op::MAXIMUM, op::MINIMUM,
    op::MIRROR_PAD, op::PACK, op::PADV2, op::REDUCE_MAX, op::REDUCE_MIN, op::RESHAPE,
    op::RESIZE_NEAREST_NEIGHBOR, op::REVERSE_V2, op::SLICE, op::SPACE_TO_DEPTH, op::SPLIT,
    op::SPLIT_V, op::SQUEEZE, op::STRIDED_SLICE, op::TILE, op::TRANSPOSE, op::UNPACK};
// clang-format on

}  // namespace
}  // namespace rows

const OpTable<Row>& opTable() {
  static const OpTable<Row> kTable({rows::kRows}, rows::kKinds, rows::kTraits);
  return kTable;
}

const Op* opWithFunction(Pointwise function) {
  for (const Row& row : rows::kRows)
    for (const ListedOp& listed : row.ops)
      if (listed.function == function && row.behaviour.read == read::elementwise)
        return &builtinOp(listed.name);
  return nullptr;
}

bool onlyMoves(const Op& op) { return op.registered && isAmong(op.name, rows::kMovers); }

}  // namespace grapnel::tflite
