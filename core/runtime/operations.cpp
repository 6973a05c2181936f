#include "core/runtime/operations.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "core/graph/op_reader.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/reduce.h"
#include "kernels/error.h"
#include "kernels/reference/layers.h"
#include "kernels/transpose.h"
#include "kernels/view.h"

namespace grapnel {

namespace {

using cpu::apply;
using cpu::Reduction;

// A tensor with a letter for each dimension.
struct Term {
  Tensor value;
  std::string letters;

  bool has(char letter) const { return letters.find(letter) != std::string::npos; }
  Dims sizesOf(std::string_view part) const {
    Dims sizes;
    for (const char letter : part) sizes.push_back(value.dims()[letters.find(letter)]);
    return sizes;
  }
  Tensor inOrder(std::string_view order) const {
    Dims permutation;
    for (const char letter : order) permutation.push_back(static_cast<Dim>(letters.find(letter)));
    return transpose(value, permutation);
  }
};

Term withoutRepeats(Term term) {
  for (std::size_t first = 0; first < term.letters.size();) {
    const std::size_t second = term.letters.find(term.letters[first], first + 1);
    if (second == std::string::npos) {
      ++first;
      continue;
    }
    const Dim size = term.value.dims()[first];
    if (term.value.dims()[second] != size)
      fail("a diagonal runs through dimensions of different sizes");
    Dims order(term.letters.size());
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin() + first + 1, order.begin() + second, order.begin() + second + 1);
    Dims dims = permuted(term.value.dims(), order);
    dims.erase(dims.begin() + first);
    dims[first] = size * size;
    term.value =
        View(transpose(term.value, order).reshaped(dims)).narrow(first, 0, size, size + 1).copy();
    term.letters.erase(second, 1);
  }
  return term;
}

Term summedExcept(const Term& term, const std::string& needed) {
  std::string left;
  Dims axes;
  for (Dim axis = 0; const char letter : term.letters) {
    needed.find(letter) == std::string::npos ? axes.push_back(axis) : left.push_back(letter);
    ++axis;
  }
  return axes.empty()
             ? term
             : Term{cpu::reduce(Reduction::Sum, term.value, axes).reshaped(term.sizesOf(left)),
                    left};
}

// As a batch of matrix products. What either has alone is needed later.
Term productOf(const Term& a, const Term& b, const std::string& needed) {
  std::string batch;
  std::string rows;
  std::string inner;
  std::string columns;
  for (const char letter : a.letters)
    (b.has(letter) ? (needed.find(letter) == std::string::npos ? inner : batch) : rows) += letter;
  std::ranges::copy_if(b.letters, std::back_inserter(columns),
                       [&](char letter) { return !a.has(letter); });
  const auto matrices = [&](const Term& term, const std::string& down, const std::string& across) {
    Dims dims = term.sizesOf(batch);
    dims.insert(dims.end(), {product(term.sizesOf(down)), product(term.sizesOf(across))});
    return term.inOrder(batch + down + across).reshaped(dims);
  };
  const Tensor y =
      multiplyMatrices(matrices(a, rows, inner), false, matrices(b, inner, columns), false);
  Dims dims(y.dims().begin(), y.dims().end() - 2);
  for (const Dims& part : {a.sizesOf(rows), b.sizesOf(columns)})
    dims.insert(dims.end(), part.begin(), part.end());
  return {y.reshaped(dims), batch + rows + columns};
}

// In the type itself: the rounding of float32 decides how many values there are.
template <class T>
Tensors rangeIn(const Invocation& call, DType dtype) {
  const auto operand = [&](int input) {
    return *call.inputs[input].cast(dtype).reshaped({}).data<T>();
  };
  const T start = operand(0);
  const T limit = operand(1);
  const T delta = operand(2);
  double count = 0;
  if constexpr (std::is_integral_v<T>) {
    count = static_cast<double>(delta > 0 ? ceilDivide(subtract(limit, start), delta)
                                          : ceilDivide(subtract(start, limit), subtract(0, delta)));
  } else {
    count = std::ceil((limit - start) / delta);
  }
  if (delta == 0 || std::isnan(count) || count > 0x1p40)
    fail("its step does not lead from its start to its limit");
  Tensor values(dtype, {static_cast<Dim>(std::max(count, 0.0))});
  for (Dim i = 0; i < values.size(); ++i) values.data<T>()[i] = start + static_cast<T>(i) * delta;
  return {values};
}

}  // namespace

Tensor join(std::span<const Tensor> parts, int axis) {
  Dims dims = parts[0].dims();
  dims[axis] = 0;
  for (const Tensor& part : parts) dims[axis] = add(dims[axis], Shape(part.dims())[axis]);
  Tensor whole(parts[0].dtype(), dims);
  for (Dim start = 0; const Tensor& part : parts) {
    View(whole).narrow(axis, start, part.dims()[axis]).assign(part.cast(whole.dtype()));
    start += part.dims()[axis];
  }
  return whole;
}

Tensor along(const Tensor& vector, int axis, int rank) {
  Dims dims(rank, 1);
  dims[checkedAxis(axis, rank)] = vector.size();
  return vector.reshaped(dims);
}

Tensor gelu(const Tensor& x, bool throughTanh) {
  constexpr double kCubic = 0.044715;
  const auto times = [&](const Tensor& y, double factor) {
    return apply("Mul", y, scalarLike(x, factor));
  };
  const Tensor step =
      throughTanh
          ? apply("Tanh", times(apply("Add", x, times(apply("Mul", apply("Square", x), x), kCubic)),
                                std::sqrt(2 / std::numbers::pi)))
          : apply("Erf", times(x, 1 / std::numbers::sqrt2));
  return apply("Mul", times(x, 0.5), apply("Add", step, scalarLike(x, 1)));
}

