#pragma once

#include <QCheckBox>
#include <QComboBox>
#include <QLabel>

#include "views/canvas/canvas.h"

namespace grapnel {

// The canvas, under a trail that says which graph it shows and a switch for each of its chores.
// Side by side, a second canvas shows the graph before the step, with the same camera.
class GraphView : public QWidget {
  Q_OBJECT

 public:
  explicit GraphView(const Overlay& overlay, QWidget* parent = nullptr);

  Canvas& canvas() const { return *after_; }
  void setScene(const Scene& scene, bool keepPlace);
  // `trail` leads from the main graph, through callers, to the function on show.
  void setFunctions(const Model& model, const std::vector<int>& trail);
  void setSideBySide(bool on);
  // Dims all but the selection.
  void setSpotlight(bool on);
  // To be called when the overlay or the theme has changed.
  void redraw();

 signals:
  void selectionRequested(const grapnel::Selection& selection);
  void nodeActivated(grapnel::NodeId node);
  void groupToggled(int group);
  void edgeFollowed(grapnel::NodeId otherEnd);
  void edgeClicked(grapnel::Port tensor);
  void menuRequested(const grapnel::MenuSubject& subject, QPoint globalPosition);
  void functionRequested(int function);
  void wholeGraphRequested();
  void choreToggled(grapnel::Chore chore, bool shown);

 private:
  void updateBar();

  Scene scene_;
  std::vector<std::pair<int, QString>> crumbs_;
  QWidget* bar_;
  QLabel* trail_;
  std::map<Chore, QCheckBox*> switches_;
  QComboBox* functions_;
  Canvas* before_;
  Canvas* after_;
  std::vector<QWidget*> shades_;
};

}  // namespace grapnel
