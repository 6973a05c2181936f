// The ops that work in any layout, and the transposes that cancel between them.

#include "core/tensorflow/dialect.h"
#include "core/tensorflow/ops/ops.h"
#include "names/tensorflow.h"
#include "tests/support/errors.h"
#include "tests/support/net.h"

namespace grapnel::test {
namespace {

using testing::Contains;
using testing::Not;

constexpr const char* kTransposed = "op-0-0-TransposeNCHWToNHWC";

// Each test puts a node, op, between a convolution of 2×6×8×4 and the output.
class Extend : public testing::Test {
 protected:
  Extend() { net.conv("conv", net.image()); }

  Outcome through(std::string_view op, const Names& inputs, Attributes attributes = {}) const {
    Net copy = net;
    copy.output(copy.add("op", op, inputs, std::move(attributes)));
    return {copy, pipelineOf({"layout"}, "gpu", Layout::ChannelsFirst)};
  }

  static void expectConverted(const Outcome& result, const Names& inputs,
                              const std::string& output = kTransposed) {
    EXPECT_EQ(result.inputsOf("op"), inputs) << result["op"].op->name;
    EXPECT_THAT(result.inputsOf("out"), ElementsAre(output));
    EXPECT_TRUE(
        compatible(result["out"].output().shape,
                   result.optimization.history.input().graph().findByName("out")->output().shape));
  }

  static void expectDeclined(const Outcome& result, const std::string& fact) {
    EXPECT_THAT(result.rules(), Not(Contains("extend")));
    EXPECT_THAT(result.whyNotAt("op"), HasSubstr(fact));
  }

  std::string axis(Dim value) { return net.integers("axis", {value}, Shape::scalar()); }

