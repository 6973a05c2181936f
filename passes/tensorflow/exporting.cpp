#include <fmt/ranges.h>

#include "core/analysis/norms.h"
#include "core/analysis/state.h"
#include "core/analysis/units.h"
#include "core/analysis/weights.h"
#include "core/graph/tensor_name.h"
#include "core/tensorflow/files/files.h"
#include "core/tensorflow/files/variables.h"
#include "kernels/error.h"
#include "names/tensorflow.h"
#include "passes/tensorflow/passes.h"

namespace grapnel {

namespace {

struct StateCheck {
  const History& history;
  int position;
  const Pipeline& pipeline;
  const std::vector<std::string>& outputNames;
  Container container;
  const Model model = history.at(position);
  const Graph& graph = model.graph();
  std::vector<std::string> notes;

  // A graph that is written before `freeze` has done its work is meant to be looked at.
  void loseState(const std::string& what, const std::string& remedy) {
    const std::vector<PassRun> stages = pipeline.stages();
    if (position == history.size() &&
        std::ranges::count(stages, freeze::kVariable.pass, &PassRun::pass) > 0)
      fail("{} {}", what, remedy);
    notes.push_back(what);
  }

  // The file has no feed points, so whatever has come to read past one would be fed too.
  void checkFedTensors() const {
    const Graph before = history.at(std::min(position, history.edits())).graph();
    for (const ModelSignature& signature : model.signatures)
      for (const auto& [key, tensor] : signature.inputs) {
        if (!graph.find(tensor.node) || !before.find(tensor.node) || !isFed(before, tensor))
          continue;
        for (const Use& use : graph.uses(tensor.node))
          if (use.output == tensor.index && !graph[use.consumer].isFeedPoint() &&
              std::ranges::count(before.uses(tensor.node), use.consumer, &Use::consumer) == 0)
            fail("{} has come to read {}, which callers feed as {}. Use --skip on that step",
                 graph[use.consumer], graph[tensor.node], key);
      }
  }

  void checkState() {
    if (model.loading.hasObjects && model.signatures.empty()) {
      const std::vector<NodeId> all = graph.ids();
      checkReplacedValues({all.begin(), all.end()});
    }
    if (container == Container::GraphDef && model.loading.hasObjects && model.signatures.empty() &&
        pipeline.keep.empty())
      return loseState(
          "The model has no signature, and a GraphDef cannot hold the objects through which it is "
          "called.",
          "Write a SavedModel, or save the model with a signature");
    NodeSet needed = neededFor(graph, outputs());
    needed.merge(upstreamOf(graph, initializersOf(model)));
    checkReplacedValues(needed);
    if (!checkRestoredState(needed)) return;
    if (container == Container::SavedModel || containerOf(model) != Container::SavedModel) return;
    for (const Loading::Asset& asset : model.loading.assets)
      if (graph.find(asset.node) && !graph.uses(asset.node).empty())
        return loseState(fmt::format("{} is fed the asset {}, which a {} cannot hold.",
                                     graph[asset.node], asset.file, toString(container)),
                         "Write a SavedModel: give -o a name with no extension");
  }

  // An initializer such as `count += 1` still needs what the checkpoint holds.
  static bool onlyUpdate(const std::vector<VariableUse>& writes) {
    return !writes.empty() && std::ranges::all_of(writes, [](const VariableUse& use) {
      return use.role == VariableUse::Role::Writes && !use.reader->has(Trait::SetsUpState);
    });
  }

