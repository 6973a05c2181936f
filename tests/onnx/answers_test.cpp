#include <gmock/gmock.h>

#include "core/analysis/summary.h"
#include "core/formats/model_file.h"
#include "core/graph/tensor_name.h"
#include "core/onnx/ops/ops.h"
#include "core/ops/queries.h"
#include "core/runtime/executor.h"
#include "names/onnx.h"
#include "tests/support/data.h"
#include "tests/support/errors.h"
#include "tests/support/onnx_net.h"

namespace grapnel::test {

namespace {

TEST(OnnxAnswers, KernelsAndShapeRulesGiveWhatOnnxRuntimeDid) {
  std::set<std::string> covered;
  for (const char* file : {"answers11.onnx", "answers21.onnx"}) {
    const Model model = readModel(dataFile(file));
    const Graph& graph = model.graph();
    const NameIndex names(graph);
    for (const Port output : modelOutputs(model)) {
      const std::string name = graph.nameOf(output);
      const Tensor expected = graph[names.get(name + "/expected").node].constant()->dense();
      const Tensor got = Program(model, {}, {output}).run()[0];
      EXPECT_EQ(got.dtype(), expected.dtype()) << name;
      EXPECT_LE(relativeError(got, expected), 2e-5) << name;
      // Only the data tells how many elements are not zero.
      const bool counts = graph.nameOf(output).starts_with("NonZero");
      EXPECT_EQ(
          toString(graph.typeOf(output).shape),
          toString(counts ? Shape(expected.dims()).with(1, kUnknown) : Shape(expected.dims())))
          << name;
    }
    for (const auto& [op, count] : summarize(graph).nodesByOp) covered.insert(op);
  }
  std::vector<std::string_view> others = onnx::opsInTable();
  std::ranges::sort(others);
  std::erase_if(others, [&](std::string_view op) {
    const Op& latest = onnx::findOp("", op, onnx::kLatestOpset);
    // tests/conformance/every_op.py has a case of each op that converts.
    return covered.contains(std::string(op)) || !latest.kernel || converts(latest);
  });
  EXPECT_THAT(others, testing::IsEmpty());
}

TEST(OnnxAnswers, AnOpWithNoKernelIsRefusedByName) {
  OnnxNet net;
  net.add("y", "Det", {net.weights({2, 2})});
  const Model model = net.finish();
  EXPECT_THAT(errorFrom([&] { Program(model, {}, modelOutputs(model)); }),
              HasSubstr("no kernel for Det"));
}

TEST(OnnxAnswers, TooFewRepeatsAreAnError) {
  OnnxNet net;
  net.add("y", "Tile", {net.weights({2, 2}), net.integers({3})});
  const Model model = net.finish();
  EXPECT_THAT(errorFrom([&] { Program(model, {}, modelOutputs(model)).run(); }),
              HasSubstr("do not fit the shape 2×2"));
}

std::string shapeOfOutput(const OnnxNet& net) {
  const Model model = net.finish();
  return toString(model.graph().typeOf(modelOutputs(model)[0]).presumed().shape);
}

TEST(OnnxShapes, NamesFollowTheDataThroughLayersAndShapeArithmetic) {
  OnnxNet net;
  net.conv("c", net.input("x", {"batch", "4", "H", "W"}), {{onnx::attr::pads, Dims{1, 1, 1, 1}}});
  EXPECT_EQ(shapeOfOutput(net), "batch×4×H×W");
  net.add("sizes", "Gather", {net.add("shape", "Shape", {"c"}), net.integers({3, 0, 2})});
  net.add("y", "Reshape",
          {"c", net.add("target", "Concat", {"sizes", net.integers({-1})},
                        {{onnx::attr::axis, Dim{0}}})});
  EXPECT_EQ(shapeOfOutput(net), "W×batch×H×4");
}

TEST(OnnxShapes, SizesThatAreOnlyNamedAlikeAreNotTakenToBeEqual) {
  for (const char* name : {"?", "size"}) {
    OnnxNet net;
    net.transpose("t", net.input("x", {name, name}), {1, 0});
    net.add("y", "Reshape", {"x", net.add("shape", "Shape", {"t"})});
    EXPECT_THAT(opsOf(optimized(net.finish())), HasSubstr("Reshape")) << name;
  }
}

}  // namespace

}  // namespace grapnel::test
