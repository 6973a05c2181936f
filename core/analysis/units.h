#pragma once

#include <string>
#include <string_view>

namespace grapnel {

struct Timing;

// "512 B", "3.2 MB": powers of 1,000, to three digits.
std::string formatBytes(double bytes);
// "950", "25.6 M".
std::string formatCount(double count);
// "41.2 µs", "6.30 ms".
std::string formatMilliseconds(double milliseconds);
// "41.2 µs ±3%", or "41.2 µs ?" for a figure that cannot be trusted.
std::string formatTiming(const Timing& timing);
// "1 step", "1,583 nodes".
std::string counted(std::size_t count, std::string_view noun);

// Marks a sum in which open sizes count as 1: "≥ 3.2 MB".
std::string atLeast(const std::string& figure, bool open);

}  // namespace grapnel
