#include "core/verify/whole_run.h"

#include <algorithm>

#include "core/analysis/reachable.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

// More than one, so that a rewrite which mixes the images of a batch is caught.
constexpr std::pair<Dim, Dim> kBatchesAndExtents[] = {{2, 64}, {1, 64}, {1, 224}, {1, 1}};

double narrowestTolerance(const Model& model, const std::string& output) {
  double tolerance = 0;
  forEachNodeBefore(model, {output}, [&](int, const Node& node) {
    tolerance = std::max(tolerance, toleranceFor(node.output().dtype));
  });
  return tolerance;
}

}  // namespace

WholeRun::WholeRun(const Model& expected, std::vector<std::string> outputs,
                   const VerifyOptions& options, Progress progress)
    : expected_{expected, options.witness.get()},
      outputs_(std::move(outputs)),
      options_(options),
      progress_(std::move(progress)) {
  const std::size_t mostOutputs = options.isWitnessed() ? 1024 : 64;
  const NameIndex names(expected.graph());
  // A feed that does not fit is the user's mistake, and no reason to leave the run out.
  for (const auto& [name, value] : options.feeds)
    programFor(expected, {{name, inOriginalLayout(expected.graph()[names.get(name).node], value)}},
               {name}, {});

  std::vector<std::string> runnable;
  for (const std::string& name : outputs_) {
    try {
      if (runnable.size() == mostOutputs) fail("only the first {} outputs are run", mostOutputs);
      if (const Node& node = expected.graph()[names.get(name).node]; node.outputs.empty())
        fail("a {} gives no tensor", node.op->name);
      const NamedFeeds feeds = draw({name}, 1, 1);
      if (!options.witness) programFor(expected, feeds, {name}, {.inventsVariables = true});
      runnable.push_back(name);
    } catch (const Error& error) {
      untried_[name] = error.what();
    }
  }
  if (!runnable.empty()) runExpected(runnable);
}

NamedFeeds WholeRun::draw(const std::vector<std::string>& outputs, std::int64_t batch,
                          Dim extent) const {
  return (options_.witness ? drawAllButText : drawInputs)(expected_.model, outputs, options_.feeds,
                                                          batch, options_.seed, extent);
}

void WholeRun::runExpected(const std::vector<std::string>& outputs) {
  const Graph& graph = expected_.model.graph();
  const NameIndex names(graph);
  for (const auto& [batch, extent] : kBatchesAndExtents) {
    try {
      feeds_ = draw(outputs, batch, extent);
      for (const auto& [name, value] : feeds_)
        if (!options_.feeds.contains(name) && !graph.typeOf(names.get(name)).shape.isComplete())
          madeUp_[name] = value.dims();
      Answers answers = expected_.run(feeds_, outputs, options_.seed, progress_);
      if (answers.values.empty()) answers.checkWhole();
      const auto isEmpty = [](const auto& entry) { return entry.second.size() == 0; };
      if (!madeUp_.empty() && std::ranges::all_of(answers.values, isEmpty))
        fail("it is empty at the sizes that were tried");
      answers_ = std::move(answers);
      return;
    } catch (const Error& error) {
      for (const std::string& name : outputs) answers_.failures.try_emplace(name, error.what());
      if (std::exchange(madeUp_, {}).empty()) return;
    }
  }
}

std::vector<RunVerdict> WholeRun::check(const Side& other) const {
  const NameIndex names(other.model.graph());
  std::vector<std::string> wanted;
  for (const auto& [name, value] : answers_.values)
    if (names.find(name)) wanted.push_back(name);
  const Answers got =
      wanted.empty() ? Answers() : other.run(feeds_, wanted, options_.seed, progress_);
  std::vector<RunVerdict> verdicts;
  verdicts.reserve(outputs_.size());
  for (const std::string& name : outputs_) verdicts.push_back(judgeOutput(name, other, got));
  if (options_.witness &&
      std::ranges::count(verdicts, Agreement::Different, &RunVerdict::outcome) > 0)
    excuseRandomOutputs(verdicts);
  return verdicts;
}

RunVerdict WholeRun::judgeOutput(const std::string& name, const Side& other,
                                 const Answers& got) const {
  if (untried_.contains(name)) return {{.why = untried_.at(name)}};
  if (!answers_.values.contains(name)) return {{.why = answers_.failures.at(name)}};
  if (got.failures.contains(name)) {
    const char* lead = options_.isWitnessed() ? "the original runs, and the other does not. " : "";
    return {{.why = lead + got.failures.at(name)}, false, true};
  }
  if (!got.values.contains(name)) return {{.why = "the other model lacks it"}, false, true};
  const Tensor& value = answers_.values.at(name);
  const double usual = isFloating(value.dtype())
                           ? std::max({narrowestTolerance(expected_.model, name),
                                       narrowestTolerance(other.model, name),
                                       options_.isWitnessed() ? toleranceFor(value.dtype()) : 0})
                           : 0;
  return {judge(got.values.at(name), value, options_.tolerance.value_or(usual)), true};
}

// An engine's random ops take no seed from here.
void WholeRun::excuseRandomOutputs(std::vector<RunVerdict>& verdicts) const {
  std::vector<std::string> wanted;
  wanted.reserve(answers_.values.size());
  for (const auto& [name, value] : answers_.values) wanted.push_back(name);
  const Answers again = expected_.run(feeds_, wanted, options_.seed, progress_);
  for (auto name = outputs_.begin(); RunVerdict & verdict : verdicts) {
    if (verdict.outcome == Agreement::Different && again.values.contains(*name) &&
        judge(again.values.at(*name), answers_.values.at(*name), verdict.tolerance).outcome ==
            Agreement::Different)
      verdict = {{.why = *name + " comes out otherwise in each run"}, true};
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
  return grapnel::checkTensors(expected_, other, feeds_, outputs,
                               options_.tolerance.value_or(tolerance), options_.seed, progress_);
}

bool WholeRun::isAfterAStep(const std::string& output) const {
  bool found = false;
  forEachNodeBefore(expected_.model, {output}, [&](int function, const Node& node) {
    const bool truncates = node.is(Kind::Cast) && !isFloating(node.output().dtype);
    found = found || ((truncates || node.has(Trait::Jumps)) &&
                      isFloating(expected_.model.graph(function).inputType(node, 0).dtype));
  });
  return found;
}

}  // namespace grapnel
