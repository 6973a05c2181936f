#include "core/verify/whole_run.h"

#include <algorithm>
#include <ranges>

#include "core/analysis/liveness.h"
#include "core/ops/queries.h"
#include "core/verify/sized_graph.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

// Regions cover what a run that takes longer would have.
constexpr Seconds kLongestRun{10};
constexpr Seconds kForUnusualSizes{3};

double narrowestTolerance(const Model& model, const std::string& output) {
  double tolerance = 0;
  forEachNodeBefore(model, {output}, [&](int, const Node& node) {
    tolerance = std::max(tolerance, toleranceFor(node.output().dtype));
  });
  return tolerance;
}

double gigabytesOfWeights(const Model& model) {
  double bytes = 0;
  for (const Function& function : model.functions)
    for (const Node* node : function.graph.nodes())
      if (const Constant* value = node->stored ? node->stored.get() : node->constant())
        bytes += static_cast<double>(value->bytes.size());
  return bytes / 1e9;
}

}  // namespace

WholeRun::WholeRun(const Model& expected, std::vector<std::string> outputs,
                   const VerifyOptions& options, Progress progress)
    : expected_{expected, options.witness.get()},
      outputs_(std::move(outputs)),
      options_(options),
      progress_(std::move(progress)),
      gigabytes_(gigabytesOfWeights(expected)) {
  const std::size_t mostOutputs = options.isWitnessed() ? 1024 : 64;
  const NameIndex names(expected.graph());
  // A feed that does not fit is the user's mistake, and no reason to leave the run out.
  for (const auto& [name, value] : options.feeds)
    programFor(expected, {{name, inOriginalLayout(expected.graph()[names.get(name).node], value)}},
               {name}, {});

  OpenSizes sizes(expected, outputs_, options.feeds, progress_);
  const std::vector<InputShapes> usual = sizes.usual();
  std::vector<std::string> runnable;
  for (const std::string& name : outputs_) {
    try {
      if (runnable.size() == mostOutputs) fail("only the first {} outputs are run", mostOutputs);
      if (const Node& node = expected.graph()[names.get(name).node]; node.outputs.empty())
        fail("a {} gives no tensor", node.op->name);
      const NamedFeeds feeds = draw({name}, usual.front());
      if (!options.witness)
        programFor(expected, feeds, {name}, {.inventsVariables = true, .runsOnce = true});
      runnable.push_back(name);
    } catch (const Error& error) {
      untried_[name] = error.what();
    }
  }
  const Deadline quick(kForUnusualSizes);
  if (!runnable.empty()) runExpected(runnable, usual);
  const bool isQuick = !quick.hasPassed();
  shapes_ = {runs_.empty() ? usual.front() : runs_.front().shapes};
  std::ranges::copy(sizes.unusual(shapes_.front()), std::back_inserter(shapes_));
  if (!runs_.empty() && isQuick) runAtUnusualSizes(runnable);
}

NamedFeeds WholeRun::draw(const std::vector<std::string>& outputs,
                          const InputShapes& shapes) const {
  Model sized = expected_.model;
  Graph& graph = sized.functions[0].graph;
  for (const Node* node : expected_.model.graph().nodes()) {
    const auto given =
        node->is(Kind::Input) ? shapes.find(graph.nameOf({node->id, 0})) : shapes.end();
    if (given != shapes.end())
      graph.setOutputs(node->id, {{.dtype = node->output().dtype, .shape = given->second}});
  }
  if (options_.witness) return drawAllButText(sized, outputs, options_.feeds, 1, options_.seed);
  return drawInputs(sized, outputs, options_.feeds, 1, options_.seed);
}

std::optional<Answers> WholeRun::answersOf(const Side& side, const NamedFeeds& feeds,
                                           const std::vector<std::string>& outputs,
                                           Seconds limit) const {
  const auto run = [&](const Progress& progress) {
    return side.run(feeds, outputs, options_.seed, progress);
  };
  if (!options_.hasTimeLimits()) return run(progress_);
  return within(limit, progress_, run);
}

WholeRun::Run WholeRun::runAt(const std::vector<std::string>& outputs, const InputShapes& shapes,
                              Seconds limit) const {
  Run run{shapes, draw(outputs, shapes)};
  std::optional<Answers> answers = answersOf(expected_, run.feeds, outputs, limit);
  if (!answers) fail("it would take over {:.0f} s", stretched(kLongestRun).count());
  if (answers->values.empty()) answers->checkWhole();
  run.answers = std::move(*answers);
  return run;
}

void WholeRun::runExpected(const std::vector<std::string>& outputs,
                           const std::vector<InputShapes>& usual) {
  const auto isEmpty = [](const auto& entry) { return entry.second.size() == 0; };
  const Deadline deadline(stretched(kLongestRun));
  std::string failure;
  for (const InputShapes& shapes : usual) {
    try {
      if (!failure.empty() && deadline.hasPassed()) break;
      Run run = runAt(outputs, shapes, deadline.left());
      if (usual.size() > 1 && std::ranges::all_of(run.answers.values, isEmpty))
        fail("it is empty at the sizes that were tried");
      return runs_.push_back(std::move(run));
    } catch (const Error& error) {
      if (failure.empty()) failure = error.what();
    }
  }
  for (const std::string& name : outputs) untried_[name] = failure;
}

