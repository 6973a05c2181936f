#include <cmath>
#include <ranges>

#include "core/analysis/weights.h"
#include "core/history/step.h"
#include "passes/driver/edit.h"
#include "passes/rules/transposes/flip.h"
#include "passes/rules/transposes/permutation.h"
#include "passes/rules/transposes/tidy.h"

namespace grapnel {

namespace {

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
  if (!permutation || context.graph.uses(node.id).empty() ||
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

void sinkTransposes(Context& context, const Rule& rule) {
  for (int round = 0, steps = -1;
       round < kFarthest && std::exchange(steps, context.steps()) != context.steps(); ++round)
    carryOutEverywhere(context, rule, matchSinking);
}

}  // namespace grapnel
