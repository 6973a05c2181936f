#include "core/tensorflow/files/variables.h"

#include <algorithm>
#include <ranges>
#include <sstream>

#include "core/analysis/calls.h"
#include "core/analysis/liveness.h"
#include "core/analysis/summary.h"
#include "core/analysis/units.h"
#include "core/analysis/weights.h"
#include "core/files/paths.h"
#include "core/graph/order.h"
#include "core/runtime/executor.h"
#include "core/tensorflow/files/checkpoint.h"
#include "kernels/cpu/strided_copy.h"
#include "kernels/error.h"
#include "names/tensorflow.h"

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
  while (graph[port.node].is(op::Identity) && graph[port.node].inputCount() == 1)
    port = graph[port.node].inputs[0];
  return port;
}

std::string stringInput(const Graph& graph, const Node& node, int input, int index) {
  const Constant* list = graph.producer(node, input).constant();
  if (!list || list->strings.empty()) return "";
  return list->strings[std::min<std::size_t>(index, list->strings.size() - 1)];
}

// Finds what RestoreV2 ops assign to variables, also in the functions that those are handed to.
class Restores {
 public:
  explicit Restores(const Model& model) : model_(model), calls_(model) {}

  // By variable, or by argument in a function.
  Addresses among(const Graph& graph, const std::vector<NodeId>& nodes, int depth = 0) {
    constexpr int kDeepest = 8;
    Addresses addresses;
    for (const NodeId id : nodes) {
      const Node& node = graph[id];
      const auto target = [&](int input) {
        return behindIdentities(graph, node.inputs[input]).node;
      };
      if (node.isAnyOf({op::Assign, op::AssignVariableOp}) && node.inputCount() == 2) {
        const Port value = behindIdentities(graph, node.inputs[1]);
        if (const Node& restore = graph[value.node]; restore.is(op::RestoreV2))
          addresses.try_emplace(target(0), Address{stringInput(graph, restore, 1, value.index),
                                                   stringInput(graph, restore, 2, value.index)});
      }
      for (const Call& call : depth < kDeepest ? calls_.callsOf(node) : std::vector<Call>()) {
        const Function& callee = model_.functions[call.function];
        if (!inside_.contains(call.function))
          inside_[call.function] = among(callee.graph, callee.graph.ids(), depth + 1);
        const Addresses& inside = inside_[call.function];
        for (int input = call.firstInput;
             const NodeId argument :
             callee.arguments | std::views::take(std::max(node.inputCount() - input, 0))) {
          if (inside.contains(argument)) addresses.try_emplace(target(input), inside.at(argument));
          ++input;
        }
      }
    }
    return addresses;
  }

 private:
  const Model& model_;
  CallGraph calls_;
  std::map<int, Addresses> inside_;
};

// A graph may have several savers, and the loader runs the one that the file names. With none, a
// variable goes by its name, as in freeze_graph, or else by what any saver does.
std::map<std::string, Address> addressesByStorage(const Model& model,
                                                  const std::vector<const Node*>& variables,
                                                  const Checkpoint& checkpoint) {
  const Graph& graph = model.graph();
  std::vector<NodeId> restoring = graph.ids();
  if (const NodeSet named = restoringNodes(model); !named.empty())
    std::erase_if(restoring, [&](NodeId id) { return !named.contains(id); });
  std::map<std::string, Address> addresses;
  for (const auto& [id, address] : Restores(model).among(graph, restoring))
    addresses.try_emplace(storageOf(graph[id]), address);

  const auto keys = checkpoint.keysByVariable();
  for (const Node* node : variables) {
    const std::string shared = node->attributeOr(attr::shared_name, std::string());
    const std::string& name = shared.empty() ? node->name : shared;
    if (!model.loading.restore && checkpoint.index().contains(name))
      addresses[storageOf(*node)] = {name};
    if (keys.contains(name)) addresses.try_emplace(storageOf(*node), Address{keys.at(name)});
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
                   {reinterpret_cast<const std::byte*>(whole.bytes.data() + first * size), strides},
                   {cut.data(), cpu::stridesOf(dims)});
  return Constant::of(cut);
}

// Returns how many of the variables it found no value for.
std::size_t bindValues(Model& model, const std::vector<const Node*>& variables,
                       const Checkpoint& checkpoint) {
  auto addresses = addressesByStorage(model, variables, checkpoint);
  const auto initialized =
      StateAnalysis(model).writesAmong(upstreamOf(model.graph(), initializersOf(model)));
  std::map<std::string, ConstantPtr> read;
  // Keras exports variables that only its saver knows, and stores no values for them.
  const NodeSet needed = neededFor(model.graph(), modelOutputs(model));
  std::size_t missing = 0;
  for (const Node* node : variables) {
    const Address& address = addresses[storageOf(*node)];
    ConstantPtr& whole = read[address.key];
    if (!whole && !address.key.empty()) whole = checkpoint.read(address.key);
    const ConstantPtr value = whole && !address.part.empty() ? cutOut(*whole, address.part) : whole;
    const auto declared = node->attributeOr(attr::shape, Shape());
    if (!value || value->dtype != node->dtype(attr::dtype) ||
        (declared.rank() > 0 && !compatible(declared, value->shape))) {
      if (!initialized.contains(storageOf(*node))) missing += needed.count(node->id);
      continue;
    }
    model.functions[0].graph.change(node->id, [&](Node& variable) { variable.stored = value; });
  }
  return missing;
}

