#include "core/verify/whole_run.h"

#include <algorithm>

#include "core/analysis/calls.h"
#include "core/analysis/liveness.h"
#include "core/graph/tensor_name.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

// More than one, so that a rewrite which mixes the images of a batch is caught.
constexpr std::pair<Dim, Dim> kBatchesAndExtents[] = {{2, 64}, {1, 64}, {1, 224}, {1, 1}};

// Also in the functions that they call.
template <class Visitor>
void forEachNodeBefore(const Model& model, const std::string& output, Visitor visit) {
  const CallGraph calls(model);
  std::vector<std::pair<const Graph*, NodeId>> open;
  for (const NodeId id : neededFor(model.graph(), {NameIndex(model.graph()).get(output)}))
    open.emplace_back(&model.graph(), id);
  for (std::set<int> seen; !open.empty();) {
    const auto [graph, id] = open.back();
    open.pop_back();
    visit(*graph, (*graph)[id]);
    for (const Call& call : calls.callsOf((*graph)[id]))
      if (seen.insert(call.function).second)
        for (const NodeId inner : model.graph(call.function).ids())
          open.emplace_back(&model.graph(call.function), inner);
  }
}

double narrowestTolerance(const Model& model, const std::string& output) {
  double tolerance = 0;
  forEachNodeBefore(model, output, [&](const Graph&, const Node& node) {
    tolerance = std::max(tolerance, toleranceFor(node.output().dtype));
  });
  return tolerance;
}

}  // namespace

WholeRun::WholeRun(const Model& expected, std::vector<std::string> outputs, const NamedFeeds& given,
                   std::uint32_t seed, Progress progress)
    : expected_(expected),
      outputs_(std::move(outputs)),
      seed_(seed),
      progress_(std::move(progress)) {
  constexpr std::size_t kMostOutputs = 64;
  const NameIndex names(expected.graph());
  // A feed that does not fit is the user's mistake, and no reason to leave the run out.
  for (const auto& [name, value] : given)
    programFor(expected, {{name, inOriginalLayout(expected.graph()[names.get(name).node], value)}},
               {name}, {});

  std::vector<std::string> runnable;
  for (const std::string& name : outputs_) {
    try {
      if (runnable.size() == kMostOutputs) fail("only the first {} outputs are run", kMostOutputs);
      if (const Node& node = expected.graph()[names.get(name).node]; node.outputs.empty())
        fail("a {} gives no tensor", node.op->name);
      programFor(expected, drawInputs(expected, {name}, given, 1, seed, 1), {name},
                 {.inventsVariables = true});
      runnable.push_back(name);
    } catch (const Error& error) {
      failures_[name] = error.what();
    }
  }
  if (!runnable.empty()) runExpected(runnable, given);
}

void WholeRun::runExpected(const std::vector<std::string>& outputs, const NamedFeeds& given) {
  const NameIndex names(expected_.graph());
  for (const auto& [batch, extent] : kBatchesAndExtents) {
    try {
      feeds_ = drawInputs(expected_, outputs, given, batch, seed_, extent);
      for (const auto& [name, value] : feeds_)
        if (!given.contains(name) && !expected_.graph().typeOf(names.get(name)).shape.isComplete())
          madeUp_[name] = value.dims();
      const std::vector<Tensor> values = run(expected_, outputs);
      if (!madeUp_.empty() && std::ranges::count(values, 0, &Tensor::size) == std::ssize(values))
        fail("it is empty at the sizes that were tried");
      for (std::size_t i = 0; i < outputs.size(); ++i) values_[outputs[i]] = values[i];
      return;
    } catch (const Error& error) {
      for (const std::string& name : outputs) failures_.try_emplace(name, error.what());
      if (std::exchange(madeUp_, {}).empty()) return;
    }
  }
}

std::vector<Tensor> WholeRun::run(const Model& model,
                                  const std::vector<std::string>& outputs) const {
  const NameIndex names(model.graph());
  std::vector<Tensor> values =
      programFor(model, feeds_, outputs, {.seed = seed_, .inventsVariables = true}).run(progress_);
  for (std::size_t i = 0; i < outputs.size(); ++i)
    values[i] = inOriginalLayout(model.graph()[names.get(outputs[i]).node], values[i]);
  return values;
}

std::vector<Verdict> WholeRun::check(const Model& model, std::optional<double> tolerance) const {
  const NameIndex names(model.graph());
  std::vector<std::string> wanted;
  for (const auto& [name, value] : values_)
    if (names.find(name)) wanted.push_back(name);
  std::map<std::string, Tensor> got;
  std::string failure = "the other model lacks it";
  try {
    for (const Tensor& value : wanted.empty() ? std::vector<Tensor>() : run(model, wanted))
      got.emplace(wanted[got.size()], value);
  } catch (const Error& error) {
    failure = error.what();
  }

  std::vector<Verdict> verdicts;
  for (const std::string& name : outputs_) {
    if (!got.contains(name)) {
      verdicts.push_back({.why = values_.contains(name) ? failure : failures_.at(name)});
      continue;
    }
    const Tensor& value = values_.at(name);
    const double usual = isFloating(value.dtype()) ? std::max(narrowestTolerance(expected_, name),
                                                              narrowestTolerance(model, name))
                                                   : 0;
    verdicts.push_back(judge(got[name], value, tolerance.value_or(usual)));
  }
  return verdicts;
}

bool WholeRun::isAfterAStep(const std::string& output) const {
  bool found = false;
  forEachNodeBefore(expected_, output, [&](const Graph& graph, const Node& node) {
    const bool truncates = node.is(Kind::Cast) && !isFloating(node.output().dtype);
    found = found ||
            ((truncates || node.has(Trait::Jumps)) && isFloating(graph.inputType(node, 0).dtype));
  });
  return found;
}

}  // namespace grapnel
