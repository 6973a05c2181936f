#include "core/onnx/ops/ops.h"

#include <map>
#include <mutex>

#include "core/onnx/ops/departures.h"
#include "core/onnx/ops/meanings.h"
#include "core/onnx/ops/own_ops.h"
#include "core/ops/op_table.h"

namespace grapnel::onnx {

namespace {

constexpr LayoutFacts kChannelsFirst = onlyIn(Layout::ChannelsFirst);
constexpr LayoutFacts kReduce = agnostic({PortRole::Data}, LayoutForm::Reduce);

using enum Category;
using P = Pointwise;
using shapes::like;

// clang-format off
constexpr OpRow kRows[] = {
    {{op::Constant}, Weight, own(rules::storedConstant)},

    {{op::Conv, op::ConvTranspose}, Convolution, means(read::convolution, inferAgreedSizes),
      kChannelsFirst},
    {{op::ConvInteger, op::QLinearConv}, Convolution, resembles(read::convolution,
      inferAgreedSizes), kChannelsFirst},
    {{op::MatMul}, MatrixProduct, means(readers::matMul)},
    {{op::MatMulInteger}, MatrixProduct, resembles(readers::matMul)},
    {{op::QLinearMatMul}, MatrixProduct, resembles(read::quantizedMatMul)},
    {{op::Gemm}, MatrixProduct, means(read::gemm)},
    {{op::Einsum}, MatrixProduct, means(read::einsum)},
    {{op::GRU, op::LSTM, op::RNN}, MatrixProduct, own(rules::recurrent)},
    {{op::Attention}, MatrixProduct, own(rules::attention)},

    {{op::BatchNormalization}, Normalization, means(read::batchNorm, rules::batchNorm),
      kChannelsFirst},
    {{op::GroupNormalization, op::InstanceNormalization}, Normalization, means(read::groupNorm),
      kChannelsFirst},
    {{op::LayerNormalization, op::RMSNormalization}, Normalization, means(read::layerNorm), kEach},
    {{op::LRN}, Normalization, own(like<0>), kChannelsFirst},
    {{op::LpNormalization}, Normalization, own(like<0>), kEach},
    {{op::MeanVarianceNormalization, op::Normalizer, op::Scaler}, Normalization, own(like<0>)},

    {{op::AveragePool, op::MaxPool}, Category::Pooling, means(read::pool, inferAgreedSizes),
      kChannelsFirst},
    {{op::LpPool}, Category::Pooling, resembles(read::pool, inferAgreedSizes), kChannelsFirst},
    {{op::GlobalAveragePool, op::GlobalMaxPool}, Category::Pooling, means(read::globalPool),
      kChannelsFirst},
    {{op::GlobalLpPool}, Category::Pooling, resembles(read::globalPool), kChannelsFirst},
    {{op::RoiAlign}, Category::Pooling, own(rules::roiAlign)},

    {{{op::Celu, P::Celu}, {op::Elu, P::Elu}, {op::Gelu, P::Gelu},
      {op::HardSigmoid, P::HardSigmoid}, {op::HardSwish, P::HardSwish},
      {op::LeakyRelu, P::LeakyRelu}, {op::Mish, P::Mish}, {op::Relu, P::Relu}, {op::Selu, P::Selu},
      {op::Sigmoid, P::Sigmoid}, {op::Softplus, P::Softplus}, {op::Softsign, P::Softsign},
      {op::Swish, P::Swish}, {op::Tanh, P::Tanh}}, Activation, means(read::elementwise), kEach},
    {{{op::PRelu, P::PRelu}}, Activation, means(read::elementwise), kBroadcast},
    {{op::Clip}, Activation, means(read::clip), kEach},
    {{op::LogSoftmax, op::Softmax}, Activation, means(read::softmax), kEach},
    {{op::Hardmax}, Activation, resembles(read::softmax), kEach},
    {{op::Shrink, op::ThresholdedRelu}, Activation, own(like<0>), kEach},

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
    {{op::Acosh, op::Asinh, op::Atanh, op::BitwiseNot, op::IsInf}, Arithmetic, own(like<0>), kEach},
    {{op::BitShift, op::BitwiseAnd, op::BitwiseOr, op::BitwiseXor}, Arithmetic,
      own(shapes::broadcasting), kBroadcast},
    {{op::CumProd, op::CumSum}, Arithmetic, means(read::cumulate), kEach},
    {{op::Where}, Arithmetic, means(readers::select), kBroadcast},
    {{op::Cast, op::CastLike}, Arithmetic, means(read::cast), kEach},
    {{op::DequantizeLinear, op::QuantizeLinear}, Arithmetic, means(read::quantize), kEach},
    {{op::DynamicQuantizeLinear}, Arithmetic, own(rules::dynamicQuantize)},
    {{op::Range}, Arithmetic, means(read::range)},
    {{op::Trilu}, Arithmetic, means(read::triangle)},
    {{op::Binarizer, op::Imputer, op::RotaryEmbedding}, Arithmetic, own(like<0>)},

    {{op::ReduceL1, op::ReduceL2, op::ReduceLogSum, op::ReduceLogSumExp, op::ReduceMax,
      op::ReduceMean, op::ReduceMin, op::ReduceProd, op::ReduceSum, op::ReduceSumSquare}, Reduction,
      means(read::reduce), kReduce},
    {{op::ArgMax, op::ArgMin}, Reduction, means(read::argExtreme), kReduce},
    {{op::TopK}, Reduction, resembles(read::topK)},

    {{op::Transpose}, Transpose, means(read::transpose)},

    {{op::Identity}, Reshaping, means(read::identity), kEach},
    {{op::Shape}, Reshaping, means(read::shape)},
    {{op::Size}, Reshaping, means(readers::measure<meaning::Measure::Gives::Elements>)},
    {{op::ConstantOfShape}, Reshaping, means(read::fill)},
    {{op::Reshape}, Reshaping, means(read::reshape)},
    {{op::Flatten}, Reshaping, means(read::flatten)},
    {{op::Squeeze}, Reshaping, means(read::squeeze), agnostic({PortRole::Data}, LayoutForm::Squeeze,
      {})},
    {{op::Unsqueeze}, Reshaping, means(read::unsqueeze)},
    {{op::Expand}, Reshaping, means(read::expand), kEach},
    {{op::Tile}, Reshaping, means(read::tile), kEach},
    {{op::Concat}, Reshaping, means(read::concat), kEach},
    {{op::Split}, Reshaping, means(read::split), kEach},
    {{op::Slice}, Reshaping, means(read::slice, inferAgreedSizes), kEach},
    {{op::Pad}, Reshaping, means(read::pad), kEach},
    {{op::Gather}, Reshaping, means(read::gather), kReduce},
    {{op::GatherND}, Reshaping, means(read::gatherNd)},
    {{op::GatherElements}, Reshaping, own(like<1>, rules::gatherElements)},
    {{op::ScatterND}, Reshaping, own(like<0>, rules::scatterNd)},
    {{op::ReverseSequence, op::Scatter, op::ScatterElements, op::TensorScatter}, Reshaping,
      own(like<0>)},
    {{op::OneHot}, Reshaping, means(read::oneHot)},
    {{op::OneHotEncoder}, Reshaping, own(rules::encodeCategories)},
    {{op::NonZero}, Reshaping, means(read::nonZero)},
    {{op::Compress, op::Unique}, Reshaping, own(rules::selection)},
    {{op::Resize, op::Upsample}, Reshaping, means(read::resize), kEach},
    {{op::GridSample}, Reshaping, own(rules::gridSample), kChannelsFirst},
    {{op::DepthToSpace, op::SpaceToDepth}, Reshaping, means(read::moveBlocks), kChannelsFirst},
    {{op::SequenceConstruct}, Reshaping, own(rules::sequence, rules::makeSequence)},
    {{op::ConcatFromSequence}, Reshaping, own(rules::concatSequence, rules::joinSequence)},

    {{op::If, op::Loop, op::Scan, op::SequenceMap}, Control},
    {{op::Adagrad, op::Adam, op::Gradient, op::Momentum, op::NegativeLogLikelihoodLoss,
      op::SoftmaxCrossEntropyLoss}, Training},

    {{op::Dropout}, Other, means(read::dropout)},
    {{op::Bernoulli, op::CategoryMapper, op::EyeLike, op::LabelEncoder, op::RandomNormalLike,
      op::RandomUniformLike}, Other, own(like<0>)},
    {{op::RandomNormal, op::RandomUniform}, Other, own(rules::drawn)},
    {{op::STFT}, Other, own(rules::spectrogram)},
    {{op::NonMaxSuppression}, Other, own(rules::suppressBoxes)},
    {{op::LinearClassifier, op::SVMClassifier, op::TreeEnsembleClassifier}, Other,
      own(rules::classify)},
    {{op::LinearRegressor, op::SVMRegressor, op::TreeEnsemble, op::TreeEnsembleRegressor}, Other,
      own(rules::regress)},
};

constexpr Tagged<Kind> kKinds[] = {
    {Kind::Constant, {op::Constant}}, {Kind::Identity, {op::Identity}}, {Kind::Add, {op::Add}},
    {Kind::Subtract, {op::Sub}}, {Kind::Multiply, {op::Mul}}, {Kind::Divide, {op::Div}},
    {Kind::Power, {op::Pow}}, {Kind::Not, {op::Not}}, {Kind::Cast, {op::Cast}},
    {Kind::Dequantize, {op::DequantizeLinear}}, {Kind::Sum, {op::ReduceSum}},
    {Kind::Mean, {op::ReduceMean}}, {Kind::Transpose, {op::Transpose}},
    {Kind::Reshape, {op::Reshape}}, {Kind::Squeeze, {op::Squeeze}},
    {Kind::Unsqueeze, {op::Unsqueeze}}, {Kind::Flatten, {op::Flatten}},
    {Kind::Concat, {op::Concat}}, {Kind::If, {op::If}}, {Kind::Loop, {op::Loop}},
};

constexpr Tagged<Trait> kTraits[] = {
    {Trait::PassesOn, {op::Identity}}, {Trait::TestsElement, {op::If}},
    {Trait::Loss, {op::NegativeLogLikelihoodLoss, op::SoftmaxCrossEntropyLoss}},
    {Trait::Jumps, {op::ArgMax, op::ArgMin, op::Ceil, op::DynamicQuantizeLinear, op::Floor,
      op::Greater, op::GreaterOrEqual, op::Hardmax, op::Less, op::LessOrEqual, op::QuantizeLinear,
      op::Round, op::Sign, op::TopK}},
    {Trait::MarksQuantization, {op::DequantizeLinear, op::QuantizeLinear}},
    {Trait::Weighted, {op::Conv, op::ConvTranspose, op::Gemm, op::MatMul}},
    {Trait::TakesBias, {op::Conv, op::ConvTranspose, op::Gemm}},
};

constexpr OpNames kRandom = {op::Bernoulli, op::Multinomial, op::RandomNormal, op::RandomNormalLike,
                             op::RandomUniform, op::RandomUniformLike};

// The words that the schemas list only in their prose. Old exporters leave auto_pad empty.
struct Choice {
  OpNames ops;
  AttributeName attribute;
  std::initializer_list<const char*> words;
};
constexpr Choice kChoices[] = {
    {{op::AveragePool, op::Conv, op::ConvInteger, op::ConvTranspose, op::LpPool, op::MaxPool,
      op::QLinearConv}, attr::auto_pad, {"", "NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"}},
    {{op::DepthToSpace}, attr::mode, {"DCR", "CRD"}},
    {{op::Gelu}, attr::approximate, {"none", "tanh"}},
    {{op::GRU, op::LSTM, op::RNN}, attr::direction, {"forward", "reverse", "bidirectional"}},
    {{op::Pad}, attr::mode, {"constant", "reflect", "edge", "wrap"}},
    {{op::Resize}, attr::mode, {"nearest", "linear", "cubic"}},
    {{op::Resize}, attr::nearest_mode, {"round_prefer_floor", "round_prefer_ceil", "floor",
      "ceil"}},
    {{op::Resize}, attr::coordinate_transformation_mode, {"half_pixel", "half_pixel_symmetric",
      "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn",
      "tf_crop_and_resize"}},
};
// clang-format on

const OpTable<>& table() {
  static const OpTable<> kTable(kRows, kKinds, kTraits);
  return kTable;
}

void describe(Op& op, Schema schema) {
  op.registered = true;
  op.signature = std::move(schema.signature);
  op.signature.stateful = isAmong(op.name, kRandom);
  for (AttributeDeclaration& declared : op.signature.attributes)
    for (const Choice& choice : kChoices)
      if (choice.attribute == declared.name && isAmong(op.name, choice.ops))
        declared.allowed = std::vector<std::string>(choice.words.begin(), choice.words.end());
  table().describe(op, op.name);
}

enum class Standing : std::uint8_t { Plain, Inert, Call };

template <class Describe>
const Op& intern(std::string_view domain, std::string_view name, int version, Standing standing,
                 Describe describe) {
  static std::mutex mutex;
  static std::map<std::tuple<std::string, std::string, int, Standing>, Op> ops;
  const std::scoped_lock lock(mutex);
  const auto [entry, isNew] =
      ops.try_emplace({std::string(domain), std::string(name), version, standing});
  if (isNew)
    describe(entry->second = {.name = std::string(name),
                              .domain = std::string(domain),
                              .version = version,
                              .reader = &reader()});
  return entry->second;
}

Op implicit(const char* name, Category category, Kind kind, ShapeRule inferShapes) {
  Op op{.name = name,
        .reader = &reader(),
        .registered = true,
        .category = category,
        .kind = kind,
        .inferShapes = inferShapes};
  op.signature.outputs.resize(1);
  op.set(Trait::Implicit);
  return op;
}

// In the order of ONNX's numbers.
constexpr DType kTypes[] = {
    DType::Unknown,      DType::Float32,  DType::UInt8,      DType::Int8,         DType::UInt16,
    DType::Int16,        DType::Int32,    DType::Int64,      DType::String,       DType::Bool,
    DType::Float16,      DType::Float64,  DType::UInt32,     DType::UInt64,       DType::Complex64,
    DType::Complex128,   DType::BFloat16, DType::Float8E4M3, DType::Float8E4M3Uz, DType::Float8E5M2,
    DType::Float8E5M2Uz, DType::UInt4,    DType::Int4,       DType::Float4E2M1,   DType::Float8E8M0,
    DType::UInt2,        DType::Int2,     DType::Float6E2M3, DType::Float6E3M2};

}  // namespace

const Op& findOp(std::string_view domain, std::string_view name, int opset) {
  if (domain == "ai.onnx") domain = "";
  std::optional<Schema> schema = findSchema(domain, name, opset);
  return intern(domain, name, schema ? schema->version : 0, Standing::Plain, [&](Op& op) {
    if (schema) describe(op, std::move(*schema));
  });
}

const Op& inert(const Op& op) {
  if (!op.registered)
    return op;  // NOLINT(bugprone-return-const-ref-from-parameter): ops are interned.
  return intern(op.domain, op.name, op.version, Standing::Inert, [&](Op& copy) {
    copy.registered = true;
    copy.signature = op.signature;
    copy.signature.stateful = true;
    copy.category = op.category;
    copy.inferShapes = op.kind == Kind::Constant ? nullptr : op.inferShapes;
    copy.read = op.read;
    copy.function = op.function;
    // Before opset 7, only the second operand was broadcast, and by other rules.
    if (op.layout.form != LayoutForm::Broadcast || op.version >= kOldestOpset) return;
    copy.read = nullptr;
    copy.inferShapes = like<0>;
  });
}

const Op& callOp(std::string_view domain, std::string_view name) {
  return intern(domain, name, 0, Standing::Call, [](Op& op) {
    op.category = Control;
    op.kind = Kind::Call;
  });
}

const Op& inputOp() {
  static const Op kOp = implicit("Input", Input, Kind::Input, rules::input);
  return kOp;
}

const Op& argumentOp() {
  static const Op kOp = implicit("Input", Input, Kind::Argument, nullptr);
  return kOp;
}

const Op& outputOp() {
  static const Op kOp = [] {
    Op op = implicit("Output", Input, Kind::Result, rules::result);
    op.signature.inputs = {{.name = "value"}};
    op.kernel = passOn;
    op.set(Trait::PassesOn);
    return op;
  }();
  return kOp;
}

const Op& initializerOp() {
  static const Op kOp = implicit("Initializer", Weight, Kind::Constant, rules::storedConstant);
  return kOp;
}

const Op& overridableOp() {
  static const Op kOp = [] {
    Op op = implicit("Initializer", Weight, Kind::Other, rules::overridable);
    op.signature.stateful = true;
    op.kernel = [](const Invocation& call) {
      return Tensors{call.node.attribute<ConstantPtr>(attr::value)->dense()};
    };
    return op;
  }();
  return kOp;
}

const Op& sparseInitializerOp() {
  static const Op kOp = implicit("SparseInitializer", Weight, Kind::Other, nullptr);
  return kOp;
}

std::vector<std::string_view> opsInTable() { return table().names(); }

DType typeNumbered(std::int64_t number) {
  return number > 0 && number < std::ssize(kTypes) ? kTypes[number] : DType::Unknown;
}

int numberOf(DType dtype) {
  const auto* found = std::ranges::find(kTypes, dtype);
  return found == std::end(kTypes) ? 0 : static_cast<int>(found - kTypes);
}

}  // namespace grapnel::onnx
