#include "core/ops/composer.h"

namespace grapnel {

using namespace meaning;

void Composer::failOnOpenSizes() {
  fail("its sizes or parameters are not known; --input-shape may settle them");
}

int Composer::rankOf(Port x) const {
  if (!shapeOf(x).hasRank()) failOnOpenSizes();
  return shapeOf(x).rank();
}

Dim Composer::known(Dim size) const {
  if (!isKnown(size)) failOnOpenSizes();
  return size;
}

Dims Composer::axesOf(Port x, const Integers& axes) const {
  return transformed(known(axes.values), [&](Dim axis) -> Dim { return axisOf(x, axis); });
}

Term Composer::integers(const Dims& values) {
  Dims narrow = values;
  for (Dim& value : narrow) value = std::clamp<Dim>(known(value), -INT32_MAX, INT32_MAX);
  return constant(Constant::ofInts(narrow, {std::ssize(values)})->dense());
}

Term Composer::integer(Dim value) {
  return constant(Tensor::filled(DType::Int32, {}, static_cast<double>(known(value))));
}

Term Composer::indices(const Integers& list) {
  if (list.tensor) return cast(*list.tensor, DType::Int32);
  return list.known() ? integers(known(list.values)) : listWhenRun(known(list.values), {}, 0);
}

Term Composer::termOf(const Size& size) {
  const Term* term = std::get_if<Term>(&size);
  return term ? *term : integer(std::get<Dim>(size));
}

Integers Composer::listOf(const std::vector<Size>& sizes) {
  const auto parts = transformed(sizes, [&](const Size& size) -> Port { return termOf(size); });
  const Dims values = transformed(parts, [&](Port part) { return listIn(part).single(); });
  return allKnown(values) ? Integers{values} : listIn(add(Concat{parts, {0}, /*stacks=*/true}));
}

Term Composer::sizeOf(Port x, Dim axis) {
  const Dim size = shapeOf(x)[axis];
  return isKnown(size) ? integer(size) : taken(sizesOf(x), 0, integer(axisOf(x, axis)));
}

Term Composer::sizeOf(Port x, int first, int last) {
  Dim fixed = 1;
  std::optional<Term> open;
  for (int axis = first; axis < last; ++axis) {
    if (isKnown(shapeOf(x)[axis])) {
      fixed = multiply(fixed, shapeOf(x)[axis]);
    } else {
      open = open ? *open * sizeOf(x, axis) : sizeOf(x, axis);
    }
  }
  if (!open) return integer(fixed);
  return fixed == 1 ? *open : *open * fixed;
}

Term Composer::upTo(const Size& count) {
  return add(Range{Value::of(0, DType::Int32), {termOf(count)}, Value::of(1, DType::Int32)});
}

Term Composer::scalar(const Value& value, DType dtype) {
  if (value.tensor) return reshaped(*value.tensor, Shape::scalar());
  if (!value.constant) failOnOpenSizes();
  return constant(value.constant->dense().reshaped({}).cast(dtype));
}

Term Composer::filled(const std::vector<Size>& sizes, double value, DType dtype) {
  return add(Fill{listOf(sizes), Value::of(value, dtype)});
}

Term Composer::clamped(Port x, double low, Port high) {
  return maximum(minimum((*this)[x], high), low);
}

Term Composer::limited(Port x, Interval interval) {
  const auto end = [](double value) { return std::isinf(value) ? Value() : Value::of(value); };
  return interval.isNone() ? (*this)[x] : add(Clip{x, end(interval.low), end(interval.high)});
}

Term Composer::joined(std::vector<Port> parts, Dim axis) {
  return parts.size() == 1 ? (*this)[parts[0]] : add(Concat{std::move(parts), {axis}});
}

Term Composer::transposed(Port x, const Dims& permutation) {
  return std::ranges::is_sorted(permutation) ? (*this)[x] : add(Transpose{x, {permutation}});
}

Term Composer::moved(Port x, Dim axis, Dim place) {
  Dims order = countingUp(0, rankOf(x));
  order.erase(order.begin() + axisOf(x, axis));
  order.insert(order.begin() + axisOf(x, place), axisOf(x, axis));
  return transposed(x, order);
}

std::optional<Term> Composer::sizeWhenRun(Dim size, std::optional<Port> holder) {
  if (isKnown(size)) return integer(size);
  std::vector<Port> holders = operands;
  if (holder) holders.insert(holders.begin(), *holder);
  for (const Port tensor : holders) {
    const Dims sizes = shapeOf(tensor).dims();
    if (const auto place = std::ranges::find(sizes, size); size != kUnknown && place != sizes.end())
      return sizeOf(tensor, place - sizes.begin());
  }
  return std::nullopt;
}

// So many of the sizes may become −1.
Term Composer::listWhenRun(const Dims& sizes, std::optional<Port> holder, int mayInfer) {
  std::vector<Size> parts;
  for (const Dim size : sizes) {
    const std::optional<Term> part = sizeWhenRun(size, holder);
    if (!part && mayInfer-- == 0) failOnOpenSizes();
    parts.push_back(part ? Size(*part) : Size(-1));
  }
  const Integers list = listOf(parts);
  return list.tensor ? (*this)[*list.tensor] : integers(known(list.values));
}

Term Composer::reshaped(Port x, const Shape& shape) {
  if (provablyEqual(shapeOf(x), shape)) return (*this)[x];
  if (!shape.hasRank()) failOnOpenSizes();
  const Dims sizes = withMinusOne(shape);
  // Beside a 0, a −1 could be any size.
  const int mayInfer = std::ranges::count(sizes, 0) == 0 ? 1 : 0;
  if (std::ranges::count(sizes, -1) <= mayInfer) return add(Reshape{x, {sizes}});
  return add(Reshape{x, listIn(listWhenRun(shape.dims(), x, mayInfer))});
}

Term Composer::inShape(Port x, const std::vector<Size>& sizes) {
  const Integers list = listOf(sizes);
  return provablyEqual(shapeOf(x), list.asShape()) ? (*this)[x] : add(Reshape{x, list});
}

Term Composer::regrouped(Port x, int first, int last, const std::vector<Size>& sizes) {
  std::vector<Size> all;
  all.reserve(rankOf(x) + sizes.size());
  for (int axis = 0; axis < first; ++axis) all.emplace_back(sizeOf(x, axis));
  all.insert(all.end(), sizes.begin(), sizes.end());
  for (int axis = last; axis < rankOf(x); ++axis) all.emplace_back(sizeOf(x, axis));
  return inShape(x, all);
}

Term Composer::along(Port vector, int axis, int rank) {
  if (axis > rank) fail("its data has too few dimensions");
  return reshaped(vector, Shape(Dims(rank - axis, 1)).with(0, shapeOf(vector).elements()));
}

Term Composer::squeezed(Port x, int axis) {
  const Squeeze squeeze{x, {Dims{axis}}};
  const Shape shape = resultShape(squeeze);
  return shape.isComplete() ? reshaped(x, shape) : add(squeeze);
}

Term Composer::cast(Port x, DType to) { return typeOf(x) == to ? (*this)[x] : add(Cast{x, to}); }

Term Composer::gathered(Port x, int axis, const Dims& places) {
  if (std::ssize(places) == shapeOf(x)[axis] && places == countingUp(0, std::ssize(places)))
    return (*this)[x];
  return taken(x, axis, integers(places));
}

Term Composer::chosen(Port first, Port second, const Dims& places) {
  const bool onlyFirst = places.empty() || std::ranges::max(places) < shapeOf(first)[0];
  return gathered(onlyFirst ? first : joined({first, second}), 0, places);
}

Term Composer::sliced(Port x, const Dims& begin, const Dims& end, const Dims& steps) {
  const Shape shape = shapeOf(x);
  auto ranges = transformed(shape.dims(), [](Dim size) { return SliceRange{0, 1, size}; });
  bool takesAll = true;
  for (int axis = 0; axis < std::ssize(begin); ++axis) {
    const bool isOpen = std::abs(end[axis]) >= kEnd;
    ranges.at(axis) = rangeOf(shape[axis], begin[axis],
                              isOpen ? std::nullopt : std::optional(end[axis]), steps[axis]);
    takesAll =
        takesAll && begin[axis] == 0 && steps[axis] == 1 && (isOpen || end[axis] == shape[axis]);
  }
  if (takesAll) return (*this)[x];
  const Slice::Bounds bounds{{begin}, {end}, {steps}, {countingUp(0, std::ssize(begin))}};
  return add(Slice{.x = x, .ranges = ranges, .bounds = bounds});
}

Term Composer::sliced(Port x, Dim axis, Dim begin, Dim end, Dim step) {
  const auto list = [&](Dim usual, Dim own) {
    Dims values(axisOf(x, axis), usual);
    values.push_back(own);
    return values;
  };
  return sliced(x, list(0, begin), list(kEnd, end), list(1, step));
}

Term Composer::withoutNegatives(Port indices, Negatives negatives, Port sizes) {
  const Term narrow = cast(indices, DType::Int32);
  if (negatives == Negatives::Fail || isNeverNegative(graph, indices)) return narrow;
  return select(less(narrow, 0), narrow + sizes, narrow);
}

namespace {

// The tensor is not negative unless one of these is. Unset where it may be anyway.
std::optional<std::vector<Port>> sourcesOfSign(const Graph& graph, Port tensor) {
  const Node& maker = graph[tensor.node];
  const Meaning work = exactMeaningOf(graph, maker);
  if (isAnyOf<ArgExtreme, Measure, NonZero>(work) || (work.get<TopK>() && tensor.index == 1))
    return std::vector<Port>();
  if (work.get<Concat>()) return maker.inputs;
  if (const auto* elementwise = work.get<Elementwise>()) {
    if (elementwise->function == Pointwise::Maximum)
      return std::vector{elementwise->operands.back()};
    const bool divides =
        elementwise->function == Pointwise::Div || elementwise->function == Pointwise::FloorMod;
    return divides ? std::optional(maker.inputs) : std::nullopt;
  }
  const auto* cast = work.get<Cast>();
  const auto* range = work.get<Range>();
  const bool followsFirst =
      (range && range->step.number() > 0) || (cast && byteSize(cast->to) >= sizeof(std::int32_t)) ||
      isAnyOf<Expand, Gather, Reshape, Slice, Squeeze, Tile, Transpose, Unsqueeze>(work);
  return followsFirst ? std::optional(std::vector{maker.inputs.at(0)}) : std::nullopt;
}

}  // namespace

bool isNeverNegative(const Graph& graph, Port tensor) {
  constexpr int kMostSeen = 64;
  std::vector open{tensor};
  for (int seen = 0; !open.empty(); ++seen) {
    const Port port = open.back();
    open.pop_back();
    const Node& maker = graph[port.node];
    if (seen == kMostSeen || isFloating(graph.typeOf(port).dtype)) return false;
    if (const Constant* value = maker.constant()) {
      const auto isNegative = [](double number) { return number < 0; };
      if (std::ranges::any_of(value->dense().toDoubles(), isNegative)) return false;
      continue;
    }
    const std::optional<std::vector<Port>> sources = sourcesOfSign(graph, port);
    if (!sources) return false;
    open.insert(open.end(), sources->begin(), sources->end());
  }
  return true;
}

}  // namespace grapnel
