#include "passes/pipelines/driver.h"

#include <algorithm>
#include <numeric>

#include "core/analysis/calls.h"
#include "core/analysis/summary.h"
#include "core/analysis/units.h"
#include "core/onnx/dialect.h"
#include "core/verify/accuracy.h"
#include "kernels/error.h"
#include "passes/pipelines/edits.h"
#include "passes/pipelines/registry.h"

namespace grapnel {
namespace {

// `skipped` is RULE or RULE@NODE.
bool isOwnRule(std::string_view skipped) {
  return std::ranges::any_of(allPasses(), [&](const Pass& pass) {
    return std::ranges::count(pass.rules, skipped.substr(0, skipped.find('@')), &Rule::name) > 0;
  });
}

void checkNames(const Pipeline& pipeline) {
  bool replays = false;
  for (const PassRun& stage : pipeline.stages()) replays |= findPass(stage.pass).replay != nullptr;
  // Only an engine knows the names of its optimizers.
  for (const std::string& skipped : pipeline.skip)
    if (!replays && !isOwnRule(skipped))
      fail("there is no rule named {} to skip", skipped.substr(0, skipped.find('@')));
}

void checkOpset(const Model& model, const Pipeline& pipeline) {
  if (pipeline.opset < kLowestOpset || pipeline.opset > kHighestOpset)
    fail("--opset takes {} to {}, not {}", kLowestOpset, kHighestOpset, pipeline.opset);
  const std::string_view result =
      pipeline.converts() ? pipeline.target.format() : model.dialect->format().name;
  if (result != Target{Target::Kind::Onnx}.format())
    fail("--opset is for a result in ONNX, and this one is in {}", result);
}

// Raises ONNX's opset as far as int8 needs.
void fitToPrecision(const Model& model, Pipeline& pipeline) {
  const bool hasIntegers = pipeline.runs("int8") || pipeline.runs("int8-weights");
  if (pipeline.integerBorders && !pipeline.runs("int8"))
    fail("--integer-io needs --precision int8");
  const bool narrows = hasIntegers || pipeline.runs("float16");
  if (pipeline.maxError > 0 && !narrows) fail("--max-error needs --precision");
  const bool canNarrow = pipeline.converts() || pipeline.format->narrower;
  if (narrows && !canNarrow)
    fail(
        "only ONNX and TFLite models can be narrowed: name such a file as the result, or such a "
        "target");
  if (canNarrow && !pipeline.samples && pipeline.needsSamples())
    fail("{} needs real inputs, since made-up ones have other ranges. Give some with --samples",
         pipeline.runs("equalize") || pipeline.runs("int8") ? "int8" : "--max-error");
  // A scale for each channel came with 13, and HardSwish as one op with 14.
  constexpr int kOpsetOfIntegers = 14;
  if (hasIntegers && pipeline.opset != 0 && pipeline.opset < kOpsetOfIntegers - 1)
    fail("int8 needs an opset of 13 or later");
  if (hasIntegers && pipeline.opset == 0 && !pipeline.converts() &&
      model.dialect->format() == onnx::kFormat && onnx::opsetOf(*model.dialect) < kOpsetOfIntegers)
    pipeline.opset = kOpsetOfIntegers;
}

// A sentence; empty if passes may run.
std::string whyNotRewritten(const Model& model) {
  const auto ofFormat = passesOf(model.dialect->format()).whyNotRewritten;
  const std::string why = ofFormat ? ofFormat(model) : "";
  return why.empty() ? model.dialect->whyNotRewritten() : why;
}

// Returns what decided the pass's settings.
std::string runStage(const PassRun& stage, History& history, Pipeline settings, Scope& scope,
                     const Progress& progress) {
  const Pass& pass = findPass(stage.pass);
  if (stage.layout != Layout::Unknown) settings.layout = stage.layout;
  if (!stage.within.empty()) settings.within = stage.within;
  // A model has one opset.
  if (stage.pass == kOpsetPass) settings.within.clear();
  if (pass.replay) {
    std::erase_if(settings.skip, isOwnRule);
    return pass.replay(history, settings, scope, progress);
  }
  const Format& format = history.result().dialect->format();
  const auto run = pass.runFor(format);
  if (!run || !whyNotRewritten(history.result()).empty()) return "";
  const bool followsCalls =
      pass.reach == Pass::Reach::CalledFunctions || !format.hasFunctionLibrary;
  scope.narrow(history.result(), settings);
  std::string note = pass.chooseLayout ? pass.chooseLayout(history.result(), scope, settings) : "";
  std::vector<int> functions = scope.functions();
  if (!followsCalls) {
    functions.resize(pass.reach == Pass::Reach::MainGraph ? 1 : history.result().functions.size());
    std::iota(functions.begin(), functions.end(), 0);
  }
  // A body is of no interest once its caller is inlined or gone.
  std::set<int> called{0};
  for (const int function : functions) {
    if (followsCalls && !called.contains(function)) continue;
    Context context(history, function, settings, scope, progress);
    context.attempt(pass.rules.front(), [&] { run(context); });
    if (followsCalls && functions.size() > 1)
      for (const Node* node : context.graph.nodes())
        for (const Call& call : scope.calls().callsOf(*node)) called.insert(call.function);
  }
  for (const BarredFunction& barred : scope.barred())
    if (pass.reach == Pass::Reach::CalledFunctions)
      history.skip(
          {pass.name, "function", "function", barred.function, barred.caller, barred.why + "."});
  return note;
}

double worstError(const History& history, const Pipeline& pipeline, const Progress& progress) {
  const Model source = history.edited();
  const Accuracy accuracy =
      measureAccuracy({source}, {history.result()}, keptOutputs(source, pipeline),
                      SampleSet(pipeline.samples, source), progress);
  return accuracy.worst() ? accuracy.worst()->error() : 0;
}

// A narrowing pass chooses its wide layers in a simulation. Where its real result misses the
// budget, it runs again and aims lower.
std::string runWithinBudget(const PassRun& stage, History& history, const Pipeline& pipeline,
                            Scope& scope, const Progress& progress) {
  constexpr int kMostTrials = 4;
  constexpr double kMargin = 0.8;
  Pipeline aim = pipeline;
  const bool hasBudget = pipeline.maxError > 0 && std::ranges::count(kPrecisions, stage.pass) > 0;
  for (int trial = 0; hasBudget && trial < kMostTrials; ++trial) {
    History tried = history;
    Scope triedScope = scope;
    std::string note = runStage(stage, tried, aim, triedScope, progress);
    const double error = worstError(tried, pipeline, progress);
    if (error <= pipeline.maxError) {
      history = std::move(tried);
      scope = std::move(triedScope);
      return note;
    }
    aim.maxError *= kMargin * (std::isfinite(error) ? pipeline.maxError / error : kMargin);
  }
  return runStage(stage, history, aim, scope, progress);
}

// The nearest other settings, the smallest change first.
std::vector<Suggestion> alternatives(const Pipeline& pipeline) {
  std::vector<Suggestion> all;
  const auto offer = [&](std::string change, auto edit) {
    Pipeline changed = pipeline;
    edit(changed);
    if (changed != pipeline) all.push_back({std::move(change), std::move(changed)});
  };
  offer("--layout NHWC", [](Pipeline& p) { p.layout = Layout::ChannelsLast; });
  if (pipeline.target.runsChannelsFirst())
    offer("--layout NCHW", [](Pipeline& p) { p.layout = Layout::ChannelsFirst; });
  if (pipeline.target.isGpu()) offer("--fuse-training", [](Pipeline& p) { p.fuseTraining = true; });
  for (const char* name : {"cpu", "onednn", "gpu"})
    offer(fmt::format("--target {}", name), [&](Pipeline& p) { p.target = Target::parse(name); });
  offer("--target gpu --layout NCHW", [](Pipeline& p) {
    p.target = Target::parse("gpu");
    p.layout = Layout::ChannelsFirst;
  });
  offer("--target gpu --fuse-training", [](Pipeline& p) {
    p.target = Target::parse("gpu");
    p.fuseTraining = true;
  });
  return all;
}

// Runs one stage on trial, and stops at its first step.
bool takesAStep(const Model& model, const PassRun& stage, const Pipeline& pipeline, Scope scope,
                const Progress& progress) {
  History history(model);
  const auto stopOnceStepped = [&](std::string_view, double) {
    progress.check();
    if (history.size() > 0) throw Cancelled();
  };
  try {
    runStage(stage, history, pipeline, scope, {{}, stopOnceStepped});
  } catch (const Cancelled&) {
    progress.check();
  }
  return history.size() > 0;
}

std::optional<Suggestion> suggestOpset(Pipeline pipeline, std::span<const Rewrite> skipped) {
  pipeline.opset = opsetWorthRaisingTo(skipped);
  if (pipeline.opset == 0) return std::nullopt;
  return Suggestion{fmt::format("--opset {}", pipeline.opset), pipeline};
}

// Only TensorFlow's conversions and fusions depend on the target and the layout.
std::optional<Suggestion> suggest(const Model& model, const PassRun& stage,
                                  const Pipeline& pipeline, const Scope& scope,
                                  const Progress& progress) {
  const bool converts = findPass(stage.pass).chooseLayout != nullptr;
  if (!findPass("onednn").runFor(model.dialect->format()) ||
      (!converts && stage.pass != "fuse" && stage.pass != "onednn") ||
      stage.layout != Layout::Unknown)
    return std::nullopt;
  // Both conversions start from the same ops, and Grappler's is the quicker to try.
  const PassRun trial{converts ? "layout" : stage.pass, stage.layout, stage.within};
  for (Suggestion& alternative : alternatives(pipeline))
    if ((converts || alternative.pipeline.layout == pipeline.layout) &&
        takesAStep(model, trial, alternative.pipeline, scope, progress))
      return alternative;
  return std::nullopt;
}

std::string whyIdle(const Pass& pass, const Model& model, std::span<const Rewrite> skipped) {
  const Dialect& dialect = *model.dialect;
  if (!pass.runFor(dialect.format()))
    return fmt::format("It is not for {} models.", dialect.format().name);
  if (std::string why = whyNotRewritten(model); !why.empty()) return why;
  if (skipped.empty()) return std::string(pass.nothingToDo);
  return fmt::format("It passed over {}. {}", counted(skipped.size(), "candidate"),
                     skipped.front().why);
}

// The reasons are those of the transposes that stay.
std::string whyMoreIsTransposed(const History& history, const PassReport& report,
                                std::span<const Rewrite> skipped) {
  const Totals before = history.totalsAt(report.from);
  const Totals after = history.totalsAt(report.to);
  const auto largest = std::ranges::max_element(
      skipped, {}, [](const Rewrite& rewrite) { return bytesTransposed(*rewrite.node); });
  if (after.bytesTransposed <= before.bytesTransposed || largest == skipped.end() ||
      !largest->node->is(Kind::Transpose))
    return "";
  return fmt::format(
      " The bytes transposed rise from {} to {}, and the list of rewrites that were passed over "
      "says what holds each Transpose. The largest, {}",
      before.describeTransposed(), after.describeTransposed(), largest->why);
}

// Fits the two to each other.
Pipeline prepare(Model& model, Pipeline pipeline) {
  pipeline.format = &passesOf(model.dialect->format());
  checkNames(pipeline);
  if (pipeline.opset != 0) checkOpset(model, pipeline);
  fitToPrecision(model, pipeline);
  if (!pipeline.keep.empty()) model.dialect->declareOutputs(model, pipeline.keep);
  if (pipeline.format->prepare) pipeline.format->prepare(model, pipeline);
  return pipeline;
}

}  // namespace

History runPipeline(Model model, const Pipeline& settings, const Progress& progress) {
  const Pipeline pipeline = prepare(model, settings);
  History history(std::move(model));
  replayEdits(history, pipeline, progress);
  Scope scope(history.result(), pipeline);
  for (const PassRun& stage : pipeline.stages())
    runWithinBudget(stage, history, pipeline, scope, progress);
  return history;
}

Optimization optimize(Model model, const Pipeline& settings, const Progress& progress) {
  const Pipeline pipeline = prepare(model, settings);
  Optimization result{History(std::move(model)), {}};
  History& history = result.history;
  replayEdits(history, pipeline, progress);
  if (history.edits() > 0) result.passes.push_back({.name = kEditPass, .to = history.edits()});
  Scope scope(history.result(), pipeline);
  for (const PassRun& stage : pipeline.stages()) {
    const Pass& pass = findPass(stage.pass);
    const std::size_t skippedBefore = history.skipped().size();
    PassReport report{.name = pass.name, .from = history.size()};
    report.note = runWithinBudget(stage, history, pipeline, scope, progress);
    report.to = history.size();
    if (report.steps() == 0 && !pass.replay) {
      report.note +=
          (report.note.empty() ? "" : " ") +
          whyIdle(pass, history.result(), std::span(history.skipped()).subspan(skippedBefore));
      report.suggestion = suggest(history.result(), stage, pipeline, scope, progress);
    }
    if (!report.suggestion)
      report.suggestion =
          suggestOpset(pipeline, std::span(history.skipped()).subspan(skippedBefore));
    report.note +=
        whyMoreIsTransposed(history, report, std::span(history.skipped()).subspan(skippedBefore));
    for (int number = report.from + 1; number <= report.to; ++number)
      if (history.step(number).phase == "border")
        report.note += " WARNING: " + history.step(number).why;
    report.note.erase(0, report.note.find_first_not_of(' '));
    result.passes.push_back(std::move(report));
  }
  return result;
}

std::vector<std::string> keptOutputs(const Model& model, const Pipeline& pipeline) {
  std::vector<std::string> names;
  for (const Scope scope(model, pipeline); const Port port : scope.outputs())
    names.push_back(model.graph().nameOf(port));
  return names;
}

int opsetWorthRaisingTo(std::span<const Rewrite> skipped) {
  // Later ones add only Swish, which ONNX Runtime runs slower than its formula.
  constexpr int kOpsetOfAttention = 23;
  int opset = 0;
  for (const Rewrite& rewrite : skipped)
    if (rewrite.opset <= kOpsetOfAttention) opset = std::max(opset, rewrite.opset);
  return opset;
}

}  // namespace grapnel
