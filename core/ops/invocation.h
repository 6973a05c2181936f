#pragma once

#include <any>
#include <map>

#include "core/graph/graph.h"
#include "kernels/device.h"

namespace grapnel {

using Tensors = std::vector<Tensor>;

// The variables of one run, by node. A handle is a scalar that holds that id.
using Variables = std::map<NodeId, Tensor>;

// One node about to run. It has as many inputs as its op declares.
struct Invocation {
  const Node& node;
  const Tensors& inputs;
  // What the kernel keeps from one run of this node to the next.
  std::any& memo;
  Variables& variables;
  Device device = Device::Cpu;
  // For this node's random draws.
  std::uint32_t seed = 0;

  // False for an optional input that is left out.
  bool has(int input) const {
    return input < std::ssize(inputs) &&
           (inputs[input].dtype() != DType::Variant || inputs[input].data());
  }
  // The elements of an integer input.
  Dims integers(int input) const;
  double scalar(int input) const;
  // The node in a graph of its own, whose inputs have the types of these very tensors.
  struct Sketch {
    Graph graph;
    Node node;
  };
  Sketch sketch() const;
  // What the op's shape rule gives for these very inputs.
  std::vector<TensorType> infer() const;
  Dims outputDims() const;
  // The layout that the node names, which must fit the data.
  Layout layoutOf(const Tensor& data) const;
};

// The kernel of an op that gives what it gets.
inline Tensors passOn(const Invocation& call) { return {call.inputs[0]}; }

// Each family of kernels lists the ops that it serves.
using KernelRows = std::vector<std::pair<std::vector<OpName>, Kernel>>;

}  // namespace grapnel
