// TFLite's two ops that run an LSTM over a whole sequence.
#pragma once

#include "core/ops/composer.h"
#include "core/ops/reading.h"

namespace grapnel::tflite::lstm {

// The inputs of one direction: for each gate its weights, then its recurrence, the peepholes, and
// the biases. The gates are in the order input, forget, cell and output.
constexpr int kRecurrence = 4;
constexpr int kBiases = 11;
constexpr int kPerDirection = 17;
// Where ONNX has each of those gates.
constexpr int kGateInOnnx[] = {0, 2, 3, 1};

bool isSequenceLstm(const Node& node);
// The op overwrites these inputs: the hidden state and the memory, for each direction.
bool isState(const Node& node, int input);

void infer(Inference& inference);
// Fails on peepholes, projections, layer norms and the like.
std::vector<Port> formula(Composer& to, const Reading& at);

}  // namespace grapnel::tflite::lstm
