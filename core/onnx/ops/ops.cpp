#include "core/onnx/ops/ops.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "core/analysis/units.h"
#include "core/analysis/validate.h"
#include "core/onnx/ops/parameters.h"
#include "core/onnx/ops/table.h"
#include "core/ops/queries.h"
#include "names/onnx.h"

namespace grapnel::onnx {

namespace {

void inferInput(Inference& inference) {
  inference.output().dtype = inference.node().attribute<DType>(attr::type);
  inference.set(inference.node().attribute<Shape>(attr::shape));
}

void inferResult(Inference& inference) {
  const Label* label = inference.node().label(0);
  inference.output().dtype =
      inference.input(0).dtype == DType::Unknown && label ? label->stored.dtype : DType::Unknown;
  shapes::unchanged(inference);
  if (label && !inference.shape(0).hasRank()) inference.output().presumeShape(label->stored.shape);
}

void inferOverridable(Inference& inference) {
  Node fixed = inference.node();
  fixed.op = &initializerOp();
  const TensorType usual = inferOutputs(inference.graph(), fixed).at(0);
  inference.output().dtype = usual.dtype;
  // Engines hold what replaces it to the shape of the input.
  if (const Label* label = fixed.label(0)) inference.set(label->stored.shape);
  inference.output().presume(usual);
}

// clang-format off
constexpr Tagged<Kind> kKinds[] = {
    {Kind::Constant, {op::Constant}}, {Kind::Identity, {op::Identity}}, {Kind::Add, {op::Add}},
    {Kind::Subtract, {op::Sub}}, {Kind::Multiply, {op::Mul}}, {Kind::Divide, {op::Div}},
    {Kind::Power, {op::Pow}}, {Kind::Not, {op::Not}}, {Kind::Cast, {op::Cast}},
    {Kind::Dequantize, {op::DequantizeLinear}}, {Kind::Sum, {op::ReduceSum}},
    {Kind::Mean, {op::ReduceMean}}, {Kind::Transpose, {op::Transpose}},
    {Kind::Reshape, {op::Reshape}}, {Kind::Squeeze, {op::Squeeze}},
    {Kind::Unsqueeze, {op::Unsqueeze}}, {Kind::Flatten, {op::Flatten}},
    {Kind::Concat, {op::Concat}}, {Kind::If, {op::If}}, {Kind::Loop, {op::Loop}},
    {Kind::Scan, {op::Scan}},
};

constexpr OpNames kOnQuantized = {op::QGemm, op::QLinearAdd, op::QLinearAveragePool,
    op::QLinearConcat, op::QLinearConv, op::QLinearGlobalAveragePool, op::QLinearLeakyRelu,
    op::QLinearMatMul, op::QLinearMul, op::QLinearSigmoid, op::QLinearSoftmax};

constexpr Tagged<Trait> kTraits[] = {
    {Trait::PassesOn, {op::Identity}}, {Trait::TestsElement, {op::If}},
    {Trait::Loss, {op::NegativeLogLikelihoodLoss, op::SoftmaxCrossEntropyLoss}},
    {Trait::Jumps, {op::ArgMax, op::ArgMin, op::Ceil, op::DynamicQuantizeLinear, op::Floor,
      op::Greater, op::GreaterOrEqual, op::Hardmax, op::Less, op::LessOrEqual, op::QuantizeLinear,
      op::NonMaxSuppression, op::Round, op::Shrink, op::Sign, op::ThresholdedRelu, op::TopK}},
    {Trait::Jumps, kOnQuantized}, {Trait::MarksQuantization, kOnQuantized},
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
  static const OpTable<> kTable({arithmeticRows(), arrayRows(), sequenceRows(), imageRows(),
                                 integerRows(), formulaRows(), ownRows()},
                                kKinds, kTraits);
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
  if (kind != Kind::Result) return op;
  op.signature.inputs = {{.name = "value"}};
  op.kernel = passOn;
  op.set(Trait::PassesOn);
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

std::string checkAttributes(const Node& node) {
  const std::vector<AttributeDeclaration>& declared = node.op->signature.attributes;
  for (const Attribute& attribute : node.attributes.items())
    if (!attribute.name.starts_with("__") &&
        std::ranges::count(declared, attribute.name, &AttributeDeclaration::name) == 0)
      return fmt::format("{} has the attribute {}, which version {} of {} does not have.",
                         node.name, attribute.name, node.op->version, node.op->name);
  // A constant is read as a tensor, whichever attribute spells it.
  if (node.is(op::Constant)) return "";
  for (const AttributeDeclaration& declaration : declared)
    if (std::string breach = checkAttribute(node, declaration); !breach.empty()) return breach;
  return "";
}

std::string checkInputs(const Graph& graph, const Node& node) {
  if (!hasDeclaredInputs(node))
    return fmt::format("{} has {}, which does not fit a {}.", node.name,
                       counted(node.inputs.size(), "input"), node.op->name);
  const Signature& signature = node.op->signature;
  std::map<std::string_view, DType> bound;
  for (int input = 0; const int index : node.argumentIndices(signature.inputs)) {
    const Argument& argument = signature.inputs[index];
    const DType given = graph.inputType(node, input).dtype;
    if (argument.arity == Argument::Arity::Declared && !Reading{graph, node}.has(input) &&
        node.op->category != Category::Reshaping)
      return fmt::format("{} leaves out its {}, which a {} must have.", node.name, argument.name,
                         node.op->name);
    const auto* choices =
        std::get_if<std::vector<DType>>(signature.typeChoices.find(argument.typeAttribute));
    const bool binds = choices && given != DType::Unknown;
    if (binds && std::ranges::count(*choices, given) == 0)
      return fmt::format("{} takes {} as its {}, which version {} of {} does not allow.", node.name,
                         toString(given), node.inputName(input), node.op->version, node.op->name);
    if (std::string breach =
            checkType(graph, node, input++,
                      binds ? bound.try_emplace(argument.typeAttribute, given).first->second
                            : argument.dtype);
        !breach.empty())
      return breach;
  }
  return "";
}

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
    copy.inferShapes = shapes::like<0>;
  });
}

