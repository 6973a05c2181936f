#include "app/window/verifier.h"

#include "app/window/document.h"
#include "app/window/navigator.h"
#include "core/graph/tensor_name.h"
#include "core/verify/verify.h"
#include "views/panels/notices.h"
#include "views/text.h"

namespace grapnel {

Verifier::Verifier(JobScheduler& jobs, const Document& document, Navigator& navigator,
                   Notices& notices)
    : document_(document), navigator_(navigator), notices_(notices), job_(jobs) {
  connect(&document, &Document::optimized, this, [this] {
    job_.cancel();
    notices_.withdraw(Notices::Topic::Verify);
  });
}

void Verifier::run() {
  const std::shared_ptr<const Optimization> optimization = document_.optimization();
  const int shown = navigator_.range().to;
  const int position = shown > 0 ? shown : optimization->history.size();
  if (position == 0)
    return notices_.post(Notices::Topic::Verify, Notices::Tone::Plain,
                         "There are no steps to verify.");
  // So that what is exported next is what was verified.
  if (shown == 0) navigator_.showRange({position, position});
  job_.start(
      "Verifying",
      [optimization, position, pipeline = document_.pipeline()](const Progress& progress) {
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
  notices_.post(
      Notices::Topic::Verify, kTones.at(outcome),
      QString("<b>%1 up to step %L2.</b> ").arg(kHeadlines.at(outcome)).arg(position) +
          html(verification.summary()) +
          (verification.outcome() == Agreement::Same
               ? " &nbsp; " + Page::link(Request::ExportStep, QString::number(position), "Export…")
               : ""));
  if (verification.wrongStep == 0) return;
  navigator_.showRange(StepRange::step(verification.wrongStep));
  if (const auto tensor = NameIndex(navigator_.shownModel().graph()).find(verification.firstTensor))
    navigator_.select({tensor->node});
}

}  // namespace grapnel
