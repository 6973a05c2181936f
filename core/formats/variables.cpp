#include "core/formats/variables.h"

#include <algorithm>
#include <sstream>

#include "core/analysis/calls.h"
#include "core/analysis/liveness.h"
#include "core/analysis/summary.h"
#include "core/analysis/units.h"
#include "core/analysis/weights.h"
#include "core/formats/checkpoint.h"
#include "kernels/cpu/strided_copy.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

// Where a variable is stored. `part` is empty, or spelled as "4 6 0,2:-": the whole shape, and then
// the start and length along each dimension.
struct Address {
  std::string key;
  std::string part;
};
using Addresses = std::map<NodeId, Address>;

Port behindIdentities(const Graph& graph, Port port) {
  while (graph[port.node].is("Identity") && graph[port.node].inputCount() == 1)
    port = graph[port.node].inputs[0];
  return port;
}

std::string stringInput(const Graph& graph, const Node& node, int input, int index) {
  const Constant* list = graph.producer(node, input).constant();
  if (!list || list->strings.empty()) return "";
  return list->strings[std::min<std::size_t>(index, list->strings.size() - 1)];
}

// What the graph's own RestoreV2 ops assign to each variable, or to each argument of a function.
Addresses restoredIn(const Graph& graph) {
  Addresses addresses;
  for (const Node* node : graph.nodes()) {
    if ((!node->is("Assign") && !node->is("AssignVariableOp")) || node->inputCount() != 2) continue;
    const Port value = behindIdentities(graph, node->inputs[1]);
    const Node& restore = graph[value.node];
    if (restore.is("RestoreV2"))
      addresses.try_emplace(node->inputs[0].node,
                            Address{stringInput(graph, restore, 1, value.index),
                                    stringInput(graph, restore, 2, value.index)});
  }
  return addresses;
}

// TensorFlow 2 restores in a function, to which the main graph hands the variables.
Addresses restoredBySaver(const Model& model) {
  Addresses addresses = restoredIn(model.graph());
  const CallGraph calls(model);
  std::map<int, Addresses> byFunction;
  for (const Node* node : model.graph().nodes()) {
    for (const Call& call : calls.callsOf(*node)) {
      const Function& callee = model.functions[call.function];
      if (!byFunction.contains(call.function)) byFunction[call.function] = restoredIn(callee.graph);
      const Addresses& inside = byFunction[call.function];
      for (int i = 0;
           i < std::min<int>(std::ssize(callee.arguments), node->inputCount() - call.firstInput);
           ++i)
        if (const auto found = inside.find(callee.arguments[i]); found != inside.end())
          addresses.try_emplace(node->inputs[call.firstInput + i].node, found->second);
    }
  }
  return addresses;
}

ConstantPtr cutOut(const Constant& whole, const std::string& part) {
  std::istringstream extents(part.substr(part.rfind(' ') + 1));
  const Dims strides = cpu::stridesOf(whole.shape.dims());
  Dims dims;
  Dim first = 0;
  for (std::string extent; std::getline(extents, extent, ':');) {
    const Dim size = whole.shape[std::ssize(dims)];
    Dim start = 0;
    Dim length = size;
    char comma = 0;
    if (extent != "-") std::istringstream(extent) >> start >> comma >> length;
    if (start < 0 || length < 1 || length > size || start > size - length) return nullptr;
    first += start * strides[dims.size()];
    dims.push_back(length);
  }
  if (dims.size() != strides.size() || whole.bytes.empty()) return nullptr;
  Tensor cut(whole.dtype, dims);
  const auto size = static_cast<Dim>(byteSize(whole.dtype));
  cpu::copyStrided(dims, size,
                   {reinterpret_cast<const std::byte*>(&whole.bytes[first * size]), strides},
                   {cut.data(), cpu::stridesOf(dims)});
  return Constant::of(cut);
}

// Returns how many of the variables it found no value for.
std::size_t bind(Model& model, const std::vector<const Node*>& variables,
                 const Checkpoint& checkpoint) {
  Addresses addresses = restoredBySaver(model);
  auto keys = checkpoint.keysByVariable();
  std::map<std::string, ConstantPtr> read;
  // Keras exports variables that only its saver knows, and stores no values for them.
  const NodeSet needed = neededFor(model.graph(), modelOutputs(model));
  std::size_t missing = 0;
  for (const Node* node : variables) {
    const std::string& name =
        node->text("shared_name").empty() ? node->name : node->text("shared_name");
    const Address& address =
        addresses.try_emplace(node->id, Address{keys.contains(name) ? keys[name] : name})
            .first->second;
    ConstantPtr& whole = read[address.key];
    if (!whole) whole = checkpoint.read(address.key);
    const ConstantPtr value = whole && !address.part.empty() ? cutOut(*whole, address.part) : whole;
    const auto& declared = node->attribute<Shape>("shape");
    if (!value || value->dtype != node->dtype("dtype") ||
        (declared.rank() > 0 && !compatible(declared, value->shape))) {
      missing += needed.count(node->id);
      continue;
    }
    auto bound = std::make_shared<Node>(*node);
    bound->stored = value;
    model.functions[0].graph.put(bound->id, bound);
  }
  return missing;
}

}  // namespace

bool loadVariables(Model& model, const std::filesystem::path& prefix) {
  std::vector<const Node*> variables = model.graph().nodes();
  std::erase_if(variables, [](const Node* node) { return !isVariable(*node); });
  if (variables.empty()) return false;
  const auto noteAbsence = [&](const std::string& cause) {
    model.notes.push_back(fmt::format("The values of {} are absent: {}.",
                                      counted(variables.size(), "variable"), cause));
    return false;
  };
  const auto exists = [](const std::filesystem::path& path) {
    std::error_code ignored;
    return std::filesystem::exists(path, ignored);
  };
  if (prefix.empty()) return noteAbsence("a GraphDef has no checkpoint");
  if (!exists(prefix.string() + ".index"))
    return noteAbsence(exists(prefix)
                           ? "the checkpoint has the format of before TensorFlow 0.12"
                           : fmt::format("there is no {}.index", prefix.filename().string()));
  const Checkpoint checkpoint(prefix);
  for (const auto& shard : checkpoint.shards())
    if (!exists(shard)) return noteAbsence("there is no " + shard.filename().string());
  if (const std::size_t missing = bind(model, variables, checkpoint); missing > 0)
    model.notes.push_back(
        fmt::format("The checkpoint has no fitting value for {} that the outputs need.",
                    counted(missing, "variable")));
  return true;
}

}  // namespace grapnel
