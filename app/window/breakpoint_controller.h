#pragma once

#include <QObject>

#include "views/panels/page.h"

namespace grapnel {

class Drawer;
class Navigator;

// Sets and clears breakpoints, and lists them in the drawer.
class BreakpointController : public QObject {
  Q_OBJECT

 public:
  BreakpointController(const Navigator& navigator, Breakpoints& breakpoints, Drawer& drawer);

  void toggle(const Breakpoint& breakpoint);
  void toggleOnSelection();
  void refresh();

 signals:
  void changed();
  void requested(grapnel::Request request, const QString& value);

 private:
  const Navigator& navigator_;
  Breakpoints& breakpoints_;
  Sheet* sheet_;
};

}  // namespace grapnel
