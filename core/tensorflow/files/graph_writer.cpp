#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/files/messages.h"
#include "core/graph/tensor_name.h"
#include "core/tensorflow/files/attribute_codec.h"
#include "core/tensorflow/files/records.h"
#include "kernels/error.h"
#include "names/tensorflow.h"

namespace grapnel {
namespace {

// In the file, the readers of a feed point read the tensor that is fed.
Port inFile(const Graph& graph, Port port) {
  const Node& node = graph[port.node];
  if (!node.isFeedPoint()) return port;
  return node.source && graph.find(recordOf(node)->fed.node) ? recordOf(node)->fed
                                                             : node.inputs.at(0);
}

std::vector<std::string> spellInputs(const Graph& graph, const Node& node, bool inFunction) {
  std::vector<std::string> inputs;
  inputs.reserve(node.inputs.size() + node.controls.size());
  for (const Port input : node.inputs) {
    const Port port = inFile(graph, input);
    inputs.push_back(spellPort(graph[port.node], port.index, inFunction));
  }
  for (const NodeId control : node.controls)
    inputs.push_back("^" + graph[inFile(graph, {control, 0}).node].name);
  return node.source && recordOf(node)->usualInputs == inputs ? recordOf(node)->spelledInputs
                                                              : inputs;
}

void encodeNode(const Graph& graph, const Node& node, bool inFunction, tf::Node& out) {
  if (node.source) parseInto(out, recordOf(node)->otherFields);
  out.set_name(node.name);
  out.set_op(node.op->name);
  if (!node.device.empty()) out.set_device(node.device);
  for (std::string& input : spellInputs(graph, node, inFunction)) out.add_input(std::move(input));
  for (const Attribute& attribute : node.attributes.items()) {
    tf::Attribute& entry = *out.add_attr();
    entry.set_key(attribute.name);
    encodeAttribute(attribute, *entry.mutable_value());
  }
}

// Says whether there was one.
bool eraseAttribute(google::protobuf::RepeatedPtrField<tf::Attribute>& attributes,
                    AttributeName key) {
  return eraseIf(attributes,
                 [&](const tf::Attribute& attribute) { return attribute.key() == key; }) > 0;
}

// Of a copy whose arguments may have become values: what the original says of them no longer holds.
void describeCopy(const Function& copy, tf::Function& out) {
  tf::Op& signature = *out.mutable_signature();
  signature.set_name(copy.name);
  const auto retype = [&](NodeId id, tf::Op::Argument& argument) {
    const auto type = static_cast<tf::DataType>(copy.graph[id].dtype());
    if (type == argument.type()) return false;
    argument.set_type(type);
    argument.clear_handle_data();
    return true;
  };
  for (int i = 0; i < std::ssize(copy.results); ++i)
    retype(copy.results[i], *signature.mutable_output_arg(i));
  for (int i = 0; i < std::ssize(copy.arguments); ++i) {
    if (!retype(copy.arguments[i], *signature.mutable_input_arg(i))) continue;
    const auto isAbout = [&](const auto& entry) { return std::cmp_equal(entry.key(), i); };
    eraseIf(*out.mutable_arg_attr(), isAbout);
    eraseIf(*out.mutable_resource_arg_unique_id(), isAbout);
  }
  // By these attributes, Grappler would swap the copy for another function of the old signature,
  // and Python would pair it with the gradient of the original.
  eraseIf(*out.mutable_attr(), [](const tf::Attribute& attribute) {
    return attribute.key() == attr::_input_shapes || attribute.key().starts_with("api_") ||
           attribute.key().ends_with("ward_function_name");
  });
}

void forgetStaleShapes(const Function& function, tf::Function& out) {
  bool stale = false;
  for (tf::Function::ArgumentAttributes& entry : *out.mutable_arg_attr()) {
    const NodePtr argument = entry.key() < function.arguments.size()
                                 ? function.graph.find(function.arguments[entry.key()])
                                 : nullptr;
    if (!argument || !entry.has_value() || argument->attributes.find(attr::_output_shapes))
      continue;
    if (eraseAttribute(*entry.mutable_value()->mutable_attr(), attr::_output_shapes)) stale = true;
  }
  if (stale) eraseAttribute(*out.mutable_attr(), attr::_input_shapes);
}

void forgetRemovedEffects(const Function& function, tf::Function& out) {
  if (function.effects().size() == static_cast<std::size_t>(out.control_ret_size())) return;
  const NameIndex names(function.graph);
  eraseIf(*out.mutable_control_ret(), [&](const tf::TextEntry& effect) {
    if (names.find(effect.value())) return false;
    eraseIf(*out.mutable_signature()->mutable_control_output(),
            [&](const std::string& key) { return key == effect.key(); });
    return true;
  });
}

void encodeFunction(const Function& function, tf::Function& out) {
  forgetRemovedEffects(function, out);
  forgetStaleShapes(function, out);
  const Graph& graph = function.graph;
  for (const Node* node : graph.nodes()) {
    const bool border = std::ranges::binary_search(function.arguments, node->id) ||
                        std::ranges::binary_search(function.results, node->id);
    if (!border && !node->isStandIn())
      encodeNode(graph, *node, /*inFunction=*/true, *out.add_node_def());
  }
  for (int i = 0; i < std::ssize(function.results); ++i) {
    const auto inputs = spellInputs(graph, graph[function.results[i]], /*inFunction=*/true);
    for (tf::TextEntry& entry : *out.mutable_ret())
      if (entry.key() == out.signature().output_arg(i).name()) entry.set_value(inputs.front());
  }
}

}  // namespace

std::string spellPort(const Node& producer, int index, bool inFunction) {
  if (!inFunction) return index == 0 ? producer.name : fmt::format("{}:{}", producer.name, index);
  if (producer.isStandIn() || producer.is(op::_Arg)) return producer.name;
  int offset = index;
  for (const Argument& argument : producer.op->signature.outputs) {
    const int length = producer.lengthOf(argument);
    if (offset < length) return fmt::format("{}:{}:{}", producer.name, argument.name, offset);
    offset -= length;
  }
  if (!producer.source || !recordOf(producer)->outputNames.contains(index))
    fail("output {} of {} is read, and a {} has no such output", index, producer.name,
         producer.op->name);
  return producer.name + ":" + recordOf(producer)->outputNames.at(index);
}

void encodeNodes(const Model& model, tf::Graph& message) {
  for (const Node* node : model.graph().nodes())
    if (node->isInFile())
      encodeNode(model.graph(), *node, /*inFunction=*/false, *message.add_node());
}

void streamNodes(const Model& model, const std::function<void(std::string_view)>& append) {
  constexpr std::size_t kPartBytes = 1 << 20;
  tf::Graph one;
  std::string part;
  for (const Node* node : model.graph().nodes()) {
    if (!node->isInFile()) continue;
    one.Clear();
    encodeNode(model.graph(), *node, /*inFunction=*/false, *one.add_node());
    if (!one.AppendToString(&part))
      fail("{} is over the 2 GB that a protocol buffer can hold", node->name);
    if (part.size() < kPartBytes) continue;
    append(part);
    part.clear();
  }
  append(part);
}

void encodeLibrary(const Model& model, tf::Graph& message) {
  if (model.functions.size() == 1) return;
  auto& library = *message.mutable_library()->mutable_function();
  std::vector<const Function*> written;
  for (const Function& function : model.functions | std::views::drop(1)) {
    if (isUnfilled(function)) continue;
    if (const FunctionSource* adopted = function.source.get()) {
      const auto& file = static_cast<const FileRecord&>(*adopted->file);
      const tf::Graph& graph = file.shell.meta_graphs(file.metaGraph).graph_def();
      tf::Function& shell = *library.Add() = graph.library().function(adopted->index - 1);
      shell.mutable_signature()->set_name(function.name);
    }
    if (function.original != 0)
      describeCopy(function, *library.Add() = library[function.original - 1]);
    written.push_back(&function);
  }
  for (int i = 0; i < std::ssize(written); ++i) encodeFunction(*written[i], library[i]);
}

}  // namespace grapnel
