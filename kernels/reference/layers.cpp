#include "kernels/reference/layers.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "kernels/cpu/strided_copy.h"
#include "kernels/error.h"
#include "kernels/reference/elementwise.h"
#include "kernels/reference/positions.h"
#include "kernels/view.h"

namespace grapnel::reference {
namespace {

using Index = std::int64_t;

// Images, as pixels with their channels at some stride.
struct Images {
  Images(const Dims& dims, const Window& window)
      : dims(dims),
        strides(cpu::stridesOf(dims)),
        firstSpatial(window.layout == Layout::ChannelsFirst ? 2 : 1) {
    if (dims.size() != window.strides.size() + 2)
      fail("its window does not fit the shape {}", toString(dims));
    const int axis = channelAxis(window.layout, static_cast<int>(dims.size()));
    channels = dims[axis];
    channelStride = strides[axis];
  }
  Dims dims;
  Dims strides;
  int firstSpatial;
  Index channels;
  Index channelStride;
};

// Calls visit(pixel of x, tap of the window, pixel of y) for each tap that lies within x.
template <class Visitor>
void slide(const Images& x, const Images& y, const Window& window, Visitor visit) {
  if (std::ranges::count(y.dims, 0) + std::ranges::count(x.dims, 0) > 0) return;
  const auto along = [&](auto& self, std::size_t i, Index from, Index tap, Index to) -> void {
    if (i == window.size.size()) return visit(from, tap, to);
    const std::size_t axis = x.firstSpatial + i;
    for (Index place = 0; place < y.dims[axis]; ++place) {
      for (Index k = 0; k < window.size[i]; ++k) {
        const Index source =
            place * window.strides[i] + k * window.dilations[i] - window.padBefore[i];
        if (source >= 0 && source < x.dims[axis])
          self(self, i + 1, from + source * x.strides[axis], tap * window.size[i] + k,
               to + place * y.strides[axis]);
      }
    }
  };
  for (Index image = 0; image < x.dims[0]; ++image)
    along(along, 0, image * x.strides[0], 0, image * y.strides[0]);
}

// Calls visit(element of x, of the filter, of y) for each product of a convolution.
template <class Visitor>
void forEachProduct(const Dims& input, const Dims& filter, const Dims& output, const Window& window,
                    Visitor visit) {
  const Images x(input, window);
  const Images y(output, window);
  if (filter.size() != input.size() || std::ranges::min(filter) < 1 || x.channels < 1 ||
      x.channels % filter.end()[-2] != 0 || filter.back() % (x.channels / filter.end()[-2]) != 0 ||
      output != window.outputDims(input, filter.back()))
    fail("a filter of shape {} does not lead from the shape {} to {}", toString(filter),
         toString(input), toString(output));
  const Index inputs = filter.end()[-2];
  const Index outputs = y.channels / (x.channels / inputs);
  slide(x, y, window, [&](Index from, Index tap, Index to) {
    for (Index in = 0; in < x.channels; ++in)
      for (Index out = in / inputs * outputs, end = out + outputs; out < end; ++out)
        visit(from + in * x.channelStride, (tap * inputs + in % inputs) * y.channels + out,
              to + out * y.channelStride);
  });
}

Tensor wide(const Tensor& tensor) { return tensor.cast(DType::Float64); }
Tensor zeros(const Dims& dims) { return Tensor::filled(DType::Float64, dims, 0); }

// Calls visit(element of x, element of y) for each value that a pool's window covers.
template <class Visitor>
void forEachPooled(const Dims& input, const Dims& output, const Window& window, Visitor visit) {
  const Images x(input, window);
  const Images y(output, window);
  slide(x, y, window, [&](Index from, Index, Index to) {
    for (Index channel = 0; channel < x.channels; ++channel)
      visit(from + channel * x.channelStride, to + channel * y.channelStride);
  });
}

// Divides each value by the number of those that its window covers.
Tensor perPooled(const Tensor& values, const Dims& input, const Window& window) {
  Tensor counts = zeros(values.dims());
  forEachPooled(input, values.dims(), window,
                [&](Index, Index to) { ++counts.data<double>()[to]; });
  return apply(Pointwise::Div, wide(values), counts, {}, DType::Float64);
}

// The matrices of an operand, each as rows × columns once it is transposed.
struct Matrices {
  Matrices(const Dims& dims, bool transposed)
      : batch(dims.begin(), dims.end() - 2),
        rows(dims.end()[transposed ? -1 : -2]),
        columns(dims.end()[transposed ? -2 : -1]),
        transposed(transposed) {}

  Index at(Index matrix, Index row, Index column) const {
    return matrix * rows * columns + (transposed ? column * rows + row : row * columns + column);
  }

