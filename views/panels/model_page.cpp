#include <algorithm>

#include "core/analysis/summary.h"
#include "core/analysis/units.h"
#include "core/formats/model_file.h"
#include "views/panels/page.h"
#include "views/panels/pages.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {
namespace {

void compare(Page& page, const QString& name, const std::string& before, const std::string& now) {
  page.numbers(name, {Page::muted(qt(before)), before == now ? qt(now) : "<b>" + qt(now) + "</b>"});
}

void describePorts(Page& page, const QString& title, const Graph& graph,
                   const std::vector<Port>& ports) {
  constexpr std::size_t kMostListed = 12;
  if (!ports.empty()) page.section(title);
  for (std::size_t i = 0; i < std::min(ports.size(), kMostListed); ++i) {
    const Node& node = graph[ports[i].node];
    page.paragraph(
        Page::link(node) + "<br>" +
        Page::muted(html(node.outputs.empty() ? node.op->name : toString(graph.typeOf(ports[i])))));
  }
  if (ports.size() > kMostListed)
    page.paragraph(Page::muted(QString("and %1 more").arg(ports.size() - kMostListed)));
}

template <class Key, class Label>
void describeCounts(Page& page, const QString& title, std::map<Key, int> before,
                    std::map<Key, int> now, Label label) {
  std::vector<Key> keys;
  for (const auto& [key, count] : now) before.try_emplace(key, 0);
  keys.reserve(before.size());
  for (const auto& [key, count] : before) keys.push_back(key);
  std::ranges::stable_sort(keys, std::greater(),
                           [&](const Key& key) { return std::max(before[key], now[key]); });
  page.section(title);
  for (const Key& key : keys)
    compare(page, label(key), std::to_string(before[key]), std::to_string(now[key]));
}

}  // namespace

QString modelPage(const History& history, int function, int position, const QString& assumptions) {
  const Model& input = history.input();
  const auto summaryOf = [&](const Model& model) {
    return function == 0 ? summarize(model) : summarize(model.graph(function));
  };
  const Summary before = summaryOf(input);
  const Summary now = summaryOf(history.at(position));
  Page page;
  page.title(function == 0 ? html(fileTypeOf(input).name) : "Function",
             function == 0 ? (input.functions.size() > 1
                                  ? "with " + qt(counted(input.functions.size() - 1, "function"))
                                  : "")
                           : html(input.functions[function].name));
  page.numbers("", {Page::muted("input"), Page::muted("now")});
  compare(page, "Nodes", std::to_string(before.nodes), std::to_string(now.nodes));
  compare(page, "Parameters", formatCount(before.parameters), formatCount(now.parameters));
  compare(page, "Multiply-adds", before.describeMultiplyAdds(), now.describeMultiplyAdds());
  compare(page, "Transposed", before.describeTransposed(), now.describeTransposed());
  describePorts(page, function == 0 ? "Inputs" : "The model's inputs", input.graph(),
                modelInputs(input));
  describePorts(page, function == 0 ? "Outputs" : "The model's outputs", input.graph(),
                modelOutputs(input));
  page.insert(assumptions);
  describeCounts(
      page, "Categories", before.nodesByCategory, now.nodesByCategory, [](Category category) {
        return Page::colored(Theme::of(category), "■ ") +
               Page::link(Request::SelectCategory, QString::number(static_cast<int>(category)),
                          html(toString(category)));
      });
  describeCounts(page, "Ops", before.nodesByOp, now.nodesByOp, [](const std::string& op) {
    return Page::link(Request::SelectOp, qt(op), html(op));
  });
  return page.finish();
}

}  // namespace grapnel
