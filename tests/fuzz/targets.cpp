#include "tests/fuzz/targets.h"

#include <leveldb/env.h>
#include <leveldb/table_builder.h>

#include "core/files/npy.h"
#include "core/formats/model_file.h"
#include "core/graph/dialect.h"
#include "core/tensorflow/files/checkpoint.h"
#include "kernels/error.h"
#include "passes/pipelines/driver.h"
#include "passes/pipelines/registry.h"
#include "passes/tools/findings/findings.h"
#include "tests/support/data.h"
#include "tests/support/scratch.h"

namespace grapnel::test {

namespace {

namespace fs = std::filesystem;

template <class Action>
bool accepts(Action action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

// Takes from `noise` what it uses.
void disturb(std::string& bytes, std::string_view& noise) {
  const std::size_t count = std::min(bytes.size(), noise.size());
  for (std::size_t i = 0; i < count; ++i) bytes[i] = static_cast<char>(bytes[i] ^ noise[i]);
  noise.remove_prefix(count);
}

void writeIndex(const CheckpointIndex& index, const std::string& path) {
  const leveldb::Options options;
  leveldb::WritableFile* opened = nullptr;
  if (!options.env->NewWritableFile(path, &opened).ok())
    throw std::runtime_error("cannot write " + path);
  const std::unique_ptr<leveldb::WritableFile> file(opened);
  leveldb::TableBuilder table(options, opened);
  for (const auto& [key, value] : index) table.Add(key, value);
  if (!table.Finish().ok() || !file->Close().ok()) throw std::runtime_error("cannot write " + path);
}

}  // namespace

bool feedModel(std::string_view bytes) {
  static const Scratch kFolder;
  return accepts([&] {
    const Model model = readModel(kFolder.write("in.pb", bytes));
    const Target gpu = Target::parse("gpu");
    const Pipeline pipelines[] = {
        {},
        {.passes = {{"layout", "fuse"}},
         .target = gpu,
         .layout = Layout::ChannelsFirst,
         .fuseTraining = true},
        {.target = gpu, .layout = Layout::ChannelsFirst, .freeBorders = true},
        {.passes = {{"fold-transposes", "fuse", "decompose-batch-norm", "onednn"}},
         .target = Target::parse("onednn")}};
    for (const Pipeline& pipeline : pipelines)
      writeModel(runPipeline(model, pipeline).result(),
                 kFolder.path("out" + std::string(extensionOf(model.dialect->format()))));
    lint(model, {});
    for (const FormatPasses* other : conversionsFrom(model.dialect->format()))
      runPipeline(model, {.target = other->conversion->target});
  });
}

bool feedCheckpoint(std::string_view bytes) {
  static const Scratch kFolder;
  if (bytes.empty()) return false;
  const char choice = bytes.front();
  bytes.remove_prefix(1);
  const std::string name =
      (choice & 1) != 0 ? "checkpoint/model" : "saved_model/variables/variables";
  fs::copy(dataFile(""), kFolder.path(""),
           fs::copy_options::recursive | fs::copy_options::skip_existing);

  CheckpointIndex index = readCheckpointIndex(dataFile(name + ".index"));
  for (auto& [key, value] : index) disturb(value, bytes);
  writeIndex(index, kFolder.path(name + ".index"));
  std::string file = kFolder.read(name + ".index");
  disturb(file, bytes);
  kFolder.write(name + ".index", file);
  return accepts([&] {
    const Checkpoint checkpoint(kFolder.path(name));
    checkpoint.keysByVariable();
    for (const auto& [key, value] : checkpoint.index()) checkpoint.read(key);
  });
}

bool feedNpy(std::string_view bytes) {
  static const Scratch kFolder;
  return accepts([&] { readNpy(kFolder.write("in.npy", bytes)).toDoubles(); });
}

}  // namespace grapnel::test
