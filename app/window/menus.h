#pragma once

#include <QString>
#include <map>

#include "views/command_actions.h"

class QMenu;
class QToolBar;

namespace grapnel {

// The menus of the bar, with each command in the one that its row names.
std::map<CommandInfo::Menu, QMenu*> makeMenus(QWidget& owner, const CommandActions& commands);
void addToolButtons(QToolBar& bar, const CommandActions& commands);
// Draws their icons in the present theme.
void tintToolButtons(const CommandActions& commands);
// Lists the keys and gestures, as markup for a Sheet.
QString keysPage(const QList<QAction*>& menus);

}  // namespace grapnel
