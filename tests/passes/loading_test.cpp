// Models whose state depends on how TensorFlow loads them: see tests/data/write_loaded_models.py.

#include <filesystem>

#include "core/analysis/assumptions.h"
#include "core/analysis/summary.h"
#include "core/analysis/validate.h"
#include "core/formats/model_file.h"
#include "core/history/rewriter.h"
#include "passes/tools/export.h"
#include "tests/support/data.h"
#include "tests/support/errors.h"
#include "tests/support/numbers.h"
#include "tests/support/scratch.h"

namespace grapnel::test {
namespace {

using testing::Contains;

class LoadedModels : public testing::Test {
 protected:
  static Model read(const std::string& name) { return readModel(dataFile("loading/" + name)); }

  Model exported(const Model& model, const std::string& name, const Pipeline& pipeline = {}) {
    const History history = runPipeline(model, pipeline);
    notes = exportModel(history, history.size(), pipeline, folder.path(name));
    Model result = readModel(folder.path(name));
    EXPECT_THAT(Validator(result).defects(), IsEmpty());
    EXPECT_EQ(verify(model, result, keptOutputs(model, pipeline), {}).outcome(), Agreement::Same);
    return result;
  }

  static std::vector<double> served(const Model& model, NamedFeeds feeds = {}) {
    feeds[model.graph().nameOf(modelInputs(model).back())] = floats({3}, {1, 2, 3});
    return valuesOf(model, model.graph().nameOf(modelOutputs(model)[0]), feeds);
  }
  static int count(const Model& model, const std::string& op) {
    return summarize(model).nodesByOp[op];
  }

