#pragma once

#include <string_view>
#include <unordered_map>

#include "core/graph/graph.h"
#include "core/graph/hash_table.h"

namespace grapnel {

// "split:1" is output 1 of the node split; "conv" is output 0 of conv.
struct TensorName {
  std::string_view node;
  int index = 0;
};

TensorName parseTensorName(std::string_view text);

// Finds the tensors of one graph by their own names, or else by those of their nodes. The graph
// must outlive it.
class NameIndex {
 public:
  explicit NameIndex(const Graph& graph);

  std::optional<Port> find(std::string_view tensorName) const;
  // Fails where there is no such node.
  Port get(std::string_view tensorName) const;
  std::vector<Port> getAll(const std::vector<std::string>& tensorNames) const {
    return transformed(tensorNames, [&](const std::string& name) { return get(name); });
  }

 private:
  HashTable<const Node*> nodes_;
  std::unordered_map<std::string_view, Port> labelled_;
};

}  // namespace grapnel