const Op& callOp(std::string_view domain, std::string_view name) {
  return intern(domain, name, 0, Standing::Call, [](Op& op) {
    op.category = Category::Control;
    op.kind = Kind::Call;
  });
}

const Op& inputOp() {
  static const Op kOp = implicit("Input", Category::Input, Kind::Input, inferInput);
  return kOp;
}

const Op& argumentOp() {
  static const Op kOp = implicit("Input", Category::Input, Kind::Argument, nullptr);
  return kOp;
}

const Op& outputOp() {
  static const Op kOp = implicit("Output", Category::Input, Kind::Result, inferResult);
  return kOp;
}

const Op& initializerOp() {
  static const Op kOp = implicit("Initializer", Category::Weight, Kind::Constant, inferStored);
  return kOp;
}

const Op& overridableOp() {
  static const Op kOp = [] {
    Op op = implicit("Initializer", Category::Weight, Kind::Other, inferOverridable);
    op.signature.stateful = true;
    op.kernel = [](const Invocation& call) {
      return Tensors{call.node.attribute<ConstantPtr>(attr::value)->dense()};
    };
    return op;
  }();
  return kOp;
}

const Op& sparseInitializerOp() {
  static const Op kOp = implicit("SparseInitializer", Category::Weight, Kind::Other, nullptr);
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

std::string breachAt(const Graph& graph, const Node& node) {
  if (!node.op->registered || node.has(Trait::Implicit)) return "";
  const std::string breach = checkAttributes(node);
  return breach.empty() ? checkInputs(graph, node) : breach;
}

}  // namespace grapnel::onnx
