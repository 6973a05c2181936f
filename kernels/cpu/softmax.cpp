#include "kernels/cpu/softmax.h"

#include "kernels/arrays.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/tuning.h"
#include "kernels/cpu/vector_rows.h"
#include "kernels/reference/switch.h"
#include "kernels/statistics.h"
#include "kernels/transpose.h"

namespace grapnel::cpu {

Tensor softmax(const Tensor& logits, int first, int last) {
  if (ReferenceKernels::inUse() || logits.dtype() == DType::Float64 || logits.size() == 0)
    return apply(Pointwise::Exp, logSoftmax(logits, first, last));
  const std::int64_t length = elementsBetween(logits, first, last);
  const std::int64_t inner = elementsBetween(logits, last, logits.rank());
  const auto turned = [&](const Tensor& x) { return inner == 1 ? x : transpose(x, {0, 2, 1}); };
  const Tensor rows = turned(
      logits.cast(DType::Float32).reshaped({elementsBetween(logits, 0, first), length, inner}));
  Tensor y(DType::Float32, rows.dims());
#pragma omp parallel for schedule(static) if (y.size() > tuning.resultsPerThread / 4)
  for (std::int64_t at = 0; at < y.size(); at += length)
    softmaxOfRow(rows.data<float>() + at, length, y.data<float>() + at);
  return turned(y).reshaped(logits.dims());
}

}  // namespace grapnel::cpu
