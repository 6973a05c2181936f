#pragma once

#include <string>
#include <vector>

#include "core/onnx/files/onnx.pb.h"

namespace grapnel::onnx {

template <class Attribute, class Visitor>
void forEachGraph(Attribute& attribute, Visitor visit) {
  if constexpr (std::is_const_v<Attribute>) {
    if (attribute.has_g()) visit(attribute.g());
    for (const pb::Graph& graph : attribute.graphs()) visit(graph);
  } else {
    if (attribute.has_g()) visit(*attribute.mutable_g());
    for (pb::Graph& graph : *attribute.mutable_graphs()) visit(graph);
  }
}

// The tensors that the node's bodies read from the graphs around them, each once.
std::vector<std::string> capturedBy(const pb::Node& node);

// The function as a graph, with the attributes of this call in place of its references to them.
pb::Graph specialize(const pb::Function& function, const pb::Node& call);

}  // namespace grapnel::onnx
