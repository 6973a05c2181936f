#include "passes/rules/transposes/transposes.h"

#include "core/analysis/layouts.h"
#include "core/analysis/liveness.h"
#include "core/analysis/norms.h"
#include "core/analysis/summary.h"
#include "passes/rules/transposes/choice.h"
#include "passes/rules/transposes/permutation.h"
#include "passes/rules/transposes/tidy.h"
#include "passes/tensorflow/layout/transposers.h"
#include "passes/tools/findings/findings.h"

namespace grapnel::transposes {

namespace {

bool isSensitive(const Node& node) { return node.op->layout.role == LayoutRole::Sensitive; }

// Grappler's choice tells which ops have a kernel for NCHW, and which convolutions have one at all.
Obstacle lacksKernelIn(Layout layout, const Graph& graph, const Node& node) {
  const bool convolvesIntegers =
      node.op->category == Category::Convolution && !isFloating(node.dtype());
  if (layout == Layout::ChannelsLast && !convolvesIntegers) return std::nullopt;
  return layout::checkKernel(node, layout::layoutRank(graph, node));
}

// The sensitive ops of the main graph that nothing kept needs.
NodeSet neverRun(const Context& at) {
  if (at.function != 0) return {};
  std::vector<NodeId> kept = at.graph.ids();
  std::erase_if(kept, [&](NodeId id) { return !at.keeps(at.graph[id]); });
  const NodeSet needed = upstreamOf(at.graph, std::move(kept));
  NodeSet idle;
  for (const Node* node : at.graph.nodes())
    if (isSensitive(*node) && !needed.contains(node->id)) idle.insert(node->id);
  return idle;
}

void flipAll(Context& at, const Rule& sensitive, const Rule& agnostic, const FreedomOf& freedomOf) {
  const auto ruleFor = [&](const Node& node) -> const Rule& {
    return isSensitive(node) ? sensitive : agnostic;
  };
  const std::vector<Flip> flips = chooseFlips(at, sensitive, [&](const Node& node) {
    const Freedom freedom = freedomOf(node);
    return freedom == Freedom::Stays || at.permits(ruleFor(node), node) ? freedom : Freedom::Stays;
  });
  std::vector<NodeId> nodes(flips.size());
  std::ranges::transform(flips, nodes.begin(), &Flip::node);
  auto flip = flips.begin();
  at.visit(sensitive, nodes, [&](const Node& node) {
    while (flip->node != node.id) ++flip;
    const std::string order = describeOrder(flip->permutation);
    Draft draft(at, node);
    applyFlip(at, draft, *flip++);
    draft.commit(
        ruleFor(node),
        isSensitive(node)
            ? fmt::format("{} switches to {}. Transposes that meet it cancel, and new ones go "
                          "where none did.",
                          node, opposite(node.dataFormat()))
            : fmt::format(
                  "{} works in any layout, and the fewest bytes are transposed with it in {}.",
                  node, order));
  });
}

void freeInput(Context& at, const Node& input, const Dims& permutation) {
  Draft draft(at, input);
  const std::vector<Use> readers = draft.usesOf({input.id, 0});
  const TensorType& type = input.output();
  draft.become(input.id, "Placeholder", {},
               {{"dtype", type.dtype},
                {"shape", Shape(permuted(withMinusOne(type.shape), permutation))},
                {std::string(kBorderPermutation), permutation}});
  const Port back = draft.add("back", "Transpose",
                              {{input.id, 0}, draft.integers("back/perm", inverseOf(permutation))});
  for (const Use& use : readers) draft.connect(use.consumer, use.input, back);
  draft.commit(kBorder, fmt::format("The input {} is now {}: its callers must change.", input,
                                    describeOrder(permutation)));
}

void freeOutput(Context& at, const Node& output, const Dims& permutation) {
  Draft draft(at, output);
  Node moved = output;
  moved.name += "/value";
  const Port value = draft.add(std::move(moved));
  for (int port = 0; port < std::ssize(output.outputs); ++port)
    draft.redirect({output.id, port}, {value.node, port});
  draft.become(output.id, "Identity",
               {transposed(draft, value, permutation, output.output().dtype)},
               {{std::string(kBorderPermutation), permutation}});
  draft.commit(kBorder, fmt::format("The output {} is now {}: its callers must change.", output,
                                    describeOrder(permutation)));
}

void freeBorders(Context& at) {
  std::vector<Port> borders = modelInputs(at.model);
  borders.insert(borders.end(), at.outputs().begin(), at.outputs().end());
  for (const Port port : borders) {
    const Node* node = at.graph.find(port.node).get();
    if (!node || node->findAttribute(kBorderPermutation) || at.keeps(*node, 1) ||
        layoutOf(at.graph, port) != opposite(at.pipeline.layout) || !at.permits(kBorder, *node))
      continue;
    (node->is("Placeholder") ? freeInput : freeOutput)(
        at, *node, permutationInto(at.pipeline.layout, node->output().shape.rank()));
  }
}

}  // namespace

void convertMinimally(Context& at) {
  const Layout into = at.pipeline.layout;
  if (at.pipeline.freeBorders && at.function == 0) freeBorders(at);
  mergeTransposes(at, kMergeFirst);
  const NodeSet idle = neverRun(at);
  flipAll(at, kConvert, kFollow, [&](const Node& node) {
    if (!isSensitive(node)) return Freedom::MayFlip;
    const int rank = layout::layoutRank(at.graph, node);
    if (node.dataFormat() == into || (into == Layout::ChannelsFirst && rank < 4))
      return Freedom::Stays;
    if (const Obstacle obstacle = lacksKernelIn(into, at.graph, node)) {
      at.skip(kConvert, node, *obstacle);
      return Freedom::Stays;
    }
    const bool grapplerWould = !layout::checkKernel(node, rank) && !idle.contains(node.id) &&
                               !normalizesEachSample(at.graph, node);
    return grapplerWould || !runsOn(at.target, node) ? Freedom::MustFlip : Freedom::MayFlip;
  });
  mergeTransposes(at, kTidy);
  absorbTransposes(at, kTidy);
  explainTransposes(at, kTidy);
}

void fold(Context& at) {
  mergeTransposes(at, kMerge);
  flipAll(at, kFormat, kPush, [&](const Node& node) {
    const bool runsThere =
        !isSensitive(node) || node.dataFormat() == Layout::ChannelsFirst ||
        (at.target.runsChannelsFirst() && !lacksKernelIn(Layout::ChannelsFirst, at.graph, node));
    return runsThere ? Freedom::MayFlip : Freedom::Stays;
  });
  mergeTransposes(at, kMerge);
  absorbTransposes(at, kAbsorb);
  explainTransposes(at, kAbsorb);
}

}  // namespace grapnel::transposes
