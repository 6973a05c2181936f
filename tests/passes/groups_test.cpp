#include <gmock/gmock.h>

#include "core/analysis/summary.h"
#include "core/formats/model_file.h"
#include "names/tensorflow.h"
#include "passes/tools/findings/findings.h"
#include "tests/support/errors.h"
#include "tests/support/numbers.h"
#include "tests/support/onnx_net.h"

namespace grapnel::test {
namespace {

constexpr Dim kGroups = 4;

struct Form {
  // Of each group.
  Dim channels = 1;
  bool slices = false;
  Dims strides{1, 2, 2, 1};
  Layout layout = Layout::ChannelsLast;
  // The parts in the order in which they are put together.
  Dims order{0, 1, 2, 3};
};

Net splitInTensorFlow(const Form& form) {
  Net net(form.layout);
  net.image("x", {-1, 6, 6, kGroups * form.channels});
  net.integers("axis", {channelAxis(form.layout, 4)}, Shape::scalar());
  net.add("parts", "Split", {"axis", "x"}, {{attr::num_split, kGroups}});
  net.add("filters", "Split",
          {net.integers("last", {3}, Shape::scalar()),
           net.weights("filter", {3, 3, form.channels, 2 * kGroups})},
          {{attr::num_split, kGroups}});
  Names results;
  for (const Dim group : form.order) {
    const std::string name = fmt::format("conv{}", group);
    const std::string part =
        form.slices
            ? net.add(
                  name + "/slice", "Slice",
                  {"x",
                   net.integers(name + "/begin", net.arranged({0, 0, 0, group * form.channels})),
                   net.integers(name + "/size", net.arranged({-1, -1, -1, form.channels}))})
            : fmt::format("parts:{}", group);
    net.add(name, "Conv2D", {part, fmt::format("filters:{}", group)},
            {{attr::strides, net.arranged(form.strides)}, {attr::padding, "SAME"}, net.format()});
    results.push_back(net.bias(name + "/biased", name));
  }
  results.emplace_back("axis");
  net.add("y", "ConcatV2", results);
  return net;
}

OnnxNet splitInOnnx(Dim channels, const char* op = "Conv", Dim lastStride = 1) {
  OnnxNet net;
  net.add("p0 p1 p2 p3", "Split",
          {net.input("x", {"2", std::to_string(kGroups * channels), "5", "5"})},
          {{attr::axis, Dim{1}}});
  Names results;
  for (Dim group = 0; group < kGroups; ++group)
    results.push_back(net.add(fmt::format("conv{}", group), op,
                              {fmt::format("p{}", group), net.weights({channels, channels, 1, 1}),
                               net.weights({channels})},
                              {{attr::dilations, Dims{1, group == kGroups - 1 ? lastStride : 1}}}));
  net.add("y", "Concat", results, {{attr::axis, Dim{1}}});
  return net;
}

// The convolutions that are left, once the numbers are seen to be the same.
Names convolutionsAfter(const Model& model) {
  const Outcome outcome(model, {.passes = Names{"join-groups", "prune"}, .keep = {"y"}});
  EXPECT_TRUE(computesTheSame(outcome));
  Names ops;
  for (const Node* node : outcome.optimization.history.result().graph().nodes())
    if (node->op->category == Category::Convolution) ops.push_back(node->op->name);
  return ops;
}

TEST(JoinGroups, MakesOneDepthwiseOrGroupedConvolutionInTensorFlow) {
  for (const Form& form : {Form(), Form{.slices = true}, Form{.layout = Layout::ChannelsFirst}})
    EXPECT_THAT(convolutionsAfter(splitInTensorFlow(form).finish()),
                ElementsAre("DepthwiseConv2dNative"));
  for (const Form& form :
       {Form{.channels = 3}, Form{.channels = 2, .slices = true}, Form{.strides = {1, 1, 2, 1}}})
    EXPECT_THAT(convolutionsAfter(splitInTensorFlow(form).finish()), ElementsAre("Conv2D"));
}

TEST(JoinGroups, SetsTheGroupsInOnnx) {
  for (const char* op : {"Conv", "ConvTranspose"})
    for (const Dim channels : {1, 3})
      EXPECT_EQ(opsOf(optimized(splitInOnnx(channels, op).finish())), op);
}

TEST(JoinGroups, MakesOneDepthwiseOrGroupedConvolutionInTfLite) {
  for (const auto& [channels, op] : {std::pair{1, "DEPTHWISE_CONV_2D"}, {3, "CONV_2D"}}) {
    const Pipeline converting{
        .target = Target::parse("tflite"), .skip = {"join-groups"}, .freeBorders = true};
    const Scratch folder;
    writeModel(runPipeline(splitInOnnx(channels).finish(), converting).result(),
               folder.path("split.tflite"));
    const Model model = readModel(folder.path("split.tflite"));
    EXPECT_EQ(summarize(model.graph()).nodesByOp["CONV_2D"], kGroups);
    EXPECT_THAT(convolutionsAfter(model), ElementsAre(op));
  }
}

TEST(JoinGroups, LeavesWhatIsNoGroupedConvolution) {
  for (const bool slices : {false, true})
    EXPECT_EQ(
        convolutionsAfter(splitInTensorFlow({.slices = slices, .order = {0, 2, 1, 3}}).finish())
            .size(),
        kGroups);
  EXPECT_EQ(convolutionsAfter(splitInOnnx(2, "Conv", 2).finish()).size(), kGroups);
}

TEST(JoinGroups, IsAFindingThatSaysWhatBlocksIt) {
  const auto findingIn = [](const Model& model) {
    std::vector<Finding> findings = lint(model, {});
    std::erase_if(findings,
                  [](const Finding& finding) { return finding.kind->code != "split-convolution"; });
    return findings.at(0);
  };
  Net net = splitInTensorFlow({});
  EXPECT_EQ(findingIn(net.finish()).message,
            "y puts together 4 convolutions that one could replace.");
  EXPECT_TRUE(findingIn(net.finish()).fixable);
  net.output("conv2");
  EXPECT_THAT(findingIn(net.finish()).message, HasSubstr("conv2 is also read by out"));
  EXPECT_FALSE(findingIn(net.finish()).fixable);
}

}  // namespace
}  // namespace grapnel::test