void WholeRun::runAtUnusualSizes(const std::vector<std::string>& outputs) {
  const Deadline deadline(kForUnusualSizes);
  for (const InputShapes& shapes : shapes_ | std::views::drop(1)) {
    if (deadline.hasPassed()) return;
    try {
      runs_.push_back(runAt(outputs, shapes, kForUnusualSizes));
    } catch (const Error&) {
      // What the expected model cannot do, the other need not.
      continue;
    }
  }
}

std::vector<RunVerdict> WholeRun::check(const Side& other) const {
  std::vector<RunVerdict> verdicts = check(other, runs_.empty() ? Run() : runs_.front());
  const bool converts = other.model.dialect->format() != expected_.model.dialect->format();
  for (const Run& run : runs_ | std::views::drop(1)) {
    if (converts && hasAnEmptyOne(run.shapes)) continue;
    for (auto usual = verdicts.begin(); RunVerdict & verdict : check(other, run)) {
      const bool isNews = verdict.outcome == Agreement::Different ||
                          (verdict.refused && other.witness && !usual->refused);
      if (isNews && usual->outcome != Agreement::Different) {
        verdict.why +=
            fmt::format("{}at the sizes {}", verdict.why.empty() ? "" : ", ", toString(run.shapes));
        *usual = std::move(verdict);
      }
      ++usual;
    }
  }
  return verdicts;
}

std::vector<RunVerdict> WholeRun::check(const Side& other, const Run& run) const {
  const NameIndex names(other.model.graph());
  std::vector<std::string> wanted;
  for (const auto& [name, value] : run.answers.values)
    if (names.find(other.ownName(name))) wanted.push_back(name);
  const std::optional<Answers> got =
      wanted.empty() ? Answers() : answersOf(other, run.feeds, wanted, stretched(kLongestRun));
  if (!got)
    return std::vector(outputs_.size(),
                       RunVerdict{{.why = fmt::format("the other model would take over {:.0f} s",
                                                      stretched(kLongestRun).count())}});
  std::vector<RunVerdict> verdicts = transformed(outputs_, [&](const std::string& name) {
    return judgeOutput(name, other, run.answers, *got);
  });
  if (options_.witness &&
      std::ranges::count(verdicts, Agreement::Different, &RunVerdict::outcome) > 0)
    excuseRandomOutputs(run, verdicts);
  return verdicts;
}

RunVerdict WholeRun::judgeOutput(const std::string& name, const Side& other, const Answers& wanted,
                                 const Answers& got) const {
  if (untried_.contains(name)) return {{.why = untried_.at(name)}};
  if (!wanted.values.contains(name)) return {{.why = wanted.failures.at(name)}};
  if (!got.values.contains(name)) {
    const char* lead = options_.isWitnessed() ? "the original runs, and the other does not. " : "";
    return {{.why = got.failures.contains(name) ? lead + got.failures.at(name)
                                                : "the other model lacks it"},
            /*ran=*/false,
            /*refused=*/true};
  }
  const Tensor& value = wanted.values.at(name);
  const double usual = isFloating(value.dtype())
                           ? std::max({narrowestTolerance(expected_.model, name),
                                       narrowestTolerance(other.model, other.ownName(name)),
                                       options_.isWitnessed() ? toleranceFor(value.dtype()) : 0})
                           : 0;
  return {judge(got.values.at(name), value, options_.tolerance.value_or(usual)), /*ran=*/true};
}

// An engine's random ops take no seed from here.
void WholeRun::excuseRandomOutputs(const Run& run, std::vector<RunVerdict>& verdicts) const {
  const Answers again =
      expected_.run(run.feeds, keysOf(run.answers.values), options_.seed, progress_);
  for (auto name = outputs_.begin(); RunVerdict & verdict : verdicts) {
    if (verdict.outcome == Agreement::Different && again.values.contains(*name) &&
        judge(again.values.at(*name), run.answers.values.at(*name), verdict.tolerance).outcome ==
            Agreement::Different)
      verdict = {{.why = *name + " comes out otherwise in each run"}, /*ran=*/true};
    ++name;
  }
}

std::vector<TensorCheck> WholeRun::checkTensors(const Side& other,
                                                const std::vector<RunVerdict>& runs) const {
  std::vector<std::string> outputs;
  double tolerance = 0;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (!runs[i].ran) continue;
    outputs.push_back(outputs_[i]);
    tolerance = std::max(tolerance, narrowestTolerance(other.model, outputs_[i]));
    tolerance = std::max(tolerance, narrowestTolerance(expected_.model, outputs_[i]));
  }
  if (outputs.empty()) return {};
  return grapnel::checkTensors(expected_, other, runs_.front().feeds, outputs,
                               options_.tolerance.value_or(tolerance), options_.seed, progress_);
}

bool WholeRun::followsAJump(const std::string& output) const {
  bool found = false;
  forEachNodeBefore(expected_.model, {output}, [&](int function, const Node& node) {
    const bool truncates = node.is(Kind::Cast) && !isFloating(node.output().dtype);
    found = found || drawsAtRandom(*node.op) ||
            ((truncates || node.has(Trait::Jumps)) &&
             isFloating(expected_.model.graph(function).inputType(node, 0).dtype));
  });
  return found;
}

}  // namespace grapnel
