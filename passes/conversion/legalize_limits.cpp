// For a format whose ops take only some types, and only so many dimensions.
#include <set>

#include "passes/conversion/legalize.h"

namespace grapnel::conversion {

using namespace meaning;

namespace {

template <class Family>
std::vector<Port*> operandsOf(Lowering& to, Family& work) {
  std::vector<Port*> data;
  const auto addAll = [&](std::vector<Port>& ports) {
    for (Port& port : ports) data.push_back(&port);
  };
  const auto addValue = [&](Value& value, DType dtype) {
    if (!value) return;
    const Port scalar = to.scalar(value, dtype);
    value = {};
    data.push_back(&value.tensor.emplace(scalar));
  };
  if constexpr (requires { work.x; }) data.push_back(&work.x);
  if constexpr (requires { work.a; }) data = {&work.a, &work.b};
  if constexpr (requires { work.operands; }) addAll(work.operands);
  if constexpr (std::is_same_v<Family, Concat>) addAll(work.parts);
  if constexpr (std::is_same_v<Family, Scatter>) data.push_back(&work.updates);
  if constexpr (std::is_same_v<Family, Pad>) addValue(work.filler, to.typeOf(work.x));
  if constexpr (std::is_same_v<Family, Fill>) addValue(work.value, to.resultType(work));
  return data;
}

// Neighbouring dimensions that an op treats alike, and that can so become one.
class Runs {
 public:
  // A dimension that stands alone, and one of size 1, which goes with any other.
  static constexpr Dim kApart = -1;
  static constexpr Dim kIdle = -2;

  // An open size stays apart, or it could not be told from the product again.
  Runs(const Shape& shape, const Dims& kinds) {
    for (Dim axis = 0, last = kApart; axis < shape.rank(); ++axis) {
      const Dim kind = isKnown(shape[axis]) ? kinds[axis] : kApart;
      const bool joins =
          kind != kApart && last != kApart && (kind == last || kind == kIdle || last == kIdle);
      runs_.push_back(runs_.empty() ? 0 : runs_.back() + (joins ? 0 : 1));
      if (!joins || kind != kIdle) last = kind;
    }
  }

  int count() const { return static_cast<int>(runs_.back()) + 1; }
  Dim of(Dim axis) const { return runs_.at(axis); }

  // A shape of a lower rank counts from the end.
  Port joined(Lowering& to, Port x) const {
    const Shape shape = to.shapeOf(x);
    Dims sizes(count(), 1);
    for (int axis = -shape.rank(); axis < 0; ++axis) {
      Dim& size = sizes[runs_.end()[axis]];
      size = size == 1 ? shape[axis] : multiply(size, shape[axis]);
    }
    return to.reshaped(x, sizes);
  }

 private:
  Dims runs_;
};

Dim sizeFromEnd(const Shape& shape, int axis) { return -axis > shape.rank() ? 1 : shape[axis]; }

// Dimensions are alike where the same operands are repeated along them. The last `inner` are not.
Runs broadcastRuns(const Lowering& to, const std::vector<Port*>& operands, const Shape& result,
                   int inner) {
  Dims kinds;
  for (int axis = -result.rank(); axis < -inner; ++axis) {
    Dim repeated = 0;
    for (const Port* operand : operands)
      repeated = 2 * repeated + (sizeFromEnd(to.shapeOf(*operand), axis) == 1 ? 1 : 0);
    kinds.push_back(result[axis] == 1 ? Runs::kIdle : repeated);
  }
  kinds.resize(result.rank(), Runs::kApart);
  return {result, kinds};
}

// All dimensions are alike but this one.
Runs runsAround(const Shape& shape, int axis) {
  Dims kinds(shape.rank(), 0);
  kinds[axis] = Runs::kApart;
  return {shape, kinds};
}

// Each gives the elements of the result in any shape, or nothing where no fewer dimensions will do.
struct RankLowerer {
  Lowering& to;
  Shape result;
  int highestRank;

  Legalized operator()(Elementwise work) {
    return joinBroadcast(operandsOf(to, work), 0) ? Legalized(to.add(work)) : std::nullopt;
  }

  Legalized operator()(Select work) {
    return joinBroadcast({&work.condition, &work.a, &work.b}, 0) ? Legalized(to.add(work))
                                                                 : std::nullopt;
  }

  Legalized operator()(Product work) {
    const bool isDense = to.rankOf(work.b) == 2 && !work.transposesA;
    const bool fits = isDense ? joinAround({&work.a}, result.rank() - 1).has_value()
                              : joinBroadcast({&work.a, &work.b}, 2);
    return fits ? Legalized(to.add(work)) : std::nullopt;
  }

  Legalized operator()(Concat work) {
    if (work.stacks) return spellOut(to, work);
    return alongAxis(work);
  }
  Legalized operator()(Softmax work) { return alongAxis(work); }

