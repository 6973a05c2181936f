#include "core/analysis/layouts.h"
#include "core/analysis/liveness.h"
#include "core/analysis/norms.h"
#include "core/tensorflow/dialect.h"
#include "names/tensorflow.h"
#include "passes/driver/edit.h"
#include "passes/rules/transposes/permutation.h"
#include "passes/tensorflow/passes.h"

namespace grapnel::repairs {

namespace {

bool assigns(const Node& node) {
  return node.op->name.starts_with("Assign") && node.inputCount() == 2;
}

// The assignments that a statistic of the batch reaches through arithmetic on vectors.
std::vector<NodeId> updatesFrom(const Graph& graph, Port statistic) {
  const Dim channels = graph.typeOf(statistic).shape.elements();
  std::vector<NodeId> updates;
  NodeSet seen;
  for (std::vector open{statistic}; !open.empty();) {
    const Port port = open.back();
    open.pop_back();
    for (const Use& use : graph.uses(port.node)) {
      const Node& reader = graph[use.consumer];
      if (use.output != port.index || !seen.insert(reader.id).second) continue;
      if (assigns(reader) && use.input == 1) updates.push_back(reader.id);
      const Shape& shape = reader.output().shape;
      if (isPure(reader) && reader.op->category != Category::Normalization &&
          (shape.elements() == channels || shape.rank() == 1))
        open.push_back({reader.id, 0});
    }
  }
  return updates;
}

struct Statistic {
  // What the batch gives.
  Port own;
  // A tensor or a variable.
  Port moving;
  std::vector<NodeId> updates;
};

// TensorFlow 1's layers pass none to the op, and update theirs with `moving − batch`.
std::optional<Statistic> statisticOf(const Graph& graph, const Node& last, const Norm& norm,
                                     int which) {
  const Port given = which == 0 ? norm.mean : norm.variance;
  const bool isOp = normOp(last).has_value();
  Port own = isOp ? Port{last.id, 1 + which} : given;
  while (!isOp && !graph[own.node].is(op::Mean)) own = graph[own.node].inputs[0];
  Statistic statistic{own, given, updatesFrom(graph, own)};
  if (isOp && graph.typeOf(given).shape.elements() > 0) return statistic;
  for (const Use& use : graph.uses(own.node)) {
    const Node& reader = graph[use.consumer];
    if (use.output != own.index || use.input != 1 || !reader.is(op::Sub) || !isOp) continue;
    statistic.moving = reader.inputs[0];
    return statistic;
  }
  if (statistic.updates.size() != 1) return std::nullopt;
  statistic.moving = graph[statistic.updates[0]].inputs[0];
  return statistic;
}

// In the type and the shape of the batch's own.
Port readMoving(Draft& draft, const Statistic& statistic, const std::string& name) {
  const TensorType wanted = draft.graph().typeOf(statistic.own);
  Port value = statistic.moving;
  if (const TensorType& held = draft.graph().typeOf(value); held.dtype == DType::Resource)
    value = draft.add(name, op::ReadVariableOp, {value},
                      {{attr::dtype, held.contents.empty()
                                         ? draft.graph()[statistic.updates[0]].dtype(attr::dtype)
                                         : held.contents[0].dtype}});
  if (draft.graph().typeOf(value).dtype != wanted.dtype)
    value = draft.add(name + "/cast", op::Cast, {value}, {{attr::DstT, wanted.dtype}});
  if (wanted.shape.rank() <= 1) return value;
  return draft.add(name + "/reshape", op::Reshape,
                   {value, draft.integers(name + "/shape", withMinusOne(wanted.shape))});
}

// Each keeps its name, for whatever waits for it.
void disarm(Draft& draft, NodeId update) {
  const Node old = draft.graph()[update];
  Node idle{.id = old.id,
            .name = old.name,
            .op = &tensorflowOp(old.outputs.empty() ? op::NoOp : op::Identity),
            .device = old.device};
  if (!old.outputs.empty()) {
    idle.inputs = {old.inputs[0]};
    idle.attributes = {{attr::T, old.dtype()}};
  }
  draft.put(std::move(idle));
}

void useMoving(Draft& draft, const Node& norm, const Statistic& mean, const Statistic& variance) {
  const Port movingMean = readMoving(draft, mean, "moving_mean");
  const Port movingVariance = readMoving(draft, variance, "moving_variance");
  for (const Statistic* statistic : {&mean, &variance})
    for (const NodeId update : statistic->updates) disarm(draft, update);
  if (!normOp(norm)) {
    draft.bypass(mean.own.node, movingMean);
    return draft.bypass(variance.own.node, movingVariance);
  }
  Node changed = norm;
  changed.inputs[3] = movingMean;
  changed.inputs[4] = movingVariance;
  changed.attributes.set(attr::is_training, false);
  draft.put(std::move(changed));
}

Match<Edit> matchTraining(const Context& context, const Node& node) {
  const std::optional<Norm> norm = normAt(context.graph, node);
  if (!norm || !norm->training || normalizesEachSample(context.graph, node)) return NotACandidate{};
  const auto mean = statisticOf(context.graph, node, *norm, 0);
  const auto variance = statisticOf(context.graph, node, *norm, 1);
  if (!mean || !variance)
    return decline("The graph holds no moving mean and variance for {}", node);
  const NodeSet upstream = upstreamOf(context.graph, {mean->moving.node, variance->moving.node});
  if (upstream.contains(mean->own.node))
    return decline("The moving statistics of {} are read only after it has run", node);
  const bool updates = !mean->updates.empty() || !variance->updates.empty();
  return Edit{fmt::format("{} now uses its moving mean and variance, and not those of each "
                          "batch{}. This changes the numbers.",
                          node, updates ? ", and no longer updates them" : ""),
              [&node, mean = *mean, variance = *variance](Draft& draft) {
                useMoving(draft, node, mean, variance);
              }};
}

Match<Edit> matchConflict(const Context& context, const Node& node) {
  const std::optional<LayoutConflict> conflict = layoutConflictAt(context.graph, node);
  if (!conflict) return NotACandidate{};
  const int input = conflict->input;
  const DType dtype = context.graph.inputType(node, input).dtype;
  const Shape& shape = context.graph.inputType(node, input).shape;
  const bool takesWeights =
      node.op->category == Category::Convolution || normOp(node) || node.is(op::BiasAdd);
  const Dim expected =
      context.graph.inputType(node, 1).shape[node.op->category == Category::Convolution ? -2 : 0];
  const bool misfits =
      node.op->layout.role == LayoutRole::Agnostic ||
      (takesWeights && expected != shape[channelAxis(conflict->given, shape.rank())]);
  if (misfits && !node.is(op::Reshape))
    return decline(
        "The other operands of {} do not fit its input transposed, so no Transpose can mend it",
        node);
  const Dims permutation = permutationInto(opposite(conflict->given), shape.rank());
  return Edit{
      fmt::format("A Transpose now brings the data at {} into {}. This changes the numbers.", node,
                  describeOrder(permutation)),
      [&node, input, dtype, permutation](Draft& draft) {
        const Port source = node.inputs[input];
        if (node.is(op::Reshape))
          return draft.become(node.id, op::Transpose,
                              {source, draft.integers("perm", permutation)});
        draft.connect(node.id, input, transposed(draft, source, permutation, dtype));
      }};
}

}  // namespace

void useMovingStatistics(Context& context) {
  carryOutAt(context, kMovingStatistics, context.graph.ids(), matchTraining);
}

void mendLayouts(Context& context) { carryOutEverywhere(context, kMend, matchConflict); }

}  // namespace grapnel::repairs
