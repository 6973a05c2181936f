#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/graph/bytes.h"
#include "core/tflite/schema.h"
#include "kernels/tensor.h"

namespace grapnel::tflite {

// One table of a file, with all that lies below it.
class Record {
 public:
  // A string and a vector of scalars are Bytes. A lone table is a list of one.
  using Value = std::variant<std::monostate, std::int64_t, float, Bytes, std::vector<Record>>;

  explicit Record(const Table& table) : table_(&table), values_(table.fields.size()) {}
  explicit Record(std::string_view table) : Record(tableNamed(table)) {}

  const Table& table() const { return *table_; }
  Value& slot(int index) { return values_[index]; }
  const Value& slot(int index) const { return values_[index]; }

  // A field that is left out has its default, or is empty.
  std::int64_t integer(std::string_view field) const;
  const Bytes& bytes(std::string_view field) const;
  std::string text(std::string_view field) const { return std::string(bytes(field).view()); }
  Dims integers(std::string_view field) const;
  std::vector<float> reals(std::string_view field) const;
  const std::vector<Record>& children(std::string_view field) const;
  const Record* child(std::string_view field) const;

  Record& set(std::string_view field, Value value);
  // Fails on a value that the field cannot hold.
  Record& setIntegers(std::string_view field, const Dims& values);
  Record& setReals(std::string_view field, const std::vector<float>& values);
  Record& setChild(std::string_view field, Record child);
  std::vector<Record>& editChildren(std::string_view field);

 private:
  const Value& find(std::string_view field) const { return values_[table_->slotOf(field)]; }

  const Table* table_;
  std::vector<Value> values_;
};

}  // namespace grapnel::tflite
