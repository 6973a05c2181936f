#include <sstream>

#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "core/files/npy.h"
#include "core/graph/tensor_name.h"
#include "core/runtime/executor.h"
#include "kernels/error.h"

namespace grapnel::commands {
namespace {

struct Options {
  ModelRequest model;
  std::vector<std::string> feeds;
  std::vector<std::string> fetches;
  std::string folder;
  Device device = Device::Cpu;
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

void run(const Options& options) {
  const Model model = loadWithNotes(options.model);
  const NamedFeeds given = readFeeds(options.feeds);
  const NameIndex names(model.graph());
  const std::vector<std::string> wanted = separated(names, options.fetches);
  const std::vector<Tensor> results = about(options.model, [&] {
    Feeds feeds;
    for (const auto& [name, value] : given) feeds[names.get(name)] = value;
    std::vector<Port> fetches;
    fetches.reserve(wanted.size());
    for (const std::string& name : wanted) fetches.push_back(names.get(name));
    return Program(model, feeds, fetches, {.device = options.device}).run(TerminalProgress());
  });

  std::error_code error;
  std::filesystem::create_directories(options.folder, error);
  if (error) fail("{}: cannot be made a folder: {}", options.folder, error.message());
  std::vector<std::vector<std::string>> table;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto path = std::filesystem::path(options.folder) / fmt::format("{}.npy", i);
    writeNpy(results[i], path);
    table.push_back({path.string(), wanted[i], std::string(toString(results[i].dtype())),
                     toString(results[i].dims())});
  }
  printTable(table, 4);
}

}  // namespace

void addRun(Arguments& program) {
  const auto options = std::make_shared<Options>();
  Arguments command =
      program.subcommand("run", "Computes tensors with Grapnel's own kernels",
                         "grapnel run model.pb --feed x=x.npy --fetch norm,norm:1 -o results");
  command.model(options->model);
  command.repeated("--feed", options->feeds, "Gives any tensor its value: NAME=FILE.npy");
  command.repeated("--fetch", options->fetches, "The tensors to compute: A,B:1", true);
  command.option("-o,--output", options->folder,
                 "The folder for 0.npy, 1.npy and so on, in the order of --fetch", true);
  command.device(options->device);
  command.onRun([options] { run(*options); });
}

}  // namespace grapnel::commands
