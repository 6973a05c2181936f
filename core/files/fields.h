#pragma once

#include <algorithm>

namespace grapnel {

// std::erase_if, for a repeated field of a message.
template <class Field, class Predicate>
int eraseIf(Field& field, Predicate unwanted) {
  const int before = field.size();
  field.erase(std::remove_if(field.begin(), field.end(), unwanted), field.end());
  return before - field.size();
}

}  // namespace grapnel
