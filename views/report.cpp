#include "views/report.h"

#include <fmt/format.h>

#include "core/analysis/units.h"
#include "passes/tools/lab/lab.h"
#include "views/canvas/picture.h"
#include "views/text.h"

namespace grapnel {

namespace {

constexpr const char* kStyle =
    "body{font:15px/1.5 Inter,sans-serif;color:#1d2330;max-width:960px;margin:2em auto;padding:0 "
    "1em}"
    "table{border-collapse:collapse;width:100%}th{color:#646d7e;font-weight:400}"
    "th,td{text-align:left;vertical-align:top;padding:3px 12px 3px 0;border-bottom:1px solid "
    "#d7dbe2}"
    "td,p{overflow-wrap:anywhere}img{max-width:100%;border:1px solid #d7dbe2;border-radius:6px}"
    "figure{margin:1em 0}figcaption,summary{color:#646d7e}";

// It takes only text, and escapes all of it.
class Writer {
 public:
  using Row = std::vector<std::string>;

  void element(const QString& tag, std::string_view text) {
    markup += "<" + tag + ">" + html(text) + "</" + tag + ">\n";
  }

  // The first row is the header. A long table starts folded.
  void table(const std::vector<Row>& rows) {
    constexpr std::size_t kMostUnfolded = 20;
    if (rows.size() < 2) return;
    markup += rows.size() > kMostUnfolded ? "<details>" : "<details open>";
    element("summary", counted(rows.size() - 1, "row"));
    markup += "<table>";
    for (const Row& row : rows) {
      markup += "<tr>";
      for (const std::string& cell : row) element(&row == rows.data() ? "th" : "td", cell);
      markup += "</tr>";
    }
    markup += "</table></details>\n";
  }

  void picture(const Shot& shot, std::string_view caption) {
    markup += "<figure><img alt='The graph' src='data:image/png;base64," +
              toPng(toImage(shot)).toBase64() + "'>";
    element("figcaption", caption);
    markup += "</figure>\n";
  }

  QString markup;
};

constexpr QSize kPictureSize(940, 520);

void describeFindings(Writer& page, const std::vector<Finding>& findings) {
  page.element("h2", "Findings in the input");
  if (findings.empty()) page.element("p", "None.");
  for (const FindingGroup& group : groupByKind(findings)) {
    page.element("h3", fmt::format("{} ({})", group.kind->title, toString(group.kind->severity)));
    page.element("p", group.kind->explanation);
    std::vector<Writer::Row> rows{{"Finding", "In each run"}};
    for (const Finding& finding : group.findings)
      rows.push_back({finding.message, finding.bytes > 0 ? formatBytes(finding.bytes) : ""});
    page.table(rows);
  }
}

void describeSteps(Writer& page, const Optimization& optimization, const Progress& progress) {
  const History& history = optimization.history;
  page.element("h2", "Steps");
  for (const PassReport& pass : optimization.passes) {
    page.element("h3", fmt::format("{}: {}", pass.name, counted(pass.steps(), "step")));
    if (!pass.note.empty()) page.element("p", pass.note);
    std::vector<Writer::Row> rows{{"Step", "Rule", "Why"}};
    std::set<std::string_view> pictured;
    for (int number = pass.from + 1; number <= pass.to; ++number) {
      const Step& step = history.step(number);
      rows.push_back({std::to_string(number), std::string(step.rule), step.why});
      if (pictured.insert(step.rule).second)
        page.picture(shoot(optimization, StepRange::step(number), {}, kPictureSize, progress),
                     fmt::format("Step {}. {}", number, step.why));
    }
    page.table(rows);
  }
  std::vector<Writer::Row> skipped{{"Rule", "What blocked it"}};
  for (const Rewrite& rewrite : history.skipped())
    skipped.push_back({std::string(rewrite.rule), rewrite.why});
  if (skipped.size() > 1) page.element("h2", "Rewrites that were passed over");
  page.table(skipped);
}

void describeTimings(Writer& page, const BenchReport& timings) {
  page.element("h2", "Norms");
  page.element("p", fmt::format("{}. {}", timings.machine, warningOn(timings)));
  std::vector<Writer::Row> rows{{"Node", "Shape", "Mode", "Layout", "Kernel", "Median", "GB/s"}};
  for (const auto& [id, node, op, trial, asInGraph, measured] : timings.rows)
    rows.push_back({node, toString(trial.dims), trial.describe(),
                    std::string(toString(trial.layout)), measured.backend,
                    formatTiming(measured.timing),
                    fmt::format("{:.1f}", measured.gigabytesPerSecond)});
  page.table(rows);
}

void describeLab(Writer& page, const LabReport& lab) {
  page.element("h2", fmt::format("Variants at batch {}", lab.batch));
  page.element("p", lab.verdict);
  std::vector<Writer::Row> rows{{"Variant", "", "Median", "Error"}};
  for (const VariantResult& result : lab.results) {
    Writer::Row& row = rows.emplace_back(Writer::Row{result.variant.name, remarkOn(lab, result)});
    if (result.untimed.empty())
      row.insert(row.end(), {formatTiming(result.timing), fmt::format("{:.0e}", result.error)});
  }
  page.table(rows);
}

}  // namespace

std::string toHtml(const Report& report, const Progress& progress) {
  const Optimization& optimization = *report.optimization;
  const History& history = optimization.history;
  Writer page{QString("<!DOCTYPE html>\n<meta charset='utf-8'>\n<style>") + kStyle + "</style>\n"};
  page.element("title", report.title);
  page.element("h1", report.title);
  const Totals before = history.totalsAt(0);
  const Totals after = history.totalsAt(history.size());
  page.element("p",
               fmt::format("For {}: {} → {}, and {} → {} transposed in each run.",
                           toString(report.target), before.describeNodes(), after.describeNodes(),
                           before.describeTransposed(), after.describeTransposed()));
  page.picture(shoot(optimization, {}, {}, kPictureSize, progress), "The input");
  if (!report.notes.empty()) page.element("h2", "Notes");
  for (const auto& [node, note] : report.notes)
    page.element("p", fmt::format("{}: {}", node, note));
  describeFindings(page, report.findings);
  describeSteps(page, optimization, progress);
  if (report.timings) describeTimings(page, *report.timings);
  for (const LabReport& lab : report.lab) describeLab(page, lab);
  return page.markup.toStdString();
}

}  // namespace grapnel
