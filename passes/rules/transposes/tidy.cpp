#include "passes/rules/transposes/tidy.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/analysis/weights.h"
#include "core/graph/order.h"
#include "core/history/step.h"
#include "passes/driver/edit.h"
#include "passes/rules/transposes/chains.h"
#include "passes/rules/transposes/flip.h"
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

// How far and how wide it looks ahead.
constexpr int kFarthest = 5;
constexpr std::size_t kMostReaders = 4;

// The flip with which the reader can take its data untransposed. Its other data must be constant.
Match<Flip> planPassage(const Context& context, const Use& use, const Dims& permutation) {
  const Node& reader = context.graph[use.consumer];
  if (use.isControl() || reader.op->layout.role != LayoutRole::Agnostic) return NotACandidate{};
  const auto isSettled = [&](int input) {
    return input == use.input || constantBehind(context.graph, reader.inputs[input]);
  };
  if (isWide(reader) && !std::ranges::all_of(std::views::iota(0, reader.inputCount()), isSettled))
    return NotACandidate{};
  Match<Flip> flip =
      planFlip(context, reader, 0, inverseOf(permutation), /*mayPermuteResult=*/true);
  if (!flip || !std::ranges::all_of(flip->data, isSettled, &Slot::input) ||
      std::ranges::count(flip->data, use.input, &Slot::input) == 0 ||
      !std::ranges::all_of(flip->broadcast, isSettled))
    return NotACandidate{};
  return flip;
}

// Whether the reader begins reshapes that lead to a transpose, or to weights, which can do this
// one's work too.
bool joinsTranspose(const Context& context, const Node& reader, const Dims& permutation) {
  const Graph& graph = context.graph;
  if (!changesOnlyShape(graph, reader)) return false;
  if (permutation[0] == 0 && flattensForWeights(context, reader)) return true;
  std::vector<Move> moves{permutation, reader.output().shape};
  bool transposes = false;
  for (const Node* node : chainAfter(context, reader)) {
    transposes = transposes || !changesOnlyShape(graph, *node);
    moves.push_back(moveOf(graph, *node));
  }
  const Dims& transposed = graph.inputType(reader, 0).shape.dims();
  return transposes && transposed.size() == permutation.size() &&
         simplest(context, permuted(transposed, inverseOf(permutation)), moves);
}

// The fewest bytes that must be transposed further on, if this tensor is left untransposed.
double bytesBelow(const Context& context, Port tensor, const Dims& permutation, int depth) {
  const Graph& graph = context.graph;
  if (depth == 0 || graph.uses(tensor.node).size() > kMostReaders || context.keeps(tensor))
    return HUGE_VAL;
  double total = 0;
  const auto pay = [&](Port output, const Dims& pending) {
    total +=
        std::min(graph.typeOf(output).bytes(), bytesBelow(context, output, pending, depth - 1));
  };
  for (const Use& use : graph.uses(tensor.node)) {
    if (use.output != tensor.index || plainPermutation(graph, graph[use.consumer])) continue;
    if (depth < kFarthest &&
        std::ranges::count(graph.uses(tensor.node), tensor.index, &Use::output) == 1 &&
        joinsTranspose(context, graph[use.consumer], permutation))
      continue;
    Match<Flip> flip = planPassage(context, use, permutation);
    if (!flip) return HUGE_VAL;
    for (const int port : flip->dataOutputs) pay({use.consumer, port}, permutation);
    if (!flip->resultPermutation.empty())
      pay({use.consumer, 0}, inverseOf(flip->resultPermutation));
  }
  return total;
}

Match<Edit> matchSinking(const Context& context, const Node& node) {
  const Dims* permutation = plainPermutation(context.graph, node);
  const Uses& uses = context.graph.uses(node.id);
  const auto readsResult = [](const Use& use) { return use.output == 0; };
  if (!permutation || uses.empty() || !std::ranges::all_of(uses, readsResult) ||
      bytesBelow(context, {node.id, 0}, *permutation, kFarthest) >= node.output().bytes())
    return NotACandidate{};
  return Edit{
      fmt::format("{} moves past its readers, after which fewer bytes need transposing.", node),
      [&context, &node, permutation](Draft& draft) {
        for (const Use& use : context.graph.uses(node.id)) {
          if (const Dims* second = plainPermutation(draft.graph(), draft.graph()[use.consumer])) {
            draft.become(use.consumer,
                         draft.dialect.transpose(node.inputs[0], permuted(*permutation, *second),
                                                 node.output().dtype));
          } else {
            applyFlip(context, draft, *planPassage(context, use, *permutation));
          }
        }
      }};
}

}  // namespace

void mergeTransposes(Context& context, const Rule& rule) {
  rewriteTransposes(context, rule, matchMerge);
}

void absorbTransposes(Context& context, const Rule& rule) {
  rewriteTransposes(context, rule, matchAbsorb);
}

void sinkTransposes(Context& context, const Rule& rule) {
  for (int round = 0, steps = -1;
       round < kFarthest && std::exchange(steps, context.steps()) != context.steps(); ++round)
    carryOutEverywhere(context, rule, matchSinking);
}

}  // namespace grapnel
