#pragma once

#include <string>

namespace grapnel::test {

// The path of a file in tests/data.
inline std::string dataFile(const std::string& name) { return GRAPNEL_TESTS "/data/" + name; }

}  // namespace grapnel::test
