#include "views/canvas/scene.h"

#include "tests/support/errors.h"
#include "tests/support/net.h"
#include "tests/support/random_graph.h"
#include "tests/views/scenes.h"
#include "views/canvas/captions.h"
#include "views/panels/search_box.h"
#include "views/text.h"

namespace grapnel::test {
namespace {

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
  EXPECT_EQ(edgeCaption(scene.after, {conv.id, 0}), "NHWC 2×6×8×4");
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

TEST(Search, PutsTheExactNameFirstHoweverManyMatchBeforeIt) {
  Net net;
  std::string last = net.image();
  for (const char* name : {"a/dropout/mul", "b/dropout/mul", "output", "head/out", "OUT", "out"})
    last = net.add(name, "Relu", {last});
  const Graph graph = net.finish().graph();
  const auto found = [&](const char* query, std::size_t limit) {
    Names names;
    for (const NodePtr& node : searchNodes(graph, query, limit)) names.push_back(node->name);
    return names;
  };
  EXPECT_THAT(found("out", 5), ElementsAre("out", "OUT", "head/out", "output", "a/dropout/mul"));
  EXPECT_THAT(found("out", 1), ElementsAre("out"));
  EXPECT_THAT(found("out:0", 5), ElementsAre("out"));
}

TEST(Text, LetsOnlyALongNameBreakAtItsSeparators) {
  EXPECT_EQ(
      breakable("a/b is <c> and encoder.layer_0/attention").replace(kBreakPoint, '|').toStdString(),
      "a/b is &lt;c&gt; and encoder.|layer_|0/|attention");
}

TEST(Text, IsToldFromBytes) {
  EXPECT_EQ(textOrBytes("名 two\nlines"), "名 two\nlines");
  EXPECT_EQ(textOrBytes(std::string_view("a\0b", 3)), "3 bytes: 61 00 62");
  EXPECT_EQ(textOrBytes("\xff\xfe"), "2 bytes: ff fe");
  EXPECT_THAT(textOrBytes(std::string(1000, '\x01')), testing::EndsWith("01 01 …"));
}

}  // namespace
}  // namespace grapnel::test
