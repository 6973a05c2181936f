#pragma once

#include <cstdint>

namespace grapnel {

// Where kernels run on this machine.
enum class Device : std::uint8_t { Cpu, Cuda };

}  // namespace grapnel
