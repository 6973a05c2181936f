#pragma once

#include <map>
#include <set>

#include "core/graph/model.h"
#include "core/progress.h"
#include "core/verify/flat_graph.h"

namespace grapnel {

// The outputs of a node in a flat graph. One on a branch that is never taken is empty.
using FlatValues = std::vector<std::optional<Port>>;

// The name that `inline` would give a tensor and 0, or that of its node and the port.
using FlatName = std::pair<std::string, int>;

// Takes the nodes of a model as they are flattened, and may put others in their place.
class FlatSink {
 public:
  virtual ~FlatSink() = default;

  virtual NodeId add(Node node) = 0;
  // After each node of the model, with a name for each output.
  virtual void name(const std::vector<FlatName>& names, FlatValues& values) = 0;
  // What a loop carries from round to round. The node reads the first value.
  virtual Port carry(Node node) = 0;
  // What else decides a tensor: a loop's next value and its condition, or what fills a table.
  virtual void tie(Port tensor, const std::vector<Port>& sources) = 0;
};

// The sink that changes nothing, and remembers all.
class FlatRecord : public FlatSink {
 public:
  explicit FlatRecord(FlatGraph& flat) : flat_(flat) {}

  NodeId add(Node node) override { return flat_.add(std::move(node)); }
  void name(const std::vector<FlatName>& given, FlatValues& values) override {
    for (std::size_t port = 0; port < values.size(); ++port)
      names.try_emplace(given[port], values[port]);
  }
  Port carry(Node node) override { return carried[node.name] = {flat_.add(node), 0}; }
  void tie(Port tensor, const std::vector<Port>& sources) override { ties[tensor.node] = sources; }

  std::map<FlatName, std::optional<Port>> names;
  std::unordered_map<std::string, Port> carried;
  std::map<NodeId, std::vector<Port>> ties;

 private:
  FlatGraph& flat_;
};

struct Flattened {
  // Empty for an output that gives no tensor.
  FlatValues outputs;
  // The nodes that change state.
  std::set<NodeId> writers;
};

struct Flattening {
  bool keepsFeedPoints = false;
  // A conversion builds loops and branches anew, so that their parts answer to nothing. Each is
  // then one op, which a region can run.
  bool runsLoopsWhole = false;
};

// Spells out what the outputs need: functions stand in place, each loop's body once, a variable
// that nothing writes is a constant, and identities and branches that are never taken are gone.
Flattened flatten(const Model& model, const std::vector<Port>& outputs, Flattening how,
                  FlatGraph& flat, FlatSink& sink, const Progress& progress);

}  // namespace grapnel
