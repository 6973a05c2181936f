#include "passes/driver/finding_kinds.h"

#include <fmt/ranges.h>

#include "core/graph/transformed.h"
#include "kernels/error.h"

namespace grapnel {

std::string_view toString(Severity severity) {
  if (severity == Severity::Error) return "error";
  return severity == Severity::Warning ? "warning" : "advice";
}

std::span<const FindingKind> findingKinds() {
  using enum Severity;
  static constexpr FindingKind kKinds[] = {
      {"unsupported-layout", Error, "Cannot run on a stock CPU",
       "TensorFlow's stock CPU kernels for these ops take only NHWC, so the first run fails.",
       "place layout-minimal:NHWC"},
      {"wrong-device", Error, "Pinned to a device that the target lacks",
       "TensorFlow refuses these nodes unless soft placement is on, and passes leave them alone.",
       "place"},
      {"missing-input", Error, "Reads what the file does not hold",
       "The graph opens, but cannot run. Text graphs often leave their weights to a second file."},
      {"unknown-to-litert", Error, "Op that LiteRT does not have",
       "LiteRT 2.4 refuses to load the file. It was written for a later runtime, or for a "
       "delegate."},
      {"invalid-graph", Error, "Breaks the declaration of its op",
       "Its engine refuses to load the graph. In TensorFlow, a variable that was frozen under its "
       "updates is the usual cause: fix the training flag, and prune."},
      {"shape-conflict", Error, "Shapes that contradict each other",
       "Its engine refuses the graph, or fails when it reaches these nodes."},
      {"layout-mismatch", Error, "Data in one layout, read as the other",
       "Channels are taken for rows, so the model may run and give nonsense.", "mend-layouts",
       true},
      {"training-batch-norm", Warning, "Batch norm still in training mode",
       "Nothing trains here, yet each result depends on the rest of its batch.",
       "use-moving-statistics", true},
      {"unknown-op", Warning, "Op that the format does not have",
       "It runs only where its library is loaded, and no pass reaches across it."},
      {"flex-op", Warning, "TensorFlow op inside a TFLite model",
       "It runs only where the app links TensorFlow's own kernels, and no delegate takes it."},
      {"custom-op", Warning, "Custom op",
       "It runs only where the app registers its kernel, and no pass reaches across it."},
      {"float-island", Warning, "Float op in an integer model",
       "Its data is made floats and integers again, and an integer-only accelerator refuses it.",
       "integer-ops", true},
      {"stale-shape", Warning, "Stored shape that is no longer true",
       "Engines plan their memory by it, and warn or fail when the real one differs.",
       "tidy-declarations"},
      {"fixed-batch", Warning, "Reshape with the batch size built in",
       "The model's input takes any batch, but this node fails on all sizes but one.",
       "open-batch"},
      {"split-convolution", Warning, "Convolution that is split into many small ones",
       "A converter made one convolution for each group of channels. One depthwise or grouped "
       "convolution gives the same numbers, without the copies and the cost of each call.",
       "join-groups"},
      {"leaves-channels-last", Warning, "Falls out of channels_last",
       "From here on the data is contiguous, and a later layer has to copy it back or takes a "
       "slower kernel."},
      {"layout-copy", Advice, "Copy that only changes a tensor's order",
       "PyTorch reads and writes the whole tensor, and computes nothing. A permute alone is free: "
       "the copy comes "
       "with the first op that cannot read its strides."},
      {"mixed-memory-formats", Advice, "Operands in two memory formats",
       "One of them is read against its order, and the result follows the first."},
      {"weight-as-input", Advice, "Weight that is listed as an input",
       "A caller could replace it, so engines fold and fuse nothing that reads it.",
       "tidy-declarations"},
      {"redundant-transpose", Advice, "Transpose that need not be there",
       "Each one copies its whole tensor in every run.", "fold-transposes"},
      {"quantize-round-trip", Advice, "Values that are quantized there and back",
       "The pair sweeps over its tensor twice, and computes nothing.", "simplify"},
      {"not-on-gpu-delegate", Advice, "Op that LiteRT's GPU accelerator refuses or gets wrong",
       "A refused op runs on the CPU, and the data is copied there and back. On a CPU alone, "
       "nothing is lost.",
       "fit-gpu simplify"},
      {"foldable-batch-norm", Advice, "Batch norm that can be folded",
       "Its scale and shift fit into the weights before it, which saves a sweep over its tensor.",
       "fold-batch-norm"},
      {"uneven-channels", Advice, "Channels too unlike for one int8 scale",
       "The weak ones would be left a few steps each. Grapnel's int8 first scales them up, where "
       "the layers around them can undo that.",
       "int8", true},
      {"rare-large-values", Advice, "Rare large values that would waste int8's range",
       "A range that took them in would make every step coarse. Grapnel's int8 clips them.", "int8",
       true},
      {"biased-rounding", Advice, "Weights whose rounding to int8 shifts the result",
       "The errors add up and do not cancel. Grapnel's int8 makes up for them in the bias.", "int8",
       true},
      {"mixed-ranges", Advice, "Concatenation too mixed for one int8 scale",
       "The small values, such as scores beside boxes, would round to nothing. Grapnel's int8 "
       "leaves it in float.",
       "int8", true},
  };
  return kKinds;
}

const FindingKind& findingKind(std::string_view code) {
  for (const FindingKind& kind : findingKinds())
    if (kind.code == code) return kind;
  fail("there is no finding named {}: choose from {}", code,
       fmt::join(transformed(findingKinds(), &FindingKind::code), ", "));
}

}  // namespace grapnel
