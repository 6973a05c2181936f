#include "passes/rules/transposes/permutation.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "core/analysis/state.h"
#include "core/analysis/weights.h"
#include "core/ops/queries.h"
#include "kernels/transpose.h"

namespace grapnel {

const Dims* plainPermutation(const Graph& graph, const Node& node) {
  if (!node.is(Kind::Transpose) || !hasDeclaredInputs(node) || !node.controls.empty() ||
      node.output().dtype == DType::Unknown)
    return nullptr;
  const Dims* values = node.reader().permutation(graph, node);
  if (!values || !isPermutation(*values)) return nullptr;
  if (node.inputCount() > 1) {
    const Node* order = &graph.producer(node, 1);
    while (order->is(Kind::Identity) && order->controls.empty()) order = &graph.producer(*order, 0);
    const auto isSource = [&](NodeId id) { return id == node.inputs[0].node; };
    if (!order->constant() || !std::ranges::all_of(order->controls, isSource)) return nullptr;
  }
  return compatible(graph.inputType(node, 0).shape, Shape::ofRank(std::ssize(*values))) ? values
                                                                                        : nullptr;
}

bool keepsOrder(const Dims& permutation, const std::vector<bool>& dropped) {
  Dims kept = permutation;
  std::erase_if(kept, [&](Dim axis) { return dropped[axis]; });
  return std::ranges::is_sorted(kept);
}

bool isReshape(const Shape& shape, const Dims& permutation) {
  if (shape.rank() != std::ssize(permutation)) return false;
  const std::vector<bool> units = transformed(shape.dims(), [](Dim size) { return size == 1; });
  return keepsOrder(permutation, units) && std::ranges::count(withMinusOne(shape), -1) <= 1 &&
         std::ranges::count(shape.dims(), 0) == 0;
}

ConstantPtr permutedConstant(const Graph& graph, Port tensor, const Dims& permutation) {
  const ConstantPtr value = constantBehind(graph, tensor);
  if (!value || !isNumeric(value->dtype) || !value->shape.isComplete() ||
      value->shape.rank() > std::ssize(permutation))
    return nullptr;
  const Dims dims = paddedShape(value->shape, static_cast<int>(permutation.size())).dims();
  if (value->storedElements() <= 1 || isReshape(dims, permutation)) {
    auto same = std::make_shared<Constant>(*value);
    same->shape = permuted(dims, permutation);
    return same;
  }
  if (value->storedElements() != value->shape.elements()) return nullptr;
  return Constant::of(transpose(value->dense().reshaped(dims), permutation));
}

const Node* findTranspose(const Graph& graph, Port tensor, const Dims& permutation,
                          const Node* except) {
  const Uses& uses = graph.uses(tensor.node);
  for (const Use& use : uses | std::views::reverse) {
    const Node& reader = graph[use.consumer];
    const Dims* own =
        use.output == tensor.index && use.input == 0 ? plainPermutation(graph, reader) : nullptr;
    if (own && *own == permutation && &reader != except && !isFed(graph, {reader.id, 0}))
      return &reader;
  }
  return nullptr;
}

Port transposed(Draft& draft, Port tensor, const Dims& permutation, DType dtype) {
  if (std::ranges::is_sorted(permutation)) return tensor;
  const Node& producer = draft.graph()[tensor.node];
  if (const Dims* before = plainPermutation(draft.graph(), producer);
      before && *before == inverseOf(permutation))
    return producer.inputs[0];
  if (const Node* sibling = findTranspose(draft.graph(), tensor, permutation))
    return {sibling->id, 0};
  const Layout layout = layoutReachedBy(permutation);
  const std::string name =
      layout == Layout::Unknown
          ? "transpose"
          : fmt::format("to_{}", toString(layout, static_cast<int>(permutation.size())));
  return draft.add(name, draft.dialect.transpose(tensor, permutation, dtype));
}

std::string describeOrder(const Dims& permutation) {
  const Layout layout = layoutReachedBy(permutation);
  if (layout == Layout::Unknown) return fmt::format("the order {}", fmt::join(permutation, ", "));
  return std::string(toString(layout, static_cast<int>(permutation.size())));
}

Shape paddedShape(const Shape& shape, int rank) {
  Dims dims = shape.dims();
  dims.insert(dims.begin(), rank - dims.size(), 1);
  return dims;
}

}  // namespace grapnel
