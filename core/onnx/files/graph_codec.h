#pragma once

#include "core/onnx/files/records.h"

namespace grapnel::onnx {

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
