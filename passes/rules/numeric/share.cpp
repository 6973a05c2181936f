#include <map>

#include "core/analysis/units.h"
#include "passes/driver/draft.h"
#include "passes/rules/numeric/constants.h"

namespace grapnel::constants {

void share(Context& context) {
  // Smaller ones stay beside their readers, where they make a clearer drawing and cost little.
  constexpr std::size_t kFewestBytes = 512;
  // Ordered, since a hash would read all of every weight from disk: a comparison stops early.
  std::map<std::string_view, std::vector<NodePtr>> firsts;
  context.visit(kShare, context.graph.ids(), [&](const Node& node) {
    const Constant* value = node.constant();
    if (!value || value->bytes.size() < kFewestBytes || !node.controls.empty()) return;
    // Callers may feed such a one another value.
    if (context.keeps(node)) return;
    std::vector<NodePtr>& alike = firsts[value->bytes.view()];
    const auto twin = std::ranges::find_if(alike, [&](const NodePtr& other) {
      return other->constant()->dtype == value->dtype && other->constant()->shape == value->shape &&
             other->device == node.device;
    });
    if (twin == alike.end()) return alike.push_back(context.graph.find(node.id));
    if (!context.permits(kShare, node)) return;
    Draft draft(context, node);
    draft.bypass(node.id, {(*twin)->id, 0});
    draft.commit(kShare,
                 fmt::format("{} holds the same {} as {}, so its readers can share that one.", node,
                             formatBytes(node.output().bytes()), **twin));
  });
}

}  // namespace grapnel::constants
