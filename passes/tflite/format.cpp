#include "passes/tflite/format.h"

#include "core/tflite/dialect.h"
#include "core/tflite/files/files.h"
#include "core/tflite/ops/checker.h"
#include "names/tflite.h"
#include "passes/rules/numeric/constants.h"
#include "passes/rules/structure/prune.h"
#include "passes/rules/transposes/transposes.h"
#include "passes/tflite/borders.h"
#include "passes/tflite/builders/builders.h"
#include "passes/tflite/findings.h"
#include "passes/tflite/groups.h"
#include "passes/tflite/integers.h"
#include "passes/tflite/layers.h"
#include "passes/tflite/simplify.h"

namespace grapnel::tflite {
namespace {

constexpr FormatPasses::Implementation kImplementations[] = {
    {"prune", prune::run},
    {"fold-constants", constants::run},
    {"simplify", simplify},
    {"join-groups", [](Context& context) { grouping::join(context, groupOps()); }},
    {"fold-layers", foldLayers},
    {"free-io", freeBorders},
    {"fold-transposes", transposes::foldThroughReshapes},
    {"integer-ops", useIntegers}};

std::string recommendedPasses(const Pipeline& pipeline) {
  return fmt::format("prune {}simplify join-groups fold-transposes simplify fold-layers",
                     pipeline.freeBorders ? "free-io " : "");
}

std::string whyNotRewritten(const Model& model) {
  return whatIsNotConverted(model.graph()).empty() ? "" : "Some nodes could not be converted.";
}

std::vector<Node> insertableOps(const Dialect&, int) {
  std::vector<Node> nodes;
  for (const OpName name :
       {op::ADD, op::SUB, op::MUL, op::DIV, op::RELU, op::RELU6, op::LOGISTIC, op::TANH})
    nodes.push_back(make(name, {}).node);
  nodes.push_back(make(op::SOFTMAX, {}, {{attr::beta, 1.0F}}).node);
  return nodes;
}

}  // namespace

constexpr FormatPasses kPasses{
    .format = &kFormat,
    .passes = kImplementations,
    .recommended = recommendedPasses,
    .whyNotRewritten = whyNotRewritten,
    .conversion = FormatPasses::Conversion{{Target::Kind::TfLite}, builder},
    .insertable = insertableOps,
    .remarksOnGroups =
        [](const Context& context) { return grouping::remarksOn(context, groupOps()); },
    .remarksOn = remarksOn};

}  // namespace grapnel::tflite
