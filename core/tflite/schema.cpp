#include "core/tflite/schema.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <stdexcept>

#include "core/graph/words.h"

namespace grapnel::tflite {

// resources/ops/tflite.txt, whose form generate_tflite.py describes.
extern const std::string_view kSchema;

namespace {

// Gives what follows the mark, and leaves `text` with what comes before.
std::string_view takeAfter(std::string_view& text, char mark) {
  const std::size_t place = text.find(mark);
  if (place == std::string_view::npos) return "";
  const std::string_view tail = text.substr(place + 1);
  text = text.substr(0, place);
  return tail;
}

DType scalarNamed(std::string_view name) {
  using enum DType;
  static const std::map<std::string_view, DType> kScalars = {
      {"bool", Bool},  {"i8", Int8},   {"u8", UInt8},   {"u16", UInt16}, {"i32", Int32},
      {"u32", UInt32}, {"i64", Int64}, {"u64", UInt64}, {"f32", Float32}};
  const auto found = kScalars.find(name);
  return found == kScalars.end() ? Unknown : found->second;
}

Field parseField(std::string_view word) {
  using enum Field::Form;
  Field field{.target = takeAfter(word, '@')};
  const std::string_view usual = takeAfter(word, '=');
  std::from_chars(usual.data(), usual.data() + usual.size(), field.usual);
  std::string_view type = takeAfter(word, ':');
  field.name = word;
  if (type.empty()) return field;
  const char bracket = type.front();
  if (bracket == '[' || bracket == '<') type = type.substr(1, type.size() - 2);
  field.scalar = scalarNamed(type);
  if (field.scalar != DType::Unknown) {
    field.form = bracket == '[' ? Scalars : Scalar;
  } else if (type == "string") {
    field.form = String;
  } else {
    field.form = bracket == '[' ? Tables : (bracket == '<' ? Union : Table);
    field.target = type;
  }
  return field;
}

struct Definitions {
  std::map<std::string_view, Table> tables;
  std::map<std::string_view, std::vector<std::string_view>> enums;
};

const Definitions& definitions() {
  static const Definitions kAll = [] {
    Definitions all;
    for (std::string_view rest = kSchema; !rest.empty();) {
      std::string_view kind = rest;
      rest = takeAfter(kind, '\n');
      std::string_view name = takeAfter(kind, ' ');
      const std::string_view words = takeAfter(name, ' ');
      if (kind == "table") all.tables[name].name = name;
      forEachWord(words, [&](std::string_view word) {
        kind == "table" ? all.tables[name].fields.push_back(parseField(word))
                        : all.enums[name].push_back(word);
      });
    }
    return all;
  }();
  return kAll;
}

// In the order of TFLite's numbers.
constexpr DType kTypes[] = {
    DType::Float32, DType::Float16,    DType::Int32,     DType::UInt8,     DType::Int64,
    DType::String,  DType::Bool,       DType::Int16,     DType::Complex64, DType::Int8,
    DType::Float64, DType::Complex128, DType::UInt64,    DType::Resource,  DType::Variant,
    DType::UInt32,  DType::UInt16,     DType::Int4,      DType::BFloat16,  DType::Int2,
    DType::UInt4,   DType::Float8E4M3, DType::Float8E5M2};

}  // namespace

int Table::slotOf(std::string_view field) const {
  const auto found = std::ranges::find(fields, field, &Field::name);
  if (found == fields.end()) throw std::logic_error("TFLite's schema has no such field");
  return static_cast<int>(found - fields.begin());
}

const Table& tableNamed(std::string_view name) { return definitions().tables.at(name); }

std::string_view itemOf(std::string_view enumeration, std::int64_t number) {
  const std::vector<std::string_view>& items = definitions().enums.at(enumeration);
  return number >= 0 && number < std::ssize(items) ? items[number] : "";
}

int numberOf(std::string_view enumeration, std::string_view item) {
  const std::vector<std::string_view>& items = definitions().enums.at(enumeration);
  const auto found = std::ranges::find(items, item);
  return found == items.end() ? -1 : static_cast<int>(found - items.begin());
}

DType typeNumbered(std::int64_t number) {
  return number >= 0 && number < std::ssize(kTypes) ? kTypes[number] : DType::Unknown;
}

int numberOf(DType dtype) {
  const auto* found = std::ranges::find(kTypes, dtype);
  return found == std::end(kTypes) ? -1 : static_cast<int>(found - kTypes);
}

}  // namespace grapnel::tflite
