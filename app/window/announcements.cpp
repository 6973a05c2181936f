#include "app/window/announcements.h"

#include <algorithm>

#include "app/window/document.h"
#include "views/command.h"
#include "views/text.h"

namespace grapnel {

void postBriefly(Notices& notices, Notices::Topic topic, Notices::Tone tone, const QString& lead,
                 const std::vector<std::string>& remarks) {
  constexpr std::size_t kMostSentences = 3;
  QStringList brief{lead};
  Page details;
  bool leavesOut = remarks.size() > kMostSentences;
  for (std::size_t index = 0; index < remarks.size(); ++index) {
    const std::string& remark = remarks[index];
    const std::size_t end = remark.find(". ");
    if (index < kMostSentences)
      brief << html(end == std::string::npos ? remark : remark.substr(0, end + 1));
    leavesOut |= end != std::string::npos;
    details.paragraph(html(remark));
  }
  notices.post(topic, tone, brief.join(' ').trimmed(), leavesOut ? details.finish() : QString());
}

void announceModel(Notices& notices, const Document& document) {
  const Model& model = document.optimization()->history.input();
  notices.clear();
  if (!model.notes.empty())
    postBriefly(notices, Notices::Topic::Reading, Notices::Tone::Doubtful, {}, model.notes);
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
