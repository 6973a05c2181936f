#include "passes/flatten/freeze.h"

#include <algorithm>
#include <map>

#include "core/analysis/liveness.h"
#include "core/analysis/weights.h"
#include "passes/draft.h"

namespace grapnel::freeze {

namespace {

// Passes the variable itself on, into a branch or a loop.
bool relays(const Node& variable, const Node& reader) {
  if (variable.is("VarHandleOp"))
    return reader.is("Identity") || reader.is("Switch") || reader.is("Enter");
  return reader.is("RefIdentity") || reader.is("RefSwitch") || reader.is("RefEnter");
}

bool writes(const Node& reader, int input) {
  const std::string& op = reader.op->name;
  if (op.starts_with("Assign") || op.starts_with("Scatter") || op.starts_with("ResourceScatter") ||
      op.ends_with("CountUpTo") || op.ends_with("StridedSliceAssign"))
    return input == 0;
  return op.find("Apply") != std::string::npos;
}

Obstacle checkReader(const Node& variable, const Node& reader, int input) {
  if (writes(reader, input))
    return decline("{} is written by {}, which the kept outputs need", variable, reader);
  const bool reads =
      variable.is("VarHandleOp")
          ? reader.is("ReadVariableOp") || reader.is("VariableShape") || reader.is("ResourceGather")
          : reader.op->registered && !reader.op->name.starts_with("Ref") &&
                !reader.is("IsVariableInitialized");
  if (reads) return std::nullopt;
  return decline("{} is handed to {} ({}), which may write to it", variable, reader,
                 reader.op->name);
}

struct Freezer {
  Context& at;
  const NodeSet needed = neededFor(at.graph, at.outputs());
  std::map<std::string, int> sharers;

  Obstacle checkReaders(const Node& variable) const {
    for (std::vector<NodeId> open{variable.id}; !open.empty();) {
      const NodeId id = open.back();
      open.pop_back();
      for (const Use& use : at.graph.uses(id)) {
        const Node& reader = at.graph[use.consumer];
        if (use.isControl() || !needed.contains(reader.id)) continue;
        if (use.input == 0 && relays(variable, reader)) {
          open.push_back(reader.id);
        } else if (auto obstacle = checkReader(variable, reader, use.input)) {
          return obstacle;
        }
      }
    }
    return std::nullopt;
  }

  Match<ConstantPtr> match(const Node& node) {
    if (!isVariable(node) || !needed.contains(node.id)) return NotACandidate{};
    if (auto obstacle = firstOf(checkReaders(node), at.isKept(node))) return *obstacle;
    if (!node.stored) return decline("{} has no value in a checkpoint", node);
    if (!node.text("shared_name").empty() && sharers[node.text("shared_name")] > 1)
      return decline("{} shares its storage with another node, which may write to it", node);
    return node.stored;
  }

  static void readFromValue(Draft& draft, const Node& reader, int input, Port value) {
    if (reader.is("ReadVariableOp")) return draft.become(reader.id, "Identity", {value});
    if (reader.is("VariableShape"))
      return draft.become(reader.id, "Shape", {value}, {{"out_type", reader.dtype("out_type")}});
    if (!reader.is("ResourceGather") || reader.inputCount() != 2)
      return draft.connect(reader.id, input, value);
    const std::int64_t batchDims = reader.integer("batch_dims");
    Node axis{.name = reader.name + "/axis",
              .op = &Op::named("Const"),
              .controls = {reader.inputs[1].node},
              .attributes = {{"dtype", DType::Int32},
                             {"value", Constant::ofInts({batchDims}, Shape::scalar())}}};
    if (draft.graph[value.node].constant()) axis.controls.clear();
    draft.become(reader.id, "GatherV2", {value, reader.inputs[1], draft.add(std::move(axis))},
                 {{"batch_dims", batchDims}});
  }

  // The variable stays for its saver; `prune` removes both once nothing else needs them.
  void replaceReads(Draft& draft, const Node& variable) const {
    std::vector<std::pair<NodeId, NodeId>> open{
        {variable.id, draft.constant("value", variable.stored).node}};
    while (!open.empty()) {
      const auto [holder, value] = open.back();
      open.pop_back();
      for (const Use& use : at.graph.uses(holder)) {
        if (use.isControl() || !needed.contains(use.consumer)) continue;
        Node reader = draft.graph[use.consumer];
        if (use.input != 0 || !relays(variable, reader)) {
          readFromValue(draft, reader, use.input, {value, use.output});
          continue;
        }
        reader.name += "/value";
        if (reader.op->name.starts_with("Ref")) reader.op = &Op::named(reader.op->name.substr(3));
        reader.inputs[0] = {value, use.output};
        reader.attributes.set("T", variable.stored->dtype);
        reader.attributes.erase("_output_shapes");
        reader.source = nullptr;
        open.emplace_back(use.consumer, draft.add(std::move(reader)).node);
      }
    }
  }
};

}  // namespace

void run(Context& at) {
  std::vector<NodeId> variables = at.graph.ids();
  std::erase_if(variables, [&](NodeId id) { return !isVariable(at.graph[id]); });
  if (variables.empty()) return;
  Freezer freezer{at};
  for (const NodeId id : variables)
    if (freezer.needed.contains(id)) ++freezer.sharers[at.graph[id].text("shared_name")];
  at.visit(kVariable, variables, [&](const Node& node) {
    if (!at.accept(kVariable, node, freezer.match(node))) return;
    Draft draft(at, node);
    freezer.replaceReads(draft, node);
    draft.commit(kVariable, fmt::format("The kept outputs only read {}, so they get its value from "
                                        "the checkpoint as a constant.",
                                        node));
  });
}

}  // namespace grapnel::freeze
