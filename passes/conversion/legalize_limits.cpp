// For a format whose ops take only some types, and only so many dimensions.
#include <set>

#include "passes/conversion/legalize.h"

namespace grapnel::conversion {

using namespace meaning;

namespace {

// The operands that hold its data, the first of which sets their type.
template <class Family>
std::vector<Port*> dataOf(Lowering& to, Family& work) {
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
    return joinBroadcast(dataOf(to, work), 0) ? Legalized(to.add(work)) : std::nullopt;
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

  Legalized operator()(Concat work) { return alongAxis(work); }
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

  // One dimension at a time.
  Legalized operator()(const Pad& work) {
    const Margins margins = to.known(work.margins);
    Port y = work.x;
    for (int axis = 0; axis < std::ssize(margins.before); ++axis) {
      const Dim added = margins.before[axis] + margins.after[axis];
      if (added == 0) continue;
      const Shape shape = to.shapeOf(y);
      const Runs runs = runsAround(shape, axis);
      if (runs.count() > highestRank) return std::nullopt;
      Margins own{Dims(runs.count()), Dims(runs.count())};
      own.before[runs.of(axis)] = margins.before[axis];
      own.after[runs.of(axis)] = margins.after[axis];
      y = to.reshaped(to.add(Pad{runs.joined(to, y), own, work.mode, work.filler}),
                      shape.with(axis, add(shape[axis], added)));
    }
    return y;
  }

  // It brings one dimension after the other to the front, from the last of the result on.
  Legalized operator()(const Transpose& work) {
    Port y = work.x;
    const Shape shape = to.shapeOf(y);
    if (!shape.isComplete()) return std::nullopt;
    Dims order = countingUp(0, shape.rank());
    const Dims wanted = to.known(work.order.known());
    if (!std::ranges::is_permutation(order, wanted)) return std::nullopt;
    for (auto next = wanted.rbegin(); order != wanted; ++next) {
      const auto place = std::ranges::find(order, *next);
      const Shape now = permuted(shape.dims(), order);
      const Dim axis = place - order.begin();
      y = to.transposed(to.reshaped(y, {shapes::part(now, 0, axis).elements(), now[axis],
                                        shapes::part(now, axis + 1).elements()}),
                        {1, 0, 2});
      std::rotate(order.begin(), place, place + 1);
    }
    return y;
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
        joinAround(dataOf(to, work), to.known(result.resolveAxis(work.axis.value)));
    if (!axis) return std::nullopt;
    work.axis.value = *axis;
    return to.add(work);
  }
};

}  // namespace

std::optional<std::vector<Port>> onWiderType(Lowering& to, Meaning meaning) {
  const std::vector<Port*> data =
      std::visit([&](auto& work) { return dataOf(to, work); }, static_cast<Families&>(meaning));
  const DType narrow = data.empty() ? DType::Unknown : to.typeOf(*data[0]);
  if (byteSize(narrow) != 1) return std::nullopt;
  for (Port* operand : data)
    if (to.typeOf(*operand) == narrow) *operand = to.cast(*operand, DType::Int32);
  std::vector<Port> results = to.addAll(meaning);
  for (Port& result : results)
    if (to.typeOf(result) == DType::Int32 && !meaning.get<ArgExtreme>())
      result = to.cast(result, narrow);
  return results;
}

Legalized atLowerRank(Lowering& to, const Meaning& meaning, int highestRank) {
  const Shape result = to.resultShape(meaning);
  const Legalized y =
      result.hasRank() ? meaning.visit(RankLowerer{to, result, highestRank}) : std::nullopt;
  return y ? to.reshaped(*y, result) : y;
}

}  // namespace grapnel::conversion
