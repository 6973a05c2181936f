// Two independent checks make one verdict. The sweep (sweep.cpp) tests each changed region by
// itself, and so sees a fault that later layers would drown. The whole run (whole_run.cpp) runs
// both models from their inputs, in Grapnel's runtime or in an engine, and so sees what regions
// cannot run. A difference in either counts. So does agreement, where the other cannot tell.
#include "core/verify/verify.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/analysis/quantization.h"
#include "core/analysis/units.h"
#include "core/files/json.h"
#include "core/files/source_files.h"
#include "core/graph/dialect.h"
#include "core/verify/borders.h"
#include "core/verify/sweep.h"
#include "core/verify/whole_run.h"

namespace grapnel {
namespace {

// With the runs of the expected model before it, that stays under a minute for each gigabyte.
constexpr Seconds kLongestCheck{38};

// Rounding to 8 bits in each layer adds up to some percent.
constexpr double kQuantizedTolerance = 0.15;

class Verifier {
 public:
  Verifier(const Model& expected, std::vector<std::string> outputs, const VerifyOptions& options,
           const Progress& progress)
      : expected_(expected),
        outputs_(std::move(outputs)),
        options_(options),
        progress_(progress),
        whole_(expected, outputs_, options, progress) {}

  // One that is `exported` is a result of passes, and has no file of its own.
  Verification check(const Model& model, bool exported) const {
    progress_.report("regions", 0);
    const Deadline deadline(whole_.stretched(kLongestCheck));
    const Side other{model, options_.otherWitness.get(), exported};
    const std::vector<RunVerdict> runs = whole_.check(other);
    const Sweep regions = sweepThrough(model, runs, deadline);
    const bool anyRan = std::ranges::any_of(runs, &RunVerdict::ran);
    Verification result{.coverage = {regions.sameNodes, regions.regions}};
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const RunVerdict run = asEvidence(runs[i], regions.outputs[i], outputs_[i]);
      if (run.outcome != Agreement::Unchecked) ++result.coverage.outputsRun;
      if (result.coverage.whyNotRun.empty()) result.coverage.whyNotRun = run.why;
      OutputCheck output = combine(outputs_[i], regions.outputs[i], run);
      // Whoever asks an engine is not told "the same" on Grapnel's word alone.
      if (options_.isWitnessed() && (run.refused || !anyRan) &&
          output.outcome != Agreement::Different)
        output = {run, outputs_[i]};
      result.outputs.push_back(std::move(output));
    }
    result.coverage.madeUp = result.coverage.outputsRun > 0 ? madeUpInputs() : regions.madeUp;
    result.coverage.timedOut = regions.timedOut;
    result.coverage.otherSizes = static_cast<int>(whole_.shapes().size()) - 1;
    if (options_.isWitnessed()) result.coverage.engines = enginesOf(other);
    if (options_.byTensor || (options_.isWitnessed() && result.outcome() == Agreement::Different))
      result.tensors = whole_.checkTensors(other, runs);
    for (OutputCheck& output : result.outputs) {
      if (output.showsInRun && output.firstTensor == output.name && !result.tensors.empty())
        output.firstTensor = originOfDifference(expected_.graph(), result.tensors, output.name);
      if (result.firstTensor.empty()) result.firstTensor = output.firstTensor;
    }
    checkWeights(expected_);
    checkWeights(model);
    return result;
  }

  // Finds the other's inputs and outputs by their values, and then holds only whole runs together.
  // `byName` stands if they turn out to be the same.
  Verification checkByValues(const Model& model, const std::vector<std::vector<Border>>& ways,
                             const std::optional<Verification>& byName) const {
    Side other{model, options_.otherWitness.get()};
    const Borders borders = closestBorders(expected_.graph(), other, ways, whole_.feeds(),
                                           whole_.answers(), options_.seed, progress_);
    other.borders = &borders;
    Verification result = byName && borders.describe().empty() ? *byName : checkWhole(other);
    const auto wrong = std::ranges::find_if(result.outputs, &OutputCheck::showsInRun);
    if (wrong == result.outputs.end()) return result;
    result.blame = findBlame(expected_, other, whole_.feeds(), wrong->name,
                             std::max(wrong->tolerance, toleranceFor(DType::Float32)),
                             options_.seed, progress_);
    if (result.blame && (result.coverage.isOnlyRun || result.firstTensor == wrong->name))
      result.firstTensor = result.blame->counterpartTensor;
    return result;
  }

