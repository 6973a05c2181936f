#include <gmock/gmock.h>

#include "core/analysis/summary.h"
#include "core/formats/model_file.h"
#include "names/onnx.h"
#include "passes/tools/export.h"
#include "tests/support/errors.h"
#include "tests/support/numbers.h"
#include "tests/support/onnx_net.h"

namespace grapnel::test {

namespace {

const Pipeline kConvert{.target = {Target::Kind::TfLite}};
const Pipeline kFree{.target = {Target::Kind::TfLite}, .freeBorders = true};
Attributes samePads() { return {{onnx::attr::pads, Dims{1, 1, 1, 1}}}; }

// The ops of the file, once a whole run of it has given the numbers of its source.
std::string converted(const OnnxNet& net) { return opsOf(optimized(net.finish(), kConvert)); }

std::string withFreeBorders(const OnnxNet& net) {
  const Outcome result(net.finish(), kFree);
  EXPECT_TRUE(computesTheSame(result));
  return opsOf(result.optimization.history.result());
}

TEST(Conversion, KeepsTheLayoutOfTheBordersUnlessTheyAreFree) {
  OnnxNet net;
  net.conv("y", net.add("r", "Relu", {net.norm("n", net.conv("c", net.input(), samePads()))}),
           samePads());
  EXPECT_EQ(converted(net), "CONV_2D CONV_2D TRANSPOSE TRANSPOSE");
  EXPECT_EQ(withFreeBorders(net), "CONV_2D CONV_2D");
}

TEST(Conversion, SaysWhyAGateIsNotRaised) {
  const auto gelu = [](double divisor) {
    OnnxNet net;
    const auto number = [&](double value) {
      return net.constant(Tensor::filled(DType::Float32, {}, value));
    };
    const std::string error =
        net.add("erf", "Erf", {net.add("scaled", "Div", {net.input(), number(divisor)})});
    net.add(
        "y", "Mul",
        {net.add("gated", "Mul", {net.add("gate", "Add", {error, number(1)}), "x"}), number(0.5)});
    return Outcome(net.finish(), kConvert);
  };
  EXPECT_EQ(opsOf(gelu(1.41421).optimization.history.result()), "GELU");
  EXPECT_EQ(gelu(1.41421).whyNotAt("gated"), "");
  EXPECT_THAT(gelu(1 / 0.7).whyNotAt("y"),
              testing::HasSubstr("At scaled, the constant is 0.7, and GELU needs 1/√2."));
}

TEST(Conversion, LowersEachKindOfLayer) {
  struct Case {
    const char* op;
    Names sizes;
    Dims weights;
    Attributes attributes;
    const char* becomes;
  };
  const Names image{"2", "4", "5", "6"};
  const Attribute window{onnx::attr::kernel_shape, Dims{3, 3}};
  const Attribute strides{onnx::attr::strides, Dims{2, 2}};
  const Attribute pads{onnx::attr::pads, Dims{1, 0, 1, 2}};
  const Case cases[] = {
      {"Conv", {"N", "4", "7"}, {3, 4, 2}, {{onnx::attr::dilations, Dims{2}}}, "CONV_2D"},
      {"Conv",
       image,
       {8, 1, 3, 3},
       {{onnx::attr::group, Dim{4}}, strides, pads},
       "DEPTHWISE_CONV_2D"},
      {"Conv", image, {6, 2, 3, 2}, {{onnx::attr::group, Dim{2}}}, "CONV_2D"},
      {"Conv", image, {2, 4, 2, 2}, {{onnx::attr::auto_pad, "SAME_LOWER"}}, "PAD"},
      {"Conv", {"1", "2", "3", "4", "5"}, {3, 2, 2, 2, 2}, {}, "CONV_3D"},
      {"ConvTranspose",
       image,
       {4, 3, 3, 3},
       {strides, pads, {onnx::attr::output_padding, Dims{1, 0}}},
       "TRANSPOSE_CONV"},
      {"ConvTranspose",
       {"1", "4", "5"},
       {4, 1, 2},
       {{onnx::attr::group, Dim{2}}},
       "TRANSPOSE_CONV"},
      {"MaxPool",
       image,
       {},
       {window, strides, pads, {onnx::attr::ceil_mode, Dim{1}}},
       "MAX_POOL_2D"},
      {"AveragePool", image, {}, {window, strides, pads}, "AVERAGE_POOL_2D"},
      {"AveragePool",
       image,
       {},
       {window, pads, {onnx::attr::count_include_pad, Dim{1}}},
       "AVERAGE_POOL_2D"},
      {"GlobalMaxPool", image, {}, {}, "REDUCE_MAX"},
      {"DepthToSpace",
       image,
       {},
       {{onnx::attr::blocksize, Dim{2}}, {onnx::attr::mode, "CRD"}},
       "TRANSPOSE"},
      {"MatMul", image, {6, 3}, {}, "FULLY_CONNECTED"},
      {"MatMul", image, {4, 6, 3}, {}, "BATCH_MATMUL"},
      {"LayerNormalization", image, {6}, {}, "RSQRT"},
      {"Softmax", image, {}, {{onnx::attr::axis, Dim{1}}}, "SOFTMAX"},
  };
  for (const Case& each : cases) {
    OnnxNet net(17);
    Names inputs{net.input("x", each.sizes)};
    if (!each.weights.empty()) inputs.push_back(net.weights(each.weights));
    net.add("y", each.op, inputs, each.attributes);
    EXPECT_THAT(converted(net), HasSubstr(each.becomes)) << each.op;
  }
}

TEST(Conversion, ResizesInEachMode) {
  for (const char* mode : {"linear", "nearest"}) {
    for (const char* places : {"align_corners", "asymmetric", "half_pixel", "pytorch_half_pixel"}) {
      OnnxNet net;
      net.add("y", "Resize", {net.input(), "", "", net.integers({2, 4, 7, 3})},
              {{onnx::attr::mode, mode}, {onnx::attr::coordinate_transformation_mode, places}});
      EXPECT_THAT(converted(net), testing::ContainsRegex("RESIZE|GATHER")) << mode << " " << places;
    }
  }
}

TEST(Conversion, TakesTheLayoutThroughAReshapeThatJoinsTheRowsAndColumns) {
  OnnxNet net;
  const std::string rows = net.add(
      "rows", "Reshape", {net.conv("c", net.input(), samePads()), net.integers({2, 4, 16})});
  net.transpose("y",
                net.add("both", "Concat", {rows, net.add("gate", "Sigmoid", {rows})},
                        {{onnx::attr::axis, Dim{2}}}),
                {0, 2, 1});
  EXPECT_EQ(withFreeBorders(net), "CONCATENATION CONV_2D LOGISTIC RESHAPE");
}

TEST(Conversion, MakesAnIntegerLayerOfOneBetweenQuantizePairs) {
  OnnxNet net;
  const auto withScale = [&](const char* op, const std::string& name, const std::string& x,
                             double scale) {
    return net.add(
        name, op,
        {x, net.constant(floats({}, {scale})), net.constant(Tensor::filled(DType::Int8, {}, 0))});
  };
  const std::string x = withScale("DequantizeLinear", "real",
                                  net.input("x", {"1", "4", "4", "4"}, DType::Int8), 0.01);
  const std::string filter =
      net.constant(Tensor::random(DType::Float32, {4, 4, 3, 3}, -99, 99, 1).cast(DType::Int8));
  withScale("QuantizeLinear", "y",
            net.add("c", "Conv", {x, withScale("DequantizeLinear", "w", filter, 0.01)}), 0.05);
  EXPECT_EQ(withFreeBorders(net), "CONV_2D");
}

TEST(Conversion, VerifiesWhatFollowsARandomOp) {
  for (const char* op : {"Bernoulli", "RandomNormalLike", "RandomUniformLike"}) {
    OnnxNet net(18);
    const std::string shares = net.add("shares", "Sigmoid", {net.input("x", {"N", "300"})});
    net.add("y", "Mul", {net.add("noise", op, {shares}), "x"});
    const History history = runPipeline(net.finish(), kConvert);
    const Verification verdict = verify(history, history.size(), {"y"}, {});
    EXPECT_EQ(verdict.outcome(), Agreement::Same) << op << ": " << verdict.summary();
  }
}

TEST(Conversion, VerifiesLongArithmeticOnSizes) {
  OnnxNet net(18);
  const auto toType = [&](const std::string& name, const std::string& x, Dim type) {
    return net.add(name, "Cast", {x}, {{onnx::attr::to, type}});
  };
  // Inference does not follow sizes through floats, so only folding tells the shape of the image.
  const std::string sizes = toType("real", net.add("sizes", "Shape", {net.input()}), 1);
  const std::string image =
      net.add("image", "Reshape", {"x", toType("whole", net.add("floor", "Floor", {sizes}), 7)});
  std::string anchors = toType("anchors", net.add("grid", "Shape", {image}), 1);
  for (int step = 0; step < 40; ++step)
    anchors = net.add(fmt::format("step{}", step), "Add", {anchors, net.weights({4})});
  net.add("y", "Mul", {image, anchors});
  EXPECT_EQ(converted(net), "MUL");
}

TEST(Conversion, NamesAllThatItCannotConvertAndWritesNothing) {
  OnnxNet net;
  net.add("second", "Det", {net.add("first", "Det", {net.input()})});
  const History history = runPipeline(net.finish(), kConvert);
  const Scratch folder;
  EXPECT_THAT(
      errorFrom([&] { exportModel(history, history.size(), kConvert, folder.path("out.tflite")); }),
      HasSubstr("Det: Grapnel knows no builtin ops that do its work. At first, second."));
  EXPECT_FALSE(folder.has("out.tflite"));
}

TEST(Conversion, IsToldFromThatOfAnotherModelByTheFirstTensorThatDiffers) {
  const auto with = [](const char* activation) {
    OnnxNet net;
    net.conv("y", net.add("middle", activation, {net.conv("c", net.input(), samePads())}));
    return net.finish();
  };
  const Verification verdict =
      verify(with("Tanh"), optimized(with("Sigmoid"), kConvert), {"y"}, {});
  EXPECT_EQ(verdict.outcome(), Agreement::Different);
  EXPECT_THAT(verdict.firstTensor, testing::StartsWith("middle"));
}

}  // namespace

}  // namespace grapnel::test
