#include "passes/pipelines/registry.h"

#include <fmt/ranges.h>

#include "kernels/error.h"
#include "passes/engines/replay.h"
#include "passes/onnx/declarations.h"
#include "passes/onnx/groups.h"
#include "passes/onnx/layers.h"
#include "passes/onnx/simplify.h"
#include "passes/rules/numeric/constants.h"
#include "passes/rules/numeric/norms.h"
#include "passes/rules/numeric/scales.h"
#include "passes/rules/numeric/share.h"
#include "passes/rules/structure/inline.h"
#include "passes/rules/structure/prune.h"
#include "passes/rules/structure/simplify.h"
#include "passes/rules/transposes/transposes.h"
#include "passes/tensorflow/dropout.h"
#include "passes/tensorflow/freeze.h"
#include "passes/tensorflow/fusion/fuse.h"
#include "passes/tensorflow/fusion/onednn.h"
#include "passes/tensorflow/groups.h"
#include "passes/tensorflow/layout/choice.h"
#include "passes/tensorflow/layout/layout.h"
#include "passes/tensorflow/layout/minimal.h"
#include "passes/tensorflow/place.h"
#include "passes/tensorflow/repairs.h"
#include "passes/tflite/borders.h"
#include "passes/tflite/conversion/convert.h"
#include "passes/tflite/groups.h"
#include "passes/tflite/integers.h"
#include "passes/tflite/layers.h"
#include "passes/tflite/simplify.h"

