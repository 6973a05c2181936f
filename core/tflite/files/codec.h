#pragma once

#include <string>

#include "core/tflite/files/record.h"

namespace grapnel::tflite {

struct Decoded {
  Record root{"Model"};
  // Where the last thing that it refers to ends.
  std::size_t extent = 0;
  // A field that the schema lacks, and that is therefore lost; empty if there is none.
  std::string unknown;
};

// Nothing is read before FlatBuffers' verifier has passed it. The records refer to the bytes.
Decoded decode(const Bytes& file);
// The data of each buffer is aligned for SIMD.
Bytes encode(const Record& root);

constexpr std::size_t kAlignment = 16;

}  // namespace grapnel::tflite
