#pragma once

#include <any>
#include <optional>

#include "core/analysis/calls.h"
#include "core/ops/invocation.h"
#include "core/runtime/executor.h"

namespace grapnel {

struct Routine;

// A node, with its tensors as numbered slots.
struct Instruction {
  enum class Kind : std::uint8_t { Kernel, Constant, Variable, Switch, Merge, Call };

  const Node* node = nullptr;
  Kind kind = Kind::Kernel;
  std::vector<int> inputs;
  // For each input, the variable that it refers to in TensorFlow 1's way, or null.
  std::vector<const Node*> references;
  // The instructions that it waits for: it is skipped if one of them was.
  std::vector<int> controls;
  // -1 for an output that is fed, or that nothing reads.
  std::vector<int> outputs;
  // The slots that no later instruction reads.
  std::vector<int> released;
  std::vector<Routine> callees;
  // For a Loop, how many tensors it carries from round to round.
  int carried = 0;
  std::uint32_t seed = 0;
  std::any memo;
};

// What one graph runs to get some tensors from others, in order.
struct Routine {
  // The first slots hold the given tensors.
  int slots = 0;
  std::vector<Instruction> instructions;
  std::vector<int> results;
  // Whether its instructions forget what they have prepared. Those of a loop never do.
  bool runsOnce = false;
};

// The model must outlive the routine. Fails where a node cannot run.
Routine planRoutine(const Model& model, const std::vector<Port>& given,
                    const std::vector<Port>& wanted, const RunOptions& options);

// Fails, with the node at the peak, where the main graph's tensors will not fit in memory.
void checkMemory(const Routine& routine, const Graph& graph, const Feeds& feeds);

}  // namespace grapnel
