// Each tuned kernel against its reference, on random operands, with every threshold drawn anew for
// each case. Small tensors thus take the paths that otherwise only large ones do.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>
#include <thread>

#include "kernels/cpu/batch_norm.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/machine.h"
#include "kernels/cpu/reduce.h"
#include "kernels/cpu/resize.h"
#include "kernels/cpu/row_functions.h"
#include "kernels/cpu/sample_norm.h"
#include "kernels/cpu/softmax.h"
#include "kernels/cpu/tuning.h"
#include "kernels/error.h"
#include "kernels/onednn/layers.h"
#include "kernels/reference/layers.h"
#include "kernels/reference/switch.h"
#include "kernels/transpose.h"
#include "kernels/trial.h"
#include "kernels/view.h"

namespace grapnel::test {
namespace {

template <class Kernel>
auto byReference(Kernel kernel) {
  const ReferenceKernels plain;
  return kernel();
}

template <class Kernel>
testing::AssertionResult givesTheSameBytes(Kernel kernel) {
  const Tensor got = kernel();
  const Tensor expected = byReference(kernel);
  return testing::AssertionResult(got.dims() == expected.dims() &&
                                  got.dtype() == expected.dtype() &&
                                  std::memcmp(got.data(), expected.data(), got.bytes()) == 0);
}

// A narrow result may fall on either side of a rounding.
double roundingOf(DType dtype) {
  switch (dtype) {
    case DType::Float64: return 1e-12;
    case DType::Float32: return 2e-5;
    case DType::Float16: return 1e-3;
    default: return 8e-3;
  }
}

// Each value by itself, so that a large one hides no wrong small one.
testing::AssertionResult areClose(const Tensor& got, const Tensor& expected) {
  if (got.dims() != expected.dims()) return testing::AssertionFailure() << toString(got.dims());
  const std::vector<double> ours = got.toDoubles();
  const std::vector<double> right = expected.cast(got.dtype()).toDoubles();
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const bool isNear =
        std::isfinite(right[i]) &&
        std::abs(ours[i] - right[i]) <= roundingOf(got.dtype()) * (1 + std::abs(right[i]));
    if (!isNear && ours[i] != right[i] && !(std::isnan(ours[i]) && std::isnan(right[i])))
      return testing::AssertionFailure()
             << "element " << i << " is " << ours[i] << ", not " << right[i];
  }
  return testing::AssertionSuccess();
}

template <class Kernel>
testing::AssertionResult givesTheSameValues(Kernel kernel) {
  const Tensor got = kernel();
  return isFloating(got.dtype()) ? areClose(got, byReference(kernel)) : givesTheSameBytes(kernel);
}

class Tuned : public testing::Test {
 protected:
  ~Tuned() override {
    cpu::tuning = {};
    cpu::setThreads(0);
    hwy::SetSupportedTargetsForTest(0);
  }

