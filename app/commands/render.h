#pragma once

#include <QSize>
#include <optional>
#include <string>

#include "passes/pipelines/driver.h"
#include "views/canvas/diagram.h"

namespace grapnel::commands {

struct Drawing {
  std::string path;
  StepRange range;
  // Unset for the whole drawing.
  std::optional<QSize> size;
  Folding folding;
  bool dark = false;
};

// Draws with no display.
void draw(const Optimization& optimization, const Drawing& drawing);

}  // namespace grapnel::commands
