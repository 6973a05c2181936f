#pragma once

#include <QColor>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/graph/graph.h"

namespace grapnel {

enum class ColorBy : std::uint8_t { Category, Layout, DataType, Device, Bytes, Time, Error };

// Milliseconds, or numerical errors.
using NodeValues = std::map<NodeId, double>;

class Diagram;

// Gives nodes their colours, each dark enough for white text.
class Coloring {
 public:
  struct Swatch {
    std::string label;
    QColor color;
  };

  Coloring() = default;
  // A closed group of the diagram has the sum of its nodes' times, or the largest of their errors.
  // A node's value is left out unless `measured`, if given, has the node as it is.
  Coloring(ColorBy by, const Graph& graph, const Diagram& diagram, NodeValues values,
           const Graph* measured = nullptr);

  QColor of(const Graph& graph, const Node& node) const;
  // Unset where the colours are not those of the values.
  std::optional<QColor> ofGroup(int group) const;
  // "1.20 ms · 14%"; empty where there is no value.
  std::string captionOf(NodeId node) const { return captionOf(valueIn(values_, node)); }
  std::string captionOfGroup(int group) const { return captionOf(valueIn(groupValues_, group)); }
  // Of all the time; unset where the colours are not those of times.
  std::optional<double> shareOfGroup(int group) const;
  const std::vector<Swatch>& legend() const { return legend_; }

 private:
  template <class Key>
  static std::optional<double> valueIn(const std::map<Key, double>& values, Key key) {
    const auto found = values.find(key);
    return found == values.end() ? std::nullopt : std::optional(found->second);
  }

  std::string format(double amount) const;
  std::string captionOf(std::optional<double> value) const;
  void combineInGroups(const Graph& graph, const Diagram& diagram);
  // Empty, or zero, where it is not known.
  std::string kindOf(const Node& node) const;
  double amountOf(const Node& node) const;
  QColor shadeOf(double amount) const;
  void listKinds(const Graph& graph);
  void listShades(const Graph& graph);

  ColorBy by_ = ColorBy::Category;
  NodeValues values_;
  std::map<int, double> groupValues_;
  std::map<std::string, QColor> kinds_;
  double most_ = 0;
  double total_ = 0;
  std::vector<Swatch> legend_;
};

}  // namespace grapnel
