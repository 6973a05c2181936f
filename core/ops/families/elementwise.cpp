// Arithmetic, choices and casts, element by element.
#include "kernels/cpu/elementwise.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "core/ops/families.h"
#include "kernels/view.h"

namespace grapnel::meaning {

namespace {

Shape commonShape(const Inference& inference, const std::vector<Port>& operands, bool areAlike) {
  Shape shape = inference.shape(operands[0]);
  for (const Port operand : std::span(operands).subspan(1))
    shape = (areAlike ? unify : broadcast)(shape, inference.shape(operand));
  return shape;
}

// For small tensors of integers. `calculate` gets the operands' items for one element of the
// result.
template <class Calculate>
void followValues(Inference& inference, const std::vector<Port>& operands, Calculate calculate) {
  const Dim count = inference.output().shape.elements();
  const auto hasValues = [&](Port operand) { return inference.type(operand).values.has_value(); };
  if (count < 1 || std::ranges::none_of(operands, hasValues)) return;
  std::vector<Dims> lists;
  for (const Port operand : operands) {
    std::optional<Dims> values = valuesOf(inference.type(operand));
    if (!values || (values->size() != 1 && std::ssize(*values) != count)) return;
    lists.push_back(*std::move(values));
  }
  Dims results(count);
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i] =
        calculate(transformed(lists, [&](const Dims& list) { return list[i % list.size()]; }));
  inference.setValues(std::move(results));
}

std::optional<Port> firstMisfit(const Graph& graph, const std::vector<Port>& operands,
                                bool areAlike) {
  const Shape& first = graph.typeOf(operands[0]).shape;
  for (const Port operand : operands) {
    const Shape& other = graph.typeOf(operand).shape;
    if (areAlike && !compatible(first, other)) return operand;
    for (int axis = -std::min(first.rank(), other.rank()); axis < 0; ++axis)
      if (differ(first[axis], other[axis]) && first[axis] != 1 && other[axis] != 1) return operand;
  }
  return std::nullopt;
}

Tensor powerOfIntegers(const Tensor& base, const Tensor& exponent) {
  const Tensor result = cpu::apply(Pointwise::Pow, base.cast(DType::Float64), exponent);
  const double largest = byteSize(base.dtype()) < 8 ? 0x1p31 : 0x1p53;
  if (std::ranges::any_of(result.toDoubles(),
                          [&](double value) { return !(std::abs(value) < largest); }))
    fail("a power is too large to be exact");
  return result;
}

int fractionBits(DType dtype) {
  if (dtype == DType::Float64) return 52;
  return dtype == DType::Float32 ? 23 : (dtype == DType::Float16 ? 10 : 7);
}

// A scale or a zero point, shaped to broadcast over x.
Tensor spreadOver(const Tensor& x, const Tensor& values, const Quantize& quantize) {
  if (values.size() == 1) return values.reshaped({});
  const int axis = checkedAxis(quantize.axis.value, x.rank());
  if (quantize.block <= 0) return along(values, axis, x.rank());
  Dims places = countingUp(0, x.dims()[axis]);
  for (Dim& place : places) place /= quantize.block;
  return take(values, checkedAxis(axis, values.rank()), places);
}

}  // namespace

void infer(const Elementwise& elementwise, Inference& inference) {
  inference.set(commonShape(inference, elementwise.operands, elementwise.areAlike));
  if (!shapes::canCalculate(elementwise.function) || elementwise.averages) return;
  followValues(inference, elementwise.operands,
               [&](const Dims& items) { return shapes::calculate(elementwise.function, items); });
}

Tensors run(const Elementwise& elementwise, const Execution& at) {
  const auto& [function, operands, coefficients, areAlike, averages] = elementwise;
  Tensor total = operands.size() > 2 || averages ? widened(at[operands[0]]) : at[operands[0]];
  if (isUnary(function)) return {cpu::apply(function, total, coefficients)};
  for (const Port next : std::span(operands).subspan(1))
    total = function == Pointwise::Pow && !isFloating(total.dtype())
                ? powerOfIntegers(total, at[next])
                : cpu::apply(function, total, at[next], coefficients);
  return {averages ? total / scalarLike(total, static_cast<double>(operands.size())) : total};
}

