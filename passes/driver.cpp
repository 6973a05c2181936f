#include "passes/driver.h"

#include <algorithm>

#include "core/analysis/units.h"
#include "kernels/error.h"
#include "passes/registry.h"

namespace grapnel {
namespace {

void checkSkippedRules(const Pipeline& pipeline) {
  for (const std::string& skipped : pipeline.skip) {
    const std::string name = skipped.substr(0, skipped.find('@'));
    const auto hasRule = [&](const Pass& pass) {
      return std::ranges::count(pass.rules, name, &Rule::name) > 0;
    };
    if (std::ranges::none_of(allPasses(), hasRule)) fail("there is no rule named {} to skip", name);
  }
}

// Returns what decided the pass's settings.
std::string runPass(const Pass& pass, History& history, Pipeline settings, const Scope& scope,
                    const Progress& progress) {
  std::string note = pass.prepare ? pass.prepare(history.result(), scope, settings) : "";
  for (const int function : scope.functions()) {
    Context context(history, function, settings, scope, progress);
    pass.run(context);
  }
  for (const BarredFunction& barred : scope.barred())
    history.skip(
        {pass.name, "function", "function", barred.function, barred.caller, barred.why + "."});
  return note;
}

// The nearest other settings, the smallest change first.
std::vector<Suggestion> alternatives(const Pipeline& pipeline) {
  std::vector<Suggestion> all;
  const auto offer = [&](std::string change, auto edit) {
    Pipeline changed = pipeline;
    edit(changed);
    if (changed != pipeline) all.push_back({std::move(change), std::move(changed)});
  };
  // Stock CPU kernels are NHWC, so NCHW is worth offering only with a target that has it.
  const bool runsBothLayouts = pipeline.target.isGpu() || pipeline.target.isOneDnn();
  offer("--layout NHWC", [](Pipeline& p) { p.layout = Layout::ChannelsLast; });
  if (runsBothLayouts)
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

// Runs the pipeline on trial, and stops at the first step of its pass number `index`.
bool takesAStep(const Model& model, const Pipeline& pipeline, std::size_t index,
                const Progress& progress) {
  const std::vector<std::string> names = pipeline.passNames();
  History history(model);
  const Scope scope(model, pipeline);
  for (std::size_t i = 0; i < index; ++i)
    runPass(findPass(names[i]), history, pipeline, scope, progress);

  const int before = history.size();
  const auto stopOnceStepped = [&](std::string_view, double) {
    progress.check();
    if (history.size() > before) throw Cancelled();
  };
  try {
    runPass(findPass(names[index]), history, pipeline, scope, {{}, stopOnceStepped});
  } catch (const Cancelled&) {
    progress.check();
  }
  return history.size() > before;
}

std::optional<Suggestion> suggest(const Model& model, Pipeline pipeline, std::size_t index,
                                  const Progress& progress) {
  pipeline.passes = pipeline.passNames();
  for (Suggestion& alternative : alternatives(pipeline)) {
    // The other passes do not care about the layout unless `layout` is among them.
    const bool relevant =
        (*pipeline.passes)[index] == "layout" || alternative.pipeline.layout == pipeline.layout;
    if (relevant && takesAStep(model, alternative.pipeline, index, progress)) return alternative;
  }
  return std::nullopt;
}

std::string whyIdle(const Pass& pass, std::span<const Rewrite> skipped) {
  if (skipped.empty()) return std::string(pass.nothingToDo);
  return fmt::format("It passed over {}. {}", counted(skipped.size(), "candidate"),
                     skipped.front().why);
}

}  // namespace

Optimization optimize(Model model, const Pipeline& pipeline, const Progress& progress) {
  std::vector<const Pass*> passes;
  for (const std::string& name : pipeline.passNames()) passes.push_back(&findPass(name));
  checkSkippedRules(pipeline);
  const Scope scope(model, pipeline);

  Optimization result{History(std::move(model)), {}};
  History& history = result.history;
  for (const Pass* pass : passes) {
    const std::size_t skippedBefore = history.skipped().size();
    PassReport report{.name = pass->name, .from = history.size()};
    report.note = runPass(*pass, history, pipeline, scope, progress);
    report.to = history.size();
    if (report.steps() == 0) {
      report.note += (report.note.empty() ? "" : " ") +
                     whyIdle(*pass, std::span(history.skipped()).subspan(skippedBefore));
      report.suggestion = suggest(history.input(), pipeline, result.passes.size(), progress);
    }
    result.passes.push_back(std::move(report));
  }
  return result;
}

}  // namespace grapnel
