#include "kernels/reference/batch_norm.h"

#include <Eigen/Core>

namespace grapnel::reference {
namespace {

using Vector = Eigen::ArrayXd;

Vector toVector(const Tensor& tensor) {
  const Tensor wide = tensor.cast(DType::Float64);
  return Eigen::Map<const Vector>(wide.data<double>(), wide.size());
}

Tensor toTensor(const Vector& vector) {
  return Tensor::of(DType::Float64, {vector.size()},
                    {vector.data(), static_cast<std::size_t>(vector.size())});
}

// Calls visit(index, channel) for each element, but for the padding of a blocked tensor.
template <class Visitor>
void forEachElement(const Geometry& shape, Visitor visit) {
  std::int64_t index = 0;
  for (std::int64_t plane = 0; plane < shape.images * shape.groups; ++plane) {
    const std::int64_t first = plane % shape.groups * shape.width;
    for (std::int64_t row = 0; row < shape.length; row += shape.width)
      for (std::int64_t channel = first; channel < first + shape.width; ++channel, ++index)
        if (channel < shape.channels) visit(index, channel);
  }
}

template <class Term>
Vector sumByChannel(const Geometry& shape, Term term) {
  Vector sums = Vector::Zero(shape.channels);
  forEachElement(shape, [&](auto i, auto c) { sums[c] += term(i, c); });
  return sums;
}

}  // namespace

BatchNormResult run(const BatchNorm& problem) {
  const Geometry shape = geometryOf(problem);
  const auto count = static_cast<double>(shape.valuesPerChannel());
  const Vector x = toVector(problem.x);
  Vector mean = toVector(problem.mean);
  Vector variance = toVector(problem.variance);
  Vector newMean = mean;
  Vector newVariance = variance;
  if (problem.training) {
    const auto blend = [factor = problem.averageFactor](const Vector& running,
                                                        const Vector& batch) {
      return factor == 1 ? batch : Vector(factor * batch + (1.0 - factor) * running);
    };
    mean = sumByChannel(shape, [&](auto i, auto) { return x[i]; }) / count;
    variance =
        sumByChannel(shape, [&](auto i, auto c) { return (x[i] - mean[c]) * (x[i] - mean[c]); }) /
        count;
    newMean = blend(newMean, mean);
    newVariance = blend(newVariance, variance * count / std::max(count - 1, 1.0));
  }

  const Vector slope = toVector(problem.scale) / (variance + problem.epsilon).sqrt();
  const Vector offset = toVector(problem.offset);
  const Vector side = problem.side ? toVector(*problem.side) : Vector();
  Tensor y = Tensor::filled(DType::Float64, problem.x.dims(), 0);
  forEachElement(shape, [&](auto i, auto c) {
    const double value = (x[i] - mean[c]) * slope[c] + offset[c] + (problem.side ? side[i] : 0);
    y.data<double>()[i] = problem.relu && value < 0 ? 0 : value;
  });
  return {y, toTensor(newMean), toTensor(newVariance), toTensor(mean), toTensor(variance)};
}

BatchNormGradientResult run(const BatchNormGradient& problem) {
  const Geometry shape = geometryOf(problem);
  const auto count = static_cast<double>(shape.valuesPerChannel());
  const Vector x = toVector(problem.x);
  const Vector mean = toVector(problem.mean);
  const Vector scale = toVector(problem.scale);
  const Vector inverse = (toVector(problem.variance) + problem.epsilon).rsqrt();
  Vector dy = toVector(problem.dy);
  if (problem.y) dy = (toVector(*problem.y) > 0).select(dy, 0);

  const auto normalized = [&](auto i, auto c) { return (x[i] - mean[c]) * inverse[c]; };
  const Vector dOffset = sumByChannel(shape, [&](auto i, auto) { return dy[i]; });
  const Vector dScale =
      sumByChannel(shape, [&](auto i, auto c) { return dy[i] * normalized(i, c); });
  Tensor dx = Tensor::filled(DType::Float64, problem.x.dims(), 0);
  forEachElement(shape, [&](auto i, auto c) {
    const double throughStatistics =
        problem.training ? (dOffset[c] + normalized(i, c) * dScale[c]) / count : 0;
    dx.data<double>()[i] = scale[c] * inverse[c] * (dy[i] - throughStatistics);
  });
  return {dx, toTensor(dScale), toTensor(dOffset),
          problem.withSide ? std::optional(toTensor(dy).reshaped(problem.x.dims())) : std::nullopt};
}

}  // namespace grapnel::reference
