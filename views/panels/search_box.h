#pragma once

#include <QCompleter>
#include <QLineEdit>

#include "core/graph/graph.h"
#include "views/panels/table_model.h"

namespace grapnel {

// The nodes, up to `limit`, that have each word of the query in their name, op, shape or an
// attribute ("padding=SAME"). A query between slashes is a regular expression for the name.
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
