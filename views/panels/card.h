#pragma once

#include <QAbstractButton>

#include "views/panels/page.h"

namespace grapnel {

// Something to open, with a picture of it.
struct Card {
  QString title;
  QString note;
  // In a file's bytes; empty for none.
  QByteArray picture;
  Request request;
  QString value;
};

class CardButton : public QAbstractButton {
  Q_OBJECT
 public:
  explicit CardButton(Card card);

  QSize sizeHint() const override;

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  void paintPicture(QPainter& painter, const QRect& rect);

  Card card_;
  // As it was last drawn, and in which colour.
  QImage picture_;
  QColor ink_;
};

}  // namespace grapnel
