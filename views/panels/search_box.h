#pragma once

#include <QCompleter>
#include <QLineEdit>
#include <QRegularExpression>
#include <optional>

#include "core/graph/graph.h"
#include "views/panels/table_model.h"

namespace grapnel {

// Asks for the nodes that have each of its words in their name, op, shape or an attribute
// ("padding=SAME"). Between slashes, it is a regular expression for the name.
class NodeQuery {
 public:
  explicit NodeQuery(const QString& text);

  bool isEmpty() const { return words_.isEmpty(); }
  // A word may also be found in `remark`.
  bool matches(const Node& node, std::string_view remark = {}) const;

 private:
  QStringList words_;
  std::optional<QRegularExpression> expression_;
};

// Up to `limit`. The node of that very name comes first, then those whose names come near it.
std::vector<NodePtr> searchNodes(const Graph& graph, const QString& query, std::size_t limit);

// Lists the matching nodes as the user types.
class SearchBox : public QLineEdit {
  Q_OBJECT

 public:
  explicit SearchBox(QWidget* parent = nullptr);

  void setGraph(Graph graph) { graph_ = std::move(graph); }

 signals:
  void nodeChosen(grapnel::NodeId node);

 private:
  void search();

  Graph graph_;
  std::vector<NodePtr> found_;
  TableModel model_;
  QCompleter completer_;
};

}  // namespace grapnel
