#include "passes/rules/transposes/tidy.h"

#include <algorithm>

#include "core/analysis/liveness.h"
#include "core/graph/order.h"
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
  if (std::ranges::is_sorted(permutation))
    return bypassing(node, source, fmt::format("{} moves nothing.", node));
  if (const ConstantPtr value = permutedConstant(graph, source, permutation)) {
    const double growth =
        graph.uses(source.node).size() > 1 ? static_cast<double>(value->bytes.size()) : 0;
    if (auto obstacle = context.outgrows(node, growth)) return *obstacle;
    return Edit{fmt::format("{} transposes a constant, which is done once, now.", node),
                [&node, value, growth](Draft& draft) {
                  draft.grow(growth);
                  draft.becomeConstant(node.id, value);
                }};
  }
  const Node& before = graph[source.node];
  if (const Dims* first = plainPermutation(graph, before);
      first && first->size() == permutation.size()) {
    const Dims both = permuted(*first, permutation);
    if (std::ranges::is_sorted(both))
      return bypassing(
          node, before.inputs[0],
          fmt::format("{} undoes {}, so its readers can do without either.", node, before));
    if (!context.hasOtherReader(before, node) && !context.keeps(before))
      return becoming(
          node, context.dialect.transpose(before.inputs[0], both, node.output().dtype),
          fmt::format("{} follows {}, and one transpose does the work of both.", node, before));
  }
  if (const Node* twin = findTranspose(graph, source, permutation, &node))
    return bypassing(
        node, {twin->id, 0},
        fmt::format("{} does the same as {}, so their readers can share one.", node, *twin));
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
            Node product = draft.graph()[use.consumer];
            product =
                product.reader().transposing(draft.graph(), product, use.input).value_or(product);
            product.inputs[use.input] = source;
            draft.put(std::move(product));
          }
        }};
  const Shape& shape = graph.typeOf(source).shape;
  if (!isReshape(shape, permutation)) return NotACandidate{};
  const Dims sizes = permuted(withMinusOne(shape), permutation);
  return becoming(
      node, context.dialect.reshape(source, sizes, node.output().dtype),
      fmt::format(
          "{} moves only dimensions of size 1, so a Reshape does the same and copies nothing.",
          node));
}

}  // namespace

void mergeTransposes(Context& context, const Rule& rule) {
  rewriteTransposes(context, rule, matchMerge);
}

void absorbTransposes(Context& context, const Rule& rule) {
  rewriteTransposes(context, rule, matchAbsorb);
}

}  // namespace grapnel
