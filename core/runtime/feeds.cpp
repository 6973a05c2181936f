#include "core/runtime/feeds.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/liveness.h"
#include "core/analysis/weights.h"
#include "core/graph/tensor_name.h"
#include "core/graph/words.h"
#include "kernels/error.h"
#include "kernels/transpose.h"

namespace grapnel {

namespace {

bool permutes(const Dims& order, const Tensor& value) {
  return !order.empty() && std::ssize(order) == value.rank() && isPermutation(order);
}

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

std::vector<Port> unfedInputs(const Graph& graph, const std::vector<std::string>& outputs,
                              const std::vector<std::string>& fed) {
  const NameIndex names(graph);
  const std::vector<NodeId> given = nodesOf(names.getAll(fed));
  std::vector<Port> inputs;
  for (const NodeId id :
       upstreamOf(graph, nodesOf(names.getAll(outputs)), {given.begin(), given.end()}))
    if (graph[id].is(Kind::Input)) inputs.push_back({id, 0});
  return inputs;
}

NamedFeeds drawInputs(const Model& model, const std::vector<std::string>& outputs, NamedFeeds given,
                      std::int64_t batch, std::uint32_t seed, Dim extent) {
  const Graph& graph = model.graph();
  const NameIndex names(graph);
  for (const auto& [name, value] : given) {
    const Node& node = graph[names.get(name).node];
    if (node.output().shape.rank() > 0 && !isKnown(node.output().shape[0]) && value.rank() > 0)
      batch = value.dims()[0];
  }
  for (const Port input : unfedInputs(graph, outputs, keysOf(given)))
    given[graph.nameOf(input)] = randomInput(graph, input, batch, seed, extent);
  for (auto& [name, value] : given) value = inOriginalLayout(graph[names.get(name).node], value);
  return given;
}

Feeds placeFeeds(const Graph& graph, const NamedFeeds& feeds) {
  const NameIndex names(graph);
  Feeds placed;
  for (const auto& [name, value] : feeds) {
    const std::optional<Port> port = names.find(name);
    if (!port) continue;
    const auto order = graph[port->node].attributeOr(kBorderPermutation, Dims());
    placed[*port] = permutes(order, value) ? transpose(value, order) : value;
  }
  return placed;
}

Program programFor(const Model& model, const NamedFeeds& feeds,
                   const std::vector<std::string>& outputs, const RunOptions& options) {
  return {model, placeFeeds(model.graph(), feeds), NameIndex(model.graph()).getAll(outputs),
          options};
}

Tensor inOriginalLayout(const Node& border, const Tensor& value) {
  const auto order = border.attributeOr(kBorderPermutation, Dims());
  return permutes(order, value) ? transpose(value, inverseOf(order)) : value;
}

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
