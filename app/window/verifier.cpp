#include "app/window/verifier.h"

#include "app/window/workbench.h"
#include "core/graph/tensor_name.h"
#include "core/verify/verify.h"
#include "views/panels/notices.h"
#include "views/text.h"

namespace grapnel {

Verifier::Verifier(Workbench& bench) : bench_(bench) {
  bench.watch(job_);
  connect(&bench.document, &Document::optimized, this, [this] {
    job_.cancel();
    bench_.notices->withdraw(Notices::Topic::Verify);
  });
}

void Verifier::run() {
  const std::shared_ptr<const Optimization> optimization = bench_.document.optimization();
  const int shown = bench_.navigator.range().to;
  const int position = shown > 0 ? shown : optimization->history.size();
  if (position == 0)
    return bench_.notices->post(Notices::Topic::Verify, Notices::Tone::Plain,
                                "There are no steps to verify.");
  // So that what is exported next is what was verified.
  if (shown == 0) bench_.navigator.showRange({position, position});
  job_.start(
      "Verifying",
      [optimization, position, pipeline = bench_.document.pipeline()](const Progress& progress) {
        const History& history = optimization->history;
        return verify(history, position, keptOutputs(history.input(), pipeline), {}, progress);
      },
      [this, position](const Verification& verification) { present(verification, position); });
}

void Verifier::present(const Verification& verification, int position) {
  using enum Notices::Tone;
  // In the order of Agreement.
  constexpr std::array kTones{Good, Doubtful, Bad};
  constexpr std::array kHeadlines{"Verified", "Unchecked", "Different"};
  const auto outcome = static_cast<std::size_t>(verification.outcome());
  bench_.notices->post(
      Notices::Topic::Verify, kTones.at(outcome),
      QString("<b>%1 up to step %L2.</b> ").arg(kHeadlines.at(outcome)).arg(position) +
          html(verification.summary()) +
          (verification.outcome() == Agreement::Same
               ? " &nbsp; " + Page::link(Request::ExportStep, QString::number(position), "Export…")
               : ""));
  if (verification.wrongStep == 0) return;
  bench_.navigator.showRange(StepRange::step(verification.wrongStep));
  if (const auto tensor = NameIndex(bench_.shownModel().graph()).find(verification.firstTensor))
    bench_.navigator.select({tensor->node});
}

}  // namespace grapnel
