#include "views/panels/notices.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QToolButton>
#include <QUrl>

#include "views/theme.h"

namespace grapnel {

Notices::Notices(QWidget* parent) : QWidget(parent) {
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->setSpacing(0);
}

void Notices::post(Topic topic, Tone tone, const QString& markup) {
  withdraw(topic);
  auto* label = new QLabel(markup);
  label->setObjectName("notice");
  label->setTextFormat(Qt::RichText);
  label->setWordWrap(true);
  label->setTextInteractionFlags(Qt::LinksAccessibleByMouse | Qt::LinksAccessibleByKeyboard);
  label->setFocusPolicy(Qt::TabFocus);
  auto* close = new QToolButton;
  close->setText("×");
  close->setAccessibleName("Dismiss");
  auto* row = new QWidget;
  auto* line = new QHBoxLayout(row);
  line->setContentsMargins(14, 4, 4, 4);
  line->addWidget(label, 1);
  line->addWidget(close);
  layout()->addWidget(row);
  rows_[topic] = {row, tone};
  connect(close, &QToolButton::clicked, this, [this, topic] { withdraw(topic); });
  connect(label, &QLabel::linkActivated, this, [this](const QString& link) {
    const auto [request, value] = Page::parseLink(link);
    emit requested(request, value);
  });
}

void Notices::withdraw(Topic topic) {
  const auto entry = rows_.extract(topic);
  if (entry.empty()) return;
  // It may be the row's own link that asks for this.
  entry.mapped().first->hide();
  entry.mapped().first->deleteLater();
}

void Notices::clear() {
  while (!rows_.empty()) withdraw(rows_.begin()->first);
}

void Notices::recolor() {
  for (QLabel* label : findChildren<QLabel*>())
    for (const QColor Theme::* role : {&Theme::accent, &Theme::surface})
      label->setText(label->text().replace("color:" + (shown_.*role).name(),
                                           "color:" + (theme().*role).name()));
  shown_ = theme();
}

void Notices::paintEvent(QPaintEvent* /*event*/) {
  const std::array colors{theme().accent, theme().added, theme().changed, theme().removed};
  QPainter painter(this);
  for (const auto& [topic, row] : rows_) {
    const QRect rect = row.first->geometry();
    const QColor& color = colors.at(static_cast<std::size_t>(row.second));
    painter.fillRect(rect.adjusted(0, 0, 0, -1), blend(theme().surface, color, 0.11));
    painter.fillRect(rect.left(), rect.top(), 4, rect.height() - 1, color);
  }
}

}  // namespace grapnel
