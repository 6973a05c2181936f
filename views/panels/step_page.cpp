#include <algorithm>
#include <set>

#include "core/analysis/differences.h"
#include "core/analysis/units.h"
#include "passes/pipelines/compare.h"
#include "views/canvas/figure_painter.h"
#include "views/panels/origin_pages.h"
#include "views/panels/page.h"
#include "views/panels/pages.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {
namespace {

constexpr std::size_t kMostChanges = 16;

QString marked(Mark mark, const QString& text) {
  return Page::colored(colorOf(mark), "<b>" + symbolOf(mark) + "</b>&nbsp;") + text;
}

// The suffix that Grappler gives all its nodes says nothing here.
QString brief(std::string_view name) {
  constexpr std::string_view kSuffix = "-LayoutOptimizer";
  return breakable(name.substr(0, name.size() - (name.ends_with(kSuffix) ? kSuffix.size() : 0)));
}

QString linkTo(const Node& node) {
  return Page::link(Request::ShowNode, QString::number(node.id), brief(node.name));
}

void describeDifference(Page& page, const QString& what, const QString& before,
                        const QString& after) {
  if (before == after) return;
  QStringList lines;
  if (!before.isEmpty()) lines << marked(Mark::Removed, Page::muted(before));
  if (!after.isEmpty()) lines << marked(Mark::Added, after);
  page.row(what, lines.join("<br>"));
}

void describeChange(Page& page, const Scene& scene, const Node& before, const Node& after) {
  page.paragraph(marked(Mark::Changed, linkTo(after)));
  for (const Difference& difference : differences(scene.before, before, scene.after, after))
    if (difference.what != "_output_shapes")
      describeDifference(page, html(difference.what), brief(difference.before),
                         brief(difference.after));
  if (!before.outputs.empty())
    describeDifference(page, "result", html(toString(before.output().shape)),
                       html(toString(after.output().shape)));
}

void describeChanges(Page& page, const Scene& scene, const Step& step, Mark mark,
                     const QString& title) {
  std::vector<const Change*> changes;
  for (const Change& change : step.changes)
    if (scene.markOf(change.id) == mark) changes.push_back(&change);
  if (changes.empty()) return;
  std::ranges::stable_partition(changes,
                                [&](const Change* change) { return change->id == step.node->id; });
  page.section(QString("%1 · %2").arg(title).arg(changes.size()));
  for (std::size_t i = 0; i < std::min(changes.size(), kMostChanges); ++i) {
    const Change& change = *changes[i];
    if (mark == Mark::Changed) {
      describeChange(page, scene, *change.before, *change.after);
    } else {
      page.row(marked(mark, html(change.node().op->name)), linkTo(change.node()));
    }
  }
  if (changes.size() > kMostChanges)
    page.paragraph(Page::muted(QString("and %1 more").arg(changes.size() - kMostChanges)));
}

void describeTotals(Page& page, const History& history, StepRange range) {
  const Totals before = history.totalsAt(range.from);
  const Totals after = history.totalsAt(range.to);
  page.section("Effect");
  page.row("nodes", QString("%L1 → %L2").arg(before.nodes, 0, 'f', 0).arg(after.nodes, 0, 'f', 0));
  page.row("transposed", qt(before.describeTransposed() + " → " + after.describeTransposed()));
}

void describePass(Page& page, const Optimization& optimization, const PassReport& pass) {
  page.section(html(pass.name));
  const QString steps = qt(counted(pass.steps(), "step"));
  page.paragraph(pass.steps() == 0
                     ? "No steps."
                     : Page::link(Request::ShowStep, QString::number(pass.from + 1), steps));
  if (!pass.note.empty()) page.paragraph(html(pass.note));
  if (pass.suggestion)
    page.paragraph(Page::link(
        Request::TakeSuggestion, QString::number(&pass - optimization.passes.data()),
        "<b>Try it with " + html(pass.suggestion->change).replace('-', "&#8209;") + "</b>"));
}

QString overviewPage(const Optimization& optimization, StepRange range) {
  const History& history = optimization.history;
  Page page;
  if (range.steps() > 0) {
    page.title(QString("Steps %L1 to %L2").arg(range.from + 1).arg(range.to),
               "The canvas marks all that they changed together.");
    ModuleSums sums;
    for (int number = range.from + 1; number <= range.to; ++number)
      sums.add(*history.step(number).node, 1);
    if (const QString line = byModule(sums, formatCount); !line.isEmpty()) page.paragraph(line);
    describeTotals(page, history, range);
  } else if (range.to > 0) {
    page.title("The result", "after " + qt(counted(range.to, "step")));
    describeTotals(page, history, {0, range.to});
  } else {
    page.title("The input", history.size() > 0 ? "Press → to step, or Space to play." : "");
  }
  const auto isShown = [&](const PassReport& pass) {
    return range.steps() == 0 || (pass.from < range.to && range.from < pass.to);
  };
  const auto isQuiet = [](const PassReport& pass) { return pass.steps() == 0 && !pass.suggestion; };
  for (const PassReport& pass : optimization.passes)
    if (isShown(pass) && !isQuiet(pass)) describePass(page, optimization, pass);
  for (bool first = true; const PassReport& pass : optimization.passes) {
    if (range.steps() > 0 || !isQuiet(pass)) continue;
    if (std::exchange(first, false)) page.section("With nothing to do");
    page.row(html(pass.name), html(pass.note));
  }
  return page.finish();
}

}  // namespace

QString breakpointsPage(const Breakpoints& breakpoints) {
  Page page;
  page.paragraph(
      Page::muted("Playing, and F5, stop at a step that uses the rule or touches the node. Set a "
                  "breakpoint at the foot of a node's or a step's page, or with F9."));
  for (const Breakpoint& breakpoint : breakpoints.all())
    page.paragraph(Page::link(breakpoint, breakpoints));
  return page.finish();
}

QString stepPage(const Optimization& optimization, StepRange range, const Scene& scene,
                 const Breakpoints& breakpoints) {
  if (range.steps() != 1) return overviewPage(optimization, range);
  const History& history = optimization.history;
  const Step& step = history.step(range.to);
  Page page;
  page.title(
      html(step.rule) + " · " + html(step.node->op->name),
      QString("Step %L1 of %L2, in %3").arg(range.to).arg(history.size()).arg(html(step.pass)));
  page.paragraph(breakable(step.why));
  if (step.node->origin) page.paragraph(originLine(*step.node));
  describeChanges(page, scene, step, Mark::Changed, "Changed");
  describeChanges(page, scene, step, Mark::Added, "Added");
  describeChanges(page, scene, step, Mark::Removed, "Removed");
  describeTotals(page, history, range);
  page.row("break on", Page::link({Breakpoint::Kind::Rule, std::string(step.rule)}, breakpoints));
  if (step.edited || (step.rule != kChangeRule && step.rule != kRenameRule))
    page.paragraph(Page::link(Request::SkipStep, QString::number(range.to),
                              step.edited ? "Take this edit back" : "Switch this rewrite off"));
  return page.finish();
}

}  // namespace grapnel
