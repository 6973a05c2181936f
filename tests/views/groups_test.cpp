#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>

#include "tests/support/errors.h"
#include "tests/support/random_graph.h"
#include "tests/views/scenes.h"
#include "views/panels/time_rows.h"

namespace grapnel::test {
namespace {

using enum Folding::Mode;

// Names mostly stay in the scope of the node before, and now and then return to an earlier one.
Model tangledScopes(std::mt19937& random) {
  const auto word = [&] { return fmt::format("{}_u{}", "abc"[random() % 3], random() % 6); };
  Net net;
  Names made{net.image()};
  Names scopes{word()};
  const auto reach = 1 + random() % 8;
  const auto earlier = [&] {
    return made[made.size() - 1 - random() % std::min(made.size(), reach)];
  };
  for (auto left = 20 + random() % 200; left > 0; --left) {
    if (random() % 3 == 0) scopes.resize(random() % (scopes.size() + 1));
    if (random() % 2 == 0) scopes.push_back(word());
    const std::string name = fmt::format("{}/n{}", fmt::join(scopes, "/"), left);
    made.push_back(random() % 3 == 0 ? net.add(name, "AddV2", {earlier(), earlier()})
                                     : net.add(name, "Relu", {earlier()}));
  }
  return net.finish();
}

Model chainOf(const Names& names) {
  Net net;
  std::string last = net.image();
  for (const std::string& name : names) last = net.add(name, "Relu", {last});
  return net.finish();
}

void expectEveryEdgeToRunDown(const Diagram& diagram) {
  for (const Wire& wire : diagram.wires()) {
    const QRectF& from = diagram.boxOf(wire.source.node)->rect;
    const QRectF& to = diagram.boxOf(wire.reader)->rect;
    ASSERT_LT(std::pair(diagram.columnOf(from), from.bottom()),
              std::pair(diagram.columnOf(to), to.top()));
  }
}

TEST(Groups, AreConvexSoEveryEdgeRunsDownWhicheverAreOpen) {
  for (std::uint32_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Model model = tangledScopes(random);
    const Groups groups = sceneOf(model, {.mode = Grouped}).diagram->groups();
    ASSERT_GT(groups.size(), 1);
    std::set<std::string> keys;
    Folding folding{.mode = Grouped, .open = {""}};
    for (int group = 0; group < groups.size(); ++group) {
      ASSERT_TRUE(keys.insert(groups[group].key).second) << groups[group].key;
      if (random() % 2 == 0) folding.open.insert(groups[group].key);
    }
    expectEveryEdgeToRunDown(*sceneOf(model, {.mode = Grouped, .open = {""}}).diagram);
    expectEveryEdgeToRunDown(*sceneOf(model, folding).diagram);
  }
}

TEST(Groups, StayConvexThroughTheStepsOfAPass) {
  for (std::uint32_t seed = 0; seed < 8; ++seed) {
    const Optimization optimization =
        optimize(randomGraph(seed, 60, Layout::ChannelsLast),
                 pipelineOf({"layout", "fuse"}, "onednn", Layout::ChannelsFirst));
    for (const PassReport& pass : optimization.passes)
      expectEveryEdgeToRunDown(
          Diagram(optimization.history, 0, {pass.from, pass.to}, {.mode = Grouped}));
  }
}

TEST(Groups, KeepAScopeWholeWhereOnlyTheOrderOfTheFileMixesItWithAnother) {
  Net net;
  std::string left = net.image();
  std::string right = left;
  for (int i = 0; i < 3; ++i) {
    left = net.add(fmt::format("left/{}", i), "Relu", {left});
    right = net.add(fmt::format("right/{}", i), "Tanh", {right});
  }
  EXPECT_THAT(labelsOf(sceneOf(net.finish(), {.mode = Grouped})),
              ElementsAre("x", "left", "right"));
}

TEST(Groups, TakeInAShortDetourAndArePartedByALongOne) {
  const Folding grouped{.mode = Grouped, .open = {""}};
  EXPECT_THAT(labelsOf(sceneOf(chainOf({"a/1", "a/2", "a/3", "cast", "a/4", "a/5"}), grouped)),
              ElementsAre("x", "a"));
  EXPECT_THAT(
      labelsOf(sceneOf(chainOf({"a/1", "a/2", "b/1", "b/2", "b/3", "a/3", "a/4"}), grouped)),
      ElementsAre("x", "a (1 of 2)", "b", "a (2 of 2)"));
}

// As Keras names the layers of MobileNet.
TEST(Groups, GiveEachBlockTheLayersThatAreNumberedAcrossBlocks) {
  Names names;
  for (int block = 0; block < 5; ++block) {
    for (int i = 0; i < 2 + block; ++i) names.push_back(fmt::format("unit_{}_expand/{}", block, i));
    names.push_back(fmt::format("unit_{}_expand_bn/norm", block));
    names.push_back(fmt::format("activation_{}/relu", block));
    names.push_back(fmt::format("unit_{}_project/conv", block));
    names.push_back(fmt::format("unit_{}_project_bn/norm", block));
  }
  EXPECT_THAT(labelsOf(sceneOf(chainOf(names), {.mode = Grouped})),
              ElementsAre("x", "unit_0_…", "unit_1_…", "unit_2_…", "unit_3_…", "unit_4_…"));
}

TEST(Groups, FoldARunOfLikeBlocksWithOrWithoutScopes) {
  Net scoped;
  Net plain;
  std::string last = scoped.image();
  std::string lastPlain = plain.image();
  for (int i = 0; i < 12; ++i) {
    for (const char* op : {"Relu", "Tanh", "Sigmoid", "Tanh"}) {
      last = scoped.add(fmt::format("layer.{}/{}", i, lastPlain.size()), op, {last});
      lastPlain = plain.add(lastPlain + "x", op, {lastPlain});
    }
  }
  EXPECT_THAT(labelsOf(sceneOf(scoped.finish(), {.mode = Grouped})),
              ElementsAre("x", "×12 layer.0 – layer.11"));
  EXPECT_THAT(labelsOf(sceneOf(plain.finish(), {.mode = Grouped})),
              ElementsAre("x", "×12 stage 1"));
  const Names opened = labelsOf(sceneOf(plain.finish(), {.mode = Grouped, .open = {"stage 1/"}}));
  EXPECT_EQ(opened.size(), 13);
  EXPECT_EQ(opened.back(), "block 12");
}

TEST(Groups, OpenOneByOneAndKnowTheirLikes) {
  const Model model = blocks({"net/a", "net/b", "head"});
  const Scene closed = sceneOf(model, {.mode = Grouped, .open = {""}});
  EXPECT_THAT(labelsOf(closed), ElementsAre("x", "×2 net", "head"));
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
              ElementsAre("x", "×7 stage0_…", "×7 stage1_…"));
  EXPECT_THAT(labelsOf(sceneOf(blocks(alternating), {.mode = Grouped})),
              ElementsAre("x", "×14 even_0 – odd_13"));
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

TEST(Groups, AddUpTheTimesOfTheirNodesAndTakeTheLargestError) {
  const Scene scene = sceneOf(blocks({"a", "b"}), {.mode = Grouped});
  const auto id = [&](const char* name) { return scene.after.findByName(name)->id; };
  const int a = scene.diagram->boxOf(id("a/conv"))->group;
  const int b = scene.diagram->boxOf(id("b/conv"))->group;
  const NodeValues values{{id("a/conv"), 4}, {id("a/relu"), 5}, {id("b/conv"), 1}};

  const Coloring times(ColorBy::Time, scene.after, *scene.diagram, values);
  EXPECT_EQ(times.captionOfGroup(a), "9 ms · 90%");
  EXPECT_EQ(times.ofGroup(a), times.legend()[0].color);
  EXPECT_EQ(times.ofGroup(b), times.legend()[1].color);
  EXPECT_EQ(times.captionOf(id("b/relu")), "");
  EXPECT_EQ(Coloring(ColorBy::Error, scene.after, *scene.diagram, values).captionOfGroup(a),
            "500%");
  const Coloring broken(ColorBy::Error, scene.after, *scene.diagram,
                        {{id("a/conv"), 1}, {id("b/conv"), NAN}});
  EXPECT_EQ(broken.ofGroup(b), broken.legend()[0].color);
}

TEST(Groups, AreTheBlocksOfAProfile) {
  const Model model = blocks({"net/a", "net/b", "head"});
  Profile profile;
  for (const auto& [name, milliseconds] :
       {std::pair("net/a/conv", 4), {"net/a/relu", 1}, {"net/b/conv", 2}, {"head/conv", 8}}) {
    const Node& node = *model.graph().findByName(name);
    profile.nodes.push_back({0, node.id, node.name, node.op->name, 1.0 * milliseconds});
  }
  const auto blocksOf = [](const std::vector<TimeRow>& rows) {
    Names lines;
    for (const TimeRow& row : rows)
      if (!row.node) lines.push_back(fmt::format("{}: {}", row.name, row.milliseconds));
    return lines;
  };
  EXPECT_THAT(blocksOf(timesByBlock(profile, model)),
              ElementsAre("×2 net: 7", "a: 5", "b: 2", "head: 8"));
  EXPECT_THAT(blocksOf(timesByOp(profile)), ElementsAre("Conv2D: 14", "Relu: 1"));
}

}  // namespace
}  // namespace grapnel::test
