#pragma once

#include <QString>

#include "core/engines/engine.h"

namespace grapnel::test {

// `./dev test` installs ONNX Runtime and LiteRT there.
inline std::string testPython() {
  return qEnvironmentVariable("GRAPNEL_TEST_PYTHON", GRAPNEL_TESTS "/../build/engines/bin/python")
      .toStdString();
}

inline Engine engineNamed(std::string_view name, std::string python = testPython()) {
  Engine engine{.python = std::move(python)};
  engine.choose(name);
  return engine;
}

}  // namespace grapnel::test
