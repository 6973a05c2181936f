#include "core/analysis/differences.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/graph/constant.h"

namespace grapnel {

namespace {

// In pieces, and only as far as either stores values: the rest repeats the last.
double largestChange(const Constant& before, const Constant& after) {
  constexpr std::int64_t kPiece = 1 << 16;
  const auto stored = std::max<std::int64_t>({before.storedElements(), after.storedElements(), 1});
  double largest = 0;
  for (std::int64_t first = 0; first < stored; first += kPiece) {
    const std::vector<double> old = before.slice(first, kPiece).toDoubles();
    const std::vector<double> now = after.slice(first, kPiece).toDoubles();
    for (std::size_t i = 0; i < old.size(); ++i)
      if (old[i] != now[i] && !(std::isnan(old[i]) && std::isnan(now[i])))
        largest =
            std::isnan(old[i] - now[i]) ? HUGE_VAL : std::max(largest, std::abs(old[i] - now[i]));
  }
  return largest;
}

void compareValues(const std::string& what, const AttributeValue* before,
                   const AttributeValue* after, std::vector<Difference>& found) {
  if (before == after || (before && after && sameValue(*before, *after))) return;
  Difference difference{what, before ? toString(*before) : "", after ? toString(*after) : ""};
  const ConstantPtr* old = std::get_if<ConstantPtr>(before);
  const ConstantPtr* now = std::get_if<ConstantPtr>(after);
  if (old && now && (*old)->shape == (*now)->shape && (*old)->dtype == (*now)->dtype &&
      isNumeric((*old)->dtype)) {
    const double change = largestChange(**old, **now);
    if (change == 0) return;
    difference.after += fmt::format(", changed by up to {:.3g}", change);
  }
  found.push_back(std::move(difference));
}

std::string withMaker(const Graph& graph, Port tensor) {
  const Node& maker = graph[tensor.node];
  if (!maker.isInFile()) return graph.nameOf(tensor);
  return fmt::format("{} from {}{}", graph.nameOf(tensor), maker.name,
                     tensor.index > 0 ? fmt::format(":{}", tensor.index) : "");
}

std::string controlsOf(const Graph& graph, const Node& node) {
  std::set<std::string_view> names;
  for (const NodeId id : node.controls) names.insert(graph[id].name);
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace

std::vector<Difference> differences(const Graph& graphBefore, const Node& before,
                                    const Graph& graphAfter, const Node& after) {
  std::vector<Difference> found;
  const auto compare = [&](std::string what, const std::string& old, const std::string& now) {
    if (old != now) found.push_back({std::move(what), old, now});
  };
  compare("name", before.name, after.name);
  compare("op", before.op->name, after.op->name);
  compare("device", before.device, after.device);
  std::set<std::string> names;
  for (const Node* node : {&before, &after})
    for (const Attribute& attribute : node->attributes.items()) names.insert(attribute.name);
  for (const std::string& name : names)
    compareValues(name, before.findAttribute(name), after.findAttribute(name), found);
  const AttributeValue old = before.stored;
  const AttributeValue now = after.stored;
  compareValues("stored value", before.stored ? &old : nullptr, after.stored ? &now : nullptr,
                found);
  for (int i = 0; i < std::max(before.inputCount(), after.inputCount()); ++i) {
    const std::string what = fmt::format("input {}", i);
    const std::string read = i < before.inputCount() ? graphBefore.nameOf(before.inputs[i]) : "";
    const std::string reads = i < after.inputCount() ? graphAfter.nameOf(after.inputs[i]) : "";
    if (read != reads || i >= std::min(before.inputCount(), after.inputCount())) {
      compare(what, read, reads);
    } else {
      // A tensor may keep its name, and come from another node.
      compare(what, withMaker(graphBefore, before.inputs[i]),
              withMaker(graphAfter, after.inputs[i]));
    }
  }
  compare("waits for", controlsOf(graphBefore, before), controlsOf(graphAfter, after));
  return found;
}

}  // namespace grapnel
