// No model is lost or mixed with another, whatever happens while one is open or being written.

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "core/files/npy.h"
#include "core/files/output_file.h"
#include "core/files/paths.h"
#include "core/formats/model_file.h"
#include "tests/support/data.h"
#include "tests/support/errors.h"
#include "tests/support/onnx_net.h"

namespace grapnel::test {
namespace {

// Sees each file that is synced, and says whether that succeeds.
std::function<bool(const std::filesystem::path&)> onSync;

}  // namespace
}  // namespace grapnel::test

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's name is reserved.
extern "C" int fsync(int handle) {
  const auto& hook = grapnel::test::onSync;
  if (!hook || hook(std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", handle))))
    return static_cast<int>(syscall(SYS_fsync, handle));
  errno = EIO;
  return -1;
}

namespace grapnel::test {
namespace {

namespace fs = std::filesystem;
using testing::AnyOf;

class Saving : public testing::Test {
 protected:
  ~Saving() override { onSync = nullptr; }

  static void moveFirstWeight(OnnxNet& net, const Scratch& place, const std::string& file) {
    onnx::pb::Tensor& weight = *net.graph().mutable_initializer(0);
    place.write(file, weight.raw_data());
    weight.clear_raw_data();
    weight.set_data_location(1);
    weight.add_external_data()->set_key("location");
    weight.mutable_external_data(0)->set_value(file);
  }

  // Each element of its weight is `value`. The weight lies in NAME.data.
  static std::string saveWithData(const Scratch& place, const std::string& name, double value) {
    OnnxNet net;
    net.add("y", "MatMul",
            {net.input("x", {"1", "64"}),
             net.constant(Tensor::filled(DType::Float32, {64, 64}, value))});
    moveFirstWeight(net, place, name + ".data");
    return net.save(place, name);
  }

  static Model modelOf(double value) {
    const Scratch elsewhere;
    return readModel(saveWithData(elsewhere, "other.onnx", value));
  }

  static double weightIn(const fs::path& path) {
    const Model model = readModel(path);
    for (const Node* node : model.graph().nodes())
      if (node->constant() && node->constant()->shape.elements() > 64)
        return node->constant()->dense().toDoubles().back();
    return -1;
  }

  std::set<std::string> listing() const {
    std::set<std::string> names;
    for (const auto& entry : fs::directory_iterator(folder.path("")))
      names.insert(entry.path().filename());
    return names;
  }

  std::string copied(const std::string& data, const std::string& name) const {
    fs::copy(dataFile(data), folder.path(name), fs::copy_options::recursive);
    return folder.path(name);
  }

  // In place, as a program that saves anew does.
  void overwrite(const std::string& name) const {
    const auto before = fs::last_write_time(folder.path(name));
    std::fstream(folder.path(name)) << "new";
    fs::last_write_time(folder.path(name), before + std::chrono::seconds(1));
  }

  std::string refusalToWrite(const Model& model, const std::string& name) const {
    return errorFrom([&] { writeModel(model, folder.path(name)); });
  }

  Scratch folder;
};

TEST_F(Saving, DataThatAnotherModelReadsStays) {
  const std::string path = saveWithData(folder, "m.onnx", 1);
  fs::copy(path, folder.path("backup.onnx"));
  EXPECT_THAT(writeModel(modelOf(2), path),
              ElementsAre(HasSubstr("m.onnx.2.data"), HasSubstr("does not read m.onnx.data")));
  EXPECT_EQ(weightIn(path), 2);
  EXPECT_EQ(weightIn(folder.path("backup.onnx")), 1);
}

TEST_F(Saving, TheSameDataIsNotWrittenTwice) {
  const std::string path = saveWithData(folder, "m.onnx", 1);
  for (const double value : {1, 2, 2, 1}) {
    writeModel(modelOf(value), path);
    EXPECT_EQ(weightIn(path), value);
  }
  EXPECT_THAT(listing(), ElementsAre("m.onnx", "m.onnx.2.data", "m.onnx.data"));
}

TEST_F(Saving, AModelIsWholeAtEachMomentAndAFailedSyncIsAnError) {
  const Model next = modelOf(2);
  for (int failing = 1, syncs = 1; failing <= syncs; ++failing) {
    const Scratch place;
    const std::string path = saveWithData(place, "m.onnx", 1);
    syncs = 0;
    onSync = [&](const fs::path&) {
      EXPECT_THAT(weightIn(path), AnyOf(1, 2));
      return ++syncs != failing;
    };
    const std::string error = errorFrom([&] { writeModel(next, path); });
    if (syncs < failing) {
      EXPECT_GE(syncs, 4);
      EXPECT_EQ(weightIn(path), 2);
      continue;
    }
    EXPECT_THAT(error, HasSubstr("Input/output error"));
    EXPECT_THAT(weightIn(path), AnyOf(1, 2));
    for (const fs::path& file : filesIn(place.path("")))
      EXPECT_THAT(file.filename().string(), testing::StartsWith("m.onnx"));
    ++syncs;
  }
}

TEST_F(Saving, ASavedModelIsOnTheDiskBeforeItAppears) {
  const Model model = readModel(dataFile("loading/vocabulary"));
  std::set<std::string> synced;
  onSync = [&](const fs::path& path) {
    if (!folder.has("out")) synced.insert(path.filename());
    return true;
  };
  writeModel(model, folder.path("out"));
  EXPECT_THAT(synced, testing::IsSupersetOf({"variables", "variables.index", "words.txt",
                                             "variables.data-00000-of-00001"}));
  onSync = [](const fs::path& path) { return path.filename() != "variables.index"; };
  EXPECT_THAT(refusalToWrite(model, "second"), HasSubstr("Input/output error"));
  EXPECT_THAT(listing(), ElementsAre("out"));
}

TEST_F(Saving, ALinkIntoAnotherFolderOpensByEitherName) {
  fs::create_directory(folder.path("store"));
  for (const std::string ending : {".onnx", ".meta"})
    fs::create_symlink("store/real" + ending, folder.path("link" + ending));
  for (const double value : {2, 3}) {
    writeModel(modelOf(value), folder.path("link.onnx"));
    EXPECT_EQ(weightIn(folder.path("link.onnx")), value);
    EXPECT_EQ(weightIn(folder.path("store/real.onnx")), value);
  }
  EXPECT_TRUE(fs::is_symlink(folder.path("link.onnx")));
  writeModel(readModel(dataFile("loading/two_savers")), folder.path("link.meta"));
  for (const char* name : {"link.meta", "store/real.meta"})
    EXPECT_TRUE(hasCheckpoint(readModel(folder.path(name)))) << name;
}

TEST_F(Saving, AFileKeepsItsPermissionsAndNoDeviceIsReplaced) {
  const fs::path path = folder.write("private", "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  writeFile(path, {"new"});
  EXPECT_EQ(folder.read("private"), "new");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  ASSERT_EQ(mkfifo(folder.path("pipe").c_str(), S_IRWXU), 0);
  EXPECT_THAT(errorFrom([&] { writeFile(folder.path("pipe"), {"x"}); }), HasSubstr("no file"));
}

TEST_F(Saving, WeightsThatAreOverwrittenOrShortenedStopAnExport) {
  for (const bool shortens : {false, true}) {
    const Model model = readModel(saveWithData(folder, "m.onnx", 1));
    const Pipeline converting{.target = {Target::Kind::TfLite}};
    if (shortens) fs::resize_file(folder.path("m.onnx.data"), 10);
    if (!shortens) overwrite("m.onnx.data");
    EXPECT_THAT(refusalToWrite(model, "out.onnx"), HasSubstr("m.onnx.data has changed"));
    const History history = runPipeline(model, converting);
    EXPECT_THAT(refusalToWrite(history.result(), "out.tflite"), HasSubstr("has changed"));
    EXPECT_THAT(listing(), ElementsAre("m.onnx", "m.onnx.data"));
  }
}

TEST_F(Saving, WeightsThatChangeDuringAnExportStopIt) {
  const Model model = readModel(saveWithData(folder, "m.onnx", 1));
  onSync = [&](const fs::path&) {
    overwrite("m.onnx.data");
    return true;
  };
  EXPECT_THAT(refusalToWrite(model, "out.onnx"), HasSubstr("has changed"));
  EXPECT_THAT(listing(), ElementsAre("m.onnx", "m.onnx.data"));
}

TEST_F(Saving, WeightsThatAreOnlyReplacedKeepTheirBytes) {
  const Model model = readModel(saveWithData(folder, "m.onnx", 1));
  writeFile(folder.path("m.onnx.data"), {"other"});
  writeModel(model, folder.path("out.onnx"));
  EXPECT_EQ(weightIn(folder.path("out.onnx")), 1);
}

TEST_F(Saving, ATfLiteModelKeepsItsBytesWhenItsFileIsShortened) {
  const Pipeline converting{.target = {Target::Kind::TfLite}};
  writeModel(runPipeline(modelOf(5), converting).result(), folder.path("m.tflite"));
  const Model model = readModel(folder.path("m.tflite"));
  fs::resize_file(folder.path("m.tflite"), 0);
  writeModel(model, folder.path("out.tflite"));
  EXPECT_EQ(weightIn(folder.path("out.tflite")), 5);
}

TEST_F(Saving, ACheckpointOrAnAssetThatHasChangedIsNotCopied) {
  for (const std::string part : {"variables/variables.data-00000-of-00001", "assets/words.txt"}) {
    fs::remove_all(folder.path("in"));
    const Model model = readModel(copied("loading/vocabulary", "in"));
    overwrite("in/" + part);
    EXPECT_THAT(refusalToWrite(model, "out"), HasSubstr(part + " has changed"));
    if (part.starts_with("variables")) {
      EXPECT_THAT(refusalToWrite(model, "out.meta"), HasSubstr("has changed"));
    }
    EXPECT_THAT(listing(), ElementsAre("in"));
  }
}

TEST_F(Saving, AResultReplacesItsWholeSourceOrNoPartOfIt) {
  const Model model = readModel(copied("loading/two_savers", "in"));
  EXPECT_THAT(refusalToWrite(model, "in/saved_model.pb"), HasSubstr("would replace the input"));
  EXPECT_EQ(refusalToWrite(model, "in/"), "");
  EXPECT_TRUE(hasCheckpoint(readModel(folder.path("in"))));
}

TEST_F(Saving, NamesNeedNotBeUtf8) {
  const std::string latin = "mod\xe8le";
  fs::create_directory(folder.path(latin));
  const std::string stem = folder.path(latin + "/" + latin);
  const Pipeline converting{.target = {Target::Kind::TfLite}};
  writeModel(modelOf(2), stem + ".onnx");
  writeModel(runPipeline(readModel(stem + ".onnx"), converting).result(), stem + ".tflite");
  EXPECT_EQ(weightIn(stem + ".tflite"), 2);

  writeModel(readModel(dataFile("loading/two_savers")), stem + ".meta");
  writeModel(readModel(folder.path(latin)), stem);
  writeModel(readModel(stem), stem + ".pbtxt");
  EXPECT_TRUE(hasCheckpoint(readModel(stem + ".pbtxt")));

  writeNpy(Tensor::filled(DType::Float32, {1}, 7), stem + ".npy");
  EXPECT_THAT(readNpy(stem + ".npy").toDoubles(), ElementsAre(7));
}

TEST_F(Saving, TheSizesOfASplitStayInTheModel) {
  constexpr int kParts = 200;
  OnnxNet net;
  std::string parts = "part0";
  for (int i = 1; i < kParts; ++i) parts += fmt::format(" part{}", i);
  net.add(parts, "Split", {net.weights({kParts, 8}), net.integers(Dims(kParts, 1))});
  net.output("part0");
  moveFirstWeight(net, folder, "weights");
  writeModel(readModel(net.save(folder)), folder.path("out.onnx"));
  EXPECT_EQ(folder.read("out.onnx.data"), folder.read("weights"));
}

}  // namespace
}  // namespace grapnel::test
