#include "app/window/findings_controller.h"

#include "app/window/dialogs.h"
#include "app/window/workbench.h"
#include "core/analysis/units.h"
#include "views/panels/drawer.h"
#include "views/panels/notices.h"
#include "views/panels/pages.h"
#include "views/text.h"

namespace grapnel {

namespace {

// Where the steps of the pipeline's fixes end.
int endOfFixes(const Optimization& optimization, const Pipeline& pipeline) {
  const std::size_t stages =
      Pipeline{.passes = std::vector<std::string>(), .fixes = pipeline.fixes}.stages().size();
  return stages == 0 || stages > optimization.passes.size() ? 0
                                                            : optimization.passes[stages - 1].to;
}

}  // namespace

FindingsController::FindingsController(Workbench& bench) : bench_(bench), sheet_(new Sheet) {
  // Long enough that stepping on and on starts no work.
  constexpr int kPauseMs = 250;
  sheet_->setObjectName("findings");
  bench.drawer->insertTab(0, sheet_, "Findings");
  bench.drawer->setCurrentIndex(0);
  bench.watch(job_);
  pause_.setSingleShot(true);
  pause_.setInterval(kPauseMs);

  connect(&pause_, &QTimer::timeout, this, &FindingsController::examine);
  connect(&bench.document, &Document::optimized, this, [this] {
    job_.cancel();
    examined_.reset();
    findings_.clear();
    sheet_->setPage([] { return QString(); });
    bench_.drawer->setTabText(0, "Findings");
  });
  connect(&bench.document, &Document::finished, this, &FindingsController::examine);
  const auto follow = [this] {
    if (bench_.drawer->isOpen() && bench_.drawer->currentWidget() == sheet_) pause_.start();
  };
  connect(&bench.navigator, &Navigator::rangeChanged, this, follow);
  connect(bench.drawer, &Drawer::opened, this, follow);
  connect(bench.drawer, &Drawer::currentChanged, this, follow);
  connect(sheet_, &Sheet::requested, &bench, &Workbench::carryOut);
  connect(&bench, &Workbench::requested, this, &FindingsController::carryOut);
}

void FindingsController::showFindings() {
  bench_.drawer->openAt(sheet_);
  examine();
}

void FindingsController::examine() {
  const Document& document = bench_.document;
  const int position = bench_.navigator.range().to;
  if (document.isComparison() || examined_ == position) return;
  examined_ = position;
  job_.start(
      "Looking for faults",
      [model = bench_.shownModel(), target = document.pipeline().target](const Progress& progress) {
        return lint(model, target, progress);
      },
      [this, position](std::vector<Finding> findings) { present(std::move(findings), position); });
}

void FindingsController::present(std::vector<Finding> findings, int position) {
  findings_ = std::move(findings);
  const std::vector<FindingGroup> groups = groupByKind(findings_);
  const Target& target = bench_.document.pipeline().target;
  sheet_->setPage([this, target, position] { return findingsPage(findings_, target, position); });
  bench_.drawer->setTabText(0, QString("Findings (%1)").arg(groups.size()));

  bench_.notices->withdraw(Notices::Topic::Findings);
  // Advice is not worth a notice, unless it is about transposes, which people come here for.
  const auto worst = std::ranges::find_if(groups, [](const FindingGroup& group) {
    return group.kind->severity == Severity::Error || group.kind->code == "redundant-transpose";
  });
  if (worst == groups.end() || position > 0) return;
  const FindingKind& kind = *worst->kind;
  bench_.notices->post(
      Notices::Topic::Findings,
      kind.severity == Severity::Error ? Notices::Tone::Bad : Notices::Tone::Plain,
      "<b>" + html(kind.title) + "</b>: " + qt(counted(worst->findings.size(), "node")) +
          " in the input. &nbsp; " + (worst->fixable ? fixLink(kind) + " · " : "") +
          Page::link(Command::ShowFindings, "All findings"));
}

void FindingsController::carryOut(Request request, const QString& code) {
  if (request != Request::Fix && request != Request::SelectFindings) return;
  const FindingKind& kind = findingKind(code.toStdString());
  if (request == Request::SelectFindings) {
    Selection nodes;
    for (const Finding& finding : findings_)
      if (finding.kind == &kind) nodes.insert(finding.node->id);
    return bench_.navigator.reveal(nodes);
  }
  if (!kind.fixChangesNumbers) return fix(kind);
  askQuestion(bench_.window, "This fix changes what the model computes.\n\n" + qt(kind.explanation),
              {{"Fix It", [this, &kind] { fix(kind); }}});
}

void FindingsController::fix(const FindingKind& kind) {
  Document& document = bench_.document;
  Pipeline pipeline = document.pipeline();
  const bool beforePasses =
      bench_.navigator.range().to <= endOfFixes(*document.optimization(), pipeline);
  if (std::ranges::count(pipeline.fixes, kind.code) == 0) pipeline.fixes.emplace_back(kind.code);
  document.setPipeline(pipeline, [this, pipeline, beforePasses] {
    const Optimization& fixed = *bench_.document.optimization();
    const int steps = endOfFixes(fixed, pipeline);
    bench_.navigator.showRange({0, beforePasses ? steps : fixed.history.size()});
    bench_.notices->withdraw(Notices::Topic::Findings);
    bench_.offerToVerify("Fixed in " + qt(counted(steps, "step")) + ".");
  });
}

}  // namespace grapnel
