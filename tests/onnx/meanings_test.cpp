#include <gmock/gmock.h>

#include "core/analysis/summary.h"
#include "core/onnx/ops/ops.h"
#include "core/ops/queries.h"
#include "core/ops/reading.h"
#include "core/runtime/executor.h"
#include "core/tensorflow/dialect.h"
#include "core/tflite/dialect.h"
#include "core/tflite/ops/ops.h"
#include "kernels/products.h"
#include "names/onnx.h"
#include "tests/support/onnx_net.h"

namespace grapnel::test {

namespace {

using testing::HasSubstr;
using testing::Not;

const Node& lastNodeOf(const Model& model) {
  return model.graph().producer(model.graph()[modelOutputs(model)[0].node], 0);
}

TEST(Meanings, AConvolutionReadsAlikeBeforeAndAfterItsConversion) {
  OnnxNet net;
  net.add("y", "Conv", {net.input("x", {"1", "6", "9", "8"}), net.weights({4, 3, 3, 2})},
          {{onnx::attr::group, Dim{2}},
           {onnx::attr::strides, Dims{2, 1}},
           {onnx::attr::auto_pad, std::string("SAME_UPPER")}});
  const Model source = net.finish();
  const Model converted = runPipeline(source, {.target = {Target::Kind::TfLite}}).result();
  const Node& own = *converted.graph().findByName("y");
  ASSERT_TRUE(own.is(tflite::op::CONV_2D));
  for (const auto& [graph, node] :
       {std::tie(source.graph(), lastNodeOf(source)), std::tie(converted.graph(), own)}) {
    const auto convolution = std::get<meaning::Convolution>(exactMeaningOf(graph, node));
    EXPECT_EQ(convolution.groups, 2);
    EXPECT_EQ(convolution.slide.size, (Dims{3, 2}));
    EXPECT_EQ(convolution.slide.padBefore, (Dims{1, 0}));
    EXPECT_EQ(convolution.slide.padAfter, (Dims{1, 1}));
    EXPECT_EQ(convolution.slide.output, (Dims{5, 8}));
    EXPECT_EQ(multiplyAdds(graph, node), 5 * 8 * 4 * 3 * 3 * 2);
  }
}

TEST(Meanings, AreNotExactForAFusedActivation) {
  OnnxNet net;
  net.add("y", "Relu", {net.add("sum", "Add", {net.input("a"), net.input("b")})});
  const Model model = runPipeline(net.finish(), {.target = {Target::Kind::TfLite}}).result();
  const Node& fused = lastNodeOf(model);
  EXPECT_TRUE(meaningOf(model.graph(), fused).get<meaning::Elementwise>());
  EXPECT_FALSE(as<meaning::Elementwise>(model.graph(), fused));
  EXPECT_EQ(fused.reader().activation(fused), Interval{0});
}

TEST(Meanings, AReaderDeclinesWithItsReason) {
  OnnxNet net;
  net.conv("y", net.input(), {{onnx::attr::strides, Dims{1, 1, 1}}});
  const Model model = net.finish();
  EXPECT_THAT(std::get<meaning::Unknown>(meaningOf(model.graph(), lastNodeOf(model))).why,
              HasSubstr("do not fit its window"));
}

TEST(Meanings, TheLatestGemmTakesAnyRank) {
  for (const Dims& rows : {Dims{}, Dims{3}, Dims{1, 3}, Dims{2, 3, 4}}) {
    Dims dims = rows;
    dims.push_back(5);
    const Tensor a = Tensor::random(DType::Float32, dims, -1, 1, 1);
    const Tensor b = Tensor::random(DType::Float32, {7, 5}, -1, 1, 2);
    OnnxNet net(onnx::kLatestOpset);
    net.add(
        "y", "Gemm",
        {net.constant(a), net.constant(b), net.constant(Tensor::filled(DType::Float32, {7}, NAN))},
        {{onnx::attr::transB, Dim{1}}, {onnx::attr::beta, 0.0F}});
    const Model model = net.finish();
    dims.back() = 7;
    EXPECT_EQ(lastNodeOf(model).output().shape, Shape(dims));
    const Tensor expected =
        multiplyMatrices(a.reshaped({a.size() / 5, 5}), false, b, true).reshaped(dims);
    EXPECT_LE(relativeError(Program(model, {}, modelOutputs(model)).run()[0], expected), 1e-6);
  }
}

// `optimized` holds each result against the source's numbers.
TEST(Meanings, LetANormFoldThroughWhatKeepsEachChannelToItself) {
  const auto opsAfter = [](const char* op, const std::function<Names(OnnxNet&)>& operands,
                           const Attributes& attributes = {}) {
    OnnxNet net;
    Names inputs = operands(net);
    inputs.insert(inputs.begin(), net.conv("c", net.input("x", {"2", "4", "9", "9"})));
    net.norm("y", net.add("between", op, inputs, attributes));
    return opsOf(optimized(net.finish()));
  };
  const auto lists = [](std::vector<Dims> all) {
    return [all = std::move(all)](OnnxNet& net) {
      Names names;
      for (const Dims& list : all) names.push_back(net.integers(list));
      return names;
    };
  };
  const auto norm = HasSubstr("BatchNormalization");
  const Attributes reflects{{onnx::attr::mode, std::string("reflect")}};
  EXPECT_THAT(opsAfter("Slice", lists({{1}, {5}, {2}, {2}})), Not(norm));
  EXPECT_THAT(opsAfter("Pad", lists({{0, 0, 1, 2, 0, 0, 2, 1}}), reflects), Not(norm));
  // The zeros must be shifted too, so only the scale gets through.
  EXPECT_EQ(opsAfter("Pad", lists({{0, 0, 1, 2, 0, 0, 2, 1}})), "Add Conv Pad");
  // These move the channels.
  EXPECT_THAT(opsAfter("Slice", lists({{-1}, {-9}, {1}, {-1}})), norm);
  EXPECT_THAT(opsAfter("Pad", lists({{0, 1, 0, 0, 0, -1, 0, 0}}), reflects), norm);
}

}  // namespace

}  // namespace grapnel::test
