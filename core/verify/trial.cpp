// Runs one region on made-up values, and judges its pairs. The hard part is to find inputs on which
// it runs, and on which agreement means something. It takes the first of these that works:
//
// 1. The borders' own sizes, with a smaller batch if that is large.
// 2. Where sizes are open, those that follow from the model's inputs, and then guesses.
// 3. The very values, from a run of the model up to the borders. An index then fits its tensor.
//
// Values are drawn again from other ranges while a result is not finite or nearly constant.
#include "core/verify/trial.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/analysis/weights.h"
#include "core/runtime/feeds.h"
#include "kernels/arrays.h"
#include "kernels/error.h"
#include "kernels/transpose.h"

namespace grapnel {
namespace {

// What the open sizes of the borders become.
struct Sizes {
  Dim batch = 2;
  Dim extent = 12;
  Dim channels = 3;
  int rank = 4;
  // A large fixed batch size, which is replaced by `batch` to save time.
  std::optional<Dim> shrinks;
  // If set, it tells the sizes in their place.
  SizedGraph* sized = nullptr;
  // If set, it gives the very values.
  PartialRun* partialRun = nullptr;
};

struct ValueRange {
  double low;
  double high;
};

// Later ones are for results that are not finite, or that hardly follow their inputs.
constexpr ValueRange kValueRanges[] = {{-1, 1}, {0.5, 1.5}, {-50, 50}};

bool isLargeBatch(const TensorType& type) {
  constexpr Dim kLarge = 1 << 18;
  constexpr Dim kWiderThanAWindow = 12;
  // Without a layout, it might be a filter.
  return type.shape.rank() > 2 &&
         type.shape[0] > (type.layout == Layout::Unknown ? kWiderThanAWindow : 2) &&
         type.shape.elements() > kLarge;
}

Dims dimsFor(const TensorType& type, const Sizes& sizes) {
  Dims dims = type.shape.hasRank() ? type.shape.dims()
                                   : Dims(type.dtype == DType::Bool ? 0 : sizes.rank, kUnknown);
  const int channels = channelAxis(type.layout, static_cast<int>(dims.size()));
  for (int axis = 0; axis < std::ssize(dims); ++axis)
    if (!isKnown(dims[axis]))
      dims[axis] = axis == 0 ? sizes.batch : (axis == channels ? sizes.channels : sizes.extent);
  if (dims.size() > 2 && dims[0] == sizes.shrinks) dims[0] = sizes.batch;
  return dims;
}

bool hasOpenBorder(const Region& region) {
  return std::ranges::any_of(
      region.borders(), [&](Port port) { return !region.graph().typeOf(port).shape.isComplete(); });
}

std::vector<Sizes> sizesToTry(const Region& region, std::span<SizedGraph> sizings) {
  constexpr std::size_t kMostTries = 64;
  const auto any = [&](auto holds) {
    return std::ranges::any_of(region.borders(),
                               [&](Port port) { return holds(region.graph().typeOf(port)); });
  };
  std::vector<Sizes> all;
  for (const Port port : region.borders())
    if (const TensorType& type = region.graph().typeOf(port); all.empty() && isLargeBatch(type))
      all.push_back({.shrinks = type.shape[0]});
  if (hasOpenBorder(region) && !sizings.empty()) all.push_back({.sized = sizings.data()});
  all.emplace_back();
  if (!hasOpenBorder(region)) return all;
  std::set<Dim> channels = region.sizesOfWeights();
  channels.insert(1);
  for (const int rank : any([](const TensorType& type) { return !type.shape.hasRank(); })
                            ? std::vector{4, 2, 3, 5, 1, 0}
                            : std::vector{4})
    for (const Dim count : channels) all.push_back({.channels = count, .rank = rank});
  for (const Dim extent : {48, 1})
    for (const Dim count : channels)
      all.push_back({.batch = 1, .extent = extent, .channels = count});
  all.resize(std::min(all.size(), kMostTries));
  return all;
}

// To save time, a large tensor repeats its values. The period is a prime, so that rows differ.
Tensor draw(DType dtype, const Dims& dims, ValueRange range, std::uint32_t seed) {
  constexpr Dim kPeriod = 10'007;
  Tensor values(dtype, dims);
  const Tensor first =
      Tensor::random(dtype, {std::min(values.size(), kPeriod)}, range.low, range.high, seed);
  for (std::size_t done = 0; done < values.bytes(); done += first.bytes())
    std::memcpy(values.data() + done, first.data(), std::min(first.bytes(), values.bytes() - done));
  return values;
}

// A Clip whose minimum lies above its maximum would make all values the same.
bool isLowerBound(const Graph& graph, NodeId id, int lookahead = 2) {
  return std::ranges::any_of(graph.uses(id), [&](const Use& use) {
    const Node& reader = graph[use.consumer];
    return reader.inputName(use.input) == "min" || (reader.is(Kind::Identity) && lookahead > 0 &&
                                                    isLowerBound(graph, reader.id, lookahead - 1));
  });
}

Tensor drawBorder(const Graph& graph, Port port, const Dims& dims, ValueRange range,
                  std::uint32_t seed) {
  const Node& node = graph[port.node];
  const DType dtype = graph.typeOf(port).dtype;
  if (!isNumeric(dtype))
    fail("{} gives {} values, which cannot be made up", node.name, toString(dtype));
  seed += 0x9e3779b9U * (port.node * 8 + port.index + 1);
  if (dtype == DType::Bool) return draw(DType::UInt8, dims, {0, 2}, seed).cast(dtype);
  if (std::optional<Tensor> sizes = fittingSizes(graph, port, dims)) return *sizes;
  if (!isFloating(dtype)) return draw(dtype, dims, {0, byteSize(dtype) == 1 ? 128.0 : 2.0}, seed);
  if (node.is(Kind::Uniform)) return draw(dtype, dims, {0, 1}, seed);
  if (dims.size() < 2 && isLowerBound(graph, node.id)) return draw(dtype, dims, {-1, -0.5}, seed);
  // A vector may be a variance.
  return draw(dtype, dims, dims.size() < 2 ? ValueRange{0.5, 1} : range, seed);
}

// The two changes of layout come first, and then the region's own orders. A large tensor is tried
// in no other, unless its shape tells them apart.
std::vector<Dims> ordersBetween(const Region& region, const Tensor& expected, const Tensor& got) {
  constexpr Dim kLargestTriedInAll = 1 << 16;
  constexpr int kHighestTriedInAll = 6;
  const int rank = expected.rank();
  std::vector<Dims> orders;
  if (rank < 2) return orders;
  for (const Layout layout : {Layout::ChannelsLast, Layout::ChannelsFirst})
    orders.push_back(permutationInto(layout, rank));
  std::ranges::copy(region.permutations(), std::back_inserter(orders));
  Dims order = countingUp(0, rank);
  if (rank <= kHighestTriedInAll &&
      (expected.size() <= kLargestTriedInAll || expected.dims() != got.dims()))
    while (std::ranges::next_permutation(order).found) orders.push_back(order);
  std::erase_if(orders, [&](const Dims& candidate) {
    return std::ssize(candidate) != rank || permuted(expected.dims(), candidate) != got.dims();
  });
  return orders;
}

PairVerdict judgePair(const Region& region, const Tensor& got, const Tensor& expected,
                      double tolerance, Order allowed) {
  const Verdict plain = judge(got, expected, tolerance);
  // Where no made-up value went in, an infinity is the true answer, as for the maximum of nothing.
  const auto isEmpty = [&](Port port) { return region.graph().typeOf(port).shape.elements() == 0; };
  if (plain.outcome == Agreement::Unchecked && isFloating(expected.dtype()) &&
      std::ranges::all_of(region.borders(), isEmpty) &&
      std::ranges::all_of(expected.toDoubles(), [](double value) { return std::isinf(value); }))
    return {{Agreement::Same}};
  if (plain.outcome == Agreement::Different && allowed == Order::Any)
    for (const Dims& order : ordersBetween(region, expected, got))
      if (const Verdict verdict = judge(got, transpose(expected, order), tolerance);
          verdict.outcome == Agreement::Same)
        return {verdict, order};
  return {plain};
}

double toleranceOn(const Region& region, const Tensor& expected) {
  constexpr double kSlack = 1.01;
  const double usual = isFloating(expected.dtype()) ? region.tolerance() : 0;
  const double step = region.stepOf(expected.dtype());
  if (step == 0) return usual;
  double largest = step;
  for (const double value : expected.toDoubles()) largest = std::max(largest, std::abs(value));
  return usual + kSlack * step / largest;
}

// Each of a thousand slices of one tensor is a region, which would draw that tensor again.
Tensor drawOrRecall(const Graph& graph, Port port, const Dims& dims, ValueRange range,
                    const TrialOptions& options) {
  constexpr std::size_t kMostKept = 8;
  constexpr std::size_t kMostUsualReaders = 64;
  if (!options.draws || graph.uses(port.node).size() <= kMostUsualReaders)
    return drawBorder(graph, port, dims, range, options.seed);
  const std::tuple key{port, dims, range.low, options.seed};
  if (const auto kept = options.draws->find(key); kept != options.draws->end()) return kept->second;
  if (options.draws->size() == kMostKept) options.draws->clear();
  return (*options.draws)[key] = drawBorder(graph, port, dims, range, options.seed);
}

std::map<Port, Tensor> drawBorders(const Region& region, const Sizes& sizes, ValueRange range,
                                   const TrialOptions& options, RegionTrial& trial) {
  const Graph& graph = region.graph();
  std::map<Port, Tensor> values;
  for (const Port port : region.borders()) {
    if (sizes.partialRun) {
      values[port] = sizes.partialRun->valueOf(port, [&](Port source, const TensorType& type) {
        return drawBorder(graph, source, dimsFor(type, sizes), range, options.seed);
      });
      continue;
    }
    const TensorType& type = sizes.sized ? sizes.sized->typeOf(port) : graph.typeOf(port);
    const Dims dims = dimsFor(type, sizes);
    if (!graph.typeOf(port).shape.isComplete()) trial.madeUp[graph.nameOf(port)] = dims;
    const ConstantPtr known = inferredValue(type);
    values[port] = known ? known->dense() : drawOrRecall(graph, port, dims, range, options);
  }
  return values;
}

// Each pair keeps the first answer that says something.
RegionTrial tryWith(const Region& region, const Sizes& sizes, const TrialOptions& options) {
  RegionTrial trial{std::vector<PairVerdict>(region.pairs().size())};
  Region::Changes changes{options.disturbance};
  if (sizes.shrinks) changes.batch = {*sizes.shrinks, sizes.batch};
  for (const ValueRange range : kValueRanges) {
    std::map<Port, Tensor> values =
        region.run(drawBorders(region, sizes, range, options, trial), changes);
    bool settled = true;
    for (std::size_t i = 0; i < trial.pairs.size(); ++i) {
      PairVerdict& result = trial.pairs[i];
      if (result.outcome != Agreement::Unchecked &&
          (result.outcome == Agreement::Different || !result.nearlyConstant))
        continue;
      const Tensor& expected = values[region.pairs()[i].expected];
      if (i == 0) trial.isEmpty = expected.size() == 0;
      const PairVerdict now =
          judgePair(region, values[region.pairs()[i].got], expected,
                    options.tolerance.value_or(toleranceOn(region, expected)), options.order);
      if (now.outcome != Agreement::Unchecked || result.outcome == Agreement::Unchecked)
        result = now;
      settled =
          settled &&
          (result.outcome == Agreement::Different ||
           (result.outcome == Agreement::Same && (!result.nearlyConstant || expected.size() == 0)));
    }
    if (settled || region.borders().empty() || sizes.partialRun) break;
  }
  return trial;
}

// Only sizes that follow from the inputs' count here. Made-up ones might never meet in a run.
void tryUnusualSizes(const Region& region, const TrialOptions& options, RegionTrial& trial) {
  std::set<std::vector<Dims>> tried;
  for (SizedGraph& sized : options.sizings) {
    const auto isExact = [&](Port port) { return sized.isExact(port); };
    const auto shapes =
        transformed(region.borders(), [&](Port port) { return sized.typeOf(port).shape.dims(); });
    const bool isUsual = tried.empty();
    if (!tried.insert(shapes).second || isUsual || !std::ranges::all_of(region.borders(), isExact))
      continue;
    std::vector<PairVerdict> pairs;
    try {
      pairs = tryWith(region, {.sized = &sized}, options).pairs;
    } catch (const ShapeMisfit&) {
      pairs.assign(trial.pairs.size(), {{Agreement::Different, HUGE_VAL}});
    } catch (const Error&) {
      continue;
    }
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      if (pairs[i].outcome != Agreement::Different || trial.pairs[i].outcome != Agreement::Same)
        continue;
      trial.pairs[i] = pairs[i];
      trial.pairs[i].why = "at the sizes " + toString(sized.shapes());
    }
  }
}

// Two empty tensors agree whatever the ops do. That counts only where no choice of sizes or values
// could have filled them.
bool isEmptyByChance(const Region& region, const Sizes& sizes, const RegionTrial& trial,
                     SizedGraph& usual) {
  const Port tensor = region.pairs()[0].expected;
  if (!trial.isEmpty || region.graph().typeOf(tensor).shape.elements() == 0) return false;
  if (!sizes.partialRun) return !trial.madeUp.empty();
  return trial.pairs[0].nearlyConstant &&
         (!usual.isExact(tensor) || usual.typeOf(tensor).shape.elements() != 0);
}

// With a smaller batch, shapes differ wherever one side has the batch size baked in. And a partial
// run has only one set of values, so a constant result may hide anything.
bool saysLittle(const RegionTrial& trial, const Sizes& sizes) {
  const PairVerdict& first = trial.pairs[0];
  return (sizes.shrinks && std::isinf(first.error)) ||
         (sizes.partialRun && first.outcome == Agreement::Same && first.nearlyConstant &&
          !trial.isEmpty);
}

// Two made-up truths are equal half of the time, but not in each of so many draws.
void ruleOutChance(const Region& region, const Sizes& sizes, TrialOptions options,
                   RegionTrial& trial) {
  constexpr int kDraws = 32;
  for (int draw = 0; draw < kDraws; ++draw) {
    ++options.seed;
    const RegionTrial again = tryWith(region, sizes, options);
    for (std::size_t i = 0; i < again.pairs.size(); ++i)
      if (again.pairs[i].outcome == Agreement::Different) trial.pairs[i] = again.pairs[i];
  }
}

// Sizes that only a run tells are made up one by one, so two that a run would give alike may differ
// here. A difference then counts unless the very values agree.
void discountForMadeUpSizes(const Region& region, const TrialOptions& options, RegionTrial& trial) {
  const auto isExact = [&](Port port) { return options.sizings[0].isExact(port); };
  if (trial.pairs[0].outcome != Agreement::Different || region.hasOneSidedBorder() ||
      std::ranges::all_of(region.borders(), isExact))
    return;
  try {
    RegionTrial real = tryWith(region, {.partialRun = options.partialRun}, options);
    if (real.pairs[0].outcome == Agreement::Same && !real.isEmpty) trial = std::move(real);
  } catch (const Error&) {
    return;
  }
}

void discountForGap(const Region& region, RegionTrial& trial) {
  for (PairVerdict& pair : trial.pairs)
    if (pair.outcome == Agreement::Different && !region.gap().empty())
      pair = {{.why = region.gap()}};
}

}  // namespace

