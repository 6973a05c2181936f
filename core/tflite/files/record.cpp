#include "core/tflite/files/record.h"

#include "core/graph/constant.h"
#include "kernels/error.h"

namespace grapnel::tflite {

namespace {

template <class T>
const T& valueOr(const Record::Value& value) {
  static const T kEmpty{};
  const T* held = std::get_if<T>(&value);
  return held ? *held : kEmpty;
}

// The file need not have aligned them.
template <class T>
std::vector<T> itemsOf(const Bytes& bytes, DType stored, DType wanted) {
  const auto count = static_cast<Dim>(bytes.size() / byteSize(stored));
  const Tensor items = Constant{stored, {count}, bytes}.dense().cast(wanted);
  return {items.data<T>(), items.data<T>() + count};
}

}  // namespace

std::int64_t Record::integer(AttributeName field) const {
  const int index = table_->slotOf(field);
  const auto* held = std::get_if<std::int64_t>(&values_[index]);
  return held ? *held : table_->fields[index].usual;
}

const Bytes& Record::bytes(AttributeName field) const { return valueOr<Bytes>(find(field)); }

Dims Record::integers(AttributeName field) const {
  return itemsOf<Dim>(bytes(field), table_->fields[table_->slotOf(field)].scalar, DType::Int64);
}

std::vector<float> Record::reals(AttributeName field) const {
  return itemsOf<float>(bytes(field), DType::Float32, DType::Float32);
}

const std::vector<Record>& Record::children(AttributeName field) const {
  return valueOr<std::vector<Record>>(find(field));
}

const Record* Record::child(AttributeName field) const {
  return children(field).empty() ? nullptr : &children(field).front();
}

Record& Record::set(AttributeName field, Value value) {
  values_[table_->slotOf(field)] = std::move(value);
  return *this;
}

Record& Record::setIntegers(AttributeName field, const Dims& values) {
  const DType scalar = table_->fields[table_->slotOf(field)].scalar;
  set(field, Constant::ofInts(values, {std::ssize(values)}, scalar)->bytes);
  if (integers(field) != values) fail("the {} {} is too large for TFLite", field, toString(values));
  return *this;
}

Record& Record::setReals(AttributeName field, const std::vector<float>& values) {
  const auto* first = reinterpret_cast<const char*>(values.data());
  return set(field, Bytes(std::string(first, first + values.size() * sizeof(float))));
}

Record& Record::setChild(AttributeName field, Record child) {
  const int index = table_->slotOf(field);
  if (const Field& declared = table_->fields[index]; declared.form == Field::Form::Union)
    values_[index - 1] = std::int64_t{numberOf(declared.target, child.table().name)};
  return set(field, std::vector{std::move(child)});
}

std::vector<Record>& Record::editChildren(AttributeName field) {
  Value& value = values_[table_->slotOf(field)];
  if (!std::holds_alternative<std::vector<Record>>(value)) value = std::vector<Record>();
  return std::get<std::vector<Record>>(value);
}

}  // namespace grapnel::tflite
