#include "passes/tools/export.h"

#include <algorithm>
#include <ranges>

#include "core/analysis/norms.h"
#include "core/analysis/state.h"
#include "core/analysis/summary.h"
#include "core/analysis/units.h"
#include "core/analysis/validate.h"
#include "core/analysis/weights.h"
#include "core/formats/model_file.h"
#include "kernels/error.h"
#include "passes/pipelines/driver.h"
#include "passes/tensorflow/freeze.h"
#include "passes/tools/findings/findings.h"

namespace grapnel {
namespace {

// The nodes that had a defect in the file, or that call one, and all that steps made of those.
NodeSet heirsOfDefects(const History& history, int position) {
  const Model original = asRead(history.input());
  NodeSet heirs;
  std::set<int> functions;
  for (const Validator::Defect& defect : Validator(original).defects()) {
    heirs.insert(defect.node->id);
    functions.insert(defect.function);
  }
  if (heirs.empty()) return heirs;
  const CallGraph calls(original);
  for (const int function : calls.callersFirst() | std::views::reverse)
    for (const Node* node : original.graph(function).nodes())
      if (std::ranges::any_of(calls.callsOf(*node), [&](const Call& call) {
            return functions.contains(call.function);
          })) {
        heirs.insert(node->id);
        functions.insert(function);
      }
  for (const Step& step : history.steps() | std::views::take(position)) {
    const bool copies = functions.contains(history.input().functions[step.function].original) &&
                        step.function >= std::ssize(original.functions);
    if (!copies && std::ranges::none_of(step.changes, [&](const Change& change) {
          return change.redefines() && heirs.contains(change.id);
        }))
      continue;
    for (const Change& change : step.changes) heirs.insert(change.id);
  }
  return heirs;
}

std::string remedyFor(const History& history, int position, NodeId node) {
  for (int number = position; number > 0; --number)
    if (const Step& step = history.step(number); step.changeOf(node))
      return fmt::format("It was last changed in step {}, which --skip {}@{} leaves out", number,
                         step.rule, *step.node);
  return "That follows from what --input-shape, --input or --set assume";
}

class Export {
 public:
  Export(const History& history, int position, const Pipeline& pipeline,
         const std::filesystem::path& path)
      : history_(history),
        position_(position),
        pipeline_(pipeline),
        path_(path),
        container_(containerFor(path)),
        model_(history.at(position)),
        graph_(model_.graph()) {}

  std::vector<std::string> run() {
    checkNodes();
    checkState();
    for (const std::vector<Finding> errors = findErrors(model_, pipeline_.target);
         const FindingGroup& group : groupByKind(errors))
      notes_.push_back(fmt::format("The result still has the error {} at {}. {}", group.kind->code,
                                   counted(group.findings.size(), "node"),
                                   group.findings.front().message));
    notePrivateOps();
    std::ranges::move(writeModel(model_, path_), std::back_inserter(notes_));
    return std::move(notes_);
  }

 private:
  [[noreturn]] void refuse(const std::string& why) const {
    fail("{}: not written. {}", path_.string(), why);
  }

  void checkNodes() const {
    const std::vector<Validator::Defect> defects = Validator(model_).defects();
    if (defects.empty()) return;
    const NodeSet heirs = heirsOfDefects(history_, position_);
    for (const Validator::Defect& defect : defects)
      if (!heirs.contains(defect.node->id))
        refuse(fmt::format("TensorFlow would refuse it: {} {}", defect.message,
                           remedyFor(history_, position_, defect.node->id)));
  }

  // A graph that is written before `freeze` has done its work is meant to be looked at.
  void loseState(const std::string& what, const std::string& remedy) {
    const std::vector<PassRun> stages = pipeline_.stages();
    if (position_ == history_.size() &&
        std::ranges::count(stages, freeze::kVariable.pass, &PassRun::pass) > 0)
      refuse(what + " " + remedy);
    notes_.push_back(what);
  }

