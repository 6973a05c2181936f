#include "core/tensorflow/files/attribute_codec.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <utility>

#include "core/files/messages.h"
#include "core/graph/transformed.h"
#include "core/graph/weight_bytes.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

std::string listedElements(const tf::Tensor& tensor, DType dtype) {
  const std::size_t size = byteSize(dtype);
  if (size == 0) return "";
  switch (dtype) {
    using enum DType;
    case Float32: return packElements(tensor.float_val(), size);
    case Float64: return packElements(tensor.double_val(), size);
    case Float16:
    case BFloat16: return packElements(tensor.half_val(), size);
    case Int64: return packElements(tensor.int64_val(), size);
    case UInt32: return packElements(tensor.uint32_val(), size);
    case UInt64: return packElements(tensor.uint64_val(), size);
    case Bool: return packElements(tensor.bool_val(), size);
    case Complex64: return packElements(tensor.scomplex_val(), size);
    case Complex128: return packElements(tensor.dcomplex_val(), size);
    default: return packElements(tensor.int_val(), size);
  }
}

// Stands in a spelling for the bytes that were moved into the Constant.
constexpr std::string_view kMovedContent = "moved";

ConstantPtr decodeTensor(tf::Tensor& tensor) {
  Constant constant{static_cast<DType>(tensor.dtype()),
                    decodeShape(tensor.tensor_shape()),
                    {},
                    {tensor.string_val().begin(), tensor.string_val().end()}};
  if (tensor.tensor_content().empty()) {
    constant.bytes = listedElements(tensor, constant.dtype);
  } else {
    constant.bytes =
        asWeights(std::exchange(*tensor.mutable_tensor_content(), std::string(kMovedContent)));
    const auto size = static_cast<Dim>(byteSize(constant.dtype));
    if (size > 0 && multiply(constant.shape.elements(), size) != std::ssize(constant.bytes.view()))
      fail("its {} tensor of shape {} does not fit the {} bytes that it holds",
           toString(constant.dtype), toString(constant.shape), constant.bytes.size());
  }
  return std::make_shared<const Constant>(std::move(constant));
}

AttributeValue decodeList(const tf::Value::List& list) {
  if (list.s_size() > 0) return std::vector<std::string>(list.s().begin(), list.s().end());
  if (list.f_size() > 0) return std::vector<float>(list.f().begin(), list.f().end());
  if (list.shape_size() > 0) return transformed(list.shape(), decodeShape);
  if (list.type_size() > 0)
    return transformed(list.type(), [](int type) { return static_cast<DType>(type); });
  if (list.func_size() > 0)
    return transformed(list.func(), [](auto& f) { return FunctionName{f.name()}; });
  if (list.b_size() > 0 || list.tensor_size() > 0) return {};
  return Dims(list.i().begin(), list.i().end());
}

AttributeValue decodeValue(tf::Value& value) {
  switch (value.kind_case()) {
    case tf::Value::kList: return decodeList(value.list());
    case tf::Value::kS: return value.s();
    case tf::Value::kI: return value.i();
    case tf::Value::kF: return value.f();
    case tf::Value::kB: return value.b();
    case tf::Value::kType: return static_cast<DType>(value.type());
    case tf::Value::kShape: return decodeShape(value.shape());
    case tf::Value::kTensor: return decodeTensor(*value.mutable_tensor());
    case tf::Value::kFunc: return FunctionName{value.func().name()};
    default: return {};
  }
}

bool hasUnknownFields(const google::protobuf::Message& message) {
  return !message.GetReflection()->GetUnknownFields(message).empty();
}

// Whether a type, sizes and bytes are all that it has: anything else would make it longer.
bool isPlain(const tf::Tensor& tensor) {
  if (!tensor.has_tensor_shape() || tensor.tensor_content().empty() ||
      byteSize(static_cast<DType>(tensor.dtype())) == 0)
    return false;
  const auto number = [](std::uint64_t value) {
    return 1 + google::protobuf::io::CodedOutputStream::VarintSize64(value);
  };
  const auto field = [&](std::size_t bytes) { return number(bytes) + bytes; };
  std::size_t shape = 0;
  for (const tf::Shape::Dim& dim : tensor.tensor_shape().dim()) shape += field(number(dim.size()));
  return tensor.ByteSizeLong() ==
         number(tensor.dtype()) + field(shape) + field(tensor.tensor_content().size());
}

// Whether encoding the decoded value is sure to give this message again.
bool isPlain(const tf::Value& value) {
  if (hasUnknownFields(value)) return false;
  if (value.has_tensor()) return isPlain(value.tensor());
  if (!value.has_list())
    return value.kind_case() >= tf::Value::kS && value.kind_case() <= tf::Value::kType;
  const tf::Value::List& list = value.list();
  const int others = list.s_size() + list.f_size() + list.b_size() + list.type_size() +
                     list.shape_size() + list.tensor_size() + list.func_size();
  return others == 0 && !hasUnknownFields(list);
}

