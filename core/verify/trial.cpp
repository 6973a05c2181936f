#include "core/verify/trial.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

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
  // Whether a large batch that is not open becomes `batch` too, to save time.
  bool shrinks = false;
};

struct Spread {
  double low;
  double high;
};

// Later ones are for results that are not finite, or that hardly follow their inputs.
constexpr Spread kSpreads[] = {{-1, 1}, {0.5, 1.5}, {-50, 50}};

bool isLargeBatch(const TensorType& type) {
  constexpr Dim kLarge = 1 << 18;
  return type.layout != Layout::Unknown && type.shape[0] > 2 && type.shape.elements() > kLarge;
}

Dims dimsFor(const TensorType& type, const Sizes& sizes) {
  Dims dims = type.shape.hasRank() ? type.shape.dims()
                                   : Dims(type.dtype == DType::Bool ? 0 : sizes.rank, kUnknown);
  const int channels = channelAxis(type.layout, static_cast<int>(dims.size()));
  for (int axis = 0; axis < std::ssize(dims); ++axis)
    if (!isKnown(dims[axis]))
      dims[axis] = axis == 0 ? sizes.batch : (axis == channels ? sizes.channels : sizes.extent);
  if (sizes.shrinks && isLargeBatch(type)) dims[0] = sizes.batch;
  return dims;
}

std::vector<Sizes> sizesToTry(const Region& region) {
  constexpr std::size_t kMostTries = 64;
  const auto any = [&](auto holds) {
    return std::ranges::any_of(region.borders(),
                               [&](Port port) { return holds(region.graph().typeOf(port)); });
  };
  std::vector<Sizes> all;
  if (any(isLargeBatch)) all.push_back({.shrinks = true});
  all.emplace_back();
  if (!any([](const TensorType& type) { return !type.shape.isComplete(); })) return all;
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

std::map<Port, Tensor> drawBorders(const Region& region, const Sizes& sizes, Spread spread,
                                   std::uint32_t seed, RegionTrial& trial) {
  const Graph& graph = region.graph();
  std::map<Port, Tensor> values;
  for (const Port port : region.borders()) {
    const Dims dims = dimsFor(graph.typeOf(port), sizes);
    if (!graph.typeOf(port).shape.isComplete()) trial.madeUp[graph.nameOf(port)] = dims;
    values[port] = drawBorder(graph, port, dims, spread, seed);
  }
  return values;
}

// Each claim keeps the first answer that says something.
RegionTrial tryWith(const Region& region, const Sizes& sizes, const TrialOptions& options) {
  RegionTrial trial{std::vector<ClaimResult>(region.claims().size())};
  for (const Spread spread : kSpreads) {
    std::map<Port, Tensor> values =
        region.run(drawBorders(region, sizes, spread, options.seed, trial));
    bool settled = true;
    for (std::size_t i = 0; i < trial.claims.size(); ++i) {
      ClaimResult& result = trial.claims[i];
      if (result.outcome != Agreement::Unchecked &&
          (result.outcome == Agreement::Different || !result.flat))
        continue;
      const Tensor& expected = values[region.claims()[i].expected];
      if (i == 0 && expected.size() == 0 && !trial.madeUp.empty())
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
    if (settled || region.borders().empty()) break;
  }
  return trial;
}

}  // namespace

RegionTrial tryRegion(const Region& region, const TrialOptions& options) {
  std::string failure;
  for (const Sizes& sizes : sizesToTry(region)) {
    try {
      RegionTrial trial = tryWith(region, sizes, options);
      // A size that one side has baked in shows as a difference of shapes.
      if (sizes.shrinks && std::isinf(trial.claims[0].error)) continue;
      for (ClaimResult& claim : trial.claims)
        if (claim.outcome == Agreement::Different && !region.gap().empty())
          claim = {{.why = region.gap()}};
      return trial;
    } catch (const Error& error) {
      if (failure.empty() && !sizes.shrinks) failure = error.what();
    }
  }
  return {std::vector(region.claims().size(),
                      ClaimResult{{.why = region.gap().empty() ? failure : region.gap()}})};
}

}  // namespace grapnel
