#include <filesystem>
#include <random>

#include "core/analysis/summary.h"
#include "core/files/npy.h"
#include "core/files/output_file.h"
#include "core/formats/model_file.h"
#include "core/tensorflow/files/container.h"
#include "core/tensorflow/files/proto/graph.pb.h"
#include "kernels/cpu/machine.h"
#include "tests/support/errors.h"
#include "tests/support/function_model.h"
#include "tests/support/random_graph.h"
#include "tests/support/scratch.h"

namespace grapnel::test {
namespace {

using namespace std::string_literals;

class Files : public testing::Test {
 protected:
  std::string bytesOf(const Model& model, const std::string& name = "out.pb") const {
    writeModel(model, folder.path(name));
    return folder.read(name);
  }
  Model read(std::string_view bytes) const { return readModel(folder.write("in.pb", bytes)); }
  std::string refusalOf(std::string_view bytes) const {
    return errorFrom([&] { read(bytes); });
  }

  Scratch folder;
  const std::string binary = bytesOf(randomGraph(1, 20, Layout::ChannelsLast));
};

TEST_F(Files, ComeBackTheSameThroughEachFormatWhateverTheirName) {
  for (const char* name : {"a.pb", "a.pbtxt", "a.meta"})
    EXPECT_EQ(bytesOf(read(bytesOf(read(binary), name))), binary) << name;
  EXPECT_EQ(containerOf(read(folder.read("a.meta"))), Container::MetaGraph);
}

TEST_F(Files, KeepUnknownOpsAttributesSpellingsAndFunctions) {
  const std::string text = bytesOf(
      read(textWithFunction(textNode("node", "odd", "Frobnicate", {"image:0", "absent:2", "^image"},
                                     "attr { key: 'level' value { i: 11 } }"))),
      "a.pbtxt");
  for (const char* part :
       {"Frobnicate", "\"image:0\"", "\"absent:2\"", "\"^image\"", "i: 11", "relu:activations:0"})
    EXPECT_THAT(text, HasSubstr(part));
  EXPECT_THAT(text, testing::Not(HasSubstr("name: \"absent\"")));
}

TEST_F(Files, KeepUnknownFieldsAndRefuseToLoseThemInText) {
  const std::string field99 = "\x98\x06\x07";
  const Model model = read(binary + field99);
  EXPECT_EQ(bytesOf(model), binary + field99);
  EXPECT_THAT(errorFrom([&] { bytesOf(model, "a.pbtxt"); }), HasSubstr("text would lose"));
}

tf::Node constantNode(const std::string& name, const std::string& content) {
  tf::Node node;
  node.set_name(name);
  node.set_op("Const");
  node.add_attr()->set_key("value");
  tf::Tensor& tensor = *node.mutable_attr(0)->mutable_value()->mutable_tensor();
  tensor.set_dtype(tf::DT_UINT8);
  tensor.mutable_tensor_shape()->add_dim()->set_size(std::ssize(content));
  tensor.set_tensor_content(content);
  return node;
}

TEST_F(Files, KeepWhatATensorSaysBesidesItsValues) {
  tf::Graph graph;
  const auto addTensor = [&]() -> tf::Tensor& {
    const std::string name = std::to_string(graph.node_size());
    tf::Node& node = *graph.add_node() = constantNode(name, "abc");
    return *node.mutable_attr(0)->mutable_value()->mutable_tensor();
  };
  addTensor();
  addTensor().set_version_number(1);
  addTensor().add_int_val(7);
  addTensor().mutable_tensor_shape()->mutable_dim(0)->set_name("n");
  ASSERT_TRUE(addTensor().mutable_tensor_shape()->MergeFromString("\x98\x06\x07"));
  const std::string bytes = graph.SerializeAsString();
  const Model model = read(bytes);
  EXPECT_EQ(bytesOf(model), bytes);
  EXPECT_EQ(model.graph()[0].attributes.items()[0].spelling, nullptr);
}

TEST_F(Files, ShareAttributesOnlyBetweenNodesThatSpellThemAlike) {
  constexpr int kValues = 1000;
  tf::Graph graph;
  for (int index = 0; index < 3 * kValues; ++index) {
    tf::Node& node = *graph.add_node() =
        constantNode(std::to_string(index), std::to_string(index / 3));
    if (index % 3 == 2) node.mutable_experimental_debug_info()->add_original_node_names("old");
  }
  const std::string bytes = graph.SerializeAsString();
  const Model model = read(bytes);
  EXPECT_TRUE(bytesOf(model) == bytes);
  EXPECT_EQ(model.graph()[3].value(), model.graph()[4].value());
}

TEST_F(Files, ReadAsCleanOnesHoweverAnEditorSavedThem) {
  const std::string text = "# A comment\n" + bytesOf(read(binary), "a.pbtxt");
  std::string windows = "\xef\xbb\xbf";
  std::string wide = "\xff\xfe";
  for (const char letter : text) {
    windows += letter == '\n' ? "\r\n" : std::string(1, letter);
    wide += {letter, '\0'};
  }
  EXPECT_EQ(bytesOf(read(windows)), binary);
  EXPECT_EQ(bytesOf(read(wide)), binary);
}

TEST_F(Files, OpenASavedModelByItsFolderWithItsSignature) {
  folder.write("saved_model.pbtxt",
               "meta_graphs { graph_def {" +
                   textWithFunction(textCall("a", "image") + textCall("b", "image")) +
                   "} signature_def { key: 'serving_default' value { outputs { key: 'y' value { "
                   "name: 'b:0' } } } } }");
  const Model model = readModel(folder.path(""));
  EXPECT_EQ(containerOf(model), Container::SavedModel);
  ASSERT_EQ(modelOutputs(model).size(), 1);
  EXPECT_EQ(model.graph().nameOf(modelOutputs(model)[0]), "b");
}

TEST_F(Files, AreRefusedWithTheCause) {
  EXPECT_THAT(errorFrom([&] { readModel(folder.path("gone.pb")); }),
              HasSubstr("gone.pb: No such file"));
  EXPECT_THAT(refusalOf(""), HasSubstr("empty"));
  EXPECT_THAT(refusalOf(binary.substr(0, binary.size() / 2)), HasSubstr("truncated"));
  EXPECT_THAT(refusalOf("\x1c\0\0\0TFL3"s), HasSubstr("TFLite"));
  EXPECT_THAT(refusalOf("\x89HDF\r\n"), HasSubstr("HDF5"));
  EXPECT_THAT(refusalOf("version https://git-lfs.github.com/spec/v1"), HasSubstr("git lfs pull"));
  EXPECT_THAT(refusalOf("node {\n name: 'a'\n op: }"), HasSubstr("line 3"));
  EXPECT_THAT(
      refusalOf(textNode("node", "twin", "NoOp", {}) + textNode("node", "twin", "NoOp", {})),
      HasSubstr("twin"));
  EXPECT_THAT(refusalOf(textNode("node", "egg", "Relu", {"hen"}) +
                        textNode("node", "hen", "Relu", {"egg"})),
              HasSubstr("cycle"));
}

// Large enough to be read on several threads, and written in several parts.
class LongFiles : public Files {
 protected:
  static constexpr int kNodes = 3000;

