#include <gmock/gmock.h>
#include <sys/mman.h>

#include <filesystem>
#include <random>

#include "core/analysis/assumptions.h"
#include "core/analysis/summary.h"
#include "core/formats/model_file.h"
#include "core/onnx/files/codec.h"
#include "names/onnx.h"
#include "names/tflite.h"
#include "tests/fuzz/targets.h"
#include "tests/support/errors.h"
#include "tests/support/onnx_net.h"

namespace grapnel::test {

namespace {

namespace pb = onnx::pb;

// A branch that reads the graph around it, a function with an attribute, and much that Grapnel has
// no use for.
OnnxNet everything() {
  OnnxNet net;
  net.input();
  net.input("flag", {}, DType::Bool);
  net.norm("n", net.conv("c", "x"));
  net.add("clipped", "Clip", {"n", "", net.weights({})});
  net.graph().mutable_node()->rbegin()->set_name("a name");
  net.add("y", "If", {"flag"});
  for (const auto& [name, source] : {std::pair{"then_branch", "clipped"}, {"else_branch", "c"}}) {
    OnnxNet branch;
    branch.output(branch.add(std::string(name) + ".out", "Relu", {source}));
    net.body(name, branch);
  }
  OnnxNet inner;
  inner.add("result", "Softmax", {"argument"}, {{onnx::attr::axis, Dim{0}}});
  inner.graph().mutable_node(0)->mutable_attribute(0)->set_ref_attr_name("along");
  pb::Function& function = *net.message.add_functions();
  function.set_name("Spread");
  function.set_domain("own");
  function.add_input("argument");
  function.add_output("result");
  *function.mutable_node() = inner.graph().node();
  *function.mutable_opset_import() = net.message.opset_import();
  net.message.add_opset_import()->set_domain("own");
  for (const auto& [name, axis] : {std::pair{"z", 1}, {"w", 3}}) {
    net.output(net.add(name, "Spread", {"y"}, {{std::string("along"), Dim{axis}}}));
    net.graph().mutable_node()->rbegin()->set_domain("own");
  }
  net.output("x");
  net.message.mutable_unknown_fields()->AddLengthDelimited(99, "metadata");
  net.graph().mutable_node(0)->mutable_unknown_fields()->AddLengthDelimited(6, "a doc string");
  pb::Tensor& listed = *net.graph().add_initializer();
  listed.set_name("four bits");
  listed.set_data_type(22);
  listed.add_dims(2);
  listed.add_int32_data(0x7f);
  return net;
}

void pointOutside(pb::Tensor& tensor, const std::string& location, const std::string& offset) {
  for (const auto& [key, value] : {std::pair{"location", location},
                                   {"offset", offset},
                                   {"length", std::to_string(tensor.raw_data().size())}}) {
    tensor.add_external_data()->set_key(key);
    tensor.mutable_external_data()->rbegin()->set_value(value);
  }
  tensor.clear_raw_data();
  tensor.set_data_location(1);
}

class OnnxFiles : public testing::Test {
 protected:
  pb::Model written(const Model& model) {
    writeModel(model, folder.path("out.onnx"));
    pb::Model message;
    EXPECT_TRUE(message.ParseFromString(folder.read("out.onnx")));
    return message;
  }

  // The filter lies in a file of its own.
  std::string withExternalData(const std::string& location, const std::string& name = "in.onnx") {
    OnnxNet net;
    net.add("y", "Conv", {net.input(), net.weights({16, 4, 3, 3})});
    pb::Tensor& filter = *net.graph().mutable_initializer(0);
    folder.write("weights.bin", "skip" + filter.raw_data());
    pointOutside(filter, location, "4");
    return net.save(folder, name);
  }

  std::string errorFromReading(const std::string& path) const {
    return errorFrom([&] { readModel(path); });
  }

