#pragma once

#include <QString>
#include <map>

#include "core/graph/graph.h"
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

// Of a node's inputs or outputs.
constexpr int kMostInMenu = 32;

// A menu that is deleted once it has closed.
QMenu& popupMenu(QWidget& window);
QMenu& addSubmenu(QMenu& menu, const QString& text);
// A model's text as a menu shows it, shortened if it is long.
QString menuText(std::string_view text);
QString describeOutput(const Graph& graph, Port tensor);

}  // namespace grapnel
