#include <gmock/gmock.h>

#include "core/analysis/summary.h"
#include "core/graph/dialect.h"
#include "names/onnx.h"
#include "tests/support/errors.h"
#include "tests/support/onnx_net.h"

namespace grapnel::test {
namespace {

// The ops that the pipeline leaves, which has added no more than a twentieth and a few kilobytes.
std::string leftWithoutGrowth(const OnnxNet& net, double forTables = 0) {
  const Scratch folder;
  const auto size = static_cast<double>(std::filesystem::file_size(net.save(folder)));
  const Model result = optimized(net.finish());
  result.dialect->write(runPipeline(net.finish(), {}).result(), folder.path("out.onnx"));
  EXPECT_LE(static_cast<double>(std::filesystem::file_size(folder.path("out.onnx"))),
            1.05 * size + 4096 + forTables);
  return opsOf(result);
}

TEST(Folding, KeepsTiedWeightsOne) {
  OnnxNet transposed;
  const std::string table = transposed.weights({500, 64});
  transposed.add("rows", "Gather", {table, transposed.input("x", {"1", "7"}, DType::Int64)});
  transposed.add("y", "MatMul", {"rows", transposed.transpose("t", table, {1, 0})});
  EXPECT_EQ(leftWithoutGrowth(transposed), "Gather MatMul Transpose");

  OnnxNet scaled;
  const std::string filter = scaled.weights({64, 64, 3, 3});
  scaled.norm("a", scaled.add("first", "Conv", {scaled.input("x", {"1", "64", "5", "5"}), filter}),
              64);
  scaled.norm("y", scaled.add("second", "Conv", {scaled.add("r", "Relu", {"a"}), filter}), 64);
  EXPECT_EQ(leftWithoutGrowth(scaled), "BatchNormalization BatchNormalization Conv Conv Relu");
}

TEST(Folding, TakesAPackedWeightApart) {
  OnnxNet net;
  const std::string packed = net.weights({192, 64});
  std::string last = net.input("x", {"1", "64"});
  for (Dim part = 0; part < 3; ++part)
    last = net.add(
        fmt::format("y{}", part), "MatMul",
        {last, net.add(fmt::format("w{}", part), "Slice",
                       {packed, net.integers({64 * part}), net.integers({64 * part + 64})})});
  EXPECT_EQ(leftWithoutGrowth(net), "MatMul MatMul MatMul");
}

TEST(Folding, SpellsOutOnlyWhatIsSmallOfAFilledConstant) {
  const auto added = [](Dim size) {
    OnnxNet net(18);
    net.add("zeros", "ConstantOfShape", {net.integers({1000, 1000})});
    net.add("corner", "Slice",
            {net.add("mask", "Trilu", {net.add("ones", "Cos", {"zeros"})}), net.integers({0, 0}),
             net.integers({size, size})});
    net.add("y", "Add", {net.input("x", {"1"}), "corner"});
    return leftWithoutGrowth(net, 124e3);
  };
  EXPECT_EQ(added(8), "Add");
  EXPECT_EQ(added(100), "Add");
  EXPECT_EQ(added(500), "Add ConstantOfShape Cos Slice Trilu");
}

TEST(Folding, TakesAnOpWithAnInputLeftOut) {
  OnnxNet net;
  net.add("y", "Add",
          {net.input("x", {"3"}), net.add("c", "Clip", {net.weights({3}), "", net.weights({})})});
  EXPECT_EQ(leftWithoutGrowth(net), "Add");
}

TEST(Merging, AChainOfConcatenationsIsOneStep) {
  OnnxNet net;
  std::string last = net.input("x", {"1", "2"});
  for (int i = 0; i < 50; ++i)
    last = net.add(fmt::format("t{}", i), "Concat", {last, "x"},
                   {{onnx::attr::axis, Dim{i % 2 == 0 ? 1 : -1}}});
  EXPECT_EQ(leftWithoutGrowth(net), "Concat");
  EXPECT_EQ(runPipeline(net.finish(), {}).size(), 1);
}

}  // namespace
}  // namespace grapnel::test