  Scratch folder;
};

TEST_F(OnnxFiles, ComeBackAsTheyWereWhateverTheirName) {
  const OnnxNet net = everything();
  EXPECT_EQ(written(readModel(net.save(folder, "model.pb"))).SerializeAsString(),
            net.message.SerializeAsString());
}

TEST_F(OnnxFiles, AResultKeepsWhatItDoesNotUnderstandAndDropsInlinedFunctions) {
  const Model result = optimized(everything().finish());
  EXPECT_EQ(opsOf(result), "BatchNormalization Clip Conv If Softmax Softmax");
  const pb::Model message = written(result);
  EXPECT_EQ(message.functions_size(), 0);
  EXPECT_THAT(
      message.SerializeAsString(),
      testing::AllOf(HasSubstr("metadata"), HasSubstr("a doc string"), HasSubstr("a name")));
}

TEST_F(OnnxFiles, ExternalDataIsReadAndWrittenBesideTheModel) {
  const Model model = readModel(withExternalData("weights.bin"));
  const ConstantPtr filter = model.graph().findByName("net.w1")->value();
  EXPECT_EQ(*filter, *Constant::of(Tensor::random(DType::Float32, {16, 4, 3, 3}, -1, 1, 0)));
  for (int round = 0; round < 2; ++round)
    written(round == 0 ? model : readModel(folder.path("out.onnx")));
  EXPECT_EQ(folder.read("out.onnx.data"), filter->bytes.view());
  EXPECT_EQ(*readModel(folder.path("out.onnx")).graph().findByName("net.w1")->constant(), *filter);
}

TEST_F(OnnxFiles, WeightsThatNoStepChangesStayOnDisk) {
  OnnxNet net;
  const std::string first = net.weights({256, 256});
  const std::string second = net.weights({256, 256});
  net.add("hidden", "MatMul", {net.input("x", {"1", "256"}), first});
  net.add("y", "MatMul", {net.add("same", "Identity", {net.add("r", "Relu", {"hidden"})}), second});
  for (pb::Tensor& weight : *net.graph().mutable_initializer()) {
    folder.write(weight.name(), weight.raw_data());
    pointOutside(weight, weight.name(), "0");
  }
  const Model model = readModel(net.save(folder, "in.onnx"));
  // To read past the first quarter of either is now a fault.
  for (const std::string& name : {first, second}) {
    const Bytes& mapped = model.graph().findByName(name)->constant()->bytes;
    const std::size_t quarter = mapped.size() / 4;
    ASSERT_EQ(mprotect(const_cast<char*>(mapped.data()) + quarter, 3 * quarter, PROT_NONE), 0);
  }
  EXPECT_EQ(opsOf(runPipeline(model, {}).result()), "MatMul MatMul Relu");
}

TEST_F(OnnxFiles, ExternalDataThatIsAbsentShortOrElsewhereIsRefusedByName) {
  EXPECT_THAT(errorFromReading(withExternalData("other.bin")),
              HasSubstr("other.bin is not beside"));
  std::filesystem::create_directory(folder.path("inner"));
  std::filesystem::create_symlink("../weights.bin", folder.path("inner/link.bin"));
  for (const std::string& location :
       {std::string("../weights.bin"), folder.path("weights.bin"), std::string("link.bin")})
    EXPECT_THAT(errorFromReading(withExternalData(location, "inner/in.onnx")),
                HasSubstr(location + " lies outside"));
  const std::string path = withExternalData("weights.bin");
  std::filesystem::resize_file(folder.path("weights.bin"), 100);
  EXPECT_THAT(errorFromReading(path), HasSubstr("weights.bin is truncated"));
}

TEST_F(OnnxFiles, AFileThatEndsEarlyIsCalledTruncated) {
  OnnxNet net;
  net.output(net.conv("y", net.input()));
  const std::string bytes = net.message.SerializeAsString();
  for (std::size_t size = 1; size < bytes.size(); ++size)
    ASSERT_THAT(errorFromReading(folder.write("cut.onnx", bytes.substr(0, size))),
                HasSubstr("truncated"))
        << size;
}

TEST_F(OnnxFiles, ATensorOfTwoMakersAndAFunctionThatRecursesAreRefused) {
  OnnxNet twice;
  twice.add("x", "Relu", {twice.input()});
  EXPECT_THAT(errorFromReading(twice.save(folder)), HasSubstr("two nodes give the tensor x"));
  OnnxNet net = everything();
  pb::Node& inner = *net.message.mutable_functions(0)->mutable_node(0);
  inner.set_op_type("Spread");
  inner.set_domain("own");
  EXPECT_THAT(errorFromReading(net.save(folder)), HasSubstr("recurse"));
}

TEST_F(OnnxFiles, OnlyAnOnnxFileHoldsAnOnnxModel) {
  EXPECT_THAT(errorFrom([&] { writeModel(everything().finish(), folder.path("a.pb")); }),
              HasSubstr("must end in .onnx"));
  Net net;
  net.image();
  EXPECT_THAT(errorFrom([&] { writeModel(net.finish(), folder.path("a.onnx")); }),
              HasSubstr("does not convert"));
}

TEST_F(OnnxFiles, AssumptionsAndKeptTensorsBecomeItsInterface) {
  OnnxNet net;
  net.add("y", "Tanh",
          {net.add("r", "Relu", {net.conv("c", net.input("x", {"N", "4", "H", "W"}))})});
  Model model = net.finish();
  setInputShape(model, "x", {2, 4, 6, 6});
  cutAt(model, "c");
  const Model result = optimized(model, {.keep = {"r"}});
  EXPECT_EQ(opsOf(result), "Relu");
  const pb::Graph graph = written(result).graph();
  ASSERT_EQ(graph.input_size(), 1);
  EXPECT_EQ(graph.input(0).name(), "c");
  EXPECT_EQ(onnx::decodeType(graph.output(0).type()).shape, Shape({2, 4, 4, 4}));
}

TEST_F(OnnxFiles, AnOldFileListsItsNewWeightsAsInputs) {
  OnnxNet net(7);
  net.message.set_ir_version(3);
  net.norm("y", net.conv("c", net.input()));
  const pb::Graph graph = written(optimized(net.finish())).graph();
  EXPECT_EQ(graph.initializer_size(), 2);
  EXPECT_EQ(graph.input_size(), 3);
}

TEST_F(OnnxFiles, NoDamageCrashesTheReaderOrThePasses) {
  const std::string whole = everything().message.SerializeAsString();
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 400; ++round) {
    std::string bytes = whole;
    bytes[4 + random() % (bytes.size() - 4)] = static_cast<char>(random() % 128);
    accepted += feedModel(bytes) ? 1 : 0;
  }
  EXPECT_THAT(accepted, testing::AllOf(testing::Gt(100), testing::Lt(400)));
}

}  // namespace

}  // namespace grapnel::test
