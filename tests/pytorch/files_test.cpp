#include <gmock/gmock.h>

#include "core/analysis/summary.h"
#include "core/formats/model_file.h"
#include "core/runtime/feeds.h"
#include "passes/pipelines/driver.h"
#include "tests/fuzz/targets.h"
#include "tests/support/data.h"
#include "tests/support/errors.h"
#include "tests/support/program_file.h"
#include "tests/support/scratch.h"

namespace grapnel::test {
namespace {

class ProgramFiles : public testing::Test {
 protected:
  Model read() const { return readModel(file.writeTo(folder.path("in.pt2"))); }
  std::string refusal() const {
    return errorFrom([&] { read(); });
  }
  nlohmann::json& graph() { return file.program["graph_module"]["graph"]; }

  Scratch folder;
  ProgramFile file{"pictures"};
};

TEST_F(ProgramFiles, ReadStoredAndCompressedWeightsAlike) {
  const Model stored = read();
  const Model compressed = readModel(dataFile("pytorch/pictures.pt2"));
  const auto filterOf = [](const Model& model) {
    return *model.graph().findByName("blocks.0.conv.weight")->value();
  };
  EXPECT_EQ(filterOf(stored), filterOf(compressed));
  EXPECT_EQ(filterOf(stored).shape, (Shape{8, 8, 3, 3}));
}

TEST_F(ProgramFiles, AreKnownUnderAnyName) {
  std::erase_if(file.files, [](const auto& entry) { return entry.first < "archive/data/weights"; });
  EXPECT_THAT(errorFrom([&] { readModel(file.writeTo(folder.path("model.pt"))); }),
              HasSubstr("holds no exported program"));
}

TEST_F(ProgramFiles, NameAPickledWeightAndStillOpen) {
  file.weights["config"]["last.weight"].update({{"use_pickle", true}, {"tensor_meta", nullptr}});
  const Model model = read();
  EXPECT_THAT(model.notes,
              ElementsAre(HasSubstr("Not read: last.weight. Such a weight is a pickle")));
  EXPECT_EQ(model.graph().findByName("conv2d_2")->output().presumed().shape, (Shape{1, 2, 10, 10}));
  const std::vector<std::string> outputs{"conv2d_2"};
  EXPECT_THAT(errorFrom([&] {
                programFor(model, drawInputs(model, outputs, {}, 1, 0), outputs, {}).run({});
              }),
              HasSubstr("last.weight"));
}

TEST_F(ProgramFiles, SayWhatMadeThem) {
  file.program["torch_version"] = "2.9.1";
  file.program["graph_module"]["metadata"] = {{"custom", R"({"task": "depth"})"}};
  EXPECT_THAT(read().source->metadata,
              testing::IsSupersetOf({testing::Pair("in version", "2.9.1"),
                                     testing::Pair("custom", R"({"task": "depth"})")}));
}

TEST_F(ProgramFiles, TellAnOlderOrNewerSchema) {
  file.program["schema_version"]["major"] = 9;
  EXPECT_THAT(refusal(), HasSubstr("version 9 of PyTorch's schema"));
  file.program["schema_version"]["major"] = 7;
  EXPECT_THAT(refusal(), HasSubstr("before 2.9"));
  file.files["old/serialized_exported_program.json"] = "{}";
  file.program = nullptr;
  EXPECT_THAT(refusal(), HasSubstr("before 2.9"));
}

TEST_F(ProgramFiles, RefuseAWeightThatReachesPastItsBytes) {
  file.weights["config"]["last.bias"]["tensor_meta"]["storage_offset"]["as_int"] = 1;
  EXPECT_THAT(refusal(), HasSubstr("the weight last.bias: it has too few bytes"));
}

TEST_F(ProgramFiles, RefuseAWeightThatIsExpandedToGigabytes) {
  nlohmann::json& bias = file.weights["config"]["last.bias"]["tensor_meta"];
  bias["strides"][0]["as_int"] = 0;
  const ConstantPtr expanded = read().graph().findByName("last.bias")->value();
  EXPECT_EQ(expanded->slice(0, 1).toDoubles(), expanded->slice(1, 1).toDoubles());
  bias["sizes"][0]["as_int"] = 1 << 29;
  EXPECT_THAT(refusal(), HasSubstr("the weight last.bias: it repeats its values"));
}

TEST_F(ProgramFiles, RefuseWhatIsCutShort) {
  read();
  const std::string whole = folder.read("in.pt2");
  EXPECT_THAT(
      errorFrom([&] { readModel(folder.write("cut.pt2", whole.substr(0, whole.size() / 2))); }),
      HasSubstr("truncated"));
  file.files["archive/models/model.json"] = std::string(100'000, '[');
  EXPECT_THAT(refusal(), HasSubstr("the program is damaged"));
}

TEST_F(ProgramFiles, RefuseGraphsThatNestTooDeep) {
  nlohmann::json inner{{"inputs", {}}, {"outputs", {}}, {"nodes", {}}, {"tensor_values", {}}};
  for (int depth = 0; depth < 40; ++depth) {
    nlohmann::json call{{"target", "own"}, {"outputs", {}}, {"metadata", nlohmann::json::object()}};
    call["inputs"].push_back({{"name", "body"}, {"arg", {{"as_graph", {{"graph", inner}}}}}});
    inner["nodes"] = nlohmann::json::array({call});
  }
  graph()["nodes"] = inner["nodes"];
  EXPECT_THAT(refusal(), HasSubstr("graphs lie over 32 deep"));
}

TEST_F(ProgramFiles, DrawAnUnknownOpAndNeverLoseWhatItWrites) {
  // Without a result, it can only be there to change its input.
  nlohmann::json call = graph()["nodes"][0];
  call.update({{"target", "torch.ops.own.fill.default"},
               {"name", "own"},
               {"outputs", nlohmann::json::array()}});
  call["inputs"] = nlohmann::json::array({call["inputs"][0]});
  graph()["nodes"].insert(graph()["nodes"].begin(), call);
  const Model model = runPipeline(read(), {}).result();
  const Node& reader = *model.graph().findByName("conv2d");
  EXPECT_EQ(model.graph().producer(reader, 0).op->name, "own.fill");
  EXPECT_EQ(reader.output().presumed().shape, (Shape{1, 8, 10, 10}));
}

TEST(Programs, GiveTheirStateToTheCaller) {
  for (const char* name : {"pytorch/state.pt2", "pytorch/functional_state.pt2"}) {
    const Model model = readModel(dataFile(name));
    const std::vector<std::string> outputs = keptOutputs(model, {});
    const NamedFeeds feeds{{"x", Tensor::of(DType::Float32, {3}, std::vector{-1.0, 2.0, 3.0})},
                           {"b_total", Tensor::filled(DType::Float32, {3}, 10)}};
    EXPECT_THAT(transformed(programFor(model, feeds, outputs, {}).run({}), &Tensor::toDoubles),
                ElementsAre(ElementsAre(20, 24, 26), ElementsAre(10, 12, 13), ElementsAre(0, 2, 3)))
        << name;
    EXPECT_THAT(transformed(model.signatures[0].outputs, &ModelSignature::Tensor::key),
                ElementsAre("mul", "b_total/updated", "x/updated"));
    EXPECT_THAT(model.notes, ElementsAre(HasSubstr("changes b_total, x in place")));
  }
}

TEST(Programs, AreNotWritten) {
  const Scratch folder;
  EXPECT_THAT(errorFrom([&] {
                writeModel(readModel(dataFile("pytorch/state.pt2")), folder.path("out.pt2"));
              }),
              HasSubstr("Name an .onnx or a .tflite file"));
  EXPECT_FALSE(folder.has("out.pt2"));
}

TEST(Programs, SurviveDamage) {
  const int count = qEnvironmentVariableIsSet("GRAPNEL_SEEDS")
                        ? qEnvironmentVariableIntValue("GRAPNEL_SEEDS")
                        : 40;
  int accepted = 0;
  for (int seed = 0; seed < count; ++seed) accepted += feedProgram(std::to_string(seed)) ? 1 : 0;
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, count);
}

}  // namespace
}  // namespace grapnel::test
