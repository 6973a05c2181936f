#include "views/panels/transport.h"

#include <QEvent>
#include <QToolButton>
#include <algorithm>

#include "views/icons.h"
#include "views/step_captions.h"
#include "views/text.h"

namespace grapnel {

namespace {

constexpr std::array kButtons{Command::ToInput, Command::StepBack, Command::Play,
                              Command::StepForward, Command::ToLastStep};
constexpr std::array kSideButtons{Command::StepsPanel, Command::AddPage, Command::InspectorPanel};

}  // namespace

Transport::Transport(const Overlay& overlay, const CommandActions& commands, QWidget* parent)
    : QToolBar(parent),
      overlay_(overlay),
      commands_(commands),
      chart_(new StepChart),
      counter_(new QLabel),
      speed_(new QComboBox) {
  setObjectName("transport");
  setContentsMargins(4, 0, 4, 0);
  setIconSize({18, 18});
  addAction(commands[Command::StepsPanel]);
  for (const Command command : kButtons) addAction(commands[command]);
  addWidget(chart_);
  addWidget(counter_);
  addWidget(speed_);
  addAction(commands[Command::AddPage]);
  addAction(commands[Command::InspectorPanel]);
  commands[Command::AddPage]->setIconText("Add page");
  static_cast<QToolButton*>(widgetForAction(commands[Command::AddPage]))
      ->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  for (const Command command : kSideButtons)
    widgetForAction(commands[command])->setObjectName(qt(infoOf(command).name) + "Button");
  counter_->setObjectName("counter");
  counter_->setAlignment(Qt::AlignCenter);
  speed_->setToolTip("Steps per second when playing");
  for (const double rate : {0.5, 1.0, 2.0, 5.0, 20.0})
    speed_->addItem(QString("%1/s").arg(rate), qRound(1000 / rate));
  speed_->setCurrentIndex(1);

  connect(speed_, &QComboBox::currentIndexChanged, this,
          [this] { timer_.setInterval(speed_->currentData().toInt()); });
  connect(chart_, &QAbstractSlider::valueChanged, this, &Transport::positionRequested);
  connect(&timer_, &QTimer::timeout, this,
          [this] { emit positionRequested(nextToPlay(chart_->value())); });
  setOptimization(nullptr);
}

void Transport::carryOut(Command command) {
  if (command == Command::Play) return setPlaying(!timer_.isActive());
  pause();
  const int wanted = std::clamp(destinationOf(command), 0, chart_->maximum());
  if (wanted != chart_->value() || wanted == 0) emit positionRequested(wanted);
}

void Transport::pause() {
  if (timer_.isActive()) setPlaying(false);
}

int Transport::destinationOf(Command command) {
  const auto isSelected = [this](const Change& change) {
    return overlay_.selection.contains(change.id) && change.redefines();
  };
  switch (command) {
    case Command::ToInput: return 0;
    case Command::StepBack: return chart_->value() - 1;
    case Command::StepForward: return chart_->value() + 1;
    case Command::ToLastStep: return chart_->maximum();
    case Command::PreviousPhase: return endOfPhase(-1);
    case Command::NextPhase: return endOfPhase(1);
    case Command::ToBreakpoint:
      return nextStep([this](const Step& step) { return overlay_.breakpoints.stopsAt(step); });
    case Command::ToSelection:
      return nextStep(
          [&](const Step& step) { return std::ranges::any_of(step.changes, isSelected); });
    default: return chart_->value();
  }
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

// Of a long run of dull steps, only the last is shown, and any that has a breakpoint.
int Transport::nextToPlay(int position) const {
  const History& history = optimization_->history;
  int last = position;
  while (last < history.size() && isDull(history.step(last + 1))) ++last;
  if (last - position <= kFewDullSteps) return position + 1;
  for (int number = position + 1; number < last; ++number)
    if (overlay_.breakpoints.stopsAt(history.step(number))) return number;
  return last;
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
    emit positionRequested(nextToPlay(chart_->value() % chart_->maximum()));
  }
  refresh();
}

void Transport::refresh() {
  for (const Command command : kButtons) commands_[command]->setIcon(iconOf(command));
  for (const Command command : kSideButtons) commands_[command]->setIcon(iconOf(command));
  if (timer_.isActive()) commands_[Command::Play]->setIcon(icon("pause"));
  commands_[Command::Play]->setText(timer_.isActive() ? "Pause" : qt(infoOf(Command::Play).text));
  counter_->setText(QString("%L1 / %L2").arg(chart_->value()).arg(chart_->maximum()));
  // A label that may change its size would have the whole window laid out and painted at each step.
  counter_->setFixedSize(fontMetrics().size(0, QString("00%L1 / %L1").arg(chart_->maximum())));
}

void Transport::changeEvent(QEvent* event) {
  QToolBar::changeEvent(event);
  if (event->type() == QEvent::PaletteChange) refresh();
}

}  // namespace grapnel
