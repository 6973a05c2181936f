// The runtime's ops, on values that can be worked out on paper.

#include <cmath>

#include "names/tensorflow.h"
#include "tests/support/errors.h"
#include "tests/support/numbers.h"

namespace grapnel::test {

namespace {

class Operations : public testing::Test {
 protected:
  Operations() {
    net.constant("matrix", floats({2, 3}, {1, 2, 3, 4, 5, 6}));
    net.constant("image", floats({1, 2, 2, 1}, {1, 2, 3, 4}));
  }

  std::vector<double> of(std::string_view op, const Names& inputs,
                         const Attributes& attributes = {}) const {
    Net copy = net;
    copy.add("op", op, inputs, attributes);
    return valuesOf(copy.finish(), "op");
  }
  std::string ints(const Dims& values) {
    return net.integers("ints" + std::to_string(++made), values);
  }
  std::string scalar(Dim value) {
    return net.integers("ints" + std::to_string(++made), {value}, Shape::scalar());
  }

  Net net;
  int made = 0;
};

TEST_F(Operations, BroadcastAndReduce) {
  EXPECT_THAT(of("Sub", {"matrix", net.constant("column", floats({2, 1}, {1, 4}))}),
              ElementsAre(0, 1, 2, 0, 1, 2));
  EXPECT_THAT(of("Mean", {"matrix", ints({0})}), ElementsAre(2.5, 3.5, 4.5));
  EXPECT_THAT(of("Max", {"matrix", ints({-1})}), ElementsAre(3, 6));
  EXPECT_THAT(of("ArgMax", {"matrix", scalar(1)}), ElementsAre(2, 2));
  EXPECT_THAT(of("MatMul", {"matrix", "matrix"}, {{attr::transpose_b, true}}),
              ElementsAre(14, 32, 32, 77));
  EXPECT_THAT(of("Softmax", {net.constant("large", floats({2}, {1000, 1000}))}),
              ElementsAre(0.5, 0.5));
}

TEST_F(Operations, ContractByAnEquation) {
  const auto einsum = [&](const char* equation) {
    return of("Einsum", {"matrix", "matrix"}, {{attr::equation, equation}});
  };
  EXPECT_THAT(einsum("ab,cb->ac"), ElementsAre(14, 32, 32, 77));
  EXPECT_THAT(einsum("ab,ab->b"), ElementsAre(17, 29, 45));
  EXPECT_THAT(einsum("ab,ab->ba"), ElementsAre(1, 16, 4, 25, 9, 36));
  EXPECT_THAT(errorFrom([&] { einsum("ab,ba->a"); }), HasSubstr("does not fit its operands"));
}

TEST_F(Operations, CutAndJoin) {
  EXPECT_THAT(of("Slice", {"matrix", ints({1, 1}), ints({1, -1})}), ElementsAre(5, 6));
  EXPECT_THAT(of("StridedSlice", {"matrix", ints({0, 2}), ints({1, 0}), ints({1, -1})}),
              ElementsAre(3, 2));
  EXPECT_THAT(of("ConcatV2", {"image", "image", scalar(2)}), ElementsAre(1, 2, 1, 2, 3, 4, 3, 4));
  EXPECT_THAT(of("GatherV2", {"matrix", ints({2, 0}), scalar(1)}), ElementsAre(3, 1, 6, 4));
  EXPECT_THAT(of("Pad", {"matrix", net.integers("paddings", {0, 0, 1, 0}, {2, 2})}),
              ElementsAre(0, 1, 2, 3, 0, 4, 5, 6));
  EXPECT_THAT(errorFrom([&] { of("GatherV2", {"matrix", ints({3}), scalar(1)}); }),
              HasSubstr("op"));
}

TEST_F(Operations, PoolAndResize) {
  const Attributes window{
      {attr::ksize, Dims{1, 2, 2, 1}}, {attr::strides, Dims{1, 1, 1, 1}}, {attr::padding, "SAME"}};
  EXPECT_THAT(of("AvgPool", {"image"}, window), ElementsAre(2.5, 3, 3.5, 4));
  net.add("pooled", "MaxPool", {"image"}, window);
  EXPECT_THAT(of("MaxPoolGrad", {"image", "pooled", "image"}, window), ElementsAre(0, 0, 0, 10));
  EXPECT_THAT(of("ResizeBilinear", {"image", ints({1, 3})}, {{attr::align_corners, true}}),
              ElementsAre(1, 1.5, 2));
}

TEST_F(Operations, DifferentiateAConvolution) {
  const Attributes window{{attr::strides, Dims{1, 1, 1, 1}}, {attr::padding, "VALID"}};
  net.constant("dy", floats({1, 1, 1, 1}, {10}));
  net.constant("filter", floats({2, 2, 1, 1}, {4, 3, 2, 1}));
  EXPECT_THAT(of("Conv2DBackpropInput", {ints({1, 2, 2, 1}), "filter", "dy"}, window),
              ElementsAre(40, 30, 20, 10));
  EXPECT_THAT(of("Conv2DBackpropFilter", {"image", ints({2, 2, 1, 1}), "dy"}, window),
              ElementsAre(10, 20, 30, 40));
}

TEST_F(Operations, AreRefusedBeforeTheyExhaustTheMemory) {
  net.constant("one", floats({}, {1}));
  EXPECT_THAT(errorFrom([&] { of("Fill", {ints({1 << 20, 1 << 20, 64}), "one"}); }),
              HasSubstr("memory"));
}

TEST_F(Operations, CheckWhatTheyAreThereToCheck) {
  net.constant("broken", floats({2}, {1, NAN}));
  EXPECT_THAT(errorFrom([&] { of("CheckNumerics", {"broken"}, {{attr::message, "loss"}}); }),
              HasSubstr("loss"));
  EXPECT_THAT(errorFrom([&] { of("EnsureShape", {"matrix"}, {{attr::shape, Shape{3, 2}}}); }),
              HasSubstr("3×2"));
  EXPECT_THAT(
      errorFrom([&] { of("SparseSoftmaxCrossEntropyWithLogits", {"matrix", ints({0, 3})}); }),
      HasSubstr("label"));
}

TEST_F(Operations, ThatTensorFlowHasRetiredStillRun) {
  EXPECT_THAT(of("TopK", {"matrix"}, {{attr::k, std::int64_t{2}}}), ElementsAre(3, 2, 6, 5));
  EXPECT_THAT(of("RefIdentity", {"image"}), ElementsAre(1, 2, 3, 4));
}

TEST_F(Operations, DrawFromTheirDistributions) {
  const auto largest = [&](const char* op) {
    return std::ranges::max(of(op, {ints({1000})}, {{attr::dtype, DType::Float32}}));
  };
  EXPECT_THAT(largest("RandomUniform"), testing::DoubleNear(0.99, 0.01));
  EXPECT_THAT(largest("TruncatedNormal"), testing::DoubleNear(1.9, 0.1));
  EXPECT_GT(largest("RandomStandardNormal"), 2.2);
}

}  // namespace

}  // namespace grapnel::test
