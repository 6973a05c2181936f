#include "core/verify/verify.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <unordered_map>

#include "core/analysis/liveness.h"
#include "core/analysis/units.h"
#include "core/analysis/weights.h"
#include "core/graph/order.h"
#include "core/graph/tensor_name.h"
#include "kernels/error.h"
#include "kernels/transpose.h"

namespace grapnel {

namespace {

// More than one, so that a rewrite which mixes the images of a batch is caught.
constexpr std::int64_t kBatch = 2;

struct Fetched {
  std::optional<Tensor> value;
  std::string failure;
};

double narrowestTolerance(const Graph& graph, const std::vector<std::string>& outputs) {
  const NameIndex names(graph);
  std::vector<Port> ports;
  for (const std::string& name : outputs)
    if (const auto port = names.find(name)) ports.push_back(*port);
  double tolerance = 0;
  for (const NodeId id : neededFor(graph, ports))
    tolerance = std::max(tolerance, toleranceFor(graph[id].output().dtype));
  return tolerance;
}

bool holdsANumber(const Tensor& tensor) {
  return tensor.size() == 0 ||
         std::ranges::any_of(tensor.toDoubles(), [](double value) { return !std::isnan(value); });
}

// An inner tensor may rightly have changed its layout.
double errorInAnyLayout(const Tensor& got, const Tensor& expected) {
  double error = relativeError(got, expected);
  if (got.rank() == 4 || got.rank() == 5)
    for (const Layout layout : {Layout::ChannelsFirst, Layout::ChannelsLast})
      if (const Dims order = permutationInto(layout, got.rank());
          permuted(got.dims(), order) == expected.dims())
        error = std::min(error, relativeError(transpose(got, order), expected));
  return error;
}

class Verifier {
 public:
  Verifier(const Model& expected, const std::vector<std::string>& outputs,
           const VerifyOptions& options, const Progress& progress)
      : model_(expected),
        outputs_(outputs),
        options_(options),
        progress_(progress),
        feeds_(drawInputs(expected, outputs, options.feeds, kBatch, options.seed)),
        expected_(fetch(expected, outputs)) {}

  Verification check(const Model& model) const {
    const double tolerance = options_.tolerance.value_or(std::max(
        narrowestTolerance(model_.graph(), outputs_), narrowestTolerance(model.graph(), outputs_)));
    const std::vector<Fetched> all = fetch(model, outputs_);
    Verification result;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      OutputCheck& output =
          result.outputs.emplace_back(OutputCheck{.name = outputs_[i], .tolerance = tolerance});
      const std::optional<Tensor>& wanted = expected_[i].value;
      const std::optional<Tensor>& got = all[i].value;
      if (!wanted || !got) {
        output.why = wanted ? all[i].failure : expected_[i].failure;
      } else if (!holdsANumber(*wanted) && !holdsANumber(*got)) {
        output.why = "it is all NaN";
      } else {
        output.error = relativeError(*got, *wanted);
        output.outcome = output.error <= tolerance ? Agreement::Same : Agreement::Different;
      }
    }
    return result;
  }

  // Walks upstream from the output, as far as tensors of the same name differ.
  std::string firstDifference(const Model& before, const Model& after,
                              const OutputCheck& output) const {
    const Trace expected = trace(before, output.name);
    const Trace got = trace(after, output.name);
    const Graph& graph = after.graph();
    std::map<NodeId, Port> differing;
    std::set<Port> seen;
    for (std::vector open{NameIndex(graph).get(output.name)}; !open.empty();) {
      const Port port = open.back();
      open.pop_back();
      if (!seen.insert(port).second || weightBehind(graph, port)) continue;
      const auto mine = got.find(graph.nameOf(port));
      const auto theirs = expected.find(graph.nameOf(port));
      if (mine != got.end() && theirs != expected.end()) {
        if (errorInAnyLayout(mine->second, theirs->second) <= output.tolerance) continue;
        differing.emplace(port.node, port);
      }
      open.insert(open.end(), graph[port.node].inputs.begin(), graph[port.node].inputs.end());
    }
    for (const NodeId id : topologicalIds(graph))
      if (differing.contains(id)) return graph.nameOf(differing[id]);
    return output.name;
  }

 private:
  using Trace = std::unordered_map<std::string, Tensor>;

  Program program(const Model& model, const std::vector<std::string>& outputs) const {
    return programFor(model, feeds_, outputs, {.seed = options_.seed, .inventsVariables = true});
  }

