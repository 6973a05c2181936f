#include <fmt/format.h>

#include <algorithm>

#include "core/analysis/state.h"
#include "core/files/messages.h"
#include "core/graph/tensor_name.h"
#include "core/ops/inference.h"
#include "core/tensorflow/files/attribute_codec.h"
#include "core/tensorflow/files/meta_graph.h"
#include "core/tensorflow/files/records.h"
#include "names/tensorflow.h"

namespace grapnel {
namespace {

using Names = std::vector<std::string>;

constexpr char kInitSignature[] = "__saved_model_init_op";
constexpr char kMainOp[] = "saved_model_main_op";
constexpr char kInitAllTables[] = "init_all_tables";

const tf::Collection& collection(const tf::MetaGraph& meta, std::string_view key) {
  const auto found =
      std::ranges::find(meta.collection_def(), key, &tf::MetaGraph::NamedCollection::key);
  return found == meta.collection_def().end() ? tf::Collection::default_instance() : found->value();
}

Names nodesIn(const tf::MetaGraph& meta, std::string_view key) {
  const auto& names = collection(meta, key).node_list().value();
  return {names.begin(), names.end()};
}

Names outputsOfSignature(const tf::MetaGraph& meta, std::string_view key) {
  Names names;
  for (const auto& signature : meta.signature_def())
    if (signature.key() == key)
      for (const auto& output : signature.value().outputs()) names.push_back(output.value().name());
  return names;
}

// A loader runs the first of these that the file has.
Names mainOpOf(const tf::MetaGraph& meta) {
  for (const Names& names : {outputsOfSignature(meta, kInitSignature), nodesIn(meta, kMainOp),
                             nodesIn(meta, "legacy_init_op")})
    if (!names.empty()) return names;
  return {};
}

// With no main op, it is the user's program that runs these.
Names tableInitializersOf(const tf::MetaGraph& meta, const Graph& graph) {
  Names names = nodesIn(meta, "table_initializer");
  for (const Node* node : graph.nodes()) {
    const bool fills = node->op->name.starts_with("InitializeTable") ||
                       node->op->name.starts_with("LookupTableImport");
    if (node->name == kInitAllTables || (fills && graph.uses(node->id).empty()))
      names.push_back(node->name);
  }
  return names;
}

std::vector<tf::MetaGraph::Asset> assetsOf(const tf::MetaGraph& meta) {
  std::vector assets(meta.asset_file_def().begin(), meta.asset_file_def().end());
  if (assets.empty())
    for (const auto& packed : collection(meta, "saved_model_assets").any_list().value())
      parseInto(assets.emplace_back(), packed.value());
  return assets;
}

// Callers may feed any shape that a signature allows, whatever the graph would compute there.
Shape shapeFed(const tf::MetaGraph& meta, const Graph& graph, Port fed) {
  Shape shape = withoutSymbols(graph.typeOf(fed).shape);
  for (const auto& signature : meta.signature_def())
    for (const auto& input : signature.value().inputs())
      if (const TensorName name = parseTensorName(input.value().name());
          name.node == graph[fed.node].name && name.index == fed.index &&
          input.value().has_tensor_shape())
        shape = either(shape, decodeShape(input.value().tensor_shape()));
  return shape;
}

void addFeedPoint(const tf::MetaGraph& meta, Model& model, Port fed) {
  Graph& graph = model.functions[0].graph;
  const Uses uses = graph.uses(fed.node);
  Node point{.id = model.nextId++,
             .name = fmt::format("{} (fed)", graph.nameOf(fed)),
             .op = &feedPointOp(),
             .inputs = {fed},
             .attributes = {{attr::dtype, graph.typeOf(fed).dtype},
                            {attr::shape, shapeFed(meta, graph, fed)}},
             .source = std::make_shared<NodeRecord>(NodeRecord{.fed = fed})};
  point.outputs = inferOutputs(graph, point);
  const Port behind = graph.put(std::move(point));
  for (const Use& use : uses) {
    const auto& declared = graph[use.consumer].op->signature.inputs;
    const bool takesReference = use.input == 0 && !declared.empty() && declared[0].isReference;
    if (use.output == fed.index && !takesReference)
      graph.change(use.consumer, [&](Node& reader) { reader.inputs[use.input] = behind; });
  }
}

}  // namespace

void readLoading(const tf::MetaGraph& meta, Model& model) {
  // A plain GraphDef names nothing, and is spared the index.
  std::optional<NameIndex> names;
  const auto pin = [&](const std::string& name) -> std::optional<NodeId> {
    if (name.empty()) return std::nullopt;
    if (!names) names.emplace(model.graph());
    const std::optional<Port> port = names->find(name);
    if (!port) return std::nullopt;
    return model.functions[0].pinned.emplace_back(port->node);
  };
  Loading& loading = model.loading;
  loading.hasObjects = meta.has_object_graph_def();
  loading.restore = pin(meta.saver_def().restore_op_name());
  for (const std::string& name :
       {meta.saver_def().filename_tensor_name(), meta.saver_def().save_tensor_name()})
    if (const auto node = pin(name)) loading.saving.push_back(*node);
  for (const std::string& name : outputsOfSignature(meta, "__saved_model_train_op")) pin(name);

  const Names mainOp = mainOpOf(meta);
  for (const std::string& name : mainOp.empty() ? tableInitializersOf(meta, model.graph()) : mainOp)
    if (const auto node = pin(name)) loading.initializers.push_back(*node);
  for (const tf::MetaGraph::Asset& asset : assetsOf(meta))
    if (const auto node = pin(asset.tensor_info().name()))
      loading.assets.push_back({*node, asset.filename()});
}

void addFeedPoints(const tf::MetaGraph& meta, Model& model) {
  std::set<Port> fed;
  for (const ModelSignature& signature : model.signatures)
    for (const ModelSignature::Tensor& input : signature.inputs) fed.insert(input.port);
  for (const Port port : fed)
    if (!isPlaceholder(model.graph()[port.node]) &&
        model.graph().typeOf(port).dtype != DType::Resource)
      addFeedPoint(meta, model, port);
}

void announceInitializers(const Model& model, bool asSavedModel, tf::MetaGraph& meta) {
  const Graph& graph = model.graph();
  const std::vector<NodeId> initializers = initializersOf(model);
  if (std::ranges::all_of(upstreamOf(graph, initializers),
                          [&](NodeId id) { return graph[id].is(op::NoOp); }))
    return;
  if (asSavedModel && !mainOpOf(meta).empty()) return;

  std::string name = kInitAllTables;
  if (!asSavedModel && graph.findByName(name)) return;
  while (graph.findByName(name)) name += "_1";
  tf::Node& group = *meta.mutable_graph_def()->add_node();
  group.set_name(name);
  group.set_op(std::string(op::NoOp));
  for (const NodeId id : initializers) group.add_input("^" + graph[id].name);
  if (!asSavedModel) return;
  auto& entry = *meta.add_collection_def();
  entry.set_key(kMainOp);
  entry.mutable_value()->mutable_node_list()->add_value(name);
}

void withdrawInitSignature(tf::MetaGraph& meta) {
  eraseIf(*meta.mutable_signature_def(),
          [](const auto& signature) { return signature.key() == kInitSignature; });
}

}  // namespace grapnel
