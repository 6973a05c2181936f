#pragma once

#include <QString>
#include <map>

#include "views/command_actions.h"

class QMenu;
class QMenuBar;
class QToolBar;

namespace grapnel {

// Puts each command into the menu that its row names.
std::map<CommandInfo::Menu, QMenu*> fillMenuBar(QMenuBar& bar, const CommandActions& commands);
void addToolButtons(QToolBar& bar, const CommandActions& commands);
// Draws their icons in the present theme.
void tintToolButtons(const CommandActions& commands);
// Lists the keys and gestures, as markup for a Sheet.
QString keysPage(const QMenuBar& bar);

}  // namespace grapnel
