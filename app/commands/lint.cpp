#include <fmt/format.h>

#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "core/analysis/units.h"
#include "passes/tools/findings/findings.h"

namespace grapnel::commands {

namespace {

struct LintFlags {
  ModelRequest model;
  Target target;
  SampleSource samples;
  bool all = false;
  bool json = false;
};

void printGroup(const FindingGroup& group, bool all) {
  constexpr std::size_t kMostListed = 5;
  const FindingKind& kind = *group.kind;
  fmt::print("{}: {} [{}], {}{}\n  {}\n", toString(kind.severity), kind.title, kind.code,
             counted(group.findings.size(), "node"),
             group.bytes > 0 ? ", " + formatBytes(group.bytes) + " in each run" : "",
             kind.explanation);
  const std::size_t listed =
      all ? group.findings.size() : std::min(group.findings.size(), kMostListed);
  for (const Finding& finding : group.findings.first(listed)) {
    fmt::print("    {}\n", printable(finding.message));
    if (finding.node->origin) fmt::print("      in {}\n", printable(describeOrigin(*finding.node)));
  }
  if (listed < group.findings.size())
    fmt::print("    and {} more, which --all lists\n", group.findings.size() - listed);
  if (group.fixable)
    fmt::print("  To fix it: optimize --fix {}{}\n", kind.code,
               kind.fixChangesNumbers ? " (this changes the numbers)" : "");
}

void run(const LintFlags& options) {
  const Model model = loadWithNotes(options.model);
  const std::vector<Finding> findings =
      lint(model, options.target, TerminalProgress(), options.samples);
  if (options.json) {
    fmt::print("{}", toJson(model, findings));
  } else {
    for (const FindingGroup& group : groupByKind(findings)) printGroup(group, options.all);
    fmt::print("{} for {}.\n",
               findings.empty() ? "No findings" : counted(findings.size(), "finding"),
               toString(options.target));
  }
  if (!findings.empty()) throw FoundSomething();
}

}  // namespace

void addLint(Arguments& program) {
  const auto options = std::make_shared<LintFlags>();
  Arguments command = program.subcommand(
      "lint", "Finds what is wrong with a model's layouts, devices and batch norms",
      "grapnel lint model.pb --target cpu");
  command.model(options->model);
  command.target(options->target);
  command.samples(options->samples);
  command.flag("--all", options->all, "Lists every node of each finding");
  command.flag("--json", options->json, "Prints one JSON document");
  command.onRun([options] { run(*options); });
}

}  // namespace grapnel::commands
