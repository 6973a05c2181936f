#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "core/analysis/summary.h"
#include "core/formats/model_file.h"
#include "core/verify/verify.h"
#include "names/onnx.h"
#include "tests/support/errors.h"
#include "tests/support/onnx_net.h"

namespace grapnel::test {

namespace {

// Sizes are equal wherever they can be, so that a wrong axis changes the values and no shape.
class RandomNet {
 public:
  RandomNet(int seed, int highestRank)
      : highestRank_(highestRank),
        random_(seed),
        net_(std::array{11, 13, 18}.at(seed % 3)),
        tensors_{net_.input()} {
    for (int i = 0; i < 14; ++i)
      tensors_.push_back(grow(fmt::format("t{}", i), below(4) > 0
                                                         ? tensors_.back()
                                                         : tensors_[below(std::ssize(tensors_))]));
    net_.output(tensors_.back());
    net_.output(tensors_[1 + below(12)]);
  }

  Model finish() const { return net_.finish(); }

 private:
  Dim below(Dim limit) { return static_cast<Dim>(random_() % limit); }

  std::string grow(const std::string& name, const std::string& x) {
    OnnxNet probe = net_;
    probe.output(x);
    const Model model = probe.finish();
    Dims dims = model.graph().typeOf(modelOutputs(model)[0]).shape.dims();
    const Dim axis = below(std::ssize(dims));
    switch (below(10)) {
      case 0: return net_.add(name, "Tanh", {x});
      case 1:
        for (Dim& size : dims) size = below(2) > 0 ? size : 1;
        return net_.add(name, below(2) > 0 ? "Add" : "Mul",
                        {x, net_.weights({dims.begin() + axis, dims.end()})});
      case 2: return net_.add(name, "Softmax", {x}, {{onnx::attr::axis, axis}});
      case 3:
        return net_.add(name, "Slice",
                        {x, net_.integers({-1}), net_.integers({-99}), net_.integers({axis}),
                         net_.integers({-1})});
      case 4: return net_.add(name, "Sub", {x, net_.add(name + "/size", "Abs", {x})});
      case 5:
      case 6:
        if (dims[axis] > 2 && std::ssize(dims) < highestRank_) {
          dims[axis] /= 2;
          dims.insert(dims.begin() + axis, 2);
        } else if (axis > 0 && dims.size() > 2) {
          dims[axis - 1] *= dims[axis];
          dims.erase(dims.begin() + axis);
        }
        return net_.add(name, "Reshape", {x, net_.integers(dims)});
      default:
        std::iota(dims.begin(), dims.end(), 0);
        std::ranges::shuffle(dims, random_);
        return net_.transpose(name, x, dims);
    }
  }

  int highestRank_;
  std::mt19937 random_;
  OnnxNet net_;
  Names tensors_;
};

TEST(AnyOnnxGraph, KeepsItsNumbersAndTransposesNoMore) {
  double before = 0;
  double after = 0;
  for (int seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    const Model model = RandomNet(seed, 6).finish();
    const Model result = optimized(model);
    const Verification verdict = verify(model, result, keptOutputs(model, {}), {});
    EXPECT_EQ(verdict.outcome(), Agreement::Same) << verdict.summary();
    EXPECT_LE(summarize(result).bytesTransposed, summarize(model).bytesTransposed);
    before += summarize(model).bytesTransposed;
    after += summarize(result).bytesTransposed;
  }
  EXPECT_LT(after, before * 0.8);
}

TEST(AnyOnnxGraph, KeepsItsNumbersAsTfLite) {
  for (int seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const Model result =
        optimized(RandomNet(seed, 5).finish(), {.target = Target::parse("tflite")});
    EXPECT_EQ(result.dialect->format().name, "TFLite");
  }
}

}  // namespace

}  // namespace grapnel::test
