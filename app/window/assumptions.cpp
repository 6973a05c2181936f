#include "app/window/assumptions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "app/window/document.h"
#include "views/command.h"
#include "views/text.h"

namespace grapnel {

namespace {

void describeChoices(Page& page, const Model& model, const ModelChoice& chosen) {
  if (const auto tagSets = tagSetsOf(model); tagSets.size() > 1) {
    page.section("Graphs in the file");
    for (const std::vector<std::string>& tags : tagSets) {
      const std::string text = fmt::format("{}", fmt::join(tags, ","));
      page.paragraph(Page::link(Request::ChooseTags, qt(text), html(text)));
    }
  }
  if (model.signatureNames.size() < 2) return;
  page.section("Signatures");
  std::vector<std::string> names{""};
  names.insert(names.end(), model.signatureNames.begin(), model.signatureNames.end());
  for (const std::string& name : names) {
    const QString label = name.empty() ? "all of them" : html(name);
    page.paragraph(name == chosen.signature
                       ? "<b>" + label + "</b>"
                       : Page::link(Request::ChooseSignature, qt(name), label));
  }
}

}  // namespace

QString assumptionsPage(const Document& document) {
  const ModelRequest& request = document.request();
  Page page;
  bool first = true;
  const auto list = [&](const char* what, const std::vector<std::string>& items, Request undo) {
    for (const std::string& item : items) {
      if (std::exchange(first, false)) page.section("Assumed");
      page.row(what, html(item) + " · " + Page::link(undo, qt(item), "undo"));
    }
  };
  list("input", request.inputs, Request::DropAssumption);
  list("shape", request.inputShapes, Request::DropAssumption);
  list("value", request.values, Request::DropAssumption);
  list("output", document.pipeline().keep, Request::KeepOutput);
  describeChoices(page, document.optimization()->history.input(), request.choice);
  return page.finish();
}

QString markingLinks(const Node& node, const Pipeline& pipeline) {
  const bool kept = std::ranges::count(pipeline.keep, node.name) > 0;
  QStringList links{Page::link(Request::KeepOutput, qt(node.name),
                               kept ? "No longer an output" : "Keep it as an output")};
  if (!node.inputs.empty() && !node.outputs.empty())
    links << Page::link(Request::CutAt, qt(node.name),
                        "Make it an input, and cut off what feeds it");
  links << Page::link(Command::EditSelection, "Edit it: bypass, rewire, rename…");
  Page page;
  page.section("Mark");
  page.paragraph(links.join("<br>"));
  return page.finish();
}

void assign(std::vector<std::string>& assignments, const std::string& name,
            const std::string& value) {
  std::erase_if(assignments,
                [&](const std::string& earlier) { return earlier.starts_with(name + "="); });
  if (!value.empty()) assignments.push_back(name + "=" + value);
}

void assume(Document& document, Request request, const std::string& text) {
  ModelRequest model = document.request();
  Pipeline pipeline = document.pipeline();
  if (request == Request::KeepOutput) {
    if (std::erase(pipeline.keep, text) == 0) pipeline.keep.push_back(text);
    return document.setPipeline(pipeline);
  }
  for (std::vector<std::string>* list : {&model.inputs, &model.inputShapes, &model.values})
    std::erase(*list, text);
  if (request == Request::CutAt) model.inputs.push_back(text);
  document.revise(model, pipeline);
}

}  // namespace grapnel