using Writes = std::map<std::string, std::vector<VariableUse>>;

// The nodes that give the same values whenever and wherever they run.
NodeSet settledAmong(const Graph& graph, const NodeSet& nodes, const Writes& writes) {
  NodeSet settled;
  const auto isSettled = [&](NodeId id) { return settled.contains(id); };
  for (const Node* node : topologicalOrder(graph)) {
    const bool steady = isVariable(*node) ? node->stored && !writes.contains(storageOf(*node))
                                          : isPure(*node) || node->is(op::ReadVariableOp);
    if (nodes.contains(node->id) && steady && whyNotRunnable(*node).empty() &&
        std::ranges::all_of(node->inputs, isSettled, &Port::node) &&
        std::ranges::all_of(node->controls, isSettled))
      settled.insert(node->id);
  }
  return settled;
}

std::map<std::string, ConstantPtr> valuesLeftBy(const Model& model, const NodeSet& nodes,
                                                const Writes& writes) {
  const Graph& graph = model.graph();
  const NodeSet settled = settledAmong(graph, nodes, writes);
  std::vector<std::string> storages;
  std::vector<Port> sources;
  for (const auto& [storage, uses] : writes) {
    if (uses.size() != 1) continue;
    const Node& writer = *uses[0].reader;
    if (writer.isAnyOf({op::Assign, op::AssignVariableOp}) && writer.inputCount() == 2 &&
        writer.controls.empty() && isVariable(graph.producer(writer, 0)) &&
        settled.contains(writer.inputs[1].node)) {
      storages.push_back(storage);
      sources.push_back(writer.inputs[1]);
    }
  }
  std::map<std::string, ConstantPtr> values;
  try {
    for (const Tensor& value : Program(model, {}, sources).run())
      values.emplace(storages[values.size()], Constant::of(value));
  } catch (const Error&) {
    return {};
  }
  return values;
}

}  // namespace

bool needsCheckpoint(const Model& model) {
  return !model.graph().idsWhere(isVariable).empty() || !savedState(model).empty();
}

Storages savedState(const Model& model) {
  if (model.loading.restore) return StateAnalysis(model).storagesOf(restoringNodes(model));
  const Graph& graph = model.graph();
  std::vector<NodeId> reading =
      graph.idsWhere([](const Node& node) { return node.is(op::RestoreV2); });
  Storages saved;
  while (!reading.empty()) {
    const Uses& uses = graph.uses(reading.back());
    reading.pop_back();
    for (const Use& use : uses) {
      if (use.isControl()) continue;
      const Node& reader = graph[use.consumer];
      if (reader.is(op::Identity)) reading.push_back(reader.id);
      if (const Node& target = graph.producer(reader, 0); use.input > 0 && holdsState(target))
        saved.insert(storageOf(target));
    }
  }
  return saved;
}

bool loadVariables(Model& model, const std::filesystem::path& prefix) {
  std::vector<const Node*> variables = model.graph().nodes();
  std::erase_if(variables, [](const Node* node) { return !isVariable(*node); });
  const auto noteAbsence = [&](const std::string& cause) {
    model.notes.push_back(fmt::format(
        "The values of {} are absent: {}.",
        variables.empty() ? "its tables" : counted(variables.size(), "variable"), cause));
    return false;
  };
  const auto exists = [](const std::filesystem::path& path) {
    return isFile(path) || isFolder(path);
  };
  if (prefix.empty()) return noteAbsence("no checkpoint lies beside the graph");
  if (!exists(prefix.string() + ".index"))
    return noteAbsence(exists(prefix)
                           ? "the checkpoint has the format of before TensorFlow 0.12"
                           : fmt::format("there is no {}.index", prefix.filename().string()));
  const Checkpoint checkpoint(prefix);
  for (const auto& shard : checkpoint.shards())
    if (!exists(shard)) return noteAbsence("there is no " + shard.filename().string());
  if (const std::size_t missing = bindValues(model, variables, checkpoint); missing > 0)
    model.notes.push_back(
        fmt::format("The checkpoint has no fitting value for {} that the outputs need.",
                    counted(missing, "variable")));
  return true;
}

bool runInitializers(Model& model) {
  const NodeSet nodes = upstreamOf(model.graph(), initializersOf(model));
  if (nodes.empty()) return false;
  const Writes writes = StateAnalysis(model).writesAmong(nodes);
  if (writes.empty()) return false;
  auto values = valuesLeftBy(model, nodes, writes);
  Graph& graph = model.functions[0].graph;
  for (const NodeId id : graph.idsWhere(isVariable))
    if (writes.contains(storageOf(graph[id])))
      graph.change(id, [&](Node& variable) { variable.stored = values[storageOf(variable)]; });
  return true;
}

}  // namespace grapnel
