// What is kept from a file so that it can be written back as it was.
#pragma once

#include <map>
#include <set>

#include "core/graph/model.h"
#include "core/onnx/files/onnx.pb.h"

namespace grapnel::onnx {

// Before this version of the format, each initializer is an input too.
constexpr int kFirstWithPlainWeights = 4;

struct NodeRecord : NodeSource {
  // The serialized message, without inputs, outputs and attributes.
  std::string otherFields;
  // How many inputs the file lists. A call gets one for each argument of its function.
  int inputs = 0;
};

struct FileRecord : ModelSource {
  // Each graph is without its nodes and initializers.
  pb::Model shell;
  std::map<std::string, pb::Graph> bodies;
  // For each function that was made for a call, its place among the file's own.
  std::map<std::string, int> templates;
};

}  // namespace grapnel::onnx
