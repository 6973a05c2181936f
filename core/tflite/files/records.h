#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/graph/model.h"
#include "core/tflite/dialect.h"
#include "core/tflite/files/record.h"
#include "core/tflite/ops/ops.h"

// What is kept from a file so that it can be written back as it was, and the way to a model and
// back.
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

// A file may end with a ZIP archive of labels and the like, whose last record begins so.
constexpr std::string_view kArchiveEnd = "PK\x05\x06";

struct FileRecord : ModelSource {
  FileRecord() { format = &kFormat; }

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
  const bool isOwn = model.source && model.source->format == &kFormat;
  return isOwn ? static_cast<const FileRecord*>(model.source.get()) : nullptr;
}

// The entry of the metadata that holds `kBorderPermutation`: a line for each input and then each
// output of the first subgraph, with its new order of dimensions if it has one.
constexpr std::string_view kBorderMetadata = "grapnel_border_permutations";

// Each subgraph becomes a function. It has no types yet.
Model decodeModel(const FileRecord& file);

// The whole tree of a file, with all data inside it. `notes` gets a sentence for each part of the
// source that no longer holds.
Record encodeModel(const Model& model, std::vector<std::string>& notes);

// Where `isComputed`, an empty shape may stand for one that is not known.
TensorType typeOf(const Record& tensor, bool isComputed);
// Changes only what differs.
void setType(Record& tensor, const TensorType& type, const Shape& stored);

// `functions` has the name of each subgraph.
std::vector<Attribute> attributesOf(const Record& options,
                                    const std::vector<std::string>& functions);
Record optionsOf(const Node& node, const Table& table, const std::vector<std::string>& functions);

}  // namespace grapnel::tflite
