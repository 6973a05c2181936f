#pragma once

#include <QColor>
#include <QFont>

#include "core/graph/op.h"
#include "kernels/layout.h"

namespace grapnel {

// Each colour that means something is paired with a mark or a label, and the pairs that must be
// told apart come from a palette that colour-blind people can tell apart.
struct Theme {
  bool dark = false;
  QColor window, surface, canvas, border, text, muted, accent;
  QColor edge, channelsLast, channelsFirst;
  QColor added, removed, changed;

  QColor of(Layout layout) const;
  // Dark enough for white text in either theme.
  static QColor of(Category category);
};

const Theme& theme();
// Also restyles the application's widgets, if it has any.
void setDarkTheme(bool dark);

QFont uiFont(int pixels, QFont::Weight weight = QFont::Normal);
// For a cell of a table, which takes all else from its view, also when a presentation enlarges
// that.
inline QFont fontOfWeight(QFont::Weight weight) {
  QFont font;
  font.setWeight(weight);
  return font;
}
QColor blend(const QColor& from, const QColor& to, double share);

}  // namespace grapnel
