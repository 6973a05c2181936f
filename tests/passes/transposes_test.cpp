#include <random>

#include "core/analysis/summary.h"
#include "names/tensorflow.h"
#include "tests/support/errors.h"
#include "tests/support/numbers.h"

namespace grapnel::test {

namespace {

double bytesAfter(const Outcome& result) {
  return summarize(result.optimization.history.result().graph()).bytesTransposed;
}
Pipeline minimal() { return pipelineOf({"layout-minimal"}, "gpu", Layout::ChannelsFirst); }

std::string transposed(Net& net, const std::string& name, const std::string& x, const Dims& order) {
  return net.add(name, "Transpose", {x, net.integers(name + "/order", order)});
}

// A graph of layers that each make one tensor, of varied sizes.
struct Puzzle {
  enum class Kind : std::uint8_t { Pinned, Converted, Free };
  struct Layer {
    Kind kind;
    std::vector<int> inputs;
    double bytes;
  };

  explicit Puzzle(std::uint32_t seed) {
    std::mt19937 random(seed);
    const auto nameOf = [](int layer) { return "n" + std::to_string(layer); };
    layers.push_back({Kind::Pinned, {}, net.typeOf(net.image("n0")).bytes()});
    std::set<int> unread{0};
    for (int index = 1; index <= 11; ++index) {
      const int a = static_cast<int>(random() % index);
      const int b = static_cast<int>(random() % index);
      const std::string name = nameOf(index);
      Layer layer{Kind::Free, {a}};
      switch (random() % 5) {
        case 0:
          net.conv(name, nameOf(a));
          layer.kind = Kind::Converted;
          break;
        case 1:
          net.add(name, "Softmax", {nameOf(a)});
          layer.kind = Kind::Pinned;
          break;
        case 2:
          net.add(name, "Slice",
                  {nameOf(a), net.integers(name + "/begin", Dims(4, 0)),
                   net.integers(name + "/size", {-1, -1, -1, 2})});
          break;
        case 3: net.add(name, "Relu", {nameOf(a)}); break;
        default:
          net.add(name, "ConcatV2",
                  {nameOf(a), nameOf(b), net.integers(name + "/axis", {3}, Shape::scalar())});
          layer.inputs.push_back(b);
      }
      layer.bytes = net.typeOf(name).bytes();
      for (const int input : layer.inputs) unread.erase(input);
      unread.insert(index);
      layers.push_back(layer);
    }
    for (const int last : unread) {
      net.output(nameOf(last), "out" + nameOf(last));
      layers.push_back({Kind::Pinned, {last}, 0});
    }
  }

  // Tries every layout of every free layer. A tensor pays once if any reader has the other one.
  double leastBytes() const {
    double least = HUGE_VAL;
    for (unsigned choice = 0; choice < 1U << 12; ++choice) {
      const auto isConverted = [&](std::size_t i) {
        return layers[i].kind == Kind::Free ? (choice >> i & 1) != 0
                                            : layers[i].kind == Kind::Converted;
      };
      std::set<int> paid;
      double bytes = 0;
      for (std::size_t reader = 0; reader < layers.size(); ++reader)
        for (const int input : layers[reader].inputs)
          if (isConverted(input) != isConverted(reader) && paid.insert(input).second)
            bytes += layers[input].bytes;
      least = std::min(least, bytes);
    }
    return least;
  }

  Net net;
  std::vector<Layer> layers;
};

TEST(LayoutMinimal, EqualsBruteForceAndNeverCostsMoreThanGrappler) {
  int beaten = 0;
  for (std::uint32_t seed = 0; seed < 60; ++seed) {
    const Puzzle puzzle(seed);
    const double bytes = bytesAfter({puzzle.net, minimal()});
    const double grappler =
        bytesAfter({puzzle.net, pipelineOf({"layout"}, "gpu", Layout::ChannelsFirst)});
    EXPECT_EQ(bytes, puzzle.leastBytes()) << seed;
    EXPECT_LE(bytes, grappler) << seed;
    beaten += bytes < grappler ? 1 : 0;
  }
  EXPECT_GT(beaten, 20);
}

TEST(LayoutMinimal, GivesAKeptOpsNameToItsTransposeAndSaysWhyEachStays) {
  Net net;
  net.conv("last", net.add("resize", "ResizeBilinear",
                           {net.conv("first", net.image()), net.integers("size", {4, 4})}));
  const Outcome result(net, minimal());
  EXPECT_TRUE(result["last"].is(op::Transpose));
  EXPECT_THAT(result.whyNotAt("first/back"), HasSubstr("resize works only with the channels last"));
  EXPECT_TRUE(computesTheSame(result));
}

TEST(LayoutMinimal, PaysNothingForWhatNeedNotMove) {
  Net unneeded;
  unneeded.conv("idle", unneeded.output(unneeded.image()));
  Pipeline keeping = minimal();
  keeping.keep = {"out"};
  EXPECT_EQ(bytesAfter({unneeded, keeping}), 0);

  Net net(Layout::ChannelsFirst);
  net.output(net.add("sums", "BiasAddGrad", {net.input("rows", {2, 3, 4})}, {net.format()}));
  EXPECT_EQ(bytesAfter({net, pipelineOf({"layout-minimal"}, "cpu")}), 0);
}

TEST(LayoutMinimal, FreesTheBordersOnRequestAndSaysSoLoudly) {
  Net net;
  net.output(net.conv("conv", net.image()));
  Pipeline pipeline = minimal();
  pipeline.freeBorders = true;
  const Outcome result(net, pipeline);
  EXPECT_EQ(bytesAfter(result), 0);
  EXPECT_EQ(result["x"].output().shape, (Shape{2, 4, 6, 8}));
  EXPECT_THAT(result.optimization.passes[0].note, HasSubstr("WARNING: The input x is now NCHW"));
  EXPECT_TRUE(computesTheSame(result));
}

TEST(FoldTransposes, LeavesNoneInAModelThatIsWrappedConvByConv) {
  Net net(Layout::ChannelsFirst);
  std::string x = net.input("x", {2, 6, 8, 4});
  for (const std::string name : {"a", "b"}) {
    x = net.conv(name, transposed(net, name + "/in", x, {0, 3, 1, 2}));
    x = net.add(name + "/relu", "Relu", {transposed(net, name + "/out", x, {0, 2, 3, 1})});
  }
  net.output(x);
  const Outcome result(net, pipelineOf({"fold-transposes"}, "cpu"));
  EXPECT_EQ(bytesAfter(result), 0);
  EXPECT_TRUE(computesTheSame(result));
}

TEST(FoldTransposes, AbsorbsThemIntoFlagsConstantsAndReshapes) {
  Net net;
  net.add("product", "MatMul",
          {transposed(net, "rows", net.input("x", {4, 2}), {1, 0}),
           transposed(net, "fixed", net.weights("matrix", {3, 4}), {1, 0})});
  net.output(transposed(net, "thin", net.input("pixel", {2, 1, 1, 4}), {0, 3, 1, 2}));
  const Outcome result(net, pipelineOf({"fold-transposes"}, "cpu"));
  EXPECT_TRUE(result["product"].flag(attr::transpose_a));
  EXPECT_TRUE(result["thin"].is(op::Reshape));
  EXPECT_EQ(bytesAfter(result), 0);
  EXPECT_TRUE(computesTheSame(result));
}

}  // namespace

}  // namespace grapnel::test
