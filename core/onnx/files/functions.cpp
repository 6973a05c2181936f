#include "core/onnx/files/functions.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "core/files/fields.h"

namespace grapnel::onnx {

namespace {

void collectFree(const pb::Graph& graph, std::set<std::string>& free) {
  std::unordered_set<std::string_view> own{""};
  for (const pb::ValueInfo& input : graph.input()) own.insert(input.name());
  for (const pb::Tensor& weight : graph.initializer()) own.insert(weight.name());
  for (const pb::SparseTensor& weight : graph.sparse_initializer())
    own.insert(weight.values().name());
  const auto read = [&](const std::string& name) {
    if (!own.contains(name)) free.insert(name);
  };
  for (const pb::Node& node : graph.node()) own.insert(node.output().begin(), node.output().end());
  for (const pb::Node& node : graph.node()) {
    std::ranges::for_each(node.input(), read);
    std::ranges::for_each(capturedBy(node), read);
  }
  for (const pb::ValueInfo& output : graph.output()) read(output.name());
}

void substitute(pb::Graph& graph, const pb::Function& function, const pb::Node& call) {
  for (pb::Node& node : *graph.mutable_node()) {
    for (pb::Attribute& attribute : *node.mutable_attribute()) {
      forEachGraph(attribute, [&](pb::Graph& body) { substitute(body, function, call); });
      for (const auto* given : {&call.attribute(), &function.attribute_proto()}) {
        const auto value =
            std::ranges::find(*given, attribute.ref_attr_name(), &pb::Attribute::name);
        if (attribute.ref_attr_name().empty() || value == given->end()) continue;
        const std::string name = attribute.name();
        attribute = *value;
        attribute.set_name(name);
      }
    }
    eraseIf(*node.mutable_attribute(),
            [](const pb::Attribute& attribute) { return !attribute.ref_attr_name().empty(); });
  }
}

}  // namespace

std::vector<std::string> capturedBy(const pb::Node& node) {
  std::set<std::string> free;
  for (const pb::Attribute& attribute : node.attribute())
    forEachGraph(attribute, [&](const pb::Graph& body) { collectFree(body, free); });
  return {free.begin(), free.end()};
}

pb::Graph specialize(const pb::Function& function, const pb::Node& call) {
  pb::Graph graph;
  *graph.mutable_node() = function.node();
  for (const std::string& name : function.input()) graph.add_input()->set_name(name);
  for (const std::string& name : function.output()) graph.add_output()->set_name(name);
  substitute(graph, function, call);
  return graph;
}

}  // namespace grapnel::onnx
