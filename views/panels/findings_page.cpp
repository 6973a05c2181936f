#include "core/analysis/units.h"
#include "passes/tools/findings/findings.h"
#include "views/command.h"
#include "views/panels/origin_pages.h"
#include "views/panels/page.h"
#include "views/panels/pages.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {

namespace {

QString badgeOf(Severity severity) {
  if (severity == Severity::Error) return Page::colored(theme().removed, "■ error");
  return severity == Severity::Warning ? Page::colored(theme().changed, "▲ warning")
                                       : Page::colored(theme().accent, "● advice");
}

void describe(Page& page, const FindingGroup& group) {
  constexpr std::size_t kMostListed = 3;
  const FindingKind& kind = *group.kind;
  QStringList facts{Page::link(Request::SelectFindings, qt(kind.code),
                               qt(counted(group.findings.size(), "node")))};
  if (group.bytes > 0) facts << qt(formatBytes(group.bytes)) + " in each run";
  if (group.fixable) facts << fixButton(group);
  QStringList lines{
      badgeOf(kind.severity) + " &nbsp;<b>" + html(kind.title) + "</b> · " + facts.join(" · "),
      html(kind.explanation)};
  for (const Finding& finding : group.findings.first(std::min(group.findings.size(), kMostListed)))
    lines << "&nbsp; &nbsp; " +
                 Page::link(Request::ShowNode, QString::number(finding.node->id),
                            Page::muted(html(finding.message))) +
                 " " + originLine(*finding.node);
  if (group.findings.size() > kMostListed)
    lines << "&nbsp; &nbsp; " +
                 Page::muted(QString("and %L1 more").arg(group.findings.size() - kMostListed));
  ModuleSums sums;
  for (const Finding& finding : group.findings)
    sums.add(*finding.node, group.bytes > 0 ? finding.bytes : 1);
  if (const QString line = byModule(sums, group.bytes > 0 ? formatBytes : formatCount);
      !line.isEmpty())
    lines << "&nbsp; &nbsp; " + line;
  page.paragraph(lines.join("<br>"));
}

}  // namespace

QString fixButton(const FindingGroup& group) {
  const FindingKind& kind = *group.kind;
  return Page::button(Request::Fix, qt(kind.code),
                      kind.fixChangesNumbers ? "Fix it, changing the results…" : "Fix it");
}

QString findingsPage(std::span<const Finding> findings, const Target& target, int position) {
  Page page;
  page.paragraph(
      Page::muted(
          QString("%1 for %2 in %3. ")
              .arg(findings.empty() ? "Nothing is wrong" : qt(counted(findings.size(), "finding")),
                   qt(toString(target)),
                   position == 0 ? "the input"
                                 : QString("the graph after step %L1").arg(position))) +
      Page::link(Command::CompareLayouts, "Compare the layout passes"));
  for (const FindingGroup& group : groupByKind(findings)) describe(page, group);
  return page.finish();
}

}  // namespace grapnel
