#include "app/model_request.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "app/gallery/gallery.h"
#include "core/analysis/assumptions.h"
#include "core/analysis/units.h"
#include "core/files/paths.h"
#include "core/tensorflow/files/grappler_dumps.h"
#include "kernels/error.h"

namespace grapnel {

Model loadModel(const ModelRequest& request) {
  if (request.example.empty() && request.path.empty())
    fail("MODEL is required: name a file, or use --example");
  if (!findGrapplerRuns(request.path).empty())
    fail(
        "{}: is a folder of Grappler's dumps; open it in the window or with diff, or name one of "
        "its files",
        request.path);
  Model model = request.example.empty() ? readModel(request.path, request.choice)
                                        : findExample(request.example).build();
  assume(model, request.inputs, request.inputShapes, request.values);
  return model;
}

bool isComparison(const ModelRequest& request) {
  return !request.other.empty() || !findGrapplerRuns(request.path).empty();
}

Optimization loadComparison(const ModelRequest& request, const Progress& progress) {
  if (!request.other.empty())
    return compare(loadModel(request), {{"compare", [&] { return readModel(request.other); }}},
                   request.comparing, progress);

  const std::vector<GrapplerRun> runs = findGrapplerRuns(request.path);
  const int number = request.run.value_or(1);
  if (number < 1 || number > std::ssize(runs))
    fail("{}: there is no run {}: the folder has {}", request.path, number,
         counted(runs.size(), "run"));
  const GrapplerRun& run = runs[number - 1];
  Model input = readModel(run.input);
  if (runs.size() > 1)
    input.notes.push_back(
        fmt::format("This is run {} of {} in the folder, by size; --run chooses another.", number,
                    runs.size()));
  std::vector<Version> versions;
  versions.reserve(run.dumps.size());
  for (const GrapplerRun::Dump& dump : run.dumps)
    versions.push_back({dump.optimizer, [&] { return readModel(dump.path); }});
  return compare(std::move(input), versions, request.comparing, progress);
}

Model loadComparedModel(const ModelRequest& request, int pass) {
  if (!request.other.empty()) return loadModel(requestForOther(request, request.other));
  return readModel(
      findGrapplerRuns(request.path).at(request.run.value_or(1) - 1).dumps.at(pass).path);
}

ModelRequest requestForOther(const ModelRequest& first, const std::string& path) {
  return {.path = path,
          .choice = {.borrowsCheckpoint = isSameFile(first.path, path)},
          .inputShapes = first.inputShapes};
}

std::vector<std::filesystem::path> inputFilesOf(const Model& model, const Pipeline& pipeline) {
  std::vector<std::filesystem::path> files = filesOf(model);
  for (const HandEdit& edit : pipeline.edits)
    if (edit.action == HandEdit::Action::ReplaceWeight) files.emplace_back(edit.value);
  return files;
}

std::vector<std::string> toFlags(const ModelRequest& request) {
  std::vector<std::string> words{request.example.empty() ? request.path
                                                         : "--example=" + request.example};
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) words.insert(words.end(), {flag, value});
  };
  add("--tags", fmt::format("{}", fmt::join(request.choice.tags, ",")));
  add("--signature", request.choice.signature);
  for (const std::string& tensor : request.inputs) add("--input", tensor);
  for (const std::string& assignment : request.inputShapes) add("--input-shape", assignment);
  for (const std::string& assignment : request.values) add("--set", assignment);
  return words;
}

}  // namespace grapnel
