#include "passes/tools/pinned_transposes.h"

#include <gmock/gmock.h>

#include "core/analysis/summary.h"
#include "names/tensorflow.h"
#include "tests/support/errors.h"
#include "tests/support/net.h"
#include "tests/support/onnx_net.h"

namespace grapnel::test {
namespace {

std::vector<PinnedTranspose> pinnedIn(const Model& model, const Pipeline& pipeline = {}) {
  return pinnedTransposes(runPipeline(model, pipeline), pipeline);
}

Suggestion remedyOf(const PinnedTranspose& transpose) {
  EXPECT_TRUE(transpose.remedy);
  return transpose.remedy.value_or(Suggestion());
}

TEST(PinnedTransposes, ComeLargestFirstWithWhatPinsAndFreesEach) {
  Net net(Layout::ChannelsFirst);
  net.output(net.conv("conv", net.image(), {{attr::strides, Dims{1, 1, 2, 2}}}));
  const std::vector<PinnedTranspose> pinned = pinnedIn(net.finish());
  ASSERT_EQ(pinned.size(), 2);
  EXPECT_EQ(pinned[0].bytes, 2 * 6 * 8 * 4 * 4);
  EXPECT_EQ(pinned[1].bytes, 2 * 3 * 4 * 4 * 4);
  EXPECT_EQ(pinned[0].before.why, "x is an input of the model");
  EXPECT_EQ(pinned[0].after.node->name, "conv");
  EXPECT_EQ(pinned[0].after.why, "conv runs with the channels last (NHWC)");
  for (const PinnedTranspose& transpose : pinned) {
    EXPECT_EQ(remedyOf(transpose).change, "--free-io");
    EXPECT_THAT(transpose.caveat, HasSubstr("callers must change"));
  }
  EXPECT_THAT(pinnedIn(net.finish(), remedyOf(pinned[0]).pipeline), IsEmpty());
}

TEST(PinnedTransposes, NameThePassThatIsMissing) {
  OnnxNet net;
  net.add("relu", "Relu", {net.transpose("there", net.input(), {0, 2, 3, 1})});
  net.conv("conv", net.transpose("back", "relu", {0, 3, 1, 2}));
  const std::vector<PinnedTranspose> pinned = pinnedIn(net.finish(), {.passes = Names()});
  ASSERT_EQ(pinned.size(), 2);
  EXPECT_EQ(remedyOf(pinned[1]).change, "--then fold-transposes");
  EXPECT_EQ(pinned[1].caveat, "");
}

TEST(PinnedTransposes, AreLeftToTheCallersOfAnOnnxModelByEdits) {
  OnnxNet net;
  net.conv("conv", net.transpose("in", net.input("x", {"2", "5", "6", "4"}), {0, 3, 1, 2}));
  net.transpose("y", "conv", {0, 2, 3, 1});
  const Pipeline remedy = remedyOf(pinnedIn(net.finish()).at(0)).pipeline;
  const Model result = runPipeline(net.finish(), remedy).result();
  EXPECT_EQ(opsOf(result), "Conv");
  EXPECT_EQ(result.graph().nameOf(modelInputs(result).at(0)), "x");
  EXPECT_EQ(result.graph().nameOf(modelOutputs(result).at(0)), "y");
}

TEST(PinnedTransposes, HaveNoRemedyBetweenTwoOpsThatNeedThem) {
  OnnxNet net;
  net.conv("second", net.transpose("swap", net.conv("first", net.input()), {0, 1, 3, 2}));
  const std::vector<PinnedTranspose> pinned = pinnedIn(net.finish());
  ASSERT_EQ(pinned.size(), 1);
  EXPECT_EQ(pinned[0].before.why, "first works only with the channels first (NCHW)");
  EXPECT_FALSE(pinned[0].remedy);
}

}  // namespace
}  // namespace grapnel::test
