#include "passes/tools/lab/lab.h"

#include "names/tensorflow.h"
#include "tests/support/errors.h"
#include "tests/support/numbers.h"

namespace grapnel::test {

namespace {

// Two layers, of which the second is selected.
class Lab : public testing::Test {
 protected:
  Lab() {
    std::string x = net.image("x", {-1, 6, 8, 4});
    for (const std::string scope : {"a", "b"})
      x = net.add(scope + "/relu", "Relu",
                  {net.norm(scope + "/norm", net.conv(scope + "/conv", x))});
    net.output(x);
    model = net.finish();
    std::set<NodeId> ids;
    for (const std::string& name : selected) ids.insert(model.graph().findByName(name)->id);
    specimen = extract(model, 0, ids);
  }

  static const VariantResult& resultOf(const LabReport& report, const std::string& name) {
    return *std::ranges::find(report.results, name,
                              [](const VariantResult& result) { return result.variant.name; });
  }

  Net net;
  Model model;
  const Names selected{"b/conv", "b/norm", "b/relu"};
  Specimen specimen;
};

TEST_F(Lab, TakesWeightsAlongAndMakesInputsOfTheOtherEdges) {
  EXPECT_TRUE(specimen.model.graph().findByName("a/relu")->is(op::Placeholder));
  EXPECT_TRUE(specimen.model.graph().findByName("b/conv/filter")->constant());
  EXPECT_THAT(specimen.outputs, ElementsAre("b/relu"));
}

TEST_F(Lab, CanFeedWhatLiesUpstream) {
  const NamedFeeds input{{"x", Tensor::random(DType::Float32, {1, 6, 8, 4}, -1, 1, 1)}};
  EXPECT_EQ(valuesOf(specimen.model, "b/relu", activationsFor(specimen, model, {.feeds = input})),
            valuesOf(model, "out", input));
}

TEST_F(Lab, MarksWhatTheTargetCannotRunAndCountsTheBorder) {
  const LabReport report = runLab(specimen, allVariants(), {.batch = 3});
  EXPECT_EQ(report.batch, 3);
  EXPECT_EQ(resultOf(report, "NHWC").untimed, "the same as it is");
  const VariantResult& planar = resultOf(report, "NCHW");
  EXPECT_THAT(planar.unfit, HasSubstr("cpu has no Conv2D in NCHW"));
  EXPECT_FALSE(planar.best);
  EXPECT_EQ(planar.transposes, 2);
  EXPECT_GT(planar.borderMs, 0);
  EXPECT_LT(resultOf(report, "folded and fused").error, 1e-5);
  EXPECT_GT(resultOf(report, "bfloat16").error, 1e-4);
  EXPECT_THAT(report.verdict, HasSubstr("oneDNN"));

  const std::string json = toJson(std::span(&report, 1));
  EXPECT_EQ(toJson(labReportsFromJson(json)), json);
}

TEST(Verdict, NamesAWinnerOnlyWhereTheIntervalsPartOnAQuietMachine) {
  const auto verdictOn = [](const Timing& rival) {
    std::vector<VariantResult> results{
        {.variant = {"as it is"}, .timing = {.medianMs = 10, .lowMs = 9, .highMs = 11}},
        {.variant = {"fused"}, .timing = rival}};
    return chooseBest(results, Target());
  };
  EXPECT_THAT(verdictOn({.medianMs = 8, .lowMs = 7, .highMs = 8.5}),
              HasSubstr("Fastest: fused, 1.25 times"));
  EXPECT_THAT(verdictOn({.medianMs = 8, .lowMs = 7, .highMs = 9.5}),
              HasSubstr("A tie: as it is, fused."));
  EXPECT_THAT(verdictOn({.medianMs = 8, .lowMs = 7, .highMs = 8.5, .contended = true}),
              HasSubstr("No verdict: the machine was busy"));
}

TEST_F(Lab, GivesNoVerdictForAGpuThatDidNotRunIt) {
  EXPECT_THAT(
      runLab(specimen, {{"as it is"}}, {.pipeline = {.target = Target::parse("gpu")}}).verdict,
      HasSubstr("No verdict for gpu"));
}

TEST_F(Lab, AppliesAVariantToTheSelectionAlone) {
  const Outcome result(
      model, withVariant({.passes = Names()}, {"both", {"fold-batch-norm", "fuse"}}, selected));
  EXPECT_TRUE(result["b/relu"].is(op::_FusedConv2D));
  EXPECT_TRUE(result["a/norm"].is(op::FusedBatchNormV3));
  EXPECT_TRUE(computesTheSame(result));
}

}  // namespace

}  // namespace grapnel::test
