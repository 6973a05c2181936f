#pragma once

#include <QLabel>

namespace grapnel {

// Plain text that wraps, and never widens its panel.
inline QLabel* mutedLabel(const QString& text = {}) {
  auto* label = new QLabel(text);
  label->setTextFormat(Qt::PlainText);
  label->setProperty("muted", true);
  label->setWordWrap(true);
  label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  return label;
}

}  // namespace grapnel
