#include "views/panels/transport.h"

#include <QEvent>
#include <algorithm>

#include "views/icons.h"

namespace grapnel {

Transport::Transport(const Overlay& overlay, QWidget* parent)
    : QToolBar(parent),
      overlay_(overlay),
      chart_(new StepChart),
      counter_(new QLabel),
      speed_(new QComboBox) {
  setIconSize({20, 20});
  addCommand("first", "To the Input", Qt::Key_Home, [] { return 0; });
  addCommand("back", "Step Back", Qt::Key_Left, [this] { return chart_->value() - 1; });
  play_ = addCommand("play", "Play", Qt::Key_Space, nullptr);
  addCommand("forward", "Step Forward", Qt::Key_Right, [this] { return chart_->value() + 1; });
  addCommand("last", "To the Last Step", Qt::Key_End, [this] { return chart_->maximum(); });
  removeAction(addCommand("previousPhase", "Back Over a Phase", Qt::SHIFT | Qt::Key_Left,
                          [this] { return endOfPhase(-1); }));
  removeAction(addCommand("nextPhase", "Forward Over a Phase", Qt::SHIFT | Qt::Key_Right,
                          [this] { return endOfPhase(1); }));
  removeAction(addCommand("toBreakpoint", "Run to the Next Breakpoint", Qt::Key_F5, [this] {
    return nextStep([this](const Step& step) { return overlay_.breakpoints.stopsAt(step); });
  }));
  removeAction(addCommand(
      "toSelection", "Run to the Next Step That Touches the Selection", Qt::Key_N, [this] {
        const auto isSelected = [this](const Change& change) {
          return overlay_.selection.contains(change.id) && change.redefines();
        };
        return nextStep(
            [&](const Step& step) { return std::ranges::any_of(step.changes, isSelected); });
      }));
  addWidget(chart_);
  addWidget(counter_);
  addWidget(speed_);
  counter_->setObjectName("counter");
  counter_->setAlignment(Qt::AlignCenter);
  speed_->setToolTip("Steps per second when playing");
  for (const double rate : {0.5, 1.0, 2.0, 5.0, 20.0})
    speed_->addItem(QString("%1/s").arg(rate), qRound(1000 / rate));
  speed_->setCurrentIndex(1);

  connect(play_, &QAction::triggered, this, [this] { setPlaying(!timer_.isActive()); });
  connect(speed_, &QComboBox::currentIndexChanged, this,
          [this] { timer_.setInterval(speed_->currentData().toInt()); });
  connect(chart_, &QAbstractSlider::valueChanged, this, &Transport::positionRequested);
  connect(&timer_, &QTimer::timeout, this, [this] { emit positionRequested(chart_->value() + 1); });
  setOptimization(nullptr);
}

QAction* Transport::addCommand(const QString& name, const QString& text, const QKeySequence& key,
                               const std::function<int()>& position) {
  QAction* action = addAction(text);
  action->setObjectName(name);
  action->setShortcut(key);
  action->setIconVisibleInMenu(false);
  action->setToolTip(text + " (" + key.toString() + ")");
  commands_ << action;
  if (!position) return action;
  connect(action, &QAction::triggered, this, [this, position] {
    if (timer_.isActive()) setPlaying(false);
    const int wanted = std::clamp(position(), 0, chart_->maximum());
    if (wanted != chart_->value() || wanted == 0) emit positionRequested(wanted);
  });
  return action;
}

// The last step of the phase ahead, or of the one behind.
int Transport::endOfPhase(int direction) const {
  const History& history = optimization_->history;
  int position = chart_->value() + direction;
  while (position > 0 && position < history.size() &&
         history.step(position).phase == history.step(position + 1).phase)
    position += direction;
  return position;
}

// With none ahead, it stays where it is.
int Transport::nextStep(const std::function<bool(const Step&)>& wanted) {
  for (int number = chart_->value() + 1; number <= chart_->maximum(); ++number)
    if (wanted(optimization_->history.step(number))) return number;
  emit foundNoStep();
  return chart_->value();
}

void Transport::setOptimization(const std::shared_ptr<const Optimization>& optimization) {
  optimization_ = optimization;
  const QSignalBlocker blocker(chart_);
  chart_->setOptimization(optimization);
  chart_->setValue(0);
  setPlaying(false);
}

void Transport::setPosition(int position) {
  const QSignalBlocker blocker(chart_);
  chart_->setValue(position);
  if (timer_.isActive() &&
      (position == chart_->maximum() ||
       (position > 0 && overlay_.breakpoints.stopsAt(optimization_->history.step(position)))))
    setPlaying(false);
  counter_->setText(QString("%L1 / %L2").arg(position).arg(chart_->maximum()));
}

void Transport::setPlaying(bool playing) {
  timer_.stop();
  if (playing) {
    timer_.start(speed_->currentData().toInt());
    emit positionRequested(chart_->value() % chart_->maximum() + 1);
  }
  refresh();
}

void Transport::refresh() {
  for (QAction* action : std::as_const(commands_)) action->setEnabled(chart_->maximum() > 0);
  for (QAction* action : actions()) {
    const QString name = action == play_ && timer_.isActive() ? "pause" : action->objectName();
    if (commands_.contains(action)) action->setIcon(icon(name));
  }
  play_->setText(timer_.isActive() ? "Pause" : "Play");
  counter_->setText(QString("%L1 / %L2").arg(chart_->value()).arg(chart_->maximum()));
  counter_->setMinimumWidth(
      fontMetrics().horizontalAdvance(QString("0%L1 / %L1").arg(chart_->maximum())));
}

void Transport::changeEvent(QEvent* event) {
  QToolBar::changeEvent(event);
  if (event->type() == QEvent::PaletteChange && play_) refresh();
}

}  // namespace grapnel
