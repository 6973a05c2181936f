#include "passes/pipelines/compare.h"

#include "core/analysis/differences.h"
#include "tests/support/errors.h"
#include "tests/support/function_model.h"
#include "tests/support/net.h"

namespace grapnel::test {

namespace {

Model block(const std::string& scope, const char* activation = "Relu",
            const std::string& device = "") {
  Net net;
  net.placeOn(device);
  net.output(net.add(scope + "/last", activation,
                     {net.norm(scope + "/norm", net.conv(scope + "/conv", net.image()))}));
  return net.finish();
}

Names sentences(const Model& first, const Model& second, const CompareOptions& options = {}) {
  Names all;
  for (const Optimization result = compare(first, {{"other", [&] { return second; }}}, options);
       const Step& step : result.history.steps())
    all.push_back(step.why);
  return all;
}

TEST(Compare, TakesARenamedScopeForARename) {
  EXPECT_THAT(sentences(block("a"), block("a")), IsEmpty());
  EXPECT_THAT(sentences(block("old"), block("new")), ElementsAre("old/ becomes new/ in 8 names."));
  EXPECT_THAT(sentences(block("a"), block("a", "Tanh")),
              ElementsAre("0 nodes added, 0 removed and 1 changed."));
}

TEST(Compare, CanOverlookDevices) {
  EXPECT_THAT(sentences(block("a"), block("a", "Relu", "/gpu:0")),
              ElementsAre(HasSubstr("10 changed")));
  EXPECT_THAT(sentences(block("a"), block("a", "Relu", "/gpu:0"), {.ignoresDevices = true}),
              IsEmpty());
}

TEST(Compare, FollowsFunctionsThatOnlyOneSideHas) {
  const Model calling = parseModel(textWithFunction(textCall("call", "image")));
  EXPECT_EQ(sentences(block("a"), calling).back(), "5 nodes added, 0 removed and 0 changed.");
  EXPECT_EQ(sentences(calling, block("a")).back(), "0 nodes added, 5 removed and 0 changed.");
}

TEST(Compare, SaysByHowMuchAWeightChanged) {
  const auto holding = [](double value) {
    Net net;
    net.constant("weight", Tensor::filled(DType::Float32, {100}, value));
    return net.finish().graph();
  };
  const Graph before = holding(1);
  const Graph after = holding(1.25);
  EXPECT_THAT(differences(before, before[0], after, after[0]),
              ElementsAre(testing::Field(&Difference::after, HasSubstr("0.25"))));
}

}  // namespace

}  // namespace grapnel::test
