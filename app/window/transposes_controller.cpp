#include "app/window/transposes_controller.h"

#include "app/window/document.h"
#include "app/window/navigator.h"
#include "views/panels/drawer.h"
#include "views/panels/transposes_page.h"
#include "views/text.h"

namespace grapnel {
namespace {

Totals totalsOfResult(const Document& document) {
  const History& history = document.optimization()->history;
  return history.totalsAt(history.size());
}

}  // namespace

TransposesController::TransposesController(JobScheduler& jobs, Document& document,
                                           Navigator& navigator, Drawer& drawer)
    : document_(document), navigator_(navigator), drawer_(drawer), sheet_(new Sheet), job_(jobs) {
  sheet_->setObjectName("transposes");
  drawer.insertTab(1, sheet_, "Transposes");
  connect(&document, &Document::optimized, this, &TransposesController::reset);
  connect(&document, &Document::finished, this, &TransposesController::examine);
  connect(&drawer, &Drawer::opened, this, &TransposesController::examine);
  connect(&drawer, &Drawer::currentChanged, this, &TransposesController::examine);
  connect(sheet_, &Sheet::requested, this, &TransposesController::follow);
}

void TransposesController::showTransposes() {
  drawer_.openAt(sheet_);
  examine();
}

void TransposesController::reset() {
  job_.cancel();
  transposes_.reset();
  const char* text = document_.isComparison()
                         ? "A comparison has no such list. Open one of the models by itself."
                         : "Looking for what holds each transpose…";
  sheet_->setPage([text] { return Page::muted(text); });
  const Totals totals = totalsOfResult(document_);
  const bool hasAny = document_.hasResult() && totals.bytesTransposed > 0;
  drawer_.setTabText(
      drawer_.indexOf(sheet_),
      hasAny ? qt("Transposes (" + totals.describeTransposed() + ")") : "Transposes");
}

void TransposesController::examine() {
  if (!drawer_.isOpen() || drawer_.currentWidget() != sheet_ || !document_.hasResult() ||
      transposes_ || !job_.activity().isEmpty())
    return;
  job_.start(
      "Looking at the transposes",
      [optimization = document_.optimization(),
       pipeline = document_.pipeline()](const Progress& progress) {
        return pinnedTransposes(optimization->history, pipeline, progress);
      },
      [this](std::vector<PinnedTranspose> transposes) {
        sheet_->setPage([transposes] { return transposesPage(transposes); });
        transposes_ = std::move(transposes);
      });
}

void TransposesController::follow(Request request, const QString& value) {
  if (!transposes_) return;
  if (request == Request::TakeSuggestion) return apply(transposes_->at(value.toInt()));
  showResult();
  emit nodeChosen(value.toUInt());
}

void TransposesController::showResult() {
  const int last = document_.optimization()->history.size();
  navigator_.showRange({last, last});
}

void TransposesController::apply(const PinnedTranspose& transpose) {
  if (!transpose.remedy) return;
  document_.setPipeline(
      transpose.remedy->pipeline, [this, change = transpose.remedy->change,
                                   caveat = transpose.caveat, before = totalsOfResult(document_)] {
        showResult();
        emit applied(QString("<b>With %1, the bytes transposed go from %2 to %3.</b> %4")
                         .arg(html(change), qt(before.describeTransposed()),
                              qt(totalsOfResult(document_).describeTransposed()), html(caveat)));
      });
}

}  // namespace grapnel
