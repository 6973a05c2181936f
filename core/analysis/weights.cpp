#include "core/analysis/weights.h"

#include <algorithm>
#include <cmath>

namespace grapnel {
namespace {

// Calls visit(value, count) for each stored element, and once for all the repeats of the last.
template <class Visitor>
void forEachValue(const Constant& constant, Visitor visit) {
  constexpr std::int64_t kChunk = 1 << 16;
  const std::int64_t total = constant.shape.elements();
  const std::int64_t stored = std::min(constant.storedElements(), total);
  for (std::int64_t first = 0; first < stored; first += kChunk)
    for (const double value : constant.slice(first, std::min(kChunk, stored - first)).toDoubles())
      visit(value, 1.0);
  if (stored < total)
    visit(constant.slice(stored, 1).toDoubles().front(), static_cast<double>(total - stored));
}

}  // namespace

bool relaysWeight(const Node& node) {
  return node.op->category == Category::Transpose || node.is(Kind::Identity) ||
         node.is(Kind::ReadVariable) || node.is(Kind::Cast) || node.is(Kind::Reshape) ||
         node.is(Kind::Dequantize);
}

ConstantPtr constantBehind(const Graph& graph, Port tensor) {
  const Node* node = &graph[tensor.node];
  while (node->is(Kind::Identity)) node = &graph.producer(*node, 0);
  return node->value();
}

ConstantPtr weightBehind(const Graph& graph, Port tensor) {
  const ConstantPtr& stored = graph.typeOf(tensor).stored;
  return stored ? stored : constantBehind(graph, tensor);
}

ConstantPtr inferredValue(const TensorType& type) {
  if (!type.values || !allKnown(*type.values) || !type.shape.isComplete()) return nullptr;
  return Constant::ofInts(*type.values, type.shape, type.dtype);
}

bool isVariable(const Node& node) { return node.is(Kind::Variable); }

const TensorType& heldBy(const Node& node) {
  return node.output().contents.empty() ? node.output() : node.output().contents[0];
}

std::optional<WeightStatistics> statisticsOf(const Constant& constant, int bins) {
  if (!isNumeric(constant.dtype) || constant.shape.elements() <= 0) return std::nullopt;
  WeightStatistics found{.min = HUGE_VAL, .max = -HUGE_VAL, .histogram = std::vector<double>(bins)};
  double finite = 0;
  forEachValue(constant, [&](double value, double count) {
    (std::isfinite(value) ? finite : found.notFinite) += count;
    if (!std::isfinite(value)) return;
    found.min = std::min(found.min, value);
    found.max = std::max(found.max, value);
    found.mean += value * count;
    if (value == 0) found.zeros += count;
  });
  if (finite == 0) return WeightStatistics{.notFinite = found.notFinite};
  found.mean /= finite;

  forEachValue(constant, [&](double value, double count) {
    if (!std::isfinite(value)) return;
    found.deviation += (value - found.mean) * (value - found.mean) * count;
    const double share = (value - found.min) / (found.max - found.min);
    found.histogram[std::isfinite(share) ? std::min(static_cast<int>(share * bins), bins - 1)
                                         : bins / 2] += count;
  });
  found.deviation = std::sqrt(found.deviation / finite);
  return found;
}

bool isAllZero(const Constant& constant) {
  return isNumeric(constant.dtype) &&
         std::ranges::all_of(constant.slice(0, constant.storedElements()).toDoubles(),
                             [](double value) { return value == 0; });
}

}  // namespace grapnel
