#include "views/command_actions.h"

#include "views/icons.h"
#include "views/text.h"

namespace grapnel {

CommandActions::CommandActions() {
  for (const CommandInfo& info : allCommands()) {
    QAction* action = actions_.emplace_back(new QAction(qt(info.text), this));
    QList<QKeySequence> keys;
    for (const QKeyCombination key : info.keys)
      if (key != QKeyCombination()) keys << key;
    action->setShortcuts(keys);
    if (!keys.isEmpty()) action->setToolTip(action->text() + " (" + keys.front().toString() + ")");
    action->setCheckable((info.traits & CommandInfo::kSwitch) != 0);
    action->setEnabled(info.need == CommandInfo::Need::Nothing);
    action->setIconVisibleInMenu(info.command == Command::Open);
    connect(action, &QAction::triggered, this,
            [this, command = info.command](bool on) { emit triggered(command, on); });
  }
}

void CommandActions::setMet(CommandInfo::Need need, bool met) const {
  for (const CommandInfo& info : allCommands())
    if (info.need == need) (*this)[info.command]->setEnabled(met);
}

QIcon iconOf(Command command) { return icon(qt(infoOf(command).name)); }

}  // namespace grapnel
