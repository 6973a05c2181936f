#include "passes/tools/findings/findings.h"

#include "names/tensorflow.h"
#include "tests/support/errors.h"
#include "tests/support/numbers.h"

namespace grapnel::test {

namespace {

Names codesOf(const Model& model, const char* target = "cpu") {
  Names codes;
  const std::vector<Finding> findings = lint(model, Target::parse(target));
  for (const FindingGroup& group : groupByKind(findings)) codes.emplace_back(group.kind->code);
  return codes;
}

// The fix leaves nothing to find.
void expectFoundAndFixed(const Net& net, const std::string& code) {
  EXPECT_THAT(codesOf(net.finish()), ElementsAre(code));
  const Outcome fixed(net, {.passes = Names(), .fixes = {code}});
  EXPECT_THAT(codesOf(fixed.optimization.history.result()), IsEmpty());
  EXPECT_EQ(static_cast<bool>(computesTheSame(fixed)), !findingKind(code).fixChangesNumbers)
      << code;
}

TEST(Findings, ALayoutOrADeviceThatTheTargetLacks) {
  Net planar(Layout::ChannelsFirst);
  planar.output(planar.conv("conv", planar.image()));
  expectFoundAndFixed(planar, "unsupported-layout");
  EXPECT_THAT(codesOf(planar.finish(), "onednn"), IsEmpty());

  Net pinned;
  pinned.placeOn("/device:GPU:0");
  pinned.output(pinned.image());
  expectFoundAndFixed(pinned, "wrong-device");
  EXPECT_THAT(codesOf(pinned.finish(), "gpu"), IsEmpty());
}

TEST(Findings, DataThatIsReadInTheOtherLayout) {
  Net net;
  net.output(net.add("bias", "BiasAdd",
                     {net.conv("conv", net.image("x", {2, 4, 4, 4})), net.weights("vector", {4})},
                     {{attr::data_format, "NCHW"}}));
  EXPECT_THAT(codesOf(net.finish()), ElementsAre("layout-mismatch"));
  const Outcome fixed(net, {.passes = Names(), .fixes = {"layout-mismatch"}});
  EXPECT_THAT(codesOf(fixed.optimization.history.result()),
              testing::Not(testing::Contains("layout-mismatch")));
}

TEST(Findings, ABatchNormInTrainingModeUnlessTheGraphTrains) {
  Net net;
  net.output(net.norm("norm", net.image(), true));
  expectFoundAndFixed(net, "training-batch-norm");
  net.normGradient("gradient", "x", "x", "norm");
  EXPECT_THAT(codesOf(net.finish()), IsEmpty());
}

TEST(Findings, NeedlessWorkWithItsCost) {
  Net foldable;
  foldable.output(foldable.norm("norm", foldable.conv("conv", foldable.image())));
  expectFoundAndFixed(foldable, "foldable-batch-norm");

  Net net;
  const std::string swap = net.integers("swap", {1, 0});
  net.output(net.add(
      "back", "Transpose",
      {net.add("relu", "Relu", {net.add("forth", "Transpose", {net.input("x", {5, 10}), swap})}),
       swap}));
  expectFoundAndFixed(net, "redundant-transpose");
  EXPECT_EQ(groupByKind(lint(net.finish(), {}))[0].bytes, 400);
}

TEST(Findings, AreNotRaisedByWhatOldOrStrippedFilesLookLike) {
  Net net;
  net.norm("norm", net.image(), true);
  const std::vector<Shape> stored{{2, 6, 8, 4}, {4}, {4}, {4}, {4}};
  net.add("gradient", "FusedBatchNormGrad", {"x", "x", "norm/scale", "norm:3", "norm:4"},
          {{attr::_output_shapes, stored}});
  EXPECT_THAT(codesOf(net.finish()), IsEmpty());
  EXPECT_THAT(
      codesOf(parseModel(textNode("node", "norm", "FusedBatchNorm", {"x", "a", "b", "c", "d"}))),
      ElementsAre("missing-input"));
}

TEST(Findings, WhatNoPassCanMend) {
  Net net;
  net.add("sum", "AddV2", {net.input("a", {3}), net.input("b", {4})});
  EXPECT_THAT(codesOf(net.finish()), ElementsAre("shape-conflict"));
  EXPECT_THAT(codesOf(parseModel(textNode("node", "odd", "Frobnicate", {"absent"}))),
              ElementsAre("missing-input", "unknown-op"));
  EXPECT_THAT(errorFrom([&] { Outcome(net, {.fixes = {"shape-conflict"}}); }),
              HasSubstr("no safe fix"));
}

}  // namespace

}  // namespace grapnel::test