Tensor logSoftmaxOf(const Tensor& logits) {
  const Tensor x = logits.cast(logits.dtype() == DType::Float64 ? DType::Float64 : DType::Float32);
  const Tensor shifted = apply("Sub", x, cpu::reduce(Reduction::Max, x, {-1}));
  return apply("Sub", shifted,
               apply("Log", cpu::reduce(Reduction::Sum, apply("Exp", shifted), {-1})));
}

Tensor accumulate(const Tensor& x, int axis, bool adds, bool exclusive, bool reverse) {
  const Dim length = x.dims()[axis];
  const Tensor y(x.dtype(), x.dims());
  Tensor total = Tensor::filled(x.dtype(), Shape(x.dims()).with(axis, 1).dims(), adds ? 0 : 1);
  for (Dim step = 0; step < length && x.size() > 0; ++step) {
    const Dim at = reverse ? length - 1 - step : step;
    const Tensor before = std::exchange(
        total, apply(adds ? "Add" : "Mul", total, View(x).narrow(axis, at, 1).copy()));
    View(y).narrow(axis, at, 1).assign(exclusive ? before : total);
  }
  return y;
}

Tensor hitsOfOneHot(const Invocation& call, const Tensor& indices, Dim newAxis) {
  const Dims dims = call.outputDims();
  const int axis = checkedAxis(newAxis, static_cast<int>(dims.size()));
  Tensor classes(DType::Int64, Shape(Dims(dims.size(), 1)).with(axis, dims[axis]).dims());
  std::iota(classes.data<Dim>(), classes.data<Dim>() + classes.size(), 0);
  return cpu::apply("Equal", classes, indices.reshaped(Shape(dims).with(axis, 1).dims()));
}

Tensor transposeOn(Device device, const Tensor& from, const Dims& permutation) {
  const bool valid = std::ssize(permutation) == from.rank() && isPermutation(permutation);
  const auto batch = valid ? asMatrixBatch(from.dims(), permutation) : std::nullopt;
  const std::size_t size = byteSize(from.dtype());
  if (device == Device::Cpu || !batch || (size != 2 && size != 4))
    return transpose(from, permutation);
  Tensor to(from.dtype(), permuted(from.dims(), permutation));
  const cuda::Job job = cuda::prepareTranspose(from, *batch, to);
  job.run(1);
  job.download();
  return to;
}

bool suitsOneDnn(const Tensor& x) { return isFloating(x.dtype()) && x.dtype() != DType::Float64; }

Tensor multiplyMatrices(const Tensor& a, bool transposeA, const Tensor& b, bool transposeB) {
  return (suitsOneDnn(a) ? onednn::multiply : reference::multiply)(a, transposeA, b, transposeB);
}

Equation equationOf(const Invocation& call) {
  std::vector<Shape> shapes;
  for (const Tensor& operand : call.inputs) shapes.emplace_back(operand.dims());
  const std::string text = call.node.reader().equation(call.node);
  const std::optional<Equation> equation = Equation::parse(text, shapes);
  if (!equation) fail("{} does not fit its operands", text);
  return *equation;
}

Tensor contract(const Equation& equation, Tensors operands) {
  const auto neededAfter = [&](std::size_t operand) {
    return std::accumulate(equation.operands.begin() + operand + 1, equation.operands.end(),
                           equation.result);
  };
  Term total = summedExcept(withoutRepeats({operands[0], equation.operands[0]}), neededAfter(0));
  for (std::size_t i = 1; i < operands.size(); ++i)
    total = productOf(total,
                      summedExcept(withoutRepeats({operands[i], equation.operands[i]}),
                                   total.letters + neededAfter(i)),
                      neededAfter(i));
  return total.inOrder(equation.result);
}

Tensors range(const Invocation& call) {
  const DType dtype = call.inputs[0].dtype();
  if (!isFloating(dtype)) return rangeIn<Dim>(call, DType::Int64);
  return dtype == DType::Float64 ? rangeIn<double>(call, dtype)
                                 : rangeIn<float>(call, DType::Float32);
}

Tensors parametricRelu(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  return {cpu::select(apply("Less", x, scalarLike(x, 0)), apply("Mul", x, call.inputs[1]), x)};
}

Tensors joinAlongAxis(const Invocation& call) {
  if (call.inputs.empty()) fail("it has nothing to join");
  const auto [graph, node] = call.sketch();
  const std::optional<Dims> axes = node.reader().axes(graph, node).values;
  if (!axes || axes->size() != 1)
    fail("its axis does not fit the shape {}", toString(call.inputs[0].dims()));
  return {join(call.inputs, checkedAxis(axes->front(), call.inputs[0].rank()))};
}

Tensors tile(const Invocation& call) {
  const Dims result = call.outputDims();
  const Dims counts = call.integers(1);
  if (std::ssize(counts) != call.inputs[0].rank())
    fail("its {} counts do not fit the shape {}", counts.size(), toString(call.inputs[0].dims()));
  Dims once;
  Dims repeated;
  for (int axis = 0; axis < call.inputs[0].rank(); ++axis) {
    once.insert(once.end(), {1, call.inputs[0].dims()[axis]});
    repeated.insert(repeated.end(), {counts[axis], once.back()});
  }
  return {View(call.inputs[0].reshaped(once)).broadcastTo(repeated).copy().reshaped(result)};
}

}  // namespace grapnel
