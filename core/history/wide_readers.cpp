#include <algorithm>

#include "core/history/step.h"

namespace grapnel {
namespace {

constexpr std::size_t kMostChanges = 32;

// The node takes the first layout that one of its inputs has.
bool keepsLayout(const Graph& graph, const Node& node, int input, Layout before) {
  const TensorType& result = node.output();
  const auto agrees = [&](int other) {
    const TensorType& type = graph.inputType(node, other);
    return type.layout == result.layout && type.shape.rank() == result.shape.rank();
  };
  const Layout now = graph.inputType(node, input).layout;
  if (now == before || !isImage(result.shape)) return true;
  return result.layout != Layout::Unknown &&
         (agrees(0) || agrees(input) || (now == Layout::Unknown && agrees(input + 1)));
}

bool sharesASymbol(const Shape& shape, Dim size) {
  const Dims symbols = symbolsIn(size);
  return std::ranges::any_of(shape.dims(), [&](Dim own) {
    const Dims others = symbolsIn(own);
    return std::ranges::find_first_of(others, symbols) != others.end();
  });
}

// An open size may have become another one, unless the node's result rests on the old one.
bool tellsTheSame(const Graph& graph, const Node& node, int input, const TensorType& before) {
  TensorType now = graph.inputType(node, input);
  if (withoutSymbols(now.shape) != withoutSymbols(before.shape)) return false;
  for (int axis = 0; axis < now.shape.rank(); ++axis)
    if (now.shape[axis] != before.shape[axis] &&
        sharesASymbol(node.output().shape, before.shape[axis]))
      return false;
  now.shape = before.shape;
  now.layout = before.layout;
  return now == before && keepsLayout(graph, node, input, before.layout);
}

}  // namespace

bool isWideAndUnaffected(const Graph& graph, const Node& node, std::span<const Change> changes) {
  if (!isWide(node) || node.outputs.size() != 1 || changes.size() > kMostChanges) return false;
  const auto earlier = [&](NodeId id) {
    const auto change = std::ranges::find(changes, id, &Change::id);
    return change == changes.end() ? &graph[id] : change->before.get();
  };
  const Node* old = earlier(node.id);
  if (!old || old->op != node.op || old->inputCount() != node.inputCount() ||
      old->attributes != node.attributes || old->outputs.all() != node.outputs.all())
    return false;
  const auto isAsBefore = [&](int input) {
    const Port source = old->inputs[input];
    return tellsTheSame(graph, node, input, earlier(source.node)->output(source.index));
  };
  for (int input = 0; old != &node && input < node.inputCount(); ++input)
    if (old->inputs[input] != node.inputs[input] && !isAsBefore(input)) return false;
  return std::ranges::all_of(changes, [&](const Change& change) {
    return std::ranges::all_of(graph.uses(change.id), [&](const Use& use) {
      return use.consumer != node.id || use.isControl() || isAsBefore(use.input);
    });
  });
}

}  // namespace grapnel