  Legalized operator()(const Reduce& work) {
    const Shape shape = to.shapeOf(work.x);
    Dims axes = to.axesOf(work.x, work.axes);
    std::erase_if(axes, [&](Dim axis) { return shape[axis] == 1; });
    if (axes.empty()) return work.x;
    Dims kinds;
    for (Dim axis = 0; axis < shape.rank(); ++axis)
      kinds.push_back(shape[axis] == 1 ? Runs::kIdle : std::ranges::count(axes, axis));
    const Runs runs(shape, kinds);
    if (runs.count() > highestRank) {
      // A mean of integers would be rounded twice.
      if (axes.size() == 1 ||
          (work.reduction == cpu::Reduction::Mean && !isFloating(to.typeOf(work.x))))
        return std::nullopt;
      return to.reduced(work.reduction, to.reduced(work.reduction, work.x, {axes[0]}), axes);
    }
    std::set<Dim> joined;
    for (const Dim axis : axes) joined.insert(runs.of(axis));
    return to.reduced(work.reduction, runs.joined(to, work.x), {joined.begin(), joined.end()});
  }

  Legalized operator()(const Pad& work) {
    const Margins margins = to.known(work.margins);
    return byAxis(
        work.x, [&](int axis) { return margins.before.at(axis) != 0 || margins.after[axis] != 0; },
        [&](Port y, int axis, Dim place) {
          Margins own{Dims(to.rankOf(y)), Dims(to.rankOf(y))};
          own.before[place] = margins.before[axis];
          own.after[place] = margins.after[axis];
          return to.add(Pad{y, own, work.mode, work.filler});
        });
  }

  // Dimensions that stay neighbours become one. Where too many remain, the first that is out of
  // place moves there, in four dimensions, and the rest follows.
  Legalized operator()(const Transpose& work) {
    const Shape shape = to.shapeOf(work.x);
    if (std::ranges::count(withMinusOne(shape), -1) > 1) return std::nullopt;
    Dims wanted = to.known(work.order.known());
    std::erase_if(wanted, [&](Dim axis) { return shape[axis] == 1; });
    Dims now = wanted;
    std::ranges::sort(now);
    Dims sizes;
    std::vector<Dim> leaders;
    for (std::size_t i = 0; i < now.size(); ++i) {
      const auto place = std::ranges::find(wanted, now[i]);
      if (i > 0 && place != wanted.begin() && place[-1] == now[i - 1]) {
        sizes.back() = multiply(sizes.back(), shape[now[i]]);
      } else {
        sizes.push_back(shape[now[i]]);
        leaders.push_back(now[i]);
      }
    }
    Dims order;
    for (const Dim axis : wanted)
      if (const auto leader = std::ranges::find(leaders, axis); leader != leaders.end())
        order.push_back(leader - leaders.begin());
    return order.size() < 2 ? work.x : inSteps(to.reshaped(work.x, sizes), order);
  }

  Legalized operator()(const Clip& work) { return flat(work); }
  Legalized operator()(const Cast& work) { return flat(work); }
  Legalized operator()(Split work) {
    return work.parts == Split::Parts::Slices ? std::nullopt : alongAxisOf(work, work.axis.value);
  }
  Legalized operator()(Cumulate work) { return alongAxisOf(work, work.axis.value); }
  Legalized operator()(ArgExtreme work) { return alongAxisOf(work, work.axis.value); }
  Legalized operator()(TopK work) { return alongAxisOf(work, work.along); }
  Legalized operator()(Gather work) {
    if (work.batchDims != 0) return std::nullopt;
    work.indices = to.reshaped(work.indices, {to.shapeOf(work.indices).elements()});
    return alongAxisOf(work, work.axis.value);
  }
  Legalized operator()(const Reverse& work) {
    return byAxis(
        work.x,
        [&](int axis) { return std::ranges::count(to.axesOf(work.x, work.axes), axis) > 0; },
        [&](Port y, int, Dim place) { return to.add(Reverse{y, {Dims{place}}}); });
  }

  Legalized operator()(const Slice& work) {
    const std::vector<SliceRange> ranges = to.known(work.ranges);
    const Shape shape = to.shapeOf(work.x);
    return byAxis(
        work.x,
        [&](int axis) { return ranges[axis].count != shape[axis] || ranges[axis].stride != 1; },
        [&](Port y, int axis, Dim place) {
          std::vector<SliceRange> own =
              transformed(to.shapeOf(y).dims(), [](Dim size) { return SliceRange{.count = size}; });
          own.at(place) = ranges[axis];
          return to.add(Slice{.x = y, .ranges = own});
        });
  }

  Legalized operator()(const Tile& work) {
    const Dims counts = to.known(work.counts.known());
    return byAxis(
        work.x, [&](int axis) { return counts.at(axis) != 1; },
        [&](Port y, int axis, Dim place) {
          return to.add(Tile{y, {Shape(Dims(to.rankOf(y), 1)).with(place, counts[axis]).dims()}});
        });
  }

  Legalized operator()(const auto&) const { return std::nullopt; }