namespace grapnel {

namespace {

constexpr Rule kSimplifyRules[] = {
    simplifying::kConstant, simplifying::kTarget,    simplifying::kIdle, simplifying::kMerge,
    onnx::kSplit,           simplifying::kDuplicate, tflite::kRoundTrip};
constexpr Rule kLayerRules[] = {onnx::kPad, tflite::kPad, onnx::kGemm, norms::kScale,
                                tflite::kActivate};

void foldConstants(Context& context) { constants::fold(context, constants::kFold); }

template <const grouping::Ops& (*OpsOfFormat)()>
void joinGroups(Context& context) {
  grouping::join(context, OpsOfFormat());
}

void foldConstantsAndMore(Context& context) {
  foldConstants(context);
  constants::removeIdleDropout(context);
  constants::removeIdleReshapes(context);
}

}  // namespace

std::span<const Pass> allPasses() {
  using enum Pass::Reach;
  static constexpr Pass kPasses[] = {
      {"place", "Clears the devices and colocations that the target lacks", place::kRules,
       place::run, nullptr, nullptr, "No node is on a device that the target lacks.", AllFunctions},
      {"inline", "Replaces calls by the nodes of their functions", inlining::kRules, inlining::run,
       inlining::run, nullptr, "The kept outputs need no call.", MainGraph},
      {"freeze", "Turns variables into constants", freeze::kRules, freeze::run, nullptr, nullptr,
       "The kept outputs need no variable.", MainGraph},
      {"prune", "Removes dead branches, and what no output needs", prune::kRules, prune::run,
       prune::run, prune::run, "The kept outputs need every node.", MainGraph},
      {"raise-batch-norm", "Makes one op of a batch norm that is spelled as arithmetic",
       norms::kRaiseRules, norms::raise, norms::raise, nullptr,
       "No batch norm is spelled as arithmetic."},
      {"fold-constants", "Computes what depends only on constants", constants::kRules,
       foldConstantsAndMore, foldConstants, foldConstants, "No op reads only constants."},
      {"simplify", "Removes no-ops, duplicates and shape arithmetic", kSimplifyRules, nullptr,
       onnx::simplify, tflite::simplify, "Each op does something of its own."},
      {"join-groups", "Joins a convolution that a converter split into one for each group",
       grouping::kRules, joinGroups<groupOpsOfTensorFlow>, joinGroups<onnx::groupOps>,
       joinGroups<tflite::groupOps>, "No convolution is split into groups of channels."},
      {"fold-batch-norm", "Folds inference batch norm into the weights before it",
       norms::kFoldRules, norms::fold, norms::fold, nullptr, "There is no batch norm."},
      {"fold-layers", "Folds pads, scales, biases and activations into their layers", kLayerRules,
       nullptr, onnx::foldLayers, tflite::foldLayers,
       "No pad, scale or bias stands beside a layer."},
      {"convert", "Lowers ONNX's ops to TFLite's, each with its own transposes",
       tflite::kConvertRules, nullptr, tflite::convert, nullptr, "Nothing is left to convert."},
      {"free-io", "Puts the channels of TFLite's inputs and outputs last", tflite::kBorderRules,
       nullptr, nullptr, tflite::freeBorders,
       "No input or output has its channels first, or --free-io is not given."},
      {"fold-transposes", "Moves, merges and cancels the graph's own transposes",
       transposes::kFoldRules, transposes::foldIntoFormats, transposes::foldThroughReshapes,
       transposes::foldThroughReshapes, "There is no transpose."},
      {"integer-ops", "Makes TFLite's integer ops of float ops between quantize pairs",
       tflite::kIntegerRules, nullptr, nullptr, tflite::useIntegers,
       "No float op lies between a DEQUANTIZE and a QUANTIZE."},
      {"layout", "Grappler's layout optimizer: wrap, extend, cancel", layout::kRules, layout::run,
       nullptr, nullptr, "No op is in the other layout.", CalledFunctions, layout::choose},
      {"layout-minimal", "The same conversion, with the fewest bytes transposed",
       transposes::kMinimalRules, transposes::convertMinimally, nullptr, nullptr,
       "No op is in the other layout.", CalledFunctions, layout::choose},
      {"fuse", "The remapper's batch-norm, bias and activation fusions", fusion::kRules,
       fusion::run, nullptr, nullptr,
       "No bias, batch norm or activation follows an op that could take it in."},
      {"share-weights", "Keeps one copy of equal constants", sharing::kRules, sharing::run,
       sharing::run, nullptr, "No two large constants are equal."},
      {"tidy-declarations", "Takes ONNX's weights off the inputs, and drops stale shapes",
       onnx::kDeclarationRules, nullptr, onnx::tidyDeclarations, nullptr,
       "The graph declares nothing needless or stale."},
      {"open-batch", "Lets an ONNX Reshape follow the size of the batch", onnx::kBatchRules,
       nullptr, onnx::openBatch, nullptr, "No Reshape has a batch size built in."},
      {"onednn", "Renames ops to oneDNN's _MklNative forms", onednn::kRules, onednn::run, nullptr,
       nullptr, "No op has a oneDNN form."},
      {"decompose-batch-norm", "Lowers batch norm and its gradient to primitive ops",
       norms::kDecomposeRules, norms::decompose, nullptr, nullptr, "There is no batch-norm op."},
      {"use-moving-statistics", "Takes batch norms out of training mode; changes the numbers",
       repairs::kStatisticsRules, repairs::useMovingStatistics, nullptr, nullptr,
       "No batch norm is in training mode."},
      {"mend-layouts", "Transposes where layouts meet wrongly; changes the numbers",
       repairs::kMendRules, repairs::mendLayouts, nullptr, nullptr, "No layouts conflict."},
      {.name = "onnxruntime",
       .summary = "ONNX Runtime's own transformers, one at a time; needs Python",
       .replay = replay::onnxRuntime},
      {.name = "grappler",
       .summary = "TensorFlow's own optimizers, one at a time; needs Python",
       .replay = replay::grappler},
  };
  return kPasses;
}

const Pass& findPass(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Pass& pass : allPasses()) {
    if (pass.name == name) return pass;
    names.push_back(pass.name);
  }
  fail("there is no pass named {}: choose from {}, or none", name, fmt::join(names, ", "));
}

}  // namespace grapnel
