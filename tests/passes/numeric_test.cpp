// The passes that compute new weights, or change how a batch norm is spelled.

#include "names/tensorflow.h"
#include "tests/support/errors.h"
#include "tests/support/function_model.h"
#include "tests/support/numbers.h"

namespace grapnel::test {

namespace {

Outcome after(const char* pass, const Net& net) { return {net, pipelineOf({pass}, "onednn")}; }

TEST(FoldBatchNorm, TakesEachKindOfLayerInEitherLayout) {
  for (const Layout layout : {Layout::ChannelsLast, Layout::ChannelsFirst}) {
    Net net(layout);
    const Attributes window{
        {attr::strides, Dims{1, 1, 1, 1}}, {attr::padding, "SAME"}, net.format()};
    net.image();
    net.norm("biased", net.bias("bias", net.conv("conv", "x")));
    net.norm("deep", net.conv("conv3", net.image("volume", {2, 3, 4, 5, 4})));
    net.norm("separate", net.add("depthwise", "DepthwiseConv2dNative",
                                 {"x", net.weights("twofold", {3, 3, 4, 2})}, window));
    net.norm("grown", net.add("transposed", "Conv2DBackpropInput",
                              {net.integers("sizes", net.arranged({2, 6, 8, 5})),
                               net.weights("back", {3, 3, 5, 4}), "x"},
                              window));
    const Outcome result = after("fold-batch-norm", net);
    EXPECT_EQ(result.rules(), Names(4, "fold-norm"));
    EXPECT_TRUE(computesTheSame(result));
  }
}

TEST(FoldBatchNorm, TakesAMulAndAnAddAfterAProduct) {
  Net net;
  net.add("dense", "MatMul", {net.input("x", {2, 4}), net.weights("matrix", {3, 4})},
          {{attr::transpose_b, true}});
  net.add(
      "shifted", "AddV2",
      {net.add("scaled", "Mul", {"dense", net.weights("scale", {3})}), net.weights("shift", {3})});
  const Outcome result = after("fold-batch-norm", net);
  EXPECT_FALSE(result.has("scaled"));
  EXPECT_TRUE(computesTheSame(result));
}

TEST(FoldBatchNorm, CrossesABiasAlongAnotherDimensionOnlyIfItIsUniform) {
  for (const double high : {1.0, 2.0}) {
    Net net(Layout::ChannelsFirst);
    net.norm("norm",
             net.add("bias", "BiasAdd",
                     {net.conv("conv", net.image()), net.weights("alongWidth", {8}, 1, high)}));
    const Outcome result = after("fold-batch-norm", net);
    EXPECT_EQ(result.has("bias"), high > 1);
    EXPECT_TRUE(computesTheSame(result));
  }
}

TEST(FoldBatchNorm, CopiesSharedWeights) {
  Net net;
  net.norm("norm", net.conv("conv", net.image()));
  net.add("twin", "Conv2D", {"x", "conv/filter"},
          {{attr::strides, Dims{1, 1, 1, 1}}, {attr::padding, "SAME"}});
  const Outcome result = after("fold-batch-norm", net);
  EXPECT_THAT(result.inputsOf("conv"), ElementsAre("x", "conv/filter/copy"));
  EXPECT_TRUE(computesTheSame(result));
}

TEST(FoldBatchNorm, NamesTheFactThatBlocksIt) {
  Net net;
  net.norm("learning", net.conv("a", net.image()), true);
  net.norm("watched", net.conv("b", "x"));
  net.output("b", "watcher");
  net.norm("fed", net.conv("c", "x"));
  net.connect("fed", 1, net.input("scale", {4}));
  const Outcome result = after("fold-batch-norm", net);
  EXPECT_THAT(result.whyNotAt("learning"), HasSubstr("training mode"));
  EXPECT_THAT(result.whyNotAt("watched"), HasSubstr("also read by watcher"));
  EXPECT_THAT(result.whyNotAt("fed"), HasSubstr("not constant"));
}

TEST(DecomposeBatchNorm, LowersForwardAndGradient) {
  for (const bool training : {false, true}) {
    Net net(Layout::ChannelsFirst);
    net.output(net.norm("norm", net.image(), training));
    net.normGradient("gradient", net.image("dy"), "x", "norm", training);
    for (const char* port : {"0", "1", "2"})
      net.output(std::string("gradient:") + port, std::string("d") + port);
    const Outcome result = after("decompose-batch-norm", net);
    EXPECT_THAT(result.rules(), ElementsAre("decompose-gradient", "decompose-norm"));
    EXPECT_TRUE(computesTheSame(result));
  }
}

TEST(RaiseBatchNorm, UndoesTheLowering) {
  for (const Layout layout : {Layout::ChannelsLast, Layout::ChannelsFirst}) {
    for (const bool training : {false, true}) {
      Net net(layout);
      net.output(net.norm("norm", net.image(), training));
      const Outcome result(after("decompose-batch-norm", net).optimization.history.result(),
                           pipelineOf({"raise-batch-norm"}, "gpu"));
      EXPECT_EQ(result["norm"].dataFormat(), layout);
      EXPECT_EQ(result["norm"].flag(attr::is_training), training);
      EXPECT_TRUE(computesTheSame(result));
    }
  }
}

TEST(FoldConstants, LeavesWhatIsRandomOrWouldSwellTheFile) {
  Net net;
  net.output(net.add("square", "Square", {net.constant("three", floats({}, {3}))}), "a");
  net.output(net.add("noise", "RandomUniform", {net.integers("shape", {4})},
                     {{attr::dtype, DType::Float32}}),
             "b");
  net.output(
      net.add("wide", "Tile", {net.weights("row", {1000}), net.integers("copies", {100000})}), "c");
  const Outcome result = after("fold-constants", net);
  ASSERT_TRUE(result["square"].constant());
  EXPECT_THAT(result["square"].constant()->dense().toDoubles(), ElementsAre(9));
  EXPECT_TRUE(result["noise"].is(op::RandomUniform));
  EXPECT_THAT(result.whyNotAt("wide"), HasSubstr("400 MB"));
}

TEST(Inline, GivesEachCallItsOwnNodes) {
  const Outcome result(
      parseModel(textWithFunction(textCall("first", "image") + textCall("second", "first"))),
      pipelineOf({"inline", "prune"}, "cpu"));
  EXPECT_THAT(result.inputsOf("second/pool"), ElementsAre("first/sum"));
  EXPECT_TRUE(computesTheSame(result));
}

TEST(Place, ClearsOnlyWhatTheTargetLacks) {
  Net net;
  net.placeOn("/device:CPU:0");
  net.image();
  net.placeOn("/device:GPU:0");
  net.add("relu", "Relu", {"x"});
  const Outcome result = after("place", net);
  EXPECT_EQ(result["x"].device, "/device:CPU:0");
  EXPECT_EQ(result["relu"].device, "");
  EXPECT_THAT(Outcome(net, pipelineOf({"place"}, "gpu")).rules(), IsEmpty());
}

}  // namespace

}  // namespace grapnel::test
