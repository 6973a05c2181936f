#include "passes/tools/export.h"

#include "core/analysis/assumptions.h"
#include "core/analysis/summary.h"
#include "core/analysis/validate.h"
#include "core/formats/model_file.h"
#include "core/history/rewriter.h"
#include "core/tensorflow/dialect.h"
#include "names/tensorflow.h"
#include "passes/tools/findings/findings.h"
#include "tests/support/errors.h"
#include "tests/support/function_model.h"
#include "tests/support/numbers.h"
#include "tests/support/scratch.h"

namespace grapnel::test {
namespace {

using testing::AllOf;

std::string defectOf(const std::function<void(Net&)>& add) {
  Net net;
  net.image();
  net.integers("ints", {1, 2});
  add(net);
  const Model model = net.finish();
  const std::vector<Validator::Defect> defects = Validator(model).defects();
  return defects.empty() ? "" : defects[0].message;
}

std::string defectOf(const char* op, const Names& inputs, const Attributes& attributes = {}) {
  return defectOf([&](Net& net) { net.add("node", op, inputs, attributes); });
}

TEST(Validator, HoldsNodesAgainstTheirDeclarations) {
  EXPECT_EQ(defectOf("Relu", {"x"}), "");
  EXPECT_THAT(defectOf("Relu", {"x", "x"}), HasSubstr("has 2 inputs"));
  EXPECT_THAT(defectOf("AddV2", {"x", "ints"}), HasSubstr("takes float32 as its y"));
  EXPECT_THAT(defectOf("Tanh", {"ints"}), HasSubstr("takes only"));
  EXPECT_THAT(defectOf("AssignSub", {"x", "x"}), HasSubstr("needs a variable"));
  EXPECT_THAT(defectOf("DepthToSpace", {"x"}), HasSubstr("lacks the attribute block_size"));
  EXPECT_THAT(defectOf("DepthToSpace", {"x"}, {{attr::block_size, std::int64_t{1}}}),
              HasSubstr("at least 2"));
  EXPECT_THAT(defectOf("LeakyRelu", {"x"}, {{attr::alpha, std::int64_t{1}}}),
              HasSubstr("must be a float"));
  EXPECT_THAT(defectOf("Relu", {"x:1"}, {{attr::T, DType::Float32}}), HasSubstr("reads output 1"));
  EXPECT_THAT(defectOf("Relu", {"x"}, {{attr::_class, Names{"loc:@gone"}}}), HasSubstr("gone"));
  EXPECT_THAT(defectOf([](Net& net) { net.add("two words", "Relu", {"x"}); }),
              HasSubstr("character"));
}

TEST(Validator, HoldsShapesAgainstTheShapeFunctions) {
  EXPECT_THAT(defectOf("MatMul", {"x", "x"}), HasSubstr("node"));
  EXPECT_THAT(defectOf("Transpose", {"x", "ints"}), HasSubstr("as many dimensions"));
  EXPECT_THAT(defectOf("Squeeze", {"x"}, {{attr::squeeze_dims, Dims{0}}}), HasSubstr("the size 1"));
  EXPECT_THAT(
      defectOf([](Net& net) { net.add("flat", "Reshape", {"x", net.integers("shape", {5, -1})}); }),
      HasSubstr("does not fit"));
  EXPECT_THAT(defectOf([](Net& net) {
                net.conv("conv", net.image("tiny", {1, 1, 1, 4}), {{attr::padding, "VALID"}});
              }),
              HasSubstr("window"));
}

TEST(Export, RefusesADefectThatAStepMade) {
  Net net;
  net.output(net.add("relu", "Relu", {net.image()}));
  History history(net.finish());
  Rewriter rewriter(history, 0);
  rewriter.edit(1).op = &tensorflowOp(op::LogicalNot);
  rewriter.commit({"test", "test", "rule", 0, history.result().graph().find(1), "Because."});
  const Scratch folder;
  EXPECT_THAT(errorFrom([&] { exportModel(history, 1, {}, folder.path("out.pb")); }),
              AllOf(HasSubstr("relu takes bool"), HasSubstr("--skip rule@relu")));
  EXPECT_FALSE(folder.has("out.pb"));
  EXPECT_THAT(exportModel(history, 0, {}, folder.path("out.pb")), IsEmpty());
}

TEST(Export, WarnsOfADefectThatTheFileHad) {
  Net net;
  net.output(net.add("update", "AssignSub", {net.weights("frozen", {4}), net.input("x", {4})}));
  EXPECT_EQ(lint(net.finish(), {})[0].kind->code, "invalid-graph");
  const History history = runPipeline(net.finish(), {});
  EXPECT_THAT(exportModel(history, history.size(), {}, Scratch().path("out.pb")),
              ElementsAre(HasSubstr("invalid-graph")));
}

TEST(Export, NamesTheTargetThatOtherConvertersRead) {
  Net net;
  net.output(net.bias("bias", net.conv("conv", net.image())));
  const auto notesFor = [&](const char* target) {
    const Pipeline pipeline{.target = Target::parse(target)};
    const History history = runPipeline(net.finish(), pipeline);
    return exportModel(history, history.size(), pipeline, Scratch().path("out.pb"));
  };
  EXPECT_THAT(notesFor("cpu"),
              ElementsAre(AllOf(HasSubstr("_FusedConv2D"), HasSubstr("--target portable"))));
  EXPECT_THAT(notesFor("portable"), IsEmpty());
}

TEST(Export, FollowsANewBatchSizeOrSaysWhereItCannot) {
  Net net;
  net.add("relu", "Relu", {net.image("x", {1, 2, 2, 3})},
          {{attr::_output_shapes, std::vector<Shape>{{1, 2, 2, 3}}}});
  net.add("rows", "Reshape", {"relu", net.integers("rows/shape", {4, 3})});
  net.output(net.add("flat", "Reshape", {"rows", net.integers("flat/shape", {1, -1})}));
  const Scratch folder;
  writeModel(net.finish(), folder.path("in.pb"));
  const auto resized = [&](const Shape& shape) {
    Model model = readModel(folder.path("in.pb"));
    setInputShape(model, "x", shape);
    exportModel(History(model), 0, {}, folder.path("out.pb"));
    return withMinusOne(readModel(folder.path("out.pb")).graph().findByName("out")->output().shape);
  };
  EXPECT_THAT(resized({5, 2, 2, 3}), ElementsAre(5, 12));
  EXPECT_THAT(resized({-1, 2, 2, 3}), ElementsAre(-1, 12));
  EXPECT_THAT(errorFrom([&] { resized({1, 3, 3, 3}); }),
              AllOf(HasSubstr("rows"), HasSubstr("--input-shape")));
}

TEST(Totals, CountAFunctionOnceForEachCall) {
  const auto nodesWith = [](const std::string& calls) {
    return History(parseModel(textWithFunction(calls))).totalsAt(0).nodes;
  };
  EXPECT_EQ(nodesWith(""), 1);
  EXPECT_EQ(nodesWith(textCall("first", "image") + textCall("second", "first")), 3 + 2 * 5);
}

TEST(Totals, MarkOpenSizes) {
  Net net;
  net.add("moved", "Transpose", {net.input("x", {-1, 250}), net.integers("order", {1, 0})});
  EXPECT_EQ(History(net.finish()).totalsAt(0).describeTransposed(), "≥ 1 kB");
}

}  // namespace

}  // namespace grapnel::test
