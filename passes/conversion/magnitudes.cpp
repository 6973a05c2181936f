#include <cmath>
#include <limits>

#include "core/ops/families.h"
#include "passes/conversion/lowering.h"

namespace grapnel::conversion {

using namespace meaning;

namespace {

constexpr double kLongestDimension = 0x1p28;

double largestOfType(DType dtype) {
  if (byteSize(dtype) == 1) return dtype == DType::Bool ? 1 : UINT8_MAX;
  return dtype == DType::Int32 ? INT32_MAX : HUGE_VAL;
}

double countOf(const Shape& shape) { return shape.isComplete() ? shape.leastElements() : HUGE_VAL; }

class Estimate {
 public:
  explicit Estimate(const Graph& graph) : graph_(graph) {}

  double of(Port tensor) {
    const Node& maker = graph_[tensor.node];
    const double largest = largestOfType(graph_.typeOf(tensor).dtype);
    if (--nodesLeft_ < 0) return largest;
    // Infinity times zero is NaN, which this passes over.
    return std::fmin(largest, maker.constant() ? of(*maker.constant()) : resultOf(maker));
  }

 private:
  static double of(const Constant& constant) {
    if (!isNumeric(constant.dtype)) return HUGE_VAL;
    double largest = 0;
    constexpr Dim kPiece = 1 << 20;
    for (Dim first = 0; first < constant.storedElements(); first += kPiece)
      for (const double value : constant.slice(first, kPiece).toDoubles())
        largest = std::max(largest, std::abs(value));
    return largest;
  }

  double of(const Value& value) { return value.constant ? of(*value.constant) : of(value.tensor); }
  double of(std::optional<Port> tensor) { return tensor ? of(*tensor) : 0; }

  double of(const std::vector<Port>& tensors) {
    double largest = 0;
    for (const Port tensor : tensors)
      if (!std::isinf(largest)) largest = std::max(largest, of(tensor));
    return largest;
  }

  double resultOf(const Elementwise& work) {
    using enum Pointwise;
    const Port x = work.operands.front();
    const Port second = work.operands.back();
    if (work.operands.size() > 2) return HUGE_VAL;
    // clang-format off
    switch (work.function) {
      case Cos: case Sigmoid: case Sign: case Sin: case Tanh: return 1;
      case Abs: case Gelu: case GeluByTanh: case HardSwish: case Maximum: case Minimum: case Neg: case Relu:
        return of(work.operands);
      case Add: case Sub: return of(x) + of(second);
      case Elu: case LeakyRelu: return of(x) * std::max(1.0, std::abs(work.coefficients.alpha));
      case Mul: return of(x) * of(second);
      case Div: return isFloating(graph_.typeOf(x).dtype) ? HUGE_VAL : of(x);
      case FloorMod: return of(second);
      case PRelu: return of(x) * std::max(1.0, of(second));
      default: return HUGE_VAL;
    }
    // clang-format on
  }

  double resultOf(const Reduce& work) {
    if (work.before || work.after) return HUGE_VAL;
    if (work.reduction == cpu::Reduction::Sum)
      return of(work.x) * countOf(graph_.typeOf(work.x).shape);
    if (work.reduction != cpu::Reduction::Product) return of(work.x);
    return as<Measure>(graph_, graph_[work.x.node]) ? INT32_MAX : HUGE_VAL;
  }

  double resultOf(const Convolution& work) {
    const Shape filter = spaceInOut(graph_.typeOf(work.filter).shape, work.filterLayout);
    return countOf(filter.with(work.transposed ? -2 : -1, 1)) * of(work.x) * of(work.filter) +
           of(work.bias);
  }

  double resultOf(const Product& work) {
    const double terms = countOf({graph_.typeOf(work.b).shape[work.transposesB ? -1 : -2]});
    return std::abs(work.alpha) * terms * of(work.a) * of(work.b) +
           std::abs(work.beta) * of(work.addend);
  }

  double resultOf(const Clip& work) {
    const double ends = std::max(of(work.low), of(work.high));
    return work.low && work.high ? ends : std::max(ends, of(work.x));
  }

  double resultOf(const Softmax& work) {
    return work.gives == Softmax::Gives::Logarithms ? HUGE_VAL : 1;
  }
  double resultOf(const Measure& work) {
    return work.gives == Measure::Gives::Elements ? INT32_MAX : kLongestDimension;
  }
  double resultOf(const ArgExtreme& work) const {
    return countOf({graph_.typeOf(work.x).shape[work.axis.value]});
  }
  double resultOf(const Select& work) { return of({work.a, work.b}); }
  double resultOf(const Concat& work) { return of(work.parts); }
  double resultOf(const Pad& work) { return std::max(of(work.x), of(work.filler)); }

  double resultOf(const Node& node) {
    if (const QuantizationPtr& steps = graph_.inputType(node, 0).quantization;
        steps && node.is(Kind::Dequantize))
      return UINT8_MAX * std::ranges::max(steps->scales);
    const Meaning work = exactMeaningOf(graph_, node);
    // The margins of a max pool are never its result.
    if (const auto* pool = work.get<Pool>(); pool && pool->pooling == Pooling::Max)
      if (const auto pad = as<Pad>(graph_, graph_[pool->x.node]);
          pad && pad->filler.number() <= std::numeric_limits<float>::lowest())
        return of(pad->x);
    const bool staysWithin =
        onlyPicks(work) || work.get<Cast>() || work.get<Pool>() || work.get<Resize>();
    return work.visit([&](const auto& family) {
      if constexpr (requires { this->resultOf(family); }) {
        return this->resultOf(family);
      } else if constexpr (requires { family.x; }) {
        return staysWithin ? this->of(family.x) : HUGE_VAL;
      } else {
        return HUGE_VAL;
      }
    });
  }

  const Graph& graph_;
  int nodesLeft_ = 256;
};

}  // namespace

bool onlyPicks(const Meaning& meaning) {
  if (const auto* work = meaning.get<Elementwise>())
    return work->function == Pointwise::Maximum || work->function == Pointwise::Minimum;
  if (const auto* work = meaning.get<Reduce>())
    return work->reduction == cpu::Reduction::Max || work->reduction == cpu::Reduction::Min;
  return isAnyOf<Concat, Expand, Flatten, Gather, GatherNd, Identity, MoveBlocks, Reshape, Reverse,
                 Slice, Split, Squeeze, Tile, Transpose, Unsqueeze>(meaning);
}

double largestMagnitude(const Graph& graph, Port tensor) { return Estimate(graph).of(tensor); }

}  // namespace grapnel::conversion
