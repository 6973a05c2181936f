// SavedModels and checkpoints that TensorFlow wrote.

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <QScopedValueRollback>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include "core/analysis/assumptions.h"
#include "core/formats/model_file.h"
#include "core/tensorflow/files/grappler_dumps.h"
#include "tests/support/data.h"
#include "tests/support/errors.h"
#include "tests/support/numbers.h"
#include "tests/support/scratch.h"

namespace {
bool exchangeIsUnsupported = false;
}

// Takes the place of the C library's, so that a test can play a file system such as NFS.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int renameat2(int fromFolder, const char* from, int toFolder, const char* to,
                         unsigned flags) noexcept {
  if (!exchangeIsUnsupported || flags != RENAME_EXCHANGE)
    return static_cast<int>(syscall(SYS_renameat2, fromFolder, from, toFolder, to, flags));
  errno = EINVAL;
  return -1;
}

namespace grapnel::test {
namespace {

namespace fs = std::filesystem;

class Containers : public testing::Test {
 protected:
  Containers() { fs::copy(dataFile(""), folder.path(""), fs::copy_options::recursive); }

  static std::vector<double> serve(const Model& model) {
    const ModelSignature& signature = model.signatures.front();
    const Graph& graph = model.graph();
    return valuesOf(model, graph.nameOf(signature.outputs[0].port),
                    {{graph.nameOf(signature.inputs[0].port), floats({3}, {1, 1, 2})}});
  }

