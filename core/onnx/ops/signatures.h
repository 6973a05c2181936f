#pragma once

#include "core/graph/op.h"

namespace grapnel::onnx {

struct Schema {
  int version = 0;
  Signature signature;
};

// From the schemas that are compiled in.
std::optional<Schema> findSchema(std::string_view domain, std::string_view name, int opset);
// In the default domain, at any version.
bool hasSchema(std::string_view name);

}  // namespace grapnel::onnx
