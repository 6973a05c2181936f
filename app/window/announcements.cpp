#include "app/window/announcements.h"

#include <algorithm>

#include "app/window/document.h"
#include "views/command.h"
#include "views/panels/notices.h"
#include "views/text.h"

namespace grapnel {

void announceModel(Notices& notices, const Document& document) {
  const Model& model = document.optimization()->history.input();
  notices.clear();
  QStringList notes;
  for (const std::string& note : model.notes) notes << html(note);
  if (!notes.isEmpty())
    notices.post(Notices::Topic::Reading, Notices::Tone::Doubtful, notes.join("<br>"));
  const auto isCall = [](const Node* node) { return node->is(Kind::Call); };
  if (!document.isComparison() && model.functions.size() > 1 &&
      std::ranges::any_of(model.graph().nodes(), isCall))
    notices.post(Notices::Topic::Flat, Notices::Tone::Plain,
                 "This model keeps its work in functions. &nbsp; " +
                     Page::button(Command::Flatten, "Show it as one flat graph"));
}

void offerToVerify(Notices& notices, const QString& news) {
  notices.post(Notices::Topic::Verify, Notices::Tone::Plain,
               news + " &nbsp; " + Page::button(Request::VerifyResult, {}, "Verify the result") +
                   " &nbsp; " + Page::link(Command::ExportResult, "Export it…"));
}

}  // namespace grapnel
