#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "core/analysis/name_pattern.h"
#include "core/formats/output_file.h"
#include "kernels/error.h"

namespace grapnel::commands {
namespace {

struct Options {
  ModelRequest model;
  std::string nodes;
  BenchOptions bench;
  std::optional<int> threads;
  std::optional<int> batch;
  bool json = false;
  std::string csv;
};

void run(Options options) {
  constexpr int kMostThreads = 1024;
  if (options.threads > kMostThreads) fail("--threads must be at most {}", kMostThreads);
  options.bench.threads = options.threads.value_or(0);
  options.bench.batch = options.batch.value_or(1);
  const NamePattern pattern(options.nodes);
  std::vector<NodePtr> nodes = timeableNodes(loadModel(options.model));
  std::erase_if(nodes, [&](const NodePtr& node) { return !pattern.matches(node->name); });
  if (nodes.empty())
    fail("{}: the model has no batch norm{}", options.model.path,
         options.nodes.empty() ? "" : " that matches " + options.nodes);

  const BenchReport report = bench(nodes, options.bench, TerminalProgress());
  if (report.rows.empty()) fail("{}: {}", options.model.path, report.untimed.front());
  if (!options.csv.empty()) writeFile(options.csv, {toCsv(report)});
  if (options.json) return fmt::print("{}", toJson(report));
  printBench(report);
}

}  // namespace

void addBench(Arguments& program) {
  const auto options = std::make_shared<Options>();
  Arguments command = program.subcommand(
      "bench", "Times batch norms at their real shapes, in both layouts, beside oneDNN",
      "grapnel bench model.pb --nodes 'conv2_.*' --batch 32");
  command.model(options->model);
  command.option("--nodes", options->nodes, "Only the nodes that match this regular expression");
  command.device(options->bench.device);
  command.option("--threads", options->threads, 1, "By default, one on each core");
  command.option("--batch", options->batch, 1,
                 "The batch size, where the model leaves it open; 1 by default");
  command.flag("--cold", options->bench.cold, "Empties the caches before each run");
  command.flag("--json", options->json, "Prints one JSON document");
  command.option("--csv", options->csv, "Also writes the results to this CSV file");
  command.onRun([options] { run(*options); });
}

}  // namespace grapnel::commands
