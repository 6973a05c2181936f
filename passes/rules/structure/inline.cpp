#include "passes/rules/structure/inline.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/analysis/calls.h"
#include "core/analysis/liveness.h"
#include "core/analysis/units.h"
#include "core/graph/order.h"

namespace grapnel::inlining {

namespace {

// An If counts as a call once its condition is constant.
Match<Call> chooseCallee(const Context& context, const Node& node, const std::vector<Call>& calls) {
  if (calls.empty() || !calls.front().direct) return NotACandidate{};
  if (isWhileLoop(node)) return decline("{} is a loop, so its body stays a function", node);
  if (!isBranch(node)) return calls.front();
  const auto flag = node.op->name.ends_with("If") && calls.size() == 2 && !node.inputs.empty()
                        ? constantFlag(context.graph, node.inputs[0])
                        : std::nullopt;
  if (!flag) return decline("{} chooses its branch when it runs, so they stay functions", node);
  return calls[*flag ? 0 : 1];
}

Obstacle checkBody(const Function& callee) {
  for (const Node* node : callee.graph.nodes()) {
    if (node->isStandIn())
      return decline("{} reads {}, which it does not hold", callee.name, *node);
    if (!node->op->registered && !node->is("_Arg") && !node->is("_Retval") &&
        node->outputs.size() > 1)
      return decline("The order of the outputs of {} in {} is not known", *node, callee.name);
    for (const Attribute& attribute : node->attributes.items())
      if (std::holds_alternative<std::monostate>(attribute.value) &&
          !attribute.name.starts_with('_'))
        return decline("{} is a template: its caller sets the attribute {} of {}", callee.name,
                       attribute.name, *node);
  }
  return std::nullopt;
}

Match<Call> matchCall(const Context& context, const CallGraph& calls, const Node& node) {
  Match<Call> call = chooseCallee(context, node, calls.callsOf(node));
  if (!call) return call;
  const Function& callee = context.model.functions[call->function];
  if (calls.isUnderRecursion(call->function))
    return decline("{}, which {} calls, is part of a recursion", callee.name, node);
  if (node.flag("_XlaMustCompile"))
    return decline("{} is compiled by XLA as a whole, and may not run without it", node);
  if (std::ssize(callee.arguments) != node.inputCount() - call->firstInput ||
      callee.results.size() != node.outputs.size())
    return decline("The inputs and outputs of {} do not fit {}", node, callee.name);
  if (context.graph.size() + callee.graph.size() > kMostNodes)
    return decline("With {} inlined, the graph would have over {}", node,
                   counted(kMostNodes, "node"));
  if (context.mayBeInLoop(node)) return decline("{} is inside a TensorFlow 1 loop", node);
  if (auto obstacle = firstOf(context.isElsewhere(node), checkBody(callee))) return *obstacle;
  return call;
}

// A symbol stands for another number in each copy of the function.
std::vector<TensorType> typesForCopy(std::vector<TensorType> types) {
  for (TensorType& type : types) {
    type.shape = withoutSymbols(type.shape);
    type.values.reset();
  }
  return types;
}

class Copier {
 public:
  Copier(Rewriter& rewriter, const Node& caller, const Function& callee, int firstInput)
      : rewriter_(rewriter), caller_(caller), callee_(callee) {
    for (int i = firstInput; const NodeId id : callee.arguments)
      arguments_[id] = caller.inputs[i++];
  }

  // Returns the copies, each after those that it reads.
  std::vector<NodeId> copyBody() {
    std::vector<NodeId> added;
    for (const Node* node : topologicalOrder(callee_.graph)) {
      if (arguments_.contains(node->id) || std::ranges::binary_search(callee_.results, node->id))
        continue;
      added.push_back(copies_[node->id] = rewriter_.add(
                          {.name = caller_.name + "/" + node->name,
                           .op = node->op,
                           .device = node->device.empty() ? caller_.device : node->device,
                           .attributes = node->attributes,
                           .outputs = typesForCopy(node->outputs.all())},
                          caller_.id));
    }
    for (const auto& [original, copy] : copies_)
      wire(callee_.graph[original], rewriter_.edit(copy));
    return added;
  }

  // The call stays as an Identity, which keeps its name and waits for the function's effects.
  void replaceCall() {
    Node& node = rewriter_.edit(caller_.id);
    node = {.id = caller_.id,
            .name = caller_.name,
            .device = caller_.device,
            .controls = caller_.controls};
    std::vector<DType> types;
    for (const NodeId id : callee_.results) {
      node.inputs.push_back(translate(callee_.graph[id].inputs.at(0)));
      types.push_back(caller_.output(static_cast<int>(types.size())).dtype);
    }
    for (const NodeId id : callee_.effects()) node.controls.push_back(translate({id, 0}).node);
    node.op = &Op::named(types.empty() ? "NoOp" : types.size() == 1 ? "Identity" : "IdentityN");
    if (types.size() == 1) node.attributes.set("T", types[0]);
    if (types.size() > 1) node.attributes.set("T", types);
  }

 private:
  Port translate(Port port) const {
    const auto argument = arguments_.find(port.node);
    return argument != arguments_.end() ? argument->second
                                        : Port{copies_.at(port.node), port.index};
  }

  void wire(const Node& original, Node& copy) const {
    for (const Port input : original.inputs) copy.inputs.push_back(translate(input));
    for (const NodeId id : original.controls) copy.controls.push_back(translate({id, 0}).node);
    if (std::ranges::all_of(original.inputs,
                            [&](Port input) { return arguments_.contains(input.node); }))
      copy.controls.insert(copy.controls.end(), caller_.controls.begin(), caller_.controls.end());
  }

  Rewriter& rewriter_;
  const Node& caller_;
  const Function& callee_;
  std::unordered_map<NodeId, Port> arguments_;
  std::unordered_map<NodeId, NodeId> copies_;
};

}  // namespace

void run(Context& context) {
  if (context.model.functions.size() == 1) return;
  const CallGraph calls(context.model);
  const NodeSet needed = neededFor(context.graph, context.outputs());
  std::vector<NodeId> round = context.graph.ids();
  std::erase_if(round, [&](NodeId id) { return !needed.contains(id); });
  while (!round.empty()) {
    context.visit(kCall, std::exchange(round, {}), [&](const Node& node) {
      Match<Call> match = matchCall(context, calls, node);
      if (!context.accept(kCall, node, match)) return;
      const Function& callee = context.model.functions[match->function];
      Copier copier(context.rewriter(), node, callee, match->firstInput);
      const std::vector<NodeId> added = copier.copyBody();
      copier.replaceCall();
      round.insert(round.end(), added.begin(), added.end());
      context.commit(kCall, node,
                     fmt::format("{} {} {}, whose {} now stand in the graph itself, where other "
                                 "rewrites can reach across them.",
                                 node, isBranch(node) ? "always takes the branch" : "calls",
                                 callee.name, counted(added.size(), "node")));
    });
  }
}

}  // namespace grapnel::inlining
