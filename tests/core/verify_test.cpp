#include "core/history/rewriter.h"
#include "tests/support/errors.h"
#include "tests/support/numbers.h"

namespace grapnel::test {

namespace {

// x → a → b → c → d → out, and a step for each op that is given, which turns the next node into it.
History rewritten(const Names& ops) {
  Net net;
  std::string last = net.image();
  for (const char* name : {"a", "b", "c", "d"}) last = net.add(name, "Identity", {last});
  net.output(last);
  History history(net.finish());
  Rewriter rewriter(history, 0);
  for (NodeId id = 1; const std::string& op : ops) {
    rewriter.edit(id).op = &Op::named(op);
    rewriter.commit({"test", "test", "rule", 0, history.result().graph().find(id++), "Because."});
  }
  return history;
}

TEST(Verify, BisectsToARuleThatIsWrongOnPurpose) {
  const History history = rewritten({"Snapshot", "StopGradient", "Neg", "Snapshot"});
  const Verification result = verify(history, 4, {"out"}, {});
  EXPECT_EQ(result.outcome(), Agreement::Different);
  EXPECT_EQ(result.wrongStep, 3);
  EXPECT_EQ(result.firstTensor, "c");
  EXPECT_EQ(verify(history, 2, {"out"}, {}).outcome(), Agreement::Same);
  EXPECT_EQ(verify(history, 4, {"out"}, {.tolerance = 3}).outcome(), Agreement::Same);
}

TEST(Verify, NeverPassesWhatItCouldNotCheck) {
  EXPECT_THAT(verify(rewritten({"Frobnicate"}), 1, {"out"}, {}).summary(),
              HasSubstr("out is unchecked"));
  Net net;
  net.output(net.add("root", "Sqrt", {net.weights("negative", {4}, -2, -1)}));
  EXPECT_THAT(verify(net.finish(), net.finish(), {"out"}, {}).summary(), HasSubstr("all NaN"));
}

TEST(Verify, GivesBothRunsTheSameDraws) {
  Net net;
  net.output(
      net.add("noise", "RandomUniform", {net.integers("shape", {8})}, {{"dtype", DType::Float32}}));
  EXPECT_EQ(verify(net.finish(), net.finish(), {"out"}, {.seed = 5}).outcome(), Agreement::Same);
  const std::vector<double> draws = valuesOf(net.finish(), "out");
  EXPECT_NE(draws[0], draws[1]);
}

}  // namespace

}  // namespace grapnel::test
