#include "core/onnx/ops/ops.h"

#include <map>
#include <mutex>

#include "core/graph/words.h"
#include "core/onnx/kernels/kernels.h"
#include "core/onnx/ops/shape_rules.h"
#include "core/onnx/ops/signatures.h"

namespace grapnel::onnx {

namespace {

struct Row {
  // Separated by spaces.
  std::string_view names;
  Category category;
  ShapeRule inferShapes;
  LayoutFacts layout = {};
};

// One letter for each input: d for data, which follows a transpose. All other parameters are the
// business of `reordered`.
constexpr LayoutFacts agnostic(std::string_view inputs, LayoutForm form = LayoutForm::Plain,
                               std::string_view outputs = "d") {
  return {LayoutRole::Agnostic, inputs, outputs, "", form};
}

constexpr LayoutFacts kChannelsFirst{LayoutRole::Fixed,    "d", "d", "", LayoutForm::Plain,
                                     Layout::ChannelsFirst};
constexpr LayoutFacts kEach = agnostic("d");
constexpr LayoutFacts kBroadcast = agnostic("ddd", LayoutForm::Broadcast);
constexpr LayoutFacts kReduce = agnostic("d", LayoutForm::Reduce);

using enum Category;
using namespace rules;

// clang-format off
constexpr Row kRows[] = {
    {"Constant", Weight, storedConstant},

    {"Conv ConvInteger ConvTranspose QLinearConv", Convolution, convolution, kChannelsFirst},
    {"MatMul MatMulInteger QLinearMatMul", MatrixProduct, matMul},
    {"Gemm", MatrixProduct, gemm},
    {"Einsum", MatrixProduct, einsum},
    {"GRU LSTM RNN", MatrixProduct, recurrent},
    {"Attention", MatrixProduct, attention},

    {"BatchNormalization", Normalization, batchNorm, kChannelsFirst},
    {"GroupNormalization InstanceNormalization LRN", Normalization, like<0>, kChannelsFirst},
    {"LayerNormalization RMSNormalization", Normalization, layerNorm, kEach},
    {"LpNormalization", Normalization, like<0>, kEach},
    {"MeanVarianceNormalization Normalizer Scaler", Normalization, like<0>},

    {"AveragePool LpPool MaxPool", Pooling, pool, kChannelsFirst},
    {"GlobalAveragePool GlobalLpPool GlobalMaxPool", Pooling, globalPool, kChannelsFirst},
    {"RoiAlign", Pooling, roiAlign},

    {"Celu Clip Elu Gelu HardSigmoid HardSwish LeakyRelu Mish Relu Selu Shrink Sigmoid Softplus "
     "Softsign Swish Tanh ThresholdedRelu Hardmax LogSoftmax Softmax", Activation, like<0>, kEach},
    {"PRelu", Activation, broadcasting, kBroadcast},

    {"Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Cos Cosh Erf Exp Expm1 Floor IsInf IsNaN Log "
     "Log1p Reciprocal Round Sign Sin Sinh Sqrt Tan CumSum CumProd", Arithmetic, like<0>, kEach},
    {"Abs Neg Not", Arithmetic, broadcasting, kEach},
    {"Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less "
     "LessOrEqual Max Mean Min Mod Mul Or Pow Sub Sum Xor", Arithmetic, broadcasting, kBroadcast},
    {"Where", Arithmetic, choose, kBroadcast},
    {"Cast", Arithmetic, cast, kEach},
    {"CastLike", Arithmetic, castLike, kEach},
    {"QuantizeLinear", Arithmetic, quantize, kEach},
    {"DequantizeLinear", Arithmetic, dequantize, kEach},
    {"DynamicQuantizeLinear", Arithmetic, dynamicQuantize},
    {"Range", Arithmetic, shapes::range},
    {"Binarizer Imputer RotaryEmbedding Trilu", Arithmetic, like<0>},

    {"ArgMax ArgMin ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin "
     "ReduceProd ReduceSum ReduceSumSquare", Reduction, reduce, kReduce},
    {"TopK", Reduction, topK},

    {"Transpose", Transpose, rules::transpose},

    {"Identity", Reshaping, unchanged, kEach},
    {"Shape", Reshaping, shapeOf},
    {"Size", Reshaping, sizeOf},
    {"ConstantOfShape", Reshaping, filled},
    {"Reshape", Reshaping, reshape},
    {"Flatten", Reshaping, flatten},
    {"Squeeze", Reshaping, squeeze, agnostic("d", LayoutForm::Squeeze, "")},
    {"Unsqueeze", Reshaping, unsqueeze},
    {"Expand", Reshaping, expand, kEach},
    {"Tile", Reshaping, tile, kEach},
    {"Concat", Reshaping, concat, kEach},
    {"Split", Reshaping, split, kEach},
    {"Slice", Reshaping, slice, kEach},
    {"Pad", Reshaping, pad, kEach},
    {"Gather", Reshaping, gather, kReduce},
    {"GatherElements", Reshaping, like<1>},
    {"GatherND", Reshaping, gatherNd},
    {"ReverseSequence Scatter ScatterElements ScatterND TensorScatter", Reshaping, like<0>},
    {"OneHot", Reshaping, oneHot},
    {"OneHotEncoder", Reshaping, encodeCategories},
    {"NonZero", Reshaping, nonZero},
    {"Compress Unique", Reshaping, selection},
    {"Resize Upsample", Reshaping, resize, kEach},
    {"GridSample", Reshaping, gridSample, kChannelsFirst},
    {"DepthToSpace", Reshaping, depthToSpace, kChannelsFirst},
    {"SpaceToDepth", Reshaping, spaceToDepth, kChannelsFirst},
    {"SequenceConstruct", Reshaping, sequence},
    {"ConcatFromSequence", Reshaping, concatSequence},

    {"If Loop Scan SequenceMap", Control, nullptr},
    {"Adagrad Adam Gradient Momentum NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", Training,
     nullptr},

    {"Dropout", Other, everyOutputLike},
    {"Bernoulli CategoryMapper EyeLike LabelEncoder RandomNormalLike RandomUniformLike", Other,
     like<0>},
    {"RandomNormal RandomUniform", Other, drawn},
    {"STFT", Other, spectrogram},
    {"NonMaxSuppression", Other, suppressBoxes},
    {"LinearClassifier SVMClassifier TreeEnsembleClassifier", Other, classify},
    {"LinearRegressor SVMRegressor TreeEnsemble TreeEnsembleRegressor", Other, regress},
};
// clang-format on

constexpr std::pair<Kind, std::string_view> kKinds[] = {{Kind::Constant, "Constant"},
                                                        {Kind::Identity, "Identity"},
                                                        {Kind::Add, "Add"},
                                                        {Kind::Subtract, "Sub"},
                                                        {Kind::Multiply, "Mul"},
                                                        {Kind::Divide, "Div"},
                                                        {Kind::Negate, "Neg"},
                                                        {Kind::Sqrt, "Sqrt"},
                                                        {Kind::Reciprocal, "Reciprocal"},
                                                        {Kind::Log, "Log"},
                                                        {Kind::Power, "Pow"},
                                                        {Kind::Not, "Not"},
                                                        {Kind::Cast, "Cast"},
                                                        {Kind::Dequantize, "DequantizeLinear"},
                                                        {Kind::Sum, "ReduceSum"},
                                                        {Kind::Mean, "ReduceMean"},
                                                        {Kind::Transpose, "Transpose"},
                                                        {Kind::Reshape, "Reshape"},
                                                        {Kind::Squeeze, "Squeeze"},
                                                        {Kind::Unsqueeze, "Unsqueeze"},
                                                        {Kind::Flatten, "Flatten"},
                                                        {Kind::Concat, "Concat"},
                                                        {Kind::If, "If"},
                                                        {Kind::Loop, "Loop"}};

constexpr std::pair<Trait, std::string_view> kTraits[] = {
    {Trait::PassesOn, "Identity"},
    {Trait::TestsElement, "If"},
    {Trait::Loss, "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss"},
    {Trait::Jumps,
     "ArgMax ArgMin Ceil DynamicQuantizeLinear Floor Greater GreaterOrEqual Hardmax Less "
     "LessOrEqual QuantizeLinear Round Sign TopK"},
    {Trait::MarksQuantization, "DequantizeLinear QuantizeLinear"}};

constexpr std::string_view kRandom =
    "Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike";

// The words that the schemas list only in their prose. Old exporters leave auto_pad empty.
struct Choice {
  std::string_view ops;
  std::string_view attribute;
  std::string_view words;
};
// clang-format off
constexpr Choice kChoices[] = {
    {"AveragePool Conv ConvInteger ConvTranspose LpPool MaxPool QLinearConv", "auto_pad", " NOTSET SAME_UPPER SAME_LOWER VALID"},
    {"DepthToSpace", "mode", "DCR CRD"},
    {"Gelu", "approximate", "none tanh"},
    {"GRU LSTM RNN", "direction", "forward reverse bidirectional"},
    {"Pad", "mode", "constant reflect edge wrap"},
    {"Resize", "mode", "nearest linear cubic"},
    {"Resize", "nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil"},
    {"Resize", "coordinate_transformation_mode", "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric tf_half_pixel_for_nn tf_crop_and_resize"},
};
// clang-format on

void listChoices(Op& op) {
  for (AttributeDeclaration& declared : op.signature.attributes) {
    for (const Choice& choice : kChoices) {
      if (choice.attribute != declared.name || !hasWord(choice.ops, op.name)) continue;
      std::vector<std::string> words;
      forEachWord(choice.words, [&](std::string_view word) { words.emplace_back(word); });
      declared.allowed = std::move(words);
    }
  }
}

void describe(Op& op, Schema schema) {
  op.registered = true;
  op.signature = std::move(schema.signature);
  op.signature.stateful = hasWord(kRandom, op.name);
  listChoices(op);
  op.category = Other;
  op.kernel = findKernel(op.name);
  for (const Row& row : kRows) {
    if (!hasWord(row.names, op.name)) continue;
    op.category = row.category;
    op.inferShapes = row.inferShapes;
    op.layout = row.layout;
  }
  for (const auto& [kind, names] : kKinds)
    if (hasWord(names, op.name)) op.kind = kind;
  for (const auto& [trait, names] : kTraits)
    if (hasWord(names, op.name)) op.set(trait);
}

enum class Variety : std::uint8_t { Plain, Inert, Call };

template <class Describe>
const Op& intern(std::string_view domain, std::string_view name, int version, Variety variety,
                 Describe describe) {
  static std::mutex mutex;
  static std::map<std::tuple<std::string, std::string, int, Variety>, Op> ops;
  const std::scoped_lock lock(mutex);
  const auto [entry, isNew] =
      ops.try_emplace({std::string(domain), std::string(name), version, variety});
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
  return intern(domain, name, schema ? schema->version : 0, Variety::Plain, [&](Op& op) {
    if (schema) describe(op, std::move(*schema));
  });
}

const Op& inert(const Op& op) {
  if (!op.registered)
    return op;  // NOLINT(bugprone-return-const-ref-from-parameter): ops are interned.
  return intern(op.domain, op.name, op.version, Variety::Inert, [&](Op& copy) {
    copy.registered = true;
    copy.signature = op.signature;
    copy.signature.stateful = true;
    copy.category = op.category;
    copy.inferShapes = op.kind == Kind::Constant ? nullptr : op.inferShapes;
  });
}

const Op& callOp(std::string_view domain, std::string_view name) {
  return intern(domain, name, 0, Variety::Call, [](Op& op) {
    op.category = Control;
    op.kind = Kind::Call;
  });
}

const Op& inputOp() {
  static const Op kOp = implicit("Input", Input, Kind::Input, input);
  return kOp;
}

const Op& argumentOp() {
  static const Op kOp = implicit("Input", Input, Kind::Argument, nullptr);
  return kOp;
}

const Op& outputOp() {
  static const Op kOp = [] {
    Op op = implicit("Output", Input, Kind::Result, result);
    op.signature.inputs = {{.name = "value"}};
    op.kernel = findKernel("Identity");
    op.set(Trait::PassesOn);
    return op;
  }();
  return kOp;
}

const Op& initializerOp() {
  static const Op kOp = implicit("Initializer", Weight, Kind::Constant, storedConstant);
  return kOp;
}

const Op& overridableOp() {
  static const Op kOp = [] {
    Op op = implicit("Initializer", Weight, Kind::Other, overridable);
    op.signature.stateful = true;
    op.kernel = [](const Invocation& call) {
      return Tensors{call.node.attribute<ConstantPtr>("value")->dense()};
    };
    return op;
  }();
  return kOp;
}

const Op& sparseInitializerOp() {
  static const Op kOp = implicit("SparseInitializer", Weight, Kind::Other, nullptr);
  return kOp;
}

DType typeNumbered(std::int64_t number) {
  return number > 0 && number < std::ssize(kTypes) ? kTypes[number] : DType::Unknown;
}

int numberOf(DType dtype) {
  const auto* found = std::ranges::find(kTypes, dtype);
  return found == std::end(kTypes) ? 0 : static_cast<int>(found - kTypes);
}

}  // namespace grapnel::onnx
