#pragma once

#include "core/tflite/files/records.h"

namespace grapnel::tflite {

// Each subgraph becomes a function. It has no types yet.
Model decodeModel(const FileRecord& file);

}  // namespace grapnel::tflite