// Only a list may hold fewer elements than its shape.
void listElements(const Constant& constant, tf::Tensor& out) {
  const Tensor stored = constant.slice(0, constant.storedElements());
  const auto list = [&]<class T>(T, const Tensor& values, auto& field) {
    field.Add(values.data<T>(), values.data<T>() + values.size());
  };
  switch (constant.dtype) {
    using enum DType;
    case Float32: return list(float{}, stored, *out.mutable_float_val());
    case Float64: return list(double{}, stored, *out.mutable_double_val());
    case Float16:
    case BFloat16: return list(std::uint16_t{}, stored, *out.mutable_half_val());
    case Int64: return list(std::int64_t{}, stored, *out.mutable_int64_val());
    case UInt32: return list(std::uint32_t{}, stored, *out.mutable_uint32_val());
    case UInt64: return list(std::uint64_t{}, stored, *out.mutable_uint64_val());
    case Bool: return list(bool{}, stored, *out.mutable_bool_val());
    default: return list(std::int32_t{}, stored.cast(Int32), *out.mutable_int_val());
  }
}

void encodeTensor(const Constant& constant, tf::Tensor& out) {
  out.set_dtype(static_cast<tf::DataType>(constant.dtype));
  encodeShape(constant.shape, *out.mutable_tensor_shape());
  if (constant.storedElements() < constant.shape.elements() && !constant.bytes.empty()) {
    listElements(constant, out);
  } else {
    out.set_tensor_content(copyOfBytes(constant.bytes.view()));
  }
  out.mutable_string_val()->Assign(constant.strings.begin(), constant.strings.end());
}

struct Encoder {
  tf::Value& out;

  void operator()(std::monostate) const {}
  void operator()(bool value) const { out.set_b(value); }
  void operator()(std::int64_t value) const { out.set_i(value); }
  void operator()(float value) const { out.set_f(value); }
  void operator()(const std::string& value) const { out.set_s(value); }
  void operator()(DType value) const { out.set_type(static_cast<tf::DataType>(value)); }
  void operator()(const Shape& value) const { encodeShape(value, *out.mutable_shape()); }
  void operator()(const ConstantPtr& value) const { encodeTensor(*value, *out.mutable_tensor()); }
  void operator()(const FunctionName& value) const { out.mutable_func()->set_name(value.name); }
  template <class Item>
  void operator()(const std::vector<Item>& items) const {
    tf::Value::List& list = *out.mutable_list();
    for (const Item& item : items) append(item, list);
  }

  static void append(std::int64_t item, tf::Value::List& list) { list.add_i(item); }
  static void append(float item, tf::Value::List& list) { list.add_f(item); }
  static void append(const std::string& item, tf::Value::List& list) { list.add_s(item); }
  static void append(const Shape& item, tf::Value::List& list) {
    encodeShape(item, *list.add_shape());
  }
  static void append(DType item, tf::Value::List& list) {
    list.add_type(static_cast<tf::DataType>(item));
  }
  static void append(const FunctionName& item, tf::Value::List& list) {
    list.add_func()->set_name(item.name);
  }
};

}  // namespace

Shape decodeShape(const tf::Shape& shape) {
  if (shape.unknown_rank()) return {};
  return transformed(shape.dim(), [](auto& dim) { return std::max<Dim>(dim.size(), -1); });
}

void encodeShape(const Shape& shape, tf::Shape& out) {
  out.set_unknown_rank(!shape.hasRank());
  for (const Dim dim : withMinusOne(shape)) out.add_dim()->set_size(dim);
}

Attribute decodeAttribute(const std::string& name, tf::Value& value) {
  Attribute attribute{name, decodeValue(value)};
  if (!isPlain(value))
    attribute.spelling = std::make_shared<const std::string>(value.SerializeAsString());
  return attribute;
}

Attributes decodeAttributes(google::protobuf::RepeatedPtrField<tf::Attribute>& attributes) {
  std::vector<Attribute> items;
  items.reserve(attributes.size());
  for (tf::Attribute& attribute : attributes)
    items.push_back(decodeAttribute(attribute.key(), *attribute.mutable_value()));
  return Attributes(std::move(items));
}

Attributes decodeAttributes(tf::Node& node) {
  try {
    return decodeAttributes(*node.mutable_attr());
  } catch (const Error& error) {
    fail("node {}: {}", node.name(), error.what());
  }
}

void encodeAttribute(const Attribute& attribute, tf::Value& value) {
  if (!attribute.spelling) return std::visit(Encoder{value}, attribute.value);
  parseInto(value, *attribute.spelling);
  if (value.tensor().tensor_content() == kMovedContent)
    value.mutable_tensor()->set_tensor_content(
        copyOfBytes(std::get<ConstantPtr>(attribute.value)->bytes.view()));
}

}  // namespace grapnel
