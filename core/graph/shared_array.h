#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <vector>

namespace grapnel {

// Makes `shared` the only owner of its value, copying or creating the value if need be.
template <class T>
T& makeUnique(std::shared_ptr<T>& shared) {
  if (shared.use_count() != 1)
    shared = shared ? std::make_shared<T>(*shared) : std::make_shared<T>();
  return *shared;
}

// A sparse array whose copies share all that they have not changed: a copy-on-write tree of three
// levels. Copying costs one pointer for every 4,096 indices.
template <class T>
class SharedArray {
 public:
  // Null where nothing near `index` was ever written.
  const T* find(std::size_t index) const {
    if (index / kPerBranch >= branches_.size()) return nullptr;
    const auto& branch = branches_[index / kPerBranch];
    if (!branch) return nullptr;
    const auto& leaf = (*branch)[index % kPerBranch / kPerLeaf];
    return leaf ? &(*leaf)[index % kPerLeaf] : nullptr;
  }

  T& edit(std::size_t index) {
    if (index / kPerBranch >= branches_.size()) branches_.resize(index / kPerBranch + 1);
    Branch& branch = makeUnique(branches_[index / kPerBranch]);
    return makeUnique(branch[index % kPerBranch / kPerLeaf])[index % kPerLeaf];
  }

  // In the order of the indices. Also visits some default values.
  template <class Visitor>
  void forEach(Visitor visit) const {
    for (const auto& branch : branches_) {
      if (!branch) continue;
      for (const auto& leaf : *branch) {
        if (!leaf) continue;
        for (const T& item : *leaf) visit(item);
      }
    }
  }

 private:
  static constexpr std::size_t kPerLeaf = 32;
  static constexpr std::size_t kPerBranch = 4096;
  using Leaf = std::array<T, kPerLeaf>;
  using Branch = std::array<std::shared_ptr<Leaf>, kPerBranch / kPerLeaf>;

  std::vector<std::shared_ptr<Branch>> branches_;
};

}  // namespace grapnel
