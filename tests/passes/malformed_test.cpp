#include <gmock/gmock.h>

#include <random>

#include "core/analysis/model_inference.h"
#include "core/analysis/norms.h"
#include "core/analysis/summary.h"
#include "core/formats/model_file.h"
#include "names/tensorflow.h"
#include "passes/tools/findings/findings.h"
#include "passes/tools/pinned_transposes.h"
#include "tests/support/data.h"
#include "tests/support/net.h"

namespace grapnel::test {
namespace {

TEST(MissingAttributes, AreNamedAndAreNeverZero) {
  Node node{.name = "pool",
            .op = &tensorflowOp(op::MaxPool),
            .attributes = {{attr::ksize, "3"}, {attr::strides, Dims()}}};
  EXPECT_THAT([&] { node.text(attr::padding); }, testing::ThrowsMessage<MissingAttribute>(
                                                     "pool (MaxPool) lacks the attribute padding"));
  EXPECT_THAT([&] { node.integers(attr::ksize); },
              testing::ThrowsMessage<MissingAttribute>(
                  testing::HasSubstr("wrong type for its attribute ksize")));
  EXPECT_EQ(node.text(attr::data_format), "NHWC");
  EXPECT_EQ(node.integerOr(attr::axis, 7), 7);
  EXPECT_THAT(node.attribute<std::vector<Shape>>(attr::strides), testing::IsEmpty());
}

TEST(MissingAttributes, MakeARuleDecline) {
  Net net;
  const std::string convolved = net.conv("conv", net.image());
  net.output(
      net.add("leaky", op::LeakyRelu, {net.bias("bias", convolved)}, {{attr::alpha, "steep"}}));
  const Outcome result(net, pipelineOf({"fuse"}, "cpu"));
  EXPECT_EQ(result["leaky"].op->name, "LeakyRelu");
  EXPECT_THAT(result.whyNotAt("leaky"), testing::HasSubstr("wrong type for its attribute alpha"));
}

// Some of the declared attributes are lost, and some get a value of no type that is understood.
Model withDamagedAttributes(Model model, unsigned seed) {
  std::mt19937 random(seed);
  for (Function& function : model.functions)
    for (const NodeId id : function.graph.idsWhere(
             [](const Node& node) { return node.isOperation() && !node.constant(); }))
      function.graph.change(id, [&](Node& node) {
        for (const AttributeDeclaration& declared : node.op->signature.attributes) {
          if (random() % 6 == 0) node.attributes.erase(declared.name);
          if (random() % 6 == 0) node.attributes.set(declared.name, std::monostate());
        }
      });
  return model;
}

TEST(MissingAttributes, StopNeitherInferenceNorFindingsNorPasses) {
  for (const char* file : {"answers.pb", "answers11.onnx", "answers21.onnx", "saved_model",
                           "tflite/classifier.tflite", "tflite/transposed.tflite"}) {
    const Model whole = readModel(dataFile(file));
    for (unsigned seed = 0; seed < 2; ++seed) {
      Model model = withDamagedAttributes(whole, seed);
      const auto use = [&] {
        inferModel(model);
        summarize(model);
        for (const Node* node : model.graph().nodes()) {
          node->reader().remark(*node);
          normAt(model.graph(), *node);
        }
        lint(model, {});
        pinnedTransposes(runPipeline(model, {}), {}, {});
      };
      EXPECT_NO_THROW(use()) << file << " " << seed;
    }
  }
}

}  // namespace
}  // namespace grapnel::test
