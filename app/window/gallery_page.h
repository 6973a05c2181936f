#pragma once

#include "views/panels/start_page.h"

namespace grapnel {

struct Settings;

// The recent files, the lessons, and a few whole networks.
std::vector<StartPage::Shelf> startShelves(const Settings& settings);
// Links to the examples that match all of the words, as markup for a Sheet.
QString galleryPage(const QString& words);

}  // namespace grapnel
