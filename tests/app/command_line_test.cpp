// Runs the real program, with no display.

#include <nlohmann/json.hpp>

#include <QDir>
#include <QImage>
#include <QProcess>
#include <QXmlStreamReader>

#include "core/files/npy.h"
#include "core/formats/model_file.h"
#include "kernels/cuda/cuda.h"
#include "tests/support/data.h"
#include "tests/support/engines.h"
#include "tests/support/errors.h"
#include "tests/support/net.h"
#include "tests/support/scratch.h"

namespace grapnel::test {
namespace {

using nlohmann::json;

class CommandLine : public testing::Test {
 protected:
  CommandLine() {
    Net net;
    net.output(net.add("<b>\"&", "Relu",
                       {net.norm("norm", net.conv("conv", net.image("x", {-1, 6, 8, 4})))}));
    writeModel(net.finish(), folder.path("model.pb"));
  }

  // Returns the standard output, or else the standard error of an exit with status 2.
  std::string run(const QString& arguments, int status = 0) const {
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"})
      environment.remove(name);
    QProcess process;
    process.setProcessEnvironment(environment);
    process.setWorkingDirectory(folder.path("").c_str());
    process.start(GRAPNEL_PROGRAM, arguments.split(' ', Qt::SkipEmptyParts));
    process.waitForFinished(-1);
    const std::string errors = process.readAllStandardError().toStdString();
    EXPECT_EQ(process.exitStatus(), QProcess::NormalExit);
    EXPECT_EQ(process.exitCode(), status) << errors;
    return status != 2 ? process.readAllStandardOutput().toStdString() : errors;
  }
  std::string refusal(const QString& arguments) const { return run(arguments, 2); }

