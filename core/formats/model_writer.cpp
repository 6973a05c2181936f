#include <google/protobuf/text_format.h>

#include <algorithm>
#include <climits>

#include "core/formats/graph_codec.h"
#include "core/formats/model_file.h"
#include "core/formats/output_file.h"
#include "core/formats/source.h"
#include "core/graph/tensor_name.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

namespace pb = google::protobuf;

// The GraphDef version of TensorFlow 2.19, for models that were built here and not read.
constexpr int kProducer = 2129;

// TensorFlow refuses a collection that names a node which is gone.
void forgetRemovedNodes(const Model& model, tf::MetaGraph& meta) {
  const NameIndex names(model.graph());
  for (auto& collection : *meta.mutable_collection_def()) {
    if (!collection.value().has_node_list()) continue;
    auto& list = *collection.mutable_value()->mutable_node_list()->mutable_value();
    list.erase(
        std::remove_if(list.begin(), list.end(), [&](auto& name) { return !names.find(name); }),
        list.end());
  }
}

std::string asBinary(const pb::Message& message) {
  if (message.ByteSizeLong() > INT_MAX)
    fail("the result is over the 2 GB that a protocol buffer can hold");
  return message.SerializeAsString();
}

std::string asText(pb::Message& message) {
  const std::size_t size = message.ByteSizeLong();
  message.DiscardUnknownFields();
  if (message.ByteSizeLong() != size)
    fail(
        "the model has fields from a newer TensorFlow, which text would lose: write a .pb instead");
  std::string text;
  pb::TextFormat::PrintToString(message, &text);
  return text;
}

std::string serialize(const Model& model, std::string extension) {
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return std::tolower(c); });
  if (extension != ".pb" && extension != ".pbtxt" && extension != ".meta")
    fail("the name must end in .pb, .pbtxt or .meta, which picks the format");

  pb::ArenaOptions options;
  options.max_block_size = std::size_t{1} << 20;
  pb::Arena arena(options);
  auto& meta = *pb::Arena::CreateMessage<tf::MetaGraph>(&arena);
  if (model.source) {
    meta = model.source->shell.meta_graphs(model.source->metaGraph);
  } else {
    meta.mutable_graph_def()->mutable_versions()->set_producer(kProducer);
  }
  encodeGraph(model, *meta.mutable_graph_def());
  if (extension == ".pb") return asBinary(meta.graph_def());
  if (extension == ".pbtxt") return asText(*meta.mutable_graph_def());
  forgetRemovedNodes(model, meta);
  return asBinary(meta);
}

}  // namespace

void writeModel(const Model& model, const std::filesystem::path& path) {
  std::string bytes;
  try {
    bytes = serialize(model, path.extension().string());
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
  writeFile(path, {bytes});
}

}  // namespace grapnel