  std::vector<Fetched> fetch(const Model& model, const std::vector<std::string>& outputs) const {
    constexpr std::size_t kMostTriedAlone = 64;
    const NameIndex names(model.graph());
    std::vector<Fetched> all;
    try {
      for (const std::string& name : outputs)
        if (const Node& node = model.graph()[names.get(name).node];
            node.outputs.empty() && node.op->registered)
          fail("a {} gives no tensor; name the tensors to compare as the kept outputs",
               node.op->name);
      for (const Tensor& value : program(model, outputs).run(progress_))
        all.push_back(
            {inOriginalLayout(model.graph()[names.get(outputs[all.size()]).node], value)});
    } catch (const Error& error) {
      // One output that cannot run does not keep the others from being checked.
      const bool retries = outputs.size() > 1 && outputs.size() <= kMostTriedAlone;
      all.clear();
      for (const std::string& name : outputs)
        all.push_back(retries ? fetch(model, {name})[0] : Fetched{.failure = error.what()});
    }
    return all;
  }

  Trace trace(const Model& model, const std::string& output) const {
    Trace values;
    program(model, {output}).run(progress_, [&](const Node& node, auto results, double) {
      for (int port = 0; const std::optional<Tensor>& value : results) {
        if (value && isNumeric(node.output(port).dtype))
          values[model.graph().nameOf({node.id, port})] = *value;
        ++port;
      }
    });
    return values;
  }

  const Model& model_;
  const std::vector<std::string>& outputs_;
  const VerifyOptions& options_;
  const Progress& progress_;
  NamedFeeds feeds_;
  std::vector<Fetched> expected_;
};

const OutputCheck& firstWith(const Verification& verification, Agreement outcome) {
  return *std::ranges::find(verification.outputs, outcome, &OutputCheck::outcome);
}

}  // namespace

std::string_view toString(Agreement outcome) {
  if (outcome == Agreement::Same) return "same";
  return outcome == Agreement::Different ? "different" : "unchecked";
}

double toleranceFor(DType dtype) {
  if (dtype == DType::BFloat16) return 1e-1;
  if (dtype == DType::Float16) return 2e-2;
  if (dtype == DType::Float64) return 1e-9;
  return dtype == DType::Float32 ? 2e-4 : 0;
}

Agreement Verification::outcome() const {
  return outputs.empty() ? Agreement::Unchecked
                         : std::ranges::max(outputs, {}, &OutputCheck::outcome).outcome;
}

std::string Verification::summary() const {
  if (outputs.empty()) return "The model has no output to check.";
  if (outcome() == Agreement::Same) {
    const OutputCheck worst = std::ranges::max(outputs, {}, &OutputCheck::error);
    return fmt::format(
        "The same numbers in {}: the largest relative error is {:.1e}, within {:.0e}.",
        counted(outputs.size(), "output"), worst.error, worst.tolerance);
  }
  const OutputCheck& first = firstWith(*this, outcome());
  if (outcome() == Agreement::Unchecked)
    return fmt::format("{} is unchecked: {}.", first.name, first.why);
  std::string text =
      fmt::format("{} differs by {:.1e}, beyond {:.0e}.", first.name, first.error, first.tolerance);
  if (wrongStep > 0) text += fmt::format(" It first differs after step {}.", wrongStep);
  if (!uncheckedSteps.empty())
    text += fmt::format(" From step {} until then, the graph could not be checked.",
                        uncheckedSteps.front());
  return text + fmt::format(" The first tensor that differs is {}.", firstTensor);
}

Verification verify(const Model& expected, const Model& got,
                    const std::vector<std::string>& outputs, const VerifyOptions& options,
                    const Progress& progress) {
  const Verifier verifier(expected, outputs, options, progress);
  Verification result = verifier.check(got);
  if (result.outcome() == Agreement::Different)
    result.firstTensor =
        verifier.firstDifference(expected, got, firstWith(result, Agreement::Different));
  return result;
}

Verification verify(const History& history, int position, const std::vector<std::string>& outputs,
                    const VerifyOptions& options, const Progress& progress) {
  const Verifier verifier(history.input(), outputs, options, progress);
  Verification result = verifier.check(history.at(position));
  if (result.outcome() != Agreement::Different) return result;

  const OutputCheck output = firstWith(result, Agreement::Different);
  const std::vector<std::string> only{output.name};
  const Verifier bisector(history.input(), only, options, progress);
  int good = 0;
  int bad = position;
  std::vector<int> untried(std::max(position - 1, 0));
  std::iota(untried.begin(), untried.end(), 1);
  while (!untried.empty()) {
    const int middle = untried[untried.size() / 2];
    const Agreement outcome = bisector.check(history.at(middle)).outcome();
    if (outcome != Agreement::Unchecked) (outcome == Agreement::Same ? good : bad) = middle;
    std::erase_if(untried, [&](int step) { return step == middle || step < good || step > bad; });
  }
  result.wrongStep = bad;
  for (int step = good + 1; step < bad; ++step) result.uncheckedSteps.push_back(step);
  result.firstTensor = bisector.firstDifference(history.at(good), history.at(bad), output);
  return result;
}

}  // namespace grapnel