  Scratch folder;
};

TEST_F(CommandLine, InfoListsOpsAndShapes) {
  const json info = json::parse(run("info model.pb --shapes --json"));
  EXPECT_EQ(info["ops"]["Const"], 5);
  EXPECT_EQ(info["shapes"]["conv:0"], json({-1, 6, 8, 4}));
  EXPECT_THAT(run("info model.pb --input-shape x=3,5,5,4"), HasSubstr("3×5×5×4"));
}

TEST_F(CommandLine, OptimizeWritesTheGraphAtAnyStep) {
  EXPECT_THAT(
      run("optimize model.pb -o all.pb --passes layout,fuse --target gpu:7.5 --trace steps.json"),
      HasSubstr("wrap 2, extend 1, cancel 2"));
  EXPECT_EQ(json::parse(folder.read("steps.json"))["steps"].back()["rule"], "norm-relu");
  run("optimize model.pb -o first.pbtxt --passes layout --target gpu:7.5 --until-step 1");
  EXPECT_EQ(json::parse(run("info first.pbtxt --json"))["ops"]["Transpose"], 2);
  run("optimize model.pb -o same.pb --until-step 0");
  EXPECT_EQ(folder.read("same.pb"), folder.read("model.pb"));
}

TEST_F(CommandLine, NoSideOutputReplacesAnInputOrTheResult) {
  const std::string model = folder.read("model.pb");
  std::filesystem::create_symlink("model.pb", folder.path("link.png"));
  folder.write("edits.json", R"({"grapnel": "edits", "version": 1, "edits": []})");
  std::filesystem::create_directory(folder.path("saved"));
  writeNpy(Tensor::filled(DType::Float32, {2, 6, 8, 4}, 1), folder.path("0.npy"));
  for (const char* arguments : {"optimize model.pb -o out.pb --trace ./model.pb",
                                "optimize model.pb -o out.pb --trace link.png",
                                "optimize model.pb -o out.pb --edits edits.json --trace edits.json",
                                "render model.pb -o link.png", "bench model.pb --csv model.pb",
                                "run model.pb --feed x=0.npy --fetch out -o ."})
    EXPECT_THAT(refusal(arguments), HasSubstr("would replace the input")) << arguments;
  for (const char* names : {"out.pb --trace out.pb", "saved --trace saved/saved_model.pb",
                            "out.meta --trace out.index", "out.onnx --trace out.onnx.data"})
    EXPECT_THAT(refusal(QString("optimize model.pb -o ") + names), HasSubstr("a name of its own"));
  EXPECT_THAT(refusal("optimize model.pb -o out.pb --trace no/folder"), HasSubstr("no/folder"));
  EXPECT_EQ(folder.read("model.pb"), model);
  EXPECT_FALSE(folder.has("out.pb"));

  run("optimize model.pb -o saved --trace saved/steps.json");
  EXPECT_TRUE(folder.has("saved/steps.json") && folder.has("saved/saved_model.pb"));
}

TEST_F(CommandLine, VerifyLendsNoCheckpointToTheOtherModel) {
  std::filesystem::copy(dataFile("loading/two_savers"), folder.path("in"),
                        std::filesystem::copy_options::recursive);
  run("optimize in -o whole.meta --passes none");
  run("optimize whole.meta -o whole.pb --passes none");
  run("optimize whole.meta -o frozen.pb");
  EXPECT_THAT(run("verify whole.meta whole.pb", 1), HasSubstr("differs"));
  EXPECT_THAT(run("verify whole.pb frozen.pb --keep y"), HasSubstr("The same numbers"));
}

TEST_F(CommandLine, RunGivesTheSameBeforeAndAfterThePasses) {
  writeNpy(Tensor::random(DType::Float32, {2, 6, 8, 4}, -1, 1, 1), folder.path("x.npy"));
  run("optimize model.pb -o fast.pb --target gpu:7.5");
  run("run model.pb --feed x=x.npy --fetch out,norm:1 -o before");
  run("run fast.pb --feed x=x.npy --fetch out -o after");
  EXPECT_THAT(readNpy(folder.path("before/1.npy")).dims(), ElementsAre(4));
  EXPECT_LE(
      relativeError(readNpy(folder.path("after/0.npy")), readNpy(folder.path("before/0.npy"))),
      1e-5);
}

TEST_F(CommandLine, BenchPutsThePeerInTheNextRow) {
  const json rows = json::parse(run("bench model.pb --json --threads 1 --csv rows.csv"))["results"];
  ASSERT_EQ(rows.size(), 8);
  EXPECT_EQ(rows[0]["backend"], "cpu");
  EXPECT_EQ(rows[1]["backend"], "onednn");
  EXPECT_EQ(rows[2]["layout"], "NCHW");
  EXPECT_GT(rows[0]["gb_per_s"], 0);
  EXPECT_EQ(std::ranges::count(folder.read("rows.csv"), '\n'), 9);
}

TEST_F(CommandLine, BenchSaysSoWhereThereIsNoGpu) {
  const std::string reason = cuda::unavailable().value_or("");
  if (reason.empty()) GTEST_SKIP() << "this machine has a GPU";
  EXPECT_THAT(refusal("bench model.pb --device cuda"), HasSubstr(reason));
}

TEST_F(CommandLine, LintExitsWithOneUntilTheFixIsApplied) {
  EXPECT_THAT(run("lint model.pb", 1), HasSubstr("invalid-graph"));
  Net net;
  net.output(net.norm("norm", net.conv("conv", net.image())));
  writeModel(net.finish(), folder.path("model.pb"));
  EXPECT_EQ(json::parse(run("lint model.pb --json", 1))["findings"][0]["code"],
            "foldable-batch-norm");
  run("optimize model.pb -o fixed.pb --passes none --fix foldable-batch-norm");
  EXPECT_THAT(run("lint fixed.pb"), HasSubstr("No findings"));
}

TEST_F(CommandLine, VerifyAndDiffTellTwoModelsApart) {
  run("optimize model.pb -o fast.pb --target gpu:7.5");
  EXPECT_THAT(run("verify model.pb fast.pb"), HasSubstr("The same numbers"));
  EXPECT_THAT(run("diff model.pb model.pb"), HasSubstr("Nothing differs"));
  EXPECT_EQ(json::parse(run("diff model.pb fast.pb --json", 1))["removed"][0]["node"],
            "norm/offset");
  run("optimize model.pb -o cut.pb --passes none --set conv/filter=0");
  EXPECT_EQ(json::parse(run("verify model.pb cut.pb --json", 1))["first_tensor"], "conv");
}

TEST_F(CommandLine, RunsVerifiesAndTimesInAnEngine) {
  const QString engine = " --engine onnxruntime --python " + QString::fromStdString(testPython());
  run("optimize --example=onnx --passes none -o model.onnx");
  const QString running =
      "run model.onnx --input-shape image=1,3,96,96 --set image=0.5 --fetch logits";
  run(running + " -o own");
  run(running + " -o theirs" + engine);
  EXPECT_THAT(
      readNpy(folder.path("theirs/0.npy")).toDoubles(),
      testing::Pointwise(testing::DoubleNear(1e-4), readNpy(folder.path("own/0.npy")).toDoubles()));
  EXPECT_THAT(json::parse(run("verify model.onnx --json" + engine))["engines"].get<std::string>(),
              HasSubstr("ONNX Runtime"));
  EXPECT_GT(
      json::parse(run("bench model.onnx --input-shape image=1,3,96,96 --json" + engine))["results"]
          .size(),
      3U);
  EXPECT_THAT(refusal("verify model.pb" + engine), HasSubstr("use --engine tensorflow"));
  EXPECT_THAT(refusal("verify model.onnx --engine onnxruntime --python nowhere"),
              HasSubstr("there is no program nowhere"));
}

TEST_F(CommandLine, ReplaysEdits) {
  folder.write("edits.json", R"({"version": 1, "edits": [
      {"action": "bypass", "subject": "norm"}, {"action": "rename", "subject": "x", "value": "pixels"}]})");
  run("optimize model.pb --edits edits.json --passes none -o edited.pb");
  const Model edited = readModel(folder.path("edited.pb"));
  EXPECT_FALSE(edited.graph().findByName("norm"));
  EXPECT_TRUE(edited.graph().findByName("pixels"));
  EXPECT_THAT(refusal("optimize edited.pb --edits edits.json -o twice.pb"),
              HasSubstr("edit 1 of 2 (Bypass norm) does not fit"));
  EXPECT_FALSE(folder.has("twice.pb"));
}

