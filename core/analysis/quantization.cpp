#include "core/analysis/quantization.h"

#include "core/analysis/weights.h"
#include "kernels/cpu/elementwise.h"

namespace grapnel {
namespace {

template <class T>
Tensor alongItsAxis(const std::vector<T>& values, const Quantization& quantization, int rank) {
  Dims dims(rank, 1);
  if (values.size() > 1) dims.at(quantization.axis) = std::ssize(values);
  return Tensor::of(DType::Float32, dims, std::vector<double>(values.begin(), values.end()));
}

const Node* onlyReaderOf(const Graph& graph, NodeId id) {
  return graph.uses(id).size() == 1 ? &graph[graph.uses(id).front().consumer] : nullptr;
}

}  // namespace

std::optional<Quantization> quantizationOf(const Graph& graph, const meaning::Quantize& quantize) {
  const auto constantOf = [&](const Value& value) {
    return value.tensor ? constantBehind(graph, *value.tensor) : value.constant;
  };
  const ConstantPtr scale = constantOf(quantize.scale);
  const ConstantPtr zero = constantOf(quantize.zeroPoint);
  if (!scale || scale->dtype != DType::Float32 || quantize.block != 0 ||
      (quantize.zeroPoint && (!zero || !isNumeric(zero->dtype))))
    return std::nullopt;
  const std::vector<double> scales = scale->dense().toDoubles();
  const Dims zeros = zero ? integersIn(zero->dense()) : Dims(scales.size());
  const std::optional<int> axis =
      scales.size() == 1 ? 0 : graph.typeOf(quantize.x).shape.resolveAxis(quantize.axis.value);
  if (!axis || scales.empty() || zeros.size() != scales.size()) return std::nullopt;
  return Quantization{{scales.begin(), scales.end()}, zeros, *axis};
}

TensorType withQuantization(const Graph& graph, Port tensor) {
  TensorType type = graph.typeOf(tensor);
  if (type.quantization || byteSize(type.dtype) != 1) return type;
  const Node& maker = graph[tensor.node];
  if (maker.is(Kind::Result)) return withQuantization(graph, maker.inputs.at(0));
  std::optional<meaning::Quantize> change = as<meaning::Quantize>(graph, maker);
  for (const Use& use : graph.uses(tensor.node))
    if (!change && use.input == 0) change = as<meaning::Quantize>(graph, graph[use.consumer]);
  if (const auto quantization = change ? quantizationOf(graph, *change) : std::nullopt)
    type.quantization = {std::make_shared<Quantization>(*quantization)};
  return type;
}

Port asItsReadersGetIt(const Graph& graph, Port tensor) {
  const Node* quantizer =
      isFloating(graph.typeOf(tensor).dtype) ? onlyReaderOf(graph, tensor.node) : nullptr;
  if (!quantizer || !quantizer->has(Trait::MarksQuantization) ||
      isFloating(quantizer->output().dtype))
    return tensor;
  for (const Use& use : graph.uses(quantizer->id))
    if (const Node& reader = graph[use.consumer];
        reader.has(Trait::MarksQuantization) && isFloating(reader.output().dtype))
      return {reader.id, 0};
  return tensor;
}

Tensor scalesOf(const Quantization& steps, int rank) {
  return alongItsAxis(steps.scales, steps, rank);
}

Tensor realsOf(const Tensor& value, const TensorType& type) {
  if (!type.quantization || isFloating(value.dtype())) return value;
  const Quantization& steps = *type.quantization;
  return (value.cast(DType::Float32) - alongItsAxis(steps.zeroPoints, steps, value.rank())) *
         scalesOf(steps, value.rank());
}

Tensor integersOf(const Tensor& reals, const TensorType& type) {
  if (!type.quantization || !isFloating(reals.dtype())) return reals;
  const Quantization& steps = *type.quantization;
  const Tensor counts = reals.cast(DType::Float32) / scalesOf(steps, reals.rank());
  return (cpu::apply(Pointwise::Round, counts) +
          alongItsAxis(steps.zeroPoints, steps, reals.rank()))
      .cast(type.dtype);
}

bool castsInt8Weights(const Graph& graph, const Node& node) {
  if (!node.is(Kind::Cast) || node.inputs.empty() || !isFloating(node.output().dtype)) return false;
  const Constant* weights = graph.producer(node, 0).constant();
  return weights && weights->dtype == DType::Int8 && weights->shape.rank() > 1;
}

bool isNarrowed(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [&](const Node* node) {
    const TensorType& type = node->output();
    return node->has(Trait::MarksQuantization) || type.quantization ||
           castsInt8Weights(graph, *node) || (isFloating(type.dtype) && byteSize(type.dtype) == 2);
  });
}

}  // namespace grapnel
