#include "core/tflite/ops/checker.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/analysis/units.h"
#include "core/analysis/validate.h"
#include "core/ops/ports.h"
#include "core/tflite/ops/limits.h"
#include "core/tflite/ops/ops.h"

namespace grapnel::tflite {

std::string breachAt(const Graph& graph, const Node& node) {
  if (!isTfLite(node) || !node.op->registered || node.has(Trait::Implicit)) return "";
  if (!hasDeclaredInputs(node))
    return fmt::format("{} has {}, which does not fit a {}.", node.name,
                       counted(node.inputs.size(), "input"), node.op->name);
  if (const std::string limit = brokenLimitAt(graph, node); !limit.empty())
    return fmt::format("{} {}.", node.name, limit);
  if (!broadcasts(*node.op) && !node.is(Kind::Concat)) return "";
  for (int input = dataInputOf(node) + 1; input < node.inputCount(); ++input)
    if (std::string breach =
            checkType(graph, node, input, graph.inputType(node, dataInputOf(node)).dtype);
        !breach.empty())
      return breach;
  return "";
}

std::string whatIsNotConverted(const Graph& graph) {
  const auto count = std::ranges::count_if(
      graph.nodes(), [](const Node* node) { return node->isInFile() && !isTfLite(*node); });
  return count == 0 ? ""
                    : fmt::format("the conversion to TFLite has {} left", counted(count, "node"));
}

}  // namespace grapnel::tflite
