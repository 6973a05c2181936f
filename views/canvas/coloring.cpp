#include "views/canvas/coloring.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "core/analysis/norms.h"
#include "core/analysis/units.h"
#include "views/theme.h"

namespace grapnel {
namespace {

constexpr QRgb kUnknownColor = 0x7a808c;
// They differ in blueness or in lightness, which every kind of colour-blindness keeps.
constexpr auto kKindColors =
    std::to_array<QRgb>({0x0067a3, 0xb84d00, 0x00694d, 0xa3508a, 0x3b3178, 0x756a00});
// From the most down, each a quarter of the one before.
constexpr auto kShades = std::to_array<QRgb>({0xc75b00, 0xa83c46, 0x77356f, 0x423878, 0x23304f});
constexpr double kShadeRatio = 4;

Category categoryOf(const Graph& graph, const Node& node) {
  return spelledNorm(graph, node) ? Category::Normalization : node.op->category;
}

}  // namespace

Coloring::Coloring(ColorBy by, const Graph& graph, std::map<NodeId, double> milliseconds)
    : by_(by), milliseconds_(std::move(milliseconds)) {
  if (by == ColorBy::Category) {
    std::set<Category> present;
    for (const Node* node : graph.nodes()) present.insert(categoryOf(graph, *node));
    present.erase(Category::Weight);
    for (const Category category : present)
      legend_.push_back({std::string(toString(category)), Theme::of(category)});
  } else if (by < ColorBy::Bytes) {
    listKinds(graph);
  } else {
    listShades(graph);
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
  for (const Node* node : graph.nodes()) most_ = std::max(most_, amountOf(*node));
  const auto format = by_ == ColorBy::Bytes ? formatBytes : formatMilliseconds;
  for (double limit = most_; most_ > 0 && legend_.size() < kShades.size(); limit /= kShadeRatio)
    legend_.push_back({"≤ " + format(limit), kShades.at(legend_.size())});
  legend_.push_back({by_ == ColorBy::Time ? "not timed" : "unknown", kUnknownColor});
}

std::string Coloring::kindOf(const Node& node) const {
  if (by_ == ColorBy::Device) return node.device;
  const TensorType& type = node.output();
  if (by_ == ColorBy::Layout)
    return type.layout == Layout::Unknown ? "" : std::string(toString(type.layout));
  return type.dtype == DType::Unknown ? "" : std::string(toString(type.dtype));
}

double Coloring::amountOf(const Node& node) const {
  if (by_ == ColorBy::Bytes)
    return node.op->category == Category::Weight ? 0 : node.output().bytes();
  const auto found = milliseconds_.find(node.id);
  return found == milliseconds_.end() ? 0 : found->second;
}

QColor Coloring::shadeOf(double amount) const {
  if (amount <= 0 || most_ <= 0) return kUnknownColor;
  const double quarterings = std::log2(most_ / amount) / std::log2(kShadeRatio);
  return kShades.at(static_cast<std::size_t>(std::clamp(quarterings, 0.0, kShades.size() - 1.0)));
}

QColor Coloring::of(const Graph& graph, const Node& node) const {
  if (by_ == ColorBy::Category) return Theme::of(categoryOf(graph, node));
  if (by_ >= ColorBy::Bytes) return shadeOf(amountOf(node));
  const auto found = kinds_.find(kindOf(node));
  return found == kinds_.end() ? kUnknownColor : found->second;
}

}  // namespace grapnel
