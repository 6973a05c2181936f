#include "core/analysis/layouts.h"
#include "core/analysis/liveness.h"
#include "core/analysis/norms.h"
#include "core/analysis/summary.h"
#include "core/ops/queries.h"
#include "names/tensorflow.h"
#include "passes/rules/transposes/permutation.h"
#include "passes/rules/transposes/tidy.h"
#include "passes/rules/transposes/transposes.h"
#include "passes/tensorflow/layout/layout.h"
#include "passes/tensorflow/passes.h"

namespace grapnel::transposes {

namespace {

// Grappler's choice tells which ops have a kernel for NCHW, and which convolutions have one at all.
Obstacle lacksKernelIn(Layout layout, const Graph& graph, const Node& node) {
  const bool convolvesIntegers =
      node.op->category == Category::Convolution && !isFloating(node.dtype());
  if (layout == Layout::ChannelsLast && !convolvesIntegers) return std::nullopt;
  return layout::checkKernel(node, layoutRank(graph, node));
}

// The sensitive ops of the main graph that nothing kept needs.
NodeSet neverRun(const Context& context) {
  if (context.function != 0) return {};
  const auto isKept = [&](const Node& node) { return context.keeps(node); };
  const NodeSet needed = upstreamOf(context.graph, context.graph.idsWhere(isKept));
  NodeSet idle;
  for (const Node* node : context.graph.nodes())
    if (isSensitive(*node) && !needed.contains(node->id)) idle.insert(node->id);
  return idle;
}

void freeInput(Context& context, const Node& input, const Dims& permutation) {
  Draft draft(context, input);
  const TensorType& type = input.output();
  draft.become(input.id, op::Placeholder, {},
               {{attr::dtype, type.dtype},
                {attr::shape, Shape(permuted(withMinusOne(type.shape), permutation))},
                {kBorderPermutation, permutation}});
  const Port back = draft.add("back", op::Transpose,
                              {{input.id, 0}, draft.integers("back/perm", inverseOf(permutation))});
  draft.redirect({input.id, 0}, back);
  draft.commit(kBorder, fmt::format("The input {} is now {}: its callers must change.", input,
                                    describeOrder(permutation)));
}

void freeOutput(Context& context, const Node& output, const Dims& permutation) {
  Draft draft(context, output);
  Node moved = output;
  moved.name += "/value";
  const Port value = draft.add(std::move(moved));
  for (int port = 0; port < std::ssize(output.outputs); ++port)
    draft.redirect({output.id, port}, {value.node, port});
  draft.become(output.id, op::Identity,
               {transposed(draft, value, permutation, output.output().dtype)},
               {{kBorderPermutation, permutation}});
  draft.commit(kBorder, fmt::format("The output {} is now {}: its callers must change.", output,
                                    describeOrder(permutation)));
}

void freeBorders(Context& context) {
  std::vector<Port> borders = modelInputs(context.model);
  borders.insert(borders.end(), context.outputs().begin(), context.outputs().end());
  for (const Port port : borders) {
    const Node* node = context.graph.find(port.node).get();
    if (!node || node->findAttribute(kBorderPermutation) || context.keeps(*node, 1) ||
        layoutOf(context.graph, port) != opposite(context.pipeline.layout) ||
        !context.permits(kBorder, *node))
      continue;
    (node->is(op::Placeholder) ? freeInput : freeOutput)(
        context, *node, permutationInto(context.pipeline.layout, node->output().shape.rank()));
  }
}

}  // namespace

void convertMinimally(Context& context) {
  const Layout into = context.pipeline.layout;
  if (context.pipeline.freeBorders && context.function == 0) freeBorders(context);
  mergeTransposes(context, kMergeFirst);
  const NodeSet idle = neverRun(context);
  flipAll(context, kConvert, kFollow, [&](const Node& node) {
    if (!isSensitive(node)) return Freedom::MayFlip;
    const int rank = layoutRank(context.graph, node);
    if (node.dataFormat() == into || (into == Layout::ChannelsFirst && rank < 4))
      return Freedom::Stays;
    if (const Obstacle obstacle = lacksKernelIn(into, context.graph, node)) {
      context.skip(kConvert, node, *obstacle);
      return Freedom::Stays;
    }
    const bool grapplerWould = !layout::checkKernel(node, rank) && !idle.contains(node.id) &&
                               !normalizesEachSample(context.graph, node);
    return grapplerWould || !runsOn(context.target, node) ? Freedom::MustFlip : Freedom::MayFlip;
  });
  mergeTransposes(context, kTidy);
  absorbTransposes(context, kTidy);
  explainTransposes(context, kTidy);
}

void foldIntoFormats(Context& context) {
  fold(context, [&](const Node& node) {
    const bool runsThere = !isSensitive(node) || node.dataFormat() == Layout::ChannelsFirst ||
                           (context.target.runsChannelsFirst() &&
                            !lacksKernelIn(Layout::ChannelsFirst, context.graph, node));
    return runsThere ? Freedom::MayFlip : Freedom::Stays;
  });
  explainTransposes(context, kAbsorb);
}

}  // namespace grapnel::transposes
