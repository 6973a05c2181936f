#include "core/runtime/random_inputs.h"

#include <algorithm>
#include <cmath>

#include "kernels/error.h"

namespace grapnel {
namespace {

bool mustBePositive(const Graph& graph, Port tensor, int lookahead) {
  return std::ranges::any_of(graph.uses(tensor.node), [&](const Use& use) {
    if (use.output != tensor.index) return false;
    const Node& reader = graph[use.consumer];
    const std::string operand = reader.inputName(use.input);
    if (reader.is(Kind::Sqrt) || reader.is(Kind::Rsqrt) || reader.is(Kind::Log) ||
        reader.is(Kind::Power) || operand == "variance" || operand.ends_with("var") ||
        operand == "v" || operand == "reserve_space_2")
      return true;
    if (reader.is(Kind::Divide)) return use.input == 1;
    const bool passesOn =
        reader.op->category == Category::Reshaping || reader.is(Kind::Add) || reader.is(Kind::Cast);
    return passesOn && lookahead > 0 && mustBePositive(graph, {reader.id, 0}, lookahead - 1);
  });
}

}  // namespace

Tensor randomInput(const Graph& graph, Port tensor, std::int64_t batch, std::uint32_t seed,
                   Dim extent) {
  constexpr int kLookahead = 3;
  const TensorType& type = graph.typeOf(tensor);
  const std::string name = graph.nameOf(tensor);
  if (!isNumeric(type.dtype))
    fail("{} takes {} values, which cannot be made up", name, toString(type.dtype));
  if (type.values && allKnown(*type.values))
    return Constant::ofInts(*type.values, type.shape, type.dtype)->dense();
  // A flag such as is_training is often declared with no shape.
  if (type.dtype == DType::Bool && !type.shape.hasRank()) return Tensor::filled(type.dtype, {}, 0);
  Shape shape =
      type.shape.rank() > 0 && !isKnown(type.shape[0]) ? type.shape.with(0, batch) : type.shape;
  for (int axis = 1; axis < shape.rank() && isKnown(extent); ++axis)
    if (!isKnown(shape[axis]))
      shape = shape.with(axis, axis == 3 && shape.rank() == 4 && shape[1] > 4 ? 3 : extent);
  if (!shape.isComplete())
    fail("the shape of {} is {}: fix the shape of the model's input", name, toString(type.shape));
  seed ^= static_cast<std::uint32_t>(std::hash<std::string>()(name));
  if (type.dtype == DType::Bool) return Tensor::filled(type.dtype, shape.dims(), 0);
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