 private:
  Verification checkWhole(const Side& other) const {
    Verification result{.coverage = {.madeUp = madeUpInputs(),
                                     .borders = other.borders->describe(),
                                     .isOnlyRun = true}};
    for (auto name = outputs_.begin(); const RunVerdict& verdict : whole_.check(other)) {
      const RunVerdict run = asEvidence(verdict, {}, *name);
      if (run.outcome != Agreement::Unchecked) ++result.coverage.outputsRun;
      if (result.coverage.whyNotRun.empty()) result.coverage.whyNotRun = run.why;
      result.outputs.push_back(combine(*name++, {run}, run));
      if (result.firstTensor.empty()) result.firstTensor = result.outputs.back().firstTensor;
    }
    if (options_.isWitnessed()) result.coverage.engines = enginesOf(other);
    checkWeights(expected_);
    checkWeights(other.model);
    return result;
  }

  // Optimizers and quantizers give old names to other values. So where tensors differ from their
  // namesakes and the whole run does not, a second sweep allows for that.
  Sweep sweepThrough(const Model& model, const std::vector<RunVerdict>& runs,
                     const Deadline& deadline) const {
    SweepOptions options{options_.seed, options_.tolerance, whole_.shapes()};
    if (options_.hasTimeLimits() && !options_.runsEveryRegion) options.deadline = deadline;
    Sweep first = sweep(expected_, model, outputs_, options, progress_);
    const auto differs = [](const Verdict& verdict) {
      return verdict.outcome == Agreement::Different;
    };
    bool showsInRun = false;
    for (std::size_t i = 0; i < runs.size(); ++i)
      showsInRun = showsInRun || (differs(runs[i]) && !whole_.followsAJump(outputs_[i]));
    if (showsInRun || first.faulted.empty() || std::ranges::none_of(first.outputs, differs))
      return first;
    options.reused = first.faulted;
    Sweep second = sweep(expected_, model, outputs_, options, progress_);
    const bool agrees = std::ranges::count(second.outputs, Agreement::Same, &Verdict::outcome) ==
                        std::ssize(second.outputs);
    return agrees ? second : first;
  }

  InputShapes madeUpInputs() const {
    InputShapes shapes = whole_.shapes().front();
    std::erase_if(shapes, [&](const auto& entry) { return options_.feeds.contains(entry.first); });
    return shapes;
  }

  RunVerdict asEvidence(const RunVerdict& run, const Verdict& regions,
                        const std::string& output) const {
    if (run.outcome == Agreement::Same && run.nearlyConstant)
      return {{.why = fmt::format("all the elements of {} come out the same", output)},
              /*ran=*/true};
    if (run.outcome != Agreement::Different || regions.outcome != Agreement::Same ||
        !whole_.followsAJump(output))
      return run;
    if (!options_.isWitnessed())
      return {{.why = fmt::format("a rounding or a comparison before {} magnifies the last digits",
                                  output)}};
    return {
        {.why = fmt::format("it differs by {:.1e}, but a rounding or a comparison before it may "
                            "have magnified the last digits",
                            run.error)},
        /*ran=*/true,
        /*refused=*/true};
  }

  std::string enginesOf(const Side& other) const {
    const std::string first = Side{expected_, options_.witness.get()}.runtime(progress_);
    const std::string second = other.runtime(progress_);
    return first == second ? first : fmt::format("{} and {}", first, second);
  }

  static OutputCheck combine(const std::string& name, const RegionVerdict& regions,
                             const Verdict& run) {
    const bool inRegions = regions.outcome == Agreement::Different;
    if (run.outcome == Agreement::Different)
      return {run, name, inRegions ? regions.tensor : name, /*showsInRun=*/true};
    if (inRegions) return {regions, name, regions.tensor};
    return {run.outcome == Agreement::Same ? run : Verdict(regions), name};
  }