const Tensor& PartialRun::valueOf(Port tensor, const Draw& draw) {
  if (const Node& maker = flat_[tensor.node];
      !isComputable(maker) && !isNumeric(flat_.typeOf(tensor).dtype))
    fail("what {} gives cannot be made up", maker.name);
  std::set<NodeId> needed;
  for (std::vector open{tensor.node}; !open.empty();) {
    const Node& node = flat_[open.back()];
    open.pop_back();
    if (values_.contains(node.id) || !needed.insert(node.id).second) continue;
    if (isComputable(node) || hasStandIn(node))
      for (const Port input : node.inputs) open.push_back(input.node);
  }
  for (const NodeId id : needed) {
    if (timeLeft_ < Seconds::zero() || bytesLeft_ < 0) fail("too much would have to run before it");
    const Deadline deadline(timeLeft_);
    for (const Tensor& value : values_[id] = outputsOf(flat_[id], draw))
      bytesLeft_ -= static_cast<double>(value.bytes());
    timeLeft_ = deadline.left();
  }
  if (tensor.index >= std::ssize(values_[tensor.node]))
    fail("it reads an output that does not exist");
  return values_[tensor.node][tensor.index];
}

std::vector<Tensor> PartialRun::outputsOf(const Node& node, const Draw& draw) {
  std::vector<Tensor> tensors;
  if (isComputable(node) || hasStandIn(node)) {
    for (const Port input : node.inputs) tensors.push_back(valueOf(input, draw));
    return computeAlone(node, tensors);
  }
  for (Port port{node.id, 0}; port.index < std::ssize(node.outputs); ++port.index)
    tensors.push_back(isNumeric(node.output(port.index).dtype) ? draw(port, sized_.typeOf(port))
                                                               : Tensor());
  return tensors;
}

