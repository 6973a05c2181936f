#pragma once

#include <algorithm>

namespace grapnel {

// std::erase_if, for a repeated field of a message.
template <class Field, class Predicate>
void eraseIf(Field& field, Predicate unwanted) {
  field.erase(std::remove_if(field.begin(), field.end(), unwanted), field.end());
}

}  // namespace grapnel
