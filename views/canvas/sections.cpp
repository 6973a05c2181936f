#include "views/canvas/sections.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <unordered_map>

#include "core/analysis/units.h"

namespace grapnel {
namespace {

using Ranges = std::span<const BoxRange>;

// The parts whose resolution is not that of those before.
std::vector<int> startsOfStages(const std::vector<NodePtr>& boxes, const Sequence& sequence,
                                Ranges parts) {
  std::vector<int> starts;
  std::string current;
  for (int index = 0; index < std::ssize(parts); ++index) {
    const std::string resolution = resolutionOf(boxes, sequence, parts[index]);
    if (resolution.empty() || resolution == current) continue;
    if (!current.empty()) starts.push_back(index);
    current = resolution;
  }
  return starts;
}

// For each part, how many earlier boxes it or a later part reads.
std::vector<int> widthsBefore(const Sequence& sequence, Ranges parts) {
  std::unordered_map<int, int> lastReaders;
  for (int index = 0; index < std::ssize(parts); ++index)
    for (int position = parts[index].first; position < parts[index].end; ++position)
      for (const int feeder : sequence.feedersOf(sequence[position]))
        if (sequence.positionOf(feeder) < parts[index].first) lastReaders[feeder] = index;
  std::vector<int> widths(parts.size() + 1);
  for (const auto& [feeder, reader] : lastReaders) {
    ++widths[std::ranges::upper_bound(parts, sequence.positionOf(feeder), {}, &BoxRange::first) -
             parts.begin()];
    --widths[reader + 1];
  }
  std::partial_sum(widths.begin(), widths.end(), widths.begin());
  return widths;
}

// Drops the starts that end a short stage, until few enough are left.
std::vector<int> thinned(const std::vector<int>& starts, Ranges parts, int most) {
  for (int least = 3;; least += 1 + least / 8) {
    std::vector<int> kept;
    for (const int start : starts)
      if (parts[start].first - parts[kept.empty() ? 0 : kept.back()].first >= least &&
          parts.back().end - parts[start].first >= least)
        kept.push_back(start);
    if (std::ssize(kept) < most) return kept;
  }
}

struct FeatureMap {
  Shape size;
  Dim channels = 0;
};

std::optional<FeatureMap> lastMapIn(const std::vector<NodePtr>& boxes, const Sequence& sequence,
                                    const BoxRange& range) {
  for (int position = range.end - 1; position >= range.first; --position) {
    const Node& node = *boxes[sequence[position]];
    if (node.op->category != Category::Convolution && node.op->category != Category::Pooling)
      continue;
    const TensorType& type = node.output().presumed();
    if (type.shape.rank() != 4 || type.layout == Layout::Unknown) continue;
    const int rows = type.layout == Layout::ChannelsFirst ? 2 : 1;
    const Dims size{type.shape[rows], type.shape[rows + 1]};
    if (size != Dims{1, 1}) return FeatureMap{Shape(size), type.shape[rows == 2 ? 1 : 3]};
  }
  return std::nullopt;
}

}  // namespace

std::string resolutionOf(const std::vector<NodePtr>& boxes, const Sequence& sequence,
                         const BoxRange& range) {
  const std::optional<FeatureMap> map = lastMapIn(boxes, sequence, range);
  return map ? toString(map->size) : "";
}

std::string titleOfStage(const std::vector<NodePtr>& boxes, const Sequence& sequence,
                         const BoxRange& range) {
  const std::optional<FeatureMap> map = lastMapIn(boxes, sequence, range);
  if (map && map->size.isComplete()) return "layers at " + toString(map->size);
  return map && map->channels > 0 ? "layers of " + counted(map->channels, "channel") : "";
}

bool hasStages(const std::vector<NodePtr>& boxes, const Sequence& sequence, Ranges parts) {
  return startsOfStages(boxes, sequence, parts).size() > 1;
}

std::vector<Ranges> divideByShape(const std::vector<NodePtr>& boxes, const Sequence& sequence,
                                  Ranges parts, int most) {
  constexpr int kUsualParts = 9;
  const int count = static_cast<int>(parts.size());
  std::vector<int> starts = thinned(startsOfStages(boxes, sequence, parts), parts, most);
  const bool followsStages = !starts.empty();
  const int pieces = std::min(most, (count + kUsualParts - 1) / kUsualParts);
  for (int piece = 1; !followsStages && piece < pieces; ++piece)
    starts.push_back(static_cast<int>(std::int64_t{count} * piece / pieces));

  const std::vector<int> widths = widthsBefore(sequence, parts);
  std::vector<Ranges> sections;
  int first = 0;
  for (const int start : starts) {
    // A block may begin before the layer that changes the resolution.
    int best = start;
    for (int earlier = start - 1; earlier >= start - (start - first) / 2 && earlier > first &&
                                  (!followsStages || start - earlier <= kUsualParts);
         --earlier)
      if (widths[earlier] < widths[best]) best = earlier;
    sections.push_back(parts.subspan(first, best - first));
    first = best;
  }
  sections.push_back(parts.subspan(first));
  return sections;
}

}  // namespace grapnel
