#pragma once

#include <mimalloc.h>

namespace grapnel {

// A large graph is millions of small objects. With small pages, faults would take half the time.
inline void tuneAllocator() {
  mi_option_enable(mi_option_large_os_pages);
#if MI_MALLOC_VERSION < 300
  // Or else each new thread would start on small ones. Version 3 has no such delay.
  mi_option_set(mi_option_eager_commit_delay, 0);
#endif
}

}  // namespace grapnel
