#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/graph/constant.h"
#include "core/graph/names.h"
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
  std::int64_t integer(AttributeName field) const;
  const Bytes& bytes(AttributeName field) const;
  std::string text(AttributeName field) const { return std::string(bytes(field).view()); }
  Dims integers(AttributeName field) const;
  std::vector<float> reals(AttributeName field) const;
  const std::vector<Record>& children(AttributeName field) const;
  const Record* child(AttributeName field) const;

  Record& set(AttributeName field, Value value);
  // Fails on a value that the field cannot hold.
  Record& setIntegers(AttributeName field, const Dims& values);
  Record& setReals(AttributeName field, const std::vector<float>& values);
  Record& setChild(AttributeName field, Record child);
  std::vector<Record>& editChildren(AttributeName field);

 private:
  const Value& find(AttributeName field) const { return values_[table_->slotOf(field)]; }

  const Table* table_;
  std::vector<Value> values_;
};

struct Decoded {
  Record root{"Model"};
  // Where the last thing that it refers to ends.
  std::size_t extent = 0;
  // A field that the schema lacks, and that is therefore lost; empty if there is none.
  std::string unknown;
};

// Nothing is read before FlatBuffers' verifier has passed it. The records refer to the bytes.
Decoded decode(const Bytes& file);
// The file in parts, among which large weights are not copied. The data of each buffer is aligned
// for SIMD.
std::vector<Bytes> encode(const Record& root);

constexpr std::size_t kAlignment = 16;

}  // namespace grapnel::tflite
