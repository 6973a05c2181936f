#include "core/graph/shape.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>
#include <set>

namespace grapnel {
namespace {

// Above the symbols that nodes make.
constexpr Dim kFirstNamed = kUnknown + (Dim{1} << 61);

// Past this many, what broadcasting makes of named sizes is just unknown.
constexpr std::size_t kMostBroadcast = 16;

struct NamedDims {
  struct Entry {
    std::string name;
    // The sizes of inputs that it is the broadcast of, or itself alone.
    std::set<Dim> parts;
  };
  std::mutex mutex;
  std::vector<Entry> entries;
  std::map<std::pair<std::string, int>, Dim> byName;
  std::map<std::set<Dim>, Dim> byParts;

  Dim next() const { return kFirstNamed + std::ssize(entries); }
  const Entry* find(Dim dim) const {
    return dim >= kFirstNamed && dim < next() ? &entries[dim - kFirstNamed] : nullptr;
  }
};

NamedDims& namedDims() {
  static NamedDims all;
  return all;
}

// Either may be 1, so the result is neither. But it is the same wherever the same sizes meet.
Dim broadcastOfNamed(Dim a, Dim b) {
  NamedDims& all = namedDims();
  const std::scoped_lock lock(all.mutex);
  const NamedDims::Entry* first = all.find(a);
  const NamedDims::Entry* second = all.find(b);
  if (!first || !second) return kUnknown;
  NamedDims::Entry both{first->name == second->name ? first->name : "", first->parts};
  both.parts.insert(second->parts.begin(), second->parts.end());
  if (both.parts.size() > kMostBroadcast) return kUnknown;
  const auto [entry, isNew] = all.byParts.try_emplace(both.parts, all.next());
  if (isNew) all.entries.push_back(std::move(both));
  return entry->second;
}

Dim knownOrUnknown(Dim dim) { return isKnown(dim) ? dim : kUnknown; }

Dim broadcastDim(Dim a, Dim b) {
  if (a == 1 || a == b) return b;
  if (b == 1) return a;
  if (isKnown(a) == isKnown(b)) return broadcastOfNamed(a, b);
  return isKnown(a) ? a : b;
}

template <class Combine>
Shape combined(const Shape& a, const Shape& b, Combine combine) {
  Dims dims(a.dims().size());
  std::ranges::transform(a.dims(), b.dims(), dims.begin(), combine);
  return dims;
}

}  // namespace

Dim namedDim(const std::string& name, int instance) {
  NamedDims& all = namedDims();
  const std::scoped_lock lock(all.mutex);
  const auto [entry, isNew] = all.byName.try_emplace({name, instance}, all.next());
  if (isNew) all.entries.push_back({name, {entry->second}});
  return entry->second;
}

std::string nameOfDim(Dim dim) {
  if (dim < kFirstNamed || isKnown(dim)) return "";
  NamedDims& all = namedDims();
  const std::scoped_lock lock(all.mutex);
  const NamedDims::Entry* entry = all.find(dim);
  return entry ? entry->name : "";
}

Dim add(Dim a, Dim b) {
  if (a == 0 || b == 0) return a + b;
  Dim sum = 0;
  if (!isKnown(a) || !isKnown(b) || __builtin_add_overflow(a, b, &sum)) return kUnknown;
  return knownOrUnknown(sum);
}

Dim subtract(Dim a, Dim b) { return isKnown(b) ? add(a, knownOrUnknown(-b)) : kUnknown; }

Dim multiply(Dim a, Dim b) {
  if (a == 0 || b == 0 || a == 1 || b == 1) return a * b;
  Dim result = 0;
  if (!isKnown(a) || !isKnown(b) || __builtin_mul_overflow(a, b, &result)) return kUnknown;
  return knownOrUnknown(result);
}

Dim floorDivide(Dim a, Dim b) {
  if (b == 1) return a;
  if (!isKnown(a) || !isKnown(b) || b == 0) return kUnknown;
  return knownOrUnknown(a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0));
}

Dim ceilDivide(Dim a, Dim b) { return floorDivide(add(a, subtract(b, 1)), b); }

Dim product(const Dims& dims) {
  return std::accumulate(dims.begin(), dims.end(), Dim{1}, multiply);
}

bool allKnown(const Dims& dims) { return std::ranges::all_of(dims, isKnown); }

Shape::Shape(Dims dims) : dims_(std::move(dims)), hasRank_(dims_.size() <= kMaxRank) {
  if (!hasRank_) dims_.clear();
  for (Dim& dim : dims_)
    if (isKnown(dim) && dim < 0) dim = kUnknown;
}

Shape Shape::ofRank(Dim rank) {
  return rank >= 0 && rank <= kMaxRank ? Shape(Dims(rank, kUnknown)) : Shape();
}

std::optional<int> Shape::resolveAxis(Dim axis) const {
  if (axis >= rank() || axis < -std::ssize(dims_)) return std::nullopt;
  return static_cast<int>(axis < 0 ? axis + rank() : axis);
}

Dim Shape::operator[](Dim axis) const {
  const auto index = resolveAxis(axis);
  return index ? dims_[*index] : kUnknown;
}

double Shape::leastElements() const {
  double total = hasRank_ ? 1 : 0;
  for (const Dim dim : dims_) total *= isKnown(dim) ? static_cast<double>(dim) : 1;
  return total;
}

Shape Shape::with(Dim axis, Dim size) const {
  const auto index = resolveAxis(axis);
  if (!index) return ofRank(rank());
  Dims dims = dims_;
  dims[*index] = size;
  return dims;
}

Shape unify(const Shape& a, const Shape& b) {
  if (a.rank() != b.rank() || !a.hasRank()) return a.hasRank() ? a : b;
  return combined(
      a, b, [](Dim x, Dim y) { return x == kUnknown || (!isKnown(x) && isKnown(y)) ? y : x; });
}

Shape either(const Shape& a, const Shape& b) {
  if (a.rank() != b.rank() || !a.hasRank()) return {};
  return combined(a, b, [](Dim x, Dim y) { return x == y ? x : kUnknown; });
}

Shape broadcast(const Shape& a, const Shape& b) {
  if (!a.hasRank() || !b.hasRank()) return {};
  Dims dims(std::max(a.rank(), b.rank()));
  for (int back = 1; back <= std::ssize(dims); ++back)
    dims[dims.size() - back] =
        broadcastDim(back <= a.rank() ? a[-back] : 1, back <= b.rank() ? b[-back] : 1);
  return dims;
}

bool provablyEqual(const Shape& a, const Shape& b) {
  return a.hasRank() && a == b && std::ranges::count(a.dims(), kUnknown) == 0;
}

bool compatible(const Shape& a, const Shape& b) {
  return !a.hasRank() || !b.hasRank() || std::ranges::equal(a.dims(), b.dims(), [](Dim x, Dim y) {
    return x == y || !isKnown(x) || !isKnown(y);
  });
}

std::string toString(const Shape& shape) {
  if (shape.rank() <= 0) return shape.hasRank() ? "scalar" : "?";
  std::string text;
  for (const Dim dim : shape.dims()) {
    if (!text.empty()) text += "×";
    const std::string size = isKnown(dim) ? std::to_string(dim) : nameOfDim(dim);
    text += size.empty() ? "?" : size;
  }
  return text;
}

Shape withoutSymbols(const Shape& shape) { return shape.hasRank() ? withMinusOne(shape) : shape; }

Dims withMinusOne(const Shape& shape) {
  Dims dims = shape.dims();
  std::ranges::replace_if(dims, [](Dim dim) { return !isKnown(dim); }, -1);
  return dims;
}

}  // namespace grapnel
