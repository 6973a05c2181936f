#pragma once

#include "core/graph/order.h"
#include "passes/driver/draft.h"

namespace grapnel {

// What a rule would do at a node, and the sentence for its step.
struct Edit {
  std::string why;
  std::function<void(Draft&)> make;
  Unread unread = Unread::Goes;
};

// Takes the step, or records why not. Says which.
inline bool carryOut(Context& context, const Rule& rule, const Node& node, Match<Edit> edit) {
  if (!context.accept(rule, node, edit)) return false;
  Draft draft(context, node);
  edit->make(draft);
  draft.commit(rule, std::move(edit->why), edit->unread);
  return true;
}

using EditMatcher = std::function<Match<Edit>(const Context&, const Node&)>;

inline void carryOutAt(Context& context, const Rule& rule, std::span<const NodeId> nodes,
                       const EditMatcher& matcher) {
  context.visit(rule, nodes,
                [&](const Node& node) { carryOut(context, rule, node, matcher(context, node)); });
}

// Tries the rule at each node, in the order of the data.
inline void carryOutEverywhere(Context& context, const Rule& rule, const EditMatcher& matcher) {
  carryOutAt(context, rule, topologicalIds(context.graph), matcher);
}

inline Edit becoming(const Node& node, Blueprint blueprint, std::string why) {
  return {std::move(why), [id = node.id, blueprint = std::move(blueprint)](Draft& draft) {
            draft.become(id, blueprint);
          }};
}

inline Edit bypassing(const Node& node, Port source, std::string why) {
  return {std::move(why), [id = node.id, source](Draft& draft) { draft.bypass(id, source); }};
}

}  // namespace grapnel
