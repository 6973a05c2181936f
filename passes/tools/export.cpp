#include "passes/tools/export.h"

#include <algorithm>
#include <cfloat>
#include <ranges>

#include "core/analysis/liveness.h"
#include "core/analysis/units.h"
#include "core/analysis/validate.h"
#include "core/analysis/weights.h"
#include "core/files/source_files.h"
#include "core/formats/model_file.h"
#include "core/verify/accuracy.h"
#include "kernels/error.h"
#include "passes/conversion/convert.h"
#include "passes/driver/match.h"
#include "passes/driver/scope.h"
#include "passes/pipelines/driver.h"
#include "passes/pipelines/edits.h"
#include "passes/pipelines/registry.h"
#include "passes/rules/precision/precision.h"
#include "passes/tools/findings/findings.h"
#include "passes/tools/lab/specimen.h"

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
    if (step.edited) {
      for (const auto [node, source] : step.descents)
        if (heirs.contains(source)) heirs.insert(node);
      continue;
    }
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
      return step.edited
                 ? fmt::format("It was last changed by edit {}", number)
                 : fmt::format("It was last changed in step {}, which --skip {}@{} leaves out",
                               number, step.rule, *step.node);
  if (history.edits() > 0)
    return "That follows from the edits, or from what is assumed of the inputs";
  return "That follows from what --input-shape, --input or --set assume";
}

// A pass may hide such a defect, as by folding its node, so only one in dead code that is gone is
// harmless.
void checkEdits(const History& history, int position, const Model& model) {
  const std::vector<Validator::Defect> defects = defectsOfEdits(history, position);
  if (defects.empty()) return;
  const Model edited = history.at(std::min(position, history.edits()));
  const NodeSet needed = upstreamOf(edited.graph(), nodesOf(Scope(edited, {}).outputs()));
  for (const auto& [function, node, message] : defects)
    if (function != 0 || needed.contains(node->id) || model.graph().find(node->id))
      fail("The edits leave a defect: {} Mend that with another edit, or take one back", message);
}

// A function that will not be written need not fit.
std::vector<Validator::Defect> defectsToWrite(const History& history, const Model& model) {
  std::vector<Validator::Defect> defects = Validator(model).defects();
  const Format& source = history.input().dialect->format();
  if (defects.empty() || (!source.dropsUncalledFunctions && source == model.dialect->format()))
    return defects;
  const std::set<int> called = calledFunctions(model);
  std::erase_if(defects,
                [&](const Validator::Defect& defect) { return !called.contains(defect.function); });
  return defects;
}

void checkNodes(const History& history, int position, const Model& model,
                const std::vector<Validator::Defect>& defects) {
  if (defects.empty()) return;
  const NodeSet heirs = heirsOfDefects(history, position);
  for (const Validator::Defect& defect : defects)
    if (!heirs.contains(defect.node->id))
      fail("{} would refuse it: {} {}", model.dialect->format().name, defect.message,
           remedyFor(history, position, defect.node->id));
}

std::vector<std::string> checkAccuracy(const History& history, int position,
                                       const Pipeline& pipeline,
                                       const std::vector<std::string>& outputs,
                                       const Progress& progress) {
  // Beyond it, an output is more noise than signal.
  constexpr double kUsualLimit = 0.5;
  const Model source = history.edited();
  const Model result = history.at(position);
  const Accuracy accuracy =
      measureAccuracy({source}, {result}, outputs, SampleSet(pipeline.samples, source), progress);
  const double error = accuracy.worst() ? accuracy.worst()->error() : 0;
  if (pipeline.maxError > 0 && (error > pipeline.maxError ||
                                !std::ranges::all_of(accuracy.outputs, &Closeness::isComparable)))
    fail("{} That is beyond the --max-error of {}", accuracy.summary(),
         formatError(pipeline.maxError));
  if (pipeline.maxError == 0 && error > (accuracy.isMadeUp ? DBL_MAX : kUsualLimit))
    fail(
        "{} Set a limit, with --max-error or in the Precision menu, and the layers that cause it "
        "stay wide",
        accuracy.summary());
  std::vector<std::string> notes{accuracy.summary()};
  for (const Step& step : history.steps() | std::views::take(position))
    if (step.rule == precision::kInt8Border.name) notes.push_back(step.why);
  return notes;
}

}  // namespace

std::vector<std::string> exportModel(const History& history, int position, const Pipeline& pipeline,
                                     const std::filesystem::path& path, const Progress& progress) {
  Model model = history.at(position);
  model.omitsOrigins = pipeline.stripsOrigins;
  checkExtension(model, path);
  checkWeights(model);
  const FormatPasses& format = passesOf(model.dialect->format());
  const std::vector<Validator::Defect> defects = defectsToWrite(history, model);
  std::vector<std::string> notes;
  const auto note = [&](std::vector<std::string> more) {
    std::ranges::move(more, std::back_inserter(notes));
  };
  try {
    Pipeline settings = pipeline;
    settings.format = &passesOf(history.input().dialect->format());
    settings.edits.resize(std::min(position, history.edits()));
    const std::vector<std::string> outputs =
        keptOutputs(history.at(static_cast<int>(settings.edits.size())), settings);
    checkEdits(history, position, model);
    if (format.conversion && &format != settings.format)
      note(conversion::checkConversion(format.conversion->builder(), history, position, outputs));
    checkNodes(history, position, model, defects);
    // Where all layers stay wide, equalizing has still rounded their weights.
    if (lastExactPosition(history, position) < position || pipeline.maxError > 0)
      note(checkAccuracy(history, position, pipeline, outputs, progress));
    if (format.checkExport) note(format.checkExport(history, position, settings, outputs, path));
  } catch (const Error& error) {
    fail("{}: not written. {}", path.string(), error.what());
  }
  for (const std::vector<Finding> errors = findErrors(model, pipeline.target, defects);
       const FindingGroup& group : groupByKind(errors))
    notes.push_back(fmt::format("{} {} at {}. {}", kErrorNoteStart, group.kind->code,
                                counted(group.findings.size(), "node"),
                                group.findings.front().message));
  if (format.notesOnExport) note(format.notesOnExport(model));
  note(writeModel(model, path));
  return notes;
}

std::vector<std::string> exportSelection(const Model& model, int function,
                                         const std::set<NodeId>& nodes,
                                         const std::filesystem::path& path) {
  Specimen specimen = extract(model, function, nodes);
  Model& part = specimen.model;
  const Graph& whole = model.graph(function);
  for (const auto& [name, port] : specimen.entries) {
    const DType dtype = whole.typeOf(port).dtype;
    if (dtype == DType::Unknown || dtype == DType::Resource || dtype == DType::Variant)
      fail(
          "{}: not written. {} enters the selection, and is no tensor of a known type. Select "
          "the node that gives it too",
          path.string(), whole.nameOf(port));
  }

  // The file's signatures, saver and metadata describe the whole model.
  const CallGraph calls(part);
  if (!part.dialect->format().needsSourceToWrite &&
      std::ranges::all_of(part.graph().nodes(),
                          [&](const Node* node) { return calls.callsOf(*node).empty(); })) {
    part.source = nullptr;
    part.functions.resize(1);
  }
  Pipeline pipeline{.passes = std::vector<std::string>(), .keep = specimen.outputs};
  if (!part.graph().idsWhere(isVariable).empty()) pipeline.passes = {"inline", "freeze", "prune"};
  const History history = runPipeline(std::move(part), pipeline);
  return exportModel(history, history.size(), pipeline, path);
}

}  // namespace grapnel
