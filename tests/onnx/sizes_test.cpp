// Open sizes, followed through whole models.
#include <gmock/gmock.h>

#include <random>

#include "core/graph/tensor_name.h"
#include "core/runtime/feeds.h"
#include "kernels/error.h"
#include "names/onnx.h"
#include "tests/support/onnx_net.h"

namespace grapnel::test {
namespace {

const TensorType& typeIn(const Model& model, const std::string& tensor) {
  return model.graph().typeOf(NameIndex(model.graph()).get(tensor));
}

class Formulas : public testing::Test {
 protected:
  std::string shown(const std::string& tensor) const {
    return toString(typeIn(net.finish(), tensor).presumed().shape);
  }
  std::string proven(const std::string& tensor) const {
    return toString(typeIn(net.finish(), tensor).shape);
  }
  std::string after(const std::string& op, const Names& inputs, const Attributes& attributes = {}) {
    return net.add("t" + std::to_string(++count), op, inputs, attributes);
  }
  std::string list(const Dims& values) { return net.integers(values); }
  std::string sizeOf(const std::string& x, Dim axis) {
    return after("Gather", {after("Shape", {x}), list({axis})});
  }
  std::string joined(const Names& parts, Dim axis = 0) {
    return after("Concat", parts, {{onnx::attr::axis, axis}});
  }
  std::string slice(const std::string& x, const std::string& from, const std::string& to,
                    Dim step = 1) {
    return after("Slice", {x, from, to, list({0}), list({step})});
  }
  std::string filled(const std::string& sizes) { return after("ConstantOfShape", {sizes}); }

  // One op on a vector of `length`, with parameters that are numbers or come from `n`.
  std::string randomStep(std::mt19937& random, const std::string& x, const std::string& n) {
    const auto pick = [&](Dim low, Dim high) {
      return low + static_cast<Dim>(random() % static_cast<unsigned>(high - low + 1));
    };
    const auto number = [&] {
      const Names ops{"Add", "Sub", "Mul", "Div", "Mod", "Max", "Min"};
      const std::string size = sizeOf(pick(0, 1) == 0 ? x : n, 0);
      if (pick(0, 2) == 0) return list({pick(-4, 4)});
      const std::string shifted = after("Sub", {size, list({pick(0, 2)})});
      return after(ops[pick(0, 6)], {shifted, list({pick(1, 3)})});
    };
    const Dim kind = pick(0, 5);
    if (kind == 0) return joined({x, n});
    if (kind == 1) return after("Reshape", {x, number()});
    if (kind == 2) return after("Tile", {x, after("Abs", {number()})});
    if (kind == 3) {
      const auto scalar = [&](const std::string& one) { return after("Squeeze", {one}); };
      const Names bounds{scalar(number()), scalar(number()), scalar(list({2 * pick(-1, 1) + 1}))};
      return after("Cast", {after("Range", bounds)}, {{onnx::attr::to, Dim{1}}});
    }
    const Names bounds{number(), number()};
    return slice(x, bounds[0], bounds[1], Dims{1, 1, 2, -1, -3}[pick(0, 4)]);
  }