  Dims batch;
  Index rows;
  Index columns;
  bool transposed;
};

template <class T>
Tensor productIn(DType dtype, const Tensor& a, const Matrices& left, const Tensor& b,
                 const Matrices& right) {
  const Dims batch = broadcastDims(left.batch, right.batch);
  Dims dims = batch;
  dims.insert(dims.end(), {left.rows, right.columns});
  const Tensor wideA = a.cast(dtype);
  const Tensor wideB = b.cast(dtype);
  Tensor y = Tensor::filled(dtype, dims, 0);
  forEachPosition(batch, [&](Index matrix, const Dims& position) {
    const Index ofA = indexAt(position, left.batch);
    const Index ofB = indexAt(position, right.batch);
    for (Index row = 0; row < left.rows; ++row)
      for (Index k = 0; k < left.columns; ++k)
        for (Index column = 0; column < right.columns; ++column)
          y.data<T>()[(matrix * left.rows + row) * right.columns + column] +=
              wideA.data<T>()[left.at(ofA, row, k)] * wideB.data<T>()[right.at(ofB, k, column)];
  });
  return y;
}

}  // namespace

Tensor convolution(const Tensor& x, const Tensor& filter, const Window& window) {
  Tensor y = zeros(window.outputDims(x.dims(), filter.dims().back()));
  forEachProduct(x.dims(), filter.dims(), y.dims(), window,
                 [&, a = wide(x), b = wide(filter)](Index from, Index weight, Index to) {
                   y.data<double>()[to] += a.data<double>()[from] * b.data<double>()[weight];
                 });
  return y;
}

Tensor convolutionInputGradient(const Dims& input, const Tensor& filter, const Tensor& dy,
                                const Window& window) {
  Tensor dx = zeros(input);
  forEachProduct(input, filter.dims(), dy.dims(), window,
                 [&, a = wide(dy), b = wide(filter)](Index from, Index weight, Index to) {
                   dx.data<double>()[from] += a.data<double>()[to] * b.data<double>()[weight];
                 });
  return dx;
}

Tensor convolutionFilterGradient(const Tensor& x, const Dims& filter, const Tensor& dy,
                                 const Window& window) {
  Tensor dFilter = zeros(filter);
  forEachProduct(x.dims(), filter, dy.dims(), window,
                 [&, a = wide(x), b = wide(dy)](Index from, Index weight, Index to) {
                   dFilter.data<double>()[weight] += a.data<double>()[from] * b.data<double>()[to];
                 });
  return dFilter;
}

Tensor pool(Pooling pooling, const Tensor& x, const Window& window) {
  const bool averages = pooling == Pooling::Average;
  const Dims output = window.outputDims(x.dims(), Images(x.dims(), window).channels);
  Tensor y = Tensor::filled(DType::Float64, output, averages ? 0 : -HUGE_VAL);
  forEachPooled(x.dims(), output, window, [&, values = wide(x)](Index from, Index to) {
    const double value = values.data<double>()[from];
    double& total = y.data<double>()[to];
    total = averages ? total + value : std::max(total, value);
  });
  return averages ? perPooled(y, x.dims(), window) : y;
}

Tensor poolGradient(Pooling pooling, const Tensor& x, const Tensor& dy, const Window& window) {
  Tensor dx = zeros(x.dims());
  if (pooling == Pooling::Average) {
    forEachPooled(x.dims(), dy.dims(), window,
                  [&, shares = perPooled(dy, x.dims(), window)](Index from, Index to) {
                    dx.data<double>()[from] += shares.data<double>()[to];
                  });
    return dx;
  }
  // The first of equal values takes the whole gradient.
  std::vector<Index> largest(dy.size(), -1);
  forEachPooled(x.dims(), dy.dims(), window, [&, values = x.toDoubles()](Index from, Index to) {
    if (largest[to] < 0 || values[from] > values[largest[to]]) largest[to] = from;
  });
  const std::vector<double> gradients = dy.toDoubles();
  for (Index to = 0; to < dy.size(); ++to)
    if (largest[to] >= 0) dx.data<double>()[largest[to]] += gradients[to];
  return dx;
}

Tensor multiply(const Tensor& a, bool transposeA, const Tensor& b, bool transposeB) {
  if (a.rank() < 2 || b.rank() < 2 ||
      a.dims().end()[transposeA ? -2 : -1] != b.dims().end()[transposeB ? -1 : -2])
    fail("matrices of the shapes {} and {} cannot be multiplied", toString(a.dims()),
         toString(b.dims()));
  const Matrices left(a.dims(), transposeA);
  const Matrices right(b.dims(), transposeB);
  // Unsigned integers wrap round to the same bits as signed ones.
  return (isFloating(a.dtype()) ? productIn<double>(DType::Float64, a, left, b, right)
                                : productIn<std::uint64_t>(DType::UInt64, a, left, b, right))
      .cast(a.dtype());
}

void checkProduct(const Tensor& a, bool transposeA, const Tensor& b, bool transposeB,
                  const Tensor& y) {
  constexpr Index kSamples = 4096;
  constexpr double kRounding = 1e-4;
  using Limits = std::numeric_limits<float>;
  const Matrices left(a.dims(), transposeA);
  const Matrices right(b.dims(), transposeB);
  std::mt19937_64 random(0);
  for (Index sample = 0; sample < std::min(kSamples, y.size()); ++sample) {
    Dims position;
    for (const Index size : y.dims()) position.push_back(static_cast<Index>(random() % size));
    const Dims batch(position.begin(), position.end() - 2);
    const Index ofA = indexAt(batch, left.batch);
    const Index ofB = indexAt(batch, right.batch);
    double sum = 0;
    double magnitude = 0;
    for (Index k = 0; k < left.columns; ++k) {
      const double term =
          static_cast<double>(a.data<float>()[left.at(ofA, position.end()[-2], k)]) *
          b.data<float>()[right.at(ofB, k, position.back())];
      sum += term;
      magnitude += std::abs(term);
    }
    const double got = y.data<float>()[indexAt(position, y.dims())];
    const bool agrees = std::abs(got - sum) <= kRounding * magnitude + Limits::min();
    if (magnitude <= Limits::max() && !agrees)
      fail("the fast kernel gives {} for an element of a matrix product that is {}", got, sum);
  }
}

}  // namespace grapnel::reference
