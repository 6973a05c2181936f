#include <QBuffer>
#include <QPainter>
#include <algorithm>
#include <ranges>

#include "core/analysis/calls.h"
#include "core/analysis/layouts.h"
#include "core/analysis/units.h"
#include "core/analysis/weights.h"
#include "core/graph/dialect.h"
#include "core/graph/op_reader.h"
#include "core/runtime/bench.h"
#include "views/panels/origin_pages.h"
#include "views/panels/page.h"
#include "views/panels/pages.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {
namespace {

constexpr int kMostRows = 24;
constexpr int kBins = 48;

QString describeTensor(const Graph& graph, Port port) {
  TensorType type = graph.typeOf(port);
  type.layout = layoutOf(graph, port);
  const std::string_view format =
      graph[port.node].reader().memoryFormat(graph[port.node], port.index).name;
  return html(fmt::format("{}{}{}", toString(type), format.empty() ? "" : ", ", format));
}

QString describeDecider(const Graph& graph, Port port) {
  const Node* decider = decideLayout(graph, port).decider;
  return decider && decider->id != port.node
             ? "<br>" + Page::muted("layout decided by ") + Page::link(*decider)
             : "";
}

QString histogramImage(const std::vector<double>& counts) {
  constexpr int kBarWidth = 10;
  constexpr int kHeight = 64;
  QImage image(kBins * kBarWidth, kHeight, QImage::Format_ARGB32);
  image.fill(Qt::transparent);
  QPainter painter(&image);
  const double tallest = std::ranges::max(counts);
  for (int bin = 0; bin < kBins; ++bin) {
    const int height = static_cast<int>(std::ceil(counts[bin] / tallest * kHeight));
    painter.fillRect(bin * kBarWidth, kHeight - height, kBarWidth - 2, height,
                     blend(theme().accent, theme().surface, 0.25));
  }
  QBuffer png;
  image.save(&png, "PNG");
  return QString("<img width='%1' height='%2' src='data:image/png;base64,%3'>")
      .arg(image.width() / 2)
      .arg(kHeight / 2)
      .arg(png.data().toBase64());
}

void describeValues(Page& page, const QString& name, const Constant& weight,
                    const QString& saveLink) {
  constexpr int kValuesShown = 8;
  const QString save = isNumeric(weight.dtype) ? " · " + saveLink : "";
  page.paragraph("<b>" + name + "</b> " +
                 Page::muted(html(toString(weight.dtype)) + " " + html(toString(weight.shape))) +
                 save + "<br>" + html(previewValues(weight, kValuesShown)));
  const auto statistics =
      weight.shape.elements() > kValuesShown ? statisticsOf(weight, kBins) : std::nullopt;
  if (!statistics) return;
  const auto number = [](double value) { return QString::number(value, 'g', 3); };
  QString facts = QString("%1 to %2, mean %3 ± %4")
                      .arg(number(statistics->min), number(statistics->max),
                           number(statistics->mean), number(statistics->deviation));
  if (statistics->zeros > 0) facts += ", " + qt(formatCount(statistics->zeros)) + " zero";
  if (statistics->notFinite > 0)
    facts += ", " + qt(formatCount(statistics->notFinite)) + " not finite";
  page.paragraph(
      (statistics->histogram.empty() ? "" : histogramImage(statistics->histogram) + "<br>") +
      Page::muted(facts));
}

std::string describeValue(AttributeValue value) {
  if (auto* text = std::get_if<std::string>(&value)) *text = textOrBytes(*text);
  if (auto* list = std::get_if<std::vector<std::string>>(&value))
    for (std::string& text : *list) text = textOrBytes(text);
  return toString(value);
}

void describeAttributes(Page& page, const Node& node) {
  constexpr qsizetype kLongestValue = 400;
  constexpr qsizetype kLongestBesideKey = 22;
  std::vector<Attribute> attributes(node.attributes.items().begin(), node.attributes.items().end());
  // The outputs below say the same, and say it better.
  std::erase_if(attributes,
                [](const Attribute& attribute) { return attribute.name == "_output_shapes"; });
  std::ranges::sort(attributes, {}, [](const Attribute& attribute) {
    return std::pair(attribute.name.starts_with('_'), attribute.name);
  });
  if (attributes.empty() && node.device.empty()) return;
  page.section("Attributes");
  if (!node.device.empty()) page.row("device", html(node.device));
  for (const Attribute& attribute : attributes) {
    const QString value = oneLine(describeValue(attribute.value));
    const QString shown = shortenedHtml(value, kLongestValue);
    value.size() > kLongestBesideKey ? page.wideRow(html(attribute.name), shown)
                                     : page.row(html(attribute.name), shown);
  }
}

void describeInputs(Page& page, const Graph& graph, const Node& node) {
  if (node.inputs.empty() && node.controls.empty()) return;
  page.section("Inputs");
  for (int i = 0; i < std::min(node.inputCount(), kMostRows); ++i) {
    const Node& producer = graph.producer(node, i);
    const QString port = node.inputs[i].index > 0 ? QString(":%1").arg(node.inputs[i].index) : "";
    page.row(html(node.inputName(i)),
             Page::link(producer) + port + "<br>" +
                 Page::muted(producer.isStandIn() ? "not in the file"
                                                  : describeTensor(graph, node.inputs[i])));
  }
  for (int i = 0; i < std::min<int>(std::ssize(node.controls), kMostRows); ++i)
    page.row("waits for", Page::link(graph[node.controls[i]]));
  if (node.inputCount() > kMostRows || node.controls.size() > kMostRows)
    page.row("", Page::muted(qt(counted(node.inputs.size() + node.controls.size(), "input")) +
                             " in all"));
}

void describeOutputs(Page& page, const Graph& graph, const Node& node) {
  std::map<int, QStringList> readers;
  for (int port = 0; port < std::min<int>(std::ssize(node.outputs), kMostRows); ++port)
    readers[port];
  const Uses& uses = graph.uses(node.id);
  for (const Use& use : uses | std::views::take(kMostRows))
    readers[use.output] << "→ " + Page::link(graph[use.consumer]);
  if (readers.empty()) return;
  page.section("Outputs");
  const auto& arguments = node.op->signature.outputs;
  const std::vector<int> argumentOf = node.argumentIndices(arguments);
  for (auto& [port, lines] : readers) {
    QString name = port == Use::kControl ? "runs before" : QString("output %1").arg(port);
    if (port >= 0 && port < std::ssize(argumentOf)) name = html(arguments[argumentOf[port]].name);
    if (port != Use::kControl)
      lines.prepend(describeTensor(graph, {node.id, port}) +
                    describeDecider(graph, {node.id, port}));
    page.row(name, lines.join("<br>"));
  }
  if (uses.size() > kMostRows)
    page.row("", Page::muted(qt(counted(uses.size(), "reader")) + " in all"));
}

void describeWeights(Page& page, const Graph& graph, const Node& node) {
  std::vector<std::pair<QString, Port>> weights;
  if (node.constant() || node.stored) weights.emplace_back("value", Port{node.id, 0});
  for (int i = 0; i < std::min(node.inputCount(), kMostRows); ++i)
    if (weightBehind(graph, node.inputs[i]))
      weights.emplace_back(html(node.inputName(i)), node.inputs[i]);
  if (!weights.empty()) page.section("Weights");
  for (const auto& [name, port] : weights)
    describeValues(page, name, *weightBehind(graph, port),
                   Page::link(Request::SaveWeight, QString::number(port.node), "save"));
}

void describeRun(Page& page, const std::map<Port, Tensor>& tensors, const Node& node) {
  bool first = true;
  for (auto entry = tensors.lower_bound({node.id, 0});
       entry != tensors.end() && entry->first.node == node.id; ++entry) {
    if (std::exchange(first, false)) page.section("In the lab's last run");
    const int port = entry->first.index;
    describeValues(
        page, QString("output %1").arg(port), *Constant::of(entry->second),
        Page::link(Request::SaveTensor, QString("%1:%2").arg(node.id).arg(port), "save"));
  }
}

void describeHistory(Page& page, const History& history, const Node& node) {
  int listed = 0;
  for (int number = 1; number <= history.size() && listed < kMostRows; ++number) {
    const Step& step = history.step(number);
    const Change* change = step.changeOf(node.id);
    if (!change) continue;
    if (listed++ == 0) page.section("Life story");
    const QString verb = change->added() ? "made" : (change->removed() ? "removed" : "changed");
    page.row(Page::link(Request::ShowStep, QString::number(number), QString("step %1").arg(number)),
             verb + " by " + html(step.rule));
  }
}

QString opsetButton(int opset) {
  return Page::button(Request::RaiseOpset, QString::number(opset),
                      QString("Raise the opset to %1").arg(opset));
}

void describeRefusals(Page& page, const History& history, const Node& node) {
  for (bool first = true; const Rewrite& skipped : history.skipped()) {
    if (skipped.node->id != node.id && skipped.subject().id != node.id) continue;
    if (std::exchange(first, false)) page.section("Why not?");
    page.paragraph("<b>" + html(skipped.rule) + "</b>: " + html(skipped.why));
    if (skipped.opset != 0) page.paragraph(opsetButton(skipped.opset));
  }
}

QString selectionPage(const Scene& scene, const std::vector<const Node*>& nodes) {
  Page page;
  if (nodes.empty()) {
    page.title("No node selected");
    page.paragraph("Click a node to see its attributes, inputs, outputs and weights.");
    page.paragraph(
        Page::muted("Drag to pan, and turn the wheel with Ctrl to zoom. Drag with Shift to select "
                    "several nodes."));
    return page.finish();
  }
  const std::size_t norms = timeableNorms(scene.after, transformed(nodes, &Node::id)).size();
  page.title(
      qt(counted(nodes.size(), "node")),
      "Press L to compare their variants" +
          (norms > 0 ? ", or T to time the " + qt(counted(norms, "norm")) + " among them." : "."));
  std::map<std::string_view, int> counts;
  for (const Node* node : nodes) ++counts[node->op->name];
  page.section("Ops");
  for (const auto& [op, count] : counts) page.numbers(html(op), {QString::number(count)});
  page.section("Nodes");
  for (std::size_t i = 0; i < std::min<std::size_t>(nodes.size(), kMostRows); ++i)
    page.row(html(nodes[i]->op->name),
             Page::link(*nodes[i]) +
                 (scene.markOf(nodes[i]->id) == Mark::Removed ? Page::muted(" removed") : ""));
  if (nodes.size() > kMostRows) page.row("", "…");
  return page.finish();
}

}  // namespace

