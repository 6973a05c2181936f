#include <algorithm>

#include "core/analysis/summary.h"
#include "core/analysis/units.h"
#include "core/formats/model_file.h"
#include "views/command.h"
#include "views/panels/page.h"
#include "views/panels/pages.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {
namespace {

void compare(Page& page, bool showsBoth, const QString& name, const std::string& before,
             const std::string& now) {
  if (!showsBoth) return page.numbers(name, {qt(now)});
  page.numbers(name, {Page::muted(qt(before)), before == now ? qt(now) : "<b>" + qt(now) + "</b>"});
}

// By the signature's names, where there is one.
void describePorts(Page& page, const QString& title, const Graph& graph,
                   const std::vector<Port>& ports,
                   const std::vector<ModelSignature::Tensor>* named) {
  constexpr std::size_t kMostListed = 6;
  if (!ports.empty()) page.section(title);
  for (std::size_t i = 0; i < std::min(ports.size(), kMostListed); ++i) {
    const Node& node = graph[ports[i].node];
    const std::string& name = named && !(*named)[i].key.empty() ? (*named)[i].key : node.name;
    page.paragraph(
        Page::link(Request::ShowNode, QString::number(node.id), breakable(name)) + " &nbsp;" +
        Page::muted(html(node.outputs.empty() ? node.op->name : toString(graph.typeOf(ports[i])))));
  }
  if (ports.size() > kMostListed)
    page.paragraph(Page::muted(QString("and %1 more").arg(ports.size() - kMostListed)));
}

void describeMetadata(Page& page, const Model& model) {
  constexpr int kMostListed = 16;
  constexpr qsizetype kLongestValue = 300;
  if (!model.source) return;
  for (int listed = 0; const auto& [key, value] : model.source->metadata) {
    if (value.empty() || listed == kMostListed) continue;
    if (listed++ == 0) page.section("Metadata");
    page.row(breakable(key), shortenedHtml(oneLine(textOrBytes(value)), kLongestValue));
  }
}

void suggestWhatToDo(Page& page, const History& history, int position, const Summary& input) {
  constexpr qsizetype kMostSuggestions = 3;
  const Totals result = history.totalsAt(history.size());
  QStringList links;
  const auto offer = [&](bool applies, Command command, const QString& text) {
    if (applies && links.size() < kMostSuggestions) links << "→ " + Page::link(command, text);
  };
  offer(input.nodesByCategory.contains(Category::Training), Command::MakeInferenceModel,
        "Make an inference model");
  offer(position < history.size(), Command::StepForward,
        "Step through " + qt(counted(history.size(), "rewrite")));
  offer(position > 0, Command::Verify, "Verify the numbers");
  offer(history.size() > 0, Command::ExportResult, "Export the optimized model");
  offer(result.bytesTransposed > 0, Command::ShowTransposes, "See the transposes that remain");
  offer(true, Command::TimeModel, "Find what is slow");
  offer(true, Command::ChooseSamples, "Run it on your own data");
  offer(true, Command::ExportResult, "Convert it to ONNX or TFLite");
  page.section("Next");
  page.paragraph(links.join("<br>"));
}

template <class Key, class Label>
void describeCounts(Page& page, bool compares, const QString& title, std::map<Key, int> before,
                    std::map<Key, int> now, Label label) {
  std::vector<Key> keys;
  for (const auto& [key, count] : now) before.try_emplace(key, 0);
  keys.reserve(before.size());
  for (const auto& [key, count] : before) keys.push_back(key);
  std::ranges::stable_sort(keys, std::greater(),
                           [&](const Key& key) { return std::max(before[key], now[key]); });
  page.section(title);
  for (const Key& key : keys)
    compare(page, compares, label(key), std::to_string(before[key]), std::to_string(now[key]));
}

}  // namespace

QString modelPage(const History& history, int function, int position, const QString& assumptions) {
  const Model& input = history.input();
  const Model shown = history.at(position);
  const bool isWhole = function == 0 || function == networkFunction(shown);
  const auto summaryOf = [&](const Model& model) {
    if (function == 0) return summarize(model);
    Summary own = summarize(model.graph(function));
    if (!isWhole) return own;
    // A function gets its weights as arguments, so the sums are the model's.
    Summary whole = summarize(model);
    std::tie(whole.nodes, whole.nodesByOp, whole.nodesByCategory) =
        std::tie(own.nodes, own.nodesByOp, own.nodesByCategory);
    return whole;
  };
  const Summary before = summaryOf(input);
  const Summary now = position == 0 ? before : summaryOf(shown);
  const bool compares = position > 0;
  Page page;
  const QString functions = input.functions.size() > 1
                                ? "with " + qt(counted(input.functions.size() - 1, "function"))
                                : "";
  page.title(isWhole ? html(fileTypeOf(input).name) : "Function",
             isWhole ? functions : breakable(input.functions[function].name));
  page.section("Size");
  if (compares) page.numbers("", {Page::muted("input"), Page::muted("now")});
  compare(page, compares, "Nodes", std::to_string(before.nodes), std::to_string(now.nodes));
  compare(page, compares, "Parameters", formatCount(before.parameters),
          formatCount(now.parameters));
  compare(page, compares, "Weights", formatBytes(before.parameterBytes),
          formatBytes(now.parameterBytes));
  compare(page, compares, "Multiply-adds (MACs)", before.describeMultiplyAdds(),
          now.describeMultiplyAdds());
  compare(page, compares, "Transposed", before.describeTransposed(), now.describeTransposed());
  const ModelSignature* signature = firstSignature(input);
  describePorts(page, isWhole ? "Inputs" : "The model's inputs", input.graph(), modelInputs(input),
                signature ? &signature->inputs : nullptr);
  // Without a signature, the loose ends of a training graph are its chores.
  if (signature || !before.nodesByCategory.contains(Category::Training))
    describePorts(page, isWhole ? "Outputs" : "The model's outputs", input.graph(),
                  modelOutputs(input), signature ? &signature->outputs : nullptr);
  suggestWhatToDo(page, history, position, before);
  page.insert(assumptions);
  describeMetadata(page, input);
  describeCounts(page, compares, "Categories", before.nodesByCategory, now.nodesByCategory,
                 [](Category category) {
                   return Page::colored(Theme::of(category), "■ ") +
                          Page::link(Request::SelectCategory,
                                     QString::number(static_cast<int>(category)),
                                     html(toString(category)));
                 });
  describeCounts(page, compares, "Ops", before.nodesByOp, now.nodesByOp, [](const std::string& op) {
    return Page::link(Request::SelectOp, qt(op), html(op));
  });
  return page.finish();
}

}  // namespace grapnel
