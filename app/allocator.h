#pragma once

#include <mimalloc.h>

namespace grapnel {

// A large graph is millions of small objects. With small pages, faults would take half the time.
inline void tuneAllocator() { mi_option_enable(mi_option_large_os_pages); }

}  // namespace grapnel
