#include "passes/tensorflow/passes.h"

#include "core/tensorflow/files/files.h"
#include "kernels/error.h"
#include "names/tensorflow.h"
#include "passes/rules/numeric/constants.h"
#include "passes/rules/numeric/norms.h"
#include "passes/rules/numeric/share.h"
#include "passes/rules/structure/inline.h"
#include "passes/rules/structure/prune.h"
#include "passes/rules/transposes/transposes.h"
#include "passes/tensorflow/groups.h"

namespace grapnel {
namespace {

void foldConstantsAndIdleOps(Context& context) {
  constants::run(context);
  constants::removeIdleDropout(context);
  constants::removeIdleReshapes(context);
}

constexpr FormatPasses::Implementation kImplementations[] = {
    {"place", place::run},
    {"inline", inlining::run},
    {"freeze", freeze::run},
    {"prune", prune::run},
    {"raise-batch-norm", norms::raise},
    {"fold-constants", foldConstantsAndIdleOps},
    {"join-groups", [](Context& context) { grouping::join(context, groupOpsOfTensorFlow()); }},
    {"fold-batch-norm", norms::fold},
    {"fold-transposes", transposes::foldIntoFormats},
    {"layout", layout::run},
    {"layout-minimal", transposes::convertMinimally},
    {"fuse", fusion::run},
    {"share-weights", sharing::run},
    {"onednn", onednn::run},
    {"decompose-batch-norm", norms::decompose},
    {"use-moving-statistics", repairs::useMovingStatistics},
    {"mend-layouts", repairs::mendLayouts}};

std::string recommendedPasses(const Pipeline& pipeline) {
  return fmt::format(
      "place inline freeze prune raise-batch-norm fold-constants join-groups fold-batch-norm "
      "layout-minimal {}share-weights",
      pipeline.target.kind == Target::Kind::Portable ? "" : "fuse ");
}

void refuseConversion(Model&, const Pipeline& pipeline) {
  if (pipeline.target.isTfLite())
    fail(
        "Grapnel converts only ONNX to TFLite. For TensorFlow's own converter, use --target "
        "portable");
}

std::vector<Node> insertableOps(const Dialect& dialect, int) {
  std::vector<Node> nodes;
  for (const OpName name : {op::AddV2, op::Sub, op::Mul, op::RealDiv, op::Relu, op::Relu6,
                            op::Sigmoid, op::Tanh, op::Softmax})
    nodes.push_back({.op = &dialect.op(name)});
  return nodes;
}

}  // namespace

constexpr FormatPasses kTensorFlowPasses{
    .format = &kTensorFlowFormat,
    .passes = kImplementations,
    .recommended = recommendedPasses,
    .prepare = refuseConversion,
    .insertable = insertableOps,
    .remarksOnGroups =
        [](const Context& context) { return grouping::remarksOn(context, groupOpsOfTensorFlow()); },
    .checkExport = checkState,
    .notesOnExport = notesOnPrivateOps};

}  // namespace grapnel
