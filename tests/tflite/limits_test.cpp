#include "core/tflite/ops/limits.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/ops/inference.h"
#include "core/tflite/dialect.h"
#include "core/tflite/files/litert.h"
#include "core/tflite/ops/ops.h"
#include "tests/support/errors.h"

namespace grapnel::test {

namespace {

// Nodes as another converter might write them, with no regard for LiteRT's limits.
class LiteGraph {
 public:
  Port input(const Shape& shape, DType dtype = DType::Float32, std::vector<float> scales = {}) {
    return put(tflite::dialect().input(
        {.dtype = dtype, .shape = shape, .quantization = stepsOf(std::move(scales))}));
  }

  Port integers(const Dims& values, const Shape& shape) {
    return put(tflite::dialect().constant(Constant::ofInts(values, shape)));
  }
  Port vector(const Dims& values) { return integers(values, {std::ssize(values)}); }
  Port scalar(Dim value) { return integers({value}, Shape::scalar()); }

  const Node& op(std::string_view name, std::vector<Port> inputs, Attributes attributes = {},
                 int outputs = 1) {
    Node node = tflite::make(name, std::move(inputs), std::move(attributes)).node;
    node.outputs = std::vector<TensorType>(outputs);
    return graph[put(std::move(node)).node];
  }

  const Node& integerOp(std::string_view name, std::vector<Port> inputs, float scale) {
    Node node = tflite::make(name, std::move(inputs)).node;
    tflite::setOutputType(node, DType::Int8, stepsOf({scale}));
    return graph[put(std::move(node)).node];
  }

  std::string breach(const Node& node) const { return tflite::breachAt(graph, node); }

  std::string needs(const Node& node) const {
    const int version = tflite::lowestVersion(graph, node);
    return fmt::format("{} in {}", version, tflite::oldestRuntimeFor(graph, node, version).text());
  }

  Graph graph;

 private:
  static QuantizationPtr stepsOf(std::vector<float> scales) {
    if (scales.empty()) return {};
    const Dims zeros(scales.size(), 0);
    return {std::make_shared<Quantization>(Quantization{std::move(scales), zeros})};
  }

