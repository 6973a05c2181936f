#include "core/onnx/files/codec.h"

#include <algorithm>

#include "core/files/messages.h"
#include "core/graph/weight_bytes.h"
#include "core/onnx/ops/ops.h"
#include "kernels/error.h"

namespace grapnel::onnx {

namespace {

ConstantPtr decodeTensor(pb::Tensor& tensor, DataFiles& files) {
  Constant constant{typeNumbered(tensor.data_type()),
                    Dims(tensor.dims().begin(), tensor.dims().end())};
  const std::size_t size = byteSize(constant.dtype);
  const Dim count = constant.shape.elements();
  const Dim needed = multiply(count, static_cast<Dim>(size));
  if (!isKnown(count) || !isKnown(needed)) fail("its tensor has an impossible shape");
  if (isExternal(tensor)) {
    constant.bytes = files.bytesOf(tensor);
    if (size > 0 && std::ssize(constant.bytes.view()) > needed)
      constant.bytes = constant.bytes.slice(0, needed);
  } else if (tensor.has_raw_data()) {
    constant.bytes = asWeights(std::exchange(*tensor.mutable_raw_data(), {}));
  } else {
    constant.bytes =
        packElements(tensor.float_data(), size) + packElements(tensor.int32_data(), size) +
        packElements(tensor.int64_data(), size) + packElements(tensor.double_data(), size) +
        packElements(tensor.uint64_data(), size);
    constant.strings.assign(tensor.string_data().begin(), tensor.string_data().end());
  }
  if (size > 0 && std::ssize(constant.bytes.view()) != needed)
    fail("its {} tensor of shape {} does not fit the {} bytes that it holds{}",
         toString(constant.dtype), toString(constant.shape), constant.bytes.size(),
         isExternal(tensor) ? " in " + tensor.external_data(0).value() : "");
  return std::make_shared<const Constant>(std::move(constant));
}

// The first files did not say of which kind an attribute is.
int typeOf(const pb::Attribute& message) {
  if (message.type() != 0) return message.type();
  const std::array held{message.has_f(),         message.has_i(),
                        message.has_s(),         message.has_t(),
                        message.has_g(),         message.floats_size() > 0,
                        message.ints_size() > 0, message.strings_size() > 0};
  const auto* first = std::ranges::find(held, true);
  return first == held.end() ? 0 : static_cast<int>(first - held.begin()) + kFloat;
}

template <class Item, class Field>
AttributeValue listOf(const Field& field) {
  return field.empty() ? AttributeValue(Dims()) : std::vector<Item>(field.begin(), field.end());
}

AttributeValue decodeValue(pb::Attribute& message, DataFiles& files) {
  switch (typeOf(message)) {
    case kFloat: return message.f();
    case kInt: return message.i();
    case kString: return message.s();
    case kTensor: return decodeTensor(*message.mutable_t(), files);
    case kFloats: return listOf<float>(message.floats());
    case kInts: return listOf<std::int64_t>(message.ints());
    case kStrings: return listOf<std::string>(message.strings());
    default: break;
  }
  if (isExternal(message.sparse_tensor().values()) ||
      isExternal(message.sparse_tensor().indices()) ||
      std::ranges::any_of(message.tensors(), isExternal))
    fail(
        "it is sparse or a list, and has external data, which Grapnel reads only for single dense "
        "tensors");
  return {};
}

struct Encoder {
  pb::Attribute& message;

