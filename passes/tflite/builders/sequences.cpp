// TFLite runs the usual LSTM as one op. Any other recurrent layer becomes a loop.
#include "core/analysis/weights.h"
#include "core/tflite/ops/sequence_lstm.h"
#include "passes/tflite/builders/builders.h"

namespace grapnel::tflite {

using namespace meaning;

namespace {

// The op starts from zeros, in a batch of a fixed size, and does not give its last memory.
bool fitsOneOp(const Lowering& to, const Recurrent& layer) {
  const auto isZero = [&](std::optional<Port> state) {
    const ConstantPtr value = state ? constantBehind(to.graph, *state) : nullptr;
    return !state || (value && isAllZero(*value));
  };
  for (std::size_t i = 0; i < layer.activations.size(); ++i)
    if (layer.activations[i].first != (i % 3 == 0 ? Pointwise::Sigmoid : Pointwise::Tanh))
      return false;
  return layer.cell == Recurrent::Cell::Lstm && !layer.lengths && !layer.peepholes &&
         !layer.couplesGates && !layer.batchFirst && std::isinf(layer.limit) &&
         isZero(layer.hidden) && isZero(layer.memory) && constantBehind(to.graph, layer.weights) &&
         constantBehind(to.graph, layer.recurrence) &&
         (!layer.bias || constantBehind(to.graph, *layer.bias)) && to.shapeOf(layer.x)[1] > 0 &&
         as<Recurrent>(to.graph, to.node) &&
         std::ranges::count(to.graph.uses(to.node.id), 2, &Use::output) == 0 &&
         to.target().kind != Target::Kind::TfLiteGpu;
}

Ports inputsOfDirection(Lowering& to, const Recurrent& layer, int direction, Dim width) {
  const auto gate = [&](Port all, Dim index) -> Term {
    return to.sliced(to.taken(all, 0, to.integer(direction)), 0, index * width,
                     (index + 1) * width);
  };
  Ports inputs(lstm::kPerDirection, to.absent());
  for (int place = 0; const int index : lstm::kGateInOnnx) {
    inputs[place] = gate(layer.weights, index);
    inputs[lstm::kRecurrence + place] = gate(layer.recurrence, index);
    inputs[lstm::kBiases + place++] = layer.bias
                                          ? gate(*layer.bias, index) + gate(*layer.bias, index + 4)
                                          : to.filled({width}, 0, DType::Float32);
  }
  return inputs;
}

}  // namespace

Built build(Lowering& to, const Recurrent& layer) {
  constexpr int kAuxiliaryInputs = 9;
  if (!fitsOneOp(to, layer)) return Refusal();
  const Dim batch = to.shapeOf(layer.x)[1];
  const Dim width = to.known(to.shapeOf(layer.recurrence)[2]);
  const bool isBoth = layer.directions() == 2;
  const auto inOrder = [&](Port x) -> Port {
    return layer.direction == Recurrent::Direction::Backward ? to.add(Reverse{x, {Dims{0}}}) : x;
  };
  Ports inputs{inOrder(layer.x)};
  for (int direction = 0; direction < layer.directions(); ++direction)
    std::ranges::copy(inputsOfDirection(to, layer, direction, width), std::back_inserter(inputs));
  inputs.insert(inputs.end(), isBoth ? 4 : 2,
                to.constant(Tensor::filled(DType::Float32, {batch, width}, 0)));
  if (isBoth) inputs.insert(inputs.end(), kAuxiliaryInputs, to.absent());
  Attributes options{{kActivation, std::string("TANH")}, {attr::time_major, true}};
  if (isBoth) options.set(attr::merge_outputs, true);
  const Port y =
      insist(to, make(isBoth ? op::BIDIRECTIONAL_SEQUENCE_LSTM : op::UNIDIRECTIONAL_SEQUENCE_LSTM,
                      inputs, options)
                     .node);

  Ports last{to.sliced(to.sliced(y, 0, -1), 2, 0, width)};
  if (isBoth) last.push_back(to.sliced(to.sliced(y, 0, 0, 1), 2, width));
  return Ports{to.moved(to.regrouped(inOrder(y), 2, 3, {Dim{layer.directions()}, width}), 2, 1),
               to.joined(last)};
}

}  // namespace grapnel::tflite
