#include "core/analysis/norms.h"

#include <algorithm>

#include "core/analysis/weights.h"
#include "core/graph/op_reader.h"
#include "core/ops/ports.h"
#include "core/ops/queries.h"

namespace grapnel {

namespace {

class Recognizer {
 public:
  explicit Recognizer(const Graph& graph) : graph_(graph) {}

  std::optional<Norm> ending(const Node& last) {
    if (last.inputCount() != 2) return std::nullopt;
    if (last.is(Kind::Multiply))
      return !feedsOffset(last) && isCentered(last) ? finish(last) : std::nullopt;
    for (int side = 0; side < 2 && last.is(Kind::Add); ++side) {
      const Node& product = graph_.producer(last, side);
      const Port shift = last.inputs[1 - side];
      if (!product.is(Kind::Multiply) || product.inputCount() != 2) continue;
      norm_ = {.inner = {product.id}};
      if (isShifted(product, shift) && runsAlongAxis(shift)) return finish(last);
      norm_ = {.offset = shift, .inner = {product.id}};
      if (isCentered(product) && runsAlongAxis(shift)) return finish(last);
    }
    return std::nullopt;
  }

 private:
  // Skips what only reshapes a vector or stops its gradient.
  Port strip(Port port) const {
    for (;;) {
      const Node& node = graph_[port.node];
      const bool relays = node.is(Kind::Identity) || node.is(Kind::Barrier) ||
                          node.is(Kind::Reshape) || node.is(Kind::Squeeze);
      if (!relays || node.inputs.empty()) return port;
      port = node.inputs[0];
    }
  }

  // Null unless a sound node of this kind gives the tensor.
  const Node* made(Port port, Kind kind) const {
    const Node& node = graph_[strip(port).node];
    return node.is(kind) && hasDeclaredInputs(node) ? &node : nullptr;
  }

  bool same(Port a, Port b) const { return strip(a) == strip(b); }

  bool runsAlongAxis(Port vector) const {
    return axisOfVector(graph_.typeOf(vector).shape, graph_.typeOf(norm_.x).shape) == norm_.axis;
  }

  bool feedsOffset(const Node& product) const {
    const Uses& uses = graph_.uses(product.id);
    return uses.size() == 1 && graph_[uses.front().consumer].is(Kind::Add) &&
           Recognizer(graph_).ending(graph_[uses.front().consumer]);
  }

  bool isInverseDeviation(Port port) {
    const Node* root = made(port, Kind::Rsqrt);
    if (const Node* inverse = made(port, Kind::Reciprocal))
      root = made(inverse->inputs[0], Kind::Sqrt);
    const Node* sum = root ? made(root->inputs[0], Kind::Add) : nullptr;
    for (int side = 1; sum && side >= 0; --side) {
      const ConstantPtr epsilon = constantBehind(graph_, sum->inputs[side]);
      if (!epsilon || epsilon->shape.elements() != 1 || !isFloating(epsilon->dtype)) continue;
      norm_.epsilon = epsilon->dense().toDoubles()[0];
      norm_.variance = sum->inputs[1 - side];
      return true;
    }
    return false;
  }

  // Whether `k` is the factor for data of the shape of `x`.
  bool isFactor(Port k, Port x) {
    const std::optional<int> axis = axisOfVector(graph_.typeOf(k).shape, graph_.typeOf(x).shape);
    if (!axis) return false;
    norm_.x = x;
    norm_.axis = *axis;
    norm_.scale.reset();
    if (isInverseDeviation(k)) return true;
    const Node* product = made(k, Kind::Multiply);
    for (int side = 0; product && side < 2; ++side) {
      norm_.scale = product->inputs[1 - side];
      if (isInverseDeviation(product->inputs[side])) return true;
    }
    return false;
  }

  // The other factor of a product with `k`.
  std::optional<Port> cofactor(Port port, Port k) const {
    const Node* product = made(port, Kind::Multiply);
    for (int side = 0; product && side < 2; ++side)
      if (same(product->inputs[side], k)) return product->inputs[1 - side];
    return std::nullopt;
  }

  bool isShifted(const Node& product, Port shift) {
    for (int side = 0; side < 2; ++side) {
      const Port k = product.inputs[1 - side];
      if (!isFactor(k, product.inputs[side])) continue;
      const Node* difference = made(shift, Kind::Subtract);
      std::optional<Port> mean = cofactor(difference ? difference->inputs[1] : shift, k);
      if (difference) norm_.offset = difference->inputs[0];
      if (mean && !difference) {
        const Node* negated = made(*mean, Kind::Negate);
        mean = negated ? std::optional(negated->inputs[0]) : std::nullopt;
      }
      if (mean) norm_.mean = *mean;
      return mean.has_value();
    }
    return false;
  }

