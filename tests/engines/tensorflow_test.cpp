#include "core/analysis/model_inference.h"
#include "core/engines/engine_program.h"
#include "core/formats/model_file.h"
#include "core/graph/constant.h"
#include "core/verify/verify.h"
#include "tests/support/data.h"
#include "tests/support/engines.h"
#include "tests/support/errors.h"
#include "tests/support/net.h"

namespace grapnel::test {
namespace {

class TensorFlow : public testing::Test {
 protected:
  void SetUp() override {
    static const std::string kWhyMissing = listEngines(python)[0].whyMissing;
    if (!kWhyMissing.empty()) GTEST_SKIP() << kWhyMissing;
  }

  static Model block() {
    Net net;
    const std::string conv = net.conv("conv", net.add("copy", "Identity", {net.image()}));
    net.output(net.add("relu", "Relu", {net.bias("bias", conv)}));
    return net.finish();
  }

  Outcome grappler(const Model& model, std::string_view target) const {
    Pipeline pipeline = pipelineOf({"grappler"}, target);
    pipeline.python = python;
    return {model, pipeline};
  }

  void expectSame(const History& history, int position) const {
    const Verification result =
        verify(history, position, keptOutputs(history.input(), {}), options);
    EXPECT_EQ(result.outcome(), Agreement::Same) << position << ": " << result.summary();
    EXPECT_GT(result.coverage.outputsRun, 0) << position << ": " << result.summary();
  }

  std::string python =
      qEnvironmentVariable("GRAPNEL_TENSORFLOW_PYTHON", testPython().c_str()).toStdString();
  std::shared_ptr<Witness> witness = witnessFor(engineNamed("tensorflow", python));
  VerifyOptions options{.witness = witness, .otherWitness = witness};
};

TEST_F(TensorFlow, LoadsEachKindOfFile) {
  for (const char* name :
       {"checkpoint/model.meta", "saved_model", "loading/two_savers", "loading/fed_state",
        "loading/loop", "loading/vocabulary", "loading/no_signature"}) {
    SCOPED_TRACE(name);
    const History history = runPipeline(readModel(dataFile(name)), {});
    expectSame(history, history.size());
  }
}

// Both sides hold the mistake, as they would after a fault in the reader.
TEST_F(TensorFlow, SeesThroughWeightsThatWereMisread) {
  Model model = readModel(dataFile("loading/two_savers"));
  for (const NodeId id : model.graph().ids()) {
    auto node = std::make_shared<Node>(model.graph()[id]);
    if (!node->stored) continue;
    const Tensor stored = node->stored->dense();
    node->stored = Constant::of(Tensor::filled(stored.dtype(), stored.dims(), 5));
    model.functions[0].graph.put(id, node);
  }
  inferModel(model);
  const History history = runPipeline(model, {});
  const Names outputs = keptOutputs(model, {});
  EXPECT_EQ(verify(history, history.size(), outputs, {}).outcome(), Agreement::Same);
  const Verification result = verify(history, history.size(), outputs, options);
  ASSERT_EQ(result.outcome(), Agreement::Different);
  EXPECT_EQ(history.step(result.wrongStep).rule, "freeze-variable");
}

TEST_F(TensorFlow, ReplaysGrapplerForTheTarget) {
  const Outcome onCpu = grappler(block(), "cpu");
  EXPECT_EQ(onCpu["relu"].op->name, "_FusedConv2D");
  EXPECT_THAT(onCpu.rules(), testing::Contains("remap"));
  for (int position = 1; position <= onCpu.optimization.history.size(); ++position)
    expectSame(onCpu.optimization.history, position);
  EXPECT_EQ(grappler(block(), "portable")["relu"].op->name, "Relu");
  EXPECT_THAT(grappler(block(), "gpu:6.1").rules(), testing::Contains("layout"));
}

TEST_F(TensorFlow, ReplaysGrapplerThroughFunctions) {
  for (const char* name : {"saved_model", "loading/loop", "loading/fed_state"}) {
    SCOPED_TRACE(name);
    const Outcome outcome = grappler(readModel(dataFile(name)), "cpu");
    expectSame(outcome.optimization.history, outcome.optimization.history.size());
  }
}

TEST_F(TensorFlow, ProfilesTheModelsNodes) {
  const EngineProfile profile =
      profileInEngine(block(), {"out"}, {engineNamed("tensorflow:CPU", python)});
  EXPECT_THAT(profile.nodes,
              testing::Contains(testing::AllOf(
                  testing::Field(&EngineTime::op, HasSubstr("Conv2D")),
                  testing::Field(&EngineTime::node, testing::AnyOf("conv", "relu")))));
}

}  // namespace
}  // namespace grapnel::test
