#include <nlohmann/json.hpp>

#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "core/analysis/differences.h"
#include "kernels/error.h"
#include "passes/pipelines/compare.h"

namespace grapnel::commands {

namespace {

using Json = nlohmann::ordered_json;

struct DiffFlags {
  ModelRequest model;
  bool json = false;
};

struct Entry {
  const Step& step;
  const Change& change;
  std::vector<Difference> differences;

  const char* kind() const {
    if (step.rule == kRenameRule) return "renamed";
    if (change.added()) return "added";
    return change.removed() ? "removed" : "changed";
  }
};

std::vector<Entry> entriesOf(const History& history, int number) {
  const Step& step = history.step(number);
  const Graph before = history.at(number - 1).graph(step.function);
  const Graph after = history.at(number).graph(step.function);
  std::vector<Entry> entries;
  for (const Change& change : step.changes) {
    if (!change.redefines()) continue;
    Entry& entry = entries.emplace_back(Entry{step, change});
    if (change.changed())
      entry.differences = differences(before, *change.before, after, *change.after);
    if (step.rule == kRenameRule) entry.differences.resize(1);
  }
  return entries;
}

void printJson(const History& history) {
  Json json{{"added", Json::array()},
            {"removed", Json::array()},
            {"changed", Json::array()},
            {"renamed", Json::array()}};
  for (int number = 1; number <= history.size(); ++number) {
    for (const Entry& entry : entriesOf(history, number)) {
      Json& item = json[entry.kind()].emplace_back(Json{{"node", entry.change.node().name},
                                                        {"op", entry.change.node().op->name},
                                                        {"pass", entry.step.pass}});
      if (entry.step.function != 0)
        item["function"] = history.input().functions[entry.step.function].name;
      for (const auto& [what, before, after] : entry.differences)
        item["differences"].push_back({{"what", what}, {"before", before}, {"after", after}});
    }
  }
  fmt::print("{}\n", json.dump(1, ' ', false, Json::error_handler_t::replace));
}

void printEntry(const Entry& entry) {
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
      std::ranges::for_each(entriesOf(history, number), printEntry);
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
  options.json ? printJson(comparison.history) : printText(comparison);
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
