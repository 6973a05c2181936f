#include "views/canvas/framing.h"

#include <algorithm>

namespace grapnel {

Selection nodesNamed(const Scene& scene, const std::vector<std::string>& names,
                     std::vector<std::string>* missing) {
  Selection nodes;
  std::set<std::string_view> wanted(names.begin(), names.end());
  for (const Graph* graph : {&scene.after, &scene.before})
    for (const Node* node : wanted.empty() ? std::vector<const Node*>() : graph->nodes())
      if (wanted.erase(node->name) > 0) nodes.insert(node->id);
  if (missing) missing->insert(missing->end(), wanted.begin(), wanted.end());
  return nodes;
}

std::vector<std::string> namesOf(const Scene& scene, const Selection& nodes) {
  std::vector<std::string> names;
  for (const NodeId id : nodes)
    if (const Node* node = scene.find(id)) names.push_back(node->name);
  return names;
}

Selection nodesSeenIn(const Scene& scene, const QRectF& area) {
  constexpr std::size_t kMostListed = 40;
  std::vector<Figure> figures = scene.boxesIn(area);
  std::erase_if(figures, [&](const Figure& figure) {
    return !area.intersects(figure.rect) || !scene.find(figure.id);
  });
  // A box that the border cuts is not what the view is about, unless there is no other.
  const auto isCut = [&](const Figure& figure) { return !area.contains(figure.rect); };
  if (!std::ranges::all_of(figures, isCut)) std::erase_if(figures, isCut);
  Selection nodes;
  for (std::size_t index = 0; index < figures.size(); index += 1 + figures.size() / kMostListed)
    nodes.insert(figures[index].id);
  if (figures.empty()) return nodes;
  for (const auto side : {&QRectF::left, &QRectF::top, &QRectF::right, &QRectF::bottom}) {
    const auto [least, most] = std::ranges::minmax_element(
        figures, {}, [side](const Figure& figure) { return (figure.rect.*side)(); });
    nodes.insert({least->id, most->id});
  }
  return nodes;
}

std::optional<QRectF> areaOf(const Scene& scene, const Selection& nodes) {
  std::optional<QRectF> area;
  for (const NodeId id : nodes)
    if (const auto rect = scene.rectOf(id)) area = area ? area->united(*rect) : *rect;
  return area;
}

}  // namespace grapnel
