#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "passes/driver/context.h"

namespace grapnel {

// An input of a node.
struct Slot {
  NodeId node = 0;
  int input = 0;
};

// One step in the making, for rules that build on their own edits: `graph` shows them at once.
// What the edits leave unread goes with them.
class Draft {
 public:
  // New nodes are named and placed after `owner`, by which the step is known.
  Draft(Context& context, const Node& owner)
      : graph(graph_),
        dialect(context.dialect),
        context_(context),
        owner_(owner),
        graph_(context.graph) {}

  const Graph& graph;
  const Dialect& dialect;

  // Attributes that are not given follow from the inputs. Only a dialect's own rules name ops.
  Port add(std::string_view name, std::string_view op, std::vector<Port> inputs,
           Attributes attributes = {});
  Port add(std::string_view name, Blueprint blueprint);
  Port add(Node node);
  // Adds its constants, each under `prefix` and its own name.
  Node assembled(Blueprint blueprint, std::string_view prefix = "");
  // Inside a TensorFlow 1 loop it waits for `beside`, by default the owner's first input.
  Port constant(std::string_view name, const ConstantPtr& value, std::optional<Port> beside = {});
  Port integers(std::string_view name, const Dims& values, std::optional<Port> beside = {});

  // Turns a node into another op, under the same name.
  void become(NodeId id, std::string_view op, std::vector<Port> inputs, Attributes attributes = {});
  void become(NodeId id, Blueprint blueprint);
  void becomeConstant(NodeId id, const ConstantPtr& value);
  // Replaces the node with this id.
  void put(Node node);
  void connect(NodeId reader, int input, Port source);
  // Gives an input another constant: in place if nothing else reads it, and else in a copy.
  void replaceConstant(NodeId reader, int input, const ConstantPtr& value);
  void redirect(Port from, Port to);
  // Makes the node's readers read `source`. Where its name is still needed, an Identity stays.
  void bypass(NodeId id, Port source);
  void remove(NodeId id);

  // A copy, which edits do not disturb.
  std::vector<Use> usesOf(Port tensor) const;
  // The nodes that a constant expression waits for, so that its value can wait for them too.
  std::vector<NodeId> controlsBehind(Port tensor) const;

  void commit(const Rule& rule, std::string why);

 private:
  void sweep();

  Context& context_;
  const Node& owner_;
  Graph graph_;
  std::set<NodeId> touched_;
  std::vector<NodeId> maybeUnread_;
};

}  // namespace grapnel
