#pragma once

#include <algorithm>
#include <string>

namespace google::protobuf {
class MessageLite;
}

namespace grapnel {

// Protobuf prints its own complaints, which Grapnel gives as errors instead.
void silenceProtobuf();

// For bytes that were kept from a file. Fails if they are no such message.
void parseInto(google::protobuf::MessageLite& message, const std::string& bytes);

// std::erase_if, for a repeated field of a message.
template <class Field, class Predicate>
int eraseIf(Field& field, Predicate unwanted) {
  const int before = field.size();
  field.erase(std::remove_if(field.begin(), field.end(), unwanted), field.end());
  return before - field.size();
}

// The bytes of a tensor whose elements a message lists as numbers, which may be wider: the element
// is then the first bytes of the little-endian number. A size of 0 takes all of them.
template <class Field>
std::string packElements(const Field& field, std::size_t elementSize) {
  std::string bytes;
  for (const auto& value : field)
    bytes.append(reinterpret_cast<const char*>(&value),
                 elementSize > 0 ? std::min(sizeof value, elementSize) : sizeof value);
  return bytes;
}

}  // namespace grapnel
