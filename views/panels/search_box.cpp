#include "views/panels/search_box.h"

#include <QAbstractItemView>
#include <QRegularExpression>
#include <algorithm>

#include "views/text.h"

namespace grapnel {
namespace {

bool mentions(const Node& node, const QString& word) {
  const auto has = [](std::string_view text, const QString& part) {
    return qt(text).contains(part, Qt::CaseInsensitive);
  };
  if (has(node.name, word) || has(node.op->name, word)) return true;
  if (word.contains('=')) {
    const AttributeValue* value = node.findAttribute(word.section('=', 0, 0).toStdString());
    return value &&
           qt(toString(*value)).remove(' ').contains(word.section('=', 1), Qt::CaseInsensitive);
  }
  const bool maybeShape = word.front().isDigit() || word.front() == '?';
  return maybeShape &&
         has(toString(node.output().shape), QString(word).replace('x', u'×').replace(',', u'×'));
}

}  // namespace

std::vector<NodePtr> searchNodes(const Graph& graph, const QString& query, std::size_t limit) {
  const bool isExpression = query.size() > 2 && query.startsWith('/') && query.endsWith('/');
  const QRegularExpression expression(isExpression ? query.mid(1, query.size() - 2) : "");
  const QStringList words = query.split(' ', Qt::SkipEmptyParts);
  std::vector<NodePtr> found;
  if (words.isEmpty() || !expression.isValid()) return found;
  for (const Node* node : graph.nodes()) {
    const bool matches = isExpression ? expression.match(qt(node->name)).hasMatch()
                                      : std::ranges::all_of(words, [&](const QString& word) {
                                          return mentions(*node, word);
                                        });
    if (matches) found.push_back(graph.find(node->id));
    if (found.size() == limit) break;
  }
  // People look for the op more often than for its weights.
  std::ranges::stable_partition(
      found, [](const NodePtr& node) { return node->op->category != Category::Weight; });
  return found;
}

SearchBox::SearchBox(QWidget* parent) : QLineEdit(parent), completer_(&model_) {
  setPlaceholderText("Search nodes (Ctrl+F)");
  setToolTip("By name, op, shape (56x56), attribute (padding=SAME) or /regular expression/");
  setClearButtonEnabled(true);
  completer_.setWidget(this);
  completer_.setCompletionMode(QCompleter::UnfilteredPopupCompletion);
  completer_.setMaxVisibleItems(14);
  completer_.popup()->setTextElideMode(Qt::ElideMiddle);
  connect(this, &QLineEdit::textEdited, this, &SearchBox::search);
  connect(&completer_, qOverload<const QModelIndex&>(&QCompleter::activated), this,
          [this](const QModelIndex& index) { emit nodeChosen(found_[index.row()]->id); });
}

void SearchBox::search() {
  constexpr std::size_t kMostResults = 500;
  model_.reset({}, 0, nullptr);
  found_ = searchNodes(graph_, text(), kMostResults);
  model_.reset({""}, static_cast<int>(found_.size()), [this](int row, int /*column*/, int role) {
    return role == Qt::DisplayRole ? oneLine(found_[row]->op->name + "   " + found_[row]->name)
                                   : QVariant();
  });
  if (found_.empty()) return completer_.popup()->hide();
  completer_.complete();
  completer_.popup()->setCurrentIndex(completer_.completionModel()->index(0, 0));
}

}  // namespace grapnel