  void checkState() {
    if (container_ == Container::GraphDef && model_.loading.hasObjects &&
        model_.signatures.empty() && pipeline_.keep.empty())
      return loseState(
          "The model has no signature, and a GraphDef cannot hold the objects through which it is "
          "called.",
          "Write a SavedModel, or save the model with a signature");
    const StateAnalysis state(model_);
    const auto initialized = state.writesAmong(upstreamOf(graph_, initializersOf(model_)));
    const NodeSet needed = neededFor(graph_, outputs());
    const Storages restored =
        container_ == Container::GraphDef ? Storages() : state.storagesOf(restoringNodes(model_));
    for (const Node* node : graph_.nodes()) {
      if (!isVariable(*node) || !node->stored || !needed.contains(node->id) ||
          restored.contains(storageOf(*node)) || initialized.contains(storageOf(*node)))
        continue;
      return loseState(
          fmt::format("The variable {} has no value in this {}.", *node, toString(container_)),
          whyNotFrozen(*node) + waysOut(needed));
    }
    if (container_ == Container::SavedModel || containerOf(model_) != Container::SavedModel) return;
    for (const Loading::Asset& asset : model_.loading.assets)
      if (graph_.find(asset.node) && !graph_.uses(asset.node).empty())
        return loseState(fmt::format("{} is fed the asset {}, which a {} cannot hold.",
                                     graph_[asset.node], asset.file, toString(container_)),
                         "Write a SavedModel: give -o a name with no extension");
  }

  std::vector<Port> outputs() const {
    std::vector<Port> ports;
    const NameIndex names(graph_);
    for (const std::string& name : keptOutputs(history_.input(), pipeline_))
      if (const auto port = names.find(name)) ports.push_back(*port);
    return ports;
  }

  std::string whyNotFrozen(const Node& variable) const {
    for (const Rewrite& skipped : history_.skipped())
      if (skipped.pass == freeze::kVariable.pass && skipped.node->id == variable.id)
        return skipped.why + " ";
    return "";
  }

  std::string waysOut(const NodeSet& needed) const {
    std::vector<std::string> ways;
    for (const Node* node : graph_.nodes())
      if (needed.contains(node->id) && node->isInFile() &&
          node->op->name.starts_with("Placeholder") && node->output().dtype == DType::Bool &&
          node->output().shape.rank() < 1)
        ways.push_back(fmt::format("fix the flag with --set {}=false", *node));
    const auto trains = [&](NodeId id) {
      return normOp(graph_[id]) && graph_[id].flag("is_training");
    };
    if (ways.empty() && std::ranges::any_of(needed, trains))
      ways.emplace_back("use --fix training-batch-norm");
    if (pipeline_.keep.empty() && model_.signatures.size() != 1)
      ways.emplace_back(model_.signatures.empty() ? "name the outputs with --keep"
                                                  : "choose one --signature");
    if (container_ == Container::GraphDef && model_.loading.restore)
      ways.emplace_back("write a SavedModel or a .meta file, which keep variables");
    return ways.empty() ? "Open a .meta file or a SavedModel, which name their saver"
                        : fmt::format("To export it, {}", fmt::join(ways, ", or "));
  }

  void notePrivateOps() {
    std::set<std::string> ops;
    for (const Function& function : model_.functions)
      for (const Node* node : function.graph.nodes())
        if (node->op->name.starts_with("_Fused") || node->op->name.starts_with("_Mkl"))
          ops.insert(node->op->name);
    if (!ops.empty())
      notes_.push_back(
          fmt::format("Only TensorFlow itself runs {}: for TFLite's converter, tf2onnx and other "
                      "readers, use --target portable.",
                      fmt::join(ops, ", ")));
  }

  const History& history_;
  int position_;
  const Pipeline& pipeline_;
  const std::filesystem::path& path_;
  Container container_;
  const Model model_;
  const Graph& graph_;
  std::vector<std::string> notes_;
};

}  // namespace

std::vector<std::string> exportModel(const History& history, int position, const Pipeline& pipeline,
                                     const std::filesystem::path& path) {
  return Export(history, position, pipeline, path).run();
}

}  // namespace grapnel
