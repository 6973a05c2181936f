#include "core/tflite/ops/sequence_lstm.h"

#include "core/ops/inference.h"
#include "core/tflite/ops/ops.h"

namespace grapnel::tflite::lstm {

namespace {

int directionsOf(const Node& node) { return node.is(op::BIDIRECTIONAL_SEQUENCE_LSTM) ? 2 : 1; }
int firstState(const Node& node) { return 1 + kPerDirection * directionsOf(node); }

bool isPlain(const Reading& at) {
  for (int input = 1; input < at.node.inputCount(); ++input) {
    const int own = (input - 1) % kPerDirection;
    const bool isNeeded = input < firstState(at.node)
                              ? own < 2 * kRecurrence || (own >= kBiases && own < kBiases + 4)
                              : isState(at.node, input);
    if (at.has(input) != isNeeded) return false;
  }
  return at.real(attr::cell_clip) == 0 &&
         !at.node.attributeOr(attr::diagonal_recurrent_tensors, false) &&
         at.node.attributeOr(attr::merge_outputs, true);
}

// The gates' inputs from `first` on as one tensor, with a dimension for the directions.
Term joinedGates(Composer& to, const Reading& at, int first) {
  std::vector<Port> directions;
  for (int direction = 0; direction < directionsOf(at.node); ++direction) {
    std::vector<Port> gates(std::size(kGateInOnnx));
    for (int input = 1 + direction * kPerDirection + first; const int gate : kGateInOnnx)
      gates[gate] = at.input(input++);
    directions.push_back(to.unsqueezed(to.joined(gates), 0));
  }
  return to.joined(directions);
}

Term joinedStates(Composer& to, const Reading& at, int which, Dim axis) {
  std::vector<Port> states(directionsOf(at.node));
  for (int input = firstState(at.node) + which; Port & state : states)
    state = to.unsqueezed(at.input(std::exchange(input, input + 2)), static_cast<int>(axis));
  return to.joined(states, axis);
}

}  // namespace

bool isSequenceLstm(const Node& node) {
  return node.isAnyOf({op::BIDIRECTIONAL_SEQUENCE_LSTM, op::UNIDIRECTIONAL_SEQUENCE_LSTM});
}

bool isState(const Node& node, int input) {
  return isSequenceLstm(node) && input >= firstState(node) &&
         input < firstState(node) + 2 * directionsOf(node);
}

void infer(Inference& inference) {
  const Node& node = inference.node();
  const auto widthOf = [&](int direction) {
    return inference.shape((direction * kPerDirection) + 2 * kRecurrence)[1];
  };
  const Shape& x = inference.shape(0);
  const bool merges = directionsOf(node) == 2 && node.flag(attr::merge_outputs);
  if (x.rank() != 3) return;
  inference.setAll(x.with(2, widthOf(directionsOf(node) - 1)));
  inference.set(x.with(2, merges ? add(widthOf(0), widthOf(1)) : widthOf(0)));
}

std::vector<Port> formula(Composer& to, const Reading& at) {
  using meaning::Recurrent;
  if (!isPlain(at)) fail("Grapnel runs it only with four plain gates, no limit and one output");
  const bool batchFirst = !at.node.flag(attr::time_major);
  const Term bias = joinedGates(to, at, kBiases);
  Recurrent layer{.cell = Recurrent::Cell::Lstm,
                  .direction = directionsOf(at.node) == 2 ? Recurrent::Direction::Both
                                                          : Recurrent::Direction::Forward,
                  .x = at.input(0),
                  .weights = joinedGates(to, at, 0),
                  .recurrence = joinedGates(to, at, kRecurrence),
                  .bias = to.joined({bias, bias * 0}, 1),
                  .hidden = joinedStates(to, at, 0, batchFirst ? 1 : 0),
                  .memory = joinedStates(to, at, 1, batchFirst ? 1 : 0),
                  .batchFirst = batchFirst};
  for (int direction = 0; direction < layer.directions(); ++direction)
    layer.activations.insert(
        layer.activations.end(),
        {{Pointwise::Sigmoid, {}}, {Pointwise::Tanh, {}}, {Pointwise::Tanh, {}}});
  const Term y = to.moved(to.add(layer), batchFirst ? 2 : 1, 2);
  return {to.regrouped(y, 2, 4, {to.sizeOf(y, 2, 4)})};
}

}  // namespace grapnel::tflite::lstm
