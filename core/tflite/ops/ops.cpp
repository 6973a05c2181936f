#include "core/tflite/ops/ops.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "core/graph/words.h"
#include "core/tensorflow/dialect.h"
#include "core/tflite/files/fields.h"
#include "core/tflite/kernels/kernels.h"
#include "core/tflite/ops/shape_rules.h"
#include "core/tflite/ops/twins.h"

namespace grapnel::tflite {

namespace {

struct LiteOp : Op {
  std::int64_t code = 0;
  std::string_view options;
  const Op* twin = nullptr;
};

const LiteOp& own(const Op& op) { return static_cast<const LiteOp&>(op); }

// Most ops are one of TensorFlow's under another name: NAME=TWIN, and /OPTIONS where it has some.
constexpr std::string_view kTwins =
    "ABS=Abs ADD=AddV2/Add ADD_N=AddN ARG_MAX=ArgMax/ArgMax ARG_MIN=ArgMin/ArgMin ATAN2=Atan2 "
    "AVERAGE_POOL_2D=AvgPool/Pool2D BATCH_MATMUL=BatchMatMulV2/BatchMatMul "
    "BATCH_TO_SPACE_ND=BatchToSpaceND BROADCAST_TO=BroadcastTo CAST=Cast CEIL=Ceil COS=Cos "
    "CUMSUM=Cumsum/Cumsum DEPTH_TO_SPACE=DepthToSpace/DepthToSpace DIV=Div/Div ELU=Elu EQUAL=Equal "
    "EXP=Exp EXPAND_DIMS=ExpandDims FILL=Fill FLOOR=Floor FLOOR_DIV=FloorDiv FLOOR_MOD=FloorMod "
    "GATHER_ND=GatherNd GREATER=Greater GREATER_EQUAL=GreaterEqual LEAKY_RELU=LeakyRelu/LeakyRelu "
    "LESS=Less LESS_EQUAL=LessEqual LOCAL_RESPONSE_NORMALIZATION=LRN/LocalResponseNormalization "
    "LOG=Log LOG_SOFTMAX=LogSoftmax LOGICAL_AND=LogicalAnd LOGICAL_NOT=LogicalNot "
    "LOGICAL_OR=LogicalOr LOGISTIC=Sigmoid MAX_POOL_2D=MaxPool/Pool2D MAXIMUM=Maximum "
    "MEAN=Mean/Reducer MINIMUM=Minimum MIRROR_PAD=MirrorPad/MirrorPad MUL=Mul/Mul NEG=Neg "
    "NOT_EQUAL=NotEqual ONE_HOT=OneHot/OneHot PACK=Pack/Pack PAD=Pad PADV2=PadV2 POW=Pow "
    "RANGE=Range RANK=Rank REDUCE_ALL=All/Reducer REDUCE_ANY=Any/Reducer REDUCE_MAX=Max/Reducer "
    "REDUCE_MIN=Min/Reducer REDUCE_PROD=Prod/Reducer RELU=Relu RELU6=Relu6 RESHAPE=Reshape/Reshape "
    "RESIZE_BILINEAR=ResizeBilinear/ResizeBilinear "
    "RESIZE_NEAREST_NEIGHBOR=ResizeNearestNeighbor/ResizeNearestNeighbor REVERSE_V2=ReverseV2 "
    "ROUND=Round RSQRT=Rsqrt SELECT=Select SELECT_V2=SelectV2 SHAPE=Shape/Shape SIGN=Sign SIN=Sin "
    "SLICE=Slice SPACE_TO_BATCH_ND=SpaceToBatchND SPACE_TO_DEPTH=SpaceToDepth/SpaceToDepth "
    "SPARSE_TO_DENSE=SparseToDense/SparseToDense SPLIT=Split/Split SPLIT_V=SplitV/SplitV SQRT=Sqrt "
    "SQUARE=Square SQUARED_DIFFERENCE=SquaredDifference SQUEEZE=Squeeze/Squeeze "
    "STRIDED_SLICE=StridedSlice/StridedSlice SUB=Sub/Sub SUM=Sum/Reducer TANH=Tanh TILE=Tile "
    "TOPK_V2=TopKV2 TRANSPOSE=Transpose UNPACK=Unpack/Unpack WHERE=Where ZEROS_LIKE=ZerosLike";

// An op of TFLite's own.
struct Row {
  std::string_view name;
  // A ? marks one that is optional, and a * one that takes all that is left.
  std::string_view inputs;
  std::string_view options;
  Category category;
  ShapeRule inferShapes;
  LayoutFacts layout = {};
};

constexpr LayoutFacts channelsLast(std::string_view inputs) {
  return {LayoutRole::Fixed, inputs, "d", "", LayoutForm::Plain, Layout::ChannelsLast};
}
constexpr LayoutFacts kEach{LayoutRole::Agnostic, "d", "d"};

using enum Category;
using shapes::like;

// clang-format off
constexpr Row kRows[] = {
    {"CONV_2D", "input filter bias?", "Conv2D", Convolution, rules::convolution, channelsLast("d")},
    {"DEPTHWISE_CONV_2D", "input filter bias?", "DepthwiseConv2D", Convolution, rules::convolution, channelsLast("d")},
    {"CONV_3D", "input filter bias?", "Conv3D", Convolution, rules::convolution, channelsLast("d")},
    {"TRANSPOSE_CONV", "shape filter input bias?", "TransposeConv", Convolution, rules::transposedConvolution, channelsLast("--d")},
    {"CONV_3D_TRANSPOSE", "shape filter input bias?", "Conv3D", Convolution, rules::transposedConvolution, channelsLast("--d")},
    {"FULLY_CONNECTED", "input weights bias?", "FullyConnected", MatrixProduct, rules::fullyConnected, kEach},
    {"SOFTMAX", "logits", "Softmax", Activation, like<0>, kEach},
    {"GELU", "x", "Gelu", Activation, like<0>, kEach},
    {"HARD_SWISH", "x", "", Activation, like<0>, kEach},
    {"RELU_0_TO_1", "x", "", Activation, like<0>, kEach},
    {"RELU_N1_TO_1", "x", "", Activation, like<0>, kEach},
    {"PRELU", "x alpha", "", Activation, rules::broadcasting, {LayoutRole::Agnostic, "dd", "d", "", LayoutForm::Broadcast}},
    {"L2_NORMALIZATION", "x", "L2Norm", Normalization, like<0>},
    {"QUANTIZE", "x", "", Arithmetic, like<0>, kEach},
    {"DEQUANTIZE", "x", "", Arithmetic, like<0>, kEach},
    {"CONCATENATION", "values*", "Concatenation", Reshaping, rules::concatenation, kEach},
    {"GATHER", "params indices", "Gather", Reshaping, rules::gather, {LayoutRole::Agnostic, "d", "d", "", LayoutForm::Reduce}},
    {"DYNAMIC_UPDATE_SLICE", "operand update start", "", Reshaping, like<0>},
    {"DENSIFY", "x", "", Reshaping, like<0>},
    {"IF", "condition inputs*", "If", Control, nullptr},
    {"WHILE", "inputs*", "While", Control, nullptr},
    {"CALL_ONCE", "", "CallOnce", Control, nullptr},
};
// clang-format on

constexpr std::pair<Kind, std::string_view> kKinds[] = {{Kind::Divide, "DIV"},
                                                        {Kind::Concat, "CONCATENATION"},
                                                        {Kind::Dequantize, "DEQUANTIZE"},
                                                        {Kind::If, "IF"},
                                                        {Kind::While, "WHILE"}};

constexpr std::pair<Trait, std::string_view> kTraits[] = {
    {Trait::MarksQuantization, "DEQUANTIZE QUANTIZE"}, {Trait::TestsElement, "IF"}};

constexpr std::string_view kMovers =
    "BROADCAST_TO CONCATENATION DEPTH_TO_SPACE EXPAND_DIMS GATHER GATHER_ND MAX_POOL_2D MAXIMUM "
    "MINIMUM MIRROR_PAD PACK PADV2 REDUCE_MAX REDUCE_MIN RESHAPE RESIZE_NEAREST_NEIGHBOR "
    "REVERSE_V2 "
    "SLICE SPACE_TO_DEPTH SPLIT SPLIT_V SQUEEZE STRIDED_SLICE TILE TRANSPOSE UNPACK";

void addArgument(std::vector<Argument>& arguments, std::string_view word, bool isOutput = false) {
  using enum Argument::Arity;
  const Argument::Arity arity =
      word.ends_with('*') ? Rest : (word.ends_with('?') ? Optional : Declared);
  arguments.push_back({.name = std::string(word.substr(0, word.find_first_of("*?"))),
                       .arity = arity,
                       .isOutput = isOutput,
                       .position = static_cast<int>(arguments.size())});
}

void borrow(LiteOp& op, const Op& twin) {
  op.twin = &twin;
  op.category = twin.category;
  op.kind = twin.kind;
  op.traits = twin.traits & ~static_cast<std::uint32_t>(Trait::ChannelsLastOnCpu);
  op.inferShapes = inferAsTwin;
  op.layout = twin.layout.role == LayoutRole::Sensitive ? channelsLast("d") : twin.layout;
  op.layout.attribute = "";
  // No op permutes a vector of sizes while the model runs.
  if (op.name == "SHAPE" || op.name == "FILL") op.layout = {};
  for (const Argument& input : twin.signature.inputs)
    addArgument(op.signature.inputs, input.lengthAttribute.empty() ? input.name : input.name + "*");
}

// The options that are a node's to choose: not those that count its ports, or that LiteRT ignores.
void declareOptions(LiteOp& op, const Table& options) {
  constexpr std::string_view kFixed =
      "new_shape num num_splits quantized_bias_type values_count weights_format";
  for (const Field& field : options.fields) {
    const AttributeValue* usual = op.signature.defaults.find(field.name);
    AttributeDeclaration declared{.name = std::string(field.name), .optional = true};
    if (field.form == Field::Form::Scalars && field.scalar == DType::Int32) {
      declared.type = "list(int)";
    } else if (field.name == kActivation) {
      declared.type = op.name == "CONCATENATION" ? "" : "string";
      declared.allowed = std::vector<std::string>{"NONE", "RELU", "RELU6", "RELU_N1_TO_1"};
    } else if (std::get_if<std::string>(usual)) {
      std::vector<std::string> items;
      while (!itemOf(field.target, std::ssize(items)).empty())
        items.emplace_back(itemOf(field.target, std::ssize(items)));
      declared.type = "string";
      declared.allowed = items;
    } else if (usual && field.target.empty()) {
      declared.type =
          field.scalar == DType::Bool ? "bool" : (isFloating(field.scalar) ? "float" : "int");
    }
    if (!declared.type.empty() && !hasWord(kFixed, field.name) && op.category != Control)
      op.signature.attributes.push_back(std::move(declared));
  }
}

void describe(LiteOp& op) {
  std::string options;
  forEachWord(kTwins, [&](std::string_view word) {
    if (!word.starts_with(op.name + "=")) return;
    word.remove_prefix(op.name.size() + 1);
    borrow(op, tensorflowOp(word.substr(0, word.find('/'))));
    if (word.find('/') != std::string_view::npos) options = word.substr(word.find('/') + 1);
  });
  if (const auto* row = std::ranges::find(kRows, op.name, &Row::name); row != std::end(kRows)) {
    op.category = row->category;
    op.inferShapes = row->inferShapes;
    op.layout = row->layout;
    options = row->options;
    forEachWord(row->inputs,
                [&](std::string_view word) { addArgument(op.signature.inputs, word); });
  } else if (!op.twin) {
    op.category = Other;
    op.signature.stateful = true;
    addArgument(op.signature.inputs, "input*");
  }
  if (!options.empty()) {
    const Record defaults(options + "Options");
    op.options = defaults.table().name;
    op.signature.defaults = Attributes(attributesOf(defaults, {}));
    declareOptions(op, defaults.table());
  }
  op.kernel = findKernel(op.name, op.twin != nullptr);
  for (const auto& [kind, names] : kKinds)
    if (hasWord(names, op.name)) op.kind = kind;
  for (const auto& [trait, names] : kTraits)
    if (hasWord(names, op.name)) op.set(trait);
}

void vary(LiteOp& op, Variety variety) {
  if (!op.has(Trait::MarksQuantization) || variety == Variety::Inert) op.kind = Kind::Other;
  if (variety == Variety::Quantized) {
    op.kernel = findIntegerKernel(op.name);
    if (op.kind != Kind::Dequantize) op.set(Trait::Jumps);
  }
  if (variety != Variety::Inert) return;
  op.kernel = nullptr;
  op.signature.stateful = true;
  if (op.layout.role == LayoutRole::Agnostic) op.layout = {};
}

const Op& intern(std::int64_t code, std::string_view name, Variety variety) {
  static std::mutex mutex;
  static std::map<std::tuple<std::int64_t, std::string, Variety>, LiteOp> ops;
  const std::scoped_lock lock(mutex);
  const auto [entry, isNew] = ops.try_emplace({code, std::string(name), variety});
  LiteOp& op = entry->second;
  if (!isNew) return op;
  op.name = name;
  op.code = code;
  op.reader = &reader();
  op.registered = itemOf("BuiltinOperator", code) == name && !isCustom(op);
  addArgument(op.signature.outputs, "output*", true);
  if (op.registered) describe(op);
  if (variety != Variety::Plain) vary(op, variety);
  return op;
}

LiteOp implicit(const char* name, Category category, Kind kind, ShapeRule inferShapes) {
  LiteOp op;
  op.name = name;
  op.reader = &reader();
  op.registered = true;
  op.category = category;
  op.kind = kind;
  op.inferShapes = inferShapes;
  op.signature.outputs.resize(1);
  op.signature.stateful = kind == Kind::Other;
  op.set(Trait::Implicit);
  if (kind != Kind::Result && kind != Kind::Identity) return op;
  addArgument(op.signature.inputs, "value");
  op.kernel = tensorflowOp("Identity").kernel;
  op.set(Trait::PassesOn);
  return op;
}

}  // namespace

const Op& builtinOp(std::string_view name) {
  return intern(numberOf("BuiltinOperator", name), name, Variety::Plain);
}

const Op& customOp(std::string_view name) {
  return intern(numberOf("BuiltinOperator", "CUSTOM"), name, Variety::Plain);
}

const Op& laterOp(std::int64_t code) {
  return intern(code, fmt::format("BUILTIN_{}", code), Variety::Plain);
}

const Op& varietyOf(const Op& op, Variety variety) { return intern(codeOf(op), op.name, variety); }

const Op& inputOp() {
  static const LiteOp kOp = implicit("Input", Input, Kind::Input, rules::input);
  return kOp;
}

const Op& argumentOp() {
  static const LiteOp kOp = implicit("Input", Input, Kind::Argument, nullptr);
  return kOp;
}

const Op& constantOp() {
  static const LiteOp kOp = implicit("Weight", Weight, Kind::Constant, rules::constant);
  return kOp;
}

const Op& opaqueWeightOp() {
  static const LiteOp kOp = implicit("PackedWeight", Weight, Kind::Other, nullptr);
  return kOp;
}

const Op& variableOp() {
  static const LiteOp kOp = implicit("Variable", Weight, Kind::Other, nullptr);
  return kOp;
}

const Op& outputOp() {
  static const LiteOp kOp = implicit("Output", Input, Kind::Result, shapes::unchanged);
  return kOp;
}

const Op& identityOp() {
  static const LiteOp kOp = implicit("Identity", Reshaping, Kind::Identity, shapes::unchanged);
  return kOp;
}

std::int64_t codeOf(const Op& op) { return own(op).code; }
bool isCustom(const Op& op) { return itemOf("BuiltinOperator", codeOf(op)) == "CUSTOM"; }
std::string_view optionsTableOf(const Op& op) { return own(op).options; }
const Op* twinOf(const Op& op) { return own(op).twin; }
bool onlyMoves(const Op& op) { return op.registered && hasWord(kMovers, op.name); }

}  // namespace grapnel::tflite
