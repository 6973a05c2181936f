#include "core/runtime/samples.h"

#include <QImage>
#include <filesystem>

#include "core/files/npy.h"
#include "core/verify/verify.h"
#include "passes/tools/export.h"
#include "passes/tools/tensor_values.h"
#include "tests/support/errors.h"
#include "tests/support/onnx_net.h"

namespace grapnel::test {
namespace {

class SampleFiles : public testing::Test {
 protected:
  static Model taking(const Names& sizes) {
    OnnxNet net;
    net.add("y", "Relu", {net.input("x", sizes)});
    return net.finish();
  }

  std::string orangePicture(const std::string& name) const {
    QImage picture(40, 30, QImage::Format_ARGB32);
    picture.fill(qRgb(255, 102, 0));
    picture.save(folder.path(name).c_str(), "PNG");
    return folder.path(name);
  }

  std::string array(const Dims& dims, DType dtype = DType::Float32) const {
    writeNpy(Tensor::random(dtype, dims, 0, 9, 1), folder.path("x.npy"));
    return folder.path("x.npy");
  }

  Scratch folder;
};

TEST_F(SampleFiles, GetTheirSizeAndLayoutFromTheModelAndTheirRangeFromThePreset) {
  const std::string picture = orangePicture("a.png");
  const auto pixelsOf = [&](const Names& sizes, const char* preset) {
    return SampleSet({{picture}, preset}, taking(sizes))[0].at("x").toDoubles();
  };
  const auto areNear = [](const std::vector<double>& values) {
    return testing::Pointwise(testing::DoubleNear(1e-5), values);
  };
  EXPECT_THAT(pixelsOf({"N", "3", "1", "2"}, ""), areNear({1, 1, 0.4, 0.4, 0, 0}));
  EXPECT_THAT(pixelsOf({"1", "1", "1", "3"}, "bytes:bgr"), areNear({0, 102, 255}));
  EXPECT_THAT(pixelsOf({"1", "3", "1", "1"}, "255/5,2,0/10,10,10"), areNear({25, 10, 0}));
  EXPECT_THAT(errorFrom([&] { pixelsOf({"1", "3", "H", "W"}, ""); }),
              HasSubstr("gives a picture no size"));
  EXPECT_THAT(errorFrom([&] { pixelsOf({"1", "3", "2", "2"}, "bright"); }),
              HasSubstr("use unit, imagenet"));
}

TEST_F(SampleFiles, AreFoundInFoldersWithoutWhatIsHidden) {
  std::filesystem::create_directory(folder.path("cats"));
  orangePicture("cats/b.PNG");
  orangePicture("a.png");
  folder.write("._a.png", "A Mac leaves this.");
  folder.write("labels.txt", "cat");
  const SampleSet samples({{folder.path("")}}, taking({"1", "3", "8", "8"}));
  EXPECT_EQ(samples.size(), 2);
  EXPECT_EQ(samples.nameOf(1), "b.PNG");
}

TEST_F(SampleFiles, AreStacksBatchesOrSingleInputs) {
  const Model model = taking({"N", "4", "5"});
  for (const auto& [dims, count] :
       {std::pair<Dims, int>{{7, 1, 4, 5}, 7}, {{7, 4, 5}, 7}, {{1, 4, 5}, 1}, {{4, 5}, 1}}) {
    const SampleSet samples({{array(dims, DType::Float64)}}, model);
    EXPECT_EQ(samples.size(), count);
    EXPECT_EQ(samples[count - 1].at("x").dims(), (Dims{1, 4, 5}));
    EXPECT_FLOAT_EQ(samples[count - 1].at("x").toDoubles().back(),
                    readNpy(folder.path("x.npy")).toDoubles().back());
  }
}

TEST_F(SampleFiles, AreNamedWithTheCauseWhereTheyDoNotFit) {
  const auto refusal = [](const std::string& path) {
    return errorFrom([&] { SampleSet({{path}}, taking({"1", "3", "4", "4"})); });
  };
  EXPECT_THAT(refusal(array({1, 4, 4, 3})),
              HasSubstr("x.npy: it has the shape 1×4×4×3, and the input x takes 1×3×4×4"));
  EXPECT_THAT(refusal(array({1, 3, 4, 4}, DType::UInt8)), HasSubstr("it holds uint8 values"));
  EXPECT_THAT(refusal(folder.write("broken.png", "no picture")),
              HasSubstr("broken.png: the picture cannot be read"));
}

TEST(Accuracy, TellsTheErrorThatANodeAddsFromWhatItInherits) {
  const auto chain = [](double factor) {
    OnnxNet net;
    net.add("first", "Mul",
            {net.input(), net.constant(Tensor::filled(DType::Float32, {}, factor))});
    net.add("y", "Neg", {"first"});
    return net.finish();
  };
  const SampleSet samples({}, chain(1));
  const Accuracy accuracy = measureAccuracy({chain(1)}, {chain(1.1)}, {"y"}, samples);
  EXPECT_NEAR(accuracy.outputs[0].decibels(), 20, 1e-3);
  EXPECT_NEAR(accuracy.outputs[0].cosine(), 1, 1e-6);
  EXPECT_THAT(accuracy.summary(), HasSubstr("On 4 made-up inputs, the error of y is 10%"));
  const std::vector<TensorAccuracy> tensors = measureTensors(chain(1), chain(1.1), {"y"}, samples);
  EXPECT_THAT(transformed(tensors, &TensorAccuracy::error),
              testing::Each(testing::DoubleNear(0.1, 1e-5)));
  EXPECT_THAT(transformed(tensors, &TensorAccuracy::added),
              ElementsAre(testing::DoubleNear(0.1, 1e-5), 0));
}

// ONNX Runtime's quantizer drops a Relu, and gives its name to the tensor before the quantize pair.
TEST(Accuracy, TakesANameForWhatItsReadersGet) {
  OnnxNet plain;
  plain.add("y", "Neg",
            {plain.add("relu", "Relu", {plain.add("sum", "Add", {plain.input(), "x"})})});
  OnnxNet quantized;
  const std::string scale = quantized.constant(Tensor::filled(DType::Float32, {}, 0.02));
  quantized.add("q", "QuantizeLinear",
                {quantized.add("relu", "Add", {quantized.input(), "x"}), scale});
  quantized.add("y", "Neg", {quantized.add("dq", "DequantizeLinear", {"q", scale})});
  const Verification result = verify(plain.finish(), quantized.finish(), {"y"}, {.byTensor = true});
  EXPECT_EQ(result.outcome(), Agreement::Same) << result.summary();
  const std::vector<TensorAccuracy> tensors = result.accuracy.value_or(Accuracy()).tensors;
  EXPECT_THAT(transformed(tensors, &TensorAccuracy::error),
              ElementsAre(testing::Lt(0.02), testing::Lt(0.02)));
}

TEST_F(SampleFiles, KeepARuinedModelFromBeingWritten) {
  // Its output is a small difference of large numbers.
  OnnxNet net;
  const std::string weights = net.weights({4, 4, 1, 1});
  net.add("first", "Conv", {net.input(), weights});
  net.add("second", "Conv",
          {net.add("moved", "Mul", {"x", net.constant(Tensor::filled(DType::Float32, {}, 1.0001))}),
           weights});
  net.add("y", "Sub", {"first", "second"});
  Pipeline pipeline{
      .skip = {"narrow-layer@first"}, .precision = "int8", .samples = {{array({5, 2, 4, 4, 4})}}};
  const auto refusal = [&] {
    const History history = runPipeline(net.finish(), pipeline);
    return errorFrom(
        [&] { exportModel(history, history.size(), pipeline, folder.path("out.onnx")); });
  };
  EXPECT_THAT(refusal(), HasSubstr("with --max-error"));
  EXPECT_FALSE(folder.has("out.onnx"));
  pipeline.maxError = 0.05;
  EXPECT_EQ(refusal(), "");
}

TEST(TensorValues, LeadToTheOverflowBehindANaN) {
  OnnxNet net;
  net.add("huge", "Exp", {net.add("scaled", "Mul", {net.input("x", {"2"}), "x"})});
  net.add("y", "Sub", {"huge", "huge"});
  const Model model = net.finish();
  const auto culpritAt = [&](double x) {
    const NodePtr node =
        firstNotFinite(model, {"y"}, {{"x", Tensor::filled(DType::Float32, {2}, x)}});
    return node ? node->name : "";
  };
  EXPECT_EQ(culpritAt(1), "");
  EXPECT_EQ(culpritAt(20), "huge");
  EXPECT_EQ(culpritAt(NAN), "x");
}

}  // namespace
}  // namespace grapnel::test
