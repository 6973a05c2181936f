#include "views/canvas/composite_boxes.h"

#include "core/analysis/composites/composite.h"
#include "core/analysis/liveness.h"

namespace grapnel {

namespace {

Category categoryOf(const Composite& found) {
  if (found.get<composite::Attention>()) return Category::MatrixProduct;
  if (found.get<composite::Normalization>()) return Category::Normalization;
  return found.get<composite::Activation>() ? Category::Activation : Category::Arithmetic;
}

}  // namespace

std::vector<CompositeBox> compositeBoxes(const History& history, int function, StepRange range,
                                         const Roles& roles, const std::set<Chore>& hidden) {
  NodeSet touched;
  for (int number = range.from + 1; number <= range.to; ++number)
    for (const Change& change : history.step(number).changes)
      if (change.redefines()) touched.insert(change.id);
  const Model model = history.at(range.to);
  const Graph& graph = model.graph(function);
  std::vector<CompositeBox> boxes;
  for (const Composite& found : surveyComposites(graph, Transposes::Belong).found) {
    const auto isCast = [&](NodeId id) { return roles.rides(id) && changesType(graph[id]); };
    const auto staysApart = [&](NodeId id) {
      return touched.contains(id) || (roles[id] != Role::Box && !isCast(id)) ||
             hidden.contains(roles.choreOf(id));
    };
    if (std::ranges::any_of(found.nodes, staysApart)) continue;
    NodeId last = found.last;
    while (isCast(last)) last = graph[last].inputs[0].node;
    CompositeBox box{found.title(), categoryOf(found), {graph.find(last)}};
    box.title[0] = static_cast<char>(std::toupper(box.title[0]));
    for (const NodeId id : found.nodes)
      if (id != last && !isCast(id)) box.nodes.push_back(graph.find(id));
    if (box.nodes.size() > 1) boxes.push_back(std::move(box));
  }
  return boxes;
}

}  // namespace grapnel
