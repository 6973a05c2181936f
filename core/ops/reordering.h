#pragma once

#include "core/graph/op_reader.h"
#include "core/ops/parameters.h"

namespace grapnel {

// Collects the parameters with which a node works on transposed data, or the first reason why it
// cannot. It leaves alone the inputs that have a PortRole, which a rule can adapt even as they run.
class Reorderer {
 public:
  Reorderer(const Graph& graph, const Node& node, const Dims& permutation)
      : graph(graph), node(node), permutation(permutation), positions(inverseOf(permutation)) {}

  const Graph& graph;
  const Node& node;
  const Dims& permutation;
  // Where each dimension goes.
  const Shape positions;

  int rank() const { return positions.rank(); }
  const Reordering& result() const { return result_; }

  void map(const Axis& axis);
  void map(const Integers& axes);
  // The list is that many in a row, each with a value for each dimension.
  void permute(const Integers& list, int count = 1);
  // Needs the dimensions from the axis on to stay the last ones. Gives those, in their new order.
  Dims keepTail(Dim axis);
  void needRankOfAtMost(Port operand, int highest);
  // A strided slice's attributes, with a bit for each dimension. Those in `unset` must have none.
  void moveMasks(std::initializer_list<AttributeName> masks,
                 std::initializer_list<AttributeName> unset);

  void set(AttributeName name, AttributeValue value);
  void set(const ParameterSlot& slot, const AttributeValue& attribute, const Tensor& input);
  // With no sentence, it says that the parameters are in the way.
  void refuse(std::string sentence = "");

 private:
  bool hasRole(const ParameterSlot& slot) const;
  std::optional<Dims> mapped(const std::optional<Dims>& axes, const ParameterSlot& slot);

  Reordering result_;
};

}  // namespace grapnel
