#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <ranges>

#include "core/graph/transformed.h"
#include "core/tflite/files/record.h"
#include "kernels/error.h"
#include "kernels/platform.h"
#include "names/tflite.h"

namespace grapnel::tflite {

namespace {

namespace fb = flatbuffers;
using Form = Field::Form;

constexpr const char* kIdentifier = "TFL3";

template <class Visitor>
void visitScalar(DType type, Visitor visit) {
  switch (type) {
    case DType::Float32: return visit(float{});
    case DType::Int8: return visit(std::int8_t{});
    case DType::Int32: return visit(std::int32_t{});
    case DType::UInt32: return visit(std::uint32_t{});
    case DType::Int64:
    case DType::UInt64: return visit(std::int64_t{});
    default: return visit(std::uint8_t{});
  }
}

fb::voffset_t offsetOf(int slot) {
  return fb::FieldIndexToOffset(static_cast<fb::voffset_t>(slot));
}

class Decoder {
 public:
  explicit Decoder(const Bytes& file)
      : file_(file),
        start_(reinterpret_cast<const std::uint8_t*>(file.data())),
        // Weights may lie past what a FlatBuffer can address.
        size_(std::min<std::size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1)),
        // Tables may be shared, but no file is meant to hold more than it has room for.
        verifier_(start_, size_, kDeepest, static_cast<fb::uoffset_t>(size_ / 4)) {}

  Decoded run() {
    result_.root = read(tableNamed("Model"), follow(start_));
    return std::move(result_);
  }

 private:
  static constexpr fb::uoffset_t kDeepest = 16;

  static void require(bool verified) {
    if (!verified) fail("this TFLite model is truncated or damaged");
  }

  void reach(const std::uint8_t* first, std::size_t count) {
    require(verifier_.Verify(static_cast<std::size_t>(first - start_), count));
    result_.extent = std::max(result_.extent, static_cast<std::size_t>(first - start_) + count);
  }

  const std::uint8_t* follow(const std::uint8_t* place) {
    const fb::uoffset_t offset = verifier_.VerifyOffset(static_cast<std::size_t>(place - start_));
    require(offset != 0);
    return place + offset;
  }

  Bytes items(const std::uint8_t* vector, std::size_t itemSize) {
    require(verifier_.VerifyVectorOrString(vector, itemSize));
    const std::size_t count = fb::ReadScalar<fb::uoffset_t>(vector) * itemSize;
    reach(vector, sizeof(fb::uoffset_t) + count);
    return file_.slice(static_cast<std::size_t>(vector - start_) + sizeof(fb::uoffset_t), count);
  }

  Record::Value scalar(const Field& field, const std::uint8_t* place) {
    Record::Value value;
    visitScalar(field.scalar, [&]<class T>(T number) {
      reach(place, sizeof(T));
      std::memcpy(&number, place, sizeof(T));
      value.emplace<std::conditional_t<std::is_integral_v<T>, std::int64_t, float>>(number);
    });
    return value;
  }

  std::vector<Record> tables(const Table& table, const std::uint8_t* vector) {
    const Bytes offsets = items(vector, sizeof(fb::uoffset_t));
    std::vector<Record> records;
    for (std::size_t at = 0; at < offsets.size(); at += sizeof(fb::uoffset_t))
      records.push_back(read(table, follow(vector + sizeof(fb::uoffset_t) + at)));
    return records;
  }

  Record::Value member(const Record& owner, int slot, const std::uint8_t* place) {
    const std::vector<Field>& fields = owner.table().fields;
    const std::int64_t number = owner.integer(fields[slot - 1].name);
    if (number == 0) return {};
    if (const std::string_view name = itemOf(fields[slot].target, number); !name.empty())
      return std::vector{read(tableNamed(name), follow(place))};
    result_.unknown = fmt::format("number {} of {}", number, fields[slot].target);
    return {};
  }

  Record::Value value(const Record& owner, int slot, const std::uint8_t* place) {
    switch (const Field& field = owner.table().fields[slot]; field.form) {
      case Form::Scalar: return scalar(field, place);
      case Form::String: return items(follow(place), 1);
      case Form::Scalars: return items(follow(place), byteSize(field.scalar));
      case Form::Table: return std::vector{read(tableNamed(field.target), follow(place))};
      case Form::Tables: return tables(tableNamed(field.target), follow(place));
      case Form::Union: return member(owner, slot, place);
      default: return {};
    }
  }

  Record read(const Table& table, const std::uint8_t* place) {
    const auto& flat = *reinterpret_cast<const fb::Table*>(place);
    require(flat.VerifyTableStart(verifier_));
    const auto length = fb::ReadScalar<fb::voffset_t>(flat.GetVTable());
    reach(flat.GetVTable(), length);
    reach(place, sizeof(fb::soffset_t));
    Record record(table);
    for (int slot = 0; slot < length / 2 - 2; ++slot) {
      const std::uint8_t* field = flat.GetAddressOf(offsetOf(slot));
      if (!field) continue;
      if (slot >= std::ssize(table.fields)) {
        result_.unknown = fmt::format("field {} of {}", slot, table.name);
        break;
      }
      record.slot(slot) = value(record, slot, field);
    }
    verifier_.EndTable();
    return record;
  }

