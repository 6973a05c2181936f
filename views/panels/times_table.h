#pragma once

#include <QWidget>
#include <memory>
#include <unordered_map>

#include "passes/tools/profile.h"
#include "views/overlay.h"

class QComboBox;
class QLabel;
class QTreeWidget;
class QTreeWidgetItem;

namespace grapnel {

// Where the whole model's time goes: by block, by node or by op, with the slowest first.
class TimesTable : public QWidget {
  Q_OBJECT

 public:
  explicit TimesTable(QWidget* parent = nullptr);

  // `profiled` is the model whose nodes the profile names.
  void setProfile(std::shared_ptr<const Profile> profile, const Model& profiled);
  void clear() { setProfile(nullptr, {}); }
  // Goes to the innermost row that holds all of them that were timed.
  void setSelection(const Selection& selection);

 signals:
  void profileRequested();
  void chosen(const grapnel::Selection& nodes);

 private:
  void refill();
  void showSelection();
  void choose();

  std::shared_ptr<const Profile> profile_;
  Model model_;
  Selection selection_;
  std::unordered_map<NodeId, QTreeWidgetItem*> rowOfNode_;
  QComboBox* mode_;
  QLabel* note_;
  QTreeWidget* tree_;
};

}  // namespace grapnel
