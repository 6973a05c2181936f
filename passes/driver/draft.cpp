#include "passes/driver/draft.h"

#include <algorithm>
#include <utility>

#include "core/analysis/liveness.h"
#include "core/ops/inference.h"

namespace grapnel {

namespace {

// The values of a constant do not say what they stand for.
void keepQuantization(Node& constant, const Node& from) {
  if (!from.output().quantization) return;
  Label label{constant.label(0) ? constant.label(0)->name : constant.name};
  label.stored.quantization = from.output().quantization;
  constant.labels = std::make_shared<std::vector<Label>>(1, label);
}

}  // namespace

Port Draft::add(std::string_view name, std::string_view op, std::vector<Port> inputs,
                Attributes attributes) {
  return add(
      name,
      {{.op = &dialect.op(op), .inputs = std::move(inputs), .attributes = std::move(attributes)}});
}

Port Draft::add(std::string_view name, Blueprint blueprint) {
  Node node = assembled(std::move(blueprint), fmt::format("{}/", name));
  node.name = fmt::format("{}/{}", owner_, name);
  node.device = owner_.device;
  node.reader().complete(graph_, node);
  return add(std::move(node));
}

Node Draft::assembled(Blueprint blueprint, std::string_view prefix) {
  const std::optional<Port> beside =
      blueprint.node.inputs.empty() ? std::nullopt : std::optional(blueprint.node.inputs[0]);
  return assemble(std::move(blueprint), [&](const Operand& operand) {
    return constant(fmt::format("{}{}", prefix, operand.name), operand.value, beside);
  });
}

Port Draft::add(Node node) {
  Rewriter& rewriter = context_.rewriter();
  const NodeId id = rewriter.add(std::move(node), owner_.id);
  put(rewriter.edit(id));
  maybeUnread_.push_back(id);
  return {id, 0};
}

Port Draft::constant(std::string_view name, const ConstantPtr& value, std::optional<Port> beside) {
  Node node = dialect.constant(value);
  node.name = fmt::format("{}/{}", owner_, name);
  node.device = owner_.device;
  // A node with no input runs outside every loop.
  if (context_.mayBeInLoop(owner_) && !owner_.inputs.empty())
    node.controls = {beside.value_or(owner_.inputs[0]).node};
  return add(std::move(node));
}

Port Draft::integers(std::string_view name, const Dims& values, std::optional<Port> beside) {
  return constant(name, Constant::ofInts(values, {std::ssize(values)}), beside);
}

void Draft::become(NodeId id, std::string_view op, std::vector<Port> inputs,
                   Attributes attributes) {
  become(
      id,
      {{.op = &dialect.op(op), .inputs = std::move(inputs), .attributes = std::move(attributes)}});
}

void Draft::become(NodeId id, Blueprint blueprint) {
  Node built = assembled(std::move(blueprint));
  const Node& old = graph_[id];
  Node node{.id = id,
            .name = old.name,
            .op = built.op,
            .device = old.device,
            .inputs = std::move(built.inputs),
            .controls = old.controls,
            .attributes = std::move(built.attributes)};
  if (const Label* label = old.label(0))
    node.labels = std::make_shared<std::vector<Label>>(1, *label);
  if (const AttributeValue* border = old.attributes.find(kBorderPermutation))
    node.attributes.set(kBorderPermutation, *border);
  node.reader().complete(graph_, node);
  put(std::move(node));
}

void Draft::becomeConstant(NodeId id, const ConstantPtr& value) {
  const std::vector<NodeId> controls = controlsBehind({id, 0});
  const Node old = graph_[id];
  become(id, {dialect.constant(value)});
  Node node = graph_[id];
  node.controls = controls;
  keepQuantization(node, old);
  put(std::move(node));
}

void Draft::put(Node node) {
  const NodeId id = node.id;
  if (const NodePtr& old = graph_.find(id)) {
    for (const Port input : old->inputs) maybeUnread_.push_back(input.node);
    maybeUnread_.insert(maybeUnread_.end(), old->controls.begin(), old->controls.end());
  }
  // Readers that are added in one step may come before what they read.
  const bool wired = std::ranges::all_of(
      node.inputs, [&](Port input) { return graph_.find(input.node) != nullptr; });
  if (wired && (node.op->inferShapes || node.outputs.empty()))
    node.outputs = inferOutputs(graph_, node);
  graph_.put(id, std::make_shared<Node>(std::move(node)));
  touched_.insert(id);
}

void Draft::connect(NodeId reader, int input, Port source) {
  Node node = graph_[reader];
  if (std::exchange(node.inputs[input], source) != source) put(std::move(node));
}

void Draft::replaceConstant(NodeId reader, int input, const ConstantPtr& value) {
  const Port source = graph_[reader].inputs[input];
  const Node& producer = graph_[source.node];
  if (graph_.uses(source.node).size() == 1 && producer.op->category != Category::Input &&
      !context_.keeps(producer))
    return becomeConstant(source.node, value);
  Node copy = dialect.constant(value);
  copy.name = producer.name + "/copy";
  copy.device = producer.device;
  copy.controls = controlsBehind(source);
  keepQuantization(copy, producer);
  connect(reader, input, add(std::move(copy)));
}

void Draft::redirect(Port from, Port to) {
  for (const Use& use : usesOf(from))
    if (use.consumer != to.node) connect(use.consumer, use.input, to);
}

void Draft::bypass(NodeId id, Port source) {
  redirect({id, 0}, source);
  if (!context_.keeps(graph_[id]) && graph_.uses(id).empty()) return remove(id);
  become(id, {dialect.identity(source, graph_[id].output().dtype)});
}

void Draft::remove(NodeId id) {
  const NodePtr old = graph_.find(id);
  for (const Port input : old->inputs) maybeUnread_.push_back(input.node);
  maybeUnread_.insert(maybeUnread_.end(), old->controls.begin(), old->controls.end());
  graph_.put(id, nullptr);
  touched_.insert(id);
}

std::vector<Use> Draft::usesOf(Port tensor) const {
  std::vector<Use> uses;
  std::ranges::copy_if(graph_.uses(tensor.node), std::back_inserter(uses),
                       [&](const Use& use) { return use.output == tensor.index; });
  return uses;
}

std::vector<NodeId> Draft::controlsBehind(Port tensor) const {
  std::set<NodeId> controls;
  NodeSet seen;
  for (std::vector<Port> open{tensor}; !open.empty();) {
    const Node& node = graph_[open.back().node];
    open.pop_back();
    if (!seen.insert(node.id).second) continue;
    controls.insert(node.controls.begin(), node.controls.end());
    open.insert(open.end(), node.inputs.begin(), node.inputs.end());
  }
  return {controls.begin(), controls.end()};
}

void Draft::sweep() {
  while (!maybeUnread_.empty()) {
    const Node* node = graph_.find(maybeUnread_.back()).get();
    maybeUnread_.pop_back();
    if (node && graph_.uses(node->id).empty() && !context_.keeps(*node) &&
        node->op->category != Category::Input &&
        (isPure(*node) || node->is(Kind::ReadVariable) || node->is(Kind::Uniform)))
      remove(node->id);
  }
}

void Draft::commit(const Rule& rule, std::string why) {
  sweep();
  Rewriter& rewriter = context_.rewriter();
  for (const NodeId id : touched_)
    if (graph_.find(id)) rewriter.edit(id) = graph_[id];
  for (const NodeId id : touched_)
    if (!graph_.find(id)) rewriter.remove(id);
  // While this copy lives, the step would have to copy all that it changes once more.
  graph_ = {};
  context_.commit(rule, owner_, std::move(why));
}

}  // namespace grapnel