  const Bytes& file_;
  const std::uint8_t* start_;
  std::size_t size_;
  fb::Verifier verifier_;
  Decoded result_;
};

bool isLargeData(const Bytes& bytes, const Field& field) {
  constexpr std::size_t kLargeData = 1 << 14;
  return field.name == attr::data && bytes.size() >= kLargeData;
}

// So much that the builder seldom has to move, which would bring its gaps into memory.
std::size_t roomFor(const Record& root) {
  constexpr std::size_t kForTables = 16 << 20;
  std::size_t room = kForTables;
  for (const Record& buffer : root.children(attr::buffers)) room += buffer.bytes(attr::data).size();
  return std::min<std::size_t>(room, FLATBUFFERS_MAX_BUFFER_SIZE / kAlignment * kAlignment);
}

// It leaves a gap for the data of a large buffer, which nothing touches and so takes no memory.
class Encoder {
 public:
  explicit Encoder(std::size_t room) : builder_(room) {}

  std::vector<Bytes> run(const Record& root) {
    builder_.Finish(fb::Offset<void>(write(root)), kIdentifier);
    const auto buffer = std::make_shared<fb::DetachedBuffer>(builder_.Release());
    const Bytes file({reinterpret_cast<const char*>(buffer->data()), buffer->size()}, buffer);
    std::vector<Bytes> parts;
    std::size_t done = 0;
    for (const auto& [fromEnd, data] : gaps_ | std::views::reverse) {
      const std::size_t start = file.size() - fromEnd + sizeof(fb::uoffset_t);
      parts.insert(parts.end(), {file.slice(done, start - done), data});
      done = start + data.size();
    }
    parts.push_back(file.slice(done, file.size()));
    return parts;
  }

 private:
  void makeRoom(std::size_t bytes) const {
    constexpr std::size_t kSlack = 1 << 16;
    if (builder_.GetSize() + bytes + kSlack > FLATBUFFERS_MAX_BUFFER_SIZE)
      fail("apart from its weights, the model passes the 2 GB that a FlatBuffer can hold");
  }

  // What the source shared stays shared.
  fb::uoffset_t items(const Bytes& bytes, const Field& field) {
    const auto [known, isNew] = written_.try_emplace({bytes.data(), bytes.size(), &field});
    if (!isNew) return known->second;
    makeRoom(bytes.size());
    if (field.form == Form::String)
      return known->second = builder_.CreateString(bytes.data(), bytes.size()).o;
    const std::size_t size = byteSize(field.scalar);
    builder_.ForceVectorAlignment(bytes.size(), 1, field.name == attr::data ? kAlignment : size);
    std::uint8_t* place = nullptr;
    known->second = builder_.CreateUninitializedVector(bytes.size(), 1, &place);
    if (isLargeData(bytes, field)) {
      gaps_.emplace_back(known->second, bytes);
      platform::discardPages(reinterpret_cast<char*>(place), bytes.size());
    } else {
      std::ranges::copy(bytes.view(), place);
    }
    // Its length counts items, not bytes.
    fb::WriteScalar(builder_.GetCurrentBufferPointer(),
                    static_cast<fb::uoffset_t>(bytes.size() / size));
    return known->second;
  }

  // Zero for what lies in the table itself.
  fb::uoffset_t writeOutside(const Record::Value& value, const Field& field) {
    if (const auto* bytes = std::get_if<Bytes>(&value)) return items(*bytes, field);
    const auto* records = std::get_if<std::vector<Record>>(&value);
    if (!records) return 0;
    if (field.form != Form::Tables) return write(records->at(0));
    const auto offsets = transformed(
        *records, [&](const Record& record) { return fb::Offset<void>(write(record)); });
    makeRoom(offsets.size() * sizeof(fb::uoffset_t));
    return builder_.CreateVector(offsets).o;
  }

  void writeScalar(int slot, const Record::Value& value, const Field& field) {
    if (const auto* real = std::get_if<float>(&value))
      builder_.TrackField(offsetOf(slot), builder_.PushElement(*real));
    if (const auto* number = std::get_if<std::int64_t>(&value))
      visitScalar(field.scalar, [&]<class T>(T) {
        builder_.AddElement(offsetOf(slot), static_cast<T>(*number), static_cast<T>(field.usual));
      });
  }

  fb::uoffset_t write(const Record& record) {
    const std::vector<Field>& fields = record.table().fields;
    std::vector<fb::uoffset_t> outside(fields.size());
    for (int slot = 0; slot < std::ssize(fields); ++slot)
      outside[slot] = writeOutside(record.slot(slot), fields[slot]);
    makeRoom(0);
    const fb::uoffset_t start = builder_.StartTable();
    for (int slot = 0; slot < std::ssize(fields); ++slot) {
      builder_.AddOffset(offsetOf(slot), fb::Offset<void>(outside[slot]));
      writeScalar(slot, record.slot(slot), fields[slot]);
    }
    return builder_.EndTable(start);
  }

  fb::FlatBufferBuilder builder_;
  std::vector<std::pair<fb::uoffset_t, Bytes>> gaps_;
  std::map<std::tuple<const char*, std::size_t, const Field*>, fb::uoffset_t> written_;
};

}  // namespace

Decoded decode(const Bytes& file) { return Decoder(file).run(); }

std::vector<Bytes> encode(const Record& root) { return Encoder(roomFor(root)).run(root); }

}  // namespace grapnel::tflite
