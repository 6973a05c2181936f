#include "core/analysis/layouts.h"

#include "core/ops/ports.h"

namespace grapnel {

Layout layoutOf(const Graph& graph, Port tensor) {
  // This is asked for each visible edge, so it looks only a short way ahead.
  constexpr int kMostEdges = 32;
  const TensorType& type = graph.typeOf(tensor);
  const int rank = type.shape.rank();
  if (type.layout != Layout::Unknown || (rank != 4 && rank != 5)) return type.layout;

  std::vector<Port> open{tensor};
  int edges = 0;
  for (std::size_t next = 0; next < open.size(); ++next) {
    const Port port = open[next];
    for (const Use& use : graph.uses(port.node)) {
      if (++edges > kMostEdges) return Layout::Unknown;
      if (use.output != port.index) continue;
      const Node& reader = graph[use.consumer];
      if (reader.is("Transpose") && reader.output().layout != Layout::Unknown)
        return opposite(reader.output().layout);
      if (inputRoles(reader)[use.input] != PortRole::Data) continue;
      if (reader.op->layout.role != LayoutRole::Agnostic) return reader.dataFormat();
      if (reader.output().shape.rank() == rank && reader.op->layout.form != LayoutForm::Parallel)
        open.push_back({reader.id, 0});
    }
  }
  return Layout::Unknown;
}

}  // namespace grapnel
