#pragma once

#include "core/tflite/files/records.h"

namespace grapnel::tflite {

// Each subgraph becomes a function. It has no types yet.
Model decodeModel(const FileRecord& file);

// The whole tree of a file, with all data inside it. `notes` gets a sentence for each part of the
// source that no longer holds.
Record encodeModel(const Model& model, std::vector<std::string>& notes);

}  // namespace grapnel::tflite
