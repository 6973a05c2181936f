#pragma once

#include <QObject>
#include <functional>

#include "core/analysis/liveness.h"
#include "views/overlay.h"

namespace grapnel {

class Inspector;
class Navigator;

// The ways to select nodes. Where the user points at some, the inspector turns to them.
class SelectionController : public QObject {
 public:
  SelectionController(Navigator& navigator, Inspector& inspector)
      : navigator_(navigator), inspector_(inspector) {}

  void select(Selection selection);
  // Also brings it into view.
  void reveal(NodeId node) { revealAll({node}); }
  void revealAll(const Selection& nodes);
  void selectWhere(const std::function<bool(const Node&)>& wanted);
  void selectAll();
  void selectReachable(Direction direction);

 private:
  Navigator& navigator_;
  Inspector& inspector_;
};

}  // namespace grapnel
