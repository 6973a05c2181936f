#pragma once

#include <QIcon>

namespace grapnel {

// One of resources/icons, in the theme's colour for text.
QIcon icon(const QString& name);
QIcon logo();

// The bytes of an SVG, PNG or JPEG file of at most 16 MB; empty for anything else.
QByteArray readPicture(const QString& path);
// `color` stands for an SVG's currentColor. Null where the bytes are no such picture.
QImage drawPicture(const QByteArray& bytes, const QColor& color, int width);

}  // namespace grapnel
