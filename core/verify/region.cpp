#include "core/verify/region.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "core/analysis/liveness.h"
#include "core/ops/queries.h"
#include "core/runtime/constant_values.h"
#include "core/runtime/executor.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/reference/switch.h"

namespace grapnel {
namespace {

constexpr int kExpected = 1;
constexpr int kGot = 2;

struct Reach {
  int sides = 0;
  int depth = 0;
};

bool isDataOfLayer(const Graph& graph, NodeId id, const std::map<NodeId, int>& readers) {
  return isFloating(graph[id].output().dtype) &&
         std::ranges::any_of(graph.uses(id), [&](const Use& use) {
           return use.input == 0 && readers.contains(use.consumer) &&
                  graph[use.consumer].doesMultiplyAdds();
         });
}

// An input whose shape alone is read. If only one side reads it, a difference still counts.
bool isOnlyMeasured(const Graph& graph, const Node& node, const std::map<NodeId, int>& readers) {
  return node.is(Kind::Input) && isFloating(node.output().dtype) &&
         std::ranges::all_of(graph.uses(node.id), [&](const Use& use) {
           const Node& reader = graph[use.consumer];
           return !readers.contains(reader.id) || reader.output().values.has_value();
         });
}

std::string gapAt(const Node& node) {
  if (node.op->category == Category::Input)
    return fmt::format("only one of the two reads the input {}", node.name);
  return fmt::format("{} has changed, and Grapnel cannot compute a {} alone", node.name,
                     node.op->name);
}

bool costsNoDepth(const FlatGraph& flat, const Node& node, bool shared) {
  // It is taken in, so that a copy of it which only one side reads gets the same stand-in.
  if (shared && !isComputable(node)) return true;
  // A made-up truth would not fit the index that it is about.
  const auto readsIndex = [&](Port input) { return isIndex(flat.graph().typeOf(input)); };
  if (node.output().dtype == DType::Bool && std::ranges::all_of(node.inputs, readsIndex))
    return true;
  return flat.dependsOnlyOnSizes(node.id) || isIndex(node.output()) || node.is(Kind::Transpose);
}

Tensor disturbed(const Tensor& value, double share) {
  double largest = 0;
  for (const double element : value.toDoubles()) largest = std::max(largest, std::abs(element));
  const Tensor noise = Tensor::random(DType::Float64, value.dims(), -1, 1, 0);
  return (value.cast(DType::Float64) + noise * (share * largest)).cast(value.dtype());
}

Tensor changed(const Node& node, Port port, Tensor value, const Region::Changes& changes) {
  if (changes.disturbance && changes.disturbance->tensor == port)
    return disturbed(value, changes.disturbance->share);
  if (!changes.batch || !node.constant() || !isIndex(node.output()) || value.rank() != 1 ||
      value.size() < 2)
    return value;
  Dims sizes = node.output().values.value_or(Dims{0});
  if (sizes[0] != changes.batch->first) return value;
  sizes[0] = changes.batch->second;
  return Constant::ofInts(sizes, value.dims(), value.dtype())->dense();
}

}  // namespace

bool isComputable(const Node& node) {
  if (node.is(Kind::Switch) || node.is(Kind::Merge)) return !node.has(Trait::Reference);
  if (node.is(Kind::Absent)) return true;

  return (isPure(node) || node.has(Trait::Loss)) && node.op->category != Category::Input &&
         whyNotRunnable(node).empty() && constants::givesNumbers(node);
}

// Both branches of a Switch run. One is doubled, so that swapping them shows in any layout.
std::vector<Tensor> computeAlone(const Node& node, const std::vector<Tensor>& inputs) {
  const auto twice = [](const Tensor& x) { return isFloating(x.dtype()) ? x + x : x; };
  if (node.constant()) return {node.constant()->dense()};
  if (node.is(Kind::Switch)) return {inputs.at(0), twice(inputs[0])};
  if (!node.op->kernel && hasStandIn(node)) return standIn(node, inputs);
  if (!node.is(Kind::Merge)) return evaluate(node, inputs);
  Tensor sum = inputs.at(0);
  for (const Tensor& next : inputs | std::views::drop(1)) sum = twice(sum) + next;
  return {sum, Tensor::filled(DType::Int32, {}, 0)};
}

bool isIndex(const TensorType& type) {
  return (type.dtype == DType::Int32 || type.dtype == DType::Int64) && type.shape.rank() <= 2 &&
         type.shape.elements() <= kMaxTrackedValues;
}

Region::Region(const FlatGraph& flat, std::vector<TensorPair> pairs, const Extent& extent)
    : flat_(flat), pairs_(std::move(pairs)), standsIn_(extent.standsIn) {
  // The latest first, so that a node is reached from all its readers before it is looked at.
  std::map<NodeId, Reach, std::greater<>> open;
  std::array<int, (kExpected | kGot) + 1> counts{};
  // `counts` has the open nodes of each side. Constants are left out: the sides do not meet there.
  const auto weightOf = [&](NodeId id) {
    return static_cast<int>(!flat.dependsOnlyOnConstants(id));
  };
  const auto reach = [&](Port port, Reach how) {
    borders_.insert(port);
    Reach& known = open[port.node];
    counts.at(known.sides) -= weightOf(port.node);
    known = {known.sides | how.sides, std::max(known.depth, how.depth)};
    counts.at(known.sides) += weightOf(port.node);
  };
  for (const TensorPair& pair : pairs_) {
    reach(pair.expected, {kExpected, extent.depth});
    reach(pair.got, {kGot, extent.depth});
  }

  // Once the sides can no longer meet, one of them could lead back through the whole model.
  int oneSidedNodesLeft = 16;
  while (!open.empty()) {
    const auto [id, how] = *open.begin();
    open.erase(open.begin());
    counts.at(how.sides) -= weightOf(id);
    const Node& node = graph()[id];
    const bool shared = how.sides == (kExpected | kGot);
    const bool mayMeet = counts.back() + counts.at(how.sides == kGot ? kExpected : kGot) > 0;
    if (!admits(node, shared)) continue;
    if (extent.opensData && shared && isDataOfLayer(graph(), id, sides_)) continue;
    const bool isCheap = costsNoDepth(flat, node, shared);
    if (!isCheap && (shared ? how.depth == 0 : !mayMeet && --oneSidedNodesLeft < 0)) continue;
    sides_[id] = how.sides;
    const int depthLeft = how.depth - static_cast<int>(shared && !isCheap);
    for (const Port input : node.inputs) reach(input, {how.sides, depthLeft});
  }
  if (standsIn_ && gap_.empty()) gap_ = "its ops do not run on made-up values";
  std::erase_if(borders_, [&](Port port) { return sides_.contains(port.node); });
}

bool Region::admits(const Node& node, bool shared) {
  // Alone, all draws have one seed.
  if (isComputable(node) || (!shared && drawsAtRandom(*node.op))) return true;
  if (!shared && !isOnlyMeasured(graph(), node, sides_)) gap_ = gapAt(node);
  if (standsIn_ && hasStandIn(node)) return true;
  if (!shared) oneSided_.insert(node.id);
  return false;
}

bool Region::hasOneSidedBorder() const {
  return std::ranges::any_of(oneSided_, [&](NodeId id) { return !graph()[id].is(Kind::Input); });
}

bool Region::mayAgreeByChance() const {
  return std::ranges::any_of(borders_, [&](Port port) {
    const TensorType& type = graph().typeOf(port);
    return oneSided_.contains(port.node) && !isFloating(type.dtype) && type.shape.isComplete() &&
           type.shape.elements() <= kMaxTrackedValues;
  });
}

std::set<Dim> Region::sizesOfWeights() const {
  std::set<Dim> sizes;
  const auto note = [&](const TensorType& type) {
    for (const Dim axis : {-1, -2})
      if (isFloating(type.dtype) && type.shape.isComplete() && type.shape[axis] > 0)
        sizes.insert(type.shape[axis]);
  };
  for (const Port port : borders_) note(graph().typeOf(port));
  for (const auto& [id, sides] : sides_)
    if (graph()[id].constant()) note(graph()[id].output());
  return sizes;
}

std::set<Dims> Region::permutations() const {
  std::set<Dims> all;
  for (const auto& [id, sides] : sides_)
    if (const Dims* order = graph()[id].reader().permutation(graph(), graph()[id]);
        order && isPermutation(*order))
      all.insert({*order, inverseOf(*order)});
  return all;
}

double Region::tolerance() const {
  double tolerance = 0;
  for (const auto& [id, sides] : sides_)
    tolerance = std::max(tolerance, toleranceFor(graph()[id].output().dtype));
  return tolerance;
}

double Region::stepOf(DType result) const {
  double step = 0;
  for (const auto& [id, sides] : sides_)
    if (const QuantizationPtr& quantization = graph()[id].output().quantization;
        quantization && graph()[id].has(Trait::Jumps))
      step = std::max(step, isFloating(result) ? std::ranges::max(quantization->scales) : 1.0);
  return step;
}

std::vector<Tensor> Region::outputsOf(const Node& node, const std::vector<Tensor>& inputs) const {
  // A rule has folded it with the tuned kernels, which must not vouch for themselves.
  std::optional<ReferenceKernels> plain;
  if (flat_.dependsOnlyOnConstants(node.id)) plain.emplace();
  try {
    return standsIn_ && isSizedByData(node, inputs) ? standIn(node, inputs)
                                                    : computeAlone(node, inputs);
  } catch (const Error& error) {
    const std::string why = fmt::format("node {} ({}): {}", node.name, node.op->name, error.what());
    if (sides_.at(node.id) == kGot && node.op->category == Category::Reshaping)
      throw ShapeMisfit(why);
    fail("{}", why);
  }
}

std::map<Port, int> Region::countReaders() const {
  std::map<Port, int> readers;
  for (const auto& [id, sides] : sides_)
    for (const Port input : graph()[id].inputs) ++readers[input];
  for (const TensorPair& pair : pairs_)
    for (const Port port : {pair.expected, pair.got}) ++readers[port];
  return readers;
}

std::map<Port, Tensor> Region::run(std::map<Port, Tensor> values, const Changes& changes) const {
  std::map<Port, int> readers = countReaders();
  std::vector<NodeId> order = keysOf(sides_);
  std::ranges::stable_partition(order, [&](NodeId id) { return sides_.at(id) != kGot; });
  std::map<std::size_t, int> sidesOfStandIns;
  for (const NodeId id : order) {
    const Node& node = graph()[id];
    std::vector<Tensor> inputs;
    for (const Port input : node.inputs) {
      if (!values.contains(input)) fail("{} reads an output that does not exist", node.name);
      inputs.push_back(values[input]);
      if (--readers[input] == 0) values.erase(input);
    }
    if (!isComputable(node) && hasStandIn(node))
      sidesOfStandIns[keyOfStandIn(node, inputs)] |= sides_.at(id);
    for (int port = 0; Tensor & value : outputsOf(node, inputs))
      if (const Port output{id, port++}; readers.contains(output))
        values[output] = changed(node, output, std::move(value), changes);
  }
  // A few made-up truths or indices could agree by chance.
  for (const auto& [key, sides] : sidesOfStandIns)
    if (sides != (kExpected | kGot)) fail("{}", gap_);
  return values;
}

}  // namespace grapnel
