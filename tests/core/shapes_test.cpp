#include <random>

#include "core/analysis/assumptions.h"
#include "core/analysis/layouts.h"
#include "core/analysis/model_inference.h"
#include "core/tensorflow/dialect.h"
#include "core/tensorflow/ops/ops.h"
#include "names/tensorflow.h"
#include "tests/support/errors.h"
#include "tests/support/function_model.h"

namespace grapnel::test {
namespace {

class Shapes : public testing::Test {
 protected:
  Shapes() { net.image("x", {-1, 9, 12, 4}); }

  std::string shapeOf(const std::string& tensor) const {
    return toString(net.typeOf(tensor).shape);
  }
  std::string after(std::string_view op, const Names& inputs, Attributes attributes = {}) {
    return shapeOf(net.add(fresh(), op, inputs, std::move(attributes)));
  }
  std::string list(const Dims& values) { return net.integers(fresh(), values); }
  std::string scalar(Dim value) { return net.integers(fresh(), {value}, Shape::scalar()); }
  std::string fresh() { return "n" + std::to_string(++count); }

  Net net;
  int count = 0;
};

TEST_F(Shapes, FollowWindows) {
  EXPECT_EQ(shapeOf(net.conv("a", "x", {{attr::strides, Dims{1, 2, 5, 1}}})), "?×5×3×4");
  EXPECT_EQ(
      shapeOf(net.conv("b", "x", {{attr::padding, "VALID"}, {attr::dilations, Dims{1, 2, 1, 1}}})),
      "?×5×10×4");
  EXPECT_EQ(shapeOf(net.pool("c", "AvgPool", {"x"})), "?×4×6×4");
  EXPECT_EQ(after("DepthwiseConv2dNative", {"x", net.weights("w", {1, 1, 4, 3})},
                  {{attr::strides, Dims{1, 1, 1, 1}}, {attr::padding, "SAME"}}),
            "?×9×12×12");
  EXPECT_EQ(shapeOf(net.norm("d", "x") + ":1"), "4");
}

TEST_F(Shapes, FollowArrayOps) {
  EXPECT_EQ(after("Mul", {"x", net.weights("w", {5, 1, 1, 1, 1})}), "5×?×9×12×4");
  EXPECT_EQ(after("ConcatV2", {"x", "x", scalar(-2)}), "?×9×24×4");
  EXPECT_EQ(after("Mean", {"x", list({1, -2})}), "?×4");
  EXPECT_EQ(after("Transpose", {"x", list({3, 0, 2, 1})}), "4×?×12×9");
  EXPECT_EQ(after("ExpandDims", {"x", scalar(-1)}), "?×9×12×4×1");
  EXPECT_EQ(after("Slice", {"x", list({0, 2, 0, 0}), list({-1, -1, 5, 1})}), "?×7×5×1");
  EXPECT_EQ(after("DepthToSpace", {"x"}, {{attr::block_size, std::int64_t{2}}}), "?×18×24×1");
  EXPECT_EQ(after("ResizeBilinear", {"x", list({20, 30})}), "?×20×30×4");
  EXPECT_EQ(after("StridedSlice", {"x", list({0, 3}), list({0, 0}), list({1, -2})},
                  {{attr::ellipsis_mask, std::int64_t{1}}}),
            "?×9×12×2");
}

TEST_F(Shapes, EvaluateAReshapeThatIsComputedFromAShape) {
  net.add("batch", "StridedSlice",
          {net.add("shape", "Shape", {"x"}), list({0}), list({1}), list({1})},
          {{attr::shrink_axis_mask, std::int64_t{1}}});
  EXPECT_EQ(after("Reshape", {"x", net.add("pack", "Pack", {"batch", scalar(-1)})}), "?×432");
}

TEST_F(Shapes, GoOnPastAnUnknownOp) {
  net.add("blind", "Frobnicate", {"x"});
  EXPECT_EQ(shapeOf(net.conv("a", "blind")), "?×?×?×4");
  net.add("hinted", "Frobnicate", {"x"}, {{attr::_output_shapes, std::vector{Shape{3, 7}}}});
  EXPECT_EQ(shapeOf(net.add("relu", "Relu", {"hinted"})), "?");
  EXPECT_EQ(toString(net.typeOf("relu").presumed().shape), "3×7");
}

TEST_F(Shapes, FollowAFixedInput) {
  net.conv("conv", "x");
  Model model = net.finish();
  setInputShape(model, "x", {8, 5, 5, 4});
  EXPECT_EQ(model.graph().findByName("conv")->output().shape, (Shape{8, 5, 5, 4}));
  EXPECT_THAT(errorFrom([&] { setInputShape(model, "conv", {1}); }), HasSubstr("Placeholder"));
}

TEST_F(Shapes, PassThroughCalls) {
  EXPECT_EQ(parseModel(textWithFunction(textCall("call", "image")))
                .graph()
                .findByName("call")
                ->output()
                .shape,
            (Shape{2, 6, 8, 4}));
}

TEST_F(Shapes, CarryALayoutThroughAgnosticOpsAndTransposes) {
  net.add("relu", "Relu", {net.conv("conv", "x")});
  EXPECT_EQ(net.typeOf("relu").layout, Layout::ChannelsLast);
  EXPECT_EQ(net.typeOf(net.add("moved", "Transpose", {"relu", list({0, 3, 1, 2})})).layout,
            Layout::ChannelsFirst);
  EXPECT_EQ(net.typeOf(net.add("mixed", "Transpose", {"relu", list({3, 2, 1, 0})})).layout,
            Layout::Unknown);
  const Graph graph = net.finish().graph();
  EXPECT_EQ(layoutOf(graph, {graph.findByName("x")->id, 0}), Layout::ChannelsLast);
}

TEST_F(Shapes, NeverHaveANegativeSizeWhateverAnOpIsGiven) {
  const Names operands{
      "x",      net.input("any", {}), scalar(-7),          scalar(1 << 30),
      list({}), list({0, -1}),        list({9, 0, -4, 1}), net.weights("w", {0, 3})};
  std::vector<std::string_view> ops = opsInTable();
  std::ranges::sort(ops);
  std::mt19937 random(5);
  for (const std::string_view op : ops) {
    for (int trial = 0; trial < 40; ++trial) {
      Names inputs(tensorflowOp(op).signature.inputs.size() + random() % 2);
      for (std::string& input : inputs) input = operands[random() % operands.size()];
      for (const Dim size : net.typeOf(net.add(fresh(), op, inputs)).shape.dims())
        ASSERT_TRUE(size >= 0 || !isKnown(size)) << op;
    }
  }
}

TEST(OpTable, HasASignatureForEachOp) {
  for (const std::string_view op : opsInTable()) EXPECT_TRUE(tensorflowOp(op).registered) << op;
}

}  // namespace
}  // namespace grapnel::test
