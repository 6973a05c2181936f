#pragma once

#include <string>
#include <unordered_map>
#include <vector>

namespace grapnel {

// The names that a graph has used. It keeps only their hashes, in one flat table: a collision costs
// a needless suffix, never a clash, and a look-up one cache miss however large the graph.
class NameSet {
 public:
  // False if the name was taken.
  bool insert(std::string_view name);
  // `name`, or else the first of name_1, name_2 and so on that is free.
  std::string claim(std::string name);

 private:
  bool insertHash(std::size_t hash);

  // Zero marks a free slot.
  std::vector<std::size_t> slots_;
  std::size_t size_ = 0;
  // For each name that was claimed more than once, the last suffix that it got.
  std::unordered_map<std::string, int> suffixes_;
};

}  // namespace grapnel
