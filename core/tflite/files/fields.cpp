#include <algorithm>
#include <utility>

#include "core/tflite/files/records.h"
#include "kernels/error.h"
#include "names/tflite.h"

namespace grapnel::tflite {

namespace {

using Form = Field::Form;

QuantizationPtr quantizationOf(const Record& tensor) {
  const Record* stored = tensor.child(attr::quantization);
  const DType dtype = typeNumbered(tensor.integer(attr::type));
  if (!stored || isFloating(dtype) || dtype == DType::Bool) return {};
  Quantization quantization{stored->reals(attr::scale), stored->integers(attr::zero_point),
                            static_cast<int>(stored->integer(attr::quantized_dimension))};
  if (quantization.scales.empty() || quantization.scales == std::vector{0.0F}) return {};
  quantization.zeroPoints.resize(quantization.scales.size(),
                                 quantization.zeroPoints.empty() ? 0 : quantization.zeroPoints[0]);
  return {std::make_shared<Quantization>(std::move(quantization))};
}

bool namesSubgraph(const Field& field) { return field.name.ends_with("subgraph_index"); }

AttributeValue scalarOf(const Record& options, int slot,
                        const std::vector<std::string>& functions) {
  const Field& field = options.table().fields[slot];
  if (field.scalar == DType::Float32) {
    const auto* real = std::get_if<float>(&options.slot(slot));
    return real ? *real : 0.0F;
  }
  const std::int64_t number = options.integer(field.name);
  if (field.scalar == DType::Bool) return number != 0;
  if (namesSubgraph(field) && number > 0 && number < std::ssize(functions))
    return FunctionName{functions[number]};
  if (field.target.empty() || itemOf(field.target, number).empty()) return number;
  if (field.target == "TensorType") return typeNumbered(number);
  return std::string(itemOf(field.target, number));
}

struct FieldSetter {
  Record& options;
  const Field& field;
  const std::vector<std::string>& functions;

  void operator()(bool flag) const { (*this)(std::int64_t{flag ? 1 : 0}); }
  void operator()(DType dtype) const { (*this)(std::int64_t{numberOf(dtype)}); }
  void operator()(float real) const { options.set(field.name, real); }
  void operator()(const Dims& values) const { options.setIntegers(field.name, values); }
  void operator()(const std::vector<float>& values) const { options.setReals(field.name, values); }
  void operator()(const ConstantPtr& value) const { options.set(field.name, value->bytes); }

  void operator()(std::int64_t number) const {
    if (field.scalar == DType::Int32 && !std::in_range<std::int32_t>(number))
      fail("the {} {} is too large for TFLite", field.name, number);
    options.set(field.name, number);
  }

  void operator()(const std::string& text) const {
    if (field.form == Form::Scalar) return (*this)(std::int64_t{numberOf(field.target, text)});
    options.set(field.name, Bytes(text));
  }

  void operator()(const FunctionName& callee) const {
    (*this)(std::int64_t{std::ranges::find(functions, callee.name) - functions.begin()});
  }

  void operator()(const auto&) const {}
};

}  // namespace

TensorType typeOf(const Record& tensor, bool isComputed) {
  const Dims usual = tensor.integers(attr::shape);
  const Dims open = tensor.integers(attr::shape_signature);
  if (std::ssize(usual) > kMaxRank)
    fail("the tensor {} has over {} dimensions", tensor.text(attr::name), kMaxRank);
  const bool hasRank = !usual.empty() || !isComputed || tensor.integer(attr::has_rank) != 0;
  return {.dtype = typeNumbered(tensor.integer(attr::type)),
          .shape = hasRank ? Shape(open.size() == usual.size() ? open : usual) : Shape(),
          .quantization = quantizationOf(tensor)};
}

void setType(Record& tensor, const TensorType& type, const Shape& stored) {
  if (type.dtype != DType::Unknown && type.dtype != typeNumbered(tensor.integer(attr::type)))
    tensor.set(attr::quantization, {});
  if (type.dtype != DType::Unknown) tensor.set(attr::type, std::int64_t{numberOf(type.dtype)});
  if (type.quantization && type.quantization != quantizationOf(tensor)) {
    Record parameters("QuantizationParameters");
    parameters.setReals(attr::scale, type.quantization->scales)
        .setIntegers(attr::zero_point, type.quantization->zeroPoints)
        .set(attr::quantized_dimension, std::int64_t{type.quantization->axis});
    tensor.setChild(attr::quantization, std::move(parameters));
  }
  const bool isAsStored = stored.hasRank() && stored == typeOf(tensor, /*isComputed=*/false).shape;
  if (!type.shape.hasRank() || (isAsStored && compatible(stored, type.shape))) return;
  // An open size is 1 until the caller resizes the inputs.
  Dims dims = withMinusOne(type.shape);
  tensor.set(attr::shape_signature, {}).set(attr::has_rank, std::int64_t{1});
  if (!type.shape.isComplete()) tensor.setIntegers(attr::shape_signature, dims);
  std::ranges::replace(dims, -1, 1);
  tensor.setIntegers(attr::shape, dims);
}

std::vector<Attribute> attributesOf(const Record& options,
                                    const std::vector<std::string>& functions) {
  std::vector<Attribute> attributes;
  for (int slot = 0; slot < std::ssize(options.table().fields); ++slot) {
    const Field& field = options.table().fields[slot];
    const auto add = [&](AttributeValue value) {
      attributes.emplace_back(field.name, std::move(value));
    };
    if (field.form == Form::Scalar) add(scalarOf(options, slot, functions));
    const auto* bytes = std::get_if<Bytes>(&options.slot(slot));
    if (!bytes) continue;
    if (field.form == Form::String) {
      add(options.text(field.name));
    } else if (field.scalar == DType::Float32) {
      add(options.reals(field.name));
    } else if (field.scalar == DType::UInt8) {
      add(std::make_shared<Constant>(
          Constant{field.scalar, {static_cast<Dim>(bytes->size())}, *bytes}));
    } else {
      add(options.integers(field.name));
    }
  }
  return attributes;
}

Record optionsOf(const Node& node, const Table& table, const std::vector<std::string>& functions) {
  Record options(table);
  for (const Field& field : table.fields)
    if (const AttributeValue* value = node.attributes.find(field.name))
      std::visit(FieldSetter{options, field, functions}, *value);
  return options;
}

}  // namespace grapnel::tflite
