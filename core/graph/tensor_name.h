#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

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

// The names that a graph has used. It keeps only their hashes: a collision costs a needless suffix,
// never a clash.
class NameSet {
 public:
  // False if the name was taken.
  bool insert(std::string_view name);
  // `name`, or else the first of name_1, name_2 and so on that is free.
  std::string claim(std::string name);

 private:
  HashTable<std::monostate> hashes_;
  // For each name that was claimed more than once, the last suffix that it got.
  std::unordered_map<std::string, int> suffixes_;
};

}  // namespace grapnel
