#include "core/analysis/totals.h"

#include <algorithm>
#include <climits>

#include "core/analysis/summary.h"
#include "core/analysis/units.h"

namespace grapnel {

RunningTotals::RunningTotals(const Model& model)
    : calls_(model), functions_(model.functions.size()), ranks_(model.functions.size()) {
  for (int rank = 0; const int function : calls_.callersFirst()) ranks_[function] = rank++;
  if (firstSignature(model)) {
    const NodeSet needed = upstreamOf(model.graph(), nodesOf(modelOutputs(model)));
    for (const NodeId id : model.graph().ids())
      if (!needed.contains(id)) idle_.insert(id);
  }
  for (int function = 0; function < std::ssize(functions_); ++function)
    for (const Node* node : model.graph(function).nodes()) count(function, *node, 1);
  addRuns(0, 1);
}

void RunningTotals::declare(const Function& copy) {
  calls_.declare(copy.name);
  // One that is no copy comes from an engine, after the functions that it calls.
  ranks_.push_back(copy.original != 0 ? ranks_[copy.original]
                                      : INT_MAX - static_cast<int>(ranks_.size()));
  functions_.emplace_back();
}

void RunningTotals::derive(NodeId node, NodeId source) {
  if (idle_.contains(source)) idle_.insert(node);
}

void RunningTotals::replace(int function, const Node* before, const Node* after) {
  if (before) count(function, *before, -1);
  if (after) count(function, *after, 1);
}

void RunningTotals::count(int function, const Node& node, int sign) {
  if (!node.isOperation() || idle_.contains(node.id)) return;
  const bool open = node.is(Kind::Transpose) && !node.output().presumed().shape.isComplete();
  const Totals part{1, bytesTransposed(node), open ? 1.0 : 0.0};
  Account& account = functions_[function];
  account.own.add(part, sign);
  totals_.add(part, sign * account.runs);
  for (const Call& call : calls_.callsOf(node)) {
    // A call that leads back up is a recursion, which counts once.
    if (ranks_[call.function] <= ranks_[function]) continue;
    account.callsTo[call.function] += sign;
    if (account.runs != 0) addRuns(call.function, sign * account.runs);
  }
}

// Callers go first, so that a function which many of them share is visited once.
void RunningTotals::addRuns(int function, double runs) {
  std::map<std::pair<int, int>, double> due{{{ranks_[function], function}, runs}};
  while (!due.empty()) {
    const auto [place, more] = *due.begin();
    due.erase(due.begin());
    Account& account = functions_[place.second];
    account.runs += more;
    totals_.add(account.own, more);
    for (const auto& [callee, calls] : account.callsTo)
      if (calls != 0) due[{ranks_[callee], callee}] += more * calls;
  }
}

void Totals::add(const Totals& part, double times) {
  nodes += part.nodes * times;
  bytesTransposed += part.bytesTransposed * times;
  openTransposes += part.openTransposes * times;
}

std::string Totals::describeNodes() const {
  constexpr double kMost = 1e18;
  return counted(static_cast<std::size_t>(std::clamp(nodes, 0.0, kMost)), "node");
}

std::string Totals::describeTransposed() const {
  return atLeast(formatBytes(bytesTransposed), openTransposes > 0);
}

}  // namespace grapnel
