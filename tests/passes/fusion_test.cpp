#include "names/tensorflow.h"
#include "tests/support/errors.h"
#include "tests/support/net.h"

namespace grapnel::test {
namespace {

Outcome fuse(const Net& net, std::string_view target, bool training = false) {
  Pipeline pipeline = pipelineOf({"fuse"}, target);
  pipeline.fuseTraining = training;
  return {net, pipeline};
}

Names fusedOps(const Node& node) { return node.attributeOr(attr::fused_ops, Names()); }

Net normRelu(bool training, bool side = false, DType dtype = DType::Float32) {
  Net net;
  std::string last = net.norm("norm", net.image("x", {2, 6, 8, 4}, dtype), training);
  if (side) last = net.add("add", "AddV2", {"x", last});
  net.output(net.add("relu", "Relu", {last}));
  return net;
}

TEST(NormFusion, TakesInTheReluWhichStaysAsAnIdentity) {
  const Outcome result = fuse(normRelu(false), "gpu");
  EXPECT_TRUE(result["norm"].is(op::_FusedBatchNormEx));
  EXPECT_EQ(result["norm"].text(attr::activation_mode), "Relu");
  EXPECT_EQ(result["norm"].integer(attr::num_side_inputs), 0);
  EXPECT_TRUE(result["relu"].is(op::Identity));
}

TEST(NormFusion, TakesInASideInputOnAGpu) {
  const Outcome result = fuse(normRelu(false, true), "gpu");
  EXPECT_EQ(result["norm"].integer(attr::num_side_inputs), 1);
  EXPECT_EQ(result.inputsOf("norm").at(5), "x");
  EXPECT_FALSE(result.has("add"));
}

TEST(NormFusion, OnOneDnnAlsoTrainsButTakesNoSideInput) {
  for (const bool training : {false, true}) {
    EXPECT_THAT(fuse(normRelu(training), "onednn").rules(), ElementsAre("norm-relu"));
    EXPECT_THAT(fuse(normRelu(training, true), "onednn").whyNotAt("relu"), HasSubstr("takes none"));
  }
}

TEST(NormFusion, TrainsOnAGpuOnlyInFloat16AndOnRequest) {
  EXPECT_THAT(fuse(normRelu(true), "gpu", true).whyNotAt("relu"),
              HasSubstr("only in float16 NHWC"));
  EXPECT_THAT(fuse(normRelu(true, false, DType::Float16), "gpu").whyNotAt("relu"),
              HasSubstr("--fuse-training"));
  EXPECT_THAT(fuse(normRelu(true, false, DType::Float16), "gpu", true).rules(),
              ElementsAre("norm-relu"));
}

TEST(NormFusion, FusesTheGradientOnlyOnTheBranchThatFused) {
  Net net;
  net.image("x", {2, 6, 8, 4}, DType::Float16);
  net.add("relu", "Relu",
          {net.add("add", "AddV2", {net.norm("first", "x", true), net.norm("second", "x", true)})});
  net.add("dRelu", "ReluGrad", {net.image("dy", {2, 6, 8, 4}, DType::Float16), "relu"});
  net.output(net.normGradient("dFirst", "dRelu", "x", "first"), "a");
  net.output(net.normGradient("dSecond", "dRelu", "x", "second"), "b");
  const Outcome result = fuse(net, "gpu", true);
  EXPECT_THAT(result.rules(), ElementsAre("norm-add-relu", "norm-gradient"));
  EXPECT_THAT(result.inputsOf("dFirst"), ElementsAre("dy", "x", "first/scale", "first:3", "first:4",
                                                     "first:5", "first/offset", "relu"));
  EXPECT_THAT(result.inputsOf("dRelu"), ElementsAre("dFirst:5"));
  EXPECT_THAT(result.whyNotAt("dSecond"), HasSubstr("did not take in this Relu"));
}

TEST(NormFusion, NamesTheFactThatBlocksIt) {
  const auto whyNot = [](const Net& net, const char* target = "gpu") {
    return fuse(net, target).whyNotAt("relu");
  };
  EXPECT_THAT(whyNot(normRelu(false), "cpu"), HasSubstr("cpu has no fused batch-norm kernel"));
  EXPECT_THAT(whyNot(normRelu(false), "portable"), HasSubstr("private to TensorFlow"));
  EXPECT_THAT(whyNot(normRelu(false, false, DType::BFloat16)), HasSubstr("works on bfloat16"));

  Net shared = normRelu(false);
  shared.output("norm", "spy");
  EXPECT_THAT(whyNot(shared), HasSubstr("norm is also read by spy"));
  Net awaited = normRelu(false);
  awaited.add("waiter", "NoOp", {"^norm"});
  EXPECT_THAT(whyNot(awaited), HasSubstr("control"));
  Net pinned;
  pinned.placeOn("/device:CPU:0");
  pinned.output(pinned.add("relu", "Relu", {pinned.norm("norm", pinned.image())}));
  EXPECT_THAT(whyNot(pinned), HasSubstr("/device:CPU:0"));
  Net broadcast;
  broadcast.output(broadcast.add(
      "relu", "Relu",
      {broadcast.add("add", "AddV2",
                     {broadcast.norm("norm", broadcast.image()), broadcast.weights("row", {4})})}));
  EXPECT_THAT(whyNot(broadcast), HasSubstr("cannot broadcast"));

  Pipeline keeping = pipelineOf({"fuse"}, "gpu");
  keeping.keep = {"norm", "out"};
  EXPECT_THAT(Outcome(normRelu(false), keeping).whyNotAt("relu"), HasSubstr("output"));
}

TEST(NormFusion, MakesNoCycleThroughTheSideInput) {
  Net net;
  net.norm("norm", net.image());
  net.output(net.add("relu", "Relu",
                     {net.add("add", "AddV2", {"norm", net.add("side", "Mul", {"x", "norm:1"})})}));
  EXPECT_THAT(fuse(net, "gpu").whyNotAt("relu"), HasSubstr("would make a cycle"));
}

TEST(ConvolutionFusion, TakesInBiasAndActivationUnderTheLastName) {
  for (const std::string activation : {"Relu", "Relu6", "Elu", "LeakyRelu"}) {
    Net net;
    net.output(net.add("last", activation, {net.bias("bias", net.conv("conv", net.image()))}));
    const Outcome result = fuse(net, "cpu");
    EXPECT_TRUE(result["last"].is(op::_FusedConv2D));
    EXPECT_THAT(fusedOps(result["last"]), ElementsAre("BiasAdd", activation));
    EXPECT_THAT(result.inputsOf("last"), ElementsAre("x", "conv/filter", "bias/bias"));
    EXPECT_FALSE(result.has("conv"));
    EXPECT_EQ(fuse(net, "gpu").has("conv"), activation != "Relu");
  }
}

TEST(ConvolutionFusion, TakesInABatchNormForInferenceOnACpu) {
  for (const bool training : {false, true}) {
    Net net;
    net.output(
        net.add("relu", "Relu", {net.norm("norm", net.conv("conv", net.image()), training)}));
    EXPECT_EQ(fusedOps(fuse(net, "cpu")["relu"]),
              training ? Names() : (Names{"FusedBatchNorm", "Relu"}));
    EXPECT_TRUE(fuse(net, "gpu").has("conv"));
  }
}

TEST(ConvolutionFusion, TakesInASumOnlyOnOneDnn) {
  Net net;
  net.output(
      net.add("relu", "Relu",
              {net.add("add", "AddV2", {net.bias("bias", net.conv("conv", net.image())), "x"})}));
  EXPECT_THAT(fusedOps(fuse(net, "onednn")["relu"]), ElementsAre("BiasAdd", "Add", "Relu"));
  EXPECT_THAT(fusedOps(fuse(net, "cpu")["bias"]), ElementsAre("BiasAdd"));
}

TEST(ConvolutionFusion, CoversProductsAndOnOneDnnDepthwiseConvolutions) {
  Net net;
  const Attributes window{{attr::strides, Dims{1, 1, 1, 1}}, {attr::padding, "SAME"}};
  net.output(net.bias("dense", net.add("product", "MatMul",
                                       {net.input("rows", {2, 4}), net.weights("matrix", {4, 3})})),
             "a");
  net.output(net.bias("bias", net.add("depthwise", "DepthwiseConv2dNative",
                                      {net.image(), net.weights("filter", {3, 3, 4, 1})}, window)),
             "b");
  EXPECT_TRUE(fuse(net, "cpu")["dense"].is(op::_FusedMatMul));
  EXPECT_THAT(fuse(net, "cpu").whyNotAt("bias"), HasSubstr("only oneDNN"));
  EXPECT_TRUE(fuse(net, "onednn")["bias"].is(op::_FusedDepthwiseConv2dNative));
}

TEST(ConvolutionFusion, MovesASqueezeBehindTheBias) {
  Net net;
  net.output(net.bias(
      "bias", net.add("squeeze", "Squeeze", {net.conv("conv", net.image("x", {2, 1, 8, 4}))},
                      {{attr::squeeze_dims, Dims{1}}})));
  const Outcome result = fuse(net, "cpu");
  EXPECT_TRUE(result["conv"].is(op::_FusedConv2D));
  EXPECT_TRUE(result["bias"].is(op::Squeeze));
}

TEST(ConvolutionFusion, SparesTheGroupedConvolutionThatGrapplerBreaks) {
  Net net;
  net.output(
      net.bias("bias", net.add("conv", "Conv2D", {net.image(), net.weights("filter", {3, 3, 2, 4})},
                               {{attr::strides, Dims{1, 1, 1, 1}}, {attr::padding, "SAME"}})));
  EXPECT_THAT(fuse(net, "cpu").whyNotAt("bias"), HasSubstr("TensorFlow differs here"));
}

TEST(OneDnnPass, RenamesWhatOneDnnRuns) {
  Net net;
  net.output(net.norm("norm", net.conv("conv", net.image())), "a");
  net.output(net.conv("wide", net.image("doubles", {1, 4, 4, 2}, DType::Float64)), "b");
  const Outcome result(net, pipelineOf({"onednn"}, "onednn"));
  EXPECT_TRUE(result["conv"].is(op::_MklNativeConv2D));
  EXPECT_TRUE(result["conv"].flag(attr::is_filter_const));
  EXPECT_TRUE(result["norm"].is(op::_MklNativeFusedBatchNormV3));
  EXPECT_THAT(result.whyNotAt("wide"), HasSubstr("float64"));
}

}  // namespace
}  // namespace grapnel::test
