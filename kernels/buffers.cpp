#include "kernels/buffers.h"

#include <sys/mman.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

#include "kernels/error.h"

namespace grapnel {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

thread_local BufferPool* poolInUse = nullptr;

std::shared_ptr<void> fromSystem(std::size_t bytes) {
  // A sweep over small pages spends much of its time on address translation.
  const std::size_t alignment = bytes >= kHugePage ? kHugePage : kCacheLine;
  const std::size_t padded = (bytes / alignment + 1) * alignment;
  std::shared_ptr<void> memory(std::aligned_alloc(alignment, padded), std::free);
  if (!memory) fail("out of memory for a tensor of {} bytes", bytes);
  if (alignment == kHugePage) madvise(memory.get(), padded, MADV_HUGEPAGE);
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
  BufferPool::Idle& idle = *poolInUse->idle_;
  std::shared_ptr<void> buffer;
  {
    const std::scoped_lock lock(idle.mutex);
    if (const auto fit = idle.bySize.lower_bound(bytes);
        fit != idle.bySize.end() && fit->first <= 4 * bytes) {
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