  Port put(Node node) {
    const NodeId id = node.id = static_cast<NodeId>(graph.size());
    node.name = "it";
    node.reader().complete(graph, node);
    node.outputs = inferOutputs(graph, node);
    graph.put(id, std::make_shared<Node>(std::move(node)));
    return {id, 0};
  }
};

TEST(TfLiteLimits, HoldForRanksUnlessNothingIsBroadcast) {
  LiteGraph g;
  EXPECT_EQ(g.breach(g.op("SOFTMAX", {g.input(Dims(6, 2))})), "");
  EXPECT_EQ(g.breach(g.op("SOFTMAX", {g.input(Dims(7, 2))})),
            "it has 7 dimensions, and a SOFTMAX takes 6.");
  EXPECT_THAT(g.breach(g.op("SUM", {g.input(Dims(7, 2)), g.vector({0, 1})})), HasSubstr("7 dim"));
  const Port nine = g.input(Dims(9, 2));
  EXPECT_EQ(g.breach(g.op("ADD", {nine, nine})), "");
  EXPECT_THAT(g.breach(g.op("ADD", {nine, g.input({2})})), HasSubstr("9 dimensions"));
}

TEST(TfLiteLimits, HoldForTypesAndEmptyTensors) {
  LiteGraph g;
  const Port wide = g.input({2}, DType::Int64);
  EXPECT_THAT(g.breach(g.op("DIV", {wide, wide})), HasSubstr("int64"));
  EXPECT_THAT(g.breach(g.op("DEQUANTIZE", {g.input({2}, DType::Int32, {0.5})})),
              HasSubstr("int32"));
  EXPECT_EQ(g.breach(g.op("DEQUANTIZE", {g.input({2}, DType::Float16)})), "");
  EXPECT_THAT(g.breach(g.op("BATCH_MATMUL", {g.input({2, 3}), g.input({3, 0})})),
              HasSubstr("empty"));
  const Port plain = g.input({2}, DType::UInt8);
  EXPECT_THAT(g.breach(g.op("CONCATENATION", {g.input({2}, DType::UInt8, {0.5}), plain})),
              HasSubstr("not quantized alike"));
}

TEST(TfLiteLimits, HoldForSlicesSplitsAndRanges) {
  LiteGraph g;
  const std::vector slice{g.input({4}), g.vector({-1}), g.vector({0}), g.vector({1})};
  EXPECT_THAT(g.breach(g.op("STRIDED_SLICE", slice)), HasSubstr("XNNPACK"));
  for (const AttributeName mask : {tflite::attr::end_mask, tflite::attr::shrink_axis_mask})
    EXPECT_EQ(g.breach(g.op("STRIDED_SLICE", slice, {{mask, Dim{1}}})), "") << mask;
  EXPECT_THAT(g.breach(g.op("SPLIT", {g.scalar(0), g.input({5})}, {}, 2)), HasSubstr("2 equal"));
  EXPECT_EQ(g.breach(g.op("RANGE", {g.scalar(3), g.scalar(3), g.scalar(1)})), "");
  EXPECT_THAT(g.breach(g.op("RANGE", {g.scalar(3), g.scalar(0), g.scalar(1)})), HasSubstr("away"));
  EXPECT_THAT(g.breach(g.op("RANGE", {g.vector({0}), g.scalar(3), g.scalar(1)})),
              HasSubstr("scalars"));
}

TEST(TfLiteLimits, HoldForTheLargestScaleOfALayer) {
  LiteGraph g;
  const std::vector operands{g.input({1, 3}, DType::Int8, {1}),
                             g.input({2, 3}, DType::Int8, {0.25, 2})};
  EXPECT_EQ(g.breach(g.integerOp("FULLY_CONNECTED", operands, 1.0F / 127)), "");
  EXPECT_THAT(g.breach(g.integerOp("FULLY_CONNECTED", operands, 1.0F / 128)),
              HasSubstr("under 256"));
}

TEST(TfLiteVersions, AreTheLowestThatFit) {
  LiteGraph g;
  const Port weights = g.input({2, 3}, DType::Int8, {0.25, 2});
  const Port bias = g.input({2}, DType::Int32);
  const Port bytes = g.input({1, 3}, DType::Int8, {1});
  EXPECT_EQ(g.needs(g.integerOp("FULLY_CONNECTED", {bytes, weights, bias}, 9)), "4 in 1.14.0");
  EXPECT_EQ(g.needs(g.op("FULLY_CONNECTED", {g.input({1, 3}), weights, bias})), "12 in 2.17.0");
  EXPECT_EQ(g.needs(g.op("TILE", {bytes, g.vector({1, 2})})), "3 in 2.8.0");
  EXPECT_EQ(g.needs(g.op("ABS", {bias})), "5 in 2.12.0");
  const Port five = g.input(Dims(5, 2));
  EXPECT_EQ(g.needs(g.op("SUB", {five, five})), "1 in 1.6.0");
  EXPECT_EQ(g.needs(g.op("SUB", {five, g.input({2})})), "3 in 2.3.0");
  EXPECT_EQ(g.needs(g.op("LESS", {five, g.input({2})})), "1 in 2.21.0");
}

TEST(TfLiteVersions, OfTheRuntimeAreComparedAsNumbers) {
  EXPECT_LT(tflite::Release("2.9.0"), tflite::Release("2.10.0"));
  EXPECT_EQ(tflite::Release(std::string_view("1.14\0\0", 6)).text(), "1.14.0");
  EXPECT_EQ(tflite::Release("1.2.3.4").text(), "1.2.3");
  EXPECT_EQ(tflite::Release("none"), tflite::Release());
}

}  // namespace

}  // namespace grapnel::test
