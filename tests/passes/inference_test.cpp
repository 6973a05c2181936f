// The rules that turn what exporters write into a plain inference graph.

#include "core/analysis/assumptions.h"
#include "core/analysis/summary.h"
#include "names/tensorflow.h"
#include "passes/tools/findings/findings.h"
#include "tests/support/errors.h"
#include "tests/support/numbers.h"

namespace grapnel::test {
namespace {

using Mover = std::function<std::string(Net&, const std::string&)>;

Outcome foldedThrough(const Mover& move) {
  Net net;
  net.norm("norm", move(net, net.bias("bias", net.conv("conv", net.image()))));
  net.output(net.add("relu", "Relu", {"norm"}));
  return {net, pipelineOf({"fold-batch-norm"}, "cpu")};
}

int count(const Outcome& result, const std::string& op) {
  return summarize(result.optimization.history.result()).nodesByOp[op];
}

TEST(FoldNorm, PassesWhatOnlyMovesData) {
  using Name = const std::string&;
  const auto matrix = [](Net& net, const Dims& values) {
    return net.integers("margins", values, {std::ssize(values) / 2, 2});
  };
  const auto axis = [](Net& net, Dim value) {
    return net.integers("axis", {value}, Shape::scalar());
  };
  const Mover movers[] = {
      [&](Net& net, Name x) {
        return net.add("m", "BatchToSpaceND",
                       {x, net.integers("block", {2, 1}), matrix(net, {0, 1, 0, 0})});
      },
      [&](Net& net, Name x) {
        return net.add("m", "ConcatV2", {x, net.conv("other", "x"), axis(net, -1)});
      },
      [&](Net& net, Name x) {
        return net.add("m", "ConcatV2", {x, net.conv("other", "x"), axis(net, 1)});
      },
      [&](Net& net, Name x) {
        return net.add("m", "Pad", {x, matrix(net, {0, 0, 1, 2, 0, 1, 0, 0})});
      },
      [&](Net& net, Name x) {
        return net.add("m", "Reshape", {x, net.integers("shape", {1, 12, 8, 4})});
      },
      [&](Net& net, Name x) {
        return net.add("m", "Slice",
                       {x, net.integers("from", {0, 1, 1, 0}), net.integers("size", {2, 3, 3, 4})});
      },
      [&](Net& net, Name x) {
        return net.add("m", "DepthToSpace", {x}, {{attr::block_size, std::int64_t{2}}});
      },
      [&](Net& net, Name x) {
        return net.add("m", "ResizeBilinear", {x, net.integers("size", {9, 9})});
      },
      [&](Net& net, Name x) {
        return net.add("m", "Mean", {x, net.integers("axes", {1, 2})}, {{attr::keep_dims, true}});
      },
      [&](Net& net, Name x) { return net.pool("m", "MaxPool", {x}); }};
  for (const Mover& move : movers) {
    const Outcome result = foldedThrough(move);
    EXPECT_EQ(count(result, "FusedBatchNormV3"), 0) << result.whyNotAt("norm");
    EXPECT_TRUE(computesTheSame(result)) << result["m"].op->name;
  }
}

TEST(FoldNorm, StopsWhereChannelsMix) {
  const auto reshape = [](Net& net, const std::string& x) {
    return net.add("m", "Reshape", {x, net.integers("shape", {2, 6, 4, 8})});
  };
  const auto join = [](Net& net, const std::string& x) {
    return net.add("m", "ConcatV2", {x, "x", net.integers("axis", {3}, Shape::scalar())});
  };
  EXPECT_THAT(foldedThrough(reshape).whyNotAt("norm"), HasSubstr("follows m (Reshape)"));
  EXPECT_THAT(foldedThrough(join).whyNotAt("norm"), HasSubstr("follows x (Placeholder)"));
}

Outcome foldedInHalf(double variance) {
  Net net;
  const auto vector = [&](const char* name, double value) {
    return net.constant(name, Tensor::filled(DType::Float32, {4}, value));
  };
  net.add("wide", "Cast", {net.conv("conv", net.image("x", {2, 6, 8, 4}, DType::Float16))},
          {{attr::DstT, DType::Float32}});
  net.add("norm", "FusedBatchNormV3",
          {"wide", vector("scale", 2), vector("offset", 1), vector("mean", 0.5),
           vector("variance", variance)},
          {{attr::is_training, false}});
  net.output(net.add("narrow", "Cast", {"norm"}, {{attr::DstT, DType::Float16}}));
  return {net, pipelineOf({"fold-batch-norm"}, "cpu")};
}

TEST(FoldNorm, TakesTheCastsOfMixedPrecisionAlong) {
  const Outcome result = foldedInHalf(3);
  EXPECT_EQ(count(result, "Cast") + count(result, "FusedBatchNormV3"), 0);
  EXPECT_TRUE(computesTheSame(result));
  EXPECT_THAT(foldedInHalf(1e12).whyNotAt("norm"), HasSubstr("underflow"));
}

Outcome dropout(double rate, bool byFloor) {
  Net net;
  const auto number = [&](const char* name, double value) {
    return net.constant(name, floats({}, {value}));
  };
  net.add("draw", "RandomUniform", {net.add("shape", "Shape", {net.image("x", {-1, 6, 8, 4})})},
          {{attr::dtype, DType::Float32}});
  net.add("scaled", "RealDiv", {"x", number("keep", 1 - rate)});
  const std::string mask =
      byFloor ? net.add("mask", "Floor", {net.add("sum", "AddV2", {"keep", "draw"})})
              : net.add("mask", "Cast",
                        {net.add("kept", "GreaterEqual", {"draw", number("rate", rate)})},
                        {{attr::DstT, DType::Float32}});
  net.output(net.add("dropped", "Mul", {"scaled", mask}));
  return {net, pipelineOf({"fold-constants"}, "cpu")};
}

TEST(Dropout, GoesOnlyIfItKeepsEverything) {
  for (const bool byFloor : {false, true}) {
    const Outcome idle = dropout(0, byFloor);
    EXPECT_THAT(idle.inputsOf("out"), ElementsAre("x"));
    EXPECT_FALSE(idle.has("draw"));
    EXPECT_TRUE(computesTheSame(idle));
    EXPECT_THAT(dropout(0.1, byFloor).rules(), IsEmpty());
  }
}

TEST(ArgMax, TakesATransposeIn) {
  Net net;
  net.add("moved", "Transpose", {net.image(), net.integers("order", {0, 3, 1, 2})});
  net.add("classes", "ArgMax", {"moved", net.integers("axis", {1}, Shape::scalar())});
  const Outcome result(net, {});
  EXPECT_EQ(result.inputsOf("classes")[0], "x");
  EXPECT_TRUE(computesTheSame(result));
}

TEST(SharedWeights, StandOnce) {
  Net net;
  const Tensor values = Tensor::random(DType::Float32, {16, 16}, -1, 1, 0);
  net.input("x", {2, 16});
  for (const std::string name : {"a", "b"})
    net.add(name, "MatMul", {"x", net.constant(name + "/w", values)});
  net.add("c", "Mul", {net.input("y", {256}), net.constant("c/w", values.reshaped({256}))});
  const Outcome result(net, {});
  EXPECT_THAT(result.inputsOf("b"), ElementsAre("x", "a/w"));
  EXPECT_TRUE(result.has("c/w"));
}

TEST(LayerNorm, IsNoBatchNormInTraining) {
  Net net;
  net.add("rows", "Reshape", {net.input("x", {6, 4}), net.integers("shape", {1, 6, 4, 1})});
  const std::string none = net.constant("none", floats({0}, {}));
  net.add("norm", "FusedBatchNormV3",
          {"rows", net.weights("scale", {6}), net.weights("offset", {6}), none, none},
          {{attr::data_format, "NCHW"}});
  net.add("out", "Reshape", {"norm", net.integers("back", {6, 4})});
  EXPECT_THAT(lint(net.finish(), {}), IsEmpty());
  EXPECT_EQ(count(Outcome(net, {}), "Transpose"), 0);
}

TEST(TrainingFix, RemovesTheUpdates) {
  for (const char* spelling : {"place", "decompose-batch-norm"}) {
    Net net;
    const std::string none = net.constant("none", floats({0}, {}));
    net.add("norm", "FusedBatchNormV3",
            {net.image(), net.weights("scale", {4}), net.weights("offset", {4}), none, none});
    for (const std::string port : {"1", "2"}) {
      const std::string moving = net.add("moving" + port, "VariableV2", {},
                                         {{attr::dtype, DType::Float32}, {attr::shape, Shape{4}}});
      net.add("update" + port, "AssignSub",
              {moving, net.add("step" + port, "Sub", {moving, "norm:" + port})});
    }
    net.add("out", "Identity", {"norm", "^update1", "^update2"});
    const Outcome result(runPipeline(net.finish(), pipelineOf({spelling}, "cpu")).result(),
                         {.fixes = {"training-batch-norm"}});
    EXPECT_EQ(count(result, "AssignSub"), 0) << spelling << result.whyNotAt("norm");
    EXPECT_FALSE(result["norm"].flag(attr::is_training));
    EXPECT_THAT(result.inputsOf("norm"), testing::IsSupersetOf({"moving1", "moving2"}));
  }
}

TEST(Fusion, DeclinesWhatTensorFlowRefuses) {
  Net net;
  net.add("relu", "Relu", {net.norm("norm", net.image("x", {2, 4, 4, 6}))});
  net.add("sum", "AddV2",
          {net.add("product", "MatMul", {net.input("y", {3, 4}), net.weights("w", {4, 5})}),
           net.weights("row", {1, 5})});
  net.add("biased", "AddV2", {net.conv("conv", "x"), net.weights("bias", {1, 1, 1, 6})});
  const Outcome result(net, pipelineOf({"fuse"}, "onednn"));
  EXPECT_THAT(result.whyNotAt("relu"), HasSubstr("multiple of 4"));
  EXPECT_THAT(result.whyNotAt("sum"), HasSubstr("only a vector"));
  EXPECT_TRUE(result["biased"].is(op::_FusedConv2D));
  EXPECT_TRUE(computesTheSame(result));
}

TEST(FoldConstants, LeavesWhatHasNoOneAnswer) {
  Net net;
  net.add("cast", "Cast", {net.constant("large", floats({}, {300}))}, {{attr::DstT, DType::UInt8}});
  net.add("marked", "FakeQuantWithMinMaxArgs", {"large"});
  const Outcome result(net, pipelineOf({"fold-constants"}, "cpu"));
  EXPECT_THAT(result.whyNotAt("cast"), HasSubstr("processor"));
  EXPECT_THAT(result.whyNotAt("marked"), HasSubstr("converters"));
}

TEST(Prune, TakesTheIdentitiesBeforeAWideNodeInOneStep) {
  Net net;
  net.image();
  Names copies;
  for (int i = 0; i < 100; ++i)
    copies.push_back(
        net.add(fmt::format("copy{}", i), "Identity", {i % 2 == 0 ? "x" : copies.back()}));
  net.add("sum", "AddN", copies);
  const Outcome result(net, pipelineOf({"prune"}, "cpu"));
  EXPECT_THAT(result.inputsOf("sum"), testing::Each("x"));
  EXPECT_LE(result.rules().size(), 3);
}

TEST(Assumptions, KeepLargeIntegersExact) {
  Net net;
  net.input("id", {1}, DType::Int64);
  Model model = net.finish();
  fixValue(model, "id", "9007199254740993");
  EXPECT_EQ(previewValues(*model.graph().findByName("id")->constant(), 1), "[9007199254740993]");
}

TEST(FoldConstants, FreesTheGradientOfASumOfEqualShapes) {
  Net net;
  const std::string shape = net.add("shape", "Shape", {net.image("x", {-1, 6, 8, 4})});
  net.add("axes", "BroadcastGradientArgs", {shape, shape});
  net.output(net.add("back", "Reshape",
                     {net.add("sum", "Sum", {net.add("dy", "Tanh", {"x"}), "axes"}), shape}));
  const Outcome result(net, pipelineOf({"fold-constants"}, "cpu"));
  EXPECT_THAT(result.inputsOf("out"), ElementsAre("dy"));
  EXPECT_TRUE(computesTheSame(result));
}

}  // namespace

}  // namespace grapnel::test