  bool joinBroadcast(const std::vector<Port*>& operands, int inner) {
    const Shape outer = shapes::part(result, 0, result.rank() - inner);
    if (broadcastRuns(to, operands, result, inner).count() > highestRank) {
      if (!outer.isComplete()) return false;
      for (Port* operand : operands) {
        const Shape whole =
            shapes::joined(outer, shapes::part(to.shapeOf(*operand), to.rankOf(*operand) - inner));
        *operand = to.add(Expand{*operand, {whole.dims()}, /*isExact=*/true});
      }
    }
    const Runs runs = broadcastRuns(to, operands, result, inner);
    for (Port* operand : operands) *operand = runs.joined(to, *operand);
    return runs.count() <= highestRank;
  }

  Port inSteps(Port x, Dims order) {
    if (std::ssize(order) <= highestRank) return to.transposed(x, order);
    const Shape shape = to.shapeOf(x);
    const Dim place = order[0] == 0 ? 1 : 0;
    const Dim axis = order[place];
    Dims moved = countingUp(0, shape.rank());
    std::rotate(moved.begin() + place, moved.begin() + axis, moved.begin() + axis + 1);
    const Port y =
        to.transposed(to.reshaped(x, {shapes::part(shape, 0, place).elements(),
                                      shapes::part(shape, place, axis).elements(), shape[axis],
                                      shapes::part(shape, axis + 1).elements()}),
                      {0, 2, 1, 3});
    return *(*this)(Transpose{to.reshaped(y, permuted(shape.dims(), moved)),
                              {permuted(inverseOf(moved), order)}});
  }

  template <class Family>
  Legalized flat(Family work) {
    work.x = to.reshaped(work.x, {1, result.elements()});
    return to.add(work);
  }

  // For a family whose operand has another shape than its results.
  template <class Family>
  Legalized alongAxisOf(Family& work, Dim& axis) {
    const int own = to.axisOf(work.x, axis);
    const Runs runs = runsAround(to.shapeOf(work.x), own);
    if (runs.count() > highestRank) return std::nullopt;
    work.x = runs.joined(to, work.x);
    axis = runs.of(own);
    return to.addAll(work);
  }

  // Works on one dimension at a time, with those before it and those after it joined.
  Legalized byAxis(Port y, const std::function<bool(int axis)>& isTouched,
                   const std::function<Port(Port y, int axis, Dim place)>& work) {
    for (int axis = 0; axis < to.rankOf(y); ++axis) {
      if (!isTouched(axis)) continue;
      const Shape shape = to.shapeOf(y);
      const Runs runs = runsAround(shape, axis);
      if (runs.count() > highestRank) return std::nullopt;
      const Port done = work(runs.joined(to, y), axis, runs.of(axis));
      y = to.reshaped(done, shape.with(axis, to.shapeOf(done)[runs.of(axis)]));
    }
    return y;
  }

  // Gives where the axis then is.
  std::optional<Dim> joinAround(const std::vector<Port*>& operands, int axis) {
    const Runs runs = runsAround(result, axis);
    if (runs.count() > highestRank) return std::nullopt;
    for (Port* operand : operands) *operand = runs.joined(to, *operand);
    return runs.of(axis);
  }

  template <class Family>
  Legalized alongAxis(Family& work) {
    const std::optional<Dim> axis =
        joinAround(operandsOf(to, work), to.known(result.resolveAxis(work.axis.value)));
    if (!axis) return std::nullopt;
    work.axis.value = *axis;
    return to.add(work);
  }
};

}  // namespace

std::vector<Port*> dataOf(Lowering& to, Meaning& meaning) {
  return std::visit([&](auto& work) { return operandsOf(to, work); },
                    static_cast<Families&>(meaning));
}

Ports dataIn(Lowering& to, Meaning meaning) {
  return transformed(dataOf(to, meaning), [](const Port* operand) { return *operand; });
}

Legalized onType(Lowering& to, Meaning meaning, DType other) {
  const DType own = to.typeOf(dataIn(to, meaning).at(0));
  for (Port* operand : dataOf(to, meaning))
    if (to.typeOf(*operand) == own) *operand = to.cast(*operand, other);
  std::vector<Port> results = to.addAll(meaning);
  for (Port& result : std::span(results).first(meaning.get<TopK>() ? 1 : results.size()))
    if (to.typeOf(result) == other && !isAnyOf<ArgExtreme, NonZero>(meaning))
      result = to.cast(result, own);
  return results;
}

Legalized atLowerRank(Lowering& to, const Meaning& meaning, int highestRank) {
  const Shape result = to.resultShape(meaning);
  if (!result.hasRank()) return std::nullopt;
  Legalized lower = meaning.visit(RankLowerer{to, result, highestRank});
  const std::vector<TensorType> types =
      resultsOf(to.graph, meaning, static_cast<int>(lower.results.size()));
  for (auto type = types.begin(); Port & y : lower.results) y = to.reshaped(y, (type++)->shape);
  return lower;
}

}  // namespace grapnel::conversion
