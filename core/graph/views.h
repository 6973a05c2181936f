// The answers to what shared code asks of a node, and the pieces from which it builds one.
#pragma once

#include <optional>

#include "core/graph/node.h"

namespace grapnel {

// A forward batch norm, whether it is one op or is spelled out as arithmetic.
struct Norm {
  Port x;
  std::optional<Port> scale;
  std::optional<Port> offset;
  Port mean;
  Port variance;
  double epsilon = 0;
  // The dimension of x that the vectors run along.
  int axis = 0;
  bool training = false;
  // Of the spelled-out form: the nodes as large as x, from the last but one upwards.
  std::vector<NodeId> inner;
  // In training, the share that the running statistics keep.
  double momentum = 0;
};

// What a kernel does for any form of batch norm or of its gradient.
struct NormWork {
  bool training = false;
  bool gradient = false;
  bool relu = false;
  bool side = false;
};

// The dimensions that a reduction, a squeeze or a concatenation works along.
struct Axes {
  // Unset, or with unknown items, where only a run tells.
  std::optional<Dims> values;
  bool keepsDims = false;
};

// A convolution or a matrix product: linear in its weights, which are its second input.
struct WeightedLayer {
  // The dimension of the result that holds the channels.
  int axis = 0;
  // Reshaped to these two, the weights and a vector of output channels broadcast. Empty where the
  // shape of the weights does not allow that.
  Dims weights;
  Dims channels;
  // Whether the op can add a bias itself, the one that it has, and by what it multiplies that.
  bool takesBias = false;
  std::optional<Port> bias;
  double biasFactor = 1;
};

// How a node that only moves, picks or averages data treats the values of each channel.
struct ChannelEffect {
  bool addsZeros = false;
  bool picksLargest = false;
  // Channel c of n is made of the channels c, c + n, c + 2n and so on, this many in all.
  Dim sources = 1;
};

// A function that a node refers to.
struct Callee {
  std::string name;
  // Whether the node runs the function in place, on its own inputs. A dataset op, for one, does
  // not.
  bool direct = false;
  // The node's input that becomes the function's first argument.
  int firstInput = 0;
  // Whether a compiler takes the function as a whole.
  bool compiled = false;
};

// How a Scan goes through its inputs, and stacks its outputs.
struct Scanning {
  // Each list has an item for each tensor, or is empty for zeros.
  struct Ways {
    Dims axes;
    Dims backwards;

    Dim axis(int index) const { return index < std::ssize(axes) ? axes[index] : 0; }
    bool goesBack(int index) const {
      return index < std::ssize(backwards) && backwards[index] != 0;
    }
  };

  int count = 0;
  Ways inputs;
  Ways outputs;
};

// A constant that is yet to be added to a graph, as an input of a node.
struct Operand {
  int input = 0;
  std::string_view name;
  ConstantPtr value;
};

// A node that a dialect has built, with the constants that it needs.
struct Blueprint {
  Node node;
  std::vector<Operand> operands;
};

// The parameters with which a node works on transposed data.
struct Reordering {
  std::vector<Attribute> attributes;
  std::vector<Operand> operands;
  // The fact that rules it out, if one does.
  std::string whyNot;
};

}  // namespace grapnel
