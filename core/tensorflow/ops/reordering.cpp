#include "core/ops/reordering.h"

#include <fmt/format.h>

#include "core/tensorflow/ops/reader.h"
#include "names/tensorflow.h"

namespace grapnel {

namespace {

void reorderFormatAndWindow(Reorderer& to) {
  const Node& node = to.node;
  const int letters = node.op->layout.form == LayoutForm::Bias ? 4 : to.rank();
  to.set(attr::data_format, std::string(toString(opposite(node.dataFormat()), letters)));
  for (const auto& [name, width] : {std::pair{attr::strides, 1},
                                    {attr::ksize, 1},
                                    {attr::dilations, 1},
                                    {attr::explicit_paddings, 2}}) {
    const auto* values = std::get_if<Dims>(node.attributes.find(name));
    if (!values || values->empty()) continue;
    if (std::ssize(*values) != Dim{to.rank()} * width)
      return to.refuse(fmt::format("The attribute {} of {} has {} values for {} dimensions", name,
                                   node.name, values->size(), to.rank()));
    to.set(name, permuted(*values, to.permutation, width));
  }
}

}  // namespace

void reorderAttributes(Reorderer& to) {
  const LayoutFacts& layout = to.node.op->layout;
  if (layout.role == LayoutRole::Sensitive) return reorderFormatAndWindow(to);
  if (layout.form == LayoutForm::StridedSlice)
    to.moveMasks({attr::begin_mask, attr::end_mask},
                 {attr::ellipsis_mask, attr::new_axis_mask, attr::shrink_axis_mask});
  const Dim axis = layout.form == LayoutForm::Quantize ? to.node.integer(attr::axis) : -1;
  if (axis == -1) return;
  if (!isKnown(to.positions[axis]))
    to.refuse(
        fmt::format("{} quantizes along axis {}, which it does not have", to.node.name, axis));
  to.set(attr::axis, to.positions[axis]);
}

}  // namespace grapnel