  Scratch folder;
  Names notes;
};

TEST_F(LoadedModels, TheSaverThatTheFileNamesCounts) {
  EXPECT_THAT(served(exported(read("two_savers"), "out.pb")), ElementsAre(2, 4, 6));
}

TEST_F(LoadedModels, TheMainOpComesAfterTheCheckpoint) {
  const Outcome result(read("main_op"), {});
  EXPECT_THAT(result["w/value"].constant()->dense().toDoubles(), ElementsAre(2));
  EXPECT_THAT(result.whyNotAt("noise"), HasSubstr("is set when the model is loaded"));

  EXPECT_EQ(exported(read("main_op"), "out").loading.initializers.size(), 1);
  EXPECT_TRUE(exported(read("main_op"), "out.pb").graph().findByName("init_all_tables"));
}

TEST_F(LoadedModels, AConstantThatIsFedIsNotFolded) {
  const Model result = exported(read("fed_state"), "out");
  EXPECT_THAT(served(result, {{"state", floats({3}, {10, 10, 10})}}), ElementsAre(21, 22, 23));
  EXPECT_EQ(count(result, "PlaceholderWithDefault"), 0);
}

TEST_F(LoadedModels, AnInnerTensorThatIsFedStaysAnInputOfAnySize) {
  const Model result = exported(read("fed_inside"), "out");
  ASSERT_EQ(result.signatures[0].inputs.size(), 3);
  EXPECT_THAT(served(result, {{"found", floats({3}, {0, 0, 0})}, {"scale", floats({}, {10})}}),
              ElementsAre(30, 60, 90));
}

TEST_F(LoadedModels, NoTwinSharesATensorThatIsFed) {
  const NamedFeeds feeds{{"row", floats({1, 3}, {100, 100, 100})},
                         {"ones", Tensor::filled(DType::Float32, {300}, 10)}};
  EXPECT_THAT(served(exported(read("fed_twins"), "out"), feeds), ElementsAre(113, 115, 117));

  History history(read("fed_twins"));
  Rewriter rewriter(history, 0);
  const NodePtr twin = rewriter.graph().find(rewriter.graph().findByName("ones_after")->id);
  const Use use = *rewriter.graph().uses(twin->id).begin();
  rewriter.edit(use.consumer).inputs[use.input] = {rewriter.graph().findByName("ones")->id, 0};
  rewriter.commit({"pass", "phase", "rule", 0, twin, "It is wrong."});
  EXPECT_THAT(errorFrom([&] { exportModel(history, 1, {}, folder.path("wrong")); }),
              HasSubstr("which callers feed"));
}

TEST_F(LoadedModels, FlagsInVariablesAreFrozenBeforeWhatTheyGuard) {
  for (const char* name : {"flags_of_ifs", "flags_of_switches"}) {
    const Model result = exported(read(name), "out.pb");
    for (const char* op : {"VarHandleOp", "If", "Switch"}) EXPECT_EQ(count(result, op), 0) << op;
    EXPECT_THAT(served(result), ElementsAre(2, 4, 6)) << name;
  }
}

TEST_F(LoadedModels, ATableInTheCheckpointIsKeptOrTheResultRefused) {
  const History history = runPipeline(read("saved_table"), {});
  for (const char* name : {"out", "out.meta"}) {
    exportModel(history, history.size(), {}, folder.path(name));
    const Model result = readModel(folder.path(name));
    EXPECT_TRUE(hasCheckpoint(result)) << name;
    EXPECT_EQ(count(result, "LookupTableImportV2"), 1) << name;
  }
  EXPECT_THAT(errorFrom([&] { exportModel(history, history.size(), {}, folder.path("out.pb")); }),
              HasSubstr("prices is a table"));
}

TEST_F(LoadedModels, WhatAnInitializerReadsIsFrozenOrTheResultRefused) {
  const History history = runPipeline(read("filled_table"), {});
  EXPECT_THAT(exportModel(history, history.size(), {}, folder.path("out.pb")), IsEmpty());
  const Model result = readModel(folder.path("out.pb"));
  EXPECT_EQ(count(result, "VarHandleOp"), 0);
  EXPECT_THAT(result.graph().findByName("price/value")->constant()->dense().toDoubles(),
              ElementsAre(10));
  EXPECT_THAT(errorFrom([&] { exported(read("counted_loads"), "count.pb"); }),
              HasSubstr("loads has no value"));
}

TEST_F(LoadedModels, AnExportSaysThatVariablesHaveNoValues) {
  const std::string name = "events.out.tfevents.1";
  std::filesystem::copy(dataFile("loading/training_run/" + name), folder.path(name));
  exported(readModel(folder.path(name)), "out.pb", {.keep = {"y"}});
  EXPECT_THAT(notes, ElementsAre(HasSubstr("no values for 1 variable")));
}

TEST_F(LoadedModels, AVariableIsFrozenIntoLoopsAndBranches) {
  const Model result = exported(read("loop"), "out.pb");
  EXPECT_EQ(count(result, "VarHandleOp"), 0);
  EXPECT_THAT(served(result), ElementsAre(8, 16, 24));
}

TEST_F(LoadedModels, EveryStepOfFreezingIntoFunctionsCanBeWritten) {
  const History history = runPipeline(read("loop"), {});
  for (int position = 0; position <= history.size(); ++position) {
    exportModel(history, position, {}, folder.path("out"));
    EXPECT_THAT(served(readModel(folder.path("out"))), ElementsAre(8, 16, 24)) << position;
  }
}

TEST_F(LoadedModels, ATableKeepsItsAssetAndItsInitializer) {
  const Model result = exported(read("vocabulary"), "out");
  EXPECT_THAT(notes, Contains(HasSubstr(".serve")));
  EXPECT_EQ(result.loading.initializers.size(), 1);
  ASSERT_EQ(result.loading.assets.size(), 1);
  EXPECT_EQ(folder.read("out/assets/" + result.loading.assets[0].file), "a\nb\n");
  EXPECT_THAT(errorFrom([&] { exported(read("vocabulary"), "out.pb"); }), HasSubstr("words.txt"));
  EXPECT_FALSE(folder.has("out.pb"));
}

TEST_F(LoadedModels, KerasMetadataStaysAsLongAsItsObjects) {
  std::filesystem::copy(dataFile("loading/loop"), folder.path("in"),
                        std::filesystem::copy_options::recursive);
  folder.write("in/keras_metadata.pb", "layers");
  exported(readModel(folder.path("in")), "whole", pipelineOf({"layout"}, "gpu"));
  EXPECT_EQ(folder.read("whole/keras_metadata.pb"), "layers");
  exported(readModel(folder.path("in")), "flat");
  EXPECT_THAT(notes, Contains(HasSubstr("keras_metadata.pb")));
}

TEST_F(LoadedModels, AModelWithNoSignatureKeepsItsFunctions) {
  const History history = runPipeline(read("no_signature"), {});
  EXPECT_THAT(exportModel(history, history.size(), {}, folder.path("out")), IsEmpty());
  EXPECT_EQ(verify(history.input(), readModel(folder.path("out")), {}, {}).outcome(),
            Agreement::Same);
  EXPECT_EQ(verify(history.input(), read("loop"), {}, {}).outcome(), Agreement::Unchecked);
  EXPECT_THAT(errorFrom([&] { exportModel(history, history.size(), {}, folder.path("out.pb")); }),
              HasSubstr("no signature"));
}

TEST_F(LoadedModels, AnEventFileFindsTheCheckpointBesideIt) {
  const Model model = read("training_run");
  EXPECT_THAT(model.notes, ElementsAre(HasSubstr("beside the graph")));
  EXPECT_THAT(served(exported(model, "out.pb", {.keep = {"y"}})), ElementsAre(2, 4, 6));

  const std::string name = "events.out.tfevents.1";
  std::filesystem::copy(dataFile("loading/training_run/" + name), folder.path(name));
  const std::string whole = folder.read(name);
  EXPECT_TRUE(readModel(folder.write(name, whole + "unfinished")).graph().findByName("y"));
  EXPECT_THAT(errorFrom([&] { readModel(folder.write(name, whole.substr(0, 200))); }),
              HasSubstr("holds no graph"));
}

TEST_F(LoadedModels, AVariableThatStaysNeedsAContainerForItsValue) {
  const Model counter = readModel(dataFile("saved_model"));
  EXPECT_THAT(errorFrom([&] { exported(counter, "out.pb"); }),
              testing::AllOf(HasSubstr("calls is written by"), HasSubstr("--signature")));
  EXPECT_THAT(exported(counter, "out.meta").notes, IsEmpty());
  EXPECT_THAT(errorFrom([&] { exported(read("loop"), "out.meta", pipelineOf({}, "cpu")); }),
              HasSubstr("another checkpoint"));
}

TEST_F(LoadedModels, ASignatureFollowsANewInputShape) {
  Model model = read("loop");
  setInputShape(model, "serving_default_x", {5});
  const Model result = exported(model, "out", pipelineOf({}, "cpu"));
  EXPECT_FALSE(result.loading.hasObjects);
  EXPECT_EQ(result.graph().typeOf(modelOutputs(result)[0]).shape, Shape{5});
}

TEST_F(LoadedModels, TotalsCountWhatTheSignatureRuns) {
  EXPECT_EQ(summarize(readModel(dataFile("saved_model"))).parameters, 3);
}

}  // namespace

}  // namespace grapnel::test
