// A model in float32 that rounds where its narrow form would, and so tells that form's error
// quickly.
#pragma once

#include "core/ops/families.h"
#include "passes/rules/precision/calibration.h"

namespace grapnel::precision {

inline Tensor roundedToFloat16(const Tensor& x) {
  return x.cast(DType::Float16).cast(DType::Float32);
}

class Simulation {
 public:
  explicit Simulation(Model model) : model(std::move(model)) {}

  void replaceInput(NodeId reader, int input, const Tensor& value);
  void replaceBias(NodeId layer, const Tensor& bias);
  void roundToInt8(Port tensor, const Quantization& steps) { roundings_[tensor] = steps; }
  void roundToFloat16(Port tensor) { roundings_[tensor] = {}; }

  Tensor rounded(Port tensor, const Tensor& value) const;
  SampleRun runFor(const std::vector<Port>& outputs) const;

  Model model;

 private:
  // With no scale for float16.
  std::map<Port, Quantization> roundings_;
};

// The error that each of these nodes has in the simulation where it is given the right inputs. What
// the activation after one takes away does not count.
std::map<NodeId, double> errorsAddedBy(const Context& context, const Simulation& simulation,
                                       const std::vector<std::vector<NodeId>>& chains,
                                       const SampleSet& samples);

// " It adds an error of 0.42%."; empty for a node that has none among them.
std::string describeAdded(const std::map<NodeId, double>& errors, NodeId node,
                          const SampleSet& samples);

}  // namespace grapnel::precision
