#pragma once

#include <memory>

namespace grapnel {

// Memory for a tensor: aligned, and from the pool that is in use on this thread, if one is.
std::shared_ptr<void> allocateBuffer(std::size_t bytes);

// Keeps the buffers that tensors let go of, and hands them out again. A graph asks for the same
// sizes in the same order each time, so its first run plans the buffers for all later ones.
class BufferPool {
 public:
  BufferPool();

  // While it lives, the tensors that this thread makes come from the pool.
  class Use {
   public:
    explicit Use(BufferPool& pool);
    ~Use();
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;

   private:
    BufferPool* outer_;
  };

 private:
  friend std::shared_ptr<void> allocateBuffer(std::size_t bytes);
  struct Idle;

  std::shared_ptr<Idle> idle_;
};

}  // namespace grapnel
