#include "core/files/spliced_message.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <QUuid>

#include "kernels/error.h"

namespace grapnel {
namespace {

namespace protobuf = google::protobuf;

struct WireField {
  std::size_t lengthAt = 0;
  std::string_view content;
};

// Of the field that has this place within its content.
WireField wireFieldAround(std::string_view message, std::size_t place) {
  const auto streamFrom = [&](std::size_t at) {
    return protobuf::io::CodedInputStream(reinterpret_cast<const std::uint8_t*>(&message[at]),
                                          static_cast<int>(message.size() - at));
  };
  protobuf::io::CodedInputStream fields = streamFrom(0);
  std::size_t lengthAt = 0;
  std::size_t end = 0;
  while (end <= place) {
    const std::uint32_t tag = fields.ReadTag();
    lengthAt = fields.CurrentPosition();
    if (!protobuf::internal::WireFormatLite::SkipField(&fields, tag))
      fail("a stored message is damaged");
    end = fields.CurrentPosition();
  }
  std::uint32_t length = 0;
  if (!streamFrom(lengthAt).ReadVarint32(&length)) fail("a stored message is damaged");
  return {lengthAt, message.substr(end - length, length)};
}

std::string wireLength(std::uint64_t length) {
  std::string bytes(protobuf::io::CodedOutputStream::VarintSize64(length), 0);
  protobuf::io::CodedOutputStream::WriteVarint64ToArray(
      length, reinterpret_cast<std::uint8_t*>(bytes.data()));
  return bytes;
}

}  // namespace

SplicedMessage::SplicedMessage() : key_(QUuid::createUuid().toByteArray().toStdString()) {}

std::string SplicedMessage::markerFor(std::string_view bytes) {
  constexpr std::size_t kLargeField = 1 << 12;
  if (bytes.size() < kLargeField) return std::string(bytes);
  fields_.push_back(bytes);
  return key_ + std::to_string(fields_.size() - 1);
}

std::vector<std::string_view> SplicedMessage::partsOf(std::string_view serialized) {
  std::vector<std::string_view> parts;
  splice(serialized, parts);
  return parts;
}

std::size_t SplicedMessage::splice(std::string_view message, std::vector<std::string_view>& parts) {
  if (message.starts_with(key_))
    return parts.emplace_back(fields_.at(std::stoul(std::string(message.substr(key_.size())))))
        .size();
  std::size_t size = 0;
  for (std::size_t marker = message.find(key_); marker != std::string_view::npos;
       marker = message.find(key_)) {
    const WireField field = wireFieldAround(message, marker);
    parts.insert(parts.end(), {message.substr(0, field.lengthAt), ""});
    const std::size_t lengthPart = parts.size() - 1;
    const std::size_t length = splice(field.content, parts);
    parts[lengthPart] = lengths_.emplace_back(wireLength(length));
    size += field.lengthAt + parts[lengthPart].size() + length;
    message.remove_prefix(field.content.data() + field.content.size() - message.data());
  }
  return size + parts.emplace_back(message).size();
}

}  // namespace grapnel
