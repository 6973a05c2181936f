#pragma once

#include <string>
#include <string_view>

namespace grapnel {

// One quoted field, which a spreadsheet takes for text even if it starts like a formula.
inline std::string csvText(std::string_view text) {
  std::string field = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

}  // namespace grapnel
