#include "core/engines/engine_program.h"
#include "core/files/npy.h"
#include "core/history/rewriter.h"
#include "core/verify/verify.h"
#include "names/onnx.h"
#include "passes/tools/lab/lab.h"
#include "tests/support/engines.h"
#include "tests/support/errors.h"
#include "tests/support/onnx_net.h"
#include "tests/tflite/models.h"

namespace grapnel::test {
namespace {

VerifyOptions in(std::string_view name) {
  const std::shared_ptr<Witness> witness = witnessFor(engineNamed(name));
  return {.witness = witness, .otherWitness = witness};
}

Model block() {
  OnnxNet net;
  net.add("y", "Tanh",
          {net.add("relu", "Relu", {net.norm("norm", net.conv("conv", net.input()))})});
  return net.finish();
}

// Grapnel has no kernel for these, so only an engine can tell two of them apart.
Model foreign(float alpha) {
  OnnxNet net;
  auto& opset = *net.message.add_opset_import();
  opset.set_domain("com.microsoft");
  opset.set_version(1);
  net.add("gelu", "QuickGelu", {net.add("neg", "Neg", {net.input()})},
          {{onnx::attr::alpha, alpha}});
  net.graph().mutable_node(1)->set_domain("com.microsoft");
  net.add("y", "Neg", {net.add("tanh", "Tanh", {"gelu"})});
  return net.finish();
}

TEST(AnEngine, AcceptsTheRecommendedResult) {
  const History history = runPipeline(block(), {});
  ASSERT_GT(history.size(), 0);
  const Verification result = verify(history, history.size(), {"y"}, in("onnxruntime"));
  EXPECT_EQ(result.outcome(), Agreement::Same);
  EXPECT_EQ(result.coverage.outputsRun, 1);
  EXPECT_THAT(result.summary(), HasSubstr("from start to end in ONNX Runtime 1."));
}

TEST(AnEngine, FindsTheTensorWhereGrapnelCannotRun) {
  EXPECT_EQ(verify(foreign(1), foreign(2), {"y"}, {}).outcome(), Agreement::Unchecked);
  const Verification result = verify(foreign(1), foreign(2), {"y"}, in("onnxruntime"));
  EXPECT_EQ(result.outcome(), Agreement::Different);
  EXPECT_EQ(result.firstTensor, "gelu");
  ASSERT_EQ(result.tensors.size(), 4U);
  EXPECT_EQ(result.tensors[0].outcome, Agreement::Same);
}

TEST(AnEngine, BisectsToTheStep) {
  History history(foreign(1));
  const NodePtr gelu = history.input().graph().find(history.input().graph().findByName("gelu")->id);
  for (const float alpha : {1.000001F, 1.000002F, 3.0F, 3.1F}) {
    Rewriter rewriter(history, 0);
    rewriter.edit(gelu->id).attributes.set(onnx::attr::alpha, alpha);
    rewriter.commit({"test", "test", "test", 0, gelu, "A test."});
  }
  const Verification result = verify(history, history.size(), {"y"}, in("onnxruntime"));
  EXPECT_EQ(result.wrongStep, 3);
  EXPECT_EQ(result.firstTensor, "gelu");
}

TEST(AnEngine, ThatRefusesAFileLeavesItUnchecked) {
  OnnxNet net;
  net.add("y", "NoSuchOp", {net.input()});
  const Model model = net.finish();
  EXPECT_EQ(verify(model, model, {"y"}, {}).outcome(), Agreement::Same);
  const Verification result = verify(model, model, {"y"}, in("onnxruntime"));
  EXPECT_EQ(result.outcome(), Agreement::Unchecked);
  EXPECT_THAT(result.summary(), HasSubstr("NoSuchOp"));
}

TEST(AnEngine, HoldsAConversionAgainstItsSource) {
  const History history = runPipeline(block(), {.target = Target::parse("tflite")});
  const Verification result = verify(history, history.size(), {"y"}, in("onnxruntime"));
  EXPECT_EQ(result.outcome(), Agreement::Same) << result.summary();
  EXPECT_THAT(result.coverage.engines, testing::ContainsRegex("ONNX Runtime .* and LiteRT"));
}

TEST(AnEngine, IsComparedWithAnotherTensorByTensor) {
  const Model model = liteModel("classifier");
  const Verification result = verify(model, model, keptOutputs(model, {}),
                                     {.witness = in("litert").witness, .byTensor = true});
  EXPECT_EQ(result.outcome(), Agreement::Same);
  EXPECT_GT(result.tensors.size(), 2U);
  EXPECT_THAT(result.tensors, testing::Each(testing::Field(&Verdict::outcome, Agreement::Same)));
}

TEST(AnEngine, IsFedAndAskedForAnyTensor) {
  const Model model = block();
  const NamedFeeds feeds{{"conv", Tensor::random(DType::Float32, {2, 4, 2, 2}, -1, 1, 1)}};
  const Answers answers =
      programFor({engineNamed("onnxruntime"), {}}, model, feeds, {"relu"}, {}, {}).answers({});
  EXPECT_LT(
      relativeError(answers.values.at("relu"), programFor(model, feeds, {"relu"}, {}).run()[0]),
      1e-5);
  EXPECT_THAT(
      errorFrom([&] { programFor({engineNamed("onnxruntime"), {}}, model, {}, {"y"}, {}, {}); }),
      HasSubstr("the input x has no value"));
  EXPECT_THAT(errorFrom([&] {
                programFor({engineNamed("onnxruntime:Abacus"), {}}, model, feeds, {"y"}, {}, {});
              }),
              HasSubstr("no provider Abacus: choose from CPU"));
}

TEST(AnEngine, GivesLiteRtsRecordedAnswers) {
  for (const std::string name : {"decoder", "integer", "loop"}) {
    const Model model = liteModel(name);
    const Names outputs = keptOutputs(model, {});
    const NamedFeeds feeds{
        {drawInputs(model, outputs, {}, 1, 0).begin()->first, readNpy(liteFile(name, ".x.npy"))}};
    const Answers answers =
        programFor({engineNamed("litert"), {}}, model, feeds, outputs, {}, {}).answers({});
    EXPECT_LT(relativeError(answers.values.at(outputs[0]), readNpy(liteFile(name, ".y.npy"))), 1e-4)
        << name;
  }
}

TEST(AnEnginesProfile, NamesTheModelsNodes) {
  const EngineProfile profile = profileInEngine(block(), {"y"}, {engineNamed("onnxruntime")});
  EXPECT_GT(profile.timing.medianMs, 0);
  Names own;
  for (const EngineTime& time : profile.nodes) {
    EXPECT_EQ(time.inserted, time.op.starts_with("Reorder")) << time.op;
    if (!time.inserted) own.push_back(time.node);
  }
  EXPECT_THAT(own, ElementsAre(testing::AnyOf("conv", "norm", "relu"), "y"));
}

TEST(AnEnginesProfile, HasEachOpOfLiteRt) {
  const Model model = liteModel("classifier");
  const EngineProfile profile =
      profileInEngine(model, keptOutputs(model, {}), {engineNamed("litert")});
  EXPECT_EQ(std::ssize(profile.nodes),
            std::ranges::count_if(model.graph().nodes(), &Node::isOperation));
  for (const EngineTime& time : profile.nodes) EXPECT_EQ(model.graph()[time.id].op->name, time.op);
}

TEST(TheLab, TimesVariantsInAnEngine) {
  const LabReport report =
      runLab({block(), {"y"}}, allVariants(), {.engine = engineNamed("onnxruntime")});
  Names timed;
  for (const VariantResult& result : report.results) {
    if (!result.untimed.empty()) continue;
    timed.push_back(result.variant.name);
    EXPECT_GT(result.timing.medianMs, 0);
    const bool isNarrow = result.variant.name == "float16" || result.variant.name == "int8-weights";
    EXPECT_LT(result.error, isNarrow ? 0.02 : 1e-4);
    EXPECT_THAT(result.nodes, testing::Not(IsEmpty()));
  }
  EXPECT_THAT(timed, ElementsAre("as it is", "folded", "folded and fused", "float16",
                                 "int8-weights", "recommended"));
  EXPECT_THAT(report.verdict, HasSubstr("ONNX Runtime 1."));
}

}  // namespace
}  // namespace grapnel::test
