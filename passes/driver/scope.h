#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/analysis/calls.h"
#include "core/analysis/name_pattern.h"
#include "core/graph/model.h"
#include "passes/driver/match.h"
#include "passes/driver/pipeline.h"

namespace grapnel {

// A library function that the graph refers to, and that passes must leave alone.
struct BarredFunction {
  // Where `caller` is.
  int function = 0;
  NodePtr caller;
  std::string why;
};

// Second copies of weights, or what is spelled out from little, such as a detector's grid.
enum class Growth : std::uint8_t { Copies, Tables };

// What a pipeline may touch in a model.
class Scope {
 public:
  // Fails where the pipeline names a node that the model lacks.
  Scope(const Model& model, const Pipeline& pipeline);

  // The main graph, and the functions that it runs on the target and nowhere else.
  const std::vector<int>& functions() const { return functions_; }
  // As they were when the pass began.
  const CallGraph& calls() const { return calls_; }
  const std::vector<BarredFunction>& barred() const { return barred_; }

  // Whether an output of the node, from `firstPort` on, must stay as it is.
  bool keeps(NodeId node, int firstPort = 0) const;
  bool keeps(Port tensor) const { return kept_.contains(tensor); }
  const std::vector<Port>& outputs() const { return outputs_; }
  void pin(const Function& function);
  // These take the place of all that was kept.
  void keepOnly(std::vector<Port> outputs);

  // Follows the calls that earlier passes have left, and the next pass's own limit.
  void narrow(const Model& model, const Pipeline& settings);
  // How many bytes the whole pipeline may add to the model's constants, and how many it has.
  double mostGrowth(Growth kind) const {
    return mostGrowth_ + (kind == Growth::Tables ? forTables_ : 0);
  }
  double grown() const { return grown_; }
  void grow(double bytes) { grown_ += bytes; }

  // Why the user has ruled this rewrite out, if they have.
  Obstacle forbids(std::string_view rule, const Node& node) const;

 private:
  void chooseFunctions(const Model& model, const Target& target);

  CallGraph calls_;
  std::vector<int> functions_;
  std::vector<BarredFunction> barred_;
  std::vector<Port> outputs_;
  std::set<Port> kept_;
  std::set<std::string, std::less<>> skipped_;
  NamePattern within_;
  double mostGrowth_;
  double forTables_;
  double grown_ = 0;
};

}  // namespace grapnel
