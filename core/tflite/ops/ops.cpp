#include "core/tflite/ops/ops.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "core/ops/formulas.h"
#include "core/ops/reading.h"
#include "core/tflite/files/records.h"
#include "core/tflite/ops/table.h"

namespace grapnel::tflite {

namespace {

struct LiteOp : Op {
  std::int64_t code = 0;
  std::string_view options;
};

const LiteOp& asLite(const Op& op) { return static_cast<const LiteOp&>(op); }

void inferInput(Inference& inference) {
  inference.set(inference.node().attribute<Shape>(attr::shape));
}

// During a conversion, ONNX's nodes read their parameters from it.
void inferWeight(Inference& inference) {
  shapes::constant(inference);
  inference.output().stored = inference.node().value();
}

void addInput(Op& op, InputName input) {
  std::vector<Argument>& inputs = op.signature.inputs;
  inputs.push_back(
      {.name = input.name, .arity = input.arity, .position = static_cast<int>(inputs.size())});
}

// The options that are a node's to choose: not those that count its ports, or that LiteRT ignores.
void declareOptions(LiteOp& op, const Table& options) {
  static constexpr AttributeName kFixed[] = {attr::new_shape,    attr::num,
                                             attr::num_splits,   attr::quantized_bias_type,
                                             attr::values_count, attr::weights_format};
  for (const Field& field : options.fields) {
    const AttributeValue* usual = op.signature.defaults.find(field.name);
    AttributeDeclaration declared{.name = std::string(field.name), .optional = true};
    if (field.form == Field::Form::Scalars && field.scalar == DType::Int32) {
      declared.type = "list(int)";
    } else if (field.name == kActivation) {
      declared.type = op.name == op::CONCATENATION ? "" : "string";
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
    if (!declared.type.empty() && std::ranges::count(kFixed, AttributeName(field.name)) == 0 &&
        op.category != Category::Control)
      op.signature.attributes.push_back(std::move(declared));
  }
}

void describe(LiteOp& op) {
  opTable().describe(op, op.name);
  const Row* row = opTable().rowOf(op.name);
  op.signature.stateful =
      !row || isAmong(op.name, {op::RANDOM_STANDARD_NORMAL, op::RANDOM_UNIFORM});
  if (!row) return addInput(op, {"input", Argument::Arity::Rest});
  for (const InputName& input : row->inputs) addInput(op, input);
  if (row->options.empty()) return;
  const Record defaults(std::string(row->options) + "Options");
  op.options = defaults.table().name;
  op.signature.defaults = Attributes(attributesOf(defaults, {}));
  declareOptions(op, defaults.table());
}

Port changeOfScale(Composer& to, Port x, const Quantization& steps, DType integers, bool toReals) {
  const Dims dims = steps.scales.size() == 1 ? Dims() : Dims{std::ssize(steps.scales)};
  const auto listed = [&](DType dtype, const auto& values) {
    return Value{
        to.constant(Tensor::of(dtype, dims, std::vector<double>(values.begin(), values.end())))};
  };
  return to.add(meaning::Quantize{x,
                                  listed(DType::Float32, steps.scales),
                                  listed(integers, steps.zeroPoints),
                                  {steps.axis},
                                  0,
                                  toReals ? DType::Float32 : integers,
                                  toReals});
}

// An integer op is its float op between a dequantization and a quantization, to within a step.
Ports onReals(Composer& to, const Reading& at) {
  Node reals = at.node;
  for (int index = 0; Port & input : reals.inputs)
    if (const QuantizationPtr steps = quantizationOfInput(at.node, index++))
      input = changeOfScale(to, input, *steps, to.typeOf(input), /*toReals=*/true);
  const Port y =
      to.limited(reals.op->read ? to.add(reals.op->read({to.graph, reals})) : reals.inputs.at(0),
                 reals.reader().activation(reals));
  const QuantizationPtr steps = quantizationOfOutput(at.node);
  return {steps ? changeOfScale(to, y, *steps, at.node.output().dtype, /*toReals=*/false) : y};
}

void vary(LiteOp& op, OpVariant variant) {
  if (!op.has(Trait::MarksQuantization) || variant == OpVariant::Inert) op.kind = Kind::Other;
  // Only a meaning's kernel applies an activation.
  if (variant == OpVariant::Fused && op.kernel != runMeaning) op.kernel = nullptr;
  if (variant != OpVariant::Fused || !op.kernel) op.formula = nullptr;
  if (variant == OpVariant::Quantized) {
    op.kernel = findIntegerKernel(op.name);
    op.formula = onReals;
    if (op.kind != Kind::Dequantize) op.set(Trait::Jumps);
  }
  if (variant != OpVariant::Inert) return;
  op.kernel = nullptr;
  op.signature.stateful = true;
  if (op.layout.role == LayoutRole::Agnostic) op.layout = {};
}

const Op& intern(std::int64_t code, std::string_view name, OpVariant variant) {
  static std::mutex mutex;
  static std::map<std::tuple<std::int64_t, std::string, OpVariant>, LiteOp> ops;
  const std::scoped_lock lock(mutex);
  const auto [entry, isNew] = ops.try_emplace({code, std::string(name), variant});
  LiteOp& op = entry->second;
  if (!isNew) return op;
  op.name = name;
  op.code = code;
  op.reader = &reader();
  op.registered = itemOf("BuiltinOperator", code) == name && !isCustom(op);
  op.signature.outputs = {{.name = "output", .arity = Argument::Arity::Rest, .isOutput = true}};
  if (op.registered) describe(op);
  if (variant != OpVariant::Plain) vary(op, variant);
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
  addInput(op, "value");
  op.kernel = passOn;
  op.set(Trait::PassesOn);
  return op;
}

}  // namespace

const Op& builtinOp(OpName name) {
  return intern(numberOf("BuiltinOperator", name), name, OpVariant::Plain);
}

const Op& customOp(std::string_view name) {
  return intern(numberOf("BuiltinOperator", op::CUSTOM), name, OpVariant::Plain);
}

const Op& laterOp(std::int64_t code) {
  return intern(code, fmt::format("BUILTIN_{}", code), OpVariant::Plain);
}

const Op& variantOf(const Op& op, OpVariant variant) {
  return intern(codeOf(op), op.name, variant);
}

const Op& inputOp() {
  static const LiteOp kOp = implicit("Input", Category::Input, Kind::Input, inferInput);
  return kOp;
}

const Op& argumentOp() {
  static const LiteOp kOp = implicit("Input", Category::Input, Kind::Argument, nullptr);
  return kOp;
}

const Op& constantOp() {
  static const LiteOp kOp = implicit("Weight", Category::Weight, Kind::Constant, inferWeight);
  return kOp;
}

const Op& opaqueWeightOp() {
  static const LiteOp kOp = implicit("PackedWeight", Category::Weight, Kind::Other, nullptr);
  return kOp;
}

const Op& variableOp() {
  static const LiteOp kOp = implicit("Variable", Category::Weight, Kind::Other, nullptr);
  return kOp;
}

const Op& outputOp() {
  static const LiteOp kOp = implicit("Output", Category::Input, Kind::Result, shapes::unchanged);
  return kOp;
}

const Op& identityOp() {
  static const LiteOp kOp =
      implicit("Identity", Category::Reshaping, Kind::Identity, shapes::unchanged);
  return kOp;
}

std::int64_t codeOf(const Op& op) { return asLite(op).code; }
bool isCustom(const Op& op) { return itemOf("BuiltinOperator", codeOf(op)) == op::CUSTOM; }
std::string_view optionsTableOf(const Op& op) { return asLite(op).options; }

Interval intervalOf(std::string_view activation) {
  if (activation == op::RELU) return {0};
  if (activation == op::RELU6) return {0, 6};
  if (activation == op::RELU_0_TO_1) return {0, 1};
  return activation == op::RELU_N1_TO_1 ? Interval{-1, 1} : Interval();
}

meaning::FilterLayout filterLayoutOf(const Op& op) {
  using enum meaning::FilterLayout;
  if (op.name == op::CONV_2D) return OutSpaceIn;
  return isAmong(op.name, {op::CONV_3D, op::CONV_3D_TRANSPOSE}) ? SpaceInOut : InSpaceOut;
}

std::span<const WindowOptions> windowOptions(int dimensions) {
  static constexpr WindowOptions kAll[] = {{attr::stride_d, attr::dilation_d_factor},
                                           {attr::stride_h, attr::dilation_h_factor},
                                           {attr::stride_w, attr::dilation_w_factor}};
  return std::span(kAll).last(dimensions);
}

}  // namespace grapnel::tflite
