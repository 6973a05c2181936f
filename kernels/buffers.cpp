#include "kernels/buffers.h"

#include <bit>
#include <map>
#include <mutex>
#include <utility>

#include "kernels/error.h"
#include "kernels/platform.h"

namespace grapnel {
namespace {

thread_local BufferPool* poolInUse = nullptr;

std::shared_ptr<void> fromSystem(std::size_t bytes) {
  std::shared_ptr<void> memory = platform::allocateAligned(bytes);
  if (!memory) fail("out of memory for a tensor of {} bytes", bytes);
  return memory;
}

}  // namespace

struct BufferPool::Idle {
  std::mutex mutex;
  std::multimap<std::size_t, std::shared_ptr<void>> bySize;
};

BufferPool::BufferPool() : idle_(std::make_shared<Idle>()) {}
BufferPool::Use::Use(BufferPool& pool) : outer_(std::exchange(poolInUse, &pool)) {}
BufferPool::Use::~Use() { poolInUse = outer_; }

std::shared_ptr<void> allocateBuffer(std::size_t bytes) {
  constexpr std::size_t kLeastPooled = 4096;
  if (!poolInUse || bytes < kLeastPooled) return fromSystem(bytes);
  // A buffer that serves one size is split among the threads in one way, and stays in their caches.
  constexpr std::size_t kLargestCached = 4 << 20;
  const std::size_t step = std::bit_floor(bytes) / 16;
  if (bytes <= kLargestCached) bytes = (bytes + step - 1) / step * step;
  BufferPool::Idle& idle = *poolInUse->idle_;
  std::shared_ptr<void> buffer;
  {
    const std::scoped_lock lock(idle.mutex);
    if (const auto fit = idle.bySize.lower_bound(bytes);
        fit != idle.bySize.end() && fit->first <= (bytes <= kLargestCached ? bytes : 4 * bytes)) {
      bytes = fit->first;
      buffer = std::move(idle.bySize.extract(fit).mapped());
    }
  }
  if (!buffer) buffer = fromSystem(bytes);
  return {buffer.get(), [buffer, bytes, home = std::weak_ptr(poolInUse->idle_)](void*) {
            const auto pool = home.lock();
            if (!pool) return;
            const std::scoped_lock lock(pool->mutex);
            // In front of its equals, since the cache still holds it.
            pool->bySize.emplace_hint(pool->bySize.lower_bound(bytes), bytes, buffer);
          }};
}

}  // namespace grapnel