TEST_F(CommandLine, BenchSweepsTheVariantsOfASubgraph) {
  const json runs =
      json::parse(run("bench model.pb --variants --nodes conv|norm --batch 1,2 --json"))["runs"];
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(runs[1]["batch"], 2);
  EXPECT_EQ(runs[1]["variants"][0]["nodes"].size(), 2);
}

TEST_F(CommandLine, RenderKeepsNamesAsTextInEveryFormat) {
  run("render model.pb -o step.png --passes layout --target gpu:7.5 --step 2 --size 640x400");
  EXPECT_EQ(QImage(folder.path("step.png").c_str()).size(), QSize(640, 400));
  run("render model.pb -o all.pdf");
  EXPECT_TRUE(folder.read("all.pdf").starts_with("%PDF"));
  run("render model.pb -o all.dot");
  EXPECT_THAT(folder.read("all.dot"), HasSubstr("Relu\\n<b>\\\"&amp;\""));

  run("render model.pb -o all.svg");
  QXmlStreamReader svg(QByteArray::fromStdString(folder.read("all.svg")));
  QStringList texts;
  while (!svg.atEnd())
    if (svg.readNext() == QXmlStreamReader::Characters) texts << svg.text().toString();
  EXPECT_FALSE(svg.hasError());
  EXPECT_TRUE(texts.contains("<b>\"&"));
}

TEST_F(CommandLine, TheExampleIsToldInWordsWithNoDisplay) {
  const std::string tour = run("--example");
  for (const char* part : {"wrap", "extend", "cancel", "norm-relu", "norm-add-relu", "GB/s"})
    EXPECT_THAT(tour, HasSubstr(part));
  EXPECT_TRUE(folder.has("grapnel-example.png"));
  EXPECT_THAT(refusal("model.pb"), HasSubstr("no display"));
}

TEST_F(CommandLine, RefusesWithTheCauseAndWritesNothing) {
  folder.write("cut.pb", folder.read("model.pb").substr(0, 300));
  EXPECT_THAT(refusal("optimize cut.pb -o out.pb"),
              HasSubstr("cut.pb: this GraphDef is truncated"));
  EXPECT_THAT(refusal("optimize model.pb -o out.pb --layout CHWN"), HasSubstr("CHWN"));
  EXPECT_THAT(refusal("optimize model.pb -o out.pb --until-step 99"), HasSubstr("no step 99"));
  EXPECT_THAT(refusal("optimize -o out.pb"), HasSubstr("MODEL is required"));
  EXPECT_THAT(refusal("render model.pb -o out.png --size 0x9"), HasSubstr("no size"));
  EXPECT_THAT(refusal("bench model.pb --nodes ("), HasSubstr("("));
  EXPECT_FALSE(folder.has("out.pb") || folder.has("out.png"));
}

TEST_F(CommandLine, AWritePastTheLimitOnFileSizesLeavesNothing) {
  QProcess process;
  process.setWorkingDirectory(folder.path("").c_str());
  process.start("sh", {"-c", "ulimit -f 1; exec \"$0\" optimize model.pb -o out", GRAPNEL_PROGRAM});
  process.waitForFinished(-1);
  EXPECT_EQ(process.exitCode(), 2);
  EXPECT_EQ(QDir(folder.path("").c_str())
                .entryList(QDir::AllEntries | QDir::Hidden | QDir::NoDotAndDotDot),
            QStringList{"model.pb"});
}

}  // namespace
}  // namespace grapnel::test
