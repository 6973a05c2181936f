#include "core/analysis/liveness.h"
#include "core/analysis/summary.h"
#include "core/analysis/units.h"
#include "core/analysis/weights.h"
#include "core/graph/hash_table.h"
#include "core/history/rewriter.h"
#include "core/tensorflow/dialect.h"
#include "names/tensorflow.h"
#include "tests/support/errors.h"
#include "tests/support/net.h"

namespace grapnel::test {
namespace {

// x → a → b → c, with the ids 0 to 3.
Model chain() {
  Net net;
  net.add("c", "Relu", {net.add("b", "Relu", {net.add("a", "Relu", {net.image()})})});
  return net.finish();
}

TEST(HashTable, TellsValuesOfOneHashApartAsItGrows) {
  constexpr int kValues = 100;
  const auto hashOf = [](int value) { return std::size_t{255} + value % 3; };
  const auto is = [](int wanted) { return [=](int value) { return value == wanted; }; };
  HashTable<int> table;
  EXPECT_EQ(table.find(hashOf(0), is(0)), nullptr);
  for (int value = 0; value < kValues; ++value)
    EXPECT_TRUE(table.insert(hashOf(value), value, is(value)));
  for (int value = 0; value < kValues; ++value) {
    EXPECT_FALSE(table.insert(hashOf(value), value, is(value)));
    EXPECT_THAT(table.find(hashOf(value), is(value)), testing::Pointee(value));
  }
  EXPECT_EQ(table.find(hashOf(kValues), is(kValues)), nullptr);
}

TEST(Graph, IsIndependentOfItsCopies) {
  const Graph original = chain().graph();
  Graph copy = original;
  copy.put(3, nullptr);
  EXPECT_THAT(copy.uses(2), IsEmpty());
  EXPECT_EQ(original.uses(2).size(), 1);
  EXPECT_EQ(copy.find(1), original.find(1));
}

TEST(Rewriter, DropsAStepThatWouldLeaveADanglingEdge) {
  History history(chain());
  Rewriter rewriter(history, 0);
  rewriter.edit(3).device = "/gpu:0";
  rewriter.remove(1);
  EXPECT_THROW(rewriter.commit({.node = history.input().graph().find(1)}), std::logic_error);
  EXPECT_EQ(history.size(), 0);
  EXPECT_EQ(history.result().graph().nodes(), history.input().graph().nodes());
}

TEST(Rewriter, GivesANewNodeAFreeNameAndItsTypes) {
  History history(chain());
  Rewriter rewriter(history, 0);
  const NodeId added =
      rewriter.add({.name = "b", .op = &tensorflowOp(op::Shape), .inputs = {{0, 0}}}, 0);
  rewriter.commit({.node = history.input().graph().find(0)});
  EXPECT_EQ(history.result().graph()[added].name, "b_1");
  EXPECT_EQ(history.result().graph()[added].output().values, (Dims{2, 6, 8, 4}));
}

TEST(Reachable, GoesOneWayAsFarAsAsked) {
  EXPECT_THAT(reachableFrom(chain().graph(), {2}, Direction::Upstream), ElementsAre(0, 1, 2));
  EXPECT_THAT(reachableFrom(chain().graph(), {0, 99}, Direction::Downstream, 1), ElementsAre(0, 1));
}

TEST(Summary, CountsParametersProductsAndTransposedBytes) {
  Net net;
  net.add("moved", "Transpose",
          {net.conv("conv", net.image()), net.integers("order", {0, 3, 1, 2})});
  const Summary summary = summarize(net.finish().graph());
  EXPECT_EQ(summary.parameters, 3 * 3 * 4 * 4);
  EXPECT_EQ(summary.multiplyAdds, 2 * 6 * 8 * summary.parameters);
  EXPECT_EQ(summary.bytesTransposed, 2 * 6 * 8 * 4 * 4);
  EXPECT_EQ(summary.nodesByCategory.at(Category::Weight), 2);
}

TEST(Weights, HaveStatisticsOfTheirFiniteValues) {
  const auto statistics =
      statisticsOf(*Constant::of(Tensor::of(DType::Float32, {5},
                                            std::array<double, 5>{0, 1, 1, 6, INFINITY})),
                   2)
          .value_or(WeightStatistics());
  EXPECT_EQ(statistics.mean, 2);
  EXPECT_EQ(statistics.max, 6);
  EXPECT_EQ(statistics.zeros, 1);
  EXPECT_EQ(statistics.notFinite, 1);
  EXPECT_THAT(statistics.histogram, ElementsAre(3, 1));
}

TEST(Units, ShowThreeDigits) {
  EXPECT_EQ(formatBytes(205'520'896), "206 MB");
  EXPECT_EQ(formatMilliseconds(0.0412), "41.2 µs");
  EXPECT_EQ(counted(1583, "node"), "1,583 nodes");
  EXPECT_EQ(counted(1, "step"), "1 step");
}

}  // namespace
}  // namespace grapnel::test
