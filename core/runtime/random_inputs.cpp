#include "core/runtime/random_inputs.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/weights.h"
#include "core/graph/words.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

bool mustBePositive(const Graph& graph, Port tensor, int lookahead) {
  return std::ranges::any_of(graph.uses(tensor.node), [&](const Use& use) {
    if (use.output != tensor.index) return false;
    const Node& reader = graph[use.consumer];
    const std::string operand = reader.inputName(use.input);
    if (reader.op->function == Pointwise::Sqrt || reader.op->function == Pointwise::Rsqrt ||
        reader.op->function == Pointwise::Log || reader.is(Kind::Power) || operand == "variance" ||
        operand.ends_with("var") || operand == "v" || operand == "reserve_space_2")
      return true;
    if (reader.is(Kind::Divide)) return use.input == 1;
    const bool passesOn =
        reader.op->category == Category::Reshaping || reader.is(Kind::Add) || reader.is(Kind::Cast);
    return passesOn && lookahead > 0 && mustBePositive(graph, {reader.id, 0}, lookahead - 1);
  });
}

}  // namespace

Shape madeUpShape(Shape shape, std::int64_t batch, Dim extent) {
  if (shape.rank() > 0 && !isKnown(shape[0])) shape = shape.with(0, batch);
  for (int axis = 1; axis < shape.rank() && isKnown(extent); ++axis)
    if (!isKnown(shape[axis]))
      shape = shape.with(axis, axis == 3 && shape.rank() == 4 && shape[1] > 4 ? 3 : extent);
  return shape;
}

std::optional<Tensor> fittingSizes(const Graph& graph, Port tensor, const Dims& dims) {
  const DType dtype = graph.typeOf(tensor).dtype;
  if ((dtype != DType::Int32 && dtype != DType::Int64) || dims.size() > 1 || product(dims) == 0)
    return std::nullopt;
  for (const Use& use : graph.uses(tensor.node)) {
    if (use.output != tensor.index) continue;
    const Node& reader = graph[use.consumer];
    const std::string operand = reader.inputName(use.input);
    if (hasWord("depth multiples num_segments repeats", operand))
      return Tensor::filled(dtype, dims, 2);
    if (!hasWord("K delta dims k shape steps strides", operand)) continue;
    Dims sizes(product(dims), 1);
    if (reader.is(Kind::Reshape)) sizes[0] = -1;
    return Constant::ofInts(sizes, dims, dtype)->dense();
  }
  return std::nullopt;
}

Tensor randomInput(const Graph& graph, Port tensor, std::int64_t batch, std::uint32_t seed,
                   Dim extent) {
  constexpr int kLookahead = 3;
  const TensorType& type = graph.typeOf(tensor).presumed();
  const std::string name = graph.nameOf(tensor);
  if (!isNumeric(type.dtype))
    fail("{} takes {} values, which cannot be made up", name, toString(type.dtype));
  if (const ConstantPtr value = inferredValue(type)) return value->dense();
  // A flag such as is_training is often declared with no shape.
  if (type.dtype == DType::Bool && !type.shape.hasRank()) return Tensor::filled(type.dtype, {}, 0);
  const Shape shape = madeUpShape(type.shape, batch, extent);
  if (!shape.isComplete())
    fail("the shape of {} is {}: fix the shape of the model's input", name, toString(type.shape));
  seed ^= static_cast<std::uint32_t>(std::hash<std::string>()(name));
  if (type.dtype == DType::Bool) return Tensor::filled(type.dtype, shape.dims(), 0);
  if (std::optional<Tensor> sizes = fittingSizes(graph, tensor, shape.dims())) return *sizes;
  // Pixels span their type; other integers are labels or indices, which must stay in range.
  if (!isFloating(type.dtype))
    return Tensor::random(type.dtype, shape.dims(), 0, type.dtype == DType::UInt8 ? 256 : 2, seed);
  const bool positive = mustBePositive(graph, tensor, kLookahead);
  return Tensor::random(type.dtype, shape.dims(), positive ? 0.5 : -1, positive ? 1.5 : 1, seed);
}

Tensor randomWeight(DType dtype, const Dims& dims, std::uint32_t seed) {
  if (dims.size() < 2 || product(dims) <= 0) return Tensor::random(dtype, dims, 0.5, 1, seed);
  const double reach =
      std::sqrt(3.0 * static_cast<double>(dims.back()) / static_cast<double>(product(dims)));
  return Tensor::random(dtype, dims, -reach, reach, seed);
}

}  // namespace grapnel
