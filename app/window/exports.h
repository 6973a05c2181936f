#pragma once

#include <QWidget>

#include "app/window/document.h"
#include "app/window/stage.h"

namespace grapnel {

// The ways to take something out of the window. Each that writes a file asks for its name.
class Exports {
 public:
  Exports(QWidget& window, Document& document, const Stage& stage)
      : window_(window), document_(document), stage_(stage) {}

  // The model at the current step.
  void graph();
  void picture();
  void trace();
  void timings();
  void weight(NodeId holder);
  // The command line that writes the model at the current step.
  QString command() const;

 private:
  using Writer = std::function<void(const std::string& path)>;

  // Each filter is as "NumPy array (*.npy)".
  void ask(const QString& title, const QString& suffix, const QStringList& filters,
           const Writer& write);

  QWidget& window_;
  Document& document_;
  const Stage& stage_;
};

}  // namespace grapnel
