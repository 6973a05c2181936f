#include "core/verify/witness.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/analysis/liveness.h"
#include "core/graph/order.h"
#include "core/verify/borders.h"
#include "kernels/error.h"
#include "kernels/transpose.h"

namespace grapnel {
namespace {

// Those that depend on an input, and that every run computes once.
std::vector<Port> activationsBefore(const Graph& graph, const std::vector<std::string>& outputs) {
  const NodeSet needed = upstreamOf(graph, nodesOf(NameIndex(graph).getAll(outputs)));
  const NodeSet looping = nodesInLoops(graph);
  NodeSet varying;
  NodeSet conditional;
  std::vector<Port> activations;
  for (const Node* node : topologicalOrder(graph)) {
    const auto readsAny = [&](const NodeSet& nodes) {
      return std::ranges::any_of(node->inputs, [&](Port p) { return nodes.contains(p.node); });
    };
    if (node->is(Kind::Input) || readsAny(varying)) varying.insert(node->id);
    if (node->is(Kind::Switch) || looping.contains(node->id) ||
        (readsAny(conditional) && !node->is(Kind::Merge)))
      conditional.insert(node->id);
    if (!needed.contains(node->id) || !varying.contains(node->id) ||
        conditional.contains(node->id) || !node->isOperation() || node->is(Kind::Input))
      continue;
    for (Port port{node->id, 0}; port.index < std::ssize(node->outputs); ++port.index)
      if (const DType dtype = graph.typeOf(port).dtype;
          (isNumeric(dtype) || dtype == DType::Unknown) &&
          (port.index == 0 || std::ranges::count(graph.uses(node->id), port.index, &Use::output)))
        activations.push_back(port);
  }
  return activations;
}

std::vector<Port> sampleOf(const std::vector<Port>& tensors, const Graph& graph) {
  constexpr double kMostBytes = 1e9;
  double bytes = 0;
  for (const Port port : tensors) bytes += graph.typeOf(port).bytes();
  const auto stride = static_cast<std::size_t>(std::max(1.0, std::ceil(bytes / kMostBytes)));
  std::vector<Port> sample;
  for (std::size_t i = 0; i < tensors.size(); i += stride) sample.push_back(tensors[i]);
  return sample;
}

// Empty where the two cannot be the same tensor.
std::optional<Verdict> judgeInAnyLayout(const Tensor& got, const Tensor& expected,
                                        double tolerance) {
  if (got.dtype() != expected.dtype() || got.rank() != expected.rank()) return std::nullopt;
  tolerance = isFloating(got.dtype()) ? tolerance : 0;
  std::optional<Verdict> best;
  if (got.dims() == expected.dims()) best = judge(got, expected, tolerance);
  for (const Layout layout : {Layout::ChannelsFirst, Layout::ChannelsLast}) {
    if (got.rank() < 3 || (best && best->outcome != Agreement::Different)) break;
    const Dims order = permutationInto(layout, got.rank());
    if (permuted(got.dims(), order) != expected.dims()) continue;
    const Verdict verdict = judge(transpose(got, order), expected, tolerance);
    if (!best || verdict.error < best->error) best = verdict;
  }
  return best;
}

// A quantizer may drop a Relu, and give its name to the tensor before it. So a tensor that differs
// is excused if another kind of op now makes it, and all the tensors after it agree.
void excuseReusedNames(const Graph& graph, const Graph& other, std::vector<TensorCheck>& checks) {
  const NameIndex others(other);
  std::multimap<NodeId, TensorCheck*> byNode;
  for (TensorCheck& check : checks) byNode.emplace(check.port.node, &check);
  NodeSet leadsToADifference;
  for (const std::vector<const Node*> order = topologicalOrder(graph);
       const Node* node : order | std::views::reverse) {
    const Uses& uses = graph.uses(node->id);
    const auto isAtFault = [&](const Use& use) {
      return leadsToADifference.contains(use.consumer) || graph[use.consumer].is(Kind::Result);
    };
    const bool showsLater = uses.empty() || std::ranges::any_of(uses, isAtFault);
    bool differs = showsLater && !byNode.contains(node->id);
    for (auto [entry, end] = byNode.equal_range(node->id); entry != end; ++entry) {
      TensorCheck& check = *entry->second;
      const Op& maker = *other[others.get(check.name).node].op;
      if (check.outcome == Agreement::Different && !showsLater &&
          maker.category != node->op->category)
        check = {{.why = fmt::format("there a {} gives this name to another value", maker.name)},
                 check.port,
                 check.name};
      differs = differs || check.outcome == Agreement::Different;
    }
    if (differs) leadsToADifference.insert(node->id);
  }
}

const Border* outputBorder(const Side& side, const std::string& name) {
  if (!side.borders) return nullptr;
  const auto border = std::ranges::find(side.borders->outputs, name, &Border::name);
  return border == side.borders->outputs.end() ? nullptr : &*border;
}

Answers runTranslated(const Side& side, const NamedFeeds& feeds,
                      const std::vector<std::string>& outputs, std::uint32_t seed,
                      const Progress& progress) {
  const auto ownNames =
      transformed(outputs, [&](const std::string& name) { return side.ownName(name); });
  const Answers own = Side{side.model, side.witness, side.exported}.run(side.ownFeeds(feeds),
                                                                        ownNames, seed, progress);
  Answers answers;
  for (auto ownName = ownNames.begin(); const std::string& name : outputs) {
    const Border* border = outputBorder(side, name);
    if (const auto value = own.values.find(*ownName); value != own.values.end()) {
      answers.values[name] = border ? border->fromOwn(value->second) : value->second;
    } else {
      answers.failures[name] = own.failures.at(*ownName);
    }
    ++ownName;
  }
  return answers;
}

}  // namespace

void Answers::checkWhole() const {
  if (!failures.empty()) fail("{}", failures.begin()->second);
}

std::string Side::runtime(const Progress& progress) const {
  return witness ? witness->nameFor(model, progress) : "Grapnel's runtime";
}

std::string Side::ownName(const std::string& output) const {
  const Border* border = outputBorder(*this, output);
  return border ? border->ownName : output;
}

NamedFeeds Side::ownFeeds(const NamedFeeds& feeds) const {
  if (!borders) return feeds;
  NamedFeeds own;
  for (const Border& border : borders->inputs)
    if (feeds.contains(border.name)) own[border.ownName] = border.toOwn(feeds.at(border.name));
  return own;
}

Answers Side::run(const NamedFeeds& feeds, const std::vector<std::string>& outputs,
                  std::uint32_t seed, const Progress& progress) const {
  if (borders) return runTranslated(*this, feeds, outputs, seed, progress);
  Answers answers;
  try {
    if (witness) {
      answers = witness->run(model, exported, feeds, outputs, progress);
    } else {
      const Program program = programFor(
          model, feeds, outputs, {.seed = seed, .inventsVariables = true, .runsOnce = true});
      for (auto name = outputs.begin(); const Tensor& value : program.run(progress))
        answers.values[*name++] = value;
    }
  } catch (const Error& error) {
    for (const std::string& name : outputs) answers.failures[name] = error.what();
  }
  const NameIndex names(model.graph());
  for (auto& [name, value] : answers.values)
    value = inOriginalLayout(model.graph()[names.get(name).node], value);
  return answers;
}

NamedFeeds drawAllButText(const Model& model, const std::vector<std::string>& outputs,
                          NamedFeeds given, std::int64_t batch, std::uint32_t seed) {
  std::vector<std::string> texts;
  for (const Node* node : model.graph().nodes()) {
    const std::string name = model.graph().nameOf({node->id, 0});
    if (node->is(Kind::Input) && node->output().dtype == DType::String &&
        given.try_emplace(name, Tensor::filled(DType::Bool, {}, 0)).second)
      texts.push_back(name);
  }
  NamedFeeds feeds = drawInputs(model, outputs, std::move(given), batch, seed);
  for (const std::string& name : texts) feeds.erase(name);
  return feeds;
}

std::optional<Port> findTensor(const Graph& graph, const NameIndex& names,
                               const std::string& name) {
  const std::optional<Port> port = names.find(name);
  return port && graph.nameOf(*port) == name ? port : std::nullopt;
}

std::vector<TensorCheck> checkTensors(const Side& expected, const Side& got,
                                      const NamedFeeds& feeds,
                                      const std::vector<std::string>& outputs, double tolerance,
                                      std::uint32_t seed, const Progress& progress) {
  const Graph& graph = expected.model.graph();
  std::set<std::string> others;
  for (const Port port : activationsBefore(got.model.graph(), outputs))
    others.insert(got.model.graph().nameOf(port));
  std::vector<Port> shared = activationsBefore(graph, outputs);
  std::erase_if(shared, [&](Port port) { return !others.contains(graph.nameOf(port)); });
  shared = sampleOf(shared, graph);
  if (shared.empty()) return {};
  const auto names = transformed(shared, [&](Port port) { return graph.nameOf(port); });

  const Answers wanted = expected.run(feeds, names, seed, progress);
  const Answers given = got.run(feeds, names, seed, progress);
  std::vector<TensorCheck> checks;
  for (auto port = shared.begin(); const std::string& name : names) {
    if (wanted.values.contains(name) && given.values.contains(name))
      if (auto verdict = judgeInAnyLayout(given.values.at(name), wanted.values.at(name), tolerance))
        checks.push_back({std::move(*verdict), *port, name,
                          expected.model.graph()[port->node].origin
                              ? moduleOf(expected.model.graph()[port->node])
                              : ""});
    ++port;
  }
  excuseReusedNames(graph, got.model.graph(), checks);
  return checks;
}

std::string originOfDifference(const Graph& graph, const std::vector<TensorCheck>& checks,
                               const std::string& output) {
  std::map<Port, const TensorCheck*> known;
  for (const TensorCheck& check : checks) known[check.port] = &check;
  std::string origin = output;
  NodeSet seen;
  for (std::vector<Port> open{NameIndex(graph).get(output)}; !open.empty();) {
    const Port port = open.back();
    open.pop_back();
    if (const auto check = known.find(port); check != known.end()) {
      if (check->second->outcome != Agreement::Different) continue;
      origin = check->second->name;
      open.clear();
    }
    const std::vector<Port>& inputs = graph[port.node].inputs;
    if (seen.insert(port.node).second) open.insert(open.end(), inputs.rbegin(), inputs.rend());
  }
  return origin;
}

}  // namespace grapnel