  Scratch folder;
  const std::string savedModel = folder.path("saved_model");
  const std::string checkpoint = folder.path("checkpoint");
};

TEST_F(Containers, ASavedModelServesWithItsVariables) {
  EXPECT_THAT(serve(readModel(savedModel)), ElementsAre(1, 2, 6));
  EXPECT_THAT(serve(readModel(savedModel + "/saved_model.pb", {.signature = "count"})),
              ElementsAre(8, 8, 16));
  EXPECT_THAT(errorFrom([&] { readModel(savedModel, {.signature = "other"}); }),
              HasSubstr("serving_default"));
  EXPECT_THAT(errorFrom([&] { readModel(savedModel, {.tags = {"train"}}); }), HasSubstr("serve"));
}

TEST_F(Containers, FreezingSparesAVariableThatIsWritten) {
  const Outcome flat(readModel(savedModel), pipelineOf({"inline", "freeze", "prune"}, "cpu"));
  EXPECT_THAT(flat.whyNotAt("calls"), HasSubstr("is written by"));
  EXPECT_THAT(flat.whyAt("factors"), HasSubstr("constant"));
  EXPECT_TRUE(computesTheSame(flat));
}

TEST_F(Containers, ASavedModelCanReplaceItselfAndKeepsItsSignatures) {
  folder.write("saved_model/notes.txt", "mine");
  writeModel(optimize(readModel(savedModel), {}).history.result(), savedModel);
  EXPECT_THAT(serve(readModel(savedModel)), ElementsAre(1, 2, 6));
  EXPECT_THAT(serve(readModel(savedModel, {.signature = "count"})), ElementsAre(8, 8, 16));
  EXPECT_EQ(folder.read("saved_model/notes.txt"), "mine");
}

TEST_F(Containers, NothingIsCutShortWhenTheDiskFillsUp) {
  const Model model = readModel(savedModel);
  const std::string before = folder.read("saved_model/saved_model.pb");
  folder.write("kept.pb", "precious");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{1000, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const Names errors{errorFrom([&] { writeModel(model, folder.path("kept.pb")); }),
                     errorFrom([&] { writeModel(model, savedModel); })};
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_THAT(errors, testing::Each(HasSubstr("cannot be written")));
  EXPECT_EQ(folder.read("kept.pb"), "precious");
  EXPECT_EQ(folder.read("saved_model/saved_model.pb"), before);
}

TEST_F(Containers, AnotherFolderIsNeverReplaced) {
  EXPECT_THAT(errorFrom([&] { writeModel(readModel(savedModel), checkpoint); }),
              HasSubstr("SavedModel"));
  EXPECT_TRUE(folder.has("checkpoint/model.meta"));
}

TEST_F(Containers, ASlicedAndShardedCheckpointBecomesAnInferenceGraph) {
  Model model = readModel(checkpoint);
  fixValue(model, "is_training", "false");
  const Outcome clean(model, {.keep = {"y"}});
  const Model& result = clean.optimization.history.result();
  EXPECT_THAT(valuesOf(result, "y", {{"x", floats({4}, {1, 1, 1, 2})}}), ElementsAre(1, 2, 3, 8));
  for (const Node* node : result.graph().nodes())
    EXPECT_THAT(node->op->name, testing::AnyOf("Placeholder", "Const", "Mul", "Identity"));
}

TEST_F(Containers, ACutMakesAnInputAndDropsWhatFedIt) {
  Model model = readModel(checkpoint + "/model.meta");
  cutAt(model, "product");
  fixValue(model, "is_training", "true");
  EXPECT_FALSE(model.graph().findByName("x"));
  EXPECT_THAT(valuesOf(model, "y", {{"product", floats({4}, {1, 2, 3, 4})}}),
              ElementsAre(-1, -2, -3, -4));
  EXPECT_THAT(errorFrom([&] { fixValue(model, "product", "1,2"); }), HasSubstr("product"));
}

TEST_F(Containers, DamagedWeightsAreRefusedAndAbsentOnesNoted) {
  const std::string shard = "checkpoint/model.data-00001-of-00002";
  folder.write(shard, "!" + folder.read(shard).substr(1));
  EXPECT_THAT(errorFrom([&] { readModel(checkpoint); }), HasSubstr("checksum"));
  fs::remove(folder.path(shard));
  EXPECT_THAT(readModel(checkpoint).notes,
              ElementsAre(HasSubstr("there is no model.data-00001-of-00002")));
}

TEST_F(Containers, AVariableInADumpHasTheShapeThatItsArgumentNames) {
  const Model model =
      parseModel(textNode("node", "handle", "_Arg", {},
                          "attr { key: 'T' value { type: DT_RESOURCE } } attr { key: "
                          "'_handle_dtypes' value { list { type: DT_FLOAT } } } attr { key: "
                          "'_handle_shapes' value { list { shape { dim { size: 8 } } } } }") +
                 textNode("node", "read", "ReadVariableOp", {"handle"}));
  EXPECT_EQ(model.graph().findByName("read")->output().shape, Shape{8});
}

TEST_F(Containers, GrapplersDumpsComeInTheOrderOfItsOptimizers) {
  for (const char* name :
       {"after_MetaOptimizer_iteration_1_constant_folding",
        "after_MetaOptimizer_iteration_0_remapper", "after_MetaOptimizer_iteration_0_model_pruner",
        "before_MetaOptimizer_iteration_0"})
    folder.write(std::string(name) + "_140737488355328.pbtxt", "");
  const std::vector<GrapplerRun> runs = findGrapplerRuns(folder.path(""));
  ASSERT_EQ(runs.size(), 1);
  EXPECT_THAT(runs[0].input, HasSubstr("before"));
  Names optimizers;
  for (const GrapplerRun::Dump& dump : runs[0].dumps) optimizers.push_back(dump.optimizer);
  EXPECT_THAT(optimizers, ElementsAre("model_pruner", "remapper", "constant_folding (round 2)"));
  EXPECT_THAT(findGrapplerRuns(savedModel), IsEmpty());
}

TEST_F(Containers, ALaterRoundOfDumpsGoesWithTheGraphThatItContinues) {
  // The first graph is too small for a second round, so that round's files have no suffix.
  const auto dump = [&](const std::string& name, const char* suffix, const char* graph) {
    folder.write(name + "_140737488355328" + suffix + ".pbtxt", graph);
  };
  for (const auto& [suffix, graph] : {std::pair("", "tiny"), std::pair("_1", "much larger")}) {
    dump("before_MetaOptimizer_iteration_0", suffix, graph);
    dump("after_MetaOptimizer_iteration_0_remapper", suffix, graph);
  }
  dump("before_MetaOptimizer_iteration_1", "", "much larger");
  dump("after_MetaOptimizer_iteration_1_remapper", "", "larger");
  const std::vector<GrapplerRun> runs = findGrapplerRuns(folder.path(""));
  ASSERT_EQ(runs.size(), 2);
  EXPECT_THAT(runs[0].dumps[0].path, HasSubstr("_1.pbtxt"));
  EXPECT_EQ(runs[0].dumps.size(), 2);
  EXPECT_EQ(runs[1].dumps.size(), 1);
}

TEST_F(Containers, ASavedModelIsReplacedWhereNamesCannotBeExchanged) {
  folder.write("saved_model/notes.txt", "mine");
  const QScopedValueRollback onNfs(exchangeIsUnsupported, true);
  writeModel(runPipeline(readModel(savedModel), {}).result(), savedModel);
  EXPECT_FALSE(readModel(savedModel).loading.hasObjects);
  EXPECT_EQ(folder.read("saved_model/notes.txt"), "mine");
}

}  // namespace

}  // namespace grapnel::test
