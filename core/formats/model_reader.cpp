#include <algorithm>

#include "core/analysis/model_inference.h"
#include "core/formats/container.h"
#include "core/formats/graph_codec.h"
#include "core/formats/model_file.h"
#include "core/graph/tensor_name.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

namespace fs = std::filesystem;

fs::path modelFileAt(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return path;
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"})
    if (fs::exists(path / name, ignored)) return path / name;
  fail("the folder holds no saved_model.pb");
}

int servingMetaGraph(const tf::SavedModel& message) {
  for (int i = 0; i < message.meta_graphs_size(); ++i)
    if (std::ranges::count(message.meta_graphs(i).meta_info_def().tags(), "serve") > 0) return i;
  return 0;
}

std::vector<std::string> tensorNames(const tf::TensorInfo& info) {
  const auto& sparse = info.coo_sparse();
  if (info.has_coo_sparse())
    return {sparse.indices_tensor_name(), sparse.values_tensor_name(),
            sparse.dense_shape_tensor_name()};
  if (!info.has_composite_tensor()) return {info.name()};
  std::vector<std::string> names;
  for (const tf::TensorInfo& component : info.composite_tensor().components())
    std::ranges::move(tensorNames(component), std::back_inserter(names));
  return names;
}

// Reads what a meta graph says about its nodes: the signatures, and which nodes it relies on.
void readReferences(const tf::MetaGraph& meta, Model& model) {
  const NameIndex names(model.graph());
  const auto pin = [&](const std::string& name) {
    const auto port = names.find(name);
    if (port) model.functions[0].pinned.push_back(port->node);
    return port;
  };
  const auto readTensors = [&](const auto& entries) {
    std::vector<ModelSignature::Tensor> tensors;
    for (const tf::Signature::Entry& entry : entries)
      for (const std::string& name : tensorNames(entry.value()))
        if (const auto port = pin(name)) tensors.push_back({entry.key(), *port});
    std::ranges::stable_sort(tensors, {}, &ModelSignature::Tensor::key);
    return tensors;
  };

  for (const auto& entry : meta.signature_def()) {
    ModelSignature signature{entry.key(), readTensors(entry.value().inputs()),
                             readTensors(entry.value().outputs())};
    if (!entry.key().starts_with("__saved_model")) model.signatures.push_back(std::move(signature));
  }
  std::ranges::sort(model.signatures, {}, [](const ModelSignature& signature) {
    return std::pair(signature.name != "serving_default", signature.name);
  });
  pin(meta.saver_def().filename_tensor_name());
  pin(meta.saver_def().save_tensor_name());
  pin(meta.saver_def().restore_op_name());
  for (const auto& asset : meta.asset_file_def()) pin(asset.tensor_info().name());
  for (Function& function : model.functions)
    function.exported = meta.object_graph_def().concrete_functions().contains(function.name);
}

Model read(const fs::path& path) {
  auto source = std::make_shared<ModelSource>();
  source->path = modelFileAt(path);

  google::protobuf::ArenaOptions options;
  options.max_block_size = std::size_t{1} << 20;
  google::protobuf::Arena arena(options);
  auto& message = *google::protobuf::Arena::CreateMessage<tf::SavedModel>(&arena);
  source->container = parseContainer(source->path, message);
  source->metaGraph = servingMetaGraph(message);

  tf::MetaGraph& meta = *message.mutable_meta_graphs(source->metaGraph);
  Model model = decodeGraph(*meta.mutable_graph_def());
  if (model.nextId == 0) fail("the graph is empty");
  if (source->container != Container::GraphDef) readReferences(meta, model);
  source->shell = message;
  model.source = std::move(source);
  return model;
}

}  // namespace

std::string_view toString(Container container) {
  if (container == Container::GraphDef) return "GraphDef";
  return container == Container::MetaGraph ? "MetaGraphDef" : "SavedModel";
}

Container containerOf(const Model& model) {
  return model.source ? model.source->container : Container::GraphDef;
}

Model readModel(const fs::path& path) {
  try {
    Model model = read(path);
    inferModel(model);
    return model;
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

}  // namespace grapnel
