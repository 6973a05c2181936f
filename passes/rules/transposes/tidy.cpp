#include "passes/rules/transposes/tidy.h"

#include <algorithm>

#include "core/analysis/liveness.h"
#include "core/analysis/summary.h"
#include "core/analysis/units.h"
#include "core/graph/order.h"
#include "core/ops/ports.h"
#include "passes/driver/edit.h"
#include "passes/rules/transposes/permutation.h"

namespace grapnel {

namespace {

using Matcher = Match<Edit> (*)(const Context&, const Node&, const Dims& permutation);

void rewriteTransposes(Context& context, const Rule& rule, Matcher matcher) {
  std::vector<NodeId> transposes = topologicalIds(context.graph);
  std::erase_if(transposes, [&](NodeId id) { return !context.graph[id].is(Kind::Transpose); });
  context.visit(rule, transposes, [&](const Node& first) {
    // What one edit leaves may call for another.
    for (const Node* node = &first; node; node = context.graph.find(first.id).get()) {
      const Dims* permutation = plainPermutation(context.graph, *node);
      if (!permutation || context.isElsewhere(*node)) return;
      if (!carryOut(context, rule, *node, matcher(context, *node, *permutation))) return;
    }
  });
}

Match<Edit> matchMerge(const Context& context, const Node& node, const Dims& permutation) {
  const Graph& graph = context.graph;
  const Port source = node.inputs[0];
  const auto replaceBy = [&](Port other) {
    return [&node, other](Draft& draft) { draft.bypass(node.id, other); };
  };
  if (std::ranges::is_sorted(permutation))
    return Edit{fmt::format("{} moves nothing.", node), replaceBy(source)};
  if (const ConstantPtr value = permutedConstant(graph, source, permutation))
    return Edit{fmt::format("{} transposes a constant, which is done once, now.", node),
                [&node, value](Draft& draft) { draft.becomeConstant(node.id, value); }};
  const Node& before = graph[source.node];
  if (const Dims* first = plainPermutation(graph, before);
      first && first->size() == permutation.size()) {
    const Dims both = permuted(*first, permutation);
    if (std::ranges::is_sorted(both))
      return Edit{fmt::format("{} undoes {}, so its readers can do without either.", node, before),
                  replaceBy(before.inputs[0])};
    if (!context.hasOtherReader(before, node) && !context.keeps(before))
      return Edit{
          fmt::format("{} follows {}, and one transpose does the work of both.", node, before),
          [&node, start = before.inputs[0], both](Draft& draft) {
            draft.become(node.id, draft.dialect.transpose(start, both, node.output().dtype));
          }};
  }
  if (const Node* twin = findTranspose(graph, source, permutation, &node))
    return Edit{fmt::format("{} does the same as {}, so their readers can share one.", node, *twin),
                replaceBy({twin->id, 0})};
  return NotACandidate{};
}

Match<Edit> matchAbsorb(const Context& context, const Node& node, const Dims& permutation) {
  const Graph& graph = context.graph;
  const Port source = node.inputs[0];
  Dims unswapped = permutation;
  if (unswapped.size() >= 2) std::swap(unswapped.back(), unswapped[unswapped.size() - 2]);
  const Uses& uses = graph.uses(node.id);
  const auto takesItIn = [&](const Use& use) {
    const Node& reader = graph[use.consumer];
    return reader.reader().transposing(graph, reader, use.input).has_value();
  };
  if (unswapped.size() >= 2 && std::ranges::is_sorted(unswapped) && !uses.empty() &&
      !context.keeps(node) && std::ranges::all_of(uses, takesItIn))
    return Edit{
        fmt::format("{} can transpose its operand as it reads it, so {} is not needed.",
                    graph[uses.front().consumer], node),
        [&node, source](Draft& draft) {
          for (const Use& use : draft.usesOf({node.id, 0})) {
            Node product = draft.graph[use.consumer];
            product =
                product.reader().transposing(draft.graph, product, use.input).value_or(product);
            product.inputs[use.input] = source;
            draft.put(std::move(product));
          }
        }};
  const Shape& shape = graph.typeOf(source).shape;
  if (!isReshape(shape, permutation)) return NotACandidate{};
  return Edit{
      fmt::format(
          "{} moves only dimensions of size 1, so a Reshape does the same and copies nothing.",
          node),
      [&node, source, dims = permuted(withMinusOne(shape), permutation)](Draft& draft) {
        draft.become(node.id, draft.dialect.reshape(source, dims, node.output().dtype));
      }};
}

// What fixes the order of the dimensions at this node; empty for one that follows its neighbours.
std::string pinAt(const Context& context, const Node& node) {
  const LayoutRole role = node.op->layout.role;
  if (node.op->category == Category::Input)
    return fmt::format("{} is {}", node, node.inputs.empty() ? "an input" : "a result");
  if (role == LayoutRole::Fixed)
    return fmt::format("{} exists only in {}", node, node.dataFormat());
  if (role == LayoutRole::Sensitive) return fmt::format("{} runs in {}", node, node.formatName());
  if (context.keeps(node)) return fmt::format("{} is a kept output", node);
  if (role == LayoutRole::Agnostic || node.constant()) return "";
  return fmt::format("{}, a {}, depends on the order of the dimensions", node, node.op->name);
}

std::string nearestPin(const Context& context, const Node& transpose, bool downstream) {
  constexpr std::size_t kMostNodes = 64;
  if (downstream && context.keeps(transpose)) return "it is a kept output";
  std::vector<NodeId> queue{transpose.id};
  for (std::size_t next = 0; next < std::min(queue.size(), kMostNodes); ++next) {
    const Node& node = context.graph[queue[next]];
    if (std::string pin = next > 0 ? pinAt(context, node) : ""; !pin.empty()) return pin;
    if (!downstream) {
      for (const int input : next == 0 ? std::vector{0} : inputsWithRole(node, PortRole::Data))
        queue.push_back(node.inputs[input].node);
      continue;
    }
    for (const Use& use : context.graph.uses(node.id))
      if (!use.isControl() && queue.size() < kMostNodes) queue.push_back(use.consumer);
  }
  return fmt::format("what lies {} it keeps its order", downstream ? "after" : "before");
}

}  // namespace

void mergeTransposes(Context& context, const Rule& rule) {
  rewriteTransposes(context, rule, matchMerge);
}

void absorbTransposes(Context& context, const Rule& rule) {
  rewriteTransposes(context, rule, matchAbsorb);
}

void explainTransposes(Context& context, const Rule& rule) {
  for (const Node* node : context.graph.nodes()) {
    if (!node->is(Kind::Transpose) || !hasDeclaredInputs(*node)) continue;
    context.skip(rule, *node,
                 context.isElsewhere(*node).value_or(decline(
                     "{} ({}) must stay: {}, and {}", *node, formatBytes(bytesTransposed(*node)),
                     nearestPin(context, *node, false), nearestPin(context, *node, true))));
  }
}

}  // namespace grapnel
