// Weights that stay on disk, and runs that hold few of them at a time.

#include <gmock/gmock.h>

#include <QScopeGuard>
#include <fstream>

#include "core/formats/model_file.h"
#include "core/graph/weight_bytes.h"
#include "core/runtime/feeds.h"
#include "names/onnx.h"
#include "tests/support/onnx_net.h"

namespace grapnel::test {
namespace {

// Of the mapping in which the bytes begin, how many kB are in this program's memory.
std::size_t residentKilobytesOf(const Bytes& bytes) {
  const std::string start = fmt::format("{:x}-", reinterpret_cast<std::uintptr_t>(bytes.data()));
  std::ifstream mappings("/proc/self/smaps");
  std::string word;
  while (mappings >> word && !word.starts_with(start)) continue;
  while (mappings >> word && word != "Rss:") continue;
  std::size_t kilobytes = SIZE_MAX;
  mappings >> kilobytes;
  return kilobytes;
}

class WeightsOnDisk : public testing::Test {
 protected:
  WeightsOnDisk() { mostWeightsInMemory = 0; }
  ~WeightsOnDisk() override { mostWeightsInMemory = usual_; }

  Scratch folder;
  // Of several pieces.
  const Tensor values = Tensor::random(DType::Int8, {9'000'001}, -100, 100, 0);

 private:
  std::size_t usual_ = mostWeightsInMemory;
};

TEST_F(WeightsOnDisk, LeaveMemoryOnceTheyAreRead) {
  const ConstantPtr weight = Constant::of(values);
  EXPECT_EQ(residentKilobytesOf(weight->bytes), 0U);
  EXPECT_TRUE(weight->bytes.view() == std::string_view(values.data<char>(), values.bytes()));
  EXPECT_GT(residentKilobytesOf(weight->bytes), 8000U);
  EXPECT_EQ(relativeError(weight->dense(), values), 0);
  EXPECT_EQ(residentKilobytesOf(weight->bytes), 0U);
  EXPECT_TRUE(sameValue(weight, Constant::of(values)));
  EXPECT_EQ(residentKilobytesOf(weight->bytes), 0U);
}

TEST_F(WeightsOnDisk, DifferByTheirLastByte) {
  Tensor other = Constant::of(values)->dense();
  other.data<std::int8_t>()[other.size() - 1] = 101;
  EXPECT_FALSE(sameValue(Constant::of(values), Constant::of(other)));
  EXPECT_GT(relativeError(other, values), 0);
}

TEST_F(WeightsOnDisk, StayInMemoryWhereNoFileCanBeWritten) {
  const auto restore = qScopeGuard([usual = qgetenv("TMPDIR")] {
    usual.isEmpty() ? qunsetenv("TMPDIR") : qputenv("TMPDIR", usual);
  });
  qputenv("TMPDIR", folder.path("absent").c_str());
  const ConstantPtr weight = Constant::of(values);
  for (int reading = 0; reading < 2; ++reading)
    EXPECT_EQ(relativeError(weight->dense(), values), 0);
}

TEST_F(WeightsOnDisk, AreWrittenBackByteForByteAtAnyDepth) {
  OnnxNet net;
  net.input("flag", {}, DType::Bool);
  // Around the sizes at which a length takes one byte more.
  for (const Dim count : {1, 1024, 4093, 4096, 524'287, 524'288}) net.weights({count});
  net.add("y", "If", {"flag"});
  for (const std::string name : {"then_branch", "else_branch"}) {
    OnnxNet branch;
    branch.weights({5000});
    branch.graph().mutable_initializer(0)->set_name(name + ".weight");
    branch.output(branch.add(name + ".out", "Relu", {name + ".weight"}));
    net.body(name, branch);
  }
  writeModel(readModel(net.save(folder)), folder.path("out.onnx"));
  EXPECT_TRUE(folder.read("out.onnx") == folder.read("in.onnx"));
}

TEST_F(WeightsOnDisk, AreFoldedAndConverted) {
  OnnxNet net;
  const std::string wide =
      net.add("wide", "MatMul",
              {net.input("x", {"2", "501"}), net.transpose("t", net.weights({603, 501}), {1, 0})});
  net.add("y", "MatMul", {wide, net.weights({603, 11})});
  EXPECT_EQ(opsOf(optimized(net.finish())), "MatMul MatMul");
  EXPECT_EQ(opsOf(optimized(net.finish(), {.target = {Target::Kind::TfLite}})),
            "FULLY_CONNECTED FULLY_CONNECTED");
}

TEST(RunningOnce, PreparesEachWeightJustBeforeItsReader) {
  OnnxNet net;
  for (const std::string name : {"t1", "t2"}) net.transpose(name, net.weights({4, 4}), {1, 0});
  net.add("y", "MatMul", {net.add("first", "MatMul", {net.input(), "t1"}), "t2"});
  const Model model = net.finish();
  const NamedFeeds feeds = drawInputs(model, {"y"}, {}, 1, 0);
  Names order;
  const Program program = programFor(model, feeds, {"y"}, {.runsOnce = true});
  const Tensor y = program.run({}, [&](const Node& node, auto, double) {
    if (!node.is(Kind::Result)) order.push_back(node.constant() ? "weight" : node.op->name);
  })[0];
  EXPECT_THAT(order, testing::ElementsAre("weight", "Transpose", "MatMul", "weight", "Transpose",
                                          "MatMul"));
  EXPECT_EQ(relativeError(y, programFor(model, feeds, {"y"}, {}).run()[0]), 0);
}

TEST(RunningAgain, ReadsANodeAnewWhenItsOperandsChange) {
  OnnxNet net;
  net.add("y", "Reshape", {net.input("x", {"n"}), net.input("sizes", {"2"}, DType::Int64)});
  const Model model = net.finish();
  const auto feedsOf = [](Dim count, const Dims& sizes) {
    return NamedFeeds{{"x", Tensor::filled(DType::Float32, {count}, 1)},
                      {"sizes", Constant::ofInts(sizes, {2}, DType::Int64)->dense()}};
  };
  Program program = programFor(model, feedsOf(12, {3, -1}), {"y"}, {});
  EXPECT_EQ(program.run()[0].dims(), (Dims{3, 4}));
  program.feed(placeFeeds(model.graph(), feedsOf(12, {2, -1})));
  EXPECT_EQ(program.run()[0].dims(), (Dims{2, 6}));
  program.feed(placeFeeds(model.graph(), feedsOf(8, {2, -1})));
  EXPECT_EQ(program.run()[0].dims(), (Dims{2, 4}));
}

}  // namespace
}  // namespace grapnel::test
