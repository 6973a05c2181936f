#pragma once

#include <algorithm>
#include <string>

namespace grapnel {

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
