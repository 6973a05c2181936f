#pragma once

#include <string>
#include <unordered_map>
#include <variant>

#include "core/graph/hash_table.h"

namespace grapnel {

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
