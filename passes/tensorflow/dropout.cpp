#include "core/analysis/liveness.h"
#include "core/analysis/weights.h"
#include "core/ops/queries.h"
#include "names/tensorflow.h"
#include "passes/driver/edit.h"
#include "passes/rules/numeric/constants.h"
#include "passes/tensorflow/passes.h"
#include "passes/tensorflow/serving.h"

namespace grapnel {
namespace {

std::optional<double> scalarAt(const Graph& graph, const Node& node, int input) {
  const ConstantPtr value =
      input < node.inputCount() ? constantBehind(graph, node.inputs[input]) : nullptr;
  if (!value || value->shape.rank() != 0 || !isNumeric(value->dtype)) return std::nullopt;
  return value->dense().toDoubles()[0];
}

// Past x + 0, x · 1 and x / 1.
Port withoutIdleArithmetic(const Graph& graph, Port tensor) {
  for (;;) {
    const Node& node = graph[tensor.node];
    const bool commutes = node.is(Kind::Add) || node.is(op::Mul);
    if ((!commutes && !node.is(op::RealDiv)) || node.inputCount() != 2 || !node.controls.empty())
      return tensor;
    const double neutral = node.is(Kind::Add) ? 0 : 1;
    const int side = scalarAt(graph, node, 1) == neutral ? 0 : 1;
    if (side == 1 && (!commutes || scalarAt(graph, node, 0) != neutral)) return tensor;
    tensor = node.inputs[side];
  }
}

bool isDraw(const Node& node) {
  return node.isAnyOf(
      {op::RandomUniform, op::StatelessRandomUniform, op::StatelessRandomUniformV2});
}

// The op that gives this tensor its draws from [0, 1); null for any other tensor.
const Node* drawBehind(const Graph& graph, Port tensor) {
  const Node& node = graph[withoutIdleArithmetic(graph, tensor).node];
  return isDraw(node) ? &node : nullptr;
}

// A mask is `draw ≥ rate`, or up to TensorFlow 1.13 `floor(keep + draw)`.
const Node* drawOfFullMask(const Graph& graph, Port mask) {
  const Node* node = &graph[mask.node];
  if (node->is(op::Cast)) node = &graph.producer(*node, 0);
  if (node->is(op::GreaterEqual) && scalarAt(graph, *node, 1) == 0)
    return drawBehind(graph, node->inputs[0]);
  const Node& sum = graph.producer(*node, 0);
  if (!node->is(op::Floor) || !sum.is(Kind::Add) || sum.inputCount() != 2) return nullptr;
  for (const int side : {0, 1})
    if (scalarAt(graph, sum, side) == 1) return drawBehind(graph, sum.inputs[1 - side]);
  return nullptr;
}

Match<Edit> matchDropout(const Context& context, const Node& node) {
  const Graph& graph = context.graph;
  const bool selects = node.isAnyOf({op::SelectV2, op::Select});
  if ((!selects && !node.is(op::Mul)) || node.inputCount() != (selects ? 3 : 2))
    return NotACandidate{};
  for (int side = 0; side < (selects ? 1 : 2); ++side) {
    const Node* draw = drawOfFullMask(graph, node.inputs[side]);
    if (!draw) continue;
    const Port x = withoutIdleArithmetic(graph, node.inputs[1 - side]);
    const Node& size = graph.producer(*draw, 0);
    const bool sizedByX = size.is(op::Shape) && size.inputs == std::vector{x} &&
                          (!selects || graph.inputType(node, 2).shape.rank() == 0);
    if (!sizedByX && !provablyEqual(graph.typeOf(x).shape, node.output().shape))
      return decline("The mask of {} keeps everything, but may broadcast {}", node, graph[x.node]);
    return bypassing(
        node, x,
        fmt::format("The dropout at {} keeps every element, so it and its random draws go.", node));
  }
  return NotACandidate{};
}

// The first reader of the tensor that has one of these ops, past casts and arithmetic by scalars.
Slot readerAmong(const Graph& graph, NodeId id, OpNames ops) {
  constexpr int kFurthest = 4;
  for (int edges = 0; edges < kFurthest; ++edges) {
    const NodeId from = id;
    for (const Use& use : graph.uses(from)) {
      if (use.isControl()) continue;
      const Node& reader = graph[use.consumer];
      if (reader.isAnyOf(ops) && hasDeclaredInputs(reader)) return {reader.id, use.input};
      if (id == from && reader.isAnyOf({op::Add, op::AddV2, op::Cast, op::Mul})) id = reader.id;
    }
  }
  return {id, -1};
}

// The setting that makes the tensor 1, or else 0. It is made where the user's program gives the
// number, which may be before relays and before a `1 − rate`.
DropoutSetting settingFor(const Graph& graph, Port tensor, bool one) {
  for (;;) {
    const Node& node = graph[tensor.node];
    const bool complements = node.is(Kind::Subtract) && scalarAt(graph, node, 0) == 1;
    const bool relays = node.is(Kind::Identity) || node.is(Kind::Cast) || node.is(Kind::Enter) ||
                        node.is(Kind::Switch);
    if (!hasDeclaredInputs(node) || (!complements && !relays)) return {tensor, one ? "1" : "0"};
    tensor = node.inputs[complements ? 1 : 0];
    one = one != complements;
  }
}

}  // namespace

void constants::removeIdleDropout(Context& context) {
  carryOutAt(context, kDropout, context.graph.ids(), matchDropout);
}

std::vector<DropoutSetting> settingsThatStopDropout(const Graph& graph, const Node& draw) {
  if (!isDraw(draw)) return {};
  const Slot test = readerAmong(graph, draw.id, {op::Floor, op::GreaterEqual});
  if (test.input != 0 || drawOfFullMask(graph, {test.node, 0})) return {};
  const Slot use = readerAmong(graph, test.node, {op::Mul, op::Select, op::SelectV2});
  const Node& mask = graph[test.node];
  const Node& sum = graph.producer(mask, 0);
  const bool floors = mask.is(op::Floor);
  if (use.input < 0 || (floors && (!sum.is(Kind::Add) || !hasDeclaredInputs(sum)))) return {};
  const bool drawComesFirst =
      floors && (drawBehind(graph, sum.inputs[0]) || graph.inputType(sum, 0).shape.rank() > 0);
  const Port threshold = floors ? sum.inputs[drawComesFirst ? 1 : 0] : mask.inputs[1];
  if (graph.typeOf(threshold).shape.rank() > 0) return {};

  // What is kept is scaled up, which tells dropout from other uses of chance.
  const Node& scaled = graph.producer(graph[use.node], use.input == 0 ? 1 : 0);
  if (!scaled.isAnyOf({op::Div, op::Mul, op::RealDiv}) || !hasDeclaredInputs(scaled) ||
      graph.inputType(scaled, 1).shape.rank() > 0)
    return {};
  std::vector settings{settingFor(graph, threshold, /*one=*/floors)};
  if (!upstreamOf(graph, {scaled.inputs[1].node}).contains(settings[0].tensor.node))
    settings.push_back(settingFor(graph, scaled.inputs[1], /*one=*/true));
  // The mask may have the batch size built in. One element that is broadcast fits any.
  if (const Node& size = graph.producer(draw, 0);
      size.constant() && graph.uses(size.id).size() == 1 && !graph[use.node].is(op::Select))
    settings.push_back({draw.inputs[0], "1"});
  return settings;
}

}  // namespace grapnel
