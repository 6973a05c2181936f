#include <fmt/ranges.h>

#include <algorithm>

#include "core/analysis/layouts.h"
#include "core/analysis/resizing.h"
#include "core/graph/order.h"
#include "kernels/arrays.h"
#include "kernels/error.h"
#include "passes/driver/match.h"
#include "passes/pipelines/edits.h"
#include "passes/pipelines/edits/actions.h"
#include "passes/pipelines/registry.h"

namespace grapnel {
namespace editing {
namespace {

// One node of each op, without its inputs.
std::vector<Node> offeredAt(const Site& site) {
  const Dialect& dialect = *site.model.dialect;
  std::vector<Node> nodes;
  if (const auto insertable = passesOf(dialect.format()).insertable)
    nodes = insertable(dialect, site.type().shape.rank());
  const DType any = DType::Float32;
  nodes.insert(nodes.begin(), {dialect.transpose({}, {0}, any).node,
                               dialect.reshape({}, {1}, any).node, dialect.cast({}, any).node});
  return nodes;
}

bool takesOperand(const Node& node) { return node.op->layout.form == LayoutForm::Broadcast; }

Dims usualPermutation(const Site& site) {
  const int rank = site.type().shape.rank();
  if (const Layout layout = layoutOf(site.graph, site.at); layout != Layout::Unknown)
    return permutationInto(opposite(layout), rank);
  Dims order = countingUp(0, std::max(rank, 2));
  std::swap(order.end()[-1], order.end()[-2]);
  return order;
}

InsertableOp offer(const Site& site, const Node& node) {
  const TensorType& type = site.type();
  InsertableOp op{node.op->name};
  if (node.is(Kind::Transpose)) {
    op.parameter = "permutation";
    op.example = fmt::format("{}", fmt::join(usualPermutation(site), ","));
    if (type.shape.hasRank() && type.shape.rank() < 2)
      op.whyNot = fmt::format("{} has no two dimensions to swap.", site.tensor());
  } else if (node.is(Kind::Reshape)) {
    op.parameter = "shape";
    op.example = isKnown(type.shape[0]) ? fmt::format("{},-1", type.shape[0]) : "-1";
  } else if (type.quantization) {
    op.whyNot = fmt::format("{} is quantized, and the result would need a scale of its own.",
                            site.tensor());
  } else if (node.is(Kind::Cast)) {
    op.parameter = "type";
    op.example = toString(type.dtype == DType::Float32 ? DType::Int32 : DType::Float32);
  } else {
    if (takesOperand(node)) op = {op.op, "number, or one for each channel", "1"};
    if (!isFloating(type.dtype))
      op.whyNot =
          fmt::format("{} holds {} values. Cast them to floats first.", site.tensor(), type.dtype);
  }
  if (type.quantization && type.quantization->scales.size() > 1)
    op.whyNot = fmt::format("{} is quantized by channel.", site.tensor());
  return op;
}

// A list runs along the channels, or else along the last dimension.
ConstantPtr operandFor(const Site& site, const std::string& text) {
  const Shape& shape = site.type().shape;
  auto operand = std::make_shared<Constant>(parseValues(text, site.type().dtype));
  const Dim count = operand->storedElements();
  const bool isFirst = layoutOf(site.graph, site.at) == Layout::ChannelsFirst;
  const Dim channels = shape[isFirst ? 1 : -1];
  if (count == 0) fail("Give a number.");
  if (count != 1 && isKnown(channels) && count != channels)
    fail("{} has {} channels: give one number, or one for each.", site.tensor(), channels);
  operand->shape =
      count == 1 ? Shape::scalar() : Shape(Dims(isFirst ? shape.rank() - 1 : 1, 1)).with(0, count);
  return operand;
}

Blueprint build(const Site& site, Node node, const std::string& parameter) {
  const Dialect& dialect = *site.model.dialect;
  const TensorType& type = site.type();
  if (node.is(Kind::Cast)) return dialect.cast(site.at, parseType(parameter));
  if (node.is(Kind::Transpose)) {
    const Dims order = parseNumbers<Dim>(parameter, DType::Int64);
    if (!isPermutation(order) || (type.shape.hasRank() && std::ssize(order) != type.shape.rank()))
      fail("{} has the shape {}: list each of its dimensions once, counting from 0.", site.tensor(),
           type.shape);
    return dialect.transpose(site.at, order, type.dtype);
  }
  if (node.is(Kind::Reshape)) {
    const Dims sizes = withMinusOne(parseShape(parameter));
    if (std::ranges::count(sizes, -1) > 1 || std::ranges::count(sizes, 0) > 0)
      fail("Each size must be positive, but for one that may be -1.");
    return dialect.reshape(site.at, sizes, type.dtype);
  }
  node.inputs = {site.at};
  if (!takesOperand(node)) return {node};
  return {node, {{1, "operand", operandFor(site, parameter)}}};
}

// Callers of a bare TensorFlow graph know an output only by the name of its node.
bool passesNameOn(const Editor& editor, const Site& site) {
  const std::vector<NodeId>& pinned = editor.model.functions[0].pinned;
  return site.function == 0 && !hasResultNodes(site.model) && site.at.index == 0 &&
         isOutput(editor.model, site.at) && site.node.op->category != Category::Input &&
         whyNotRenamed(site).empty() && std::ranges::count(pinned, site.node.id) == 1;
}

}  // namespace

std::string whyNoInsertion(const Site& site) {
  if (site.node.is(Kind::Result))
    return fmt::format("Nothing follows an output. Insert a node after {}.",
                       site.graph.producer(site.node, 0));
  if (std::string why = whyNoTensor(site); !why.empty()) return why;
  if (!isNumeric(site.type().dtype))
    return fmt::format("{} is not known to hold numbers.", site.tensor());
  if (closesLoop(site.node) || site.node.is(Kind::Enter) || site.node.is(Kind::Switch))
    return fmt::format("{} decides which nodes run. Insert a node further on.", site.node);
  return "";
}

std::string insert(Editor& editor, const Site& site, const HandEdit& edit) {
  const std::vector<Node> nodes = offeredAt(site);
  const auto names = transformed(nodes, [](const Node& node) { return node.op->name; });
  const std::size_t index = std::ranges::find(names, edit.key) - names.begin();
  if (index == names.size())
    fail("{} cannot be inserted: choose from {}.", edit.key, fmt::join(names, ", "));
  if (const std::string why = offer(site, nodes[index]).whyNot; !why.empty()) fail("{}", why);

  const std::string name = editor.freeName(fmt::format("{}/{}", site.node, edit.key));
  const bool takesName = passesNameOn(editor, site);
  const Node built = assemble(build(site, nodes[index], edit.value), [&](const Operand& operand) {
    Node constant = editor.dialect.constant(operand.value);
    // A node with no input runs outside every loop.
    if (isInLoop(site.graph, site.at)) constant.controls = {site.node.id};
    return editor.add(std::move(constant), fmt::format("{}/{}", name, operand.name), site.node.id);
  });
  const Port added = editor.add(built, name, site.node.id);
  redirectReaders(editor.graph, site.at, added);
  editor.redirectOutputs(site.at, added);
  if (!takesName)
    return fmt::format("The new node {} follows {}, whose readers now read its result.", name,
                       site.tensor());

  Node last = editor.graph[added.node];
  Node first = site.node;
  first.name = editor.freeName(fmt::format("{}/before_{}", site.node, edit.key));
  last.name = site.node.name;
  editor.put(first);
  editor.put(std::move(last));
  return fmt::format("A new {} now gives the output {}. The node that did is now named {}.",
                     edit.key, site.node, first);
}

}  // namespace editing

std::vector<InsertableOp> insertableOps(const Model& model, int function, Port after) {
  const editing::Site site(model, function, after);
  const std::string whyNone = editing::whyNoInsertion(site);
  std::vector<InsertableOp> ops;
  for (const Node& node : editing::offeredAt(site)) {
    InsertableOp& op = ops.emplace_back(editing::offer(site, node));
    if (!whyNone.empty()) op.whyNot = whyNone;
  }
  return ops;
}

}  // namespace grapnel
