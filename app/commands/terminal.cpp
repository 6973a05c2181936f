#include "app/commands/terminal.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>

#include "core/analysis/units.h"
#include "core/files/npy.h"
#include "core/runtime/samples.h"
#include "kernels/error.h"
#include "kernels/platform.h"
#include "passes/tools/lab/lab.h"

namespace grapnel::commands {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

std::size_t columnsOf(const std::string& text) {
  const auto startsLetter = [](unsigned char byte) { return (byte & 0xc0) != 0x80; };
  return std::ranges::count_if(text, startsLetter);
}

std::string describePhases(const History& history, int from, int to) {
  std::vector<std::string> parts;
  for (int first = from + 1, last = first; first <= to; first = last) {
    while (last <= to && history.step(last).phase == history.step(first).phase) ++last;
    parts.push_back(fmt::format("{} {}", history.step(first).phase, last - first));
  }
  // Phases recur in each function; then their list says little.
  constexpr std::size_t kMostPhases = 4;
  return parts.empty() || parts.size() > kMostPhases ? ""
                                                     : fmt::format(" ({})", fmt::join(parts, ", "));
}

}  // namespace

TerminalProgress::TerminalProgress() {
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval(200);
  if (!platform::errorsGoToTerminal()) return;
  listener = [next = Clock::now() + kInterval](std::string_view activity, double fraction) mutable {
    if (Clock::now() < next) return;
    next = Clock::now() + kInterval;
    fmt::print(stderr, "{}{} {:.0f}%", kClearLine, activity, 100 * fraction);
  };
}

TerminalProgress::~TerminalProgress() {
  if (listener) std::fputs(std::string(kClearLine).c_str(), stderr);
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const char letter : text) {
    const bool control = std::iscntrl(static_cast<unsigned char>(letter)) != 0;
    shown += control ? fmt::format("\\x{:02x}", static_cast<int>(letter)) : std::string(1, letter);
  }
  return shown;
}

void printTable(const std::vector<std::vector<std::string>>& rows, std::size_t firstNumber,
                int indent) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], columnsOf(printable(row[i])));
  }
  for (const auto& row : rows) {
    std::string line(indent, ' ');
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      const std::string padding(widths[i] - columnsOf(cell), ' ');
      line += (i < firstNumber ? cell + padding : padding + cell) + "  ";
    }
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

void printPasses(const Optimization& optimization, int position) {
  const History& history = optimization.history;
  for (const PassReport& pass : optimization.passes) {
    const int to = std::clamp(position, pass.from, pass.to);
    fmt::print("{}: {}{}{}\n", pass.name, counted(to - pass.from, "step"),
               to < pass.to ? fmt::format(" of {}", pass.steps()) : "",
               describePhases(history, pass.from, to));
    if (!pass.note.empty()) fmt::print("  {}\n", printable(pass.note));
    if (pass.suggestion)
      fmt::print("  It would have {}steps with {}.\n", pass.steps() > 0 ? "more " : "",
                 pass.suggestion->change);
  }
  const Totals before = history.totalsAt(0);
  const Totals after = history.totalsAt(position);
  fmt::print("{} → {}, {} → {} transposed in each run\n", before.describeNodes(),
             after.describeNodes(), before.describeTransposed(), after.describeTransposed());
  if (history.input().functions.size() > 1)
    fmt::print("That counts a function once for each call. The main graph has {}.\n",
               counted(history.at(position).graph().size(), "node"));
}

void printStep(const History& history, int number) {
  const Step& step = history.step(number);
  fmt::print("{:>4}  {:<14} {}\n", number, step.rule, printable(step.why));
}

void printSteps(const History& history, int position) {
  for (int number = 1; number <= position; ++number) printStep(history, number);
}

