#pragma once

#include <QIcon>

namespace grapnel {

// One of resources/icons, in the theme's colour for text.
QIcon icon(const QString& name);
QIcon logo();
// `color` stands for the file's currentColor. Null where the file is no SVG.
QImage drawSvg(const QString& path, const QColor& color, int width);

}  // namespace grapnel
