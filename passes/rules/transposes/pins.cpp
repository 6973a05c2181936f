#include <algorithm>

#include "core/analysis/summary.h"
#include "core/analysis/units.h"
#include "core/history/step.h"
#include "core/ops/queries.h"
#include "passes/rules/transposes/flip.h"
#include "passes/rules/transposes/tidy.h"

namespace grapnel {
namespace {

std::string_view whereChannelsAre(const Node& node) {
  return node.dataFormat() == Layout::ChannelsFirst ? "first" : "last";
}

// Why the node cannot work on data that is permuted by `order`; empty if it can.
std::string pinAt(const Context& context, const Node& node, const Dims& order) {
  const LayoutRole role = node.op->layout.role;
  const bool isMain = context.function == 0;
  if (node.is(Kind::Result))
    return fmt::format("{} is {}", context.graph.nameOf({node.id, 0}),
                       isMain ? "an output of the model" : "a result of this function");
  if (node.op->category == Category::Input)
    return fmt::format("{} is {}", node,
                       isMain ? "an input of the model" : "an argument of this function");
  if (role == LayoutRole::Fixed)
    return fmt::format("{} works only with the channels {} ({})", node, whereChannelsAre(node),
                       node.dataFormat());
  if (role == LayoutRole::Sensitive)
    return fmt::format("{} runs with the channels {} ({})", node, whereChannelsAre(node),
                       node.formatName());
  if (context.keeps(node)) return fmt::format("{} is an output of the model", node);
  if (node.constant()) return "";
  if (role != LayoutRole::Agnostic)
    return fmt::format("{}, a {}, depends on the order of the dimensions", node, node.op->name);
  if (isWide(node) || layoutRank(context.graph, node) != std::ssize(order)) return "";
  const Match<Flip> flip = planFlip(context, node, 0, order);
  return flip.declined()
             ? fmt::format("{} cannot work in another order ({})", node, flip.declined()->why)
             : "";
}

// The permutation with which the nodes on that side would have to work; empty if it is not known.
Dims orderToGetPast(const Graph& graph, const Node& transpose, Direction side) {
  const Dims* own = transpose.reader().permutation(graph, transpose);
  if (!own || !isPermutation(*own)) return {};
  return side == Direction::Downstream ? inverseOf(*own) : *own;
}

}  // namespace

TransposePin nearestPin(const Context& context, const Node& transpose, Direction side) {
  constexpr std::size_t kMostNodes = 64;
  const Graph& graph = context.graph;
  const bool downstream = side == Direction::Downstream;
  if (downstream && context.keeps(transpose))
    return {graph.find(transpose.id), "its own result is an output of the model"};
  const Dims order = orderToGetPast(graph, transpose, side);
  std::vector<NodeId> queue{transpose.id};
  for (std::size_t next = 0; next < std::min(queue.size(), kMostNodes); ++next) {
    const Node& node = graph[queue[next]];
    if (std::string why = next > 0 ? pinAt(context, node, order) : ""; !why.empty())
      return {graph.find(node.id), std::move(why)};
    if (!downstream) {
      for (const int input : next == 0 ? std::vector{0} : inputsWithRole(node, PortRole::Data))
        queue.push_back(node.inputs[input].node);
      continue;
    }
    for (const Use& use : graph.uses(node.id))
      if (!use.isControl() && queue.size() < kMostNodes) queue.push_back(use.consumer);
  }
  return {nullptr, fmt::format("what lies {} it keeps its order", downstream ? "after" : "before")};
}

void explainTransposes(Context& context, const Rule& rule) {
  for (const Node* node : context.graph.nodes()) {
    if (!node->is(Kind::Transpose) || !hasDeclaredInputs(*node)) continue;
    context.skip(rule, *node,
                 context.isElsewhere(*node).value_or(decline(
                     "{} ({}) must stay: {}, and {}", *node, formatBytes(bytesTransposed(*node)),
                     nearestPin(context, *node, Direction::Upstream).why,
                     nearestPin(context, *node, Direction::Downstream).why)));
  }
}

}  // namespace grapnel
