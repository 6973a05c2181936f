#include <fmt/format.h>

#include <algorithm>

#include "core/tensorflow/ops/reader.h"

namespace grapnel {

namespace {

Reordering formatAndWindow(const Node& node, const Dims& permutation) {
  const int rank = static_cast<int>(permutation.size());
  const int letters = node.op->layout.form == LayoutForm::Bias ? 4 : rank;
  std::vector<Attribute> changes{
      {"data_format", std::string(toString(opposite(node.dataFormat()), letters))}};
  for (const auto& [name, width] :
       {std::pair{"strides", 1}, {"ksize", 1}, {"dilations", 1}, {"explicit_paddings", 2}}) {
    const Dims& values = node.integers(name);
    if (values.empty() || !node.attributes.find(name)) continue;
    if (std::ssize(values) != Dim{rank} * width)
      return {.whyNot = fmt::format("The attribute {} of {} has {} values for {} dimensions", name,
                                    node.name, values.size(), rank)};
    changes.push_back({name, permuted(values, permutation, width)});
  }
  return {changes};
}

Reordering masks(const Node& node, const Shape& positions) {
  for (const char* mask : {"ellipsis_mask", "new_axis_mask", "shrink_axis_mask"})
    if (node.integer(mask) != 0)
      return {.whyNot =
                  fmt::format("{} sets its {}, so its indices do not line up with the dimensions",
                              node.name, mask)};
  std::vector<Attribute> changes;
  for (const char* mask : {"begin_mask", "end_mask"}) {
    std::int64_t moved = 0;
    for (int axis = 0; axis < positions.rank(); ++axis)
      moved |= (node.integer(mask) >> axis & 1) << positions[axis];
    changes.push_back({mask, moved});
  }
  return {changes};
}

}  // namespace

Reordering permutedAttributes(const Node& node, const Dims& permutation) {
  if (node.op->layout.role == LayoutRole::Sensitive) return formatAndWindow(node, permutation);
  const Shape positions = inverseOf(permutation);
  const LayoutForm form = node.op->layout.form;
  if (form == LayoutForm::StridedSlice) return masks(node, positions);
  if (form == LayoutForm::Squeeze) {
    Dims axes = node.integers("squeeze_dims");
    for (Dim& axis : axes) axis = positions[axis];
    std::ranges::sort(axes);
    return {std::vector<Attribute>{{"squeeze_dims", axes}}};
  }
  const Dim axis = node.integer("axis");
  if (form != LayoutForm::Quantize || axis == -1) return {};
  if (!isKnown(positions[axis]))
    return {.whyNot =
                fmt::format("{} quantizes along axis {}, which it does not have", node.name, axis)};
  return {std::vector<Attribute>{{"axis", positions[axis]}}};
}

}  // namespace grapnel