  const Model& expected_;
  std::vector<std::string> outputs_;
  const VerifyOptions& options_;
  const Progress& progress_;
  WholeRun whole_;
};

const OutputCheck& firstWith(const Verification& verification, Agreement outcome) {
  return *std::ranges::find(verification.outputs, outcome, &OutputCheck::outcome);
}

std::string describeDifference(const OutputCheck& output) {
  const std::string amount = std::isinf(output.error) ? ""
                                                      : fmt::format(" by {:.1e}, beyond {:.0e}",
                                                                    output.error, output.tolerance);
  const std::string where = output.why.empty() ? "" : " " + output.why;
  if (output.showsInRun || output.firstTensor == output.name)
    return fmt::format("{} differs{}{}.", output.name, amount, where);
  return fmt::format("What {} depends on differs{}{}.", output.name, amount, where);
}

Verification compare(const Model& expected, const Model& got, bool exported,
                     const std::vector<std::string>& outputs, const VerifyOptions& options,
                     const Progress& progress) {
  if (!outputs.empty() || !expected.loading.hasObjects)
    return Verifier(expected, outputs, options, progress).check(got, exported);
  Model caller = expected;
  Model other = got;
  other.dialect->callEndpoints(other);
  return Verifier(caller, caller.dialect->callEndpoints(caller), options, progress)
      .check(other, exported);
}

// Inputs get the sizes that only the other model fixes, and values that its integers can hold.
VerifyOptions fittedTo(const Model& expected, const Model& got, const std::vector<Border>& inputs,
                       VerifyOptions options) {
  const auto isQuantized = [](const Node* node) {
    return static_cast<bool>(node->output().quantization);
  };
  if (!options.tolerance && std::ranges::any_of(got.graph().nodes(), isQuantized))
    options.tolerance = kQuantizedTolerance;
  Graph graph = expected.graph();
  const NameIndex names(expected.graph());
  for (const Border& input : inputs) {
    const Shape& own = input.ownType.shape;
    const bool fixesSizes = own.isComplete() && !input.type.shape.isComplete();
    if (options.feeds.contains(input.name) || !own.isComplete() ||
        (!fixesSizes && !input.ownType.quantization))
      continue;
    const Port port = names.get(input.name);
    if (fixesSizes)
      graph.setOutputs(port.node, {{.dtype = input.type.dtype,
                                    .shape = input.order.empty()
                                                 ? own.dims()
                                                 : permuted(own.dims(), inverseOf(input.order))}});
    options.feeds[input.name] =
        input.fromOwn(input.toOwn(randomInput(graph, port, 1, options.seed)));
  }
  return options;
}

VerifyOptions withFirstSample(VerifyOptions options, const Model& model) {
  options.feeds.merge(firstSampleOf(options.samples, model));
  return options;
}

// `before` is the model that was narrowed, which has the names and the scales of the inner tensors.
Verification judgeNarrowed(const Model& expected, const Model& before, const Side& got,
                           const std::vector<std::string>& outputs, const VerifyOptions& options,
                           const Progress& progress) {
  const SampleSet samples(options.samples, expected, options.feeds);
  Accuracy accuracy =
      measureAccuracy({expected, options.witness.get()}, got, outputs, samples, progress);
  if (options.byTensor)
    accuracy.tensors = measureTensors(before, got.model, outputs, samples, progress);
  const bool hasIntegers = std::ranges::any_of(got.model.graph().nodes(), [&](const Node* node) {
    const Graph& graph = got.model.graph();
    return castsInt8Weights(graph, *node) ||
           (node->has(Trait::MarksQuantization) && byteSize(graph.inputType(*node, 0).dtype) == 1);
  });
  const double tolerance =
      options.tolerance.value_or(hasIntegers ? kQuantizedTolerance : toleranceFor(DType::Float16));
  Verification result;
  for (const OutputAccuracy& output : accuracy.outputs) {
    Verdict verdict{output.error() <= tolerance ? Agreement::Same : Agreement::Different,
                    output.error(), tolerance};
    // Made-up values lie outside the ranges that it was calibrated for.
    if (verdict.outcome == Agreement::Different && samples.areMadeUp())
      verdict = {
          .why = fmt::format(
              "it is narrowed, and its error of {} on made-up inputs says nothing. Give it samples",
              formatError(output.error()))};
    result.outputs.push_back({verdict, output.name, output.name, /*showsInRun=*/true});
  }
  result.accuracy = std::move(accuracy);
  return result;
}

OrderedJson jsonOf(const Accuracy& accuracy) {
  const auto figures = [](const std::string& name, const Closeness& closeness) {
    return OrderedJson{{"name", name},
                       {"error", closeness.error()},
                       {"cosine", closeness.cosine()},
                       {"snr_db", closeness.decibels()}};
  };
  OrderedJson json{{"basis", accuracy.basis}, {"made_up", accuracy.isMadeUp}};
  for (const OutputAccuracy& output : accuracy.outputs) {
    json["outputs"].push_back(figures(output.name, output));
    if (output.rows > 0)
      json["outputs"].back()["top1"] = static_cast<double>(output.agreeingRows) / output.rows;
  }
  for (const TensorAccuracy& tensor : accuracy.tensors) {
    json["tensors"].push_back(figures(tensor.name, tensor));
    json["tensors"].back().update({{"added", tensor.added}, {"module", moduleOf(*tensor.node)}});
  }
  return json;
}

std::string describeBlame(const Blame& blame) {
  const char* doubt = blame.readsMovedValues ? ", unless its input is in a wrong order" : "";
  return fmt::format("The first op that is wrong is {} ({}){}. It stands for {} ({}).", blame.node,
                     blame.op, doubt, blame.counterpart, blame.counterpartOp);
}

}  // namespace

