#include "views/panels/card.h"

#include <QPainter>
#include <QPainterPath>

#include "views/icons.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {

CardButton::CardButton(Card card) : card_(std::move(card)) {
  setObjectName(card_.title);
  setAccessibleName(card_.title);
  setToolTip(tooltip(card_.note.toStdString()));
  setCursor(Qt::PointingHandCursor);
  setAttribute(Qt::WA_Hover);
  setFocusPolicy(Qt::TabFocus);
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  setMinimumHeight(92);
  setMaximumHeight(132);
}

QSize CardButton::sizeHint() const { return {300, 132}; }

void CardButton::paintPicture(QPainter& painter, const QRect& rect) {
  const int pixels = qRound(rect.width() * devicePixelRatio());
  if (picture_.width() != pixels || ink_ != theme().text) {
    ink_ = theme().text;
    picture_ = drawPicture(card_.picture, ink_, pixels);
    picture_.setDevicePixelRatio(devicePixelRatio());
  }
  const bool isOpaque = !picture_.isNull() && picture_.pixelColor(0, 0).alpha() == 255;
  painter.fillRect(
      rect, isOpaque ? picture_.pixelColor(0, 0) : blend(theme().surface, theme().accent, 0.06));
  if (picture_.isNull()) {
    painter.setOpacity(0.35);
    logo().paint(&painter, QRect(rect.center() - QPoint(18, 18), QSize(36, 36)));
    return painter.setOpacity(1);
  }
  const int height = qRound(picture_.deviceIndependentSize().height());
  painter.drawImage(rect.left(), rect.top() + (rect.height() - height) / 2, picture_);
}

void CardButton::paintEvent(QPaintEvent* /*event*/) {
  constexpr int kPadding = 11;
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  QPainterPath outline;
  outline.addRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8);
  painter.fillPath(outline, theme().surface);
  const QRect picture(0, 0, width() * 37 / 100, height());
  painter.setClipPath(outline);
  paintPicture(painter, picture);
  painter.setClipping(false);
  painter.strokePath(outline, underMouse() || hasFocus() ? theme().accent : theme().border);

  QRect room = rect().adjusted(picture.width() + kPadding, kPadding - 1, -kPadding + 3, -4);
  const int size = width() > 360 ? 14 : 13;
  for (const bool isTitle : {true, false}) {
    painter.setFont(isTitle ? uiFont(size, QFont::DemiBold) : uiFont(size - 1));
    painter.setPen(isTitle ? theme().text : theme().muted);
    const QFontMetrics metrics = painter.fontMetrics();
    const int lines = isTitle ? 2 : room.height() / metrics.lineSpacing();
    const QString& whole = isTitle ? card_.title : card_.note;
    // A name or a path has no spaces to break at.
    const bool isName = !whole.contains(' ');
    const int flags = isName ? Qt::TextSingleLine : Qt::TextWordWrap;
    QString text = isName ? metrics.elidedText(whole, Qt::ElideMiddle, room.width()) : whole;
    while (text.contains(' ') &&
           metrics.boundingRect(room, flags, text).height() > lines * metrics.lineSpacing())
      text = text.section(' ', 0, -2) + "…";
    QRect used;
    painter.drawText(room, flags, text, &used);
    room.setTop(used.bottom() + 4);
  }
}

}  // namespace grapnel
