#include "app/window/menus.h"

#include <QMenu>
#include <QToolBar>

#include "views/panels/page.h"
#include "views/text.h"

namespace grapnel {

namespace {

using Menu = CommandInfo::Menu;

constexpr std::pair<Command, const char*> kToolButtons[] = {
    {Command::Open, "Open"},      {Command::ExportResult, "Export"}, {Command::Fit, "Fit"},
    {Command::TimeModel, "Time"}, {Command::RunLab, "Lab"},          {Command::Verify, "Verify"}};

// With those of its submenus.
QList<QAction*> commandsOf(const QMenu& menu) {
  QList<QAction*> commands;
  for (QAction* action : menu.actions())
    commands << (action->menu() ? action->menu()->actions() : QList{action});
  return commands;
}

}  // namespace

std::map<Menu, QMenu*> makeMenus(QWidget& owner, const CommandActions& commands) {
  std::map<Menu, QMenu*> bar{
      {Menu::File, new QMenu("&File", &owner)},     {Menu::Edit, new QMenu("&Edit", &owner)},
      {Menu::Select, new QMenu("&Select", &owner)}, {Menu::View, new QMenu("&View", &owner)},
      {Menu::Run, new QMenu("&Run", &owner)},       {Menu::Lesson, new QMenu("&Lesson", &owner)},
      {Menu::Help, new QMenu("&Help", &owner)}};
  std::map<Menu, QMenu*> menus = bar;
  const std::map<Menu, QString> insideFile{{Menu::Compare, "Compare"}, {Menu::Export, "Export"}};
  for (const CommandInfo& info : allCommands()) {
    if (info.menu == Menu::None) continue;
    QMenu*& menu = menus[info.menu];
    if (!menu) menu = menus.at(Menu::File)->addMenu(insideFile.at(info.menu));
    if ((info.traits & CommandInfo::kStartsGroup) != 0) menu->addSeparator();
    menu->addAction(commands[info.command]);
  }
  return bar;
}

void addToolButtons(QToolBar& bar, const CommandActions& commands) {
  tintToolButtons(commands);
  for (const auto& [command, label] : kToolButtons) {
    commands[command]->setIconText(label);
    bar.addAction(commands[command]);
  }
}

void tintToolButtons(const CommandActions& commands) {
  for (const auto& [command, label] : kToolButtons) commands[command]->setIcon(iconOf(command));
}

QString keysPage(const QList<QAction*>& menus) {
  constexpr std::pair<const char*, const char*> kOnCanvas[] = {
      {"Drag, wheel", "Pan"},
      {"Ctrl+wheel, pinch", "Zoom"},
      {"Shift+drag", "Select an area"},
      {"Shift+click", "Add to the selection"},
      {"Click an edge", "Go to its other end"},
      {"Right-click", "Edit a node or an edge"},
      {"Up, Down", "Select the previous or the next box"},
      {"Double-click, Return", "Open a group or a function"},
      {"Backspace", "Close the group around the selection"},
      {"Esc", "Select nothing, or end a presentation"},
      {"Page Down, Page Up", "In a presentation, go on or back"}};
  Page page;
  page.title("Keys and Gestures");
  page.section("Canvas");
  for (const auto& [gesture, effect] : kOnCanvas) page.row(gesture, effect);
  for (const QAction* title : menus) {
    page.section(title->text().remove('&'));
    for (const QAction* action : commandsOf(*title->menu()))
      if (!action->shortcut().isEmpty())
        page.row(action->shortcut().toString(QKeySequence::NativeText), action->text());
  }
  return page.finish();
}

QMenu& popupMenu(QWidget& window) {
  auto* menu = new QMenu(&window);
  menu->setAttribute(Qt::WA_DeleteOnClose);
  menu->setToolTipsVisible(true);
  return *menu;
}

QMenu& addSubmenu(QMenu& menu, const QString& text) {
  QMenu& submenu = *menu.addMenu(text);
  submenu.setToolTipsVisible(true);
  return submenu;
}

QString menuText(std::string_view text) {
  constexpr int kLongest = 48;
  QString line = oneLine(text);
  if (line.size() > kLongest) line = "…" + line.right(kLongest);
  return line.replace('&', "&&");
}

QString describeOutput(const Graph& graph, Port tensor) {
  return menuText(graph.nameOf(tensor)) + "\t" + menuText(toString(graph.typeOf(tensor).shape));
}

}  // namespace grapnel
