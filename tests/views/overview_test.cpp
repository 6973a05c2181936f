#include <fmt/format.h>

#include <random>

#include "names/tensorflow.h"
#include "tests/support/errors.h"
#include "tests/support/random_graph.h"
#include "tests/views/scenes.h"
#include "views/canvas/coloring.h"
#include "views/step_captions.h"

namespace grapnel::test {
namespace {

using enum Folding::Mode;

// Its names tell nothing. Each stage halves the picture, and has its own mix of ops.
Model namelessPyramid(int stages) {
  Net net;
  int count = 0;
  const auto name = [&] { return fmt::format("n{}", count++); };
  std::string last = net.input("x", Shape{1, 64, 64, 4});
  for (int stage = 0; stage < stages; ++stage) {
    last = net.add(name(), "MaxPool", {last},
                   {{attr::ksize, Dims{1, 2, 2, 1}},
                    {attr::strides, Dims{1, 2, 2, 1}},
                    {attr::padding, std::string("SAME")}});
    for (int layer = 0; layer < 3 + stage; ++layer) {
      const std::string convolved = net.conv(name(), last);
      last = net.add(name(), "Relu", {convolved});
    }
  }
  return net.finish();
}

TEST(Overview, TellsStagesApartByTheirResolution) {
  Model model = namelessPyramid(4);
  EXPECT_THAT(
      labelsOf(sceneOf(model, {.mode = Grouped})),
      ElementsAre("x", "layers at 32×32", "layers at 16×16", "layers at 8×8", "layers at 4×4"));
}

TEST(Overview, SumsTheParametersAndTheWorkOfEachGroup) {
  const Scene scene = sceneOf(namelessPyramid(4), {.mode = Grouped});
  const Load first = scene.diagram->loadOf(scene.diagram->boxes()[1].group);
  EXPECT_EQ(first.parameters, 3 * (3 * 3 * 4 * 4));
  EXPECT_EQ(first.multiplyAdds, first.parameters * 32 * 32);
  EXPECT_EQ(scene.diagram->loadOf(0).parameters, summarize(scene.after).parameters);
}

TEST(Overview, HasFewBoxesWhateverTheNames) {
  for (std::uint32_t seed = 0; seed < 12; ++seed) {
    std::mt19937 random(seed);
    Net net;
    Names made{net.image()};
    for (auto left = 30 + random() % 3000; left > 0; --left) {
      const std::string other =
          made[made.size() - 1 - random() % std::min<std::size_t>(made.size(), 9)];
      made.push_back(net.add(fmt::format("n{}", left),
                             std::array{"AddV2", "Mul", "Sub"}.at(random() % 3),
                             {made.back(), other}));
    }
    const Scene scene = sceneOf(net.finish(), {.mode = Grouped});
    EXPECT_THAT(scene.diagram->boxes().size(),
                testing::AllOf(testing::Gt(2), testing::Le(kMostBoxesAtAGlance)))
        << seed;
    EXPECT_EQ(labelsOf(scene)[0], "x");
  }
}

TEST(Overview, ShowsTheFirstOfManyLikeBlocksOpen) {
  Net net;
  std::string last = net.image();
  for (int block = 0; block < 12; ++block)
    for (const char* op : {"Relu", "Tanh", "Sigmoid", "Exp", "Neg"})
      last = net.add(fmt::format("layer.{}/{}", block, op), op, {last});
  EXPECT_THAT(labelsOf(sceneOf(net.finish(), {.mode = Grouped})),
              ElementsAre("x", "layer.0/Relu", "layer.0/Tanh", "layer.0/Sigmoid", "layer.0/Exp",
                          "layer.0/Neg", "×11 layer.1 – layer.11"));
}

TEST(Overview, HasFramesThatStayOffEachOther) {
  for (std::uint32_t seed = 0; seed < 20; ++seed) {
    const Model model = randomGraph(seed, 60, Layout::ChannelsLast);
    const Groups groups = sceneOf(model, {.mode = Grouped}).diagram->groups();
    Folding folding{.mode = Grouped};
    for (int group = 0; group < groups.size(); ++group) folding.open.insert(groups[group].key);
    const std::vector<Frame> frames = sceneOf(model, folding).diagram->frames();
    ASSERT_THAT(frames, testing::Not(IsEmpty()));
    for (const Frame& one : frames)
      for (const Frame& other : frames)
        ASSERT_TRUE(one.group == other.group || !one.rect.intersects(other.rect)) << seed;
  }
}

TEST(Riders, IncludeTheCastsBetweenLayers) {
  Net net;
  const auto cast = [&](const char* name, const std::string& x, DType from, DType to) {
    return net.add(name, "Cast", {x}, {{attr::SrcT, from}, {attr::DstT, to}});
  };
  const std::string half = cast("down", net.image(), DType::Float32, DType::Float16);
  cast("up", net.add("relu", "Relu", {half}), DType::Float16, DType::Float32);
  const Scene scene = sceneOf(net.finish(), {});
  // The last is an output, and has no edge to ride on.
  EXPECT_THAT(labelsOf(scene), ElementsAre("x", "relu", "up"));
  const Figure rider = scene.linesIn(scene.diagram->bounds()).at(0).riders.at(0);
  EXPECT_EQ(pillCaption(scene.after, *rider.node), "→float16");
}

TEST(Coloring, KeepsTheHottestColourForErrorsThatMatter) {
  const Scene scene = sceneOf(blocks({"a"}), {});
  const Node& conv = *scene.after.findByName("a/conv");
  const Coloring tiny(ColorBy::Error, scene.after, *scene.diagram, {{conv.id, 4e-7}});
  const Coloring large(ColorBy::Error, scene.after, *scene.diagram, {{conv.id, 0.3}});
  EXPECT_EQ(tiny.of(scene.after, conv), tiny.legend()[4].color);
  EXPECT_EQ(large.of(scene.after, conv), large.legend()[0].color);
  EXPECT_EQ(large.captionOf(conv.id), "30%");
}

TEST(Coloring, DropsTheTimeOfANodeThatAStepHasChanged) {
  const Optimization optimization =
      optimize(blocks({"a"}), pipelineOf({"layout"}, "gpu", Layout::ChannelsFirst));
  const Graph& timed = optimization.history.input().graph();
  const Scene scene = sceneOf(optimization.history.result(), {});
  const NodeId input = timed.findByName("x")->id;
  const NodeId conv = timed.findByName("a/conv")->id;
  const Coloring times(ColorBy::Time, scene.after, *scene.diagram, {{input, 1}, {conv, 3}}, &timed);
  EXPECT_EQ(times.captionOf(conv), "");
  EXPECT_EQ(times.captionOf(input), "1 ms · 25%");
}

TEST(Steps, SayWhatTheyDo) {
  const Optimization optimization =
      optimize(blocks({"a", "b"}), pipelineOf({"layout"}, "gpu", Layout::ChannelsFirst));
  EXPECT_THAT(transformed(optimization.history.steps(), whatItDoes),
              testing::IsSupersetOf({"Conv2D to NCHW", "Remove 2 Transpose"}));
}

}  // namespace
}  // namespace grapnel::test
