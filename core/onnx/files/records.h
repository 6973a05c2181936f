// What is kept from a file so that it can be written back as it was, and the way to a model and
// back.
#pragma once

#include <map>

#include "core/graph/model.h"
#include "core/onnx/dialect.h"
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
  FileRecord() { format = &kFormat; }

  // Each graph is without its nodes and initializers.
  pb::Model shell;
  std::map<std::string, pb::Graph> bodies;
  // For each function that was made for a call, its place among the file's own.
  std::map<std::string, int> templates;
};

// Takes the nodes and the initializers out of the record's shell.
Model decodeModel(FileRecord& record, SourceFiles& files);

// A tensor of the message whose bytes are yet to be put into it, or beside it.
struct PendingTensor {
  pb::Tensor* message;
  ConstantPtr value;
  // Engines look for external data only in initializers.
  bool isInitializer;
};

// Puts the model's graphs into a copy of the record's shell. One that is `unchanged` keeps even
// what is stale or illegal.
std::vector<PendingTensor> encodeGraphs(const Model& model, const FileRecord& record,
                                        bool unchanged, pb::Model& message);

}  // namespace grapnel::onnx
