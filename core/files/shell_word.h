#pragma once

#include <string>

namespace grapnel {

// Quoted, if a shell would not take it as it is.
std::string shellWord(const std::string& word);

}  // namespace grapnel
