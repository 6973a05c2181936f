#pragma once

#include <QColor>
#include <map>
#include <string>
#include <vector>

#include "core/graph/graph.h"

namespace grapnel {

enum class ColorBy : std::uint8_t { Category, Layout, DataType, Device, Bytes, Time };

// Gives nodes their colours, each dark enough for white text.
class Coloring {
 public:
  struct Swatch {
    std::string label;
    QColor color;
  };

  Coloring() = default;
  Coloring(ColorBy by, const Graph& graph, std::map<NodeId, double> milliseconds = {});

  QColor of(const Graph& graph, const Node& node) const;
  const std::vector<Swatch>& legend() const { return legend_; }

 private:
  // Empty, or zero, where it is not known.
  std::string kindOf(const Node& node) const;
  double amountOf(const Node& node) const;
  QColor shadeOf(double amount) const;
  void listKinds(const Graph& graph);
  void listShades(const Graph& graph);

  ColorBy by_ = ColorBy::Category;
  std::map<NodeId, double> milliseconds_;
  std::map<std::string, QColor> kinds_;
  double most_ = 0;
  std::vector<Swatch> legend_;
};

}  // namespace grapnel