  template <class Check>
  void forEachCase(int cases, Check check) {
    for (int seed = 0; seed < cases && !HasFailure(); ++seed) {
      SCOPED_TRACE(testing::Message() << "seed " << seed);
      random_.seed(seed);
      retune();
      check();
    }
  }

  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random_() % (high - low + 1));
  }
  bool coin() { return between(0, 1) == 0; }
  template <class T = std::int64_t>
  T oneOf(std::initializer_list<std::type_identity_t<T>> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  DType anyNumber() {
    using enum DType;
    return oneOf<DType>({Float32, Float32, Float64, Float16, BFloat16, Int8, UInt8, Int32, Int64});
  }
  Layout anyLayout() { return coin() ? Layout::ChannelsFirst : Layout::ChannelsLast; }

  Dims anyDims(std::int64_t mostElements) {
    Dims dims(between(0, 5));
    for (std::int64_t& size : dims) {
      size = std::min(mostElements, oneOf({1, 2, 3, 9, 16, 17, 33, 64, 70, 131, 600}));
      mostElements /= size;
    }
    if (!dims.empty() && between(0, 30) == 0) dims[0] = 0;
    std::ranges::shuffle(dims, random_);
    return dims;
  }
  // Some sizes become 1, and some of the first dimensions go.
  Dims broadcastingTo(Dims dims) {
    for (std::int64_t& size : dims) size = between(0, 3) == 0 ? 1 : size;
    dims.erase(dims.begin(), dims.begin() + (coin() ? 0 : between(0, std::ssize(dims))));
    return dims;
  }

  Tensor values(DType dtype, const Dims& dims, double reach = 1) {
    return Tensor::random(dtype, dims, -reach, reach, random_());
  }
  // For kernels that only move them.
  Tensor anyBits(const Dims& dims) {
    using enum DType;
    Tensor tensor(oneOf<DType>({UInt8, Float16, Float16, Float32, Float32, Int64, Complex128}),
                  dims);
    const Tensor bytes =
        Tensor::random(UInt8, {static_cast<std::int64_t>(tensor.bytes())}, 0, 256, random_());
    std::memcpy(tensor.data(), bytes.data(), bytes.bytes());
    return tensor;
  }

  Window anyWindow(Dims& image, std::int64_t channels, std::int64_t mostDilation) {
    Window window{anyLayout()};
    image = {between(1, 2)};
    for (std::int64_t axes = between(1, 3); axes > 0; --axes) {
      const std::int64_t size = window.size.emplace_back(between(1, 3));
      const std::int64_t dilation = window.dilations.emplace_back(between(1, mostDilation));
      window.strides.push_back(between(1, 2));
      window.padBefore.push_back(between(0, size - 1));
      window.padAfter.push_back(between(0, size - 1));
      image.push_back((size - 1) * dilation + between(1, 4));
    }
    image.insert(window.layout == Layout::ChannelsFirst ? image.begin() + 1 : image.end(),
                 channels);
    return window;
  }

  // Over rows and images with their channels first, of sizes that fill several vectors and bands.
  Window anyWindowInBands(Dims& image, std::int64_t channels) {
    Window window{Layout::ChannelsFirst};
    image = {between(1, 2), channels};
    const bool isPointwise = between(0, 4) == 0;
    for (std::int64_t axes = between(1, 2); axes > 0; --axes) {
      const std::int64_t size = window.size.emplace_back(isPointwise ? 1 : oneOf({1, 2, 3, 3, 5}));
      const std::int64_t reach = (size - 1) * window.dilations.emplace_back(oneOf({1, 1, 2, 3}));
      window.strides.push_back(oneOf({1, 1, 1, 2, 2, 3, 7}));
      window.padBefore.push_back(between(0, size - (between(0, 5) == 0 ? 0 : 1)));
      window.padAfter.push_back(between(0, size - 1));
      image.push_back(reach + oneOf({1, 2, 7, 16, 17, 33, 41}));
    }
    return window;
  }

  std::mt19937 random_;

 private:
  void retune() {
    const cpu::Tuning usual;
    // More threads than cores are slow to meet, so few cases have them.
    cpu::setThreads(static_cast<int>(between(0, 5) == 0 ? oneOf({2, 3, 5}) : 1));
    cpu::tuning = {.cacheBytes = oneOf({0, 1 << 30}),
                   .movesPerThread = oneOf({0, 0, usual.movesPerThread}),
                   .resultsPerThread = oneOf({0, 0, usual.resultsPerThread}),
                   .normBytesPerThread = oneOf({1, 512, usual.normBytesPerThread}),
                   .productsPerThread = oneOf<double>({0, 0, usual.productsPerThread}),
                   .panelElements = oneOf({1, 600, 4096, usual.panelElements}),
                   .panelSide = oneOf({1, 5, 16, 40, usual.panelSide}),
                   .shortRow = oneOf({0, 5, usual.shortRow}),
                   .chunk = oneOf({1, 7, 64, usual.chunk}),
                   .tileBytes = oneOf({1, 4096, usual.tileBytes}),
                   .pieceBytes = oneOf({100, 4096, usual.pieceBytes}),
                   .streamLength = oneOf({1, 200, usual.streamLength}),
                   .bandElements = oneOf({1, 200, usual.bandElements}),
                   .leastBandVectors = oneOf({1, 5, usual.leastBandVectors}),
                   .leastLanesUsed = oneOf<double>({0, usual.leastLanesUsed})};
    hwy::SetSupportedTargetsForTest(targets_[random_() % targets_.size()]);
  }

  std::vector<std::int64_t> targets_ = hwy::SupportedAndGeneratedTargets();
};

