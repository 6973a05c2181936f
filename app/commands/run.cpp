#include <sstream>

#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "core/engines/engine_program.h"
#include "core/files/input_file.h"
#include "core/files/npy.h"
#include "core/files/output_file.h"
#include "core/files/source_files.h"
#include "core/graph/dialect.h"
#include "core/graph/tensor_name.h"
#include "core/runtime/executor.h"
#include "core/runtime/samples.h"
#include "kernels/error.h"

namespace grapnel::commands {
namespace {

struct RunFlags {
  ModelRequest model;
  std::vector<std::string> feeds;
  SampleSource samples;
  std::vector<std::string> fetches;
  std::string folder;
  Device device = Device::Cpu;
  Engine engine;
};

// Commas separate names, unless a tensor has that very name.
std::vector<std::string> separated(const NameIndex& names,
                                   const std::vector<std::string>& fetches) {
  std::vector<std::string> all;
  for (const std::string& fetch : fetches) {
    std::istringstream parts(fetch);
    const char separator = names.find(fetch) ? '\0' : ',';
    for (std::string part; std::getline(parts, part, separator);)
      if (!part.empty()) all.push_back(part);
  }
  return all;
}

std::filesystem::path fileFor(const RunFlags& options, std::size_t index) {
  return std::filesystem::path(options.folder) / fmt::format("{}.npy", index);
}

void prepareToWrite(const RunFlags& options, const Model& model) {
  checkWeights(model);
  std::error_code error;
  std::filesystem::create_directories(options.folder, error);
  if (error) fail("{}: cannot be made a folder: {}", options.folder, error.message());
}

using Table = std::vector<std::vector<std::string>>;

Table runHere(const RunFlags& options, const Model& model, const std::vector<std::string>& wanted) {
  const NamedFeeds given = readFeeds(options.feeds, options.samples, model);
  const NameIndex names(model.graph());
  const std::vector<Tensor> results = about(options.model, [&] {
    Feeds feeds;
    for (const auto& [name, value] : given) feeds[names.get(name)] = value;
    std::vector<Port> fetches;
    fetches.reserve(wanted.size());
    for (const std::string& name : wanted) fetches.push_back(names.get(name));
    return Program(model, feeds, fetches, {.device = options.device, .runsOnce = true})
        .run(TerminalProgress());
  });
  prepareToWrite(options, model);
  Table table;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto path = fileFor(options, i);
    writeNpy(results[i], path);
    table.push_back({path.string(), wanted[i], std::string(toString(results[i].dtype())),
                     toString(results[i].dims())});
  }
  return table;
}

// The files pass through unread, so they may hold whatever the engine takes, such as text.
Table runInEngine(const RunFlags& options, const Model& model,
                  const std::vector<std::string>& wanted) {
  if (options.device != Device::Cpu)
    fail(
        "--device is for Grapnel's kernels: name the engine's own, as in --engine "
        "onnxruntime:CUDA");
  std::map<std::string, EngineProgram::Feed> feeds;
  for (const auto& [name, value] : readFeeds({}, options.samples, model)) feeds[name] = value;
  for (const auto& [name, file] : feedFiles(options.feeds))
    feeds[name] = std::filesystem::path(file);
  return about(options.model, [&] {
    options.engine.checkReads(model.dialect->format());
    const TerminalProgress progress;
    const EngineProgram program({options.engine, progress}, model, feeds, wanted, {}, progress);
    const std::vector<EngineProgram::Output> results = program.run(progress);
    for (std::size_t i = 0; i < results.size(); ++i)
      if (results[i].file.empty()) fail("{}: {}", wanted[i], results[i].failure);
    prepareToWrite(options, model);
    Table table;
    for (std::size_t i = 0; i < results.size(); ++i) {
      const auto path = fileFor(options, i);
      writeFile(path, {readFile(results[i].file)});
      table.push_back({path.string(), wanted[i], results[i].dtype, toString(results[i].dims)});
    }
    return table;
  });
}

void run(const RunFlags& options) {
  const Model model = loadWithNotes(options.model);
  const std::vector<std::string> wanted = separated(NameIndex(model.graph()), options.fetches);
  const auto inputs = filesRead(model, options.feeds);
  for (std::size_t i = 0; i < wanted.size(); ++i) checkSpares(fileFor(options, i), inputs);
  printTable((options.engine ? runInEngine : runHere)(options, model, wanted), 4);
}

}  // namespace

void addRun(Arguments& program) {
  const auto options = std::make_shared<RunFlags>();
  Arguments command =
      program.subcommand("run", "Computes tensors with Grapnel's own kernels, or in an engine",
                         "grapnel run model.pb --feed x=x.npy --fetch norm,norm:1 -o results");
  command.model(options->model);
  command.repeated("--feed", options->feeds, "Gives any tensor its value: NAME=FILE.npy");
  command.samples(options->samples);
  command.repeated("--fetch", options->fetches, "The tensors to compute: A,B:1", true);
  command.option("-o,--output", options->folder,
                 "The folder for 0.npy, 1.npy and so on, in the order of --fetch", true);
  command.device(options->device);
  command.engine(options->engine);
  command.python(options->engine.python);
  command.onRun([options] { run(*options); });
}

}  // namespace grapnel::commands