std::string Coverage::describe() const {
  std::string text =
      isOnlyRun ? "Inner tensors were not compared."
                : fmt::format("Compared {} by structure, and {} on random values.",
                              counted(sameNodes, "node"), counted(regions, "changed region"));
  if (timedOut) text += " The time was up before the other regions.";
  const std::string where = engines.empty() ? "" : " in " + engines;
  if (outputsRun > 0)
    text += fmt::format(" Running both models from start to end{} checked {}{}", where,
                        counted(outputsRun, "output"),
                        whyNotRun.empty() ? "." : ", and no more: " + whyNotRun + ".");
  if (outputsRun == 0)
    text +=
        fmt::format(" Running both models from start to end{} adds nothing: {}.", where, whyNotRun);
  if (madeUp.empty()) return text;
  return fmt::format("{} Open sizes were made up: {}{}.", text, toString(madeUp),
                     otherSizes > 0 ? ", and " + counted(otherSizes, "other set") : "");
}

Agreement Verification::outcome() const {
  return outputs.empty() ? Agreement::Unchecked
                         : std::ranges::max(outputs, {}, &OutputCheck::outcome).outcome;
}

std::string Verification::summary(std::string_view method) const {
  if (coverage.borders.empty()) return verdict(method);
  return fmt::format("{} In the other model, {}.", verdict(method),
                     fmt::join(coverage.borders, "; "));
}

std::string Verification::verdict(std::string_view method) const {
  if (outputs.empty()) return "The model has no output to check.";
  if (accuracy && outcome() != Agreement::Unchecked)
    return fmt::format("{} the {} that this narrowed model may err by. {}",
                       outcome() == Agreement::Same ? "Within" : "Beyond",
                       formatError(outputs[0].tolerance), accuracy->summary());
  if (outcome() == Agreement::Same) {
    const OutputCheck worst = std::ranges::max(outputs, {}, &OutputCheck::error);
    return fmt::format("The same numbers in {}{}. {}", counted(outputs.size(), "output"),
                       worst.error > 0
                           ? fmt::format(": the largest relative error is {:.1e}, within {:.0e}",
                                         worst.error, worst.tolerance)
                           : "",
                       method);
  }
  const OutputCheck& first = firstWith(*this, outcome());
  if (outcome() == Agreement::Unchecked)
    return fmt::format("{} is unchecked: {}.", first.name, first.why);
  std::string text = describeDifference(first);
  if (first.showsInRun && !coverage.engines.empty())
    text = fmt::format("In {}, {}", coverage.engines, text);
  if (wrongStep > 0) text += fmt::format(" It first differs after step {}.", wrongStep);
  if (!uncheckedSteps.empty())
    text += fmt::format(" From step {} until then, the graph could not be checked.",
                        uncheckedSteps.front());
  text += fmt::format(" The first tensor that differs is {}.", firstTensor);
  return blame ? fmt::format("{} {}", text, describeBlame(*blame)) : text;
}

Verification verify(const Model& expected, const Model& got,
                    const std::vector<std::string>& outputs, const VerifyOptions& options,
                    const Progress& progress) {
  const bool isAlike = expected.dialect->format() == got.dialect->format();
  const NameIndex names(got.graph());
  if (isNarrowed(got.graph()) && !isNarrowed(expected.graph()) && !outputs.empty() &&
      !got.dialect->format().feedsAnyTensor &&
      std::ranges::all_of(outputs,
                          [&](const std::string& name) { return names.find(name).has_value(); }) &&
      (isAlike || (options.samples && hasOutputsAlike(expected.graph(), got.graph(), outputs))))
    return judgeNarrowed(expected, expected, {got, options.otherWitness.get()}, outputs, options,
                         progress);
  const VerifyOptions sampled = withFirstSample(options, expected);
  const auto byName = [&] {
    return compare(expected, got, /*exported=*/false, outputs, sampled, progress);
  };
  if (!sampled.findsBorders || isAlike || outputs.empty()) return byName();
  const std::vector<std::vector<Border>> ways = waysToFeed(expected.graph(), got.graph());
  if (ways.empty()) return byName();
  std::optional<Verification> named;
  if (Borders{ways.front()}.describe().empty() &&
      hasOutputsAlike(expected.graph(), got.graph(), outputs)) {
    named = byName();
    if (std::ranges::none_of(named->outputs, &OutputCheck::showsInRun)) return *named;
  }
  const VerifyOptions fitted = fittedTo(expected, got, ways.front(), sampled);
  return Verifier(expected, outputs, fitted, progress).checkByValues(got, ways, named);
}

