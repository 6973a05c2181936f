#pragma once

#include <filesystem>
#include <optional>

#include "views/canvas/camera.h"

namespace grapnel {

struct Viewpoint {
  QSize size;
  Camera camera;
};

// Writes a PNG, SVG, PDF or DOT file, by the name's ending. With no viewpoint it holds the whole
// drawing, shrunk if the format cannot hold it at full size.
void writePicture(const Scene& scene, const std::filesystem::path& path,
                  const std::optional<Viewpoint>& viewpoint = std::nullopt);

}  // namespace grapnel
