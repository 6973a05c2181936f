#include "views/canvas/scene.h"

#include <fmt/format.h>

#include "tests/support/errors.h"
#include "tests/support/net.h"
#include "tests/support/random_graph.h"
#include "views/canvas/captions.h"
#include "views/panels/search_box.h"

namespace grapnel::test {
namespace {

using enum Folding::Mode;

Scene sceneOf(const Model& model, const Folding& folding) {
  const History history(model);
  return {history, 0, {}, std::make_shared<const Diagram>(history, 0, StepRange(), folding)};
}

Names labelsOf(const Scene& scene) {
  Names labels;
  for (const Figure& box : scene.boxesIn(scene.diagram->bounds()))
    labels.push_back(box.node ? box.node->name : scene.diagram->groups().labelOf(box.group));
  return labels;
}

// Each of the names is a scope with a convolution and a Relu.
Model blocks(const Names& scopes) {
  Net net;
  std::string last = net.image();
  for (const std::string& scope : scopes)
    last = net.add(scope + "/relu", "Relu", {net.conv(scope + "/conv", last)});
  return net.finish();
}

TEST(Scene, DrawsEveryNodeAndEdgeAndMovesNoBoxDuringAPass) {
  for (std::uint32_t seed = 0; seed < 8; ++seed) {
    const Optimization optimization =
        optimize(randomGraph(seed, 25, Layout::ChannelsLast),
                 pipelineOf({"layout", "fuse"}, "onednn", Layout::ChannelsFirst));
    for (const PassReport& pass : optimization.passes) {
      const auto diagram =
          std::make_shared<const Diagram>(optimization.history, 0, StepRange{pass.from, pass.to});
      for (int number = pass.from + 1; number <= pass.to; ++number) {
        const Scene scene(optimization.history, 0, StepRange::step(number), diagram);
        std::map<NodeId, Figure> drawn;
        for (const Figure& figure :
             scene.figuresIn(diagram->bounds().adjusted(-500, -500, 500, 500)))
          drawn[figure.id] = figure;
        for (const Node* node : scene.after.nodes())
          ASSERT_EQ(drawn.contains(node->id), diagram->roles()[node->id] != Role::Folded)
              << node->name;
        for (const Change& change : optimization.history.step(number).changes) {
          if (change.removed() && diagram->roles()[change.id] != Role::Folded) {
            ASSERT_TRUE(drawn[change.id].ghost) << change.node().name;
          }
        }
      }
    }
  }
}

TEST(Scene, FoldsWeightsIntoTheirReader) {
  const Scene scene = sceneOf(blocks({"a"}), {});
  EXPECT_THAT(labelsOf(scene), ElementsAre("x", "a/conv", "a/relu"));
  const Node& conv = *scene.after.findByName("a/conv");
  EXPECT_EQ(weightsCaption(scene.after, conv, shownWeights(scene.diagram->roles(), conv)),
            "filter 3×3×4×4");
  EXPECT_EQ(edgeCaption(conv.output(), conv.output().layout), "NHWC 2×6×8×4");
}

TEST(Groups, OpenOneByOneAndKnowTheirLikes) {
  const Model model = blocks({"net/a", "net/b", "head"});
  const Scene closed = sceneOf(model, {.mode = Grouped, .open = {""}});
  EXPECT_THAT(labelsOf(closed), ElementsAre("x", "net", "head"));
  EXPECT_EQ(sizeCaption(closed.diagram->groups()[closed.diagram->boxes()[1].group]),
            "2 like blocks of 2 nodes each");
  EXPECT_EQ(sizeCaption(closed.diagram->groups()[closed.diagram->boxes()[2].group]),
            "2 nodes · 1 of 3 alike");
  EXPECT_THAT(labelsOf(sceneOf(model, {.mode = Grouped, .open = {"net/", "net/b/"}})),
              ElementsAre("x", "a", "net/b/conv", "net/b/relu", "head"));
}

TEST(Groups, GatherAFamilyOfNamesOnlyWhereItsMembersFeedEachOther) {
  Names families;
  Names alternating;
  for (int i = 0; i < 14; ++i) {
    families.push_back(fmt::format("stage{}_unit{}", i / 7, i));
    alternating.push_back(fmt::format("{}_{}", i % 2 == 0 ? "even" : "odd", i));
  }
  EXPECT_THAT(labelsOf(sceneOf(blocks(families), {.mode = Grouped})),
              ElementsAre("x", "stage0_…", "stage1_…"));
  EXPECT_EQ(labelsOf(sceneOf(blocks(alternating), {.mode = Grouped})).size(), 15);
}

TEST(Groups, HaveFramesThatCoverTheirOwnBoxesAndNoOthers) {
  const Scene scene = sceneOf(randomGraph(2, 40, Layout::ChannelsLast),
                              {.mode = Grouped, .open = {"block1/", "block2/"}});
  const Diagram& diagram = *scene.diagram;
  ASSERT_THAT(diagram.frames(), testing::Not(IsEmpty()));
  for (const Box& box : diagram.boxes()) {
    std::set<int> around;
    for (const int frame : diagram.framesIn(box.rect)) around.insert(diagram.frames()[frame].group);
    EXPECT_EQ(around, diagram.openGroupAround(box) > 0 ? std::set{diagram.openGroupAround(box)}
                                                       : std::set<int>());
  }
}

TEST(Groups, FoldOnlyALargeGraph) {
  EXPECT_EQ(sceneOf(randomGraph(1, 100, Layout::ChannelsLast), {}).diagram->folding().mode, Flat);
  EXPECT_LT(sceneOf(randomGraph(1, 600, Layout::ChannelsLast), {}).diagram->boxes().size(), 80);
}

TEST(Search, FindsByNameOpShapeAttributeAndExpression) {
  const Graph graph = blocks({"stem", "head"}).graph();
  const auto found = [&](const char* query) {
    Names names;
    for (const NodePtr& node : searchNodes(graph, query, 9)) names.push_back(node->name);
    return names;
  };
  EXPECT_THAT(found("HEAD conv"), ElementsAre("head/conv", "head/conv/filter"));
  EXPECT_THAT(found("Placeholder"), ElementsAre("x"));
  EXPECT_THAT(found("stem 3x3x4"), ElementsAre("stem/conv/filter"));
  EXPECT_THAT(found("padding=same"), ElementsAre("stem/conv", "head/conv"));
  EXPECT_THAT(found("/^s.*u$/"), ElementsAre("stem/relu"));
  EXPECT_THAT(found("/(/"), IsEmpty());
}

}  // namespace
}  // namespace grapnel::test
