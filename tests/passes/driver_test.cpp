#include "passes/pipelines/driver.h"

#include <nlohmann/json.hpp>

#include "core/formats/model_file.h"
#include "names/tensorflow.h"
#include "tests/support/errors.h"
#include "tests/support/function_model.h"
#include "tests/support/scratch.h"

namespace grapnel::test {
namespace {

Pipeline toNchw() { return pipelineOf({"layout"}, "gpu", Layout::ChannelsFirst); }

Net twoConvolutions() {
  Net net;
  net.output(net.conv("second", net.conv("first", net.image())));
  return net;
}

TEST(Functions, AreRewrittenAndWrittenBack) {
  const Outcome result(parseModel(textWithFunction(textCall("call", "image"))), toNchw());
  EXPECT_EQ(result.optimization.history.step(1).function, 1);
  EXPECT_THAT(result.inputsOf("sum"), ElementsAre("relu", "sum-1-TransposeNHWCToNCHW"));
  const Scratch folder;
  writeModel(result.optimization.history.result(), folder.path("out.pbtxt"));
  EXPECT_THAT(folder.read("out.pbtxt"),
              HasSubstr("value: \"sum-0-0-TransposeNCHWToNHWC-LayoutOptimizer:y:0\""));
}

TEST(Functions, StayAsTheyAreIfADatasetRunsThem) {
  const Outcome result(parseModel(textWithFunction(textCall("call", "image") +
                                                   textCall("map", "image", "MapDataset"))),
                       toNchw());
  EXPECT_THAT(result.rules(), IsEmpty());
  EXPECT_THAT(result.whyNotAt("map"), HasSubstr("stays on the CPU"));
}

TEST(Functions, KnowOnlyWhatHoldsForEveryCaller) {
  const std::string unknown =
      textNode("node", "any", "Placeholder", {}, "attr { key: 'dtype' value { type: DT_FLOAT } }");
  const Outcome result(
      parseModel(textWithFunction(textCall("call", "image") + unknown + textCall("again", "any"))),
      toNchw());
  EXPECT_EQ(result["pool"].text(attr::data_format), "NCHW");
  EXPECT_EQ(result.inputsOf("sum")[1], "x");
  EXPECT_THAT(result.whyNotAt("sum"), HasSubstr("sum"));
}

TEST(Driver, SwitchesOffARuleOrOneRewrite) {
  Pipeline pipeline = toNchw();
  pipeline.skip = {"cancel"};
  EXPECT_THAT(Outcome(twoConvolutions(), pipeline).rules(), ElementsAre("wrap", "wrap"));
  pipeline.skip = {"wrap@first"};
  const Outcome result(twoConvolutions(), pipeline);
  EXPECT_THAT(result.rules(), ElementsAre("wrap"));
  EXPECT_THAT(result.whyNotAt("first"), HasSubstr("switched off"));
}

TEST(Driver, StaysWithinAPattern) {
  Pipeline pipeline = toNchw();
  pipeline.within = "^sec";
  const Outcome result(twoConvolutions(), pipeline);
  EXPECT_EQ(result["first"].text(attr::data_format), "NHWC");
  EXPECT_EQ(result["second"].text(attr::data_format), "NCHW");
}

TEST(Driver, RefusesWhatDoesNotExist) {
  const auto errorWith = [](const Pipeline& pipeline) {
    return errorFrom([&] { return Outcome(twoConvolutions(), pipeline); });
  };
  EXPECT_THAT(errorWith({.passes = Names{"polish"}}), HasSubstr("no pass named polish"));
  EXPECT_THAT(errorWith({.keep = {"third"}}), HasSubstr("third"));
  EXPECT_THAT(errorWith({.skip = {"warp"}}), HasSubstr("no rule named warp"));
  EXPECT_THAT(errorFrom([] { Target::parse("tpu"); }), HasSubstr("tpu"));
}

TEST(Driver, OffersASettingThatGivesAnIdlePassSteps) {
  const PassReport report =
      Outcome(twoConvolutions(), pipelineOf({"layout"}, "gpu:9.0")).optimization.passes[0];
  EXPECT_THAT(report.note, HasSubstr("No op is in the other layout"));
  const Suggestion suggestion = report.suggestion.value_or(Suggestion());
  EXPECT_EQ(suggestion.change, "--layout NCHW");
  EXPECT_THAT(Outcome(twoConvolutions(), suggestion.pipeline).rules(),
              ElementsAre("wrap", "wrap", "cancel"));
}

TEST(Driver, StopsWhenAskedTo) {
  std::stop_source source;
  source.request_stop();
  EXPECT_THROW(optimize(twoConvolutions().finish(), toNchw(), {source.get_token()}), Cancelled);
}

TEST(Trace, ListsEachStepAndEachRefusal) {
  Pipeline pipeline = toNchw();
  pipeline.skip = {"wrap@second"};
  const auto trace =
      nlohmann::json::parse(toTrace(Outcome(twoConvolutions(), pipeline).optimization, 1));
  EXPECT_EQ(trace["version"], 1);
  const auto& step = trace["steps"][0];
  EXPECT_EQ(step["pass"], "layout");
  EXPECT_EQ(step["node"], "first");
  EXPECT_EQ(step["added"].size(), 4);
  EXPECT_THAT(step["changed"].get<Names>(), ElementsAre("first", "second"));
  EXPECT_EQ(trace["skipped"][0]["node"], "second");
}

}  // namespace
}  // namespace grapnel::test
