#include "app/window/findings_controller.h"

#include "app/window/announcements.h"
#include "app/window/dialogs.h"
#include "app/window/document.h"
#include "app/window/navigator.h"
#include "core/analysis/units.h"
#include "views/command.h"
#include "views/panels/drawer.h"
#include "views/panels/notices.h"
#include "views/panels/pages.h"
#include "views/text.h"

namespace grapnel {

FindingsController::FindingsController(QWidget& window, JobScheduler& jobs, Document& document,
                                       Navigator& navigator, Drawer& drawer, Notices& notices)
    : window_(window),
      document_(document),
      navigator_(navigator),
      drawer_(drawer),
      notices_(notices),
      sheet_(new Sheet),
      job_(jobs) {
  // Long enough that stepping on and on starts no work.
  constexpr int kPauseMs = 250;
  sheet_->setObjectName("findings");
  drawer.insertTab(0, sheet_, "Findings");
  drawer.setCurrentIndex(0);
  pause_.setSingleShot(true);
  pause_.setInterval(kPauseMs);

  connect(&pause_, &QTimer::timeout, this, &FindingsController::examine);
  connect(&document, &Document::optimized, this, [this] {
    job_.cancel();
    examined_.reset();
    findings_.clear();
    sheet_->setPage([] { return QString(); });
    drawer_.setTabText(0, "Findings");
  });
  connect(&document, &Document::finished, this, &FindingsController::examine);
  const auto follow = [this] {
    if (drawer_.isOpen() && drawer_.currentWidget() == sheet_) pause_.start();
  };
  connect(&navigator, &Navigator::rangeChanged, this, follow);
  connect(&drawer, &Drawer::opened, this, follow);
  connect(&drawer, &Drawer::currentChanged, this, follow);
  connect(sheet_, &Sheet::requested, this, &FindingsController::requested);
}

void FindingsController::showFindings() {
  drawer_.openAt(sheet_);
  examine();
}

void FindingsController::examine() {
  const int position = navigator_.range().to;
  if (document_.isComparison() || examined_ == position) return;
  examined_ = position;
  job_.start(
      "Looking for faults",
      [model = navigator_.shownModel(), pipeline = document_.pipeline()](const Progress& progress) {
        return lint(model, pipeline.target, progress, pipeline.samples);
      },
      [this, position](std::vector<Finding> findings) { present(std::move(findings), position); });
}

void FindingsController::present(std::vector<Finding> findings, int position) {
  findings_ = std::move(findings);
  const std::vector<FindingGroup> groups = groupByKind(findings_);
  const Target& target = document_.pipeline().target;
  sheet_->setPage([this, target, position] { return findingsPage(findings_, target, position); });
  drawer_.setTabText(0, QString("Findings (%1)").arg(groups.size()));

  notices_.withdraw(Notices::Topic::Findings);
  // Advice is not worth a notice, unless it is about transposes, which people come here for.
  const auto worst = std::ranges::find_if(groups, [](const FindingGroup& group) {
    return group.kind->severity == Severity::Error || group.kind->code == "redundant-transpose";
  });
  if (worst == groups.end() || position > 0) return;
  const FindingKind& kind = *worst->kind;
  notices_.post(Notices::Topic::Findings,
                kind.severity == Severity::Error ? Notices::Tone::Bad : Notices::Tone::Plain,
                "<b>" + html(kind.title) + "</b>: " + qt(counted(worst->findings.size(), "node")) +
                    " in the input. &nbsp; " +
                    (worst->fixable ? fixButton(*worst) + " &nbsp; " : "") +
                    Page::link(Command::ShowFindings, "All findings"));
}

void FindingsController::selectNodesOf(const FindingKind& kind) {
  Selection nodes;
  for (const Finding& finding : findings_)
    if (finding.kind == &kind) nodes.insert(finding.node->id);
  navigator_.reveal(nodes);
}

void FindingsController::offerFix(const FindingKind& kind) {
  if (!kind.fixChangesNumbers) return fix(kind);
  askQuestion(window_, "This fix changes what the model computes.\n\n" + qt(kind.explanation),
              {{"Fix It", [this, &kind] { fix(kind); }}});
}

void FindingsController::fix(const FindingKind& kind) {
  Pipeline pipeline = document_.pipeline();
  if (kind.isFixedByNarrowing()) {
    pipeline.precision = kind.fix;
    return document_.setPipeline(pipeline, [this] {
      const int end = document_.optimization()->history.size();
      navigator_.showRange({end, end});
      offerToVerify(notices_, "The result is int8 now.");
    });
  }
  const int earlier = document_.endOfFixes();
  const bool beforePasses = navigator_.range().to <= earlier;
  if (std::ranges::count(pipeline.fixes, kind.code) == 0) pipeline.fixes.emplace_back(kind.code);
  document_.setPipeline(pipeline, [this, earlier, beforePasses] {
    const Optimization& fixed = *document_.optimization();
    const int end = document_.endOfFixes();
    if (end == earlier)
      return notices_.post(Notices::Topic::Verify, Notices::Tone::Doubtful,
                           "<b>The fix could change nothing.</b> &nbsp; " +
                               Page::link(Command::ShowWhyNot, "Why not?"));
    navigator_.showRange({0, beforePasses ? end : fixed.history.size()});
    notices_.withdraw(Notices::Topic::Findings);
    offerToVerify(notices_, "Fixed in " + qt(counted(end - earlier, "step")) + ".");
  });
}

}  // namespace grapnel
