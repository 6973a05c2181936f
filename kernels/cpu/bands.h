// How a window goes over images that have their channels first.
//
// A band of rows is copied with its padding, and with the pixels of each phase of the strides
// apart. For each tap of the window, neighbouring results then read neighbouring elements, from one
// row into the next, so whole vectors can be loaded. Their lanes in the padding are never stored.

#pragma once

#include <optional>

#include "kernels/window.h"

namespace grapnel::cpu {

// Elements at even steps along a dimension: some in the padding, some within, and some beyond.
struct Stretch {
  // For `length` steps from `start` on, which may be negative.
  Stretch(std::int64_t size, std::int64_t start, std::int64_t stride, std::int64_t length);

  std::int64_t before;
  std::int64_t within;
  std::int64_t after;
  // The first that is within.
  std::int64_t first;
};

struct BandAxis {
  std::int64_t size = 1;
  std::int64_t results = 1;
  std::int64_t stride = 1;
  // For each phase, the element that the first result reads.
  Dims starts{0};
  // For each tap, its phase, and how far into that it begins.
  Dims phases{0};
  Dims shifts{0};

  std::int64_t reach() const { return shifts.back(); }
};

// Where one vector of results goes.
struct Landing {
  // From the band's first result.
  std::int32_t at = 0;
  std::uint8_t count = 0;
  // A bit for each lane that holds a result. Highway reads 8 bytes of them.
  std::uint8_t lanes[8] = {};
};

struct Bands {
  // Each group of `inputs` channels gives `outputs` channels. Unset where too many lanes would be
  // wasted, where one band would be huge, and for volumes.
  static std::optional<Bands> of(const Dims& image, const Window& window, std::int64_t inputs,
                                 std::int64_t outputs, std::int64_t lanes);

  BandAxis down;
  BandAxis across;
  // For each group of each image: into how many bands it is cut, and into how many parts its
  // outputs.
  std::int64_t groups = 1;
  std::int64_t count = 1;
  std::int64_t parts = 1;
  bool isForOneThread = false;

  // The rows of results in each band but the last.
  std::int64_t rows = 1;
  // In the copy: from a row to the next, from a phase to the next, and from a channel to the next.
  std::int64_t pitch = 1;
  std::int64_t phaseSize = 1;
  std::int64_t channelSize = 1;
  // For each input and each tap, what the first result reads in the copy.
  Dims offsets;
  std::vector<Stretch> columns;
  std::vector<Landing> landings;
  std::vector<Landing> lastLandings;
};

}  // namespace grapnel::cpu