Verification verify(const History& history, int position, const std::vector<std::string>& outputs,
                    const VerifyOptions& options, const Progress& progress) {
  int good = std::min(history.edits(), position);
  const Model source = history.at(good);
  if (const int exact = lastExactPosition(history, position); exact < position) {
    VerifyOptions strict = options;
    strict.tolerance.reset();
    Verification first = verify(history, exact, outputs, strict, progress);
    if (first.outcome() != Agreement::Same) return first;
    const Model narrowed = history.at(position);
    return judgeNarrowed(source, history.at(exact),
                         {narrowed, options.otherWitness.get(), /*exported=*/true}, outputs,
                         options, progress);
  }
  const VerifyOptions sampled = withFirstSample(options, source);
  Verification result =
      compare(source, history.at(position), /*exported=*/true, outputs, sampled, progress);
  if (result.outcome() != Agreement::Different || outputs.empty()) return result;

  const Verifier bisector(source, {firstWith(result, Agreement::Different).name}, sampled,
                          progress);
  int bad = position;
  std::vector<int> untried(std::max(position - good - 1, 0));
  std::iota(untried.begin(), untried.end(), good + 1);
  while (!untried.empty()) {
    const int middle = untried[untried.size() / 2];
    const Verification there = bisector.check(history.at(middle), /*exported=*/true);
    if (there.outcome() != Agreement::Unchecked)
      (there.outcome() == Agreement::Same ? good : bad) = middle;
    if (bad == middle) result.firstTensor = there.firstTensor;
    std::erase_if(untried, [&](int step) { return step == middle || step < good || step > bad; });
  }
  result.wrongStep = bad;
  for (int step = good + 1; step < bad; ++step) result.uncheckedSteps.push_back(step);
  return result;
}

std::string toJson(const Verification& result) {
  OrderedJson json{{"outcome", toString(result.outcome())},
                   {"summary", result.summary()},
                   {"outputs", OrderedJson::array()}};
  for (const OutputCheck& output : result.outputs)
    json["outputs"].push_back(
        {{"name", output.name},
         {"outcome", toString(output.outcome)},
         {"error",
          output.outcome == Agreement::Unchecked ? OrderedJson() : OrderedJson(output.error)},
         {"tolerance", output.tolerance},
         {"why", output.why}});
  const Coverage& coverage = result.coverage;
  json["coverage"] = {{"same_nodes", coverage.sameNodes},   {"regions", coverage.regions},
                      {"outputs_run", coverage.outputsRun}, {"why_not_run", coverage.whyNotRun},
                      {"made_up_shapes", coverage.madeUp},  {"other_sizes", coverage.otherSizes},
                      {"timed_out", coverage.timedOut}};
  if (!coverage.engines.empty()) json["engines"] = coverage.engines;
  for (const TensorCheck& tensor : result.tensors)
    json["tensors"].push_back({{"name", tensor.name},
                               {"outcome", toString(tensor.outcome)},
                               {"error", tensor.error},
                               {"module", tensor.module}});
  if (result.accuracy) json["accuracy"] = jsonOf(*result.accuracy);
  if (result.outcome() == Agreement::Different) json["first_tensor"] = result.firstTensor;
  if (!coverage.borders.empty()) json["borders"] = coverage.borders;
  if (result.blame)
    json["first_wrong_op"] = {{"name", result.blame->node},
                              {"op", result.blame->op},
                              {"stands_for", result.blame->counterpart}};
  if (result.wrongStep > 0)
    json.update(
        {{"first_wrong_step", result.wrongStep}, {"unchecked_steps", result.uncheckedSteps}});
  return toDocument(json);
}

}  // namespace grapnel
