#include "passes/tools/serving.h"

#include <gmock/gmock.h>

#include "core/analysis/assumptions.h"
#include "core/analysis/summary.h"
#include "core/files/npy.h"
#include "core/formats/model_file.h"
#include "names/tensorflow.h"
#include "passes/tools/export.h"
#include "tests/support/data.h"
#include "tests/support/errors.h"
#include "tests/support/numbers.h"
#include "tests/support/onnx_net.h"

namespace grapnel::test {
namespace {

Model checkpoint(const std::string& name) { return readModel(dataFile("training/" + name)); }

Names tensorsOf(const std::vector<ServingPlan::Choice>& choices) {
  Names names;
  for (const ServingPlan::Choice& choice : choices)
    names.push_back(choice.tensor + (choice.value.empty() ? "" : "=" + choice.value));
  return names;
}

// As the file has it that the plan's settings write.
Model served(Model model, const ServingPlan& plan) {
  const ServingSettings settings = settingsFor(model, plan);
  assume(model, settings.inputs, settings.inputShapes, settings.values);
  const Pipeline pipeline{.keep = settings.keep, .fixes = settings.fixes};
  const History history = runPipeline(model, pipeline);
  const Scratch folder;
  exportModel(history, history.size(), pipeline, folder.path("served.pb"));
  return readModel(folder.path("served.pb"));
}

TEST(Serving, GivesWhatTensorFlowGivesInInference) {
  for (const std::string name : {"queue", "flags", "towers"}) {
    const Model model = served(checkpoint(name), proposeServing(checkpoint(name)));
    ASSERT_EQ(modelInputs(model).size(), 1) << name;
    const NamedFeeds feeds{{model.graph().nameOf(modelInputs(model)[0]),
                            readNpy(dataFile("training/" + name + "/x.npy"))}};
    EXPECT_LE(relativeError(programFor(model, feeds, keptOutputs(model, {}), {}).run().at(0),
                            readNpy(dataFile("training/" + name + "/y.npy"))),
              1e-5)
        << name;
    EXPECT_THAT(signOfTraining(checkpoint(name)), HasSubstr("trains its weights")) << name;
    EXPECT_EQ(signOfTraining(model), "") << name;
  }
}

TEST(Serving, CutsPastTheQueueAndUndoesWhatIsBuiltIn) {
  const ServingPlan plan = proposeServing(checkpoint("queue"));
  EXPECT_THAT(tensorsOf(plan.inputs), ElementsAre("batch"));
  EXPECT_THAT(tensorsOf(plan.outputs), ElementsAre("net/logits"));
  EXPECT_THAT(tensorsOf(plan.flags), ElementsAre("net/dropout/GreaterEqual/y=0",
                                                 "net/dropout/Const=1", "net/dropout/Shape=1"));
  EXPECT_THAT(plan.fixes, ElementsAre("training-batch-norm"));
  EXPECT_EQ(plan.batch, std::nullopt);
}

TEST(Serving, FindsWhichValueOfAFlagMeansInference) {
  const ServingPlan plan = proposeServing(checkpoint("flags"));
  EXPECT_THAT(tensorsOf(plan.inputs), ElementsAre("images"));
  EXPECT_THAT(tensorsOf(plan.outputs), ElementsAre("probabilities"));
  EXPECT_THAT(tensorsOf(plan.flags), ElementsAre("is_test=true", "keep_prob=1"));
  EXPECT_THAT(plan.fixes, IsEmpty());
}

TEST(Serving, TakesOneOfSeveralTowers) {
  const ServingPlan plan = proposeServing(checkpoint("towers"));
  EXPECT_THAT(tensorsOf(plan.inputs), ElementsAre("shares"));
  EXPECT_THAT(tensorsOf(plan.outputs), ElementsAre("tower0/net/logits"));
}

TEST(Serving, PrefersTheTowerThatWasBuiltForInference) {
  Net net;
  net.weights("filter", {1, 1, 4, 4});
  for (const bool training : {true, false}) {
    const std::string scope = training ? "train/" : "test/";
    net.add(scope + "last", "Conv2D",
            {net.norm(scope + "norm", net.conv(scope + "conv", net.image(scope + "x")), training),
             "filter"},
            {{attr::strides, Dims{1, 1, 1, 1}}, {attr::padding, "SAME"}});
  }
  const ServingPlan plan = proposeServing(net.finish());
  EXPECT_THAT(tensorsOf(plan.inputs), ElementsAre("test/x"));
  EXPECT_THAT(tensorsOf(plan.outputs), ElementsAre("test/last"));
  EXPECT_THAT(plan.fixes, IsEmpty());
}

TEST(Serving, GivesAnInputTheShapeOfWhatItsQueueIsFilledWith) {
  Net net;
  const std::vector types{DType::Float32};
  net.add("queue", "FIFOQueueV2", {}, {{attr::component_types, types}});
  net.add("put", "QueueEnqueueV2", {"queue", net.input("x", {8, 6, 6, 4})},
          {{attr::Tcomponents, types}});
  net.add("take", "QueueDequeueV2", {"queue"}, {{attr::component_types, types}});
  net.add("y", "Conv2D", {"take", net.weights("filter", {1, 1, 4, 4})},
          {{attr::strides, Dims{1, 1, 1, 1}}, {attr::padding, "SAME"}});
  const Model model = net.finish();
  EXPECT_THAT(settingsFor(model, proposeServing(model)).inputShapes, ElementsAre("take=?,6,6,4"));
}

TEST(Serving, FollowsTheUsersChoices) {
  const Model model = checkpoint("flags");
  ServingPlan plan = proposeServing(model, Names{"net/Conv2D"});
  EXPECT_THAT(plan.flags, IsEmpty());
  plan.batch = 5;
  const Model result = served(model, plan);
  EXPECT_EQ(result.graph().typeOf(modelOutputs(result).at(0)).shape, Shape({5, 3, 3, 3}));
  plan.inputs = {{"net/Relu"}};
  plan.outputs = {{"nowhere"}};
  EXPECT_THAT(errorFrom([&] { settingsFor(model, plan); }), HasSubstr("no node named nowhere"));
}

TEST(Serving, KeepsABatchSizeThatAWeightHasBuiltIn) {
  Net net;
  net.add("sum", "AddV2", {net.input("x", {8, 3}), net.weights("state", {8, 3})});
  net.add("y", "MatMul", {"sum", net.weights("matrix", {3, 2})});
  EXPECT_EQ(proposeServing(net.finish()).batch, 8);
}

TEST(Serving, EndsAnOnnxModelBeforeItsLoss) {
  OnnxNet net;
  net.add("hidden", "MatMul", {net.input("x", {"2", "4"}), net.weights({4, 4})});
  net.add("forgotten", "MatMul", {"hidden", net.weights({4, 3})});
  net.add("logits", "MatMul", {"hidden", net.weights({4, 3})});
  net.add("loss", "SoftmaxCrossEntropyLoss", {"logits", net.input("labels", {"2"}, DType::Int64)});
  EXPECT_THAT(signOfTraining(net.finish()), HasSubstr("loss"));
  const ServingPlan plan = proposeServing(net.finish());
  EXPECT_THAT(tensorsOf(plan.inputs), ElementsAre("x"));
  EXPECT_THAT(tensorsOf(plan.outputs), ElementsAre("logits"));
}

TEST(Serving, SeesNoTrainingInAServedModel) {
  for (const char* name : {"saved_model", "tflite/classifier.tflite", "loading/no_signature"})
    EXPECT_EQ(signOfTraining(readModel(dataFile(name))), "") << name;
}

}  // namespace
}  // namespace grapnel::test
