#include "core/engines/engine_program.h"
#include "core/verify/verify.h"
#include "tests/support/engines.h"
#include "tests/support/errors.h"
#include "tests/support/onnx_net.h"

namespace grapnel::test {
namespace {

Pipeline replaying(Names skip = {}) {
  return {.passes = Names{"onnxruntime"}, .skip = std::move(skip), .python = testPython()};
}

Model twoBlocks() {
  OnnxNet net;
  std::string x = net.input("x", {"2", "4", "8", "8"});
  for (const std::string block : {"a", "b"})
    x = net.add(block + "/relu", "Relu", {net.norm(block + "/norm", net.conv(block + "/conv", x))});
  net.add("y", "Tanh", {net.add("copy", "Identity", {x})});
  return net.finish();
}

void expectEachStepToRun(const History& history) {
  const std::shared_ptr<Witness> witness = witnessFor(engineNamed("onnxruntime"));
  for (int position = 1; position <= history.size(); ++position) {
    const Verification result =
        verify(history, position, {"y"}, {.witness = witness, .otherWitness = witness});
    EXPECT_EQ(result.coverage.outputsRun, 1) << position << ": " << result.summary();
    EXPECT_EQ(result.outcome(), Agreement::Same) << position << ": " << result.summary();
  }
}

TEST(TheOnnxRuntimePass, TakesAStepForEachRegion) {
  const Outcome outcome(twoBlocks(), replaying());
  EXPECT_THAT(outcome.rules(), ElementsAre("EliminateIdentity", "ConvBNFusion", "ConvBNFusion",
                                           "ConvActivationFusion", "ConvActivationFusion"));
  const History& history = outcome.optimization.history;
  EXPECT_EQ(opsOf(history.result()), "FusedConv FusedConv Tanh");
  EXPECT_THAT(history.step(4).why,
              HasSubstr("ConvActivationFusion replaces Conv and Relu by FusedConv"));
  expectEachStepToRun(history);
}

TEST(TheOnnxRuntimePass, SwitchesATransformerOff) {
  const Outcome outcome(twoBlocks(), replaying({"ConvActivationFusion"}));
  EXPECT_EQ(opsOf(outcome.optimization.history.result()), "Conv Conv Relu Relu Tanh");
  EXPECT_THAT(errorFrom([] { Outcome(twoBlocks(), replaying({"ConvFusion"})); }),
              HasSubstr("no rule or transformer named ConvFusion"));
  EXPECT_THAT(errorFrom([] { Outcome(twoBlocks(), replaying({"ConvBNFusion@a/conv"})); }),
              HasSubstr("only as a whole"));
}

TEST(TheOnnxRuntimePass, FollowsIntoBodies) {
  OnnxNet net;
  net.input();
  net.add("scale", "Neg", {net.weights({1})});
  net.add("y", "If", {net.input("flag", {}, DType::Bool)});
  for (const std::string name : {"then_branch", "else_branch"}) {
    OnnxNet body;
    body.graph().set_name(name);
    const std::string conv = body.conv(name + "/conv", "x");
    body.output(
        body.add(name + "/out", "Mul", {body.add(name + "/relu", "Relu", {conv}), "scale"}));
    net.body(name, body);
  }
  const Outcome outcome(net.finish(), replaying());
  const History& history = outcome.optimization.history;
  EXPECT_GT(std::ranges::count_if(history.steps(), [](const Step& s) { return s.function > 0; }),
            1);
  expectEachStepToRun(history);
}

TEST(TheOnnxRuntimePass, FollowsABodyThatComesToReadLessOfItsScope) {
  OnnxNet net;
  net.input();
  net.input("like", {"8", "16"});
  net.add("y", "If", {net.input("flag", {}, DType::Bool)});
  for (const std::string name : {"then_branch", "else_branch"}) {
    OnnxNet body;
    body.graph().set_name(name);
    body.output(
        body.add(name + "/out", "Reshape", {"x", body.add(name + "/size", "Shape", {"like"})}));
    net.body(name, body);
  }
  const Outcome outcome(net.finish(), replaying());
  const History& history = outcome.optimization.history;
  EXPECT_EQ(history.result().graph().findByName("y")->inputCount(), 2);
  expectEachStepToRun(history);
}

TEST(TheOnnxRuntimePass, FollowsOtherPasses) {
  Pipeline pipeline = replaying();
  pipeline.passes = {"fold-batch-norm", "onnxruntime"};
  const Outcome outcome(twoBlocks(), pipeline);
  EXPECT_THAT(outcome.rules(), ElementsAre("fold-norm", "fold-norm", "EliminateIdentity",
                                           "ConvActivationFusion", "ConvActivationFusion"));
  expectEachStepToRun(outcome.optimization.history);
}

TEST(TheOnnxRuntimePass, NeedsToBeAskedFor) {
  const Outcome outcome(twoBlocks(), {.passes = Names{"onnxruntime"}});
  EXPECT_THAT(outcome.rules(), IsEmpty());
  EXPECT_THAT(outcome.optimization.passes[0].note, HasSubstr("never starts"));
}

}  // namespace
}  // namespace grapnel::test
