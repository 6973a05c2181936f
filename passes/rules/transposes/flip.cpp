#include "passes/rules/transposes/flip.h"

#include <algorithm>

#include "core/analysis/weights.h"
#include "core/graph/order.h"
#include "core/ops/queries.h"
#include "passes/rules/transposes/arrangement.h"
#include "passes/rules/transposes/permutation.h"

namespace grapnel {

namespace {

// Null unless the input is a constant whose values all fit its role.
ConstantPtr permutedIndices(const Graph& graph, Port tensor, PortRole role,
                            const Dims& permutation) {
  const TensorType& type = graph.typeOf(tensor);
  if (!constantBehind(graph, tensor) || !type.values) return nullptr;
  Dims values = *type.values;
  if (role == PortRole::Axes) {
    const Shape positions = inverseOf(permutation);
    for (Dim& axis : values) axis = positions[axis];
    if (!allKnown(values)) return nullptr;
  } else {
    values = permuted(values, permutation, role == PortRole::Paddings ? 2 : 1);
  }
  return Constant::ofInts(values, type.shape, type.dtype);
}

struct Planner {
  const Context& context;
  const Node& node;
  Flip flip;
  bool mayPermuteResult;
  const int rank = static_cast<int>(flip.permutation.size());
  const LayoutForm form = node.op->layout.form;

  const Shape& shapeOf(int input) const { return context.graph.inputType(node, input).shape; }
  Declined misfit(int input) const {
    return decline("The input {} of {} has the shape {}", node.inputName(input), node,
                   shapeOf(input));
  }

  Obstacle planData(int input) {
    const Shape& shape = shapeOf(input);
    const Node& producer = context.graph.producer(node, input);
    if (closesLoop(producer)) {
      if (context.graph.uses(producer.id).size() != 1 || context.isMalformed(producer) ||
          context.keeps(producer))
        return decline("The loop at {} does not have the usual form", node);
      flip.data.push_back({producer.id, 0});
    } else if (shape.rank() == rank ||
               (!shape.hasRank() && form != LayoutForm::Broadcast && form != LayoutForm::Select)) {
      flip.data.push_back({node.id, input});
    } else if (form == LayoutForm::Broadcast && shape.hasRank() && shape.rank() < rank &&
               std::ranges::count(withMinusOne(shape), -1) <= 1 && shape.elements() != 0) {
      if (shape.elements() != 1) flip.broadcast.push_back(input);
    } else if (form != LayoutForm::Select || input != 0 ||
               (shape.rank() != 0 && (shape.rank() != 1 || flip.permutation[0] != 0))) {
      return misfit(input);
    }
    return std::nullopt;
  }

  Obstacle planIndices(int input, PortRole role) {
    const Shape& shape = shapeOf(input);
    // A gradient may be told only its input's height and width, which keep their order.
    if (node.op->category == Category::Convolution && shape == Shape{rank - 2}) return std::nullopt;
    const Shape expected = role == PortRole::Paddings ? Shape{rank, 2} : Shape{rank};
    const bool mustBeKnown =
        form == LayoutForm::StridedSlice || constantBehind(context.graph, node.inputs[input]);
    if (role != PortRole::Axes && (mustBeKnown ? shape != expected : !compatible(shape, expected)))
      return misfit(input);
    const DType dtype = context.graph.inputType(node, input).dtype;
    if (dtype != DType::Int32 && dtype != DType::Int64)
      return decline("{} takes {} indices", node, dtype);
    if (rank < 4 && !permutedIndices(context.graph, node.inputs[input], role, flip.permutation))
      return decline("The input {} of {} is not constant", node.inputName(input), node);
    flip.indices.emplace_back(input, role);
    return std::nullopt;
  }

  // A result of lower rank needs no transpose where the dimensions that remain keep their order.
  Obstacle planDropped(const std::optional<Dims>& axes) {
    std::vector<bool> dropped(rank);
    for (const Dim axis : axes.value_or(Dims{kUnknown})) {
      const std::optional<int> resolved = Shape::ofRank(rank).resolveAxis(axis);
      if (!resolved) return decline("It is not known which dimensions {} drops", node);
      dropped[*resolved] = true;
    }
    for (int axis = 0; form == LayoutForm::Squeeze && axes && axes->empty() && axis < rank; ++axis)
      dropped[axis] = shapeOf(0)[axis] == 1;
    if (keepsOrder(flip.permutation, dropped)) return std::nullopt;
    for (const Dim axis : flip.permutation)
      if (!dropped[axis])
        flip.resultPermutation.push_back(
            std::count(dropped.begin(), dropped.begin() + axis, false));
    if (mayPermuteResult) return std::nullopt;
    return decline("{} drops dimensions, and the order of the others would change", node);
  }

