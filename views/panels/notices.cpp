#include "views/panels/notices.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QToolButton>
#include <QUrl>
#include <algorithm>

namespace grapnel {

// What has just happened, and then what is in the way of all else, come before mere remarks.
int Notices::Notice::rank() const {
  constexpr int kRemarks = 100;
  if (topic >= Topic::File) return -1;
  return static_cast<int>(topic) + (topic <= Topic::Training || tone != Tone::Plain ? 0 : kRemarks);
}

Notices::Notices(QWidget* parent) : QWidget(parent), label_(new QLabel), others_(new QToolButton) {
  label_->setObjectName("notice");
  label_->setTextFormat(Qt::RichText);
  label_->setWordWrap(true);
  label_->setTextInteractionFlags(Qt::LinksAccessibleByMouse | Qt::LinksAccessibleByKeyboard);
  label_->setFocusPolicy(Qt::TabFocus);
  others_->setObjectName("otherNotices");
  others_->setFocusPolicy(Qt::TabFocus);
  auto* close = new QToolButton;
  close->setText("×");
  close->setAccessibleName("Dismiss");
  close->setFocusPolicy(Qt::TabFocus);
  auto* line = new QHBoxLayout(this);
  line->setContentsMargins(14, 3, 4, 3);
  line->addWidget(label_, 1);
  line->addWidget(others_);
  line->addWidget(close);

  connect(close, &QToolButton::clicked, this, [this] { withdraw(notices_.front().topic); });
  connect(others_, &QToolButton::clicked, this, [this] {
    std::ranges::rotate(notices_, notices_.begin() + 1);
    showFront();
  });
  // Queued, since what a link asks for may replace the text that the label is still reading.
  connect(
      label_, &QLabel::linkActivated, this,
      [this](const QString& link) {
        if (link.startsWith("details:"))
          return emit detailsRequested(notices_.empty() ? QString() : notices_.front().details);
        const auto [request, value] = Page::parseLink(link);
        emit requested(request, value);
      },
      Qt::QueuedConnection);
  hide();
}

void Notices::post(Topic topic, Tone tone, const QString& markup, const QString& details) {
  std::erase_if(notices_, [topic](const Notice& notice) { return notice.topic == topic; });
  notices_.insert(notices_.begin(), {topic, tone, markup, details});
  std::ranges::stable_sort(notices_, {}, &Notice::rank);
  showFront();
}

void Notices::withdraw(Topic topic) {
  if (std::erase_if(notices_, [topic](const Notice& notice) { return notice.topic == topic; }) > 0)
    showFront();
}

void Notices::clear() {
  notices_.clear();
  showFront();
}

void Notices::setQuiet(bool quiet) {
  quiet_ = quiet;
  showFront();
}

bool Notices::shows(Topic topic) const {
  return std::ranges::count(notices_, topic, &Notice::topic) > 0;
}

void Notices::showFront() {
  setVisible(!notices_.empty() && (!quiet_ || notices_.front().topic >= Topic::File));
  if (notices_.empty()) return;
  const Notice& front = notices_.front();
  const QString link =
      QString(" &nbsp; <a style='text-decoration:none; color:%1' href='details:'>Details</a>")
          .arg(theme().accent.name());
  label_->setText(front.markup + (front.details.isEmpty() ? "" : link));
  others_->setText(QString("%1 more ›").arg(notices_.size() - 1));
  others_->setVisible(notices_.size() > 1 && !quiet_);
  update();
}

void Notices::recolor() {
  for (Notice& notice : notices_)
    for (const QColor Theme::* role : {&Theme::accent, &Theme::surface})
      notice.markup.replace("color:" + (shown_.*role).name(), "color:" + (theme().*role).name());
  shown_ = theme();
  showFront();
}

void Notices::paintEvent(QPaintEvent* /*event*/) {
  const std::array colors{theme().accent, theme().added, theme().changed, theme().removed};
  const QColor& color = colors.at(static_cast<std::size_t>(tone()));
  QPainter painter(this);
  painter.fillRect(rect(), blend(theme().surface, color, 0.11));
  painter.fillRect(0, 0, 4, height(), color);
}

}  // namespace grapnel
