#include "core/verify/trial.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/runtime/random_inputs.h"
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
  // A large batch that is not open, and becomes `batch` too, to save time.
  std::optional<Dim> shrinks;
  // If set, it tells the sizes in their place.
  SizedGraph* sized = nullptr;
  // If set, it gives the very values.
  PartialRun* partialRun = nullptr;
};

struct Spread {
  double low;
  double high;
};

// Later ones are for results that are not finite, or that hardly follow their inputs.
constexpr Spread kSpreads[] = {{-1, 1}, {0.5, 1.5}, {-50, 50}};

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

// A large tensor repeats its values, with a period that no size shares.
Tensor draw(DType dtype, const Dims& dims, Spread spread, std::uint32_t seed) {
  constexpr Dim kPeriod = 10'007;
  Tensor values(dtype, dims);
  const Tensor first =
      Tensor::random(dtype, {std::min(values.size(), kPeriod)}, spread.low, spread.high, seed);
  for (std::size_t done = 0; done < values.bytes(); done += first.bytes())
    std::memcpy(values.data() + done, first.data(), std::min(first.bytes(), values.bytes() - done));
  return values;
}

// A range whose ends are the wrong way round would make all values the same.
bool isLowerBound(const Graph& graph, NodeId id, int lookahead = 2) {
  return std::ranges::any_of(graph.uses(id), [&](const Use& use) {
    const Node& reader = graph[use.consumer];
    return reader.inputName(use.input) == "min" || (reader.is(Kind::Identity) && lookahead > 0 &&
                                                    isLowerBound(graph, reader.id, lookahead - 1));
  });
}

Tensor drawBorder(const Graph& graph, Port port, const Dims& dims, Spread spread,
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
  return draw(dtype, dims, dims.size() < 2 ? Spread{0.5, 1} : spread, seed);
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
  Dims order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (rank <= kHighestTriedInAll &&
      (expected.size() <= kLargestTriedInAll || expected.dims() != got.dims()))
    while (std::ranges::next_permutation(order).found) orders.push_back(order);
  std::erase_if(orders, [&](const Dims& candidate) {
    return std::ssize(candidate) != rank || permuted(expected.dims(), candidate) != got.dims();
  });
  return orders;
}