  Obstacle planOutputs(int portGroup) {
    if (form == LayoutForm::Squeeze || form == LayoutForm::Reduce)
      if (const Axes axes = axesOf(context.graph, node); !axes.keepsDims)
        return planDropped(axes.values);
    const std::vector<PortRole> roles = outputRoles(node);
    for (int port = 0; port < std::ssize(roles); ++port) {
      if (roles[port] == PortRole::Unaffected || portGroupOf(node, port) != portGroup) continue;
      const TensorType& type = node.output(port);
      if (type.dtype == DType::Unknown) return decline("The data type of {} is not known", node);
      if (roles[port] == PortRole::Data
              ? type.shape.rank() != rank &&
                    (type.shape.hasRank() || node.op->layout.role != LayoutRole::Sensitive)
              : rank < 4)
        return decline("{} gives the shape {}", node, type.shape);
      (roles[port] == PortRole::Data ? flip.dataOutputs : flip.vectorOutputs).push_back(port);
    }
    // One Transpose can take a kept node's name, and no more.
    if (context.keeps(node) &&
        (context.keeps(node, 1) || node.op->layout.role != LayoutRole::Sensitive ||
         !flip.vectorOutputs.empty()))
      return context.isKept(node);
    return std::nullopt;
  }

  Obstacle planPorts(int portGroup) {
    const std::vector<PortRole> roles = inputRoles(node);
    for (int input = 0; input < std::ssize(roles); ++input) {
      if (roles[input] == PortRole::Unaffected || portGroupOf(node, input) != portGroup) continue;
      if (auto obstacle =
              roles[input] == PortRole::Data ? planData(input) : planIndices(input, roles[input]))
        return obstacle;
    }
    return planOutputs(portGroup);
  }
};

DType typeAt(const Graph& graph, Slot slot) {
  const DType dtype = graph.inputType(graph[slot.node], slot.input).dtype;
  return dtype == DType::Unknown ? graph[slot.node].reader().declaredDataType(graph[slot.node])
                                 : dtype;
}

// For indices that are not constant.
Port permuteWhenRun(Draft& draft, Port indices, PortRole role, const Dims& permutation) {
  const auto permuted = draft.dialect.permutedWhenRun(draft.graph(), indices, role, permutation);
  const Port* known = std::get_if<Port>(&permuted);
  return known ? *known : draft.add("permuted", std::get<Blueprint>(permuted));
}

void flipData(Draft& draft, Slot slot, const Dims& permutation) {
  Port source = draft.graph()[slot.node].inputs[slot.input];
  if (const ConstantPtr value = permutedConstant(draft.graph(), source, permutation))
    return draft.replaceConstant(slot.node, slot.input, value);
  const DType dtype = typeAt(draft.graph(), slot);
  const Shape given = draft.graph().typeOf(source).shape;
  if (given.hasRank() && given.rank() < std::ssize(permutation)) {
    const Shape padded = paddedShape(given, static_cast<int>(permutation.size()));
    const bool enough = isReshape(padded, permutation);
    const Dims dims = enough ? permuted(withMinusOne(padded), permutation) : withMinusOne(padded);
    source = draft.add("operand", draft.dialect.reshape(source, dims, dtype));
    if (enough) return draft.connect(slot.node, slot.input, source);
  }
  draft.connect(slot.node, slot.input, transposed(draft, source, permutation, dtype));
}

void flipReaders(Draft& draft, Port output, const Dims& permutation) {
  const DType dtype = draft.graph().typeOf(output).dtype;
  std::vector<Use> others;
  std::vector<NodeId> cancelled;
  for (const Use& use : draft.usesOf(output)) {
    const Dims* own =
        use.input == 0 ? plainPermutation(draft.graph(), draft.graph()[use.consumer]) : nullptr;
    if (own && *own == permutation) {
      cancelled.push_back(use.consumer);
    } else {
      others.push_back(use);
    }
  }
  for (const NodeId id : cancelled) draft.bypass(id, output);
  if (others.empty() || std::ranges::is_sorted(permutation)) return;
  const Port back =
      draft.add("back", draft.dialect.transpose(output, inverseOf(permutation), dtype));
  for (const Use& use : others) draft.connect(use.consumer, use.input, back);
}

// The node's work moves to a copy, and its name to a reader of that copy.
NodeId moveAside(Draft& draft, const Node& node, const Dims& permutation) {
  Node copy = node;
  const Layout layout = layoutReachedBy(permutation);
  copy.name += layout == Layout::Unknown ? "/permuted" : "/" + describeOrder(permutation);
  const NodeId id = draft.add(std::move(copy)).node;
  for (int port = 0; port < std::ssize(node.outputs); ++port)
    draft.redirect({node.id, port}, {id, port});
  draft.become(node.id, {draft.dialect.identity({id, 0}, node.output().dtype)});
  return id;
}

}  // namespace

int portGroupOf(const Node& node, int port) {
  return node.op->layout.form == LayoutForm::Parallel ? port : 0;
}

Match<Flip> planFlip(const Context& context, const Node& node, int portGroup,
                     const Dims& permutation, bool mayPermuteResult) {
  const LayoutRole role = node.op->layout.role;
  if (role == LayoutRole::Fixed) return decline("{} exists only in {}", node, node.dataFormat());
  if (role == LayoutRole::None || closesLoop(node) ||
      std::ssize(permutation) > context.dialect.highestRank())
    return NotACandidate{};
  Planner planner{context, node, {node.id, permutation}, mayPermuteResult};
  if (auto obstacle = firstOf(context.isElsewhere(node), context.isMalformed(node)))
    return *obstacle;
  if (auto obstacle = planner.planPorts(portGroup)) return *obstacle;
  if (std::ranges::any_of(planner.flip.data,
                          [&](Slot slot) { return typeAt(context.graph, slot) == DType::Unknown; }))
    return decline("The data type of {} is not known", node);
  Reordering& parameters = planner.flip.parameters;
  parameters = reordered(context.graph, node, permutation);
  if (!parameters.whyNot.empty()) return Declined{parameters.whyNot};
  return std::move(planner.flip);
}

Match<Flip> planReshape(const Context& context, const Node& node, const Dims& permutation,
                        bool ofInput) {
  const Shape& input = context.graph.inputType(node, 0).shape;
  const Shape& result = node.output().shape;
  const Shape& given = ofInput ? input : result;
  if (given.rank() != std::ssize(permutation) || given.elements() == 0 || context.keeps(node) ||
      std::max(input.rank(), result.rank()) > context.dialect.highestRank())
    return NotACandidate{};
  Arrangement arrangement(permuted(given.dims(), permutation));
  arrangement.transpose(inverseOf(permutation));
  if (!arrangement.reshape(ofInput ? result : input)) return NotACandidate{};
  const Rearrangement plan = arrangement.simplest(/*transposeLast=*/true);
  if (!plan.permutation.empty() && plan.after) return NotACandidate{};
  const Dims other = inverseOf(plan.permutation);
  Flip flip{.node = node.id,
            .permutation = ofInput ? permutation : other,
            .resultPermutation = ofInput ? other : permutation};
  if (!flip.permutation.empty()) flip.data = {{node.id, 0}};
  flip.sizes = flip.resultPermutation.empty()
                   ? withMinusOne(result)
                   : permuted(withMinusOne(result), flip.resultPermutation);
  if (std::ranges::count(*flip.sizes, -1) > 1) return NotACandidate{};
  return flip;
}

void applyFlip(const Context& context, Draft& draft, const Flip& flip) {
  const Dims& permutation = flip.permutation;
  const Node& original = context.graph[flip.node];
  const bool renamed = context.keeps(original) && !flip.dataOutputs.empty();
  const NodeId id = renamed ? moveAside(draft, original, permutation) : flip.node;
  // The readers come first, while the node still gives the shapes that they were planned for.
  for (const int port : flip.dataOutputs) flipReaders(draft, {id, port}, permutation);
  if (!flip.resultPermutation.empty()) flipReaders(draft, {id, 0}, flip.resultPermutation);
  for (const int port : flip.vectorOutputs)
    draft.redirect({id, port},
                   permuteWhenRun(draft, {id, port}, PortRole::Vector, inverseOf(permutation)));
  for (const Slot slot : flip.data)
    flipData(draft, {slot.node == flip.node ? id : slot.node, slot.input}, permutation);
  for (const int input : flip.broadcast) flipData(draft, {id, input}, permutation);
  for (const auto& [input, role] : flip.indices) {
    const Port source = draft.graph()[id].inputs[input];
    if (const ConstantPtr value = permutedIndices(draft.graph(), source, role, permutation)) {
      draft.replaceConstant(id, input, value);
    } else {
      draft.connect(id, input, permuteWhenRun(draft, source, role, permutation));
    }
  }
  if (flip.sizes)
    draft.become(id, draft.dialect.reshape(draft.graph()[id].inputs[0], *flip.sizes,
                                           original.output().dtype));
  Node node = draft.assembled({draft.graph()[id], flip.parameters.operands});
  for (const Attribute& attribute : flip.parameters.attributes)
    node.attributes.set(attribute.name, attribute.value);
  node.reader().forgetStoredShapes(node);
  draft.put(std::move(node));
  if (!renamed) return;
  const Node back = draft.graph().producer(draft.graph()[flip.node], 0);
  if (back.id == id) return;
  draft.become(flip.node, {back});
  draft.redirect({back.id, 0}, {flip.node, 0});
}

}  // namespace grapnel
