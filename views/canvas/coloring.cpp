#include "views/canvas/coloring.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "core/analysis/norms.h"
#include "core/analysis/units.h"
#include "core/graph/op_reader.h"
#include "core/verify/accuracy.h"
#include "views/canvas/diagram.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {
namespace {

constexpr QRgb kUnknownColor = 0x7a808c;
// They differ in blueness or in lightness, which every kind of colour-blindness keeps.
constexpr auto kKindColors =
    std::to_array<QRgb>({0x0067a3, 0xb84d00, 0x00694d, 0xa3508a, 0x3b3178, 0x756a00});
// From the most down, each a quarter of the one before; for errors, a tenth.
constexpr auto kShades = std::to_array<QRgb>({0xc75b00, 0xa83c46, 0x77356f, 0x423878, 0x23304f});

double shadeRatio(ColorBy by) { return by == ColorBy::Error ? 10 : 4; }

Category categoryOf(const Graph& graph, const Node& node) {
  return spelledNorm(graph, node) ? Category::Normalization : node.op->category;
}

}  // namespace

Coloring::Coloring(ColorBy by, const Graph& graph, const Diagram& diagram, NodeValues values,
                   const Graph* measured)
    : by_(by), values_(by >= ColorBy::Time ? std::move(values) : NodeValues()) {
  if (by == ColorBy::Category) {
    std::set<Category> present;
    for (const Node* node : graph.nodes()) present.insert(categoryOf(graph, *node));
    present.erase(Category::Weight);
    for (const Category category : present)
      legend_.push_back({std::string(toString(category)), Theme::of(category)});
  } else if (by < ColorBy::Bytes) {
    listKinds(graph);
  } else {
    for (const auto& [node, value] : values_) total_ += value;
    std::erase_if(values_, [&](const auto& entry) {
      const NodePtr& now = graph.find(entry.first);
      return measured &&
             !(now && measured->find(now->id) && sameDefinition(*now, (*measured)[now->id]));
    });
    combineInGroups(graph, diagram);
    listShades(graph);
  }
}

void Coloring::combineInGroups(const Graph& graph, const Diagram& diagram) {
  for (auto& [node, value] : values_) {
    // A result that is no number is as wrong as can be.
    if (std::isnan(value)) value = HUGE_VAL;
    const auto host = graph.find(node) ? diagram.roles().hostOf(graph, node) : std::nullopt;
    const Box* box = diagram.boxOf(host.value_or(node));
    if (!box || box->group == 0) continue;
    double& combined = groupValues_[box->group];
    combined = by_ == ColorBy::Error ? std::max(combined, value) : combined + value;
  }
}

void Coloring::listKinds(const Graph& graph) {
  const auto add = [&](const std::string& kind) {
    const QColor color = kKindColors.at(kinds_.size() % kKindColors.size());
    if (!kind.empty() && kinds_.try_emplace(kind, color).second) legend_.push_back({kind, color});
  };
  // In this order they get the colours that their edges have.
  if (by_ == ColorBy::Layout)
    for (const char* layout : {"NHWC", "NCHW"}) add(layout);
  for (const Node* node : graph.nodes()) add(kindOf(*node));
  legend_.push_back({by_ == ColorBy::Device ? "not placed" : "unknown", kUnknownColor});
}

void Coloring::listShades(const Graph& graph) {
  // Rounding must look harmless, also where it is the largest error.
  constexpr double kGlaringError = 0.1;
  if (by_ == ColorBy::Error) most_ = kGlaringError;
  const auto reach = [&](double amount) {
    if (std::isfinite(amount)) most_ = std::max(most_, amount);
  };
  for (const Node* node : graph.nodes()) reach(amountOf(*node));
  for (const auto& [group, value] : groupValues_) reach(value);
  for (double limit = most_; most_ > 0 && legend_.size() < kShades.size(); limit /= shadeRatio(by_))
    legend_.push_back({"≤ " + format(limit), kShades.at(legend_.size())});
  const char* rest = by_ == ColorBy::Error ? "equal, or not compared" : "not timed";
  legend_.push_back({by_ == ColorBy::Bytes ? "unknown" : rest, kUnknownColor});
}

std::string Coloring::format(double amount) const {
  if (by_ == ColorBy::Error) return formatError(amount);
  return by_ == ColorBy::Bytes ? formatBytes(amount) : formatMilliseconds(amount);
}

std::string Coloring::captionOf(std::optional<double> value) const {
  if (!value) return "";
  return by_ == ColorBy::Time ? format(*value) + " · " + formatShare(*value, total_)
                              : format(*value);
}

std::string Coloring::kindOf(const Node& node) const {
  if (by_ == ColorBy::Device) return node.device;
  const TensorType& type = node.output();
  if (by_ == ColorBy::Layout) {
    const MemoryFormat format = node.reader().memoryFormat(node, 0);
    const Layout layout = format.name.empty() ? type.layout : format.layout;
    return layout == Layout::Unknown ? "" : std::string(toString(layout));
  }
  return type.dtype == DType::Unknown ? "" : std::string(toString(type.dtype));
}

double Coloring::amountOf(const Node& node) const {
  if (by_ == ColorBy::Bytes)
    return node.op->category == Category::Weight ? 0 : node.output().bytes();
  return valueIn(values_, node.id).value_or(0);
}

QColor Coloring::shadeOf(double amount) const {
  if (amount <= 0) return kUnknownColor;
  if (amount >= most_) return kShades.front();
  const double steps = std::log2(most_ / amount) / std::log2(shadeRatio(by_));
  return kShades.at(static_cast<std::size_t>(std::min(steps, kShades.size() - 1.0)));
}

std::optional<QColor> Coloring::ofGroup(int group) const {
  if (by_ < ColorBy::Time) return std::nullopt;
  return shadeOf(valueIn(groupValues_, group).value_or(0));
}

std::optional<double> Coloring::shareOfGroup(int group) const {
  const std::optional<double> value = valueIn(groupValues_, group);
  return by_ == ColorBy::Time && value && total_ > 0 ? std::optional(*value / total_)
                                                     : std::nullopt;
}

QColor Coloring::of(const Graph& graph, const Node& node) const {
  if (by_ == ColorBy::Category) return Theme::of(categoryOf(graph, node));
  if (by_ >= ColorBy::Bytes) return shadeOf(amountOf(node));
  const auto found = kinds_.find(kindOf(node));
  return found == kinds_.end() ? kUnknownColor : found->second;
}

}  // namespace grapnel
