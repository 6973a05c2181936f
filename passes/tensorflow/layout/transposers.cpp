#include "core/ops/queries.h"
#include "names/tensorflow.h"
#include "passes/tensorflow/layout/layout.h"
#include "passes/tensorflow/passes.h"

namespace grapnel::layout {
namespace {

// A conversion in the making. Each part of it may find the fact that rules it out.
struct Planner {
  const Context& context;
  const Node& node;
  int rank;
  Conversion plan{.node = node.id};

  Layout into() const { return context.pipeline.layout; }
  Layout from() const { return opposite(into()); }
  const Shape& inputShape(int input) const { return context.graph.inputType(node, input).shape; }

  Obstacle checkNode() const {
    if (auto obstacle = firstOf(checkKernel(node, rank), context.isElsewhere(node),
                                context.isKept(node), context.isMalformed(node)))
      return obstacle;
    if (context.graph.uses(node.id).empty())
      return decline("Nothing reads {}, so it may be an output", node);
    return std::nullopt;
  }

  Obstacle adaptInput(int input, OpName adapter) {
    DType dtype = context.graph.inputType(node, input).dtype;
    if (dtype == DType::Unknown) {
      const auto& arguments = node.op->signature.inputs;
      dtype = node.dtype(arguments[node.argumentIndices(arguments)[input]].typeAttribute);
    }
    if (dtype == DType::Unknown)
      return decline("The data type of the input {} of {} is not known", node.inputName(input),
                     node);
    const bool indices = adapter == op::DataFormatVecPermute || adapter == op::DataFormatDimMap;
    if (indices && dtype != DType::Int32 && dtype != DType::Int64)
      return decline("{} takes {} indices, and only int32 and int64 ones can be permuted", node,
                     dtype);
    plan.inputs.push_back({input, adapter, rank, dtype});
    return std::nullopt;
  }

  Obstacle adaptOutput(int output, PortRole role) {
    const DType dtype = node.output(output).dtype;
    if (dtype == DType::Unknown) return decline("The data type of {} is not known", node);
    plan.outputs.push_back(
        {output, role == PortRole::Data ? op::Transpose : op::DataFormatVecPermute, rank, dtype});
    return std::nullopt;
  }

  Obstacle adaptBroadcastOperand(int input) {
    const Shape& shape = inputShape(input);
    if (!shape.hasRank())
      return decline("The rank of {}, which {} broadcasts, is not known",
                     context.graph.producer(node, input), node);
    if (shape.rank() > 1)
      return decline("{} broadcasts {} of shape {}, and Grappler adapts only scalars and vectors",
                     node, context.graph.producer(node, input), shape);
    if (node.inputCount() == 3 && (input > 0 || shape.rank() == 1 || !node.is(op::SelectV2)))
      plan.difference = "it would treat the operand of lower rank as if it had every dimension";
    if (shape.rank() == 0) return std::nullopt;
    if (into() == Layout::ChannelsLast && shape[0] != 1)
      plan.difference = "it would take the vector, which runs along the width, for one of channels";
    return adaptInput(input, op::Reshape);
  }

  Obstacle adaptData(int input) {
    const Shape& shape = inputShape(input);
    const LayoutForm form = node.op->layout.form;
    if (shape.rank() == rank) return adaptInput(input, op::Transpose);
    if (form == LayoutForm::Broadcast) return adaptBroadcastOperand(input);
    if (form == LayoutForm::Select && input == 0) {
      if (shape.rank() == 0 || shape.rank() == 1) return std::nullopt;
      return decline("The condition of {} has the shape {}", node, shape);
    }
    if (!shape.hasRank()) return adaptInput(input, op::Transpose);
    return decline("{} has {} dimensions, but its input {} has the shape {}", node, rank,
                   node.inputName(input), shape);
  }

  Obstacle adaptPerDimension(int input, const Shape& expected) {
    const Shape& shape = inputShape(input);
    const bool spatialOnly = node.op->category == Category::Convolution && shape == Shape{rank - 2};
    // Only a StridedSlice may name fewer dimensions than there are.
    const bool fits = node.op->layout.form == LayoutForm::StridedSlice
                          ? shape == expected
                          : spatialOnly || compatible(shape, expected);
    if (fits) return adaptInput(input, op::DataFormatVecPermute);
    return decline(
        "The input {} of {} has the shape {}, so it does not name each of the {} dimensions",
        node.inputName(input), node, shape, rank);
  }

  Obstacle adaptPorts() {
    const std::vector<PortRole> roles = inputRoles(node);
    for (int input = 0; input < std::ssize(roles); ++input) {
      Obstacle obstacle;
      switch (roles[input]) {
        case PortRole::Data: obstacle = adaptData(input); break;
        case PortRole::Vector: obstacle = adaptPerDimension(input, {rank}); break;
        case PortRole::Paddings: obstacle = adaptPerDimension(input, {rank, 2}); break;
        case PortRole::Axes: obstacle = adaptInput(input, op::DataFormatDimMap); break;
        case PortRole::Unaffected: break;
      }
      if (obstacle) return obstacle;
    }
    if (node.op->layout.form == LayoutForm::Reduce && !node.flag(attr::keep_dims))
      return std::nullopt;
    for (int output = 0; const PortRole role : outputRoles(node)) {
      if (role != PortRole::Unaffected)
        if (auto obstacle = adaptOutput(output, role)) return obstacle;
      ++output;
    }
    return std::nullopt;
  }

