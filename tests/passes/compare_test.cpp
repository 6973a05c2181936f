#include "passes/pipelines/compare.h"

#include "core/analysis/differences.h"
#include "tests/support/errors.h"
#include "tests/support/function_model.h"
#include "tests/support/net.h"
#include "tests/support/onnx_net.h"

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

TEST(Compare, FollowsATensorWhoseNameHasPassedToAnotherNode) {
  OnnxNet net;
  net.add("y", "Tanh", {net.norm("normed", net.conv("convolved", net.input()))});
  // Each node has the name of another's tensor.
  for (int i = 0; const char* name : {"y", "convolved", "normed"})
    net.graph().mutable_node(i++)->set_name(name);
  const Model model = net.finish();
  EXPECT_THAT(sentences(model, model), IsEmpty());

  const Model result = optimized(model);
  for (const auto& pair : {std::pair(model, result), std::pair(result, model)}) {
    const Model& wanted = pair.second;
    const Model followed =
        compare(pair.first, {{"other", [&] { return wanted; }}}, {}).history.result();
    EXPECT_EQ(opsOf(followed), opsOf(wanted));
    const auto before = [](const Graph& graph) {
      return graph.producer(*graph.findByName("normed"), 0).name;
    };
    EXPECT_EQ(before(followed.graph()), before(wanted.graph()));
  }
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
