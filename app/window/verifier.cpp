#include "app/window/verifier.h"

#include <QFileInfo>

#include "app/window/document.h"
#include "app/window/navigator.h"
#include "core/analysis/liveness.h"
#include "core/engines/engine_program.h"
#include "core/formats/model_file.h"
#include "core/graph/tensor_name.h"
#include "core/verify/verify.h"
#include "passes/driver/finding_kinds.h"
#include "views/command.h"
#include "views/panels/notices.h"
#include "views/text.h"

namespace grapnel {
namespace {

bool changesNumbers(const Pipeline& pipeline) {
  return std::ranges::any_of(
      pipeline.fixes, [](const std::string& code) { return findingKind(code).fixChangesNumbers; });
}

VerifyOptions optionsFor(const Engine& engine, const Pipeline& pipeline) {
  const std::shared_ptr<Witness> witness = witnessFor(engine);
  return {.samples = pipeline.samples,
          .tolerance = pipeline.maxError > 0 ? std::optional(pipeline.maxError) : std::nullopt,
          .witness = witness,
          .otherWitness = witness,
          .byTensor = witness != nullptr};
}

VerifyOptions optionsForTwoFiles(const Engine& engine, const Pipeline& pipeline) {
  VerifyOptions options = optionsFor(engine, pipeline);
  options.findsBorders = true;
  return options;
}

NodeValues errorsByNode(const Verification& verification) {
  NodeValues errors;
  if (verification.accuracy)
    for (const TensorAccuracy& tensor : verification.accuracy->tensors)
      errors[tensor.node->id] = tensor.added;
  for (const TensorCheck& tensor : verification.tensors)
    if (tensor.outcome != Agreement::Unchecked)
      errors[tensor.port.node] = std::max(errors[tensor.port.node], tensor.error);
  return errors;
}

// What matters most of how it was checked. The rest is for the details.
std::string describeRun(const Coverage& coverage) {
  if (coverage.outputsRun == 0) return "The changed parts were run, but not the whole model.";
  return coverage.engines.empty() ? "" : "Both models ran in " + coverage.engines + ".";
}

}  // namespace

Verifier::Verifier(JobScheduler& jobs, const Document& document, Navigator& navigator,
                   Notices& notices)
    : document_(document), navigator_(navigator), notices_(notices), job_(jobs) {
  connect(&document, &Document::optimized, this, [this] {
    job_.cancel();
    notices_.withdraw(Notices::Topic::Verify);
  });
}

void Verifier::run() {
  if (document_.isComparison()) return runOnComparison();
  const std::shared_ptr<const Optimization> optimization = document_.optimization();
  const int last = optimization->history.size();
  const int position = navigator_.range().to;
  const int edits = optimization->history.edits();
  if (last == edits)
    return notices_.post(Notices::Topic::Verify, Notices::Tone::Plain,
                         "There is nothing to verify, since no pass has changed the model. Choose "
                         "another target or other passes in the toolbar.");
  if (position <= edits) return runOnResult();
  job_.start(
      "Verifying",
      [optimization, position, pipeline = document_.pipeline(),
       engine = document_.engine()](const Progress& progress) {
        const History& history = optimization->history;
        return verify(history, position, keptOutputs(history.edited(), pipeline),
                      optionsFor(engine, pipeline), progress);
      },
      [this, position, last](const Verification& verification) {
        const QString step = QString::number(position);
        if (position == last)
          return present(verification, QString("up to step %L1, the result").arg(last),
                         Page::button(Request::ExportStep, step, "Export…"));
        present(verification, QString("up to step %L1 of %L2").arg(position).arg(last),
                Page::button(Request::VerifyResult, {}, "Verify the result") + " &nbsp; " +
                    Page::link(Request::ExportStep, step, "Export this step…"));
      });
}

void Verifier::runOnResult() {
  const int last = document_.optimization()->history.size();
  navigator_.showRange({last, last});
  run();
}

void Verifier::runAfterFixes() {
  const History& history = document_.optimization()->history;
  const int last = history.size();
  const int fixed = document_.endOfFixes();
  navigator_.showRange({last, last});
  job_.start(
      "Verifying",
      [optimization = document_.optimization(), fixed, pipeline = document_.pipeline(),
       engine = document_.engine()](const Progress& progress) {
        const History& history = optimization->history;
        return verify(history.at(fixed), history.result(), keptOutputs(history.edited(), pipeline),
                      optionsFor(engine, pipeline), progress);
      },
      [this, fixed](const Verification& verification) {
        present(verification, QString("from step %L1, the last fix, to the result").arg(fixed),
                Page::button(Command::ExportResult, "Export…"));
      });
}

void Verifier::runOnFile(const QString& path) {
  const History& history = document_.optimization()->history;
  if (QFileInfo(path) == QFileInfo(fileOf(history.input())))
    return notices_.post(
        Notices::Topic::Verify, Notices::Tone::Doubtful,
        "<b>Not checked.</b> The file has replaced the original, so there is nothing to compare it "
        "with. Export under another name to have it checked.");
  const bool skipsFixes = changesNumbers(document_.pipeline());
  Engine engine = document_.engine();
  if (!engine) engine.kind = &formatNamedBy(path.toStdString()).engine;
  job_.start(
      "Checking the file",
      [original = history.at(skipsFixes ? document_.endOfFixes() : history.edits()),
       start = history.edited(), pipeline = document_.pipeline(), engine,
       path](const Progress& progress) {
        return verify(original, readModel(path.toStdString(), {.borrowsCheckpoint = false}),
                      keptOutputs(start, pipeline), optionsForTwoFiles(engine, pipeline), progress);
      },
      [this, scope = "in " + QFileInfo(path).fileName().toHtmlEscaped() +
                     (skipsFixes ? ", against what the fixes made" : "")](
          const Verification& verification) { present(verification, scope, {}); });
}

// The steps of a comparison are only for showing, so the other model is read again.
void Verifier::runOnComparison() {
  const std::vector<PassReport>& passes = document_.optimization()->passes;
  if (passes.empty()) return;
  const int position = navigator_.range().to;
  const auto shown = std::ranges::find_if(
      passes, [&](const PassReport& pass) { return pass.from < position && position <= pass.to; });
  const auto pass = shown == passes.end() ? passes.end() - 1 : shown;
  job_.start(
      "Verifying",
      [first = document_.optimization()->history.input(), request = document_.request(),
       pipeline = document_.pipeline(), engine = document_.engine(),
       index = static_cast<int>(pass - passes.begin())](const Progress& progress) {
        return verify(first, loadComparedModel(request, index), keptOutputs(first, pipeline),
                      optionsForTwoFiles(engine, pipeline), progress);
      },
      [this, scope = document_.request().other.empty()
                         ? "up to " + html(pass->name)
                         : "between the two models"](const Verification& verification) {
        present(verification, scope, {});
        if (verification.blame) showBlame(*verification.blame);
      });
}

// Two formats have no node in common, so only the surroundings of the two nodes are drawn.
void Verifier::showBlame(const Blame& blame) {
  constexpr int kEdges = 2;
  const History& history = document_.optimization()->history;
  Selection pair;
  Selection around;
  for (const auto& [model, name] :
       {std::pair(history.input(), blame.counterpart), {history.result(), blame.node}})
    for (const Node* node : model.graph().nodes()) {
      if (node->name != name) continue;
      pair.insert(node->id);
      for (const Direction direction : {Direction::Upstream, Direction::Downstream})
        for (const NodeId id : reachableFrom(model.graph(), {node->id}, direction, kEdges))
          if (model.graph()[id].op->category != Category::Weight) around.insert(id);
    }
  emit showingBoth();
  navigator_.showRange({0, history.size()});
  navigator_.showOnly(around);
  navigator_.select(pair);
}

void Verifier::present(const Verification& verification, const QString& scope,
                       const QString& offer) {
  using enum Notices::Tone;
  // In the order of Agreement.
  constexpr std::array kTones{Good, Doubtful, Bad};
  constexpr std::array kHeadlines{"Verified", "Not checked", "Different"};
  const auto outcome = static_cast<std::size_t>(verification.outcome());
  const QString whole = html(verification.summary());
  const QString said = html(verification.summary(describeRun(verification.coverage)));
  QString text = QString("<b>%1 %2.</b> ").arg(kHeadlines.at(outcome), scope) + said;
  if (verification.outcome() == Agreement::Same) text += " &nbsp; " + offer;
  if (verification.outcome() == Agreement::Unchecked && !document_.engine())
    text += " &nbsp; " + Page::button(Command::ChooseEngine, "Choose an engine that can run it…");
  if (verification.accuracy)
    text += " &nbsp; " + (verification.accuracy->isMadeUp
                              ? Page::button(Command::ChooseSamples, "Choose samples…")
                              : Page::link(Command::MeasureAccuracy, "Which layers cause it?"));
  if (verification.wrongStep > 0 && verification.wrongStep <= document_.endOfFixes() &&
      changesNumbers(document_.pipeline()))
    text += " You chose a fix that changes the results. &nbsp; " +
            Page::button(Command::VerifyAfterFixes, "Verify the steps after the fixes");
  notices_.post(Notices::Topic::Verify, kTones.at(outcome), text,
                whole == said ? QString() : whole);
  emit measured(errorsByNode(verification));
  if (verification.outcome() != Agreement::Different) return;
  if (verification.wrongStep > 0) navigator_.showRange(StepRange::step(verification.wrongStep));
  if (const auto tensor = NameIndex(navigator_.shownModel().graph()).find(verification.firstTensor))
    navigator_.reveal({tensor->node});
}

}  // namespace grapnel
