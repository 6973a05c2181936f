#pragma once

#include <string>
#include <vector>

#include "core/tflite/files/records.h"

namespace grapnel::tflite {

// The whole tree of a file, with all data inside it. `notes` gets a sentence for each part of the
// source that no longer holds.
Record encodeModel(const Model& model, std::vector<std::string>& notes);

}  // namespace grapnel::tflite
