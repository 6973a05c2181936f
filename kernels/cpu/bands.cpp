#include "kernels/cpu/bands.h"

#include <algorithm>

#include "kernels/cpu/machine.h"
#include "kernels/cpu/tuning.h"

namespace grapnel::cpu {
namespace {

std::int64_t partsOf(std::int64_t whole, std::int64_t part) { return (whole + part - 1) / part; }

std::optional<BandAxis> bandAxisOf(const Dims& image, const Dims& output, const Window& window,
                                   int item) {
  if (item < 0) return BandAxis();
  BandAxis axis{
      image[window.axisOf(item)], output[window.axisOf(item)], window.strides[item], {}, {}, {}};
  // The copy would be nearly all padding.
  if ((window.size[item] - 1) * window.dilations[item] > 4 * axis.size + 16) return std::nullopt;
  for (std::int64_t tap = 0; tap < window.size[item]; ++tap) {
    const std::int64_t place = tap * window.dilations[item];
    const std::int64_t start = place % axis.stride - window.padBefore[item];
    const std::int64_t phase = std::ranges::find(axis.starts, start) - axis.starts.begin();
    if (phase == std::ssize(axis.starts)) axis.starts.push_back(start);
    axis.phases.push_back(phase);
    axis.shifts.push_back(place / axis.stride);
  }
  return axis;
}

bool readsEachOnce(const BandAxis& axis) {
  return axis.shifts.size() == 1 && axis.stride == 1 && axis.results == axis.size;
}

// One long column has no padding between its results, and can be cut anywhere.
void standUpright(Bands& bands) {
  if (!readsEachOnce(bands.down)) return;
  if (bands.down.size == 1) {
    std::swap(bands.down, bands.across);
  } else if (readsEachOnce(bands.across)) {
    bands.down.results = bands.down.size *= bands.across.size;
    bands.across = {};
  }
}

void cutUp(Bands& bands, std::int64_t inputs, std::int64_t outputs, std::int64_t lanes) {
  const std::int64_t phases = std::ssize(bands.down.starts) * std::ssize(bands.across.starts);
  const std::int64_t pixels = bands.down.results * bands.pitch;
  const std::int64_t taps = std::ssize(bands.down.shifts) * std::ssize(bands.across.shifts);
  const double work =
      static_cast<double>(bands.groups * outputs * pixels) * static_cast<double>(inputs * taps + 8);
  bands.isForOneThread = work < tuning.productsPerThread;
  const std::int64_t workers = bands.isForOneThread ? 1 : threads();
  const std::int64_t shares = bands.groups >= 4 * workers ? 1 : workers;
  // Each thread reads all of either the weights or the band, so the larger of those is shared out.
  bands.parts = outputs * taps > 2 * pixels * phases ? std::min(shares, outputs) : 1;

  const std::int64_t bandPixels =
      std::max(tuning.bandElements / (inputs * phases), tuning.leastBandVectors * lanes);
  const std::int64_t together = shares / bands.parts;
  const std::int64_t wanted = partsOf(partsOf(pixels, bandPixels), together) * together;
  const std::int64_t unit = bands.pitch == 1 ? lanes : 1;
  bands.rows = partsOf(partsOf(bands.down.results, wanted), unit) * unit;
  bands.count = partsOf(bands.down.results, bands.rows);
  bands.phaseSize = (bands.rows + bands.down.reach()) * bands.pitch;
  // An odd number of vectors keeps the channels out of each other's sets in the cache.
  bands.channelSize = (partsOf(phases * bands.phaseSize, lanes) | 1) * lanes;
}

std::vector<Landing> landingsOf(const Bands& bands, std::int64_t rows, std::int64_t lanes) {
  const std::int64_t length = rows * bands.pitch - bands.across.reach();
  std::vector<Landing> landings(partsOf(length, lanes));
  std::int32_t results = 0;
  for (std::int64_t place = 0; place < length; ++place) {
    Landing& landing = landings[place / lanes];
    const std::int64_t lane = place % lanes;
    if (lane == 0) landing.at = results;
    if (place % bands.pitch >= bands.across.results) continue;
    landing.lanes[lane / 8] |= 1 << (lane % 8);
    ++landing.count;
    ++results;
  }
  return landings;
}

Dims offsetsOf(const Bands& bands, std::int64_t inputs) {
  const BandAxis& down = bands.down;
  const BandAxis& across = bands.across;
  Dims offsets;
  offsets.reserve(inputs * down.shifts.size() * across.shifts.size());
  for (std::int64_t input = 0; input < inputs; ++input)
    for (std::size_t y = 0; y < down.shifts.size(); ++y)
      for (std::size_t x = 0; x < across.shifts.size(); ++x)
        offsets.push_back(input * bands.channelSize +
                          (down.phases[y] * std::ssize(across.starts) + across.phases[x]) *
                              bands.phaseSize +
                          down.shifts[y] * bands.pitch + across.shifts[x]);
  return offsets;
}

}  // namespace

Stretch::Stretch(std::int64_t size, std::int64_t start, std::int64_t stride, std::int64_t length) {
  const auto stepsTo = [&](std::int64_t place) {
    return std::clamp<std::int64_t>(partsOf(place - start, stride), 0, length);
  };
  before = stepsTo(0);
  within = stepsTo(size) - before;
  after = length - before - within;
  first = within > 0 ? start + before * stride : 0;
}

std::optional<Bands> Bands::of(const Dims& image, const Window& window, std::int64_t inputs,
                               std::int64_t outputs, std::int64_t lanes) {
  if (window.dimensions() < 1 || window.dimensions() > 2) return std::nullopt;
  const Dims output = window.outputDims(image, outputs);
  const auto down = bandAxisOf(image, output, window, window.dimensions() - 2);
  const auto across = bandAxisOf(image, output, window, window.dimensions() - 1);
  if (!down || !across) return std::nullopt;
  const std::int64_t results = down->results * across->results;
  if (results == 0 || results > INT32_MAX) return std::nullopt;

  Bands bands{*down, *across, image[0] * (image[1] / inputs)};
  standUpright(bands);
  bands.pitch = bands.across.results + bands.across.reach();
  const std::int64_t vectors =
      partsOf(bands.down.results * bands.pitch - bands.across.reach(), lanes);
  if (static_cast<double>(results) < tuning.leastLanesUsed * static_cast<double>(vectors * lanes))
    return std::nullopt;
  cutUp(bands, inputs, outputs, lanes);
  // Each thread keeps the room for its copy.
  constexpr std::int64_t kLargestCopy = 1 << 24;
  if (bands.channelSize > kLargestCopy / inputs) return std::nullopt;
  bands.offsets = offsetsOf(bands, inputs);
  for (const std::int64_t start : bands.across.starts)
    bands.columns.emplace_back(bands.across.size, start, bands.across.stride, bands.pitch);
  bands.landings = landingsOf(bands, bands.rows, lanes);
  bands.lastLandings =
      landingsOf(bands, bands.down.results - (bands.count - 1) * bands.rows, lanes);
  return bands;
}

}  // namespace grapnel::cpu
