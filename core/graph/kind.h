#pragma once

#include <cstdint>

namespace grapnel {

// What an op is, in terms that all formats share. Ops of one kind take their data in the same
// order.
enum class Kind : std::uint8_t {
  Other,
  // Borders.
  Input,
  DefaultedInput,
  Argument,
  Result,
  Constant,
  // Stands for an optional input that is left out.
  Absent,
  // They give what they get. A Barrier stops gradients.
  Identity,
  Identities,
  Barrier,
  // Element by element.
  Add,
  Subtract,
  Multiply,
  Divide,
  Power,
  Not,
  Cast,
  Dequantize,
  Bias,
  // Uniform random draws.
  Uniform,
  // Reductions.
  Sum,
  Mean,
  // Moving elements about. A Flatten is any other op that changes only the shape.
  Transpose,
  Reshape,
  Squeeze,
  Unsqueeze,
  Flatten,
  Concat,
  // Functions.
  Call,
  If,
  Case,
  While,
  // It takes a count, a condition and what it carries. Its body gets the round in place of the
  // count, and gives the next condition, what is carried, and then what is stacked over the rounds.
  Loop,
  // It takes what it carries, and then tensors of which its body gets one slice in each round. The
  // body gives what is carried, and then what is stacked.
  Scan,
  // Control flow without functions. A Group only waits, and a Trigger runs even after dead nodes.
  Switch,
  Merge,
  Enter,
  Exit,
  NextIteration,
  Group,
  Trigger,
  Assert,
  // State.
  Variable,
  ReadVariable,
  IsInitialized,
};

enum class Trait : std::uint16_t {
  // The file lists it apart from its ops, as ONNX does inputs, outputs and initializers.
  Implicit = 1 << 0,
  // Each output has the value of its input.
  PassesOn = 1 << 1,
  // It stands for a variable itself, or hands that on, and not its value or a handle.
  Reference = 1 << 2,
  ReadsVariable = 1 << 3,
  WritesVariable = 1 << 4,
  // Savers and initializers are made of these.
  SetsUpState = 1 << 5,
  // It may stop a run, or change what it reads, although its signature has no state.
  HasEffect = 1 << 6,
  // It rounds or compares, and so can magnify an error in the last digit.
  Jumps = 1 << 7,
  // Converters and engines look for it, so it is never folded away.
  MarksQuantization = 1 << 8,
  Loss = 1 << 9,
  // Only a graph that trains has it.
  Trains = 1 << 10,
  Dataset = 1 << 11,
  // Stock CPU kernels run it only with the channels last.
  ChannelsLastOnCpu = 1 << 12,
  // Its condition is one element of any rank, where TensorFlow asks of all but a scalar whether it
  // is empty.
  TestsElement = 1 << 13,
  // A layer that is linear in its weights, which are its second input, and one that can add a bias.
  Weighted = 1 << 14,
  TakesBias = 1 << 15,
};

}  // namespace grapnel
