// What a file says of itself is no ground for a rewrite. ONNX Runtime is the witness.
#include <cmath>

#include "core/analysis/summary.h"
#include "core/engines/engine_program.h"
#include "core/onnx/files/codec.h"
#include "core/verify/verify.h"
#include "names/onnx.h"
#include "tests/support/engines.h"
#include "tests/support/errors.h"
#include "tests/support/onnx_net.h"

namespace grapnel::test {
namespace {

Tensor floats(const Dims& dims) { return Tensor::random(DType::Float32, dims, -1, 1, 7); }

// The ops that the pipeline leaves, once its file has given the source's numbers for these feeds.
std::string leftFor(const OnnxNet& net, const NamedFeeds& feeds, const Pipeline& pipeline = {}) {
  static const std::shared_ptr<Witness> kEngine = witnessFor(engineNamed("onnxruntime"));
  const Model source = net.finish();
  const Model result = runPipeline(source, pipeline).result();
  const Answers wanted = kEngine->run(source, false, feeds, {"y"}, {});
  const Answers got = kEngine->run(result, true, feeds, {"y"}, {});
  EXPECT_LE(relativeError(got.values.at("y"), wanted.values.at("y")), 1e-5);
  return opsOf(result);
}

void claim(OnnxNet& net, const std::string& tensor, const Shape& shape) {
  onnx::pb::ValueInfo& info = *net.graph().add_value_info();
  info.set_name(tensor);
  onnx::encodeType({.dtype = DType::Float32, .shape = shape}, *info.mutable_type());
}

OnnxNet afterAnotherDomain(const Shape& claimed) {
  OnnxNet net;
  auto& opset = *net.message.add_opset_import();
  opset.set_domain("com.microsoft");
  opset.set_version(1);
  net.add("t", "Gelu", {net.input("x", {"N", "6"})});
  net.graph().mutable_node(0)->set_domain("com.microsoft");
  claim(net, "t", claimed);
  return net;
}

TEST(AStoredShape, ShowsButIsNotRewrittenOn) {
  OnnxNet moved = afterAnotherDomain({1, 6});
  moved.transpose("y", "t", {1, 0});
  EXPECT_EQ(leftFor(moved, {{"x", floats({3, 6})}}), "Gelu Transpose");
  const Model model = moved.finish();
  const TensorType& type = model.graph().findByName("y")->output();
  EXPECT_EQ(toString(type.shape), "?×?");
  EXPECT_EQ(toString(type), "float32 6×1");

  OnnxNet ranked = afterAnotherDomain({6});
  ranked.add("y", "Size", {ranked.add("s", "Shape", {"t"})});
  EXPECT_EQ(leftFor(ranked, {{"x", floats({3, 6})}}), "Gelu Shape Size");
}

TEST(AStoredShape, DoesNotOutlastTheRoundsOfALoop) {
  OnnxNet body;
  body.graph().set_name("body");
  body.input("round", {}, DType::Int64);
  body.output(body.add("again", "Identity", {body.input("goes on", {}, DType::Bool)}));
  body.input("list", {"K", "2"});
  body.output(body.add("longer", "Concat", {"list", "x"}, {{onnx::attr::axis, Dim{0}}}));
  OnnxNet net;
  net.add("t", "Loop",
          {net.constant(Tensor::filled(DType::Int64, {}, 3)), "", net.input("x", {"1", "2"})});
  net.body("body", body);
  claim(net, "t", {1, 2});
  net.add("y", "Shape", {"t"});
  EXPECT_EQ(leftFor(net, {{"x", floats({1, 2})}}), "Loop Shape");
  const Model model = net.finish();
  EXPECT_EQ(toString(model.graph().findByName("t")->output().shape), "?×2");
  EXPECT_EQ(programFor(model, {{"x", floats({1, 2})}}, {"y"}, {}).run()[0].toDoubles(),
            (std::vector<double>{4, 2}));
}

TEST(OneNameOnTwoSizes, DoesNotMakeThemEqual) {
  const NamedFeeds feeds{{"a", floats({1, 2})}, {"b", floats({3, 2})}};
  const auto after = [&](const std::function<void(OnnxNet&)>& build) {
    OnnxNet net(18);
    net.input("a", {"L", "2"});
    net.input("b", {"L", "2"});
    build(net);
    return leftFor(net, feeds);
  };
  EXPECT_EQ(after([](OnnxNet& net) {
              net.add("y", "Slice",
                      {"b", net.integers({0}),
                       net.add("n", "Shape", {"a"}, {{onnx::attr::end, Dim{1}}})});
            }),
            "Shape Slice");
  EXPECT_EQ(
      after([](OnnxNet& net) { net.add("y", "Expand", {"a", net.add("n", "Shape", {"b"})}); }),
      "Expand Shape");
  // A sum has the size of any other sum of the two.
  EXPECT_EQ(after([](OnnxNet& net) {
              net.add("y", "Expand",
                      {net.add("sum", "Add", {"a", "b"}),
                       net.add("n", "Shape", {net.add("product", "Mul", {"b", "a"})})});
            }),
            "Add");
}

TEST(ASizeOfZero, IsNeverBesideAnOpenOneInATarget) {
  OnnxNet net(18);
  net.input("x", {"B", "2", "P", "4"});
  const std::string rows =
      net.add("rows", "Mul",
              {net.add("b", "Shape", {"x"}, {{onnx::attr::end, Dim{1}}}), net.integers({2})});
  net.add("target", "Concat",
          {rows, net.integers({1}), net.add("p", "Shape", {"x"}, {{onnx::attr::start, Dim{2}}})},
          {{onnx::attr::axis, Dim{0}}});
  net.add("y", "Reshape", {"x", "target"}, {{onnx::attr::allowzero, Dim{1}}});
  EXPECT_THAT(leftFor(net, {{"x", floats({1, 2, 0, 4})}}), HasSubstr("Concat"));
}

TEST(ASizeOfZero, CopiesTheInputsInATarget) {
  OnnxNet net(18);
  net.input("x", {"4", "P"});
  net.add("target", "Concat",
          {net.add("p", "Shape", {"x"}, {{onnx::attr::start, Dim{1}}}), net.integers({-1})},
          {{onnx::attr::axis, Dim{0}}});
  net.add("y", "Shape", {net.add("r", "Reshape", {"x", "target"})});
  EXPECT_THAT(leftFor(net, {{"x", floats({4, 0})}}), HasSubstr("Concat"));
}

TEST(WhereTheEngineDeparts, NothingIsFolded) {
  const auto folded = [](const char* op, const Attributes& attributes) {
    OnnxNet net(19);
    Names inputs{net.weights({1, 1, 10})};
    if (std::string_view(op).starts_with("Conv")) inputs.push_back(net.weights({1, 1, 1}));
    net.add("y", "Add", {net.input("x", {"1"}), net.add("t", op, inputs, attributes)});
    return leftFor(net, {{"x", floats({1})}}) == "Add";
  };
  const Attribute same{onnx::attr::auto_pad, "SAME_UPPER"};
  const auto strides = [](Dim stride) { return Attribute{onnx::attr::strides, Dims{stride}}; };
  EXPECT_TRUE(folded("Conv", {same, strides(2)}));
  EXPECT_FALSE(folded("Conv", {same, strides(5)}));
  EXPECT_TRUE(folded("ConvTranspose", {same, strides(1)}));
  EXPECT_FALSE(folded("ConvTranspose", {same, strides(2)}));
  EXPECT_TRUE(folded("AveragePool", {same, strides(2), {onnx::attr::kernel_shape, Dims{1}}}));
  EXPECT_FALSE(folded("AveragePool", {same, strides(5), {onnx::attr::kernel_shape, Dims{1}}}));
  EXPECT_FALSE(folded(
      "MaxPool", {same, {onnx::attr::kernel_shape, Dims{2}}, {onnx::attr::dilations, Dims{2}}}));
}

TEST(WhereTheEngineDeparts, ItsAnswerStands) {
  const auto added = [](const std::function<std::string(OnnxNet&)>& build) {
    OnnxNet net;
    net.add("y", "Add", {net.input("x", {"1"}), build(net)});
    return leftFor(net, {{"x", floats({1})}});
  };
  EXPECT_EQ(added([](OnnxNet& net) {
              return net.add(
                  "t", "Resize",
                  {net.weights({7}), "", net.constant(Tensor::filled(DType::Float32, {1}, 1.1))});
            }),
            "Add Resize");
  EXPECT_EQ(added([](OnnxNet& net) {
              const std::string nan = net.constant(Tensor::filled(DType::Float32, {1}, NAN));
              return net.add("t", "ReduceMax",
                             {net.add("c", "Concat", {net.weights({1}), nan, net.weights({1})},
                                      {{onnx::attr::axis, Dim{0}}})});
            }),
            "Add ReduceMax");
  EXPECT_EQ(added([](OnnxNet& net) {
              const auto byte = [&](double value) {
                return net.constant(Tensor::filled(DType::Int8, {1}, value));
              };
              return net.add(
                  "t", "Cast",
                  {net.add("m", "Mod", {byte(-128), byte(3)}, {{onnx::attr::fmod, Dim{1}}})},
                  {{onnx::attr::to, Dim{1}}});
            }),
            "Add");
}

TEST(WhereTheEngineDeparts, NoSizeIsSpelledOut) {
  for (const Dim end : {Dim{INT32_MAX}, Dim{INT64_MAX}}) {
    OnnxNet net;
    net.add("r", "Slice",
            {net.input("x", {"6"}), net.integers({-1}), net.integers({end}), net.integers({0}),
             net.integers({-1})});
    net.add("y", "Shape", {"r"});
    EXPECT_EQ(leftFor(net, {{"x", floats({6})}}), "Shape Slice");
  }
  for (const auto& [opset, ops] :
       {std::pair{17, "Concat MaxPool Reshape Shape"}, {22, "MaxPool Reshape"}}) {
    OnnxNet net(opset);
    net.add("p", "MaxPool", {net.input("x", {"1", "2", "5"})},
            {{onnx::attr::kernel_shape, Dims{2}},
             {onnx::attr::strides, Dims{2}},
             {onnx::attr::pads, Dims{1, 1}},
             {onnx::attr::ceil_mode, Dim{1}}});
    net.add("target", "Concat",
            {net.integers({-1}), net.add("s", "Shape", {"p"}, {{onnx::attr::start, Dim{2}}})},
            {{onnx::attr::axis, Dim{0}}});
    net.add("y", "Reshape", {"p", "target"});
    EXPECT_EQ(leftFor(net, {{"x", floats({1, 2, 5})}}), ops);
  }
}

TEST(AnOverridableWeight, StaysSoUntilAStepUnlistsIt) {
  OnnxNet net;
  const std::string weight = net.input(net.weights({3}), {"3"});
  net.add("y", "Add", {net.input("x", {"3"}), net.add("negated", "Neg", {weight})});
  const auto listed = [&](const Pipeline& pipeline) {
    const Model result = optimized(net.finish(), pipeline);
    EXPECT_EQ(verify(net.finish(), result, {"y"}, {}).outcome(), Agreement::Same);
    return opsOf(result) == "Add Neg" &&
           result.graph().findByName(weight)->attributes.items().size() == 2;
  };
  EXPECT_TRUE(listed({.passes = Names{"fold-constants"}}));
  EXPECT_TRUE(listed({.skip = {"unlist-weights"}}));
  EXPECT_FALSE(listed({}));
  EXPECT_EQ(runPipeline(net.finish(), {}).step(1).rule, "unlist-weights");
}

}  // namespace
}  // namespace grapnel::test
