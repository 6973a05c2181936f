#include "core/tflite/ops/checker.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/analysis/units.h"
#include "core/analysis/validate.h"
#include "core/ops/ports.h"
#include "core/tflite/ops/limits.h"
#include "core/tflite/ops/ops.h"
#include "core/tflite/ops/twins.h"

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

std::string shapeConflictAt(const Graph& graph, const Node& node) {
  const Op* twin = twinOf(*node.op);
  if (twin && (twin->layout.form == LayoutForm::Broadcast || twin->kind == Kind::Reshape ||
               twin->kind == Kind::Transpose || twin->category == Category::MatrixProduct))
    return twin->reader->shapeConflict(graph, asTensorFlow(node, *twin));
  const Shape& x = graph.inputType(node, 0).shape;
  const Shape& filter = graph.inputType(node, 1).shape;
  if (node.is("CONV_2D") && x[-1] > 0 && filter[-1] > 0 && x[-1] % filter[-1] != 0)
    return fmt::format("{} takes the shape {}, which does not fit its filter of {}.", node.name,
                       toString(x), toString(filter));
  return "";
}

std::string whatIsNotConverted(const Graph& graph) {
  const auto count = std::ranges::count_if(
      graph.nodes(), [](const Node* node) { return node->isInFile() && !isTfLite(*node); });
  return count == 0 ? ""
                    : fmt::format("the conversion to TFLite has {} left", counted(count, "node"));
}

}  // namespace grapnel::tflite