ClaimResult judgeClaim(const Region& region, const Tensor& got, const Tensor& expected,
                       double tolerance, bool inAnyLayout) {
  const Verdict plain = judge(got, expected, tolerance);
  // An infinity that no made-up value went into is no overflow, but the answer.
  const auto isEmpty = [&](Port port) { return region.graph().typeOf(port).shape.elements() == 0; };
  if (plain.outcome == Agreement::Unchecked && isFloating(expected.dtype()) &&
      std::ranges::all_of(region.borders(), isEmpty) &&
      std::ranges::all_of(expected.toDoubles(), [](double value) { return std::isinf(value); }))
    return {{Agreement::Same}};
  if (plain.outcome == Agreement::Different && inAnyLayout)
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

// Many slices of one large tensor are as many regions.
Tensor drawOrRecall(const Graph& graph, Port port, const Dims& dims, Spread spread,
                    const TrialOptions& options) {
  constexpr std::size_t kMostKept = 8;
  constexpr std::size_t kMostUsualReaders = 64;
  if (!options.draws || graph.uses(port.node).size() <= kMostUsualReaders)
    return drawBorder(graph, port, dims, spread, options.seed);
  const std::tuple key{port, dims, spread.low, options.seed};
  if (const auto kept = options.draws->find(key); kept != options.draws->end()) return kept->second;
  if (options.draws->size() == kMostKept) options.draws->clear();
  return (*options.draws)[key] = drawBorder(graph, port, dims, spread, options.seed);
}

std::map<Port, Tensor> drawBorders(const Region& region, const Sizes& sizes, Spread spread,
                                   const TrialOptions& options, RegionTrial& trial) {
  const Graph& graph = region.graph();
  std::map<Port, Tensor> values;
  for (const Port port : region.borders()) {
    if (sizes.partialRun) {
      values[port] = sizes.partialRun->valueOf(port, [&](Port source, const TensorType& type) {
        return drawBorder(graph, source, dimsFor(type, sizes), spread, options.seed);
      });
      continue;
    }
    const TensorType& type = sizes.sized ? sizes.sized->typeOf(port) : graph.typeOf(port);
    const Dims dims = dimsFor(type, sizes);
    if (!graph.typeOf(port).shape.isComplete()) trial.madeUp[graph.nameOf(port)] = dims;
    values[port] = type.values && allKnown(*type.values)
                       ? Constant::ofInts(*type.values, type.shape, type.dtype)->dense()
                       : drawOrRecall(graph, port, dims, spread, options);
  }
  return values;
}

// Each claim keeps the first answer that says something.
RegionTrial tryWith(const Region& region, const Sizes& sizes, const TrialOptions& options,
                    bool mayBeEmpty = false) {
  RegionTrial trial{std::vector<ClaimResult>(region.claims().size())};
  Region::Changes changes{options.disturbance};
  if (sizes.shrinks) changes.batch = {*sizes.shrinks, sizes.batch};
  for (const Spread spread : kSpreads) {
    std::map<Port, Tensor> values =
        region.run(drawBorders(region, sizes, spread, options, trial), changes);
    bool settled = true;
    for (std::size_t i = 0; i < trial.claims.size(); ++i) {
      ClaimResult& result = trial.claims[i];
      if (result.outcome != Agreement::Unchecked &&
          (result.outcome == Agreement::Different || !result.flat))
        continue;
      const Tensor& expected = values[region.claims()[i].expected];
      if (i == 0 && expected.size() == 0 && !trial.madeUp.empty() && !mayBeEmpty &&
          region.graph().typeOf(region.claims()[0].expected).shape.elements() != 0)
        fail("it is empty at the sizes that were tried");
      const ClaimResult now = judgeClaim(region, values[region.claims()[i].got], expected,
                                         options.tolerance.value_or(toleranceOn(region, expected)),
                                         options.inAnyLayout);
      if (now.outcome != Agreement::Unchecked || result.outcome == Agreement::Unchecked)
        result = now;
      settled = settled &&
                (result.outcome == Agreement::Different ||
                 (result.outcome == Agreement::Same && (!result.flat || expected.size() == 0)));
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
    std::vector<Dims> shapes;
    for (const Port port : region.borders()) shapes.push_back(sized.typeOf(port).shape.dims());
    const bool isUsual = tried.empty();
    if (!tried.insert(shapes).second || isUsual || !std::ranges::all_of(region.borders(), isExact))
      continue;
    std::vector<ClaimResult> claims;
    try {
      claims = tryWith(region, {.sized = &sized}, options, true).claims;
    } catch (const ShapeMisfit&) {
      claims.assign(trial.claims.size(), {{Agreement::Different, HUGE_VAL}});
    } catch (const Error&) {
      continue;
    }
    for (std::size_t i = 0; i < claims.size(); ++i) {
      if (claims[i].outcome != Agreement::Different || trial.claims[i].outcome != Agreement::Same)
        continue;
      trial.claims[i] = claims[i];
      trial.claims[i].why = "at the sizes " + toString(sized.shapes());
    }
  }
}

// A size that one side has baked in shows as a difference of shapes once the batch shrinks. A run
// has only one set of values, which may hide anything.
bool saysLittle(const ClaimResult& result, const Sizes& sizes) {
  return (sizes.shrinks && std::isinf(result.error)) ||
         (sizes.partialRun && result.outcome == Agreement::Same && result.flat);
}

// Whatever the values are.
bool isEmptyBySizes(const Region& region, const TrialOptions& options) {
  const Port tensor = region.claims()[0].expected;
  return options.sizings[0].isExact(tensor) &&
         options.sizings[0].typeOf(tensor).shape.elements() == 0;
}

// Two made-up truths are equal half of the time, but not in each of so many draws.
void ruleOutChance(const Region& region, const Sizes& sizes, TrialOptions options,
                   RegionTrial& trial) {
  constexpr int kDraws = 32;
  for (int draw = 0; draw < kDraws; ++draw) {
    ++options.seed;
    const RegionTrial again = tryWith(region, sizes, options);
    for (std::size_t i = 0; i < again.claims.size(); ++i)
      if (again.claims[i].outcome == Agreement::Different) trial.claims[i] = again.claims[i];
  }
}

void discountForGap(const Region& region, RegionTrial& trial) {
  for (ClaimResult& claim : trial.claims)
    if (claim.outcome == Agreement::Different && !region.gap().empty())
      claim = {{.why = region.gap()}};
}

}  // namespace

RegionTrial tryRegion(const Region& region, const TrialOptions& options) {
  std::string failure;
  std::vector<Sizes> all = sizesToTry(region, options.sizings);
  if (!region.hasOneSidedBorder()) all.push_back({.partialRun = options.partialRun});
  const Deadline guessing(Seconds(1));
  for (const Sizes& sizes : all) {
    if (!failure.empty() && guessing.hasPassed() && !sizes.partialRun) continue;
    try {
      RegionTrial trial = tryWith(region, sizes, options);
      if (saysLittle(trial.claims[0], sizes) && !isEmptyBySizes(region, options)) continue;
      if (trial.claims[0].outcome == Agreement::Same && hasOpenBorder(region))
        tryUnusualSizes(region, options, trial);
      if (region.mayAgreeByChance()) ruleOutChance(region, sizes, options, trial);
      discountForGap(region, trial);
      return trial;
    } catch (const Error& error) {
      if (failure.empty() && !sizes.shrinks) failure = error.what();
    }
  }
  return {std::vector(region.claims().size(),
                      ClaimResult{{.why = region.gap().empty() ? failure : region.gap()}})};
}

}  // namespace grapnel
