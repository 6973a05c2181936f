#include "core/pytorch/strides.h"

#include <ranges>

#include "core/pytorch/ops/ops.h"
#include "kernels/arrays.h"

namespace grapnel::pytorch {

bool Strides::isDenseIn(const Dims& order) const {
  Dim step = 1;
  for (const Dim axis : order | std::views::reverse) {
    if (sizes[axis] != 1 && steps[axis] != step) return false;
    step = multiply(step, sizes[axis]);
  }
  return true;
}

bool Strides::isContiguous() const { return isDenseIn(countingUp(0, rank())); }

bool Strides::isChannelsLast() const {
  return isImageRank(rank()) && isDenseIn(permutationInto(Layout::ChannelsLast, rank()));
}

MemoryFormat Strides::format() const {
  if (isContiguous())
    return {"contiguous", isImageRank(rank()) ? Layout::ChannelsFirst : Layout::Unknown};
  if (!isChannelsLast()) return {"strided"};
  return {rank() == 4 ? "channels_last" : "channels_last_3d", Layout::ChannelsLast};
}

Dims Strides::order() const {
  Dims axes = countingUp(0, rank());
  std::erase_if(axes, [&](Dim axis) { return sizes[axis] <= 1 || steps[axis] == 0; });
  std::ranges::stable_sort(axes, std::greater(), [&](Dim axis) { return steps[axis]; });
  return axes;
}

// Dimensions that follow each other without a gap form a run, and no new one may span two runs.
bool Strides::canBeViewedAs(const Dims& others) const {
  Dims borders;
  Dim elements = 1;
  for (const Dim size : others) borders.push_back(elements = multiply(elements, size));
  Dim before = 1;
  std::optional<Dim> outerStep;
  for (int axis = 0; axis < rank() && elements != 0; ++axis) {
    if (sizes[axis] == 1) continue;
    if (outerStep && outerStep != multiply(steps[axis], sizes[axis]) &&
        std::ranges::count(borders, before) == 0)
      return false;
    outerStep = steps[axis];
    before = multiply(before, sizes[axis]);
  }
  return true;
}

bool Strides::liesAs(const Strides& other) const {
  return sizes == other.sizes && std::ranges::all_of(countingUp(0, rank()), [&](Dim axis) {
           return sizes[axis] == 1 || steps[axis] == other.steps[axis];
         });
}

const NodeRecord* recordOf(const Node& node) {
  return &node.reader() == &reader() ? static_cast<const NodeRecord*>(node.source.get()) : nullptr;
}

const Strides* stridesOf(const Node& node, int port) {
  const NodeRecord* record = recordOf(node);
  return record && port < std::ssize(record->outputs) && record->outputs[port].rank() > 0
             ? &record->outputs[port]
             : nullptr;
}

}  // namespace grapnel::pytorch
