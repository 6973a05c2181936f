#include "views/placement/dot.h"

#include <fmt/format.h>
#include <graphviz/gvc.h>

#include <memory>
#include <mutex>

// NOLINTNEXTLINE(readability-identifier-naming): Graphviz's name.
extern "C" gvplugin_library_t gvplugin_dot_layout_LTX_library;

namespace grapnel {
namespace {

// A pixel is passed as a hundredth of an inch, and comes back in points.
constexpr double kPointsPerPixel = 0.72;

// Graphviz reads numbers by the locale, so these have no decimal point.
std::string inches(int pixels) { return fmt::format("{}e-2", pixels); }

// Older versions of Graphviz take their strings as char*.
Agsym_t* declare(Agraph_t* graph, int kind, std::string name, std::string value) {
  return agattr(graph, kind, name.data(), value.data());
}

GVC_t* context() {
  static const lt_symlist_t kPlugins[] = {
      {"gvplugin_dot_layout_LTX_library", &gvplugin_dot_layout_LTX_library}, {nullptr, nullptr}};
  static GVC_t* const kContext = gvContextPlugins(kPlugins, 0);
  return kContext;
}

}  // namespace

std::vector<double> solveWithDot(const DotProblem& problem) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  GVC_t* const layouts = context();
  agseterr(AGMAX);

  const std::unique_ptr<Agraph_t, decltype(&agclose)> owner(agopen(nullptr, Agdirected, nullptr),
                                                            agclose);
  Agraph_t* const graph = owner.get();
  declare(graph, AGRAPH, "nodesep", inches(kColumnGap));
  declare(graph, AGRAPH, "splines", "none");
  declare(graph, AGRAPH, "nslimit", "8");
  declare(graph, AGNODE, "shape", "box");
  declare(graph, AGNODE, "label", "");
  declare(graph, AGNODE, "fixedsize", "true");
  Agsym_t* const width = declare(graph, AGNODE, "width", "1");
  Agsym_t* const weight = declare(graph, AGEDGE, "weight", "1");

  std::vector<Agnode_t*> nodes;
  for (const int pixels : problem.widths) {
    nodes.push_back(agnode(graph, std::to_string(nodes.size()).data(), 1));
    agxset(nodes.back(), width, inches(pixels).data());
  }
  for (const DotProblem::Edge& edge : problem.edges)
    agxset(agedge(graph, nodes[edge.from], nodes[edge.to], nullptr, 1), weight,
           std::to_string(edge.weight).data());

  std::vector<double> centres;
  if (gvLayout(layouts, graph, "dot") != 0) return centres;
  for (Agnode_t* node : nodes) centres.push_back(ND_coord(node).x / kPointsPerPixel);
  gvFreeLayout(layouts, graph);
  return centres;
}

}  // namespace grapnel
