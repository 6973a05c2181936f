#include "core/verify/blame.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/analysis/liveness.h"
#include "core/analysis/quantization.h"
#include "core/graph/order.h"
#include "core/verify/borders.h"
#include "kernels/arrays.h"
#include "kernels/error.h"
#include "kernels/transpose.h"

namespace grapnel {
namespace {

bool onlyMovesValues(const Node& node) {
  return node.op->category == Category::Reshaping || node.op->category == Category::Transpose ||
         node.is(Kind::Result) || node.has(Trait::MarksQuantization) || node.is(Kind::Cast);
}

// A tensor that depends on the inputs' values, as float32 and without dimensions of size 1.
struct Activation {
  Tensor value;
  // These are the same in any layout.
  double mean = 0;
  double largest = 0;
  bool isMatched = false;
};
using Activations = std::map<Port, Activation>;

Activation activationOf(const Tensor& value, const TensorType& type) {
  Dims dims = value.dims();
  std::erase(dims, 1);
  // The runtime uses its buffers again.
  const std::vector<double> reals = realsOf(value, type).toDoubles();
  Activation activation{Tensor::of(DType::Float32, dims, reals)};
  for (const double real : reals) {
    if (!std::isfinite(real)) continue;
    activation.mean += real / static_cast<double>(reals.size());
    activation.largest = std::max(activation.largest, std::abs(real));
  }
  return activation;
}

Activations record(const Model& model, const NamedFeeds& feeds, const std::string& output,
                   std::uint32_t seed, const Progress& progress) {
  constexpr std::size_t kMostBytes = 2'000'000'000;
  const NodeSet carriers = carriersOfData(model.graph());
  Activations activations;
  std::size_t bytes = 0;
  const auto keep = [&](const Node& node, std::span<const std::optional<Tensor>> values, double) {
    for (Port port{node.id, 0}; port.index < std::ssize(values); ++port.index) {
      const std::optional<Tensor>& value = values[port.index];
      if (!carriers.contains(node.id) || !value || !isNumeric(value->dtype())) continue;
      activations[port] = activationOf(*value, model.graph().typeOf(port));
      bytes += activations[port].value.bytes();
    }
    if (bytes > kMostBytes) fail("its tensors are too large to keep");
  };
  programFor(model, feeds, {output}, {.seed = seed, .inventsVariables = true, .runsOnce = true})
      .run(progress, keep);
  return activations;
}

Tensor inRisingOrder(const Tensor& value) {
  std::vector<double> values = value.toDoubles();
  std::ranges::sort(values, [](double a, double b) { return std::strong_order(a, b) < 0; });
  return Tensor::of(DType::Float32, {value.size()}, values);
}

// Where the dimensions are split or joined otherwise, the elements may be in any order.
bool holdSameValues(const Activation& got, const Activation& wanted, double tolerance) {
  const double allowed = tolerance * wanted.largest;
  if (std::abs(got.mean - wanted.mean) > allowed ||
      std::abs(got.largest - wanted.largest) > allowed)
    return false;
  const Dims& dims = got.value.dims();
  if (std::ranges::is_permutation(dims, wanted.value.dims()) && dims.size() <= 4) {
    Dims order = countingUp(0, got.value.rank());
    for (bool more = true; more; more = std::ranges::next_permutation(order).found)
      if (permuted(dims, order) == wanted.value.dims() &&
          relativeError(transpose(got.value, order), wanted.value) <= tolerance)
        return true;
    return false;
  }
  return relativeError(inRisingOrder(got.value), inRisingOrder(wanted.value)) <= tolerance;
}

void match(Activations& got, Activations& wanted, double tolerance, const Progress& progress) {
  std::multimap<Dim, Activation*> bySize;
  for (auto& [port, activation] : wanted) bySize.emplace(activation.value.size(), &activation);
  for (auto& [port, own] : got) {
    progress.check();
    for (auto [entry, end] = bySize.equal_range(own.value.size()); entry != end; ++entry) {
      Activation& other = *entry->second;
      if (!(own.isMatched && other.isMatched) && holdSameValues(own, other, tolerance))
        own.isMatched = other.isMatched = true;
    }
  }
}

// The nodes on the way to the output, back to the tensors that both models have. A tensor that only
// one has is no fault if what is made of it is right again.
std::vector<const Node*> unmatchedBefore(const Graph& graph, const Activations& activations,
                                         Port output) {
  NodeSet found{output.node};
  for (std::vector<Port> open = graph[output.node].inputs; !open.empty();) {
    const Port port = open.back();
    open.pop_back();
    const auto activation = activations.find(port);
    const Node& node = graph[port.node];
    if (activation == activations.end() || node.is(Kind::Input) || activation->second.isMatched ||
        !found.insert(node.id).second)
      continue;
    open.insert(open.end(), node.inputs.begin(), node.inputs.end());
  }
  std::vector<const Node*> nodes = topologicalOrder(graph);
  std::erase_if(nodes, [&](const Node* node) { return !found.contains(node->id); });
  return nodes;
}

// Values that are merely in a wrong order still match, so that shows only at the next computation.
const Node& firstToCompute(const Graph& graph, const std::vector<const Node*>& nodes) {
  const auto first =
      std::ranges::find_if(nodes, [](const Node* node) { return !onlyMovesValues(*node); });
  if (first != nodes.end()) return **first;
  return nodes.front()->is(Kind::Result) ? graph.producer(*nodes.front(), 0) : *nodes.front();
}

bool readsMovedValues(const Graph& graph, const Activations& activations, const Node& node) {
  return std::ranges::any_of(node.inputs, [&](Port input) {
    return activations.contains(input) && onlyMovesValues(graph[input.node]);
  });
}

}  // namespace

std::optional<Blame> findBlame(const Model& expected, const Side& other, const NamedFeeds& feeds,
                               const std::string& output, double tolerance, std::uint32_t seed,
                               const Progress& progress) {
  const Graph& graph = other.model.graph();
  const std::string ownOutput = other.ownName(output);
  Activations wanted;
  Activations got;
  try {
    wanted = record(expected, feeds, output, seed, progress);
    got = record(other.model, other.ownFeeds(feeds), ownOutput, seed, progress);
  } catch (const Error&) {
    return std::nullopt;
  }
  match(got, wanted, tolerance, progress);
  const Node& node =
      firstToCompute(graph, unmatchedBefore(graph, got, NameIndex(graph).get(ownOutput)));
  const Graph& source = expected.graph();
  const Node& counterpart =
      firstToCompute(source, unmatchedBefore(source, wanted, NameIndex(source).get(output)));
  return Blame{
      node.name,        std::string(node.op->name),        readsMovedValues(graph, got, node),
      counterpart.name, std::string(counterpart.op->name), source.nameOf({counterpart.id, 0})};
}

}  // namespace grapnel
