#pragma once

#include <QAction>
#include <vector>

#include "views/command.h"

namespace grapnel {

// One action for each command. Menus, toolbars and keys share it, and so agree on its state.
class CommandActions : public QObject {
  Q_OBJECT

 public:
  CommandActions();

  QAction* operator[](Command command) const { return actions_[static_cast<std::size_t>(command)]; }
  // As if the user had chosen it: nothing happens while it is disabled.
  void run(Command command) const { (*this)[command]->trigger(); }
  // Enables or disables the commands that have this need. At first, no need is met.
  void setMet(CommandInfo::Need need, bool met) const;

 signals:
  // `on` is the new state of a switch.
  void triggered(grapnel::Command command, bool on);

 private:
  std::vector<QAction*> actions_;
};

// In the colours of the present theme.
QIcon iconOf(Command command);

}  // namespace grapnel
