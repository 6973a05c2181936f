#include "core/ops/ports.h"

namespace grapnel {
namespace {

std::vector<PortRole> expand(const Node& node, const std::vector<Argument>& arguments,
                             const PortRoles& declared) {
  std::vector<PortRole> roles;
  roles.reserve(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i)
    roles.insert(roles.end(), node.lengthOf(arguments[i]),
                 i < declared.size() ? declared[i] : PortRole::Unaffected);
  return roles;
}

std::vector<int> positionsOf(PortRole role, const std::vector<PortRole>& roles) {
  std::vector<int> positions;
  for (int i = 0; i < std::ssize(roles); ++i)
    if (roles[i] == role) positions.push_back(i);
  return positions;
}

}  // namespace

std::vector<PortRole> inputRoles(const Node& node) {
  auto roles = expand(node, node.op->signature.inputs, node.op->layout.inputs);
  roles.resize(node.inputs.size(), PortRole::Unaffected);
  return roles;
}

std::vector<PortRole> outputRoles(const Node& node) {
  return expand(node, node.op->signature.outputs, node.op->layout.outputs);
}

std::vector<int> inputsWithRole(const Node& node, PortRole role) {
  return positionsOf(role, inputRoles(node));
}

std::vector<int> outputsWithRole(const Node& node, PortRole role) {
  return positionsOf(role, outputRoles(node));
}

bool hasDeclaredInputs(const Node& node) {
  int declared = 0;
  for (const Argument& argument : node.op->signature.inputs) declared += node.lengthOf(argument);
  return declared == node.inputCount();
}

int layoutRank(const Graph& graph, const Node& node) {
  const LayoutFacts& facts = node.op->layout;
  if (facts.role == LayoutRole::Sensitive && facts.form != LayoutForm::Bias)
    return static_cast<int>(node.formatName().size());
  const bool byOutput = facts.outputs[0] == PortRole::Data && facts.form != LayoutForm::Reduce;
  return (byOutput ? node.output() : graph.inputType(node, 0)).shape.rank();
}

Layout layoutReachedBy(const Dims& permutation) {
  const int rank = static_cast<int>(permutation.size());
  for (const Layout layout : {Layout::ChannelsFirst, Layout::ChannelsLast})
    if (isImageRank(rank) && permutation == permutationInto(layout, rank)) return layout;
  return Layout::Unknown;
}

}  // namespace grapnel
