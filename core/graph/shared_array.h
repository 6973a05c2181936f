#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <vector>

namespace grapnel {

// Makes `shared` the only owner of its value, copying or creating the value if need be.
template <class T>
T& makeUnique(std::shared_ptr<T>& shared) {
  if (shared.use_count() != 1)
    shared = shared ? std::make_shared<T>(*shared) : std::make_shared<T>();
  return *shared;
}

// A sparse array whose copies share all that they have not changed: a copy-on-write tree. Copying
// costs one pointer for every 4,096 indices.
template <class T>
class SharedArray {
 public:
  // Null where nothing near `index` was ever written.
  const T* find(std::size_t index) const {
    if (index / kPerBranch >= branches_.size()) return nullptr;
    const auto& branch = branches_[index / kPerBranch];
    if (!branch) return nullptr;
    const auto& twig = (*branch)[index / kPerTwig % kWidth];
    if (!twig) return nullptr;
    const auto& leaf = (*twig)[index / kWidth % kWidth];
    return leaf ? &(*leaf)[index % kWidth] : nullptr;
  }

  T& edit(std::size_t index) {
    if (index / kPerBranch >= branches_.size()) branches_.resize(index / kPerBranch + 1);
    Branch& branch = makeUnique(branches_[index / kPerBranch]);
    Twig& twig = makeUnique(branch[index / kPerTwig % kWidth]);
    return makeUnique(twig[index / kWidth % kWidth])[index % kWidth];
  }

  // In the order of the indices. Also visits some default values.
  template <class Visitor>
  void forEach(Visitor visit) const {
    visitItems(branches_, visit);
  }

 private:
  // Narrow, since the first edit of a copy counts a reference for each neighbour on its way.
  static constexpr std::size_t kWidth = 16;
  static constexpr std::size_t kPerTwig = kWidth * kWidth;
  static constexpr std::size_t kPerBranch = kWidth * kPerTwig;
  using Leaf = std::array<T, kWidth>;
  using Twig = std::array<std::shared_ptr<Leaf>, kWidth>;
  using Branch = std::array<std::shared_ptr<Twig>, kWidth>;

  template <class Part, class Visitor>
  static void visitItems(const Part& part, Visitor& visit) {
    for (const auto& child : part) {
      if constexpr (std::is_same_v<Part, Leaf>) {
        visit(child);
      } else if (child) {
        visitItems(*child, visit);
      }
    }
  }

  std::vector<std::shared_ptr<Branch>> branches_;
};

}  // namespace grapnel