void printBench(const BenchReport& report) {
  fmt::print("{}; {} cache{}\n", report.machine, report.options.cold ? "cold" : "warm",
             report.peer.empty() ? "" : "; the peer is " + report.peer);
  std::vector<std::vector<std::string>> table{{"node", "shape (NHWC)", "type", "mode", "layout",
                                               "backend", "median", "GB/s", "of copy", "of floor",
                                               "error"}};
  const bool onGpu = report.options.device == Device::Cuda;
  if (onGpu) table[0].emplace_back("transfers");
  for (const BenchRow* previous = nullptr; const BenchRow& row : report.rows) {
    const Measurement& measured = row.measurement;
    const auto share = [&](double value) {
      return measured.trusted ? fmt::format("{:.0f}%", 100 * value) : "?";
    };
    const bool repeats = previous && previous->id == row.id;
    table.push_back(
        {repeats ? "" : row.node, repeats ? "" : toString(row.trial.dims),
         repeats ? "" : std::string(toString(row.trial.dtype)), row.trial.describe(),
         fmt::format("{}{}", toString(row.trial.layout, static_cast<int>(row.trial.dims.size())),
                     row.asInGraph ? "*" : ""),
         measured.backend, formatTiming(measured.timing),
         fmt::format("{:.1f}", measured.gigabytesPerSecond), share(measured.shareOfCopy),
         share(measured.shareOfFloor), fmt::format("{:.0e}", measured.error)});
    if (onGpu) table.back().push_back(formatMilliseconds(measured.transferMs));
    previous = &row;
  }
  printTable(table, 6);
  fmt::print("* as in the graph. The error is relative, against a float64 reference.\n");
  if (const std::string warning = warningOn(report); !warning.empty()) fmt::print("{}\n", warning);
  for (const std::string& sentence : report.untimed) fmt::print("{}\n", printable(sentence));
}

void printLab(const LabReport& report) {
  std::vector<std::vector<std::string>> table{
      {fmt::format("batch {}", report.batch), "", "median", "at the border", "error"}};
  for (const VariantResult& result : report.results) {
    auto& row = table.emplace_back(std::vector{result.variant.name, remarkOn(report, result)});
    if (result.untimed.empty())
      row.insert(row.end(), {formatTiming(result.timing),
                             result.borderMs > 0 ? formatMilliseconds(result.borderMs) : "",
                             fmt::format("{:.0e}", result.error)});
  }
  printTable(table, 2);
  fmt::print("{}\n", printable(report.verdict));
}

int positionIn(const History& history, std::optional<int> step) {
  const int position = step.value_or(history.size());
  if (position > history.size())
    fail("there is no step {}: the pipeline has {}", position, counted(history.size(), "step"));
  return position;
}

void printNotes(const std::vector<std::string>& notes) {
  std::fflush(stdout);
  for (const std::string& note : notes) fmt::print(stderr, "grapnel: note: {}\n", printable(note));
}

Model loadWithNotes(const ModelRequest& request) {
  Model model = loadModel(request);
  printNotes(model.notes);
  return model;
}

std::map<std::string, std::string> feedFiles(const std::vector<std::string>& assignments) {
  std::map<std::string, std::string> files;
  for (const std::string& feed : assignments) {
    const std::size_t equals = feed.find('=');
    if (equals == std::string::npos) fail("{} is no feed: write it as NAME=FILE.npy", feed);
    files[feed.substr(0, equals)] = feed.substr(equals + 1);
  }
  return files;
}

NamedFeeds readFeeds(const std::vector<std::string>& assignments, const SampleSource& samples,
                     const Model& model) {
  NamedFeeds feeds = readFeeds(assignments);
  feeds.merge(firstSampleOf(samples, model));
  return feeds;
}

std::vector<std::filesystem::path> filesRead(const Model& model,
                                             const std::vector<std::string>& feeds) {
  std::vector<std::filesystem::path> files = filesOf(model);
  for (const auto& [name, file] : feedFiles(feeds)) files.emplace_back(file);
  return files;
}

NamedFeeds readFeeds(const std::vector<std::string>& assignments) {
  NamedFeeds feeds;
  for (const auto& [name, file] : feedFiles(assignments)) feeds[name] = readNpy(file);
  return feeds;
}

}  // namespace grapnel::commands
