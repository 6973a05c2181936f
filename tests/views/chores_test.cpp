#include "core/analysis/summary.h"
#include "core/formats/model_file.h"
#include "names/tensorflow.h"
#include "tests/support/data.h"
#include "tests/support/errors.h"
#include "tests/support/function_model.h"
#include "tests/views/scenes.h"
#include "tests/views/training_graph.h"

namespace grapnel::test {
namespace {

using enum Chore;

Model savedModel() { return readModel(dataFile("saved_model")); }

TEST(Chores, AreToldFromTheNetwork) {
  const Scene scene = sceneOf(trainingGraph(), {.hidden = std::set<Chore>()});
  std::map<Chore, Names> found;
  for (const Box& box : scene.diagram->boxes())
    found[scene.diagram->roles().choreOf(box.id)].push_back(scene.after[box.id].name);
  EXPECT_THAT(found[None], ElementsAre("x", "scale", "relu", "loss"));
  EXPECT_THAT(found[Initializers], ElementsAre("init/draw", "init/assign", "init/all"));
  EXPECT_THAT(found[Savers], ElementsAre("save/file", "save/write", "save/done", "save/read",
                                         "save/assign", "save/all"));
  EXPECT_THAT(found[Summaries], ElementsAre("log/tag", "log/root", "log/scalar"));
  EXPECT_THAT(found[Gradients], ElementsAre("gradients/loss", "gradients/relu", "train/rate",
                                            "train/apply", "train/all"));
}

TEST(Chores, AreHiddenButForTheGradientsOfASmallGraph) {
  const Scene scene = sceneOf(trainingGraph(), {});
  EXPECT_EQ(scene.diagram->boxes().size(), 11);
  EXPECT_EQ(scene.diagram->chores().at(Savers), 6);
  EXPECT_EQ(scene.hostOf(scene.after.findByName("w")->id), scene.after.findByName("scale")->id);
}

TEST(Chores, IncludeAllThatATrainingGraphDoesNotTrain) {
  const Model model = trainingGraph();
  const Chores chores = findChores(model, 0);
  for (const char* name : {"queue/example", "metric"})
    EXPECT_EQ(chores.at(model.graph().findByName(name)->id), Upkeep);
}

TEST(Chores, AreShownWhereTheyAreAllThereIs) {
  Net net;
  net.add("gradients/relu", "Relu", {net.image("gradients/x")});
  net.add("log", "HistogramSummary",
          {net.input("tag", Shape::scalar(), DType::String), "gradients/relu"});
  EXPECT_EQ(sceneOf(net.finish(), {}).diagram->boxes().size(), 4);
}

TEST(Chores, NeverIncludeWhatTheSignatureComputes) {
  Model model = trainingGraph();
  const NodeId saliency = model.graph().findByName("gradients/relu")->id;
  model.signatures = {{.name = "saliency", .outputs = {{"map", {saliency, 0}}}}};
  EXPECT_FALSE(findChores(model, 0).contains(saliency));
}

TEST(Chores, LeaveOneCallOfASavedModel) {
  const Scene scene = sceneOf(savedModel(), {});
  EXPECT_THAT(labelsOf(scene), ElementsAre("serving_default_x", "StatefulPartitionedCall_1"));
  EXPECT_TRUE(scene.diagram->chores().contains(OtherSignatures));
}

TEST(Network, IsFoundThroughTheCallsOfTheSignature) {
  const Model model = savedModel();
  const std::vector<const Node*> nodes = model.graph(networkFunction(model)).nodes();
  EXPECT_EQ(std::ranges::count_if(nodes, [](const Node* node) { return node->is(Kind::Multiply); }),
            1);
  EXPECT_TRUE(std::ranges::none_of(
      nodes, [](const Node* node) { return node->is(op::AssignAddVariableOp); }));
}

TEST(Network, IsTheMainGraphWhereThatDoesMoreThanCall) {
  const auto functionOf = [](const std::string& nodes) {
    Model model = parseModel(textWithFunction(nodes));
    model.signatures = {{.outputs = {{"y", {model.graph().findByName("last")->id, 0}}}}};
    return networkFunction(model);
  };
  EXPECT_EQ(functionOf(textCall("last", "image")), 1);
  EXPECT_EQ(functionOf(textCall("first", "image") + textCall("last", "first")), 0);
}

}  // namespace
}  // namespace grapnel::test
