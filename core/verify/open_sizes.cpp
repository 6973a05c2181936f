// A search for sizes at which a model runs. It starts from a guess, and infers shapes until a node
// does not fit. Then it tries the sizes that meet at that node, and some common ones, for each
// group of open dimensions, and keeps the change that gets farthest:
//
//   x: ?×? → MatMul with 784×10       2×64 fails at the MatMul, where 784 is met, and 2×784 fits.
#include <algorithm>
#include <ranges>

#include "core/graph/tensor_name.h"
#include "core/verify/flatten.h"
#include "core/verify/sized_graph.h"
#include "kernels/error.h"

namespace grapnel {

namespace {

// More than one, so that a rewrite which mixes the images of a batch is caught.
constexpr std::pair<Dim, Dim> kBatchesAndExtents[] = {{2, 64}, {1, 64}, {1, 224}, {1, 1}};
// Colours, short texts, pictures, and a second of sound.
constexpr Dim kCommonSizes[] = {1, 3, 12, 224, 1024, 16'000};
constexpr std::size_t kMostGroupsVaried = 6;

void addIfNew(std::vector<InputShapes>& all, InputShapes shapes) {
  if (std::ranges::count(all, shapes) == 0) all.push_back(std::move(shapes));
}

bool isTooLarge(const InputShapes& shapes) {
  constexpr double kMostElements = 1 << 24;
  return std::ranges::any_of(shapes | std::views::values, [](const Dims& dims) {
    return Shape(dims).leastElements() > kMostElements;
  });
}

}  // namespace

OpenSizes::OpenSizes(const Model& model, const std::vector<std::string>& outputs,
                     const NamedFeeds& feeds, const Progress& progress)
    : progress_(progress), flat_(*model.dialect) {
  const Graph& graph = model.graph();
  std::map<std::string, Group> byName;
  for (const Node* node : graph.nodes()) {
    const Shape& shape = node->output().shape;
    if (!node->is(Kind::Input) || !shape.hasRank() || shape.isComplete()) continue;
    const std::string input = graph.nameOf({node->id, 0});
    if (feeds.contains(input)) {
      fed_[input] = feeds.at(input).dims();
      continue;
    }
    open_[input] = shape;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      // One name for both the height and the width is common, and says nothing.
      const std::string name = nameOfDim(shape[axis]);
      const bool tells = !name.empty() && std::ranges::count(shape.dims(), name, nameOfDim) == 1;
      if (!isKnown(shape[axis]))
        byName[tells ? name : fmt::format("({})", axis)].push_back({input, axis});
    }
  }
  std::ranges::copy(byName | std::views::values, std::back_inserter(groups_));
  if (groups_.empty()) return;

  const std::vector<Port> ports = NameIndex(graph).getAll(outputs);
  try {
    FlatRecord record(flat_);
    flatten(model, ports, Flattening(), flat_, record, progress);
  } catch (const Error&) {
    // The part that was flattened still has to fit, and the sweep reports the error.
    return;
  }
}

std::vector<InputShapes> OpenSizes::usual() {
  std::vector<InputShapes> all;
  for (auto [batch, extent] : kBatchesAndExtents) {
    for (const Dims& dims : fed_ | std::views::values) batch = dims.empty() ? batch : dims[0];
    InputShapes shapes = fed_;
    for (const auto& [input, shape] : open_)
      shapes[input] = madeUpShape(shape, batch, extent).dims();
    addIfNew(all, fitted(std::move(shapes)));
  }
  std::ranges::stable_partition(all, [&](const InputShapes& shapes) { return fits(shapes); });
  return all;
}

std::vector<InputShapes> OpenSizes::unusual(const InputShapes& base) {
  std::vector<InputShapes> all{base};
  const auto offer = [&](InputShapes shapes) {
    if (budget_ > 0 && fits(shapes)) addIfNew(all, std::move(shapes));
  };
  const auto sizeOf = [&](const Axis& axis) { return base.at(axis.input)[axis.index]; };
  // Pictures often have to halve five times.
  const auto stepOf = [&](const Axis& axis) { return sizeOf(axis) % 32 == 0 ? 32 : 1; };

  InputShapes unequal = base;
  for (std::map<Dim, Dim> ofSize;
       const Group& group : groups_ | std::views::take(kMostGroupsVaried)) {
    const Dim steps = ++ofSize[sizeOf(group[0])];
    const InputShapes larger =
        fitted(with(unequal, group, sizeOf(group[0]) + steps * stepOf(group[0])), &group);
    if (!isTooLarge(larger) && fits(larger)) unequal = larger;
  }
  offer(unequal);
  for (const Group& group : groups_ | std::views::take(kMostGroupsVaried)) {
    offer(fitted(with(base, group, 0), &group));
    if (group.size() == 1) continue;
    for (const Axis& alone : {group.front(), group.back()})
      offer(with(base, {alone}, sizeOf(alone) + stepOf(alone)));
  }
  all.erase(all.begin());
  return all;
}

InputShapes OpenSizes::with(InputShapes shapes, const Group& group, Dim size) {
  for (const Axis& axis : group) shapes[axis.input][axis.index] = size;
  return shapes;
}

std::pair<std::size_t, std::set<Dim>> OpenSizes::reach(const InputShapes& shapes) {
  progress_.check();
  SizedGraph sized(flat_.graph(), shapes);
  const Node* misfit = sized.firstMisfit();
  const std::size_t count = misfit ? misfit->id : flat_.graph().size();
  budget_ -= static_cast<std::int64_t>(count) + 1;
  std::set<Dim> sizes;
  for (const Port input : misfit ? misfit->inputs : std::vector<Port>())
    for (const Dim size : sized.typeOf(input).shape.dims())
      if (size > 0) sizes.insert(size);
  return {count, sizes};
}

InputShapes OpenSizes::fitted(InputShapes shapes, const Group* kept) {
  for (std::size_t round = 0; round <= groups_.size(); ++round) {
    auto [farthest, sizes] = reach(shapes);
    std::vector<Dim> candidates(sizes.rbegin(), sizes.rend());
    std::ranges::copy(kCommonSizes, std::back_inserter(candidates));
    const InputShapes before = shapes;
    for (const Dim size : candidates) {
      for (const Group& group : groups_) {
        if (farthest == flat_.graph().size() || budget_ < 0) return shapes;
        InputShapes changed = with(before, group, size);
        if (&group == kept || changed == before || isTooLarge(changed)) continue;
        if (const std::size_t count = reach(changed).first; count > farthest)
          std::tie(farthest, shapes) = std::pair(count, std::move(changed));
      }
    }
    if (shapes == before) break;
  }
  return shapes;
}

}  // namespace grapnel