  bool isCentered(const Node& product) {
    for (int side = 0; side < 2; ++side) {
      const Node& centered = graph_.producer(product, side);
      if (!centered.is(Kind::Subtract) || centered.inputCount() != 2 ||
          !isFactor(product.inputs[1 - side], centered.inputs[0]) ||
          !runsAlongAxis(centered.inputs[1]))
        continue;
      norm_.mean = centered.inputs[1];
      // In training the variance reads it too.
      if (!usesMoments()) norm_.inner.push_back(centered.id);
      return true;
    }
    return false;
  }

  // What is averaged over all but the channels to give this tensor.
  std::optional<Port> averaged(Port port) const {
    const Node* mean = made(port, Kind::Mean);
    if (!mean) return std::nullopt;
    const Shape& shape = graph_.typeOf(norm_.x).shape;
    const std::optional<Dims> axes = axesOf(graph_, *mean).values;
    const auto isReduced = [&](Dim axis) {
      return shape.resolveAxis(axis).value_or(norm_.axis) != norm_.axis;
    };
    if (!axes || std::ssize(*axes) != shape.rank() - 1 || !std::ranges::all_of(*axes, isReduced))
      return std::nullopt;
    return mean->inputs[0];
  }

  bool usesMoments() const {
    const std::optional<Port> squares = averaged(norm_.variance);
    if (averaged(norm_.mean) != norm_.x || !squares) return false;
    const Node* square = made(*squares, Kind::Square);
    const Node* difference =
        square ? made(square->inputs[0], Kind::Subtract) : made(*squares, Kind::SquaredDifference);
    return difference && difference->inputs[0] == norm_.x &&
           same(difference->inputs[1], norm_.mean) && runsAlongAxis(difference->inputs[1]);
  }

  std::optional<Norm> finish(const Node& last) {
    const Shape& shape = graph_.typeOf(norm_.x).shape;
    for (const std::optional<Port> vector :
         {norm_.scale, norm_.offset, {norm_.mean}, {norm_.variance}})
      if (vector && graph_.typeOf(*vector).shape.elements() != shape[norm_.axis])
        return std::nullopt;
    if (last.output().shape.rank() != shape.rank()) return std::nullopt;
    norm_.training = usesMoments();
    return norm_;
  }

  const Graph& graph_;
  Norm norm_;
};

}  // namespace

std::optional<Norm> normOp(const Node& node) { return node.reader().norm(node); }

std::optional<Norm> spelledNorm(const Graph& graph, const Node& last) {
  return Recognizer(graph).ending(last);
}

std::optional<Norm> normAt(const Graph& graph, const Node& last) {
  if (std::optional<Norm> norm = normOp(last)) return norm;
  return spelledNorm(graph, last);
}

Layout layoutWithChannelsAt(int axis, int rank) {
  if (axis == rank - 1) return Layout::ChannelsLast;
  return axis == 1 ? Layout::ChannelsFirst : Layout::Unknown;
}

std::optional<int> axisOfVector(const Shape& vector, const Shape& data) {
  if (!vector.isComplete() || vector.rank() < 1 || vector.rank() > data.rank()) return std::nullopt;
  const Dims& dims = vector.dims();
  const auto longest = std::ranges::max_element(dims.rbegin(), dims.rend());
  const int axis = data.rank() - 1 - static_cast<int>(longest - dims.rbegin());
  return *longest == vector.elements() && data[axis] == *longest ? std::optional(axis)
                                                                 : std::nullopt;
}

bool normalizesEachSample(const Graph& graph, const Node& node) {
  const std::optional<Norm> norm = normOp(node);
  if (!norm || !norm->training || graph.typeOf(norm->x).shape[0] != 1 ||
      graph.typeOf(norm->mean).shape.elements() != 0)
    return false;
  const Node* source = &graph[norm->x.node];
  while (source->is(Kind::Cast) || source->is(Kind::Identity)) source = &graph.producer(*source, 0);
  return source->is(Kind::Reshape) && std::ranges::none_of(graph.uses(node.id), [](const Use& use) {
           return use.output == 1 || use.output == 2;
         });
}

}  // namespace grapnel
