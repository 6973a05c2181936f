#include "app/window/menus.h"

#include <QMenuBar>
#include <QToolBar>

#include "views/panels/page.h"

namespace grapnel {

namespace {

using Menu = CommandInfo::Menu;

constexpr std::pair<Command, const char*> kToolButtons[] = {
    {Command::Open, "Open"},      {Command::ExportGraph, "Export"}, {Command::Fit, "Fit"},
    {Command::TimeNorms, "Time"}, {Command::RunLab, "Lab"},         {Command::Verify, "Verify"}};

// With those of its submenus.
QList<QAction*> commandsOf(const QMenu& menu) {
  QList<QAction*> commands;
  for (QAction* action : menu.actions())
    commands << (action->menu() ? action->menu()->actions() : QList{action});
  return commands;
}

}  // namespace

std::map<Menu, QMenu*> fillMenuBar(QMenuBar& bar, const CommandActions& commands) {
  std::map<Menu, QMenu*> menus{{Menu::File, bar.addMenu("&File")},
                               {Menu::Select, bar.addMenu("&Select")},
                               {Menu::View, bar.addMenu("&View")},
                               {Menu::Run, bar.addMenu("&Run")},
                               {Menu::Help, bar.addMenu("&Help")}};
  const std::map<Menu, QString> insideFile{{Menu::Compare, "Compare"}, {Menu::Export, "Export"}};
  for (const CommandInfo& info : allCommands()) {
    if (info.menu == Menu::None) continue;
    QMenu*& menu = menus[info.menu];
    if (!menu) menu = menus.at(Menu::File)->addMenu(insideFile.at(info.menu));
    if ((info.traits & CommandInfo::kStartsGroup) != 0) menu->addSeparator();
    menu->addAction(commands[info.command]);
  }
  return menus;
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

QString keysPage(const QMenuBar& bar) {
  constexpr std::pair<const char*, const char*> kOnCanvas[] = {
      {"Drag, wheel", "Pan"},
      {"Ctrl+wheel, pinch", "Zoom"},
      {"Shift+drag", "Select an area"},
      {"Shift+click", "Add to the selection"},
      {"Click an edge", "Go to its other end"},
      {"Up, Down", "Select the previous or the next box"},
      {"Double-click, Return", "Open a group or a function"},
      {"Backspace", "Close the group around the selection"},
      {"Esc", "Select nothing, or end a presentation"},
      {"Page Down, Page Up", "In a presentation, go on or back"}};
  Page page;
  page.title("Keys and Gestures");
  page.section("Canvas");
  for (const auto& [gesture, effect] : kOnCanvas) page.row(gesture, effect);
  for (const QAction* title : bar.actions()) {
    page.section(title->text().remove('&'));
    for (const QAction* action : commandsOf(*title->menu()))
      if (!action->shortcut().isEmpty())
        page.row(action->shortcut().toString(QKeySequence::NativeText), action->text());
  }
  return page.finish();
}

}  // namespace grapnel
