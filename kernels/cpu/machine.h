#pragma once

#include <cstddef>
#include <string>

namespace grapnel::cpu {

// The threads that kernels called from this thread use. Zero asks for one on each core.
void setThreads(int count);
int threads();

std::size_t lastLevelCacheBytes();
// Whether a kernel that reads and writes this much would still find it in the cache afterwards.
bool staysInCache(std::size_t bytes);
double memoryBytes();

// For how long this program's threads have been ready to run and had no core, all together.
double waitedMs();

// "AMD EPYC, 2 threads, AVX3".
std::string describeMachine();

}  // namespace grapnel::cpu
