#include "core/tensorflow/files/meta_graph.h"

#include <fmt/ranges.h>
#include <google/protobuf/unknown_field_set.h>

#include <algorithm>

#include "core/analysis/state.h"
#include "core/analysis/summary.h"
#include "core/files/messages.h"
#include "core/graph/tensor_name.h"
#include "core/tensorflow/files/attribute_codec.h"
#include "kernels/error.h"
#include "names/tensorflow.h"

namespace grapnel {
namespace {

namespace pb = google::protobuf;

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

void describe(const TensorType& type, tf::TensorInfo& info) {
  info.set_dtype(static_cast<tf::DataType>(type.dtype));
  info.clear_tensor_shape();
  encodeShape(type.shape, *info.mutable_tensor_shape());
}

void pointAt(const Graph& graph, Port port, tf::TensorInfo& info) {
  info.set_name(fmt::format("{}:{}", graph[port.node].name, port.index));
  describe(graph.typeOf(port), info);
}

void addEntry(const Graph& graph, Port port, const std::string& key,
              pb::RepeatedPtrField<tf::Signature::Entry>& entries) {
  tf::Signature::Entry& entry = *entries.Add();
  entry.set_key(key);
  pointAt(graph, port, *entry.mutable_value());
}

bool isInternal(const tf::MetaGraph::NamedSignature& signature) {
  return signature.key().starts_with("__saved_model");
}

class Updater {
 public:
  Updater(const Graph& original, const Graph& current)
      : original_(original), current_(current), before_(original), now_(current) {}

  bool isGone(const std::string& name) const { return before_.find(name) && !now_.find(name); }
  bool isGone(const tf::TensorInfo& info) const {
    return std::ranges::any_of(tensorNames(info),
                               [&](const std::string& name) { return isGone(name); });
  }

  // Where the user has cut the graph, fixed an input, or edited the borders.
  void follow(const std::vector<ModelSignature::Tensor>& wanted,
              pb::RepeatedPtrField<tf::Signature::Entry>& entries) const {
    eraseIf(entries, [&](const tf::Signature::Entry& entry) {
      return before_.find(entry.value().name()) &&
             std::ranges::count(wanted, entry.key(), &ModelSignature::Tensor::key) == 0;
    });
    for (const auto& [key, port] : wanted) {
      if (!current_.find(port.node)) continue;
      const auto entry = std::ranges::find(entries, key, &tf::Signature::Entry::key);
      if (entry == entries.end()) {
        addEntry(current_, port, key, entries);
      } else if (const auto old = before_.find(entry->value().name());
                 old && (now_.find(entry->value().name()) != port ||
                         isRetyped(original_.typeOf(*old), current_.typeOf(port)))) {
        pointAt(current_, port, *entry->mutable_value());
      }
    }
  }

  // Passes take no heed of an inner tensor that is fed only by a signature that was not read.
  bool feedsUnguardedTensor(const tf::Signature& signature) const {
    return std::ranges::any_of(signature.inputs(), [&](const tf::Signature::Entry& input) {
      const auto port = before_.find(input.value().name());
      return port && !isPlaceholder(original_[port->node]) && !isFed(original_, *port);
    });
  }

  void update(tf::Signature& signature) const {
    eraseIf(*signature.mutable_inputs(), [&](const tf::Signature::Entry& input) {
      const auto before = before_.find(input.value().name());
      const auto now = now_.find(input.value().name());
      return isGone(input.value()) || (before && now && current_[now->node].constant() &&
                                       isPlaceholder(original_[before->node]));
    });
    for (auto* entries : {signature.mutable_inputs(), signature.mutable_outputs()})
      for (tf::Signature::Entry& entry : *entries)
        if (const auto port = now_.find(entry.value().name());
            port && hasNewShape(*port, entry.value()))
          describe(current_.typeOf(*port), *entry.mutable_value());
  }

  // Says whether that has emptied it.
  bool update(tf::Collection& collection) const {
    const auto empties = [](auto* list, auto isStale) {
      return eraseIf(*list->mutable_value(), isStale) > 0 && list->value().empty();
    };
    if (collection.has_node_list())
      return empties(collection.mutable_node_list(),
                     [&](const std::string& name) { return isGone(name); });
    if (collection.has_bytes_list())
      return empties(collection.mutable_bytes_list(),
                     [&](const std::string& item) { return mentionsGone(item, 0); });
    return collection.has_any_list() &&
           empties(collection.mutable_any_list(),
                   [&](const pb::Any& item) { return mentionsGone(item.value(), 0); });
  }

 private:
  static bool isRetyped(const TensorType& old, const TensorType& now) {
    return old.dtype != now.dtype && old.dtype != DType::Unknown && now.dtype != DType::Unknown;
  }

