// The ops that depend on the layout.

#include "names/tensorflow.h"
#include "tests/support/errors.h"
#include "tests/support/net.h"

namespace grapnel::test {
namespace {

Outcome toNchw(const Net& net) {
  return {net, pipelineOf({"layout"}, "gpu", Layout::ChannelsFirst)};
}

TEST(Wrap, InsertsTransposesUnderGrapplersNames) {
  Net net;
  net.placeOn("/device:GPU:0");
  net.output(net.conv("conv", net.image()));
  const Outcome result = toNchw(net);
  const Node& before = result["conv-0-TransposeNHWCToNCHW-LayoutOptimizer"];
  EXPECT_THAT(result.inputsOf(before.name), ElementsAre("x", "conv-0-PermConstNHWCToNCHW"));
  EXPECT_EQ(before.device, "/device:GPU:0");
  EXPECT_EQ(before.dtype(), DType::Float32);
  EXPECT_EQ(before.dtype(attr::Tperm), DType::Int32);
  EXPECT_EQ(result["conv-0-PermConstNHWCToNCHW-LayoutOptimizer"].output().values,
            (Dims{0, 3, 1, 2}));
  EXPECT_EQ(result["conv-0-0-PermConstNCHWToNHWC-LayoutOptimizer"].output().values,
            (Dims{0, 2, 3, 1}));
  EXPECT_THAT(result.inputsOf("conv"), ElementsAre("conv-0-TransposeNHWCToNCHW", "conv/filter"));
  EXPECT_THAT(result.inputsOf("out"), ElementsAre("conv-0-0-TransposeNCHWToNHWC"));
  EXPECT_EQ(result["conv"].output().shape, (Shape{2, 4, 6, 8}));
}

TEST(Wrap, GivesEachReaderItsOwnTransposeInTheOrderOfTheirNames) {
  Net net;
  net.conv("conv", net.image());
  net.output("conv", "b");
  net.output("conv", "a");
  const Outcome result = toNchw(net);
  EXPECT_THAT(result.inputsOf("a"), ElementsAre("conv-0-0-TransposeNCHWToNHWC"));
  EXPECT_THAT(result.inputsOf("b"), ElementsAre("conv-0-1-TransposeNCHWToNHWC"));
}

TEST(Wrap, PermutesStridesDilationsAndPaddings) {
  Net net;
  net.output(net.conv("conv", net.image(),
                      {{attr::strides, Dims{1, 2, 4, 1}},
                       {attr::dilations, Dims{1, 2, 3, 1}},
                       {attr::padding, "EXPLICIT"},
                       {attr::explicit_paddings, Dims{0, 0, 1, 2, 3, 4, 0, 0}}}));
  const Outcome result = toNchw(net);
  EXPECT_EQ(result["conv"].text(attr::data_format), "NCHW");
  EXPECT_THAT(result["conv"].integers(attr::strides), ElementsAre(1, 1, 2, 4));
  EXPECT_THAT(result["conv"].integers(attr::dilations), ElementsAre(1, 1, 2, 3));
  EXPECT_THAT(result["conv"].integers(attr::explicit_paddings),
              ElementsAre(0, 0, 0, 0, 1, 2, 3, 4));
}

TEST(Wrap, GoesFromNchwToNhwc) {
  Net net(Layout::ChannelsFirst);
  net.output(net.pool("pool", "MaxPool", {net.image()}));
  const Outcome result(net, pipelineOf({"layout"}, "cpu"));
  EXPECT_THAT(result.inputsOf("pool"), ElementsAre("pool-0-TransposeNCHWToNHWC"));
  EXPECT_THAT(result["pool"].integers(attr::ksize), ElementsAre(1, 2, 2, 1));
}

TEST(Wrap, ConvertsVolumes) {
  Net net;
  net.output(net.bias("bias", net.norm("norm", net.conv("conv", net.image("x", {1, 3, 5, 7, 2})))));
  const Outcome result = toNchw(net);
  EXPECT_EQ(result.inputsOf("conv")[0], "conv-0-TransposeNDHWCToNCDHW");
  EXPECT_EQ(result["norm"].text(attr::data_format), "NCDHW");
  EXPECT_EQ(result["bias"].text(attr::data_format), "NCHW");
  EXPECT_THAT(result.inputsOf("out"), ElementsAre("bias-0-0-TransposeNCDHWToNDHWC"));
}

TEST(Wrap, LeavesTheStatisticsOfABatchNormAlone) {
  Net net;
  net.output(net.norm("norm", net.image(), true));
  net.output("norm:1", "mean");
  const Outcome result = toNchw(net);
  EXPECT_THAT(result.inputsOf("norm"), ElementsAre("norm-0-TransposeNHWCToNCHW", "norm/scale",
                                                   "norm/offset", "norm/mean", "norm/variance"));
  EXPECT_THAT(result.inputsOf("mean"), ElementsAre("norm:1"));
}

TEST(Wrap, ConvertsABatchNormGradientOnlyInTraining) {
  for (const bool training : {true, false}) {
    Net net;
    net.norm("norm", net.image(), training);
    net.output(net.normGradient("op", net.image("dy"), "x", "norm", training));
    const Outcome result = toNchw(net);
    EXPECT_EQ(result.inputsOf("op")[0], training ? "op-0-TransposeNHWCToNCHW" : "dy");
    EXPECT_EQ(result.inputsOf("op")[1], training ? "op-1-TransposeNHWCToNCHW" : "x");
    EXPECT_EQ(result.whyNotAt("op").find("frozen statistics") == std::string::npos, training);
  }
}

TEST(Wrap, ConvertsTheGradientsOfPools) {
  for (const char* op : {"MaxPoolGrad", "MaxPoolGradGrad"}) {
    Net net;
    net.output(net.pool(
        "op", op, {net.image(), net.image("y", {2, 3, 4, 4}), net.image("dy", {2, 3, 4, 4})}));
    EXPECT_THAT(toNchw(net).inputsOf("op"),
                ElementsAre("op-0-TransposeNHWCToNCHW", "op-1-TransposeNHWCToNCHW",
                            "op-2-TransposeNHWCToNCHW"));
  }
  Net net;
  net.output(net.pool("op", "AvgPoolGrad", {net.integers("shape", {2, 12, 16, 4}), net.image()}));
  EXPECT_THAT(toNchw(net).inputsOf("op"),
              ElementsAre("op-0-DataFormatVecPermuteNHWCToNCHW", "op-1-TransposeNHWCToNCHW"));
}

TEST(Wrap, PermutesWindowsThatAreInputs) {
  Net net;
  const std::string window = net.integers("window", {1, 1, 1, 1});
  net.output(
      net.add("pool", "MaxPoolV2", {net.image(), window, window}, {{attr::padding, "VALID"}}));
  net.output(
      net.add("op", "MaxPoolGradV2", {"x", "x", "x", window, window}, {{attr::padding, "VALID"}}),
      "dx");
  const Outcome result = toNchw(net);
  EXPECT_THAT(result.inputsOf("pool"),
              ElementsAre("pool-0-TransposeNHWCToNCHW", "pool-1-DataFormatVecPermuteNHWCToNCHW",
                          "pool-2-DataFormatVecPermuteNHWCToNCHW"));
  EXPECT_EQ(result.inputsOf("op")[4], "op-4-DataFormatVecPermuteNHWCToNCHW");
}

TEST(Wrap, LetsAMaxPoolFeedItsGradientAtEveryStep) {
  Net net;
  net.pool("pool", "MaxPool", {net.image()});
  net.output(net.pool("op", "MaxPoolGrad", {"x", "pool", net.image("dy", {2, 3, 4, 4})}));
  const Outcome result = toNchw(net);
  EXPECT_THAT(result.rules(), ElementsAre("wrap", "wrap"));
  EXPECT_EQ(result.inputsOf("op")[1], "pool");
}

TEST(Wrap, TransposesNoResultThatHasNoLayout) {
  Net net;
  const Attributes window{{attr::strides, Dims{1, 1, 1, 1}}, {attr::padding, "SAME"}};
  net.output(net.add("bias", "BiasAddGrad", {net.image()}), "dBias");
  net.output(net.add("op", "Conv2DBackpropFilter", {"x", net.integers("sizes", {3, 3, 4, 4}), "x"},
                     window),
             "dFilter");
  const Outcome result = toNchw(net);
  EXPECT_THAT(result.inputsOf("bias"), ElementsAre("bias-0-TransposeNHWCToNCHW"));
  EXPECT_THAT(result.inputsOf("dBias"), ElementsAre("bias"));
  EXPECT_THAT(result.inputsOf("op"),
              ElementsAre("op-0-TransposeNHWCToNCHW", "sizes", "op-2-TransposeNHWCToNCHW"));
  EXPECT_THAT(result.inputsOf("dFilter"), ElementsAre("op"));
}

TEST(Wrap, PermutesTheSizesOfAnInputGradient) {
  Net net;
  net.output(net.add(
      "op", "Conv2DBackpropInput",
      {net.integers("sizes", {2, 6, 8, 4}), net.weights("filter", {3, 3, 4, 4}), net.image()},
      {{attr::strides, Dims{1, 1, 1, 1}}, {attr::padding, "SAME"}}));
  const Outcome result = toNchw(net);
  EXPECT_THAT(result.inputsOf("op"), ElementsAre("op-0-DataFormatVecPermuteNHWCToNCHW", "filter",
                                                 "op-2-TransposeNHWCToNCHW"));
  EXPECT_EQ(result["op"].output().shape, (Shape{2, 4, 6, 8}));
}

TEST(Wrap, LeavesABiasOfAnotherRankAlone) {
  Net net;
  net.output(net.add("op", "BiasAddGrad", {net.input("x", {2, 6, 4})}));
  EXPECT_THAT(toNchw(net).rules(), IsEmpty());
}

TEST(Wrap, SaysWhatBlocksIt) {
  Net net;
  net.conv("last", net.image());
  net.output(net.conv("integers", net.image("counts", {1, 4, 4, 2}, DType::Int32)), "a");
  net.placeOn("/cpu:0");
  net.output(net.conv("pinned", "x"), "b");
  const Outcome result = toNchw(net);
  EXPECT_THAT(result.rules(), IsEmpty());
  EXPECT_THAT(result.whyNotAt("last"), HasSubstr("output"));
  EXPECT_THAT(result.whyNotAt("integers"), HasSubstr("int32"));
  EXPECT_THAT(result.whyNotAt("pinned"), HasSubstr("/cpu:0"));
}

TEST(AutoLayout, FollowsTheTensorCores) {
  struct Case {
    const char* target;
    DType dtype;
    bool trains;
    const char* note;
  };
  for (const auto& [target, dtype, trains, note] :
       {Case{"cpu", DType::Float32, false, "NHWC is chosen, as on every CPU"},
        {"gpu:6.0", DType::Float16, false,
         "NCHW is chosen for gpu:6.0: tensor cores take float16 only from"},
        {"gpu:7.0", DType::Float16, true, "NHWC is chosen for gpu:7.0: 1 of 1"},
        {"gpu:7.5", DType::Float32, false, "NCHW is chosen for gpu:7.5"},
        {"gpu:8.0", DType::Float32, false, "NHWC is chosen for gpu:8.0"},
        {"gpu:8.0", DType::Float32, true,
         "NCHW is chosen for gpu:8.0: the graph trains in float32"}}) {
    Net net;
    net.output(net.conv("conv", net.image("x", {1, 4, 4, 8}, dtype)));
    if (trains)
      net.add("gradient", "Conv2DBackpropFilter", {"x", net.integers("sizes", {3, 3, 8, 8}), "x"});
    const Outcome result(net, pipelineOf({"layout"}, target));
    EXPECT_THAT(result.optimization.passes[0].note, HasSubstr(note));
    EXPECT_EQ(result["conv"].text(attr::data_format), std::string(note, 4));
  }
}

}  // namespace
}  // namespace grapnel::test
