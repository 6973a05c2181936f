#include "kernels/cpu/machine.h"

#include <fmt/format.h>
#include <hwy/targets.h>
#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "kernels/cpu/tuning.h"

// An idle OpenMP thread spins for milliseconds, and on a busy machine keeps the thread that it
// waits for from a core. libgomp has no call to shorten that, and reads its setting before `main`
// could set one. So the setting gets its default here.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's name is reserved.
extern "C" char* getenv(const char* name) noexcept {
  static char briefSpin[] = "1000";
  char* value = secure_getenv(name);
  const bool isSpin = std::string_view(name) == "GOMP_SPINCOUNT";
  return isSpin && !value && !secure_getenv("OMP_WAIT_POLICY") ? briefSpin : value;
}

namespace grapnel::cpu {

void setThreads(int count) { omp_set_num_threads(count > 0 ? count : omp_get_num_procs()); }

int threads() { return omp_get_max_threads(); }

std::size_t lastLevelCacheBytes() {
  static const std::size_t kBytes = [] {
    // sysconf reports a whole socket's cache, which one core of a chiplet cannot reach.
    constexpr std::size_t kTypicalKilobytes = 16384;
    std::size_t kilobytes = 0;
    std::ifstream("/sys/devices/system/cpu/cpu0/cache/index3/size") >> kilobytes;
    return (kilobytes > 0 ? kilobytes : kTypicalKilobytes) * 1024;
  }();
  return kBytes;
}

bool staysInCache(std::size_t bytes) {
  // Other cores use the last cache too, and a virtual machine does not see how many they are.
  constexpr std::size_t kMostForAThread = std::size_t{10} << 20;
  return bytes <= tuning.cacheBytes.value_or(
                      std::min(lastLevelCacheBytes() / 2, kMostForAThread * threads()));
}

double memoryBytes() {
  static const double kBytes =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  return kBytes;
}

double waitedMs() {
  double total = 0;
  std::error_code unreadable;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task", unreadable)) {
    double ranNs = 0;
    double waitedNs = 0;
    std::ifstream(thread.path() / "schedstat") >> ranNs >> waitedNs;
    total += waitedNs / 1e6;
  }
  return total;
}

std::string describeMachine() {
  std::ifstream facts("/proc/cpuinfo");
  std::string name = "CPU";
  for (std::string line; name == "CPU" && std::getline(facts, line);)
    if (line.starts_with("model name")) name = line.substr(line.find(':') + 2);
  const std::string set = hwy::TargetName(hwy::SupportedAndGeneratedTargets().front());
  return fmt::format("{}, {} thread{}, {}", name, threads(), threads() == 1 ? "" : "s",
                     set.starts_with("AVX3") ? "AVX-512" : set);
}

}  // namespace grapnel::cpu