QString nodePage(const History& history, const Scene& scene, const Overlay& overlay) {
  std::vector<const Node*> nodes;
  for (const NodeId id : overlay.selection)
    if (const Node* node = scene.find(id)) nodes.push_back(node);
  if (nodes.size() != 1) return selectionPage(scene, nodes);

  const Node& node = *nodes.front();
  const bool removed = scene.markOf(node.id) == Mark::Removed;
  const Graph& graph = removed ? scene.before : scene.after;
  const std::vector<Call> calls = node.reader().callees(node).empty()
                                      ? std::vector<Call>()
                                      : CallGraph(history.input()).callsOf(node);
  Page page;
  page.title(html(node.op->name), breakable(node.name));
  if (removed) page.paragraph(Page::colored(theme().removed, "Removed here. This is how it was."));
  if (node.isFeedPoint())
    page.paragraph(
        "A signature lets its callers feed this tensor, so no rewrite relies on what makes it. "
        "This node is not in the file.");
  if (node.isStandIn())
    page.paragraph("Other nodes name it as an input, but the file does not hold it.");
  if (!node.op->registered && node.isOperation() && calls.empty())
    page.paragraph(qt(history.input().dialect->format().name) +
                   " has no op of this name, so passes leave it alone.");
  for (const Call& call : calls)
    page.paragraph("Runs " + Page::link(Request::ShowFunction, QString::number(call.function),
                                        html(history.input().functions[call.function].name)));
  describeRefusals(page, history, node);
  describeOrigin(page, node);
  describeAttributes(page, node);
  describeInputs(page, graph, node);
  describeOutputs(page, graph, node);
  describeRun(page, overlay.tensors, node);
  describeWeights(page, graph, node);
  describeHistory(page, history, node);
  page.section("Break on");
  page.paragraph(Page::link({Breakpoint::Kind::Node, node.name}, overlay.breakpoints) + "<br>" +
                 Page::link({Breakpoint::Kind::Op, node.op->name}, overlay.breakpoints));
  return page.finish();
}

}  // namespace grapnel
