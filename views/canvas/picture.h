#pragma once

#include <QImage>
#include <filesystem>
#include <optional>

#include "views/canvas/camera.h"

namespace grapnel {

struct Viewpoint {
  QSize size;
  Camera camera;
};

struct Shot {
  Scene scene;
  // Unset for the whole drawing, shrunk if the format cannot hold it at full size.
  std::optional<Viewpoint> viewpoint;
  Overlay overlay;
  // Dims all but the selection.
  bool hasSpotlight = false;
};

// Shows at least what the shot does at this size, and `bleed` more on each side.
Shot resized(Shot shot, QSize size, QSize bleed = {0, 0});

// With a size, what a canvas of that size would show of the range. It is of the step's function,
// or else of the network's; where the folding hides no chore, of the main graph.
Shot shoot(const Optimization& optimization, StepRange range, const Folding& folding,
           std::optional<QSize> size, const Progress& progress);

QImage toImage(const Shot& shot);
QByteArray toPng(const QImage& image);
QByteArray toSvg(const Shot& shot);
// Writes a PNG, SVG, PDF or DOT file, by the name's ending.
void writePicture(const Shot& shot, const std::filesystem::path& path);

}  // namespace grapnel
