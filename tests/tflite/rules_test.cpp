#include <gmock/gmock.h>

#include "core/analysis/summary.h"
#include "core/files/npy.h"
#include "core/verify/agreement.h"
#include "names/tflite.h"
#include "passes/tools/findings/findings.h"
#include "tests/support/errors.h"
#include "tests/support/numbers.h"
#include "tests/support/onnx_net.h"
#include "tests/tflite/models.h"

namespace grapnel::test {

namespace {

// Against what LiteRT's reference kernels gave.
double errorOf(const Model& model, const std::string& name) {
  const Graph& graph = model.graph();
  const NamedFeeds feeds{{graph.nameOf(modelInputs(model)[0]), readNpy(liteFile(name, ".x.npy"))}};
  return relativeError(programFor(model, feeds, keptOutputs(model, {}), {}).run()[0],
                       readNpy(liteFile(name, ".y.npy")));
}

int countOf(const Model& model, const std::string& op) {
  return summarize(model.graph()).nodesByOp[op];
}

Names findingsOf(const Model& model) {
  Names codes;
  for (const Finding& finding : lint(model, {}))
    codes.push_back(std::string(finding.kind->code) + (finding.fixable ? "!" : ""));
  return codes;
}

TEST(TfLiteAnswers, AreThoseOfLiteRtBeforeAndAfterThePipeline) {
  for (const char* name :
       {"classifier", "decoder", "half", "integer", "island", "loop", "rare_ops", "transposed"}) {
    const Outcome result(liteModel(name), {});
    EXPECT_LE(errorOf(liteModel(name), name), 2e-5) << name;
    EXPECT_LE(errorOf(optimized(liteModel(name)), name), 2e-5) << name;
    EXPECT_TRUE(computesTheSame(result)) << name;
    EXPECT_EQ(
        verify(liteModel(name), optimized(liteModel(name)), keptOutputs(liteModel(name), {}), {})
            .outcome(),
        Agreement::Same)
        << name;
  }
}

TEST(TfLiteRules, LeaveOnlyTheTransposesAtTheBorders) {
  for (const char* name : {"half", "transposed"}) {
    const Model result = optimized(liteModel(name));
    EXPECT_EQ(countOf(liteModel(name), "TRANSPOSE"), 4);
    EXPECT_EQ(countOf(result, "TRANSPOSE"), 2);
    EXPECT_EQ(countOf(result, "PAD"), 0);
    EXPECT_EQ(countOf(runPipeline(liteModel(name), {.freeBorders = true}).result(), "TRANSPOSE"),
              0);
  }
}

TEST(TfLiteRules, KeepNarrowWeightsNarrow) {
  for (const char* name : {"half", "integer"})
    EXPECT_LE(summarize(optimized(liteModel(name))).parameterBytes,
              summarize(liteModel(name)).parameterBytes)
        << name;
}

TEST(TfLiteRules, KeepTwoStatesApartThatStartAlike) {
  const Model result = runPipeline(liteModel("lstm"), {}).result();
  const auto nodes = result.graph().nodes();
  const Node& lstm = **std::ranges::find_if(
      nodes, [](const Node* node) { return node->is(tflite::op::UNIDIRECTIONAL_SEQUENCE_LSTM); });
  EXPECT_NE(lstm.inputs.at(18), lstm.inputs.at(19));
  EXPECT_TRUE(computesTheSame(Outcome(liteModel("lstm"), {})));
}

TEST(TfLiteFindings, NameWhatWouldBeSlowOrAbsentOnAPhone) {
  EXPECT_THAT(findingsOf(liteModel("classifier")), IsEmpty());
  EXPECT_THAT(findingsOf(liteModel("integer")), IsEmpty());
  EXPECT_THAT(findingsOf(liteModel("island")), ElementsAre("float-island"));
  EXPECT_THAT(findingsOf(liteModel("flex")),
              ElementsAre("flex-op", "not-on-gpu-delegate!", "not-on-gpu-delegate"));
  EXPECT_THAT(findingsOf(liteModel("half")), testing::Contains("redundant-transpose!"));
}

TEST(TfLiteFindings, OfferTheFixesForQuantizePairs) {
  OnnxNet net;
  const std::string scale = net.constant(floats({}, {0.01}));
  const std::string zero = net.constant(Tensor::filled(DType::Int8, {}, 0));
  const auto quantize = [&](const std::string& name, const std::string& x) {
    return net.add(name, "QuantizeLinear", {x, scale, zero});
  };
  const auto dequantize = [&](const std::string& name, const std::string& x) {
    return net.add(name, "DequantizeLinear", {x, scale, zero});
  };
  const std::string again =
      quantize("again", dequantize("first", net.input("x", {"4"}, DType::Int8)));
  quantize("y", net.add("relu", "Relu", {dequantize("second", again)}));
  const Model lowered =
      runPipeline(net.finish(), {.passes = Names(), .target = Target::parse("tflite")}).result();
  EXPECT_THAT(findingsOf(lowered),
              testing::IsSupersetOf({"float-island!", "quantize-round-trip!"}));
  const Model fixed =
      runPipeline(lowered, {.passes = Names(), .fixes = {"quantize-round-trip", "float-island"}})
          .result();
  EXPECT_EQ(opsOf(fixed), "RELU");
}

}  // namespace

}  // namespace grapnel::test
