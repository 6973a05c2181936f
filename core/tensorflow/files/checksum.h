#pragma once

#include <isa-l/crc.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

#include "kernels/error.h"

namespace grapnel {

// The masked CRC-32C of checkpoints and event files.
class Checksum {
 public:
  void add(std::string_view bytes) {
    constexpr std::size_t kMostAtOnce = 1 << 30;
    for (; !bytes.empty(); bytes.remove_prefix(std::min(bytes.size(), kMostAtOnce))) {
      // ISA-L only reads, though it does not say so.
      auto* first = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
      state_ = crc32_iscsi(first, static_cast<int>(std::min(bytes.size(), kMostAtOnce)), state_);
    }
  }
  void verify(std::uint32_t masked) const {
    constexpr std::uint32_t kMask = 0xa282ead8;
    if (std::rotr(~state_, 15) + kMask != masked)
      fail("its checksum fails, so the data is damaged");
  }

 private:
  std::uint32_t state_ = ~0U;
};

}  // namespace grapnel
