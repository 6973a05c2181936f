#include "core/analysis/units.h"

#include <fmt/format.h>

#include <cmath>

#include "kernels/timing.h"

namespace grapnel {
namespace {

std::string scaled(double value, std::initializer_list<std::string_view> units) {
  const auto* unit = units.begin();
  for (; std::abs(value) >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  const double size = std::abs(value);
  const int decimals = size >= 99.95 || value == std::floor(value) ? 0 : (size >= 9.995 ? 1 : 2);
  return fmt::format("{:.{}f}{}", value, decimals, *unit);
}

}  // namespace

std::string formatBytes(double bytes) { return scaled(bytes, {" B", " kB", " MB", " GB", " TB"}); }

std::string formatCount(double count) { return scaled(count, {"", " k", " M", " G", " T"}); }

std::string formatMilliseconds(double milliseconds) {
  return scaled(milliseconds * 1000, {" µs", " ms", " s"});
}

std::string formatTiming(const Timing& timing) {
  const std::string median = formatMilliseconds(timing.medianMs);
  if (!timing.trusted()) return median + " ?";
  return fmt::format("{} ±{:.0f}%", median, 100 * timing.spreadMs / timing.medianMs);
}

std::string counted(std::size_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(digits.begin() + at, ',');
  return fmt::format("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

std::string atLeast(const std::string& figure, bool open) { return open ? "≥ " + figure : figure; }

}  // namespace grapnel
