#pragma once

#include <utility>

namespace grapnel {

// While it lives, each tuned kernel that this thread calls takes its plain form from this folder:
// element by element, on one thread, with the same types and refusals. A layer that is prepared
// meanwhile keeps that form. A large matrix product stays fast, and fails if a sample of it is
// wrong.
class ReferenceKernels {
 public:
  ReferenceKernels() : before_(std::exchange(inUse_, true)) {}
  ~ReferenceKernels() { inUse_ = before_; }
  ReferenceKernels(const ReferenceKernels&) = delete;
  ReferenceKernels& operator=(const ReferenceKernels&) = delete;

  static bool inUse() { return inUse_; }

 private:
  // NOLINTNEXTLINE(readability-identifier-naming): it is a private member like any other.
  static inline thread_local bool inUse_ = false;
  bool before_;
};

}  // namespace grapnel