  Net net;
};

TEST_F(Extend, IsAStepOfItsOwnBetweenWrapAndCancel) {
  const Outcome result = through("Identity", {"conv"});
  EXPECT_THAT(result.rules(), ElementsAre("wrap", "extend", "cancel"));
  expectConverted(result, {"conv"});
}

TEST_F(Extend, TakesEveryPlainOpOfTheTable) {
  int tried = 0;
  for (const std::string_view name : opsInTable()) {
    const Op& op = tensorflowOp(name);
    const bool plain =
        op.layout.role == LayoutRole::Agnostic && op.layout.outputs == PortRoles{PortRole::Data} &&
        std::ranges::count(op.layout.inputs, PortRole::Data) == std::ssize(op.signature.inputs);
    if (!plain || op.layout.grapplerRanks == GrapplerRanks::None ||
        op.category == Category::Control || name == "Bitcast" || name == "IdentityN")
      continue;
    const Names inputs(op.signature.inputs.size(), "conv");
    expectConverted(through(name, inputs, {{attr::DstT, DType::Float16}}), inputs);
    ++tried;
  }
  EXPECT_GT(tried, 90);
}

TEST_F(Extend, NeedsAConvertedOpUpstream) {
  net.output("conv", "other");
  EXPECT_THAT(through("Relu", {"x"}).inputsOf("op"), ElementsAre("x"));
  EXPECT_THAT(through("AddN", {"x", "x"}).inputsOf("op"), ElementsAre("x", "x"));
}

TEST_F(Extend, TransposesTheOtherDataInputs) {
  expectConverted(through("AddN", {"x", "conv"}), {"op-0-TransposeNHWCToNCHW", "conv"});
  expectConverted(through("TanhGrad", {"conv", "x"}), {"conv", "op-1-TransposeNHWCToNCHW"});
  expectConverted(through("Relu6Grad", {"x", "conv"}), {"op-0-TransposeNHWCToNCHW", "conv"});
  expectConverted(through("Betainc", {"x", "x", "conv"}),
                  {"op-0-TransposeNHWCToNCHW", "op-1-TransposeNHWCToNCHW", "conv"});
}

TEST_F(Extend, ReshapesABroadcastVectorAndLeavesAScalar) {
  net.weights("vector", {4});
  net.weights("scalar", {});
  const Outcome sum = through("Add", {"vector", "conv"});
  expectConverted(sum, {"op-0-ReshapeNHWCToNCHW", "conv"});
  EXPECT_EQ(sum["op-0-ReshapeConst-LayoutOptimizer"].output().values, (Dims{1, 4, 1, 1}));
  expectConverted(through("Mul", {"conv", "vector"}), {"conv", "op-1-ReshapeNHWCToNCHW"});
  expectConverted(through("Polygamma", {"scalar", "conv"}), {"scalar", "conv"});
  expectDeclined(through("Mul", {"conv", net.weights("matrix", {8, 4})}),
                 "broadcasts matrix of shape 8×4");
}

TEST_F(Extend, KeepsAVectorAlongTheWidthWhereGrapplerDoesNot) {
  Net first(Layout::ChannelsFirst);
  first.output(
      first.add("op", "Mul", {first.conv("conv", first.image()), first.weights("vector", {8})}));
  const Outcome result(first, pipelineOf({"layout"}, "cpu"));
  EXPECT_EQ(result["op-1-ReshapeConst-LayoutOptimizer"].output().values, (Dims{1, 1, 8, 1}));
  EXPECT_THAT(result.whyAt("op"), HasSubstr("TensorFlow differs here"));
}

TEST_F(Extend, AdaptsTheConditionOfASelect) {
  expectConverted(through("Select", {net.input("mask", {2, 6, 8, 4}, DType::Bool), "conv", "conv"}),
                  {"op-0-TransposeNHWCToNCHW", "conv", "conv"});
  expectConverted(through("Select", {net.input("rows", {2}, DType::Bool), "conv", "conv"}),
                  {"rows", "conv", "conv"});
  const Outcome lower = through("SelectV2", {"mask", "conv", net.weights("zero", {})});
  expectConverted(lower, {"op-0-TransposeNHWCToNCHW", "conv", "zero"});
  EXPECT_THAT(lower.whyAt("op"), HasSubstr("TensorFlow differs here"));
}

TEST_F(Extend, ConvertsOnlyTheInputsOfAParallelOpThatFollowAConvertedOne) {
  const Outcome identities = through("IdentityN", {"conv", "x"});
  expectConverted(identities, {"conv", "x"});
  expectConverted(through("ShapeN", {"conv", "x"}), {"conv", "x"},
                  "op-0-0-DataFormatVecPermuteNCHWToNHWC");
  expectConverted(through("ShapeN", {"x", "conv"}), {"x", "conv"}, "op");
}

TEST_F(Extend, ConvertsAMergeOnlyIfEveryInputIsConverted) {
  expectConverted(through("Merge", {"conv", net.conv("other", "x")}), {"conv", "other"});
  expectDeclined(through("Merge", {"conv", "x"}), "also merges x");
}

TEST_F(Extend, TransposesBothBranchesOfASwitch) {
  net.add("switch", "Switch", {"conv", net.input("flag", Shape::scalar(), DType::Bool)});
  net.output("switch:1", "taken");
  const Outcome result = through("Softmax", {"switch"});
  EXPECT_THAT(result.inputsOf("switch"), ElementsAre("conv", "flag"));
  EXPECT_THAT(result.inputsOf("op"), ElementsAre("switch-0-0-TransposeNCHWToNHWC"));
  EXPECT_THAT(result.inputsOf("taken"), ElementsAre("switch-1-0-TransposeNCHWToNHWC"));
}

TEST_F(Extend, PutsNothingOnTheEdgeThatClosesALoop) {
  net.add("enter", "Enter", {"conv"}, {{attr::frame_name, "loop"}});
  net.add("merge", "Merge", {"enter", "enter"});
  net.add("switch", "Switch", {"merge", net.input("flag", Shape::scalar(), DType::Bool)});
  net.connect("merge", 1, net.add("next", "NextIteration", {net.conv("body", "switch:1")}));
  const Outcome result = through("Exit", {"switch"});
  const History& history = result.optimization.history;
  for (int position = 0; position <= history.size(); ++position) {
    const Graph graph = history.at(position).graph();
    EXPECT_EQ(graph.producer(*graph.findByName("merge"), 1).name, "next");
  }
  EXPECT_EQ(result["merge"].output().shape, (Shape{2, 4, 6, 8}));
}

TEST_F(Extend, PermutesPerDimensionVectors) {
  const std::string ones = net.integers("ones", {1, 1, 2, 1});
  expectConverted(through("Tile", {"conv", ones}), {"conv", "op-1-DataFormatVecPermuteNHWCToNCHW"});
  expectConverted(
      through("Slice", {"conv", ones, ones}),
      {"conv", "op-1-DataFormatVecPermuteNHWCToNCHW", "op-2-DataFormatVecPermuteNHWCToNCHW"});
  const Outcome padded =
      through("Pad", {"conv", net.integers("paddings", {0, 0, 1, 1, 2, 2, 0, 0}, {4, 2})});
  expectConverted(padded, {"conv", "op-1-DataFormatVecPermuteNHWCToNCHW"});
  EXPECT_EQ(padded["op"].output().shape, (Shape{2, 4, 8, 12}));
}

TEST_F(Extend, MapsAxes) {
  axis(3);
  expectConverted(through("Concat", {"axis", "conv", "x"}),
                  {"op-0-DataFormatDimMapNHWCToNCHW", "conv", "op-2-TransposeNHWCToNCHW"});
  expectConverted(through("ConcatV2", {"conv", "x", "axis"}),
                  {"conv", "op-1-TransposeNHWCToNCHW", "op-2-DataFormatDimMapNHWCToNCHW"});
  expectConverted(through("ReverseV2", {"conv", net.integers("axes", {0, -1})}),
                  {"conv", "op-1-DataFormatDimMapNHWCToNCHW"});
}

TEST_F(Extend, TransposesEachPartOfASplit) {
  const Attributes halves{{attr::num_split, std::int64_t{2}}};
  axis(3);
  expectConverted(through("SplitV", {"conv", net.integers("sizes", {1, 3}), "axis"}, halves),
                  {"conv", "sizes", "op-2-DataFormatDimMapNHWCToNCHW"});
  net.output(net.add("split", "Split", {"axis", "conv"}, halves) + ":1", "second");
  const Outcome result = through("Softmax", {"split"});
  EXPECT_THAT(result.inputsOf("split"), ElementsAre("split-0-DataFormatDimMapNHWCToNCHW", "conv"));
  EXPECT_THAT(result.inputsOf("second"), ElementsAre("split-1-0-TransposeNCHWToNHWC"));
}

TEST_F(Extend, CarriesALayoutThroughAShapeIntoAFill) {
  expectConverted(through("Shape", {"conv"}), {"conv"}, "op-0-0-DataFormatVecPermuteNCHWToNHWC");
  expectConverted(through("Fill", {net.add("shape", "Shape", {"conv"}), net.weights("value", {})}),
                  {"shape", "value"});
}

TEST_F(Extend, PermutesTheMasksOfAStridedSlice) {
  const Names inputs{"conv", net.integers("begin", {0, 1, 2, 0}), net.integers("end", {1, 4, 6, 3}),
                     net.integers("strides", {1, 1, 2, 1})};
  const Outcome result =
      through("StridedSlice", inputs,
              {{attr::begin_mask, std::int64_t{0b1010}}, {attr::end_mask, std::int64_t{0b0101}}});
  expectConverted(
      result, {"conv", "op-1-DataFormatVecPermuteNHWCToNCHW", "op-2-DataFormatVecPermuteNHWCToNCHW",
               "op-3-DataFormatVecPermuteNHWCToNCHW"});
  EXPECT_EQ(result["op"].integer(attr::begin_mask), 0b0110);
  EXPECT_EQ(result["op"].integer(attr::end_mask), 0b1001);
  expectDeclined(through("StridedSlice", inputs, {{attr::ellipsis_mask, std::int64_t{2}}}),
                 "ellipsis_mask");
  const std::string three = net.integers("three", {1, 1, 1});
  expectDeclined(through("StridedSlice", {"conv", three, three, three}),
                 "does not name each of the 4 dimensions");
}

TEST_F(Extend, ConvertsAReductionWhoseResultKeepsItsOrder) {
  const Names space{"conv", net.integers("space", {1, 2})};
  const Names adapted{"conv", "op-1-DataFormatDimMapNHWCToNCHW"};
  expectConverted(through("Sum", space, {{attr::keep_dims, true}}), adapted);
  expectConverted(through("Mean", space), adapted, "op");
  expectConverted(through("Max", {"conv", net.integers("wide", {0, 1, 2}, {3}, DType::Int64)}),
                  adapted, "op");
  expectDeclined(through("Sum", {"conv", net.integers("height", {1})}), "drops the dimensions H");
  expectDeclined(through("Sum", {"conv", net.input("fed", {2}, DType::Int32)}), "not a constant");
}

TEST_F(Extend, ConvertsASqueezeOfHeightAndWidth) {
  expectDeclined(through("Squeeze", {net.conv("thin", net.image("row", {1, 5, 7, 4}))}),
                 "Squeeze only of H and W");
  net.conv("flat", net.image("pixel", {1, 1, 1, 4}));
  expectConverted(through("Squeeze", {"flat"}), {"flat"}, "op");
  const auto squeezing = [&](const Dims& axes) {
    return through("Squeeze", {"flat"}, {{attr::squeeze_dims, axes}});
  };
  EXPECT_THAT(squeezing({1, 2})["op"].integers(attr::squeeze_dims), ElementsAre(2, 3));
  EXPECT_THAT(squeezing({-3, -2})["op"].integers(attr::squeeze_dims), ElementsAre(2, 3));
  EXPECT_THAT(squeezing({0, 1, 2})["op"].integers(attr::squeeze_dims), ElementsAre(0, 2, 3));
  expectDeclined(squeezing({1}), "Squeeze only of H and W");
  expectDeclined(squeezing({0, 1}), "Squeeze only of H and W");

  Net first(Layout::ChannelsFirst);
  first.output(first.add("op", "Squeeze", {first.conv("conv", first.image("x", {2, 1, 1, 4}))},
                         {{attr::squeeze_dims, Dims{2, 3}}}));
  EXPECT_THAT(Outcome(first, pipelineOf({"layout"}, "cpu"))["op"].integers(attr::squeeze_dims),
              ElementsAre(1, 2));
}

TEST_F(Extend, SaysWhyATransposeStays) {
  expectDeclined(through("Softmax", {"conv"}), "no transposer for Softmax");
  expectDeclined(through("ResizeBilinear", {"conv", net.integers("size", {4, 4})}),
                 "exists only in NHWC");
}

TEST(Cancel, ReordersThePaddingsBetweenTwoTransposes) {
  Net net;
  net.add("pad", "Pad",
          {net.add("given", "Transpose",
                   {net.input("x", {2, 4, 6, 8}), net.integers("order", {0, 2, 3, 1})}),
           net.integers("paddings", {0, 0, 1, 1, 2, 2, 0, 0}, {4, 2})});
  net.output(net.conv("conv", "pad"));
  const Outcome result(net, pipelineOf({"layout"}, "gpu", Layout::ChannelsFirst));
  EXPECT_THAT(result.rules(), ElementsAre("wrap", "cancel-around-pad"));
  EXPECT_TRUE(result["given"].is(op::Identity));
  EXPECT_EQ(result["paddings"].output().values, (Dims{0, 0, 0, 0, 1, 1, 2, 2}));
  EXPECT_EQ(result["out"].output().shape, (Shape{2, 8, 12, 4}));
}

TEST(Cancel, LeavesTheGraphsOwnTransposes) {
  Net net;
  net.output(net.conv(
      "conv", net.add("given", "Transpose",
                      {net.input("x", {2, 4, 6, 8}), net.integers("order", {0, 2, 3, 1})})));
  const Outcome result(net, pipelineOf({"layout"}, "gpu", Layout::ChannelsFirst));
  EXPECT_THAT(result.whyNotAt("conv-0-TransposeNHWCToNCHW-LayoutOptimizer"),
              HasSubstr("undoes given"));
}

}  // namespace
}  // namespace grapnel::test
