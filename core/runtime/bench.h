#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/graph/model.h"
#include "core/progress.h"
#include "kernels/contest.h"

namespace grapnel {

// The node as `bench` can time it: any floating-point form of batch norm or of its gradient, or the
// one op that the arithmetic which ends here stands for. Null for any other.
NodePtr asTimeable(const Graph& graph, NodeId id);
// In the main graph and in every function.
std::vector<NodePtr> timeableNodes(const Model& model);
bool hasUnknownBatch(const Node& node);

struct BenchOptions {
  Device device = Device::Cpu;
  // Zero for one on each core.
  int threads = 0;
  bool cold = false;
  // Stands in for a batch size that the model leaves open.
  std::int64_t batch = 1;
};

struct BenchRow {
  NodeId id = 0;
  std::string node;
  std::string op;
  Trial trial;
  // Whether this is the layout and the mode that the node has in the graph.
  bool asInGraph = false;
  Measurement measurement;
};

struct BenchReport {
  std::string machine;
  std::string peer;
  BenchOptions options;
  std::vector<BenchRow> rows;
  // For each node that could not be timed, a sentence that says why.
  std::vector<std::string> untimed;
};

// Times each node at its own shape and type, in both layouts, and a forward one in both modes.
// Nodes that pose the same problem share one measurement.
BenchReport bench(const std::vector<NodePtr>& nodes, const BenchOptions& options,
                  const Progress& progress = {});

// The milliseconds that each node takes with our kernel, in its own layout and mode.
std::map<NodeId, double> timesInGraph(const BenchReport& report);

// Says that some figures cannot be trusted, and why; empty if all can.
std::string warningOn(const BenchReport& report);

std::string toJson(const BenchReport& report);
std::string toCsv(const BenchReport& report);

}  // namespace grapnel
