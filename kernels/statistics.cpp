#include "kernels/statistics.h"

#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/arrays.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/reduce.h"
#include "kernels/error.h"
#include "kernels/view.h"

namespace grapnel {

Tensor logSoftmax(const Tensor& logits, int first, int last) {
  using cpu::Reduction;
  if (logits.size() == 0) return logits;
  const Tensor x = logits.cast(logits.dtype() == DType::Float64 ? DType::Float64 : DType::Float32);
  const Dims axes = countingUp(first, last);
  const Tensor shifted = x - cpu::reduce(Reduction::Max, x, axes);
  return shifted -
         cpu::apply(Pointwise::Log,
                    cpu::reduce(Reduction::Sum, cpu::apply(Pointwise::Exp, shifted), axes));
}

Tensor logSumExp(const Tensor& x, const Dims& axes) {
  const Tensor top = cpu::reduce(cpu::Reduction::Max, x, axes);
  const Tensor isFinite = cpu::apply(Pointwise::IsFinite, top);
  const Tensor shift = cpu::select(isFinite, top, scalarLike(x, 0));
  const Tensor sum = cpu::reduce(cpu::Reduction::Sum, cpu::apply(Pointwise::Exp, x - shift), axes);
  return cpu::select(isFinite, cpu::apply(Pointwise::Log, sum) + shift, top);
}

Tensor scan(const Tensor& x, std::int64_t axis, const Scan& how) {
  Dims slice = x.dims();
  const std::int64_t length = std::exchange(slice[checkedAxis(axis, x.rank())], 1);
  const Tensor y(x.dtype(), x.dims());
  Tensor total = Tensor::filled(x.dtype(), slice, how.function == Pointwise::Add ? 0 : 1);
  for (std::int64_t step = 0; step < length && x.size() > 0; ++step) {
    const std::int64_t at = how.reverse ? length - 1 - step : step;
    const Tensor before =
        std::exchange(total, cpu::apply(how.function, total, View(x).narrow(axis, at, 1).copy()));
    View(y).narrow(axis, at, 1).assign(how.exclusive ? before : total);
  }
  return y;
}

Standardized standardize(const Tensor& x, const Dims& axes, double epsilon, Centering centering) {
  const auto meanOf = [&](const Tensor& y) { return cpu::reduce(cpu::Reduction::Mean, y, axes); };
  const Tensor mean = centering == Centering::Mean ? meanOf(x) : scalarLike(x, 0);
  const Tensor centered = x - mean;
  const Tensor variance = meanOf(cpu::apply(Pointwise::Square, centered));
  const Tensor inverse = cpu::apply(Pointwise::Rsqrt, variance + epsilon);
  return {centered * inverse, mean, variance, inverse};
}

Tensor normalize(const Tensor& images, const LocalResponse& response) {
  const auto [radius, bias, alpha, beta] = response;
  if (images.rank() != 4 || radius < 0) fail("it takes 4 dimensions and a radius of 0 or more");
  const Tensor x = images.cast(DType::Float32);
  const std::int64_t channels = x.dims()[3];
  Tensor y(DType::Float32, x.dims());
  for (std::int64_t i = 0; i < x.size(); ++i) {
    const float* centre = x.data<float>() + i;
    const float* first = centre - std::min(radius, i % channels);
    const float* last = centre + std::min(radius, channels - 1 - i % channels);
    y.data<float>()[i] =
        *centre * std::pow(bias + alpha * std::inner_product(first, last + 1, first, 0.0F), -beta);
  }
  return y;
}

}  // namespace grapnel
