#include "core/verify/verify.h"

#include <gmock/gmock.h>

#include "core/analysis/summary.h"
#include "core/verify/time_limit.h"
#include "names/onnx.h"
#include "tests/support/errors.h"
#include "tests/support/onnx_net.h"

namespace grapnel::test {
namespace {

// Holds what `build` makes with a flag against what it makes without.
Verification betweenNets(const std::function<void(OnnxNet&, bool)>& build) {
  OnnxNet first(18);
  OnnxNet second(18);
  build(first, false);
  build(second, true);
  return verify(first.finish(), second.finish(), {"y"}, {});
}

// With an op that has no kernel, only the regions can tell.
void finishWith(OnnxNet& net, bool runs, const std::string& last) {
  net.add("y", runs ? "Neg" : "BitwiseNot", {last});
}

TEST(VerifySizes, FindsWhatIsWrongOnlyAtZero) {
  for (const bool runs : {true, false}) {
    const Verification result = betweenNets([&](OnnxNet& net, bool other) {
      net.input("x", {"B", "P", "4"});
      finishWith(net, runs,
                 net.add("r", "Reshape", {"x", net.integers({other ? -1 : 0, 0, 2, 2})}));
    });
    EXPECT_EQ(result.outcome(), Agreement::Different);
    EXPECT_THAT(result.summary(), HasSubstr("at the sizes 2×0×4 for x"));
  }
}

TEST(VerifySizes, FindsWhatIsWrongOnlyWhereSizesDiffer) {
  for (const bool runs : {true, false}) {
    const auto cut = [&](OnnxNet& net, bool other) {
      net.add("n", "Shape", {net.input("a", {"L", "2"})}, {{onnx::attr::end, Dim{1}}});
      net.input("b", {"L", "2"});
      finishWith(net, runs,
                 other ? net.add("s", "Identity", {"b"})
                       : net.add("s", "Slice", {"b", net.integers({0}), "n"}));
    };
    EXPECT_EQ(betweenNets(cut).outcome(), Agreement::Different);
    const auto square = [&](OnnxNet& net, bool other) {
      net.add("s", "Shape", {net.input("x", {"1", "H", "W"})});
      net.add("size", "Gather", {"s", net.integers({other ? 1 : 2})});
      finishWith(net, runs,
                 net.add("scaled", "Mul",
                         {"x", net.add("f", "Cast", {"size"}, {{onnx::attr::to, Dim{1}}})}));
    };
    EXPECT_EQ(betweenNets(square).outcome(), Agreement::Different);
  }
}

TEST(VerifySizes, MakesUpSizesThatFitEachOther) {
  const Verification result = betweenNets([](OnnxNet& net, bool other) {
    net.add("keys", "Concat",
            {net.input("past", {"B", "P", "F"}), net.input("new", {"B", "L", "F"})},
            {{onnx::attr::axis, Dim{1}}});
    net.add("scores", "MatMul", {"keys", net.weights({80, 1})});
    net.input("mask", {"B", "T", "1"});
    net.add("y", "Add", other ? Names{"mask", "scores"} : Names{"scores", "mask"});
  });
  EXPECT_EQ(result.outcome(), Agreement::Same);
  EXPECT_EQ(result.coverage.outputsRun, 1);
  EXPECT_EQ(result.coverage.madeUp.at("past"), (Dims{2, 64, 80}));
  EXPECT_EQ(result.coverage.madeUp.at("mask"), (Dims{2, 128, 1}));
}

TEST(VerifyNames, AReusedOneIsNoFault) {
  const auto scaledAcrossARelu = [](double undone, double weight) {
    return betweenNets([&](OnnxNet& net, bool other) {
      const auto filled = [&](double value) {
        return net.constant(Tensor::filled(DType::Float32, {4, 4}, value));
      };
      net.add("first", "MatMul", {net.input("x", {"8", "4"}), filled(other ? 4 : 1)});
      net.add("second", "MatMul",
              {net.add("relu", "Relu", {"first"}), filled((other ? undone : 1) * weight)});
      net.add("y", "Add", {"second", "x"});
    });
  };
  EXPECT_EQ(scaledAcrossARelu(0.25, 1).outcome(), Agreement::Same);
  EXPECT_EQ(scaledAcrossARelu(0.5, 1).outcome(), Agreement::Different);
  // The sum hides this from the output.
  EXPECT_EQ(scaledAcrossARelu(0.5, 1e-7).outcome(), Agreement::Different);
}

TEST(VerifyNames, ARelusThatAQuantizerPassedOnIsNotListedAsAFault) {
  const auto quantized = [](bool dropsRelu) {
    OnnxNet net;
    const std::string step = net.constant(Tensor::filled(DType::Float32, {}, 0.01));
    net.add(dropsRelu ? "relu" : "sum", "Add", {net.input("x", {"8", "8"}), "x"});
    if (!dropsRelu) net.add("relu", "Relu", {"sum"});
    net.add("y", "DequantizeLinear", {net.add("q", "QuantizeLinear", {"relu", step}), step});
    return net.finish();
  };
  const Verification result = verify(quantized(false), quantized(true), {"y"}, {.byTensor = true});
  EXPECT_EQ(result.outcome(), Agreement::Same);
  EXPECT_EQ(result.tensors.at(0).name, "relu");
  EXPECT_EQ(result.tensors[0].outcome, Agreement::Unchecked);
}

TEST(VerifyStandIns, ServeForOpsWithoutAKernel) {
  const auto bitwise = [](const char* op, bool transposesFirst) {
    OnnxNet net(18);
    const std::string x = net.input("x", {"2", "3", "3"}, DType::Int32);
    if (transposesFirst) net.add("y", op, {net.transpose("t", x, {0, 2, 1}), "t"});
    if (!transposesFirst) net.transpose("y", net.add("early", op, {x, x}), {0, 2, 1});
    return net.finish();
  };
  const Model source = bitwise("BitwiseAnd", true);
  EXPECT_EQ(verify(source, bitwise("BitwiseAnd", false), {"y"}, {}).outcome(), Agreement::Same);
  EXPECT_EQ(verify(source, bitwise("BitwiseXor", false), {"y"}, {}).outcome(),
            Agreement::Unchecked);

  OnnxNet twins(18);
  twins.input("x", {"5", "2", "2"});
  twins.add(
      "y", "Mul",
      {twins.add("a", "BitwiseNot", {"x"}),
       twins.add("b", "BitwiseNot", {twins.add("same", "Mul", {"x", twins.weights({}, 1, 1)})})});
  const History history = runPipeline(twins.finish(), {});
  EXPECT_EQ(opsOf(history.result()), "BitwiseNot Mul");
  EXPECT_EQ(verify(history, history.size(), {"y"}, {}).outcome(), Agreement::Same);
}

TEST(VerifyStandIns, NeverAgreeByChance) {
  for (std::uint32_t seed = 0; seed < 16; ++seed) {
    const auto combining = [](const char* op) {
      OnnxNet net(18);
      net.add("y", "Neg", {net.add("bits", op, {net.input("x", {"1"}, DType::Int32), "x"})});
      return net.finish();
    };
    EXPECT_EQ(
        verify(combining("BitwiseOr"), combining("BitwiseXor"), {"y"}, {.seed = seed}).outcome(),
        Agreement::Unchecked)
        << seed;
  }
}

TEST(VerifySizes, FollowsACountThatOnlyTheDataTells) {
  OnnxNet net(18);
  net.add("mask", "Greater", {net.input("x", {"N"}), net.weights({}, 0, 0)});
  const auto places = [&](const std::string& name, const std::string& mask) {
    return net.transpose(name, net.add(name + "/all", "NonZero", {mask}), {1, 0});
  };
  net.add("taken", "GatherND", {"x", places("first", "mask")});
  places("second", net.add("same", "Expand", {"mask", net.add("sizes", "Shape", {"x"})}));
  net.add("y", "BitwiseNot",
          {net.add("put", "ScatterND", {"x", "second", net.add("sine", "Sinh", {"taken"})})});
  const History history = runPipeline(net.finish(), {});
  EXPECT_EQ(summarize(history.result().graph()).nodesByOp.at("NonZero"), 1);
  EXPECT_EQ(verify(history, history.size(), {"y"}, {}).outcome(), Agreement::Same);
}

TEST(VerifyTimeLimit, StopsWorkThatNeverEndsButNotTheCaller) {
  const auto endless = [](const Progress& progress) -> int {
    while (true) progress.check();
  };
  EXPECT_EQ(within(Seconds(0.01), {}, endless), std::nullopt);
  EXPECT_EQ(within(Seconds(1000), {}, [](const Progress&) { return 3; }), 3);
  const std::stop_source caller;
  caller.request_stop();
  EXPECT_THROW(within(Seconds(1000), {caller.get_token()}, endless), Cancelled);
}

}  // namespace
}  // namespace grapnel::test
