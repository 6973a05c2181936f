#include "kernels/cpu/machine.h"

#include <fmt/format.h>
#include <hwy/targets.h>
#include <omp.h>

#include <algorithm>

#include "kernels/cpu/tuning.h"
#include "kernels/platform.h"

namespace grapnel::cpu {

void setThreads(int count) { omp_set_num_threads(count > 0 ? count : omp_get_num_procs()); }

int threads() { return omp_get_max_threads(); }

std::size_t lastLevelCacheBytes() {
  constexpr std::size_t kTypicalBytes = std::size_t{16} << 20;
  static const std::size_t kBytes = platform::lastLevelCacheBytes();
  return kBytes > 0 ? kBytes : kTypicalBytes;
}

bool staysInCache(std::size_t bytes) {
  // Other cores use the last cache too, and a virtual machine does not see how many they are.
  constexpr std::size_t kMostForAThread = std::size_t{10} << 20;
  return bytes <= tuning.cacheBytes.value_or(
                      std::min(lastLevelCacheBytes() / 2, kMostForAThread * threads()));
}

double memoryBytes() {
  static const double kBytes = platform::memoryBytes();
  return kBytes;
}

double waitedMs() { return platform::waitedForCoresMs(); }

std::string describeMachine() {
  const std::string name = platform::processorName();
  // Highway 1.0 reports no NEON on an Arm core that lacks AES, though the kernels use it there.
  const std::vector<std::int64_t> sets = hwy::SupportedAndGeneratedTargets();
  const std::string set = hwy::TargetName(sets.empty() ? HWY_STATIC_TARGET : sets.front());
  return fmt::format("{}, {} thread{}, {}", name.empty() ? "CPU" : name, threads(),
                     threads() == 1 ? "" : "s", set.starts_with("AVX3") ? "AVX-512" : set);
}

}  // namespace grapnel::cpu
