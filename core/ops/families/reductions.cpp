// Work along some dimensions: reductions, running sums, softmax and norms.
#include <algorithm>

#include "core/ops/families.h"
#include "core/ops/formulas.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/softmax.h"
#include "kernels/norm_operands.h"
#include "kernels/on_device.h"
#include "kernels/transpose.h"
#include "kernels/view.h"

namespace grapnel::meaning {

namespace {

Tensor byChannel(const Tensor& y, const Tensor& scale, const Tensor& offset, int axis) {
  return y * along(scale, axis, y.rank()) + along(offset, axis, y.rank());
}

Tensor asFloats(const Tensor& vector) {
  return vector.cast(DType::Float32).reshaped({vector.size()});
}

// Its further results are the running mean and variance.
Tensors train(const Norm& norm, const Tensor& scale, const Tensor& offset, const Execution& at) {
  const Tensor x = widened(at[norm.x]);
  Dims axes = countingUp(0, x.rank());
  std::erase(axes, norm.axis);
  const Standardized batch = standardize(x, axes, norm.epsilon);
  const auto running = [&](Port before, const Tensor& now) {
    return now.reshaped({now.size()}) * (1 - norm.momentum) +
           at[before].cast(x.dtype()) * norm.momentum;
  };
  return {byChannel(batch.y, scale, offset, norm.axis), running(norm.mean, batch.mean),
          running(norm.variance, batch.variance)};
}

}  // namespace

Pointwise functionOf(cpu::Reduction reduction) {
  using enum Pointwise;
  static constexpr Pointwise kByReduction[] = {Add, Add, Mul, Maximum, Minimum};
  return kByReduction[static_cast<int>(reduction)];
}

void infer(const Reduce& reduce, Inference& inference) {
  inference.set(shapes::reduced(inference.shape(reduce.x), reduce.axes.known(), reduce.keepsDims));
  const std::optional<Dims>& values = inference.type(reduce.x).values;
  if (values && !values->empty() && !reduce.before && !reduce.after &&
      reduce.reduction != cpu::Reduction::Mean)
    inference.setValues(Dims{shapes::calculate(functionOf(reduce.reduction), *values)});
}

Tensors run(const Reduce& reduce, const Execution& at) {
  const Dims axes = at[reduce.axes];
  const Dims dims = at.resultDims();
  Tensor y = at[reduce.x];
  // Of no truths, the largest is false and the smallest true.
  if (y.dtype() == DType::Bool && y.size() == 0)
    return {Tensor::filled(y.dtype(), dims, reduce.reduction == cpu::Reduction::Min ? 1 : 0)};
  if (reduce.before || reduce.after) y = y.cast(DType::Float64);
  if (reduce.before == Pointwise::Exp) return {logSumExp(y, axes).reshaped(dims)};
  if (reduce.before) y = cpu::apply(*reduce.before, y);
  if (!axes.empty()) y = cpu::reduce(reduce.reduction, y, axes);
  return {(reduce.after ? cpu::apply(*reduce.after, y) : y).reshaped(dims)};
}

std::optional<ChannelEffect> effectOnChannels(const Reduce& reduce, const Graph& graph, int axis) {
  const std::optional<Dims> axes = reduce.axes.known();
  const bool picksLargest = reduce.reduction == cpu::Reduction::Max;
  const auto isChannels = [&](Dim other) {
    return graph.typeOf(reduce.x).shape.resolveAxis(other) == axis;
  };
  if (!axes || !reduce.keepsDims || (!picksLargest && reduce.reduction != cpu::Reduction::Mean) ||
      std::ranges::any_of(*axes, isChannels))
    return std::nullopt;
  return ChannelEffect{.picksLargest = picksLargest};
}

void infer(const ArgExtreme& extreme, Inference& inference) {
  const Shape& x = inference.shape(extreme.x);
  inference.set(isKnown(extreme.axis.value)
                    ? shapes::reduced(x, Dims{extreme.axis.value}, extreme.keepsDims)
                    : Shape::ofRank(x.rank() - (extreme.keepsDims ? 0 : 1)));
}

Tensors run(const ArgExtreme& extreme, const Execution& at) {
  const Tensor& x = at[extreme.x];
  const int axis = checkedAxis(extreme.axis.value, x.rank());
  const Tensor places =
      cpu::positionOfExtreme(extreme.takesLast ? reversed(x, {axis}) : x, axis, extreme.largest);
  return {(extreme.takesLast ? -places + static_cast<double>(x.dims()[axis] - 1) : places)
              .reshaped(at.resultDims())};
}

Tensors run(const Cumulate& cumulate, const Execution& at) {
  return {scan(widened(at[cumulate.x]), cumulate.axis.value, cumulate.scan)};
}

void infer(const TopK& top, Inference& inference) {
  inference.setAll(inference.shape(top.x).with(top.along, top.k.single()));
}

Tensors run(const TopK& top, const Execution& at) {
  const Tensor& x = at[top.x];
  Dims order = countingUp(0, x.rank());
  std::swap(order.at(checkedAxis(top.along, x.rank())), order.back());
  const auto [values, places] = topK(transpose(x, order), top.k.single(), top.largest);
  return {transpose(values, order), transpose(places, order)};
}

void infer(const Segments& segments, Inference& inference) {
  inference.set(shapes::joined(
      {segments.count.single()},
      shapes::part(inference.shape(segments.x), inference.shape(segments.places).rank())));
}

Tensors run(const Segments& segments, const Execution& at) {
  return {combineRows(at[segments.x], integersIn(at[segments.places]), at.resultDims(),
                      segments.reduction)};
}

void infer(const Suppress& suppress, Inference& inference) {
  inference.set({suppress.most.single()});
  inference.set(1, Shape::scalar());
}

Tensors run(const Suppress& suppress, const Execution& at) {
  const auto number = [&](Port scalar) { return at[scalar].reshaped({}).toDoubles()[0]; };
  const Dim most = at.resultDims()[0];
  Dims taken = suppressBoxes(at[suppress.boxes], at[suppress.scores], most,
                             number(suppress.overlap), number(suppress.threshold));
  const Tensor count = tensorOf({std::ssize(taken)}, {});
  taken.resize(most);
  return {tensorOf(taken, {most}).cast(DType::Int32), count.cast(DType::Int32)};
}

Tensors run(const Softmax& softmax, const Execution& at) {
  const Tensor& x = at[softmax.x];
  const int axis = checkedAxis(softmax.axis.value, x.rank());
  if (softmax.gives == Softmax::Gives::Winner)
    return evaluateFormula(at, [&](Composer& to) {
      const int last = softmax.spansRest ? x.rank() : axis + 1;
      const Term rows = to.regrouped(softmax.x, axis, last, {to.sizeOf(softmax.x, axis, last)});
      return Ports{to.inShapeOf(firstLargest(to, rows, axis), softmax.x)};
    });
  return {(softmax.gives == Softmax::Gives::Shares ? cpu::softmax : logSoftmax)(
      softmax.factor == 1 ? x : x * softmax.factor, axis, softmax.spansRest ? x.rank() : axis + 1)};
}

void reorder(const Softmax& softmax, Reorderer& to) {
  if (!softmax.spansRest) return to.map(softmax.axis);
  // Among equals the first wins, so there the order matters too.
  if (!std::ranges::is_sorted(to.keepTail(softmax.axis.value)) &&
      softmax.gives == Softmax::Gives::Winner)
    to.refuse();
}

Tensors run(const Norm& norm, const Execution& at) {
  const Tensor& x = at[norm.x];
  if (x.rank() <= norm.axis || x.dtype() == DType::Float64 || at[norm.mean].rank() != 1)
    fail("its kernel does not take {} of shape {}", toString(x.dtype()), toString(x.dims()));
  const auto vector = [&](std::optional<Port> port, double otherwise) {
    return port ? at[*port].cast(DType::Float32)
                : Tensor::filled(DType::Float32, {x.dims()[norm.axis]}, otherwise);
  };
  if (norm.training) return train(norm, vector(norm.scale, 1), vector(norm.offset, 0), at);
  const Dim outer = elementsBetween(x, 0, norm.axis);
  const Dim channels = x.dims()[norm.axis];
  const Dim inner = elementsBetween(x, norm.axis + 1, x.rank());
  const bool isLast = norm.axis == x.rank() - 1;
  const BatchNorm problem{
      {.x = x.reshaped(isLast ? Dims{outer, 1, 1, channels} : Dims{outer, channels, inner, 1}),
       .scale = vector(norm.scale, 1),
       .mean = vector(norm.mean, 0),
       .variance = vector(norm.variance, 1),
       .layout = isLast ? Layout::ChannelsLast : Layout::ChannelsFirst,
       .epsilon = static_cast<float>(norm.epsilon)},
      vector(norm.offset, 0)};
  return {solve(problem, at.call.device).y.reshaped(x.dims())};
}

// In training, the mean and the variance may be empty.
std::optional<Port> misfit(const Norm& norm, const Graph& graph) {
  for (const std::optional<Port> vector : {norm.scale, norm.offset, {norm.mean}, {norm.variance}})
    if (const Dim length = vector ? graph.typeOf(*vector).shape[0] : 0;
        length != 0 && differ(length, graph.typeOf(norm.x).shape[norm.axis]))
      return vector;
  return std::nullopt;
}

void infer(const LayerNorm& norm, Inference& inference) {
  const Shape& x = inference.shape(norm.x);
  if (const auto axis = x.resolveAxis(norm.axis.value))
    inference.setAll(shapes::reduced(x, countingUp(*axis, x.rank()), /*keepsDims=*/true));
  inference.set(x);
  for (int port = 1; port < inference.outputCount(); ++port)
    inference.output(port).dtype = norm.statistics;
}

Tensors run(const LayerNorm& norm, const Execution& at) {
  const Tensor& given = at[norm.x];
  const int axis = checkedAxis(norm.axis.value, given.rank());
  const Dims row(given.dims().begin() + axis, given.dims().end());
  const auto fillsRow = [&](Port vector) { return at[vector].dims() == row; };
  if (isNormData(given.dtype()) && given.size() > 0 && at.call.node.outputs.size() == 1 &&
      fillsRow(norm.scale) && fillsRow(norm.offset.value_or(norm.scale))) {
    const Dim length = product(row);
    const SampleNorm problem{.x = given.reshaped({given.size() / length, length}),
                             .centering = norm.centering,
                             .scale = asFloats(at[norm.scale]),
                             .offset = norm.offset ? asFloats(at[*norm.offset])
                                                   : Tensor::filled(DType::Float32, {length}, 0),
                             .epsilon = static_cast<float>(norm.epsilon)};
    return {solve(problem, at.call.device).y.reshaped(given.dims())};
  }
  const Standardized rows =
      standardize(widened(given), countingUp(axis, given.rank()), norm.epsilon, norm.centering);
  const Tensor y = rows.y * at[norm.scale];
  return {norm.offset ? y + at[*norm.offset] : y, rows.mean, rows.inverseDeviation};
}

void reorder(const LayerNorm& norm, Reorderer& to) {
  const Dims tail = to.keepTail(norm.axis.value);
  if (!std::ranges::is_sorted(tail) || to.node.outputs.size() > 1) to.refuse();
  for (const Port vector : {norm.scale, norm.offset.value_or(norm.scale)})
    to.needRankOfAtMost(vector, static_cast<int>(tail.size()));
}

Tensors run(const GroupNorm& norm, const Execution& at) {
  const Tensor& x = at[norm.x];
  const Dim channels = Shape(x.dims())[channelAxis(norm.layout, x.rank())];
  const Dim groups = norm.groups.value_or(channels);
  if (x.rank() < 2 || groups < 1 || channels % groups != 0 || at[norm.scale].size() != channels)
    fail("its scale does not fit the shape {}", toString(x.dims()));
  if (isNormData(x.dtype()) || norm.layout != Layout::ChannelsFirst)
    return {solve(SampleNorm{x, norm.layout, groups, Centering::Mean, asFloats(at[norm.scale]),
                             asFloats(at[norm.offset]), static_cast<float>(norm.epsilon)},
                  at.call.device)
                .y};
  const Tensor grouped =
      x.reshaped({x.dims()[0], groups, elementsBetween(x, 1, x.rank()) / groups});
  return {byChannel(standardize(grouped, {2}, norm.epsilon).y.reshaped(x.dims()), at[norm.scale],
                    at[norm.offset], 1)};
}

Tensors run(const ResponseNorm& norm, const Execution& at) {
  return {normalize(at[norm.x], norm.response)};
}

}  // namespace grapnel::meaning
