#include <boost/container_hash/hash.hpp>

#include <algorithm>

#include "core/analysis/liveness.h"
#include "core/ops/queries.h"
#include "core/verify/region.h"
#include "core/verify/sized_graph.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/error.h"

namespace grapnel {

namespace {

std::size_t hashOfOperation(const Node& node) {
  std::size_t hash = boost::hash_value(std::pair(node.op->name, node.op->version));
  for (const AttributeDeclaration& declared : node.op->signature.attributes) {
    const AttributeValue* value = node.findAttribute(declared.name);
    boost::hash_combine(hash, value ? toString(*value) : "");
    // These are not spelled out in full.
    if (const auto* constant = std::get_if<ConstantPtr>(value))
      boost::hash_combine(hash, constant->get());
    if (value && std::holds_alternative<std::monostate>(*value)) boost::hash_combine(hash, node.id);
  }
  return hash;
}

bool isElementwise(const Node& node) {
  const LayoutFacts& facts = node.op->layout;
  const auto namesAnAxis = [](const auto& parameter) { return parameter.name == "axis"; };
  return node.outputs.size() == 1 && facts.role == LayoutRole::Agnostic &&
         (facts.form == LayoutForm::Plain || facts.form == LayoutForm::Broadcast) &&
         (node.op->category == Category::Arithmetic || node.op->category == Category::Activation) &&
         std::ranges::none_of(node.op->signature.attributes, namesAnAxis) &&
         std::ranges::none_of(node.op->signature.inputs, namesAnAxis);
}

// It commutes with any change of layout, as the op does.
Tensor mixed(const Tensors& inputs, std::uint32_t seed) {
  const auto number = [&] { return Tensor::random(DType::Float64, {}, 1, 2, seed++); };
  Tensor mix = number();
  for (const Tensor& input : inputs)
    mix = cpu::apply(Pointwise::Sin, mix + input.cast(DType::Float64) * number());
  return mix;
}

std::vector<TensorType> typesFor(const Node& node, const Tensors& inputs) {
  std::any memo;
  Variables none;
  return Invocation{node, inputs, memo, none}.infer();
}

}  // namespace

bool hasStandIn(const Node& node) {
  return isPure(node) && node.op->inferShapes && !node.inputs.empty() && hasDeclaredInputs(node) &&
         std::ranges::all_of(node.outputs.all(), isNumeric, &TensorType::dtype);
}

bool isSizedByData(const Node& node, const Tensors& inputs) {
  return hasStandIn(node) && node.inputCount() == 1 && !node.outputs.empty() &&
         !typesFor(node, inputs).at(0).presumed().shape.isComplete();
}

std::size_t keyOfStandIn(const Node& node, const Tensors& inputs) {
  std::size_t hash = hashOfOperation(node);
  if (isElementwise(node)) return hash;
  for (const Tensor& input : inputs) {
    boost::hash_combine(hash, input.dims());
    if (isNumeric(input.dtype()))
      boost::hash_combine(hash, std::hash<std::string_view>()({input.data<char>(), input.bytes()}));
  }
  return hash;
}

Tensors standIn(const Node& node, const Tensors& inputs) {
  std::size_t hash = keyOfStandIn(node, inputs);
  if (isElementwise(node)) {
    const Tensor mix = mixed(inputs, static_cast<std::uint32_t>(hash));
    const DType dtype = node.output().dtype;
    if (isFloating(dtype)) return {mix.cast(dtype)};
    return {cpu::apply(Pointwise::Greater, mix, Tensor::filled(DType::Float64, {}, 0)).cast(dtype)};
  }
  Tensors results;
  for (const TensorType& type : typesFor(node, inputs)) {
    const Shape shape = withSizesMadeUp(type.presumed().shape);
    if (!shape.hasRank()) fail("the rank of its result is not known");
    const DType dtype = node.output(static_cast<int>(results.size())).dtype;
    results.push_back(Tensor::random(isFloating(dtype) ? dtype : DType::UInt8, shape.dims(), 0, 2,
                                     static_cast<std::uint32_t>(hash++))
                          .cast(dtype));
  }
  return results;
}

}  // namespace grapnel
