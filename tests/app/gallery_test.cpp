#include "app/gallery/gallery.h"

#include "core/analysis/summary.h"
#include "passes/pipelines/registry.h"
#include "tests/support/errors.h"
#include "tests/support/numbers.h"

namespace grapnel::test {

namespace {

TEST(Gallery, ShowsEachRuleAndATwinThatDeclinesWithAReason) {
  std::set<std::string_view> shown;
  for (const Example& example : gallery()) {
    if (example.rule.empty() || example.declines) continue;
    const Outcome fires(example.build(), example.pipeline);
    const Outcome twin(findExample(example.name + std::string(kTwinSuffix)).build(),
                       example.pipeline);
    EXPECT_GT(std::ranges::count(fires.rules(), example.rule),
              std::ranges::count(twin.rules(), example.rule))
        << example.name;
    EXPECT_FALSE(twin.optimization.history.skipped().empty()) << example.name;
    shown.insert(example.rule);
  }
  for (const char* pass : {"layout", "fuse"})
    for (const Rule& rule : findPass(pass).rules)
      EXPECT_TRUE(shown.contains(rule.name)) << rule.name;
}

TEST(Gallery, HasSmallNetworksThatTheirPassesLeaveTheSame) {
  for (const char* name : {"residual", "spelled-norms", "converted", "onnx"}) {
    const Outcome result(findExample(name).build(), findExample(name).pipeline);
    EXPECT_GT(result.optimization.history.size(), 0) << name;
    EXPECT_TRUE(computesTheSame(result)) << name;
  }
}

TEST(Gallery, HasAResNet50TrainingStep) {
  const Summary summary = summarize(findExample("resnet50-training").build().graph());
  for (const char* op :
       {"Conv2D", "Conv2DBackpropFilter", "FusedBatchNormV3", "FusedBatchNormGradV3"})
    EXPECT_EQ(summary.nodesByOp.at(op), 53) << op;
  EXPECT_NEAR(summary.parameters, 25.6e6, 0.1e6);
}

}  // namespace

}  // namespace grapnel::test
