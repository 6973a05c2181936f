#include <map>

#include "core/analysis/units.h"
#include "core/graph/tensor_name.h"
#include "names/tensorflow.h"
#include "passes/driver/draft.h"
#include "passes/tensorflow/passes.h"

namespace grapnel::place {

namespace {

using Strings = std::vector<std::string>;

void clearDevices(Context& context) {
  std::map<std::string, std::vector<const Node*>> byDevice;
  for (const Node* node : context.graph.nodes())
    if (context.target.lacks(node->device) && context.permits(kDevice, *node))
      byDevice[node->device].push_back(node);
  for (const auto& [device, nodes] : byDevice) {
    Draft draft(context, *nodes.front());
    for (const Node* node : nodes) {
      Node& cleared = draft.edit(node->id);
      cleared.device.clear();
      cleared.attributes.erase(attr::_class);
    }
    draft.commit(
        kDevice,
        fmt::format("The target {} has no device {}, so TensorFlow may now place its {} anywhere.",
                    context.target, device, counted(nodes.size(), "node")),
        Unread::Stays);
  }
}

void clearColocations(Context& context) {
  constexpr std::string_view kPrefix = "loc:@";
  const Graph before = context.graph;
  std::optional<NameIndex> names;
  for (const Node* node : before.nodes()) {
    Strings groups = node->attributeOr(attr::_class, Strings());
    if (groups.empty()) continue;
    if (!names) names.emplace(before);
    const auto isAbsent = [&](const std::string& group) {
      return group.starts_with(kPrefix) && !names->find(group.substr(kPrefix.size()));
    };
    if (std::erase_if(groups, isAbsent) == 0 || !context.permits(kColocation, *node)) continue;
    Draft draft(context, *node);
    Attributes& attributes = draft.edit(node->id).attributes;
    attributes.erase(attr::_class);
    if (!groups.empty()) attributes.set(attr::_class, std::move(groups));
    draft.commit(
        kColocation,
        fmt::format("{} asked to be placed with a node that the graph does not have.", *node),
        Unread::Stays);
  }
}

}  // namespace

void run(Context& context) {
  clearDevices(context);
  if (context.function == 0) clearColocations(context);
}

}  // namespace grapnel::place
