#pragma once

#include <QString>

namespace grapnel {

// Links to the lessons and the examples, as markup for a Sheet.
QString galleryPage();

}  // namespace grapnel
