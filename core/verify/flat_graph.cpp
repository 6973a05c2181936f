#include "core/verify/flat_graph.h"

#include <boost/container_hash/hash.hpp>

#include <algorithm>

#include "core/analysis/liveness.h"
#include "core/graph/weight_bytes.h"
#include "core/ops/inference.h"
#include "core/ops/meaning.h"
#include "core/verify/region.h"
#include "kernels/transpose.h"

namespace grapnel {
namespace {

bool goesByName(const Node& node) {
  if ((node.is(Kind::Switch) || node.is(Kind::Merge)) && !node.has(Trait::Reference)) return false;
  return !isPure(node) || node.op->category == Category::Input;
}

std::size_t hashOf(const Node& node) {
  std::size_t hash = boost::hash_value(node.op);
  for (const Port input : node.inputs)
    boost::hash_combine(hash, std::pair(input.node, input.index));
  if (goesByName(node)) boost::hash_combine(hash, node.name);
  if (const Constant* value = node.constant()) {
    boost::hash_combine(hash, hashOfStart(value->bytes.view()));
    boost::hash_combine(hash, value->strings);
    boost::hash_combine(hash, value->shape.dims());
  }
  return hash;
}

// Hints, whose names start with an underscore, change no value.
bool hasAttributesOf(const Node& node, const Node& other) {
  return std::ranges::all_of(other.attributes.items(), [&](const Attribute& wanted) {
    if (wanted.name.starts_with('_')) return true;
    if (!std::holds_alternative<std::monostate>(wanted.value)) {
      const AttributeValue* value = node.findAttribute(wanted.name);
      return value && sameValue(*value, wanted.value);
    }
    return std::ranges::any_of(node.attributes.items(), [&](const Attribute& own) {
      return own.name == wanted.name && own.spelling && wanted.spelling &&
             *own.spelling == *wanted.spelling;
    });
  });
}

}  // namespace

bool sameOperation(const Node& a, const Node& b) {
  return a.op == b.op && a.inputCount() == b.inputCount() &&
         (!a.labels || !b.labels || a.labels->size() == b.labels->size()) &&
         hasAttributesOf(a, b) && hasAttributesOf(b, a) &&
         (a.stored == b.stored || (a.stored && b.stored && sameValue(a.stored, b.stored)));
}

std::optional<NodeId> FlatGraph::find(const Node& node) const {
  for (auto [entry, end] = byHash_.equal_range(hashOf(node)); entry != end; ++entry) {
    const Node& other = graph_[entry->second];
    if (other.inputs == node.inputs && (!goesByName(node) || other.name == node.name) &&
        sameOperation(other, node))
      return other.id;
  }
  return std::nullopt;
}

NodeId FlatGraph::add(Node node) {
  if (const std::optional<NodeId> known = find(node)) return *known;
  const NodeId id = node.id = static_cast<NodeId>(constant_.size());
  std::vector<TensorType> outputs = node.op->inferShapes
                                        ? inferOutputs(graph_, node)
                                        : std::vector<TensorType>(node.outputs.size());
  for (int port = 0; port < std::ssize(outputs); ++port) {
    const TensorType& told = node.output(port);
    TensorType& type = outputs[port];
    type.shape = unify(type.shape, withoutSymbols(told.shape));
    if (type.dtype == DType::Unknown) type.dtype = told.dtype;
    if (type.layout == Layout::Unknown) type.layout = told.layout;
    type.presumeShape(withoutSymbols(told.presumed().shape));
  }
  nameUnknownDims(id, outputs);
  node.outputs = std::move(outputs);
  const auto follows = [&](const std::vector<bool>& inputs) {
    return !goesByName(node) && node.op->category != Category::Control &&
           std::ranges::all_of(node.inputs, [&](Port input) { return inputs[input.node]; });
  };
  constant_.push_back(follows(constant_));
  bySizes_.push_back(follows(bySizes_) ||
                     (isIndex(node.output()) && as<meaning::Measure>(graph_, node)));
  byHash_.emplace(hashOf(node), id);
  return graph_.put(std::move(node)).node;
}

Port FlatGraph::constant(const ConstantPtr& value) { return {add(dialect_.constant(value)), 0}; }

Port FlatGraph::transposed(Port tensor, Dims permutation) {
  const Node& producer = graph_[tensor.node];
  if (const Dims* before = producer.reader().permutation(graph_, producer);
      before && before->size() == permutation.size() && isPermutation(*before)) {
    permutation = permuted(*before, permutation);
    tensor = producer.inputs[0];
  }
  if (std::ranges::is_sorted(permutation)) return tensor;
  Node node = assembled(dialect_.transpose(tensor, permutation, graph_.typeOf(tensor).dtype));
  node.name = graph_.nameOf(tensor);
  return {add(std::move(node)), 0};
}

Node FlatGraph::assembled(Blueprint blueprint) {
  return assemble(std::move(blueprint),
                  [&](const Operand& operand) { return constant(operand.value); });
}

}  // namespace grapnel