  LongFiles() { cpu::setThreads(3); }
  ~LongFiles() override { cpu::setThreads(0); }

  static std::string nameOf(int index) { return std::string(600, 'n') + std::to_string(index); }

  static std::string chain() {
    tf::Graph graph;
    for (int index = 0; index < kNodes; ++index) {
      tf::Node& node = *graph.add_node();
      node.set_name(nameOf(index));
      node.set_op("NoOp");
      node.add_input("^" + (index > 0 ? nameOf(index - 1) : "missing"));
    }
    graph.mutable_versions()->set_producer(27);
    return graph.SerializeAsString();
  }

  std::string bytes = chain();
};

TEST_F(LongFiles, AreWrittenAsTheyWereRead) { EXPECT_TRUE(bytesOf(read(bytes)) == bytes); }

TEST_F(LongFiles, MayHaveNodesAfterTheirOtherFields) {
  tf::Graph more;
  more.add_node()->set_name("last");
  more.mutable_node(0)->set_op("NoOp");
  EXPECT_EQ(read(bytes + more.SerializeAsString()).graph()[kNodes].name, "last");
}

TEST_F(LongFiles, AreReadAsTheyWereOpenedThoughANewerOneTakesTheirName) {
  tf::SavedModel rest;
  NodeRun run;
  parseContainer(folder.write("in.pb", bytes), rest, run);
  std::ranges::replace(bytes, 'n', 'm');
  writeFile(folder.path("in.pb"), {bytes});
  std::vector<std::string> names(run.size());
  run.forEach([&](int index, tf::Node& node, const Attributes&) { names[index] = node.name(); });
  ASSERT_EQ(names.size(), kNodes);
  for (int index = 0; index < kNodes; ++index) ASSERT_EQ(names[index], nameOf(index));
}

TEST_F(LongFiles, AreRefusedAtTheirFirstDamage) {
  const auto startOf = [&](int index) { return bytes.find(nameOf(index) + "\x12"); };
  EXPECT_THAT(refusalOf(bytes.substr(0, startOf(2900))), HasSubstr("after 2900 nodes"));
  for (const int index : {2800, 1500, 20}) {
    // The name's length then passes the end of its node.
    bytes[startOf(index) - 1] = 127;
    EXPECT_THAT(refusalOf(bytes), HasSubstr("after " + std::to_string(index) + " nodes"));
  }
}

TEST_F(Files, OfKerasAndPyTorchGetTheLineThatExportsThem) {
  const auto refusal = [&](const std::string& name, const std::string& head) {
    return errorFrom([&] { readModel(folder.write(name, head)); });
  };
  EXPECT_THAT(refusal("net.keras", "PK\x03\x04 metadata.json"),
              testing::EndsWith(".export(sys.argv[2])\" " + folder.path("net.keras") + " " +
                                folder.path("net_exported")));
  EXPECT_THAT(refusal("it's $x.h5", "\x89HDF\r\n"), testing::EndsWith(R"(/it'\''s $x_exported')"));
  EXPECT_THAT(refusal("net.weights.h5", "\x89HDF\r\n"), HasSubstr("only weights"));
  EXPECT_THAT(refusal("net.bin", "PK\x03\x04 net/data.pkl"), HasSubstr("torch.onnx.export"));
  EXPECT_THAT(refusal("net.zip", "PK\x03\x04 net.pb"), HasSubstr("Unpack it"));
}

TEST_F(Files, OpenOrAreRefusedWhateverBytesAreDamaged) {
  std::mt19937 random(3);
  int opened = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::string damaged = binary;
    for (int i = 0; i < 4; ++i) damaged[random() % damaged.size()] = static_cast<char>(random());
    const auto openAndRewrite = [&] {
      bytesOf(optimize(read(damaged), pipelineOf({"layout", "fuse"}, "gpu", Layout::ChannelsFirst))
                  .history.result());
    };
    if (errorFrom(openAndRewrite).empty()) ++opened;
  }
  EXPECT_GT(opened, 10);
  EXPECT_LT(opened, 290);
}

TEST_F(Files, StayAsTheyWereWhereAWriteFails) {
  folder.write("kept.txt", "precious");
  EXPECT_THAT(errorFrom([&] { bytesOf(read(binary), "kept.txt"); }),
              HasSubstr(".pb, .pbtxt or .meta"));
  EXPECT_EQ(folder.read("kept.txt"), "precious");
  EXPECT_THAT(errorFrom([&] { writeFile(folder.path("no/such/folder"), {"x"}); }),
              HasSubstr("no/such/folder"));
}

TEST_F(Files, HoldAHugeConstantOfOneValueInAFewBytes) {
  const Model model =
      read(textNode("node", "huge", "Const", {},
                    "attr { key: 'value' value { tensor { dtype: DT_FLOAT tensor_shape { dim { "
                    "size: 1000000000000 } } float_val: 2 } } }"));
  EXPECT_THAT(model.graph().findByName("huge")->constant()->slice(999'999'999'998, 2).toDoubles(),
              ElementsAre(2, 2));
  EXPECT_LT(bytesOf(model).size(), 100);
}

TEST_F(Files, HoldNumPyArraysInEitherOrder) {
  const Tensor tensor = Tensor::random(DType::Float16, {2, 3}, -1, 1, 1);
  writeNpy(tensor, folder.path("a.npy"));
  EXPECT_EQ(relativeError(readNpy(folder.path("a.npy")), tensor), 0);

  const std::string header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 2), }\n";
  const std::string file =
      "\x93NUMPY\x01\0"s + static_cast<char>(header.size()) + '\0' + header + "\0\1\0\2\0\3\0\4"s;
  EXPECT_THAT(readNpy(folder.write("b.npy", file)).toDoubles(), ElementsAre(1, 3, 2, 4));
  EXPECT_THAT(errorFrom([&] { readNpy(folder.write("c.npy", file.substr(0, file.size() - 1))); }),
              HasSubstr("truncated"));
}

}  // namespace
}  // namespace grapnel::test