RegionTrial tryRegion(const Region& region, const TrialOptions& options) {
  std::string failure;
  std::vector<Sizes> all = sizesToTry(region, options.sizings);
  if (!region.hasOneSidedBorder()) all.push_back({.partialRun = options.partialRun});
  const Deadline guessing(Seconds(1));
  for (const Sizes& sizes : all) {
    if (!failure.empty() && guessing.hasPassed() && !sizes.partialRun) continue;
    try {
      RegionTrial trial = tryWith(region, sizes, options);
      if (isEmptyByChance(region, sizes, trial, options.sizings[0]))
        fail("it is empty at the sizes that were tried");
      if (saysLittle(trial, sizes)) continue;
      if (trial.pairs[0].outcome == Agreement::Same && hasOpenBorder(region))
        tryUnusualSizes(region, options, trial);
      if (region.mayAgreeByChance()) ruleOutChance(region, sizes, options, trial);
      if (!sizes.partialRun) discountForMadeUpSizes(region, options, trial);
      discountForGap(region, trial);
      return trial;
    } catch (const Error& error) {
      if (failure.empty() && !sizes.shrinks) failure = error.what();
    }
  }
  return {std::vector(region.pairs().size(),
                      PairVerdict{{.why = region.gap().empty() ? failure : region.gap()}})};
}

}  // namespace grapnel
