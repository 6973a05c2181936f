#include "kernels/cpu/elementwise.h"

#include <Eigen/Core>

#include <algorithm>

#include "kernels/cpu/strided_copy.h"
#include "kernels/error.h"

namespace grapnel::cpu {
namespace {

template <class T>
auto arrayOf(Tensor& tensor) {
  return Eigen::Map<Eigen::Array<T, Eigen::Dynamic, 1>>(tensor.data<T>(), tensor.size());
}

DType workingType(DType dtype) {
  return isFloating(dtype) && dtype != DType::Float64 ? DType::Float32 : DType::Float64;
}

Dims withRank(Dims dims, std::size_t rank) {
  dims.insert(dims.begin(), rank - dims.size(), 1);
  return dims;
}

Dims broadcastDims(const Tensor& a, const Tensor& b) {
  const std::size_t rank = std::max(a.rank(), b.rank());
  Dims dims = withRank(a.dims(), rank);
  const Dims other = withRank(b.dims(), rank);
  for (std::size_t i = 0; i < rank; ++i) {
    if (dims[i] == 1) dims[i] = other[i];
    if (other[i] != 1 && other[i] != dims[i])
      fail("the shapes {} and {} do not broadcast", toString(a.dims()), toString(b.dims()));
  }
  return dims;
}

Tensor broadcastTo(const Tensor& tensor, const Dims& dims) {
  if (tensor.dims() == dims) return tensor;
  const Dims own = withRank(tensor.dims(), dims.size());
  Dims strides = stridesOf(own);
  for (std::size_t i = 0; i < dims.size(); ++i)
    if (own[i] == 1) strides[i] = 0;
  Tensor result(tensor.dtype(), dims);
  copyStrided(dims, byteSize(tensor.dtype()), {tensor.data(), strides},
              {result.data(), stridesOf(dims)});
  return result;
}

template <class T>
void compute(Unary op, Tensor input, Tensor& result) {
  const auto x = arrayOf<T>(input);
  auto y = arrayOf<T>(result);
  switch (op) {
    case Unary::Relu: y = (x < 0).select(0, x); break;
    case Unary::Relu6: y = (x < 0).select(0, (x > 6).select(6, x)); break;
    case Unary::Rsqrt: y = x.sqrt().inverse(); break;
    case Unary::Sigmoid: y = x.logistic(); break;
    case Unary::Tanh: y = x.tanh(); break;
  }
}

template <class T>
void compute(Binary op, Tensor left, Tensor right, Tensor& result) {
  const auto a = arrayOf<T>(left);
  const auto b = arrayOf<T>(right);
  auto y = arrayOf<T>(result);
  switch (op) {
    case Binary::Add: y = a + b; break;
    case Binary::Subtract: y = a - b; break;
    case Binary::Multiply: y = a * b; break;
  }
}

template <class Op, class... Operands>
Tensor computeAs(DType dtype, const Dims& dims, Op op, const Operands&... operands) {
  Tensor result(workingType(dtype), dims);
  if (result.dtype() == DType::Float32) {
    compute<float>(op, broadcastTo(operands.cast(result.dtype()), dims)..., result);
  } else {
    compute<double>(op, broadcastTo(operands.cast(result.dtype()), dims)..., result);
  }
  return result.cast(dtype);
}

}  // namespace

Tensor apply(Unary op, const Tensor& x) { return computeAs(x.dtype(), x.dims(), op, x); }

Tensor apply(Binary op, const Tensor& a, const Tensor& b) {
  return computeAs(a.dtype(), broadcastDims(a, b), op, a, b);
}

}  // namespace grapnel::cpu
