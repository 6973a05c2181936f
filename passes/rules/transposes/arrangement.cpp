#include "passes/rules/transposes/arrangement.h"

#include <algorithm>
#include <numeric>

#include "core/graph/transformed.h"
#include "kernels/layout.h"

namespace grapnel {

namespace {

using Factors = std::vector<int>;
using Grouping = std::vector<Factors>;

Factors inOneRow(const Grouping& dims) {
  Factors all;
  for (const Factors& dim : dims) all.insert(all.end(), dim.begin(), dim.end());
  return all;
}

// The permutation of `dims` that lists their factors as `row` does; empty if there is none.
std::optional<Dims> orderWithin(const Grouping& dims, const Factors& row) {
  Dims order;
  // Dimensions of size 1 at the front stay there, as a batch should. Others move with the next one.
  while (order.size() < dims.size() && dims[order.size()].empty())
    order.push_back(std::ssize(order));
  const auto front = dims.begin() + std::ssize(order);
  const auto takeUpTo = [&](Grouping::const_iterator dim) {
    auto first = dim;
    while (first != front && first[-1].empty()) --first;
    for (; first != dim; ++first) order.push_back(first - dims.begin());
  };
  for (auto next = row.begin(); next != row.end();) {
    const auto dim = std::ranges::find_if(
        dims, [&](const Factors& factors) { return !factors.empty() && factors[0] == *next; });
    if (dim == dims.end() ||
        std::ranges::mismatch(*dim, std::ranges::subrange(next, row.end())).in1 != dim->end())
      return std::nullopt;
    takeUpTo(dim);
    order.push_back(dim - dims.begin());
    next += std::ssize(*dim);
  }
  takeUpTo(dims.end());
  return order;
}

// Where both have the same dimensions, in whatever order.
std::optional<Dims> permutationBetween(Grouping from, const Grouping& to) {
  Dims order;
  for (const Factors& dim : to) {
    const auto same = std::ranges::find(from, dim);
    if (same == from.end()) return std::nullopt;
    order.push_back(same - from.begin());
    *same = {-1};
  }
  return from.size() == to.size() ? std::optional(order) : std::nullopt;
}

// The longest runs of factors that are neighbours in both rows, in the order of the first.
Grouping commonRuns(const Factors& from, const Factors& to) {
  Grouping runs;
  for (auto factor = from.begin(); factor != from.end(); ++factor) {
    const auto there = std::ranges::find(to, *factor);
    if (factor == from.begin() || there == to.begin() || there[-1] != factor[-1])
      runs.emplace_back();
    runs.back().push_back(*factor);
  }
  return runs;
}

}  // namespace

Arrangement::Arrangement(const Shape& shape)
    : source_(shape), result_(shape), sizes_(shape.dims()) {
  for (int axis = 0; axis < shape.rank(); ++axis)
    sourceDims_.push_back(shape[axis] == 1 ? Factors() : Factors{axis});
  resultDims_ = sourceDims_;
}

void Arrangement::transpose(const Dims& permutation) {
  resultDims_ = transformed(permutation, [&](Dim axis) { return resultDims_[axis]; });
  result_ = permuted(result_.dims(), permutation);
}

int Arrangement::split(int factor, Dim outer) {
  const int inner = static_cast<int>(sizes_.size());
  sizes_.push_back(sizes_[factor] / outer);
  sizes_[factor] = outer;
  for (Factors& dim : sourceDims_)
    if (const auto place = std::ranges::find(dim, factor); place != dim.end())
      dim.insert(place + 1, inner);
  return inner;
}

bool Arrangement::reshape(const Shape& shape) {
  Factors left = inOneRow(resultDims_);
  std::ranges::reverse(left);
  resultDims_.clear();
  result_ = shape;
  for (Dim missing : shape.dims()) {
    Factors& dim = resultDims_.emplace_back();
    while (missing != 1) {
      if (left.empty() || missing == 0 || missing == kUnknown) return false;
      const int factor = dim.emplace_back(left.back());
      const Dim size = sizes_[factor];
      left.pop_back();
      if (size == missing) break;
      if (!isKnown(size) || !isKnown(missing) || (missing % size != 0 && size % missing != 0))
        return false;
      if (size > missing) left.push_back(split(factor, missing));
      missing /= sizes_[factor];
    }
  }
  return shape.hasRank() && left.empty();
}

Rearrangement Arrangement::simplest(bool transposeLast) const {
  const Factors from = inOneRow(sourceDims_);
  const Factors to = inOneRow(resultDims_);
  if (from == to) return {.after = source_ == result_ ? std::nullopt : std::optional(result_)};
  if (const std::optional<Dims> order = permutationBetween(sourceDims_, resultDims_))
    return {.permutation = *order};
  const std::optional<Dims> first = orderWithin(sourceDims_, to);
  const std::optional<Dims> last = orderWithin(resultDims_, from);
  if (last && (transposeLast || !first)) return {permuted(result_.dims(), *last), inverseOf(*last)};
  if (first) return {.permutation = *first, .after = result_};
  const Grouping runs = commonRuns(from, to);
  Dims sizes;
  for (const Factors& run : runs)
    sizes.push_back(std::accumulate(run.begin(), run.end(), Dim{1}, [&](Dim size, int factor) {
      return multiply(size, sizes_[factor]);
    }));
  return {sizes, orderWithin(runs, to).value_or(Dims()), result_};
}

}  // namespace grapnel
