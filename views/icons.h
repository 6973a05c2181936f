#pragma once

#include <QIcon>

namespace grapnel {

// One of resources/icons, in the theme's colour for text.
QIcon icon(const QString& name);
QIcon logo();

}  // namespace grapnel
