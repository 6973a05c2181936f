#pragma once

#include <functional>
#include <map>

#include "core/graph/model.h"
#include "core/progress.h"
#include "kernels/device.h"

namespace grapnel {

using Feeds = std::map<Port, Tensor>;

struct RunOptions {
  Device device = Device::Cpu;
  // A random op draws from this and from its name, so that two graphs get the same draws.
  std::uint32_t seed = 0;
  // Gives seeded random values to the variables that have none.
  bool inventsVariables = false;
  // Reads each weight when it is needed, and keeps nothing for a later run. Memory then follows the
  // largest few tensors, and not the model.
  bool runsOnce = false;
  // If set, float32 tensors of 4 or more dimensions are held in this type.
  DType narrowTo = DType::Unknown;
  // Shows the observer the nodes of functions too. A call then takes no time of its own.
  bool observesCalls = false;
  // Sees each tensor that a node has computed, and may put another in its place.
  std::function<void(Port, Tensor&)> alter;
};

// Learns of each node of the main graph that has run. An output on a branch that was not taken
// is empty.
using Observer = std::function<void(const Node&, std::span<const std::optional<Tensor>> outputs,
                                    double milliseconds)>;

// The nodes that some tensors need, ready to run again and again: layers are generated and buffers
// found in the first run. Each run starts from the stored values of the variables.
class Program {
 public:
  // Fails, with the node, on an op that has no kernel, an input that is not fed, a feed that does
  // not fit, or a need for more memory than there is.
  Program(const Model& model, const Feeds& feeds, const std::vector<Port>& fetches,
          const RunOptions& options = {});

  // Other values of the same shapes, for the same tensors.
  void feed(const Feeds& feeds);
  std::vector<Tensor> run(const Progress& progress = {}, const Observer& observer = nullptr) const;

 private:
  class Machine;
  std::shared_ptr<Machine> machine_;
};

// Why the node cannot run, whatever it is fed; empty if it can.
std::string whyNotRunnable(const Node& node);

// Runs one node with no state on the given inputs.
std::vector<Tensor> evaluate(const Node& node, const std::vector<Tensor>& inputs);

}  // namespace grapnel
