#include "app/window/status_bar.h"

#include <QEvent>
#include <QTimer>
#include <utility>

#include "app/window/job.h"
#include "core/engines/engine.h"
#include "views/panels/page.h"
#include "views/text.h"

namespace grapnel {

StatusBar::StatusBar(const JobScheduler& jobs)
    : jobs_(jobs),
      colorBy_(new QComboBox),
      legend_(new QLabel),
      activity_(new QLabel),
      progress_(new QProgressBar),
      cancel_(new QToolButton),
      engine_(new QToolButton) {
  setSizeGripEnabled(false);
  setContentsMargins(6, 0, 6, 0);
  setMaximumHeight(27);
  colorBy_->setObjectName("colorBy");
  colorBy_->setAccessibleName("Colour by");
  for (const char* name : {"category", "layout", "data type", "device", "tensor bytes",
                           "measured time", "numerical error"})
    colorBy_->addItem(QString("Colour by ") + name);
  colorBy_->hide();
  legend_->setObjectName("legend");
  legend_->setTextFormat(Qt::RichText);
  legend_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  legend_->installEventFilter(this);
  progress_->setFixedSize(140, 8);
  progress_->setTextVisible(false);
  cancel_->setObjectName("cancel");
  cancel_->setText("Cancel");
  engine_->setObjectName("engine");
  engine_->setToolTip("What runs the model when you verify or time it");
  engine_->hide();
  addWidget(colorBy_);
  addWidget(legend_, 1);
  for (QWidget* widget : std::initializer_list<QWidget*>{activity_, progress_, cancel_, engine_})
    addPermanentWidget(widget);

  connect(colorBy_, &QComboBox::currentIndexChanged, this, &StatusBar::colorByChanged);
  connect(this, &QStatusBar::messageChanged, this, [this](const QString& message) {
    if (message.isEmpty() && !legendEntries_.isEmpty()) colorBy_->show();
  });
  connect(engine_, &QToolButton::clicked, this, &StatusBar::engineRequested);
  connect(cancel_, &QToolButton::clicked, this, [this] {
    if (Job* job = jobs_.busyJob()) job->cancel();
  });
  // Work that ends sooner than this shows no progress, which would only flicker.
  static constexpr int kPatienceMs = 150;
  connect(&jobs, &JobScheduler::progressed, this, [this] {
    QTimer::singleShot(progress_->isHidden() ? kPatienceMs : 0, this, &StatusBar::showProgress);
  });
  showProgress();
}

void StatusBar::showProgress() {
  constexpr int kPercent = 100;
  const Job* job = jobs_.busyJob();
  for (QWidget* widget : std::initializer_list<QWidget*>{activity_, progress_, cancel_})
    widget->setVisible(job != nullptr);
  if (!job) return;
  activity_->setText(job->activity() + "…");
  progress_->setMaximum(job->fraction() < 0 ? 0 : kPercent);
  progress_->setValue(qRound(job->fraction() * kPercent));
}

void StatusBar::setLegend(const Coloring& coloring) {
  colorBy_->setVisible(currentMessage().isEmpty());
  QStringList entries;
  for (const auto& [label, color] : coloring.legend())
    entries << Page::colored(color.lighter(115), "■ ") + Page::muted(html(label));
  if (std::exchange(legendEntries_, entries) == entries) return;
  legend_->setToolTip(entries.join("<br>"));
  fitLegend();
}

void StatusBar::fitLegend() {
  const auto fitsWith = [this](qsizetype shown) {
    QStringList entries = legendEntries_.first(shown);
    if (const qsizetype rest = legendEntries_.size() - shown; rest > 0)
      entries << Page::muted(QString("+%L1 more").arg(rest));
    legend_->setText("&nbsp; " + entries.join(" &nbsp; "));
    return legend_->sizeHint().width() <= legend_->width();
  };
  if (fitsWith(legendEntries_.size())) return;
  qsizetype shown = 0;
  while (shown + 1 < legendEntries_.size() && fitsWith(shown + 1)) ++shown;
  fitsWith(shown);
}

bool StatusBar::eventFilter(QObject* watched, QEvent* event) {
  if (event->type() == QEvent::Resize) fitLegend();
  return QStatusBar::eventFilter(watched, event);
}

void StatusBar::setEngine(const Engine& engine) {
  const QString provider = engine.provider.empty() ? "" : " on " + oneLine(engine.provider);
  engine_->setText("Engine: " + qt(engine ? engine.kind->title : "Grapnel") + provider + " ▾");
  engine_->show();
}

void StatusBar::say(const QString& message) {
  constexpr int kShownMs = 4000;
  showMessage(message, kShownMs);
}

}  // namespace grapnel
