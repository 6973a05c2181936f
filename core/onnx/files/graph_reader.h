#pragma once

#include "core/onnx/files/records.h"

namespace grapnel::onnx {

// Takes the nodes and the initializers out of the record's shell.
Model decodeModel(FileRecord& record, SourceFiles& files);

}  // namespace grapnel::onnx