  OnnxNet net;
  int count = 0;
};

TEST_F(Formulas, FollowShapeArithmetic) {
  const std::string x = net.input("x", {"batch", "length", "8"});
  const std::string twice = after("Mul", {sizeOf(x, 0), list({2})});
  EXPECT_EQ(proven(after("Reshape", {x, joined({twice, sizeOf(x, 1), list({-1})})})),
            "batch·2×length×4");
  EXPECT_EQ(proven(after("Reshape", {x, list({-1, 2})})), "batch·length·4×2");
  EXPECT_EQ(proven(after("Flatten", {x})), "batch×length·8");
  EXPECT_EQ(proven(after("Pad", {x, list({0, 1, 0, 0, 0, 0})})), "batch×(length + 1)×8");
  EXPECT_EQ(proven(joined({x, x}, 1)), "batch×length·2×8");
}

TEST_F(Formulas, FollowSlices) {
  const std::string x = net.input("x", {"n"});
  const std::string end = list({INT64_MAX});
  EXPECT_EQ(proven(slice(x, list({1}), end)), "max(n − 1, 0)");
  EXPECT_EQ(proven(slice(x, list({0}), list({-1}))), "max(n − 1, 0)");
  EXPECT_EQ(proven(slice(x, list({-1}), end)), "min(n, 1)");
  EXPECT_EQ(proven(slice(x, list({0}), end, 2)), "((n + 1) / 2)");
  EXPECT_EQ(proven(slice(x, list({-1}), list({INT64_MIN}), -1)), "n");
  const std::string positions = slice(net.weights({512}), list({0}), sizeOf(x, 0));
  EXPECT_EQ(proven(positions), "min(n, 512)");
  EXPECT_EQ(proven(after("Add", {x, positions})), "n");
}

TEST_F(Formulas, OfAStridedWindowAreOnlyPresumedUnlessItFits) {
  const std::string x = net.input("x", {"1", "4", "H", "W"});
  const auto convolved = [&](const std::string& image, const Attributes& attributes) {
    return after("Conv", {image, net.weights({4, 4, 3, 3})}, attributes);
  };
  const Attributes halving{{onnx::attr::strides, Dims{2, 1}}, {onnx::attr::pads, Dims{1, 1, 1, 1}}};
  const std::string half = convolved(x, halving);
  EXPECT_EQ(proven(half), "1×4×?×W");
  EXPECT_EQ(toString(typeIn(net.finish(), half)), "float32 NCHW 1×4×((H + 1) / 2)×W");
  EXPECT_EQ(shown(convolved(half, halving)), "1×4×((H + 3) / 4)×W");
  EXPECT_EQ(proven(convolved(
                x, {{onnx::attr::strides, Dims{2, 1}}, {onnx::attr::auto_pad, "SAME_UPPER"}})),
            "1×4×((H + 1) / 2)×W");
  const std::string narrower = convolved(x, {});
  EXPECT_EQ(proven(narrower), "1×4×?×?");
  EXPECT_EQ(shown(narrower), "1×4×(H − 2)×(W − 2)");
}

TEST_F(Formulas, FollowAResizeOnlyWhereNothingIsRounded) {
  const std::string x = net.input("x", {"N", "C", "H", "W"});
  const std::vector<float> factors{1, 1.5, 3, 0.25};
  Tensor scales(DType::Float32, {4});
  std::ranges::copy(factors, scales.data<float>());
  EXPECT_EQ(proven(after("Resize", {x, "", net.constant(scales)})), "N×?×H·3×(W / 4)");
}

TEST_F(Formulas, ThatMayBeZeroOrMinusOneDoNotDecideAReshape) {
  const std::string x = net.input("x", {"a", "b"});
  const std::string fewer = after("Sub", {sizeOf(net.input("other", {"n"}), 0), list({1})});
  const std::string inferred = after("Reshape", {x, joined({fewer, sizeOf(x, 1)})});
  EXPECT_EQ(proven(inferred), "?×b");
  EXPECT_EQ(shown(inferred), "(n − 1)×b");
  // Where b is 1, the 0 copies a.
  const std::string half = after("Div", {sizeOf(x, 1), list({2})});
  EXPECT_EQ(proven(after("Reshape", {x, joined({half, list({-1})})})), "?×?");
}

TEST_F(Formulas, AreComparedOnlyWhereTheAnswerHoldsAtEverySize) {
  const std::string n = sizeOf(net.input("x", {"n"}), 0);
  const std::string fewer = after("Sub", {n, list({1})});
  const auto value = [&](const std::string& tensor) {
    return typeIn(net.finish(), tensor).values.value_or(Dims{kUnknown}).at(0);
  };
  EXPECT_EQ(value(after("Equal", {n, list({-1})})), 0);
  EXPECT_EQ(value(after("Equal", {fewer, list({-1})})), kUnknown);
  EXPECT_EQ(value(after("Less", {fewer, n})), 1);
  EXPECT_EQ(value(after("Less", {list({0}), n})), kUnknown);
  // Div rounds −1 / 2 to 0.
  EXPECT_EQ(spellDim(value(after("Div", {fewer, list({2})}))), "max(n − 1, 0) / 2");
  const auto narrowed = [&](Dim factor) {
    return value(after("Cast", {after("Mul", {n, list({factor})})}, {{onnx::attr::to, Dim{6}}}));
  };
  EXPECT_EQ(spellDim(narrowed(768)), "n·768");
  EXPECT_EQ(narrowed(1'103'515'245), kUnknown);
}

TEST_F(Formulas, PassThroughBranchesThatAgree) {
  net.input("x", {"n"});
  OnnxNet doubled;
  doubled.add("both", "Concat", {"x", "x"}, {{onnx::attr::axis, Dim{0}}});
  doubled.output("both");
  OnnxNet tiled;
  tiled.output(
      tiled.add("again", "Tile",
                {"x", tiled.add("two", "Constant", {}, {{onnx::attr::value_ints, Dims{2}}})}));
  const std::string result = after("If", {net.input("flag", {}, DType::Bool)});
  net.body("then_branch", doubled);
  net.body("else_branch", tiled);
  EXPECT_EQ(proven(result), "n·2");
}

TEST_F(Formulas, DoNotLeakOutOfALoop) {
  net.input("x", {"n"});
  OnnxNet body;
  body.input("round", {}, DType::Int64);
  body.output(body.add("goes", "Identity", {body.input("on", {}, DType::Bool)}));
  body.output(body.add("longer", "Concat", {body.input("grows", {"g"}), "x"},
                       {{onnx::attr::axis, Dim{0}}}));
  body.output(body.add("same", "Relu", {body.input("stays", {"s"})}));
  const std::string twice = joined({"x", "x"});
  net.add("grown kept", "Loop", {net.input("rounds", {}, DType::Int64), "", "x", twice});
  net.body("body", body);
  net.output("grown");
  EXPECT_EQ(proven("grown"), "?");
  EXPECT_EQ(proven("kept"), "n·2");
}

TEST_F(Formulas, SpareTheArithmeticOfAReshapeThatUndoesAnother) {
  const std::string x = net.input("x", {"batch", "6", "8"});
  const std::string rows = after("Relu", {after("Reshape", {x, list({-1, 8})})});
  const std::string batch = after("Div", {sizeOf(rows, 0), list({6})});
  EXPECT_EQ(proven(after("Reshape", {rows, joined({batch, list({6, 8})})})), "batch×6×8");
  EXPECT_THAT(opsOf(optimized(net.finish())), testing::Not(testing::HasSubstr("Shape")));
}

TEST_F(Formulas, ThatAreProvenAreThoseOfEveryRun) {
  int compared = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    net = OnnxNet();
    const std::string n = net.input("n", {"n"});
    const std::string y = randomStep(random, randomStep(random, net.input("x", {"m"}), n), n);
    const Model model = net.finish();
    const Dim formula = typeIn(model, y).shape[0];
    for (const Dims& sizes : {Dims{0, 0}, {0, 1}, {1, 0}, {1, 1}, {2, 5}, {7, 3}}) {
      const Dim claimed = substitute(formula, [&](Dim symbol) {
        const std::string name = nameOfDim(symbol);
        return name.empty() ? kUnknown : sizes[name == "m" ? 0 : 1];
      });
      const NamedFeeds feeds{{"x", Tensor::filled(DType::Float32, {sizes[0]}, 1)},
                             {"n", Tensor::filled(DType::Float32, {sizes[1]}, 1)}};
      Dim actual = kUnknown;
      try {
        actual = programFor(model, feeds, {y}, {}).run()[0].size();
      } catch (const Error&) {
        // Not each model runs at each size.
        continue;
      }
      if (claimed == kUnknown) continue;
      ASSERT_EQ(claimed, actual) << "seed " << seed << ": " << spellDim(formula);
      ++compared;
    }
  }
  EXPECT_GT(compared, 100);
}

}  // namespace
}  // namespace grapnel::test
