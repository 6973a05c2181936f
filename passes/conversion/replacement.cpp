// How the nodes of a lowering enter the model.
#include <fmt/ranges.h>

#include <set>

#include "core/analysis/model_inference.h"
#include "core/history/step.h"
#include "core/ops/queries.h"
#include "passes/conversion/lowering.h"

namespace grapnel::conversion {

namespace {

std::string roleOf(const Graph& graph, const Node& added) {
  const Dims* order = added.reader().permutation(graph, added);
  const Layout layout = order ? layoutReachedBy(*order) : Layout::Unknown;
  return layout == Layout::Unknown
             ? added.name
             : fmt::format("to_{}", toString(layout, static_cast<int>(order->size())));
}

// Gives each output a name, and says its type where no shape rule does.
void labelOutputs(Node& node) {
  std::vector<Label> labels;
  for (const TensorType& type : node.outputs.all()) {
    Label& label = labels.emplace_back(
        Label{labels.empty() ? node.name : fmt::format("{}:{}", node.name, labels.size())});
    if (!node.op->inferShapes)
      label.stored = {.dtype = type.dtype, .shape = withoutSymbols(type.shape)};
  }
  node.labels = std::make_shared<std::vector<Label>>(std::move(labels));
}

void rename(Node& node, int port, const std::string& name) {
  if (!node.labels) labelOutputs(node);
  auto labels = std::make_shared<std::vector<Label>>(*node.labels);
  labels->at(port).name = name;
  node.labels = labels;
}

}  // namespace

FunctionName Lowering::define(std::string_view role, Ports arguments, Ports results, int captured) {
  const auto& functions = context_.model.functions;
  std::string name = fmt::format("{}/{}_{}", node, role, functions.size() + definitions_.size());
  // The source may be a conversion too.
  while (std::ranges::count(functions, name, &Function::name) > 0) name += '_';
  definitions_.push_back({name, std::move(arguments), std::move(results), captured});
  return {name};
}

// A function takes copies of the constants that it reads.
std::vector<NodeId> Lowering::neededFor(Ports results, const Ports& arguments) const {
  std::set<NodeId> needed;
  while (!results.empty()) {
    const Port tensor = results.back();
    results.pop_back();
    if ((isNew(tensor) || (!arguments.empty() && graph_[tensor.node].inputs.empty())) &&
        std::ranges::count(arguments, tensor) == 0 && needed.insert(tensor.node).second)
      std::ranges::copy(graph_[tensor.node].inputs, std::back_inserter(results));
  }
  return {needed.begin(), needed.end()};
}

Ports Lowering::resultsThatAreRead(const Ports& results) const {
  std::set<int> ports;
  for (const Use& use : context_.graph.uses(node.id)) ports.insert(use.output);
  if (ports.empty()) ports.insert(0);
  if (*ports.rbegin() >= std::ssize(results))
    fail("{} does not give its output {}", builder.name(), *ports.rbegin());
  return transformed(ports, [&](int port) { return results[port]; });
}

std::string Lowering::describe(const Ports& results) const {
  constexpr std::size_t kMostNamed = 8;
  std::vector<std::string> ops;
  for (const NodeId id : neededFor(resultsThatAreRead(results)))
    if (graph_[id].isOperation()) ops.push_back(graph_[id].op->name);
  if (ops.size() > kMostNamed) return fmt::format("{} of {}'s ops", ops.size(), builder.name());
  if (ops.empty()) return isNew(results[0]) ? "a constant" : "its input";
  return fmt::format("{}", fmt::join(ops, " → "));
}

std::optional<NodeId> Lowering::heirAmong(const Ports& results) const {
  const std::vector<NodeId> needed = neededFor(resultsThatAreRead(results));
  // A random op draws from its name, so that one must have it.
  for (const NodeId id : needed)
    if (node.op->signature.stateful && as<meaning::Draw>(graph_, graph_[id])) return id;
  const Node& last = graph_[results[0].node];
  if (!std::ranges::binary_search(needed, last.id)) return std::nullopt;
  for (int port = 0; last.outputs.size() > 1 && port < std::ssize(results); ++port)
    if (results[port] != Port{last.id, port}) return std::nullopt;
  // To be led to another node, a wide reader would be copied for each of its inputs.
  const bool endsInLayout =
      composites_ == Composites::AsTheyFit && last.is(Kind::Transpose) && isNew(last.inputs[0]) &&
      !node.is(Kind::Transpose) && graph_[last.inputs[0].node].outputs.size() == 1 &&
      std::ranges::none_of(context_.graph.uses(node.id),
                           [&](const Use& use) { return isWide(graph_[use.consumer]); });
  return endsInLayout ? last.inputs[0].node : last.id;
}

// The symbols that were made here stand for other nodes' sizes once the nodes have their own ids.
Node Lowering::placeable(NodeId id, const std::string& name) const {
  Node added = graph_[id];
  added.name = name;
  if (isNew({id, 0})) added.origin = node.origin;
  if (builder.owns(node)) added.device = node.device;
  if (added.op->inferShapes || added.is(Kind::Absent)) return added;
  std::vector<TensorType> types = added.outputs.all();
  keepOnlySymbolsOf(transformed(node.inputs, [&](Port input) { return graph_.typeOf(input); }),
                    types);
  added.outputs = std::move(types);
  labelOutputs(added);
  return added;
}

void Lowering::addFunctionsOf(Draft& draft, const Rule& rule,
                              const std::vector<NodeId>& nodes) const {
  std::vector<const Definition*> called;
  for (const NodeId id : nodes)
    for (const Callee& callee : graph_[id].reader().callees(graph_[id]))
      called.push_back(&*std::ranges::find(definitions_, callee.name, &Definition::name));
  for (const Definition* definition : called) {
    const std::vector<NodeId> needed = neededFor(definition->results, definition->arguments);
    addFunctionsOf(draft, rule, needed);
    Function function{.name = definition->name, .captured = definition->captured, .isBuilt = true};
    std::map<Port, Port> placed;
    const auto add = [&](Node added) {
      added.id = static_cast<NodeId>(function.graph.size());
      for (Port& input : added.inputs) input = placed.at(input);
      return function.graph.put(std::move(added)).node;
    };
    for (const Port tensor : definition->arguments) {
      Node argument = builder.argument();
      argument.name = fmt::format("argument_{}", placed.size());
      argument.outputs = std::vector{
          TensorType{.dtype = typeOf(tensor), .shape = withoutSymbols(shapeOf(tensor))}};
      labelOutputs(argument);
      placed[tensor] = {function.arguments.emplace_back(add(std::move(argument))), 0};
    }
    for (const NodeId id : needed) {
      const NodeId own = add(placeable(id, fmt::format("{}_{}", graph_[id].name, placed.size())));
      for (int port = 0; port < std::max<int>(std::ssize(graph_[id].outputs), 1); ++port)
        placed[{id, port}] = {own, port};
    }
    for (const Port tensor : definition->results) {
      Node result = builder.result({.inputs = {tensor}});
      result.name = fmt::format("result_{}", function.results.size());
      function.results.push_back(add(std::move(result)));
    }
    draft.addFunction(
        rule, function,
        fmt::format("{} gets the function {}, in {}'s ops.", node, function.name, builder.name()));
  }
}

Ports Lowering::insert(Draft& draft, const Ports& results) const {
  std::map<NodeId, NodeId> ids;
  const auto placed = [&](Port tensor) {
    return isNew(tensor) ? Port{ids.at(tensor.node), tensor.index} : tensor;
  };
  for (const NodeId id : neededFor(results)) {
    Node added = placeable(id, fmt::format("{}/{}", node, roleOf(graph_, graph_[id])));
    added.inputs = transformed(added.inputs, placed);
    ids[id] = draft.add(std::move(added)).node;
  }
  return transformed(results, placed);
}

void Lowering::replace(Draft& draft, const Rule& rule, const Ports& results) const {
  const std::vector<NodeId> needed = neededFor(resultsThatAreRead(results));
  addFunctionsOf(draft, rule, needed);
  const Uses readers = draft.graph().uses(node.id);
  const std::optional<NodeId> heir = heirAmong(results);
  Ports named = results;
  if (const Node& last = graph_[results[0].node];
      last.is(Kind::Transpose) && !last.inputs.empty() && heir == last.inputs[0].node)
    named[0] = last.inputs[0];
  std::map<NodeId, NodeId> ids;
  const auto placed = [&](Port tensor) {
    return isNew(tensor) ? Port{ids.at(tensor.node), tensor.index} : tensor;
  };
  for (const NodeId id : needed) {
    Node added = placeable(
        id, id == heir ? node.name : fmt::format("{}/{}", node, roleOf(graph_, graph_[id])));
    std::ranges::transform(added.inputs, added.inputs.begin(), placed);
    for (int port = 0; port < std::ssize(named); ++port)
      if (const Label* label = node.label(port);
          label && !label->name.empty() && named[port].node == id)
        rename(added, named[port].index, label->name);
    if (id == heir) {
      added.id = ids[id] = node.id;
      draft.put(std::move(added));
    } else {
      ids[id] = draft.add(std::move(added)).node;
    }
  }
  for (const Use& use : readers)
    draft.connect(use.consumer, use.input, placed(results.at(use.output)));
  if (!heir) draft.remove(node.id);
}

}  // namespace grapnel::conversion