  bool hasNewShape(Port port, const tf::TensorInfo& info) const {
    const Node& node = current_[port.node];
    const NodePtr& before = original_.find(node.id);
    return node.findAttribute(kBorderPermutation) ||
           (before &&
            before->attributeOr(attr::shape, Shape()) != node.attributeOr(attr::shape, Shape())) ||
           (before &&
            !compatible(decodeShape(info.tensor_shape()), node.output(port.index).shape) &&
            compatible(decodeShape(info.tensor_shape()), before->output(port.index).shape));
  }

  // Variables, queue runners and control-flow contexts are messages that name nodes at some depth.
  bool mentionsGone(const std::string& bytes, int depth) const {
    constexpr int kDeepest = 16;
    if (depth > 0 && isGone(bytes)) return true;
    pb::UnknownFieldSet fields;
    if (depth == kDeepest || !fields.ParseFromString(bytes)) return false;
    for (int i = 0; i < fields.field_count(); ++i)
      if (fields.field(i).type() == pb::UnknownField::TYPE_LENGTH_DELIMITED &&
          mentionsGone(std::string{fields.field(i).length_delimited()}, depth + 1))
        return true;
    return false;
  }

  const Graph& original_;
  const Graph& current_;
  NameIndex before_;
  NameIndex now_;
};

}  // namespace

void readReferences(const tf::MetaGraph& meta, const std::string& signature, Model& model) {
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
    if (isInternal(entry)) continue;
    model.signatureNames.push_back(entry.key());
    if (!signature.empty() && entry.key() != signature) continue;
    model.signatures.push_back(
        {entry.key(), readTensors(entry.value().inputs()), readTensors(entry.value().outputs())});
  }
  if (!signature.empty() && model.signatures.empty())
    fail("there is no signature named {}; the model has {}", signature,
         model.signatureNames.empty() ? "none"
                                      : fmt::format("{}", fmt::join(model.signatureNames, ", ")));
  std::ranges::sort(model.signatures, {}, [](const ModelSignature& read) {
    return std::pair(read.name != "serving_default", read.name);
  });

  for (Function& function : model.functions)
    function.exported = meta.object_graph_def().concrete_functions().contains(function.name);
}

void updateReferences(const Graph& original, const Model& model, tf::MetaGraph& meta) {
  const Updater updater(original, model.graph());
  for (auto& signature : *meta.mutable_signature_def()) {
    const auto wanted = std::ranges::find(model.signatures, signature.key(), &ModelSignature::name);
    if (wanted == model.signatures.end() || !signature.has_value()) continue;
    updater.follow(wanted->inputs, *signature.mutable_value()->mutable_inputs());
    updater.follow(wanted->outputs, *signature.mutable_value()->mutable_outputs());
  }
  eraseIf(*meta.mutable_signature_def(), [&](const tf::MetaGraph::NamedSignature& signature) {
    const bool wasRead =
        isInternal(signature) ||
        std::ranges::count(model.signatures, signature.key(), &ModelSignature::name) > 0;
    return (!wasRead && updater.feedsUnguardedTensor(signature.value())) ||
           std::ranges::any_of(signature.value().outputs(),
                               [&](const auto& output) { return updater.isGone(output.value()); });
  });
  for (auto& signature : *meta.mutable_signature_def())
    if (signature.has_value()) updater.update(*signature.mutable_value());

  // TensorFlow takes a collection that is present to have its op.
  auto& collections = *meta.mutable_collection_def();
  for (int i = collections.size() - 1; i >= 0; --i)
    if (collections[i].has_value() && updater.update(*collections[i].mutable_value()))
      collections.DeleteSubrange(i, 1);
  // TensorFlow 2's objects know their assets by position.
  if (!meta.has_object_graph_def())
    eraseIf(*meta.mutable_asset_file_def(),
            [&](const auto& asset) { return updater.isGone(asset.tensor_info()); });
  const tf::Saver& saver = meta.saver_def();
  if (updater.isGone(saver.restore_op_name()) || updater.isGone(saver.save_tensor_name()))
    meta.clear_saver_def();
}

void prepareForServing(const Model& model, tf::MetaGraph& meta) {
  if (meta.meta_info_def().tags().empty()) meta.mutable_meta_info_def()->add_tags("serve");
  if (!std::ranges::all_of(meta.signature_def(), isInternal)) return;
  auto& named = *meta.add_signature_def();
  named.set_key("serving_default");
  tf::Signature& signature = *named.mutable_value();
  signature.set_method_name("tensorflow/serving/predict");
  const Graph& graph = model.graph();
  const auto list = [&](const std::vector<Port>& ports, auto& entries) {
    for (const Port port : ports)
      if (!graph[port.node].outputs.empty()) addEntry(graph, port, graph.nameOf(port), entries);
  };
  list(modelInputs(model), *signature.mutable_inputs());
  list(modelOutputs(model), *signature.mutable_outputs());
}

}  // namespace grapnel
