#include "core/history/rewriter.h"
#include "core/tensorflow/dialect.h"
#include "names/tensorflow.h"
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
    rewriter.edit(id).op = &tensorflowOp(op);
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
  const auto rootOf = [](double low) {
    Net net;
    net.output(net.add("root", "Sqrt", {net.weights("negative", {4}, low, -1)}));
    return net.finish();
  };
  EXPECT_THAT(verify(rootOf(-2), rootOf(-3), {"out"}, {}).summary(), HasSubstr("all NaN"));
}

TEST(Verify, GivesBothRunsTheSameDraws) {
  Net net;
  net.output(net.add("noise", "RandomUniform", {net.integers("shape", {8})},
                     {{attr::dtype, DType::Float32}}));
  EXPECT_EQ(verify(net.finish(), net.finish(), {"out"}, {.seed = 5}).outcome(), Agreement::Same);
  const std::vector<double> draws = valuesOf(net.finish(), "out");
  EXPECT_NE(draws[0], draws[1]);
}

// Holds what `build` makes with a flag against what it makes without.
Verification between(const std::function<void(Net&, bool)>& build, const Names& outputs = {"out"}) {
  Net first;
  Net second;
  build(first, false);
  build(second, true);
  return verify(first.finish(), second.finish(), outputs, {});
}

TEST(Verify, NeedsNoKernelForWhatHasNotChanged) {
  Net net(Layout::ChannelsFirst);
  net.add("decoded", "DecodeJpeg", {net.input("bytes", Shape::scalar(), DType::String)});
  net.add("image", "Cast", {net.add("custom", "Frobnicate", {"decoded"})},
          {{attr::SrcT, DType::UInt8}, {attr::DstT, DType::Float32}});
  net.add("conv", "Conv2D", {"image", net.weights("filter", {3, 3, 5, 4})},
          {{attr::strides, Dims{1, 1, 1, 1}}, {attr::padding, "SAME"}});
  net.output(net.add("boxes", "Frobnicate",
                     {net.add("biased", "BiasAdd", {"conv", net.weights("bias", {4})})}));
  const History history = runPipeline(net.finish(), {.target = Target::parse("onednn")});
  const Verification result = verify(history, history.size(), {"out"}, {});
  EXPECT_EQ(result.outcome(), Agreement::Same) << result.summary();
  EXPECT_EQ(result.coverage.regions, 1);
  EXPECT_EQ(result.coverage.outputsRun, 0);
  EXPECT_THAT(result.summary(), HasSubstr("2×12×12×5 for image"));
}

TEST(Verify, MakesUpOpenSizesForTheWholeRun) {
  const Verification result = between(
      [](Net& net, bool) { net.output(net.conv("conv", net.image("x", {-1, -1, -1, 4}))); });
  EXPECT_EQ(result.coverage.outputsRun, 1);
  EXPECT_THAT(result.coverage.madeUp.at("x"), ElementsAre(2, 64, 64, 4));
}

TEST(Verify, SeesADifferenceThatDiesOut) {
  const Verification result = between([](Net& net, bool negated) {
    const std::string branch = net.add("branch", negated ? "Neg" : "Identity", {net.image()});
    net.add("faint", "Conv2D", {branch, net.weights("filter", {1, 1, 4, 4}, 0, 1e-7)},
            {{attr::strides, Dims{1, 1, 1, 1}}, {attr::padding, "SAME"}});
    net.output(net.add("sum", "AddV2", {"x", "faint"}));
  });
  EXPECT_EQ(result.outcome(), Agreement::Different);
  EXPECT_EQ(result.firstTensor, "branch");
}

TEST(Verify, GivesEachTensorItsOwnToleranceAndVerdict) {
  const Verification result = between(
      [](Net& net, bool off) {
        net.add("exact", "Mul",
                {net.image(), net.constant("factor", floats({}, {off ? 1.03 : 1}))});
        net.add("coarse", "Cast", {"x"}, {{attr::DstT, DType::BFloat16}});
      },
      {"exact", "coarse"});
  EXPECT_EQ(result.outputs[0].outcome, Agreement::Different);
  EXPECT_EQ(result.outputs[1].outcome, Agreement::Same);
}

TEST(Verify, AllowsForWhatAnEarlierOpRulesOut) {
  const auto twice = [](Net& net, bool once) {
    net.output(
        net.add("again", once ? "Identity" : "Relu", {net.add("relu", "Relu", {net.image()})}));
  };
  EXPECT_EQ(between(twice).outcome(), Agreement::Same);
}

TEST(Verify, ComparesWhatATrainingStepWrites) {
  const auto train = [](const char* changed) {
    return between([&](Net& net, bool second) {
             net.add("w", "VariableV2", {},
                     {{attr::dtype, DType::Float32}, {attr::shape, Shape{4}}});
             net.add(
                 "update", "AssignSub",
                 {"w", net.add("gradient", second ? changed : "Identity", {net.input("x", {4})})});
             net.add("out", "NoOp", {"^update"});
           })
        .outcome();
  };
  EXPECT_EQ(train("Snapshot"), Agreement::Same);
  EXPECT_EQ(train("Neg"), Agreement::Different);
}

TEST(Verify, LooksIntoALoopThatItCannotRun) {
  const auto loop = [](Net& net, bool negated) {
    net.add("enter", "Enter", {net.image()}, {{attr::frame_name, "loop"}});
    net.add("merge", "Merge", {"enter", "enter"});
    net.add("switch", "Switch",
            {"merge", net.add("goes", "LoopCond", {net.add("test", "Frobnicate", {"merge"})})});
    net.connect("merge", 1,
                net.add("next", "NextIteration",
                        {net.add("body", negated ? "Neg" : "Tanh", {"switch:1"})}));
    net.output(net.add("exit", "Exit", {"switch"}));
  };
  EXPECT_EQ(between(loop).firstTensor, "body");
  EXPECT_EQ(between([&](Net& net, bool) { loop(net, false); }).outcome(), Agreement::Same);
}

TEST(Verify, IsNotContentWithALayerOnZeros) {
  const auto layer = [](Net& net, bool negated) {
    net.add("conv", "Conv2D",
            {net.constant("zeros", Tensor::filled(DType::Float32, {1, 3, 3, 2}, 0)),
             net.input("w", {1, 1, 2, 2})},
            {{attr::strides, Dims{1, 1, 1, 1}}, {attr::padding, "SAME"}});
    net.add("filled", negated ? "Neg" : "Identity", {"conv"});
    net.output("filled");
  };
  EXPECT_EQ(between(layer).outcome(), Agreement::Different);
}

}  // namespace

}  // namespace grapnel::test
