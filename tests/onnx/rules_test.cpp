#include <gmock/gmock.h>

#include "core/analysis/summary.h"
#include "core/formats/model_file.h"
#include "core/verify/verify.h"
#include "names/onnx.h"
#include "passes/tools/findings/findings.h"
#include "tests/support/errors.h"
#include "tests/support/onnx_net.h"

namespace grapnel::test {

namespace {

Dims toFirst() { return {0, 3, 1, 2}; }
Dims toLast() { return {0, 2, 3, 1}; }

// The ops that the recommended pipeline leaves.
std::string left(const OnnxNet& net) {
  const Model model = net.finish();
  const Model result = optimized(model);
  const Verification verdict = verify(model, result, keptOutputs(model, {}), {});
  EXPECT_EQ(verdict.outcome(), Agreement::Same) << verdict.summary();
  return opsOf(result);
}

std::string whyNot(const OnnxNet& net, const std::string& node) {
  return Outcome(net.finish(), {}).whyNotAt(node);
}

TEST(OnnxRules, BatchNormFoldsIntoEachKindOfLayer) {
  OnnxNet conv;
  conv.norm("y",
            conv.add("c", "Conv", {conv.input(), conv.weights({4, 2, 3, 3}), conv.weights({4})},
                     {{onnx::attr::group, Dim{2}}}));
  EXPECT_EQ(left(conv), "Conv");
  OnnxNet transposed;
  transposed.norm("y", transposed.add("c", "ConvTranspose",
                                      {transposed.input(), transposed.weights({4, 2, 2, 2})},
                                      {{onnx::attr::group, Dim{2}}}));
  EXPECT_EQ(left(transposed), "ConvTranspose");
  OnnxNet gemm;
  gemm.norm("y", gemm.add("g", "Gemm",
                          {gemm.input("x", {"4", "4"}), gemm.weights({4, 4}), gemm.weights({1})},
                          {{onnx::attr::beta, 2.0F}, {onnx::attr::transB, Dim{1}}}));
  EXPECT_EQ(left(gemm), "Gemm");
  OnnxNet product;
  product.norm(
      "y", product.add("m", "MatMul", {product.input("x", {"N", "4"}), product.weights({4, 4})}));
  EXPECT_EQ(left(product), "Gemm");
}

TEST(OnnxRules, ALayerThatIsAnOutputKeepsItsValue) {
  OnnxNet net;
  net.output(net.norm("y", net.conv("c", net.input())));
  net.output("c");
  EXPECT_EQ(left(net), "BatchNormalization Conv");
  EXPECT_THAT(whyNot(net, "y"), HasSubstr("also read by c (output)"));
}

TEST(OnnxRules, ArithmeticThatSpellsABatchNormIsRaised) {
  OnnxNet net;
  const Dims channels{4, 1, 1};
  net.add("k", "Reciprocal",
          {net.add("root", "Sqrt",
                   {net.add("padded", "Add",
                            {net.weights(channels, 1, 2), net.weights({}, 0.1, 0.2)})})});
  net.add("y", "Add",
          {net.add("scaled", "Mul",
                   {net.add("centered", "Sub", {net.input(), net.weights(channels)}), "k"}),
           net.weights(channels)});
  EXPECT_EQ(left(net), "BatchNormalization");
}

TEST(OnnxRules, OnlyAConstantAlongTheChannelsFoldsIntoAConvolution) {
  for (const char* op : {"Add", "Div", "Mul", "Sub"}) {
    for (const auto& [dims, folds] :
         {std::pair{Dims{4, 1, 1}, true}, {{}, true}, {{4}, false}, {{1, 1, 1, 1, 1}, false}}) {
      OnnxNet net;
      net.add("y", op,
              {net.conv("c", net.input(), {{onnx::attr::pads, Dims{1, 1, 1, 1}}}),
               net.weights(dims, 1, 2)});
      EXPECT_EQ(left(net) == "Conv", folds) << op << " " << toString(dims);
    }
  }
}

TEST(OnnxRules, ZerosFoldIntoALayerThatCountsThem) {
  const auto padded = [](const char* op, const Attributes& own, const char* mode = "constant") {
    OnnxNet net;
    net.add("p", "Pad", {net.input(), net.integers({0, 0, 1, 0, 0, 0, 1, 1})},
            {{onnx::attr::mode, mode}});
    net.add("y", op,
            std::string_view(op) == "Conv" ? Names{"p", net.weights({4, 4, 2, 2})} : Names{"p"},
            own);
    return left(net);
  };
  const Attribute window{onnx::attr::kernel_shape, Dims{2, 2}};
  EXPECT_EQ(padded("Conv", {{onnx::attr::pads, Dims{1, 0, 0, 2}}}), "Conv");
  EXPECT_EQ(padded("AveragePool", {window}), "AveragePool");
  EXPECT_EQ(padded("Conv", {}, "edge"), "Conv Pad");
  EXPECT_EQ(padded("Conv", {{onnx::attr::auto_pad, "SAME_UPPER"}}), "Conv Pad");
  EXPECT_EQ(padded("MaxPool", {window}), "MaxPool Pad");
  EXPECT_EQ(padded("AveragePool", {window, {onnx::attr::pads, Dims{0, 1, 0, 0}}}),
            "AveragePool Pad");
}

TEST(OnnxRules, AProductAndItsBiasBecomeAGemmUnlessTheBiasWidensIt) {
  for (const auto& [columns, ops] : {std::pair{4, "Gemm"}, {1, "Add MatMul"}}) {
    OnnxNet net;
    net.add("y", "Add",
            {net.add("m", "MatMul", {net.input("x", {"N", "3"}), net.weights({3, columns})}),
             net.weights({4})});
    EXPECT_EQ(left(net), ops);
  }
}

TEST(OnnxRules, TransposesCancelThroughOpsWithParameters) {
  using Build = std::function<void(OnnxNet&)>;
  const std::map<std::string, Build> ops{
      {"Clip", [](OnnxNet& net) { net.add("u", "Clip", {"t", "", net.weights({})}); }},
      {"Concat",
       [](OnnxNet& net) { net.add("u", "Concat", {"t", "t"}, {{onnx::attr::axis, Dim{-3}}}); }},
      {"Expand",
       [](OnnxNet& net) {
         net.add("u", "Expand",
                 {net.add("m", "ReduceMax", {"t"}, {{onnx::attr::axes, Dims{2}}}),
                  net.integers({3, 1})});
       }},
      {"Gather",
       [](OnnxNet& net) {
         net.add("u", "Gather", {"t", net.integers({3, 1})}, {{onnx::attr::axis, Dim{1}}});
       }},
      {"Max",
       [](OnnxNet& net) { net.add("u", "Max", {"t", net.weights({4}), net.weights({4, 1, 1})}); }},
      {"Pad",
       [](OnnxNet& net) { net.add("u", "Pad", {"t", net.integers({0, 1, 2, 0, 0, 0, 1, 3})}); }},
      {"ReduceSum", [](OnnxNet& net) { net.add("u", "ReduceSum", {"t", net.integers({-1})}); }},
      {"Resize",
       [](OnnxNet& net) { net.add("u", "Resize", {"t", "", "", net.integers({2, 4, 8, 12})}); }},
      {"Slice",
       [](OnnxNet& net) {
         net.add("u", "Slice", {"t", net.integers({0, 1}), net.integers({2, 3})});
       }},
      {"Softmax",
       [](OnnxNet& net) { net.add("u", "Softmax", {"t"}, {{onnx::attr::axis, Dim{1}}}); }},
      {"Split",
       [](OnnxNet& net) { net.add("u rest", "Split", {"t"}, {{onnx::attr::axis, Dim{2}}}); }},
      {"Tile", [](OnnxNet& net) { net.add("u", "Tile", {"t", net.integers({1, 2, 1, 3})}); }}};
  for (const auto& [op, build] : ops) {
    OnnxNet net;
    net.transpose("t", net.input(), toFirst());
    build(net);
    net.transpose("y", "u", toLast());
    EXPECT_THAT(left(net), testing::AllOf(HasSubstr(op), testing::Not(HasSubstr("Transpose"))));
  }
}

TEST(OnnxRules, AnOldSoftmaxPinsTheDimensionsFromItsAxisOn) {
  for (const auto& [axis, ops] : {std::pair{1, "Softmax"}, {2, "Softmax Transpose Transpose"}}) {
    OnnxNet net(11);
    net.transpose("y",
                  net.add("u", "Softmax", {net.transpose("t", net.input(), toFirst())},
                          {{onnx::attr::axis, Dim{axis}}}),
                  toLast());
    EXPECT_EQ(left(net), ops);
  }
}

TEST(OnnxRules, QuantizePairsStayAndFollowTheirChannels) {
  OnnxNet net;
  const std::string scales = net.weights({4}, 0.01, 0.1);
  net.add("q", "QuantizeLinear", {net.transpose("t", net.input(), toFirst()), scales});
  net.transpose("back", net.add("u", "DequantizeLinear", {"q", scales}), toLast());
  net.add("y", "Add",
          {"back", net.add("w", "DequantizeLinear",
                           {net.constant(Tensor::filled(DType::Int8, {4}, 3)), net.weights({})})});
  EXPECT_EQ(left(net), "Add DequantizeLinear DequantizeLinear QuantizeLinear");
}

TEST(OnnxRules, TransposesCancelThroughReshapesThatSplitOrJoin) {
  const auto through = [](const Dims& target, const Dims& second) {
    OnnxNet net;
    net.add(
        "r", "Reshape",
        {net.transpose("t", net.input("x", {"N", "4", "6", "4"}), toLast()), net.integers(target)});
    net.transpose("y", net.add("a", "Tanh", {"r"}), second);
    return left(net);
  };
  EXPECT_EQ(through({0, 24, 4}, {0, 2, 1}), "Reshape Tanh");
  EXPECT_EQ(through({0, 6, 4, 2, 2}, {0, 3, 4, 1, 2}), "Reshape Tanh");
  EXPECT_EQ(through({0, 4, 24}, {0, 2, 1}), "Reshape Tanh Transpose Transpose");
}

TEST(OnnxRules, AChannelShuffleThatIsTakenApartNeedsNoTranspose) {
  OnnxNet net;
  net.transpose(
      "t",
      net.add("pairs", "Reshape", {net.input("x", {"1", "6", "4", "4"}), net.integers({3, 2, 16})}),
      {1, 0, 2});
  net.add("halves", "Reshape", {"t", net.integers({2, 1, 3, 4, 4})});
  for (const int half : {0, 1})
    net.output(net.add(fmt::format("y{}", half), "Gather",
                       {"halves", net.constant(Tensor::filled(DType::Int64, {}, half))}));
  EXPECT_EQ(left(net), "Gather Gather Reshape");
}

TEST(OnnxRules, ATransposeSinksPastGathersToMergeWithAnother) {
  OnnxNet net;
  net.transpose("heads", net.input("x", {"4", "4", "2", "4", "4"}), {2, 0, 3, 1, 4});
  const auto part = [&](const char* name, int index) {
    return net.add(name, "Gather",
                   {"heads", net.constant(Tensor::filled(DType::Int64, {}, index))});
  };
  net.add("y", "MatMul",
          {part("queries", 0),
           net.transpose("across", net.add("soft", "Tanh", {part("keys", 1)}), {0, 1, 3, 2})});
  EXPECT_EQ(summarize(optimized(net.finish())).bytesTransposed, sizeof(float) * 2 * 256);
}

TEST(OnnxRules, AProductTakesATransposeIn) {
  OnnxNet net;
  net.add("y", "MatMul",
          {net.input("a", {"2", "3"}), net.add("t", "Transpose", {net.input("b", {"4", "3"})})});
  EXPECT_EQ(left(net), "Gemm");
}

TEST(OnnxRules, ShapeArithmeticBecomesAConstantThatHoldsAtEverySize) {
  const auto reshaped = [](const Dims& picked) {
    OnnxNet net;
    net.add(
        "sizes", "Gather",
        {net.add("shape", "Shape", {net.input("x", {"N", "4", "H", "W"})}), net.integers(picked)});
    net.add("y", "Reshape",
            {"x", net.add("target", "Concat", {"sizes", net.integers({-1})},
                          {{onnx::attr::axis, Dim{0}}})});
    return left(net);
  };
  EXPECT_EQ(reshaped({0, 1}), "Reshape");
  EXPECT_EQ(reshaped({3, 2}), "Concat Gather Reshape Shape");
}

TEST(OnnxRules, NoOpsGoAndTheirLookalikesStay) {
  const auto after = [](const char* op, const std::function<Names(OnnxNet&)>& operands) {
    OnnxNet net;
    Names inputs = operands(net);
    inputs.insert(inputs.begin(), net.add("t", "Tanh", {net.input("x", {"N", "1", "4"})}));
    net.add("y", op, inputs);
    return left(net);
  };
  const auto filled = [](const Dims& dims, double value) {
    return [=](OnnxNet& net) {
      return Names{net.constant(Tensor::filled(DType::Float32, dims, value))};
    };
  };
  const auto slicing = [](Dim start, Dim end, Dim step) {
    return [=](OnnxNet& net) {
      return Names{net.integers({start}), net.integers({end}), net.integers({2}),
                   net.integers({step})};
    };
  };
  EXPECT_EQ(after("Mul", filled({4}, 1)), "Tanh");
  EXPECT_EQ(after("Mul", filled({2, 4}, 1)), "Mul Tanh");
  EXPECT_EQ(after("Slice", slicing(0, 99, 1)), "Tanh");
  EXPECT_EQ(after("Slice", slicing(-1, INT64_MIN, -1)), "Slice Tanh");
  EXPECT_EQ(after("Pad", [](OnnxNet& net) { return Names{net.integers({0, 0, 0, 0, 0, 0})}; }),
            "Tanh");
  EXPECT_EQ(after("Pad", [](OnnxNet& net) { return Names{net.integers({0, 0, 1, 0, 0, -1})}; }),
            "Pad Tanh");
  EXPECT_EQ(after("Dropout", [](OnnxNet&) { return Names(); }), "Tanh");
}

TEST(OnnxRules, CastsMergeOnlyThroughAWiderType) {
  for (const auto& [middle, ops] : {std::pair{11, "Tanh"}, {6, "Cast Cast Tanh"}}) {
    OnnxNet net;
    net.add("c", "Cast", {net.add("t", "Tanh", {net.input()})}, {{onnx::attr::to, Dim{middle}}});
    net.add("y", "Cast", {"c"}, {{onnx::attr::to, Dim{1}}});
    EXPECT_EQ(left(net), ops);
  }
}

TEST(OnnxRules, SlicesMergeAndSplit) {
  OnnxNet net;
  const auto slice = [&](const char* name, const std::string& x, Dim start, Dim end, Dim axis) {
    return net.add(name, "Slice",
                   {x, net.integers({start}), net.integers({end}), net.integers({axis})});
  };
  net.output(slice("corner", slice("rows", net.input(), 1, 3, 2), 1, 2, 3));
  net.output(slice("head", "x", 0, 1, 1));
  net.output(slice("tail", "x", 1, 99, 1));
  net.output(net.add(
      "y", "Neg",
      {slice("again", net.add("both", "Concat", {"tail", "head"}, {{onnx::attr::axis, Dim{1}}}), 3,
             4, 1)}));
  EXPECT_EQ(left(net), "Neg Slice Split");
}

TEST(OnnxRules, DuplicatesMergeButRandomDrawsDoNot) {
  for (const auto& [op, count] : {std::pair{"Tanh", 2U}, {"RandomUniformLike", 3U}}) {
    OnnxNet net;
    net.add("y", "Sub", {net.add("a", op, {net.input()}), net.add("b", op, {"x"})});

    const History history = runPipeline(net.finish(), {});
    EXPECT_EQ(history.totalsAt(history.size()).nodes, count) << op;
  }
}

TEST(Network, IsTheFirstBranchWhereAllLayersAreInOneConditional) {
  for (const bool hasStem : {false, true}) {
    OnnxNet net;
    net.input();
    if (hasStem) net.output(net.conv("stem", "x"));
    net.add("y", "If", {net.input("flag", {}, DType::Bool)});
    OnnxNet bypass;
    bypass.output(bypass.add("same", "Relu", {"x"}));
    net.body("then_branch", bypass);
    OnnxNet network;
    network.output(network.conv("layer", "x"));
    net.body("else_branch", network);

    const Model model = net.finish();
    EXPECT_NE(model.graph(networkFunction(model)).findByName(hasStem ? "stem" : "layer"), nullptr);
  }
}

TEST(OnnxRules, ABranchThatShapesDecideIsInlined) {
  OnnxNet net;
  net.add("y", "If",
          {net.add("is", "Equal",
                   {net.add("rank", "Size", {net.add("shape", "Shape", {net.input()})}),
                    net.integers({4})})});
  for (const auto& [name, op] : {std::pair{"then_branch", "Relu"}, {"else_branch", "Neg"}}) {
    OnnxNet branch;
    branch.output(branch.add(name, op, {"x"}));
    net.body(name, branch);
  }
  EXPECT_EQ(left(net), "Relu");
}

TEST(OnnxRules, NothingIsRewrittenThatMayMeanMoreThanIsKnown) {
  for (const int opset : {6, 13, 99}) {
    OnnxNet net(opset);
    net.add("y", "Relu",
            {net.add("same", "Identity", {net.input()},
                     opset == 13 ? Attributes{{std::string("novel"), Dim{1}}} : Attributes())});
    EXPECT_EQ(runPipeline(net.finish(), {}).size(), 0) << opset;
  }
}

TEST(OnnxRules, VerifyFindsAWrongWeight) {
  OnnxNet net;
  net.add("y", "Det", {net.norm("n", net.conv("c", net.input()))});
  const Model model = net.finish();
  net.graph().mutable_initializer(0)->mutable_raw_data()->at(3) ^= '\x80';
  const Verification verdict = verify(model, runPipeline(net.finish(), {}).result(), {"y"}, {});
  EXPECT_EQ(verdict.outcome(), Agreement::Different);
  EXPECT_EQ(verdict.firstTensor, "n");
}

Names codesOf(const Model& model) {
  Names codes;
  for (const Finding& finding : lint(model, {})) codes.emplace_back(finding.kind->code);
  return codes;
}

TEST(OnnxFindings, EachFixMendsItsFinding) {
  OnnxNet net;
  net.norm("n", net.conv("c", net.transpose("t",
                                            net.transpose("u", net.input("x", {"N", "4", "4", "4"}),
                                                          toLast()),
                                            toFirst())));
  net.add("y", "Reshape", {"n", net.integers({1, 16})});
  net.input("net.w1", {"4", "4", "3", "3"});
  *net.graph().add_value_info() = net.graph().input(1);
  net.graph().mutable_value_info(0)->set_name("c");
  const Model model = net.finish();
  const Names codes{"stale-shape", "fixed-batch", "weight-as-input", "redundant-transpose",
                    "foldable-batch-norm"};
  EXPECT_THAT(codesOf(model), testing::IsSupersetOf(codes));
  for (const std::string& code : codes)
    EXPECT_THAT(codesOf(runPipeline(model, {.passes = Names(), .fixes = {code}}).result()),
                testing::Not(testing::Contains(code)));
}

TEST(OnnxFindings, AnInvalidGraphIsAnError) {
  OnnxNet net;
  net.add("a", "Add", {net.input(), net.integers({1})});
  net.add("b", "Conv", {"x", net.weights({4, 3, 1, 1})});
  net.add("c", "Relu", {"nowhere"});
  net.add("d", "Novel", {"x"});
  net.add("e mean variance", "BatchNormalization",
          {"x", net.weights({4}), net.weights({4}), net.weights({4}), net.weights({4})});
  EXPECT_THAT(codesOf(net.finish()), ElementsAre("missing-input", "invalid-graph", "shape-conflict",
                                                 "training-batch-norm", "unknown-op"));
}

}  // namespace

}  // namespace grapnel::test