  // Says whether the result has all that the model's checkpoint gave it.
  bool checkRestoredState(const NodeSet& needed) {
    const StateAnalysis state(model);
    const Model original = asRead(history.input());
    const bool hadCheckpoint = hasCheckpoint(original);
    const Storages saved = hadCheckpoint ? savedState(original) : Storages();
    const Storages restored = container == Container::GraphDef || !hadCheckpoint
                                  ? Storages()
                                  : state.storagesOf(restoringNodes(model));
    Storages unset = state.storagesOf(needed);
    for (const std::string& storage : restored) unset.erase(storage);
    const auto initialized = state.writesAmong(upstreamOf(graph, initializersOf(model)));

    std::vector<const Node*> valueless;
    for (const Node* node : original.graph().nodes()) {
      if (!holdsState(*node) || unset.erase(storageOf(*node)) == 0) continue;
      const bool isSaved = saved.contains(storageOf(*node));
      const auto writes = initialized.find(storageOf(*node));
      const bool isWritten = isVariable(*node) && writes != initialized.end();
      if (isWritten && !onlyUpdate(writes->second)) continue;
      if (isVariable(*node) && !node->stored && !(isSaved && isWritten)) {
        valueless.push_back(node);
      } else if (isVariable(*node)) {
        loseState(
            fmt::format("The variable {} has no value in this {}.", *node, toString(container)),
            whyNotFrozen(*node) + waysOut(needed));
        return false;
      } else if (isSaved) {
        loseState(fmt::format("{} is a table or the like that the checkpoint fills, so it would be "
                              "empty in this {}.",
                              *node, toString(container)),
                  model.loading.restore
                      ? "Write a SavedModel or a .meta file, which keep the checkpoint"
                      : "Open a .meta file or a SavedModel, which name their saver");
        return false;
      }
    }
    if (!valueless.empty())
      notes.push_back(fmt::format(
          "The result cannot run as it is: it has no values for {} that the outputs need, such as "
          "{}, since the input has none.",
          counted(valueless.size(), "variable"), *valueless.front()));
    return true;
  }

  // The checkpoint is copied as it is.
  void checkReplacedValues(const NodeSet& needed) const {
    for (const Node* node : graph.nodes())
      if (const NodePtr& old = history.input().graph().find(node->id);
          old && isVariable(*node) && node->stored != old->stored && needed.contains(node->id))
        fail(
            "The new value of the variable {} would be lost, since only a constant can hold it. "
            "{}The pass freeze must make one of it",
            *node, whyNotFrozen(*node));
  }

  std::vector<Port> outputs() const {
    std::vector<Port> ports;
    const NameIndex names(graph);
    for (const std::string& name : outputNames)
      if (const auto port = names.find(name)) ports.push_back(*port);
    return ports;
  }

  std::string whyNotFrozen(const Node& variable) const {
    for (const Rewrite& skipped : history.skipped())
      if (skipped.pass == freeze::kVariable.pass && skipped.node->id == variable.id)
        return skipped.why + " ";
    return "";
  }

  std::string waysOut(const NodeSet& needed) const {
    std::vector<std::string> ways;
    for (const Node* node : graph.nodes())
      if (needed.contains(node->id) && node->isInFile() &&
          node->op->name.starts_with("Placeholder") && node->output().dtype == DType::Bool &&
          node->output().shape.rank() < 1)
        ways.push_back(fmt::format("fix the flag with --set {}=false", *node));
    const auto trains = [&](NodeId id) { return normOp(graph[id]).value_or(Norm()).training; };
    if (ways.empty() && std::ranges::any_of(needed, trains))
      ways.emplace_back("use --fix training-batch-norm");
    if (pipeline.keep.empty() && model.signatures.size() != 1)
      ways.emplace_back(model.signatures.empty() ? "name the outputs with --keep"
                                                 : "choose one --signature");
    if (container == Container::GraphDef && model.loading.restore)
      ways.emplace_back("write a SavedModel or a .meta file, which keep variables");
    return ways.empty() ? "Open a .meta file or a SavedModel, which name their saver"
                        : fmt::format("To export it, {}", fmt::join(ways, ", or "));
  }
};

}  // namespace

std::vector<std::string> checkState(const History& history, int position, const Pipeline& pipeline,
                                    const std::vector<std::string>& outputs,
                                    const std::filesystem::path& path) {
  StateCheck check{history, position, pipeline, outputs, containerFor(path)};
  check.checkFedTensors();
  check.checkState();
  return std::move(check.notes);
}

std::vector<std::string> notesOnPrivateOps(const Model& model) {
  std::set<std::string> ops;
  for (const Function& function : model.functions)
    for (const Node* node : function.graph.nodes())
      if (node->op->name.starts_with("_Fused") || node->op->name.starts_with("_Mkl"))
        ops.insert(node->op->name);
  if (ops.empty()) return {};
  return {
      fmt::format("Only TensorFlow itself runs {}: for TFLite's converter, tf2onnx and other "
                  "readers, use --target portable.",
                  fmt::join(ops, ", "))};
}

}  // namespace grapnel
