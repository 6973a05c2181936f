
#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "kernels/error.h"
#include "passes/pipelines/compare.h"

namespace grapnel::commands {

namespace {

struct DiffFlags {
  ModelRequest model;
  bool json = false;
};

void printChange(const NodeChange& entry) {
  const Change& change = entry.change;
  const char sign = change.added() ? '+' : (change.removed() ? '-' : '~');
  fmt::print("{} {} ({})\n", sign, printable(change.node().name),
             printable(change.node().op->name));
  for (const auto& [what, before, after] : entry.differences)
    fmt::print("    {}: {} → {}\n", printable(what), before.empty() ? "none" : printable(before),
               after.empty() ? "none" : printable(after));
}

void printText(const Optimization& comparison) {
  const History& history = comparison.history;
  for (int number = 1; number <= history.size(); ++number) {
    const Step& step = history.step(number);
    if (step.rule == kChangeRule && comparison.passes.size() == 1)
      std::ranges::for_each(changesOf(history, number), printChange);
    const std::string& function = history.input().functions[step.function].name;
    fmt::print("{}{}{}\n", comparison.passes.size() > 1 ? printable(step.pass) + ": " : "",
               function.empty() ? "" : "In " + printable(function) + ": ", printable(step.why));
  }
  if (history.size() == 0) fmt::print("Nothing differs.\n");
}

void run(const DiffFlags& options) {
  if (!isComparison(options.model))
    fail("OTHER is required, unless MODEL is a folder of Grappler's dumps");
  const Optimization comparison = loadComparison(options.model, TerminalProgress());
  if (options.json) {
    fmt::print("{}", changesToJson(comparison.history));
  } else {
    printText(comparison);
  }
  if (comparison.history.size() > 0) throw FoundSomething();
}

}  // namespace

void addDiff(Arguments& program) {
  const auto options = std::make_shared<DiffFlags>();
  Arguments command = program.subcommand(
      "diff",
      "Lists how two models differ, or what each optimizer did in a folder of Grappler's dumps",
      "grapnel diff model.pb fast.pb --ignore-devices");
  command.model(options->model);
  command.comparison("OTHER", options->model);
  command.flag("--json", options->json, "Prints one JSON document");
  command.onRun([options] { run(*options); });
}

}  // namespace grapnel::commands