  // The letters of the dimensions that `axes` names, in the order NDHWC.
  std::string lettersOf(const Dims& axes) const {
    const Shape positions = Shape::ofRank(rank);
    std::string letters;
    for (const char letter : toString(Layout::ChannelsLast, rank))
      for (const Dim axis : axes)
        if (positions.resolveAxis(axis) == static_cast<int>(toString(from(), rank).find(letter)))
          letters += letter;
    return letters.size() == axes.size() ? letters : "?";
  }

  // The result needs no transpose where the dimensions that remain keep their order.
  Obstacle checkReduction() const {
    if (node.flag(attr::keep_dims)) return std::nullopt;
    const TensorType& axes = context.graph.inputType(node, 1);
    if (!context.graph.producer(node, 1).constant() || !axes.values || axes.shape.rank() != 1)
      return decline("{} drops dimensions, and its axes are not a constant list", node);
    const std::string letters = lettersOf(*axes.values);
    const std::string space = rank == 5 ? "DHW" : "HW";
    for (const std::string& supported :
         {space, "N" + space, space + "C", "N" + space + "C", std::string("C")})
      if (letters == supported) return std::nullopt;
    return decline(
        "{} drops the dimensions {}, and Grappler converts a reduction only over {} (with N or C) "
        "or over C",
        node, letters, space);
  }

  Obstacle checkSqueeze() const {
    const Dims& axes = node.integers(attr::squeeze_dims);
    const int remaining = node.output().shape.rank();
    const int height = from() == Layout::ChannelsLast ? 1 : 2;
    const bool flat = inputShape(0)[height] == 1 && inputShape(0)[height + 1] == 1;
    const bool supported = (remaining == 2 && (axes.empty() || lettersOf(axes) == "HW")) ||
                           (remaining == 1 && (axes.empty() || lettersOf(axes) == "NHW"));
    if (!flat || !supported)
      return decline(
          "{} turns {} into {}, and Grappler converts a Squeeze only of H and W, with or without N",
          node, inputShape(0), node.output().shape);
    return std::nullopt;
  }

  Obstacle convertAttributes() {
    const LayoutForm form = node.op->layout.form;
    if (auto obstacle = form == LayoutForm::Reduce    ? checkReduction()
                        : form == LayoutForm::Squeeze ? checkSqueeze()
                                                      : std::nullopt)
      return obstacle;
    Reordering reordering = reordered(context.graph, node, permutationInto(into(), rank));
    if (!reordering.whyNot.empty()) return Declined{reordering.whyNot};
    plan.attributes = std::move(reordering.attributes);
    if (form == LayoutForm::Quantize && !plan.attributes.empty() &&
        !sameValue(plan.attributes[0].value, node.integer(attr::axis)))
      plan.difference = "it would leave the quantized axis where it was";
    return std::nullopt;
  }
};

}  // namespace

Obstacle checkKernel(const Node& node, int rank) {
  using enum GrapplerRanks;
  const GrapplerRanks ranks = node.op->layout.grapplerRanks;
  if (ranks == None)
    return decline("Grappler has no transposer for {}, so {} keeps its layout", node.op->name,
                   node);
  if (rank < 0) return decline("The rank of {} is not known; an input shape may settle it", node);
  if (!isImageRank(rank) || ranks == (rank == 4 ? Five : Four))
    return decline("{} works on {} dimensions, and Grappler converts a {} only with {}", node, rank,
                   node.op->name, ranks == FourAndFive ? "4 or 5" : (ranks == Four ? "4" : "5"));
  const DType dtype = node.dtype();
  if (node.op->category == Category::Convolution && dtype != DType::Unknown && !isFloating(dtype))
    return decline("{} convolves {} values, and only floating-point convolutions are converted",
                   node, dtype);
  if (isNormGradient(node) && !node.flag(attr::is_training))
    return decline(
        "{} uses frozen statistics, and Grappler converts this gradient only in training", node);
  return std::nullopt;
}

Match<Conversion> planConversion(const Context& context, const Node& node) {
  Planner planner{context, node, layoutRank(context.graph, node)};
  if (auto obstacle = planner.checkNode()) return *obstacle;
  if (auto obstacle = planner.convertAttributes()) return *obstacle;
  if (auto obstacle = planner.adaptPorts()) return *obstacle;
  return std::move(planner.plan);
}

Match<Conversion> planParallelConversion(const Context& context, const Node& node,
                                         const std::vector<int>& inputs) {
  Planner planner{context, node, context.graph.inputType(node, inputs.front()).shape.rank()};
  if (auto obstacle = planner.checkNode()) return *obstacle;
  const std::vector<PortRole> roles = outputRoles(node);
  for (const int port : inputs) {
    planner.rank = context.graph.inputType(node, port).shape.rank();
    if (auto obstacle = firstOf(planner.adaptData(port), planner.adaptOutput(port, roles[port])))
      return *obstacle;
  }
  return std::move(planner.plan);
}

}  // namespace grapnel::layout
