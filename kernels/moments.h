#pragma once

#include "kernels/tensor.h"

namespace grapnel {

// How the channels of some float32 tensors go together: the sums of their products.
class ChannelMoments {
 public:
  // Only channels in one block of so many are compared, so the cost is linear in their number.
  static constexpr std::int64_t kBlock = 256;

  // Takes a few hundred places of x.
  void add(const Tensor& x, int axis);
  std::int64_t channels() const { return channels_; }

  // A weighted sum of channels in which one weight is off errs least where the later weights make
  // up for that. Row i has the share of weight i's error that each later one should take over. The
  // channels lie in one block.
  Tensor sharesOfErrors(std::int64_t first, std::int64_t count) const;

 private:
  std::int64_t channels_ = 0;
  std::int64_t places_ = 0;
  // The rows of all blocks.
  std::vector<float> sums_;
};

}  // namespace grapnel