TEST(ReferenceKernels, HoldForTheirOwnScopeAndThread) {
  {
    const ReferenceKernels outer;
    {
      const ReferenceKernels inner;
    }
    EXPECT_TRUE(ReferenceKernels::inUse());
    std::jthread([] { EXPECT_FALSE(ReferenceKernels::inUse()); });
  }
  EXPECT_FALSE(ReferenceKernels::inUse());
}

TEST(ReferenceKernels, TakeThePlaceOfTunedOnes) {
  // 4097² needs more digits than float32 has, and the reference keeps them.
  const Tensor a = Tensor::of(DType::Float32, {1, 2}, std::array{4097.0, -4096.0});
  const Tensor b = Tensor::of(DType::Float32, {2, 1}, std::array{4097.0, 4098.0});
  EXPECT_EQ(byReference([&] { return onednn::multiply(a, false, b, false); }).toDoubles()[0], 1);
}

TEST_F(Tuned, Transpose) {
  forEachCase(1500, [&] {
    const bool matrices = coin();
    const Tensor x =
        anyBits(matrices ? Dims{between(1, 3), between(1, 150), between(1, 70)} : anyDims(20'000));
    Dims order(x.rank());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    if (matrices) order = {0, 2, 1};
    EXPECT_TRUE(givesTheSameBytes([&] { return transpose(x, order); })) << toString(x.dims());
  });
}

TEST_F(Tuned, TransposeOfRealWeightsWithTheUsualPanels) {
  cpu::tuning.cacheBytes = 0;
  for (const Dims& dims :
       {Dims{64, 1024, 3, 3}, {16, 768, 3, 3}, {2, 5000, 3, 3}, {1, 1100, 30, 30}}) {
    const Tensor weight = values(DType::Float32, dims);
    for (const Dims& order : {Dims{0, 2, 3, 1}, {2, 3, 1, 0}, {1, 2, 3, 0}})
      EXPECT_TRUE(givesTheSameBytes([&] { return transpose(weight, order); })) << toString(dims);
  }
}

TEST_F(Tuned, StridedCopy) {
  forEachCase(1000, [&] {
    const Tensor x = anyBits(anyDims(20'000));
    View source(x);
    for (int axis = 0; axis < x.rank(); ++axis) {
      const std::int64_t step = oneOf({1, 1, 2, -1, -3});
      if (x.size() == 0 || coin()) continue;
      const std::int64_t start = between(0, x.dims()[axis] - 1);
      const std::int64_t most =
          1 + (step > 0 ? x.dims()[axis] - 1 - start : start) / std::abs(step);
      source.narrow(axis, start, between(1, most), step);
    }
    Dims dims = source.dims();
    if (const auto single = std::ranges::find(dims.rbegin(), dims.rend(), 1); single != dims.rend())
      *single = oneOf({1, 4, 67});
    source.broadcastTo(dims);
    EXPECT_TRUE(givesTheSameBytes([&] { return source.copy(); })) << toString(dims);
    if (dims.empty()) return;
    EXPECT_TRUE(givesTheSameBytes([&] {
      Tensor reversed(x.dtype(), dims);
      View(reversed).narrow(-1, dims.back() - 1, dims.back(), -1).assign(source);
      return reversed;
    })) << toString(dims);
  });
}

TEST_F(Tuned, EachElementwiseFunction) {
  for (int number = 0; number <= static_cast<int>(Pointwise::Not); ++number) {
    const auto function = static_cast<Pointwise>(number);
    forEachCase(40, [&] {
      DType dtype = anyNumber();
      if (!cpu::rowFunctions().at(function).onIntegers && !isFloating(dtype))
        dtype = DType::Float32;
      const Dims dims = anyDims(2500);
      const double reach = isFloating(dtype) ? oneOf<double>({1, 8}) : oneOf<double>({3, 1e19});
      Tensor a = values(dtype, broadcastingTo(dims), reach);
      Tensor b = values(dtype, broadcastingTo(dims), reach);
      const Tensor odd =
          Tensor::of(dtype, {6}, std::array<double, 6>{0, 6, 2.5, NAN, HUGE_VAL, -HUGE_VAL});
      for (Tensor* operand : {&a, &b})
        std::memcpy(operand->data(), odd.data(), std::min(odd.bytes(), operand->bytes()));
      if (!isFloating(dtype)) b = cpu::select(b, b, Tensor::filled(DType::Int8, {}, -1));
      EXPECT_TRUE(givesTheSameValues([&] {
        return cpu::apply(function, a, isUnary(function) ? a : b, {0.25, 0.5});
      })) << "function "
          << number << " of " << toString(dtype) << " " << toString(a.dims()) << " and "
          << toString(b.dims());
    });
  }
}

TEST_F(Tuned, ActivationsOfTinyAndHugeValues) {
  using enum Pointwise;
  std::vector<double> numbers;
  // From 1e-30 to 1e37.
  for (int step = -130; step <= 160; ++step)
    numbers.insert(numbers.end(), {std::pow(1.7, step), -std::pow(1.7, step)});
  const Tensor x = Tensor::of(DType::Float32, {std::ssize(numbers)}, numbers);
  forEachCase(10, [&] {
    for (const Pointwise function : {Sigmoid, Swish, Gelu, GeluByTanh, Mish, HardSwish, Erf})
      EXPECT_TRUE(givesTheSameValues([&] { return cpu::apply(function, x); }))
          << "function " << static_cast<int>(function);
    EXPECT_TRUE(givesTheSameValues([&] { return cpu::apply(Erf, x) / x; }));
    EXPECT_THAT(
        cpu::apply(Sigmoid, Tensor::of(x.dtype(), {3}, std::array{-1e9, 0.0, 1e9})).toDoubles(),
        testing::ElementsAre(0, 0.5, 1));
  });
}

TEST_F(Tuned, Select) {
  forEachCase(300, [&] {
    const Dims dims = anyDims(5000);
    const Tensor condition = values(DType::Int8, broadcastingTo(dims), 2);
    const Tensor a = values(anyNumber(), broadcastingTo(dims), 100);
    const Tensor b = values(a.dtype(), broadcastingTo(dims), 100);
    EXPECT_TRUE(givesTheSameBytes([&] { return cpu::select(condition, a, b); })) << toString(dims);
  });
}

TEST_F(Tuned, Softmax) {
  forEachCase(500, [&] {
    Tensor x = values(DType::Float32, anyDims(5000), oneOf<double>({1, 30, 1e4}));
    if (x.rank() == 0 || x.size() == 0) return;
    for (std::int64_t odd = between(0, 3); odd > 0; --odd)
      x.data<float>()[between(0, x.size() - 1)] =
          oneOf<float>({NAN, HUGE_VALF, -HUGE_VALF, -3e38F});
    const auto first = static_cast<int>(between(0, x.rank() - 1));
    const auto last = static_cast<int>(between(first + 1, x.rank()));
    EXPECT_TRUE(givesTheSameValues([&] { return cpu::softmax(x, first, last); }))
        << toString(x.dims()) << " from " << first << " to " << last;
  });
}

TEST_F(Tuned, Reduce) {
  forEachCase(1000, [&] {
    const DType dtype = between(0, 9) == 0 ? DType::UInt64 : anyNumber();
    const Tensor x = values(dtype, anyDims(5000), isFloating(dtype) ? 2 : oneOf<double>({5, 1e18}));
    const auto reduction = static_cast<cpu::Reduction>(between(0, 4));
    Dims axes;
    for (int axis = 0; axis < x.rank(); ++axis)
      if (coin()) axes.push_back(coin() ? axis : axis - x.rank());
    EXPECT_TRUE(givesTheSameValues([&] { return cpu::reduce(reduction, x, axes); }))
        << toString(x.dims()) << " over " << toString(axes);
  });
}

TEST_F(Tuned, ResizeAndItsGradient) {
  forEachCase(300, [&] {
    const Tensor x =
        values(DType::Float32, {between(1, 2), between(1, 20), between(1, 20), oneOf({1, 3, 19})});
    const std::int64_t height = between(1, 30);
    const std::int64_t width = between(1, 30);
    const cpu::Sampling sampling{coin(), coin(), coin()};
    EXPECT_TRUE(givesTheSameValues([&] { return cpu::resize(x, height, width, sampling); }));
    EXPECT_TRUE(
        givesTheSameValues([&] { return cpu::resizeGradient(x, height, width, sampling); }));
  });
}

TEST_F(Tuned, BatchNormAndItsGradient) {
  forEachCase(400, [&] {
    using enum DType;
    // Over 512 channels a row is swept in turns, and over 64 rows a sum is flushed.
    const std::int64_t channels = oneOf({1, 3, 16, 17, 40, 131, 528});
    const Trial trial{
        .dims = {oneOf({1, 2, 5}), oneOf({2, 7}), channels > 100 ? 5 : oneOf({7, 64}), channels},
        .layout = anyLayout(),
        .dtype = oneOf<DType>({Float32, Float32, Float16, BFloat16}),
        .mode = static_cast<NormMode>(between(0, 3)),
        .activation = coin() ? std::optional(Pointwise::Relu) : std::nullopt,
        .side = coin()};
    const auto errorFor = [](const auto& problem) {
      const auto solve = [&] {
        auto result = allocateResult(problem);
        cpu::run(problem, result);
        return result;
      };
      return errorOf(solve(), byReference(solve), problem.training);
    };
    // The sum of a lone channel may nearly cancel, and no other sets the scale of its error.
    EXPECT_LE(isGradient(trial.mode) ? errorFor(makeGradient(trial)) : errorFor(makeForward(trial)),
              std::max(roundingOf(trial.dtype), channels == 1 ? 2e-4 : 0))
        << toString(trial.mode) << " " << toString(trial.dims);
  });
}

TEST_F(Tuned, LayerRmsGroupAndInstanceNorms) {
  forEachCase(300, [&] {
    using enum DType;
    using enum Pointwise;
    const std::int64_t channels = oneOf({9, 16, 17, 40, 131, 528});
    Trial trial{.dims = {oneOf({1, 2, 5}), oneOf({2, 7}), oneOf({5, 33}), channels},
                .layout = anyLayout(),
                .dtype = oneOf<DType>({Float32, Float32, Float16, BFloat16}),
                .side = coin(),
                .kind = static_cast<NormKind>(between(1, 4))};
    if (coin())
      trial.activation = oneOf<Pointwise>({Relu, Swish, Gelu, GeluByTanh, HardSwish, Mish});
    if (trial.kind == NormKind::Group) trial.groups = std::gcd(channels, between(1, 8));
    trial.givesSum = trial.side && coin();
    const SampleNorm problem = makeSampleNorm(trial);
    const auto solve = [&] {
      SampleNormResult result = allocateResult(problem);
      cpu::run(problem, result);
      return result;
    };
    // A narrow sum is rounded before it is normalized, and a narrow norm before its activation.
    EXPECT_LE(errorOf(solve(), byReference(solve)), 3 * roundingOf(trial.dtype))
        << trial.describe() << " " << toString(trial.dims);
  });
}

TEST_F(Tuned, ConvolutionAndItsGradients) {
  forEachCase(100, [&] {
    const std::int64_t groups = oneOf({1, 1, 2, 16});
    const std::int64_t inputs = groups == 16 ? 1 : oneOf({1, 3, 16, 19});
    const std::int64_t outputs = groups * (groups == 16 ? between(1, 2) : oneOf({1, 5, 16, 33}));
    Dims image;
    const Window window = anyWindow(image, groups * inputs, 2);
    Dims filterDims = window.size;
    filterDims.insert(filterDims.end(), {inputs, outputs});
    const Tensor x = values(DType::Float32, image);
    const Tensor filter = values(DType::Float32, filterDims);
    const Tensor dy = values(DType::Float32, window.outputDims(image, outputs));
    const auto bias = coin() ? std::optional(values(DType::Float32, {outputs}, 8)) : std::nullopt;
    const auto activation = static_cast<onednn::Activation>(between(0, 2));
    SCOPED_TRACE(toString(image) + " by " + toString(filterDims));
    EXPECT_TRUE(givesTheSameValues(
        [&] { return onednn::prepareConvolution(x, filter, window, bias, activation)(x); }));
    EXPECT_TRUE(givesTheSameValues(
        [&] { return onednn::convolutionInputGradient(image, filter, dy, window); }));
    EXPECT_TRUE(givesTheSameValues(
        [&] { return onednn::convolutionFilterGradient(x, filterDims, dy, window); }));
  });
}

TEST_F(Tuned, ConvolutionInBands) {
  forEachCase(600, [&] {
    const std::int64_t groups = oneOf({1, 1, 2, 9});
    const std::int64_t inputs = groups == 9 ? 1 : oneOf({1, 3});
    const std::int64_t outputs = groups * (groups == 9 ? between(1, 2) : between(1, 14));
    Dims image;
    const Window window = anyWindowInBands(image, groups * inputs);
    Dims filterDims = window.size;
    filterDims.insert(filterDims.end(), {inputs, outputs});
    Tensor x = values(DType::Float32, image);
    // It must reach its own results, and no neighbour in the same vector.
    x.data<float>()[between(0, x.size() - 1)] = NAN;
    const Tensor filter = values(DType::Float32, filterDims);
    const auto bias = coin() ? std::optional(values(DType::Float32, {outputs}, 8)) : std::nullopt;
    const auto activation = static_cast<onednn::Activation>(between(0, 2));
    cpu::tuning.leastLanesUsed = 0;
    EXPECT_TRUE(givesTheSameValues([&] {
      return onednn::prepareConvolution(x, filter, window, bias, activation)(x);
    })) << toString(image) + " by " + toString(filterDims);
  });
}

TEST_F(Tuned, MaxPoolInBands) {
  forEachCase(400, [&] {
    Dims image;
    const Window window = anyWindowInBands(image, oneOf({1, 3, 9}));
    const Tensor x = values(DType::Float32, image);
    cpu::tuning.leastLanesUsed = 0;
    EXPECT_TRUE(givesTheSameBytes([&] { return onednn::preparePool(Pooling::Max, x, window)(x); }))
        << toString(image) + " by " + toString(window.size);
  });
}

TEST_F(Tuned, PoolAndItsGradient) {
  forEachCase(150, [&] {
    const auto pooling = coin() ? Pooling::Max : Pooling::Average;
    const std::int64_t channels = oneOf({1, 3, 16, 35});
    Dims image;
    const Window window = anyWindow(image, channels, 2);
    const Tensor x = values(DType::Float32, image);
    const Tensor dy = values(DType::Float32, window.outputDims(image, channels));
    SCOPED_TRACE(toString(image) + " by " + toString(window.size));
    EXPECT_TRUE(givesTheSameValues([&] { return onednn::preparePool(pooling, x, window)(x); }));
    EXPECT_TRUE(givesTheSameValues([&] { return onednn::poolGradient(pooling, x, dy, window); }));
  });
}

TEST_F(Tuned, MatrixProduct) {
  forEachCase(150, [&] {
    const Dims batch = anyDims(6);
    const auto side = [&] { return oneOf({1, 2, 17, 64, 100}); };
    const auto matrices = [&](std::int64_t rows, std::int64_t columns, bool transposed) {
      Dims dims = broadcastingTo(batch);
      dims.insert(dims.end(), {transposed ? columns : rows, transposed ? rows : columns});
      return values(coin() ? DType::Float32 : DType::Float16, dims);
    };
    const bool transposeA = coin();
    const bool transposeB = coin();
    const std::int64_t inner = side();
    const Tensor a = matrices(side(), inner, transposeA);
    const Tensor b = matrices(inner, side(), transposeB);
    EXPECT_TRUE(givesTheSameValues([&] { return onednn::multiply(a, transposeA, b, transposeB); }))
        << toString(a.dims()) << " by " << toString(b.dims());
    cpu::tuning.longestPlainProduct = 0;
    EXPECT_TRUE(givesTheSameValues([&] { return onednn::multiply(a, transposeA, b, transposeB); }));
  });
}

TEST_F(Tuned, SamplesFindAWrongRowOfAProduct) {
  const Tensor a = values(DType::Float32, {2, 100, 300});
  const Tensor b = values(DType::Float32, {90, 300});
  Tensor y = onednn::multiply(a, false, b, true);
  EXPECT_NO_THROW(reference::checkProduct(a, false, b, true, y));
  std::fill_n(y.data<float>() + y.size() - 90, 90, 0.0F);
  EXPECT_THROW(reference::checkProduct(a, false, b, true, y), Error);
}

}  // namespace
}  // namespace grapnel::test
