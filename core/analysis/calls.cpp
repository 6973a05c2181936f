#include "core/analysis/calls.h"

#include "core/graph/op_reader.h"

namespace grapnel {

bool isBranch(const Node& node) { return node.is(Kind::If) || node.is(Kind::Case); }

std::optional<int> carriedBy(const Node& loop, const Function& body) {
  const std::optional<Scanning> scan = loop.reader().scanning(loop);
  if (scan ? scan->count < 1 : !loop.is(Kind::Loop)) return std::nullopt;
  const int carried = loop.inputCount() - (scan ? scan->count : 2) - body.captured;
  const bool fits = carried >= 0 && std::ssize(body.arguments) == loop.inputCount() &&
                    carried <= std::ssize(loop.outputs) &&
                    body.results.size() == loop.outputs.size() + (scan ? 0 : 1);
  return fits ? std::optional(carried) : std::nullopt;
}

CallGraph::CallGraph(const Model& model) {
  const int count = static_cast<int>(model.functions.size());
  for (int i = 1; i < count; ++i) indices_.emplace(model.functions[i].name, i);

  std::vector<std::vector<int>> callees(count);
  std::vector<int> waitingFor(count);
  for (int caller = 0; caller < count && count > 1; ++caller) {
    for (const Node* node : model.graph(caller).nodes()) {
      for (const Call& call : callsOf(*node)) {
        callees[caller].push_back(call.function);
        ++waitingFor[call.function];
      }
    }
  }
  for (int i = 0; i < count; ++i)
    if (waitingFor[i] == 0) order_.push_back(i);
  for (std::size_t done = 0; done < order_.size(); ++done)
    for (const int callee : callees[order_[done]])
      if (--waitingFor[callee] == 0) order_.push_back(callee);
  for (int i = 0; i < count; ++i) {
    underRecursion_.push_back(waitingFor[i] > 0);
    if (waitingFor[i] > 0) order_.push_back(i);
  }
}

void CallGraph::declare(const std::string& name) {
  indices_.emplace(name, static_cast<int>(underRecursion_.size()));
  underRecursion_.push_back(false);
}

std::vector<Call> CallGraph::callsOf(const Node& node) const {
  std::vector<Call> calls;
  if (indices_.empty()) return calls;
  for (Callee& callee : node.reader().callees(node))
    if (const auto found = indices_.find(callee.name); found != indices_.end())
      calls.push_back({found->second, callee.direct, callee.firstInput, callee.compiled});
  return calls;
}

std::vector<int> trailOfCalls(const Model& model, int function) {
  if (function == 0) return {0};
  const CallGraph calls(model);
  std::unordered_map<int, int> callers{{0, 0}};
  std::vector<int> queue{0};
  for (std::size_t next = 0; next < queue.size() && !callers.contains(function); ++next)
    for (const Node* node : model.graph(queue[next]).nodes())
      for (const Call& call : calls.callsOf(*node))
        if (callers.try_emplace(call.function, queue[next]).second) queue.push_back(call.function);
  std::vector<int> trail{function};
  while (trail.front() != 0) trail.insert(trail.begin(), callers[trail.front()]);
  return trail;
}

}  // namespace grapnel