  void operator()(float value) const {
    message.set_type(kFloat);
    message.set_f(value);
  }
  void operator()(std::int64_t value) const {
    message.set_type(kInt);
    message.set_i(value);
  }
  void operator()(const std::string& value) const {
    message.set_type(kString);
    message.set_s(value);
  }
  void operator()(const std::vector<float>& values) const {
    message.set_type(kFloats);
    message.mutable_floats()->Assign(values.begin(), values.end());
  }
  void operator()(const std::vector<std::string>& values) const {
    message.set_type(kStrings);
    message.mutable_strings()->Assign(values.begin(), values.end());
  }
  void operator()(const Dims& values) const {
    message.set_type(kInts);
    message.mutable_ints()->Assign(values.begin(), values.end());
  }
  void operator()(const ConstantPtr& value) const {
    message.set_type(kTensor);
    pb::Tensor& tensor = *message.mutable_t();
    tensor.mutable_dims()->Assign(value->shape.dims().begin(), value->shape.dims().end());
    tensor.set_data_type(numberOf(value->dtype));
    tensor.mutable_string_data()->Assign(value->strings.begin(), value->strings.end());
    if (value->dtype != DType::String) tensor.set_raw_data("");
  }
  // The writer of the graph fills these in.
  void operator()(const FunctionName&) const { message.set_type(kGraph); }
  void operator()(const std::vector<FunctionName>& bodies) const {
    message.set_type(kGraphs);
    for (std::size_t i = 0; i < bodies.size(); ++i) message.add_graphs();
  }
  template <class Other>
  void operator()(const Other&) const {
    fail("ONNX has no attribute of the kind of {}", message.name());
  }
};

}  // namespace

Attribute decodeAttribute(pb::Attribute& message, DataFiles& files) {
  Attribute attribute{message.name(), decodeValue(message, files)};
  attribute.spelling = std::make_shared<const std::string>(message.SerializeAsString());
  return attribute;
}

Attribute asTensor(Attribute attribute) {
  std::visit(
      [&]<class T>(const T& value) {
        if constexpr (std::is_same_v<T, float>)
          attribute.value = Constant::of(Tensor::filled(DType::Float32, {}, value));
        if constexpr (std::is_same_v<T, std::int64_t>)
          attribute.value = Constant::ofInts({value}, Shape::scalar(), DType::Int64);
        if constexpr (std::is_same_v<T, std::string>)
          attribute.value =
              std::make_shared<Constant>(Constant{DType::String, Shape::scalar(), {}, {value}});
        if constexpr (std::is_same_v<T, std::vector<float>>)
          attribute.value = std::make_shared<Constant>(
              Constant{DType::Float32, {std::ssize(value)}, packElements(value, sizeof(float))});
        if constexpr (std::is_same_v<T, std::vector<std::string>>)
          attribute.value =
              std::make_shared<Constant>(Constant{DType::String, {std::ssize(value)}, {}, value});
        if constexpr (std::is_same_v<T, Dims>) {
          const DType dtype = attribute.name == "value_floats" ? DType::Float32 : DType::Int64;
          if (attribute.name != "value_strings")
            attribute.value = Constant::ofInts(value, {std::ssize(value)}, dtype);
        }
      },
      attribute.value);
  return attribute;
}

void encodeAttribute(const Attribute& attribute, pb::Attribute& message) {
  if (attribute.spelling) {
    parseInto(message, *attribute.spelling);
    return;
  }
  message.set_name(attribute.name);
  std::visit(Encoder{message}, attribute.value);
}

TensorType decodeType(const pb::Type& message, std::optional<int> input) {
  if (!message.has_tensor_type())
    return {.dtype = message.ByteSizeLong() > 0 ? DType::Variant : DType::Unknown};
  const pb::Type::Tensor& tensor = message.tensor_type();
  TensorType type{.dtype = typeNumbered(tensor.elem_type())};
  if (!tensor.has_shape()) return type;
  Dims dims;
  const auto& given = tensor.shape().dim();
  for (const pb::Type::Dimension& dim : given) {
    const std::string& name = dim.dim_param();
    if (dim.has_dim_value() || name.empty() || !input || given.size() > kMaxRank) {
      dims.push_back(dim.has_dim_value() && dim.dim_value() >= 0 ? dim.dim_value() : kUnknown);
      continue;
    }
    // Engines do not check that sizes of one name agree, so each is a symbol of its own.
    dims.push_back(namedDim(name, *input * (kMaxRank + 1) + static_cast<int>(dims.size())));
  }
  type.shape = dims;
  return type;
}

void encodeType(const TensorType& type, pb::Type& message) {
  pb::Type::Tensor& tensor = *message.mutable_tensor_type();
  tensor.set_elem_type(numberOf(type.dtype));
  tensor.clear_shape();
  if (type.shape.hasRank()) tensor.mutable_shape();
  for (const Dim size : type.shape.dims()) {
    pb::Type::Dimension& dim = *tensor.mutable_shape()->add_dim();
    if (isKnown(size)) dim.set_dim_value(size);
    if (const std::string name = nameOfDim(size); !name.empty()) dim.set_dim_param(name);
  }
}

}  // namespace grapnel::onnx