std::optional<Port> misfit(const Elementwise& elementwise, const Graph& graph) {
  return firstMisfit(graph, elementwise.operands, elementwise.areAlike);
}

Tensors run(const Clip& clip, const Execution& at) {
  Tensor x = at[clip.x];
  if (clip.low.number() == 0 && clip.high.number() == 6) return {cpu::apply(Pointwise::Relu6, x)};
  if (clip.low) x = cpu::apply(Pointwise::Maximum, x, at[clip.low].reshaped({}));
  return {clip.high ? cpu::apply(Pointwise::Minimum, x, at[clip.high].reshaped({})) : x};
}

void infer(const Select& select, Inference& inference) {
  std::vector<Port> operands{select.a, select.b};
  if (!select.alongBatch || inference.shape(select.condition).rank() > 1)
    operands.push_back(select.condition);
  inference.set(commonShape(inference, operands, select.alongBatch));
  if (operands.size() == 3 && inference.type(select.condition).values)
    followValues(inference, operands, [](const Dims& items) {
      return isKnown(items[2]) ? items[items[2] != 0 ? 0 : 1] : kUnknown;
    });
}

Tensors run(const Select& select, const Execution& at) {
  const Tensor& condition = at[select.condition];
  const bool isVector = select.alongBatch && condition.rank() == 1;
  return {cpu::select(isVector ? along(condition, 0, at[select.a].rank()) : condition, at[select.a],
                      at[select.b])};
}

std::optional<Port> misfit(const Select& select, const Graph& graph) {
  if (select.alongBatch) return std::nullopt;
  return firstMisfit(graph, {select.condition, select.a, select.b}, /*areAlike=*/false);
}

void infer(const Cast& cast, Inference& inference) {
  inference.output().dtype = cast.to;
  inference.set(inference.shape(cast.x));
  std::optional<Dims> values = inference.type(cast.x).values;
  if (!values) return;
  for (Dim& value : *values)
    if (cast.to == DType::Bool) value = isKnown(value) ? Dim{value != 0} : kUnknown;
  inference.setValues(std::move(values));
}

Tensors run(const Cast& cast, const Execution& at) {
  const Tensor& x = at[cast.x];
  if (!isNumeric(cast.to)) fail("its kernel does not give {}", toString(cast.to));
  if (!cast.truncates || !isFloating(x.dtype()) || !isFloating(cast.to) ||
      byteSize(cast.to) >= byteSize(x.dtype()))
    return {x.cast(cast.to)};
  Tensor cut = View(x.cast(DType::Float64)).copy();
  const std::uint64_t mask = ~std::uint64_t{0}
                             << (fractionBits(DType::Float64) - fractionBits(cast.to));
  for (double& value : std::span(cut.data<double>(), cut.size()))
    if (!std::isnan(value))
      value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & mask);
  return {cut.cast(cast.to)};
}

std::optional<ChannelEffect> effectOnChannels(const Cast& cast, const Graph& graph, int) {
  if (!isFloating(graph.typeOf(cast.x).dtype) || !isFloating(cast.to)) return std::nullopt;
  return ChannelEffect();
}

void infer(const Quantize& quantize, Inference& inference) {
  inference.output().dtype = quantize.to;
  inference.set(inference.shape(quantize.x));
}

Tensors run(const Quantize& quantize, const Execution& at) {
  const Tensor& x = at[quantize.x];
  const Tensor scale = spreadOver(x, at[quantize.scale], quantize);
  const Tensor zero =
      spreadOver(x, at[quantize.zeroPoint ? quantize.zeroPoint : Value::of(0)], quantize);
  if (quantize.reverses) return {(x.cast(DType::Int64) - zero).cast(DType::Float32) * scale};
  if (!isNumeric(quantize.to) || isFloating(quantize.to))
    fail("its kernel does not give {}", toString(quantize.to));
  return {(cpu::apply(Pointwise::Round, x.cast(DType::Float32) / scale) + zero).cast(quantize.to)};
}

void reorder(const Quantize& quantize, Reorderer& to) {
  const Shape scale =
      quantize.scale.tensor ? to.graph.typeOf(*quantize.scale.tensor).shape : Shape();
  if (quantize.block != 0 || !scale.hasRank() || scale.rank() > 1) to.refuse();
  if (scale.elements() != 1) to.map(quantize.axis);
}

}  // namespace grapnel::meaning
