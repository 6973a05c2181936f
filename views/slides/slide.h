#pragma once

#include <QImage>

#include "core/progress.h"
#include "views/canvas/picture.h"
#include "views/slides/story.h"

namespace grapnel {

// A page of a lesson as the window showed it.
struct ShownPage {
  Story story;
  // The canvas; or two, before and after a step. Each has a viewpoint.
  std::vector<Shot> drawings;
  // Pictures of the panels at the right and at the bottom. Either may be null.
  QImage beside;
  QImage below;
};

// Where the parts of a slide go, in a frame of 16 by 9.
struct SlideLayout {
  static constexpr QSize kFrame{1280, 720};

  explicit SlideLayout(const ShownPage& slide);

  QRect story;
  std::vector<QRect> drawings;
  QRect beside;
  QRect below;
};

// One file that needs no other, and no network.
std::string toWebPage(const QString& title, const std::vector<ShownPage>& slides,
                      const Progress& progress = {});
// A GIF that stays on each slide long enough to read it, and then starts again.
std::string toAnimation(const QString& title, const std::vector<ShownPage>& slides,
                        const Progress& progress = {});

}  // namespace grapnel
