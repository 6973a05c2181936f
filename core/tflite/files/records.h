#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/graph/model.h"
#include "core/tflite/files/codec.h"
#include "core/tflite/ops/ops.h"

// What is kept from a file so that it can be written back as it was.
namespace grapnel::tflite {

struct TensorRecord {
  Record fields;
  Bytes data;
  // Its place in its subgraph.
  int index = 0;
  // Its name, made unique.
  std::string label;
};

struct NodeRecord : NodeSource {
  // One for each output. For a result, the one that it reads.
  std::vector<TensorRecord> tensors;
  std::vector<TensorRecord> intermediates;
  std::optional<Record> operation;
  std::int64_t version = 1;
};

inline const NodeRecord* recordOf(const Node& node) {
  return isTfLite(node) ? static_cast<const NodeRecord*>(node.source.get()) : nullptr;
}

struct FileRecord : ModelSource {
  Bytes file;
  Decoded decoded;
  // The ZIP archive at its end, if it has one.
  Bytes attachments;

  // These follow an offset to what lies after the FlatBuffer.
  Bytes bufferAt(std::int64_t index) const;
  Bytes customOptionsOf(const Record& operation) const;
};

// Null for a model that was converted, or built here.
inline const FileRecord* fileRecordOf(const Model& model) {
  const bool isOwn = model.source && isTfLite(*model.source->original[0].graph.nodes().back());
  return isOwn ? static_cast<const FileRecord*>(model.source.get()) : nullptr;
}

// The entry of the metadata that holds `kBorderPermutation`: a line for each input and then each
// output of the first subgraph, with its new order of dimensions if it has one.
constexpr std::string_view kBorderMetadata = "grapnel_border_permutations";

}  // namespace grapnel::tflite
