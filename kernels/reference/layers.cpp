#include "kernels/reference/layers.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/strided_copy.h"
#include "kernels/error.h"
#include "kernels/transpose.h"
#include "kernels/view.h"

namespace grapnel::reference {
namespace {

using onednn::Window;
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

Tensor swapLastTwo(const Tensor& matrices) {
  Dims order(matrices.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.back(), order.end()[-2]);
  return transpose(matrices, order);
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

Tensor pool(onednn::Pooling pooling, const Tensor& x, const Window& window) {
  const bool averages = pooling == onednn::Pooling::Average;
  const Images input(x.dims(), window);
  const Images output(window.outputDims(x.dims(), input.channels), window);
  Tensor y = Tensor::filled(DType::Float64, output.dims, averages ? 0 : -HUGE_VAL);
  Tensor counts = zeros(output.dims);
  slide(input, output, window, [&, values = wide(x)](Index from, Index, Index to) {
    for (Index channel = 0; channel < input.channels; ++channel) {
      const double value = values.data<double>()[from + channel * input.channelStride];
      const Index at = to + channel * output.channelStride;
      y.data<double>()[at] =
          averages ? y.data<double>()[at] + value : std::max(y.data<double>()[at], value);
      ++counts.data<double>()[at];
    }
  });
  return averages ? cpu::apply("RealDiv", y, counts) : y;
}

// A sum of outer products, one for each step along the inner dimension.
Tensor multiply(const Tensor& a, bool transposeA, const Tensor& b, bool transposeB) {
  if (a.rank() < 2 || b.rank() < 2 ||
      a.dims().end()[transposeA ? -2 : -1] != b.dims().end()[transposeB ? -1 : -2])
    fail("matrices of the shapes {} and {} cannot be multiplied", toString(a.dims()),
         toString(b.dims()));
  const Tensor left = transposeA ? swapLastTwo(a) : a;
  const Tensor right = transposeB ? swapLastTwo(b) : b;
  Dims column = left.dims();
  Dims row = right.dims();
  column.back() = row.end()[-2] = 1;
  Tensor y = Tensor::filled(a.dtype(), broadcastDims(column, row), 0);
  for (Index k = 0; k < left.dims().back(); ++k)
    y = cpu::apply(
        "Add", y,
        cpu::apply("Mul", View(left).narrow(-1, k, 1).copy(), View(right).narrow(-2, k, 1).copy()));
  return y;
}

}  // namespace grapnel::reference
