#pragma once

#include "core/formats/model_file.h"
#include "tests/support/data.h"

namespace grapnel::test {

// Of those that tests/data/write_tflite_models.py writes.
inline std::string liteFile(const std::string& name, const std::string& ending = ".tflite") {
  return dataFile("tflite/" + name + ending);
}

inline Model liteModel(const std::string& name) { return readModel(liteFile(name)); }

}  // namespace grapnel::test
