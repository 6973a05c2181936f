#include "app/window/unconverted.h"

#include "core/analysis/units.h"
#include "core/graph/dialect.h"
#include "kernels/error.h"
#include "passes/conversion/convert.h"
#include "passes/pipelines/registry.h"
#include "views/panels/page.h"
#include "views/text.h"

namespace grapnel {
namespace {

QString nameOps(const std::vector<const Node*>& nodes) {
  constexpr int kMostNamed = 3;
  QStringList ops;
  for (const Node* node : nodes) ops << html(node->op->name);
  ops.removeDuplicates();
  return ops.mid(0, kMostNamed).join(", ") + (ops.size() > kMostNamed ? " and others" : "");
}

// The lines with which an export would fail.
QString causesPage(const conversion::Builder& builder, const History& history, int position) {
  Page page;
  try {
    conversion::checkConversion(builder, history, position, {});
  } catch (const Error& error) {
    for (const QString& line : qt(error.what()).split("\n  ")) page.paragraph(line.toHtmlEscaped());
  }
  page.section("What you can do");
  page.paragraph(
      "Where a size is not known, click the model's input and fix its shape. Where an op is only "
      "needed before or after the network, right-click the node next to it, and make that an input "
      "or an output. Or choose another target.");
  return page.finish();
}

}  // namespace

std::optional<Unconverted> unconvertedAt(const History& history, int position) {
  const Model model = history.at(position);
  const Format& format = model.dialect->format();
  const auto& conversion = passesOf(format).conversion;
  if (!conversion || format == history.input().dialect->format()) return std::nullopt;
  std::vector<const Node*> left = model.graph().nodes();
  std::erase_if(left, [&](const Node* node) {
    return !node->isInFile() || conversion->builder().owns(*node);
  });
  if (left.empty()) return std::nullopt;
  const QString nodes = qt(counted(left.size(), "node"));
  if (position < history.size())
    return Unconverted{
        QString("<b>At this step, the conversion has %1 left.</b> Export a later step.").arg(nodes),
        {},
        left.front()->id};
  // The weights that only such ops read stay too, and would hide the cause.
  if (std::ranges::any_of(left, &Node::isOperation))
    std::erase_if(left, [](const Node* node) { return !node->isOperation(); });
  return Unconverted{QString("<b>It cannot be converted to %1,</b> because of %2: %3.")
                         .arg(qt(format.name), qt(counted(left.size(), "node")), nameOps(left)),
                     causesPage(conversion->builder(), history, position), left.front()->id};
}

}  // namespace grapnel
