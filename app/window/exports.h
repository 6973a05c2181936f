#pragma once

#include <QWidget>

#include "app/window/document.h"
#include "app/window/navigator.h"
#include "passes/tools/lab/lab.h"

namespace grapnel {

// A path beside the model, with no ending.
QString proposedPath(const ModelRequest& request, const QString& suffix);

// The ways to take something out of the window. Each that writes a file asks for its name.
class Exports {
 public:
  Exports(QWidget& window, Document& document, const Navigator& navigator)
      : window_(window), document_(document), navigator_(navigator) {}

  void graph(int position);
  // The selected nodes as a model of their own.
  void selection();
  void picture(bool onlySelection);
  void report(const std::vector<LabReport>& lab, const Notes& notes);
  void lab(const std::vector<LabReport>& reports);
  void trace();
  void timings();
  void weight(NodeId holder);
  void tensor(const std::string& name, const std::function<Tensor()>& value);
  // The command line that writes the model at the current step.
  QString command() const;

 private:
  Format formatAt(int position) const;
  // Each filter is as "NumPy array (*.npy)". `write` takes a path and a Progress, and may give
  // remarks for the user.
  template <class Write>
  void ask(const QString& title, const QString& suffix, const QStringList& filters,
           const Write& write);

  QWidget& window_;
  Document& document_;
  const Navigator& navigator_;
};

}  // namespace grapnel
