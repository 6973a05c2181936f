#include <gtest/gtest.h>

#include <cstdio>

#include "kernels/cuda/cuda.h"

int main(int argc, char** argv) {
  // The test's SKIP_RETURN_CODE.
  constexpr int kSkipped = 77;
  testing::InitGoogleTest(&argc, argv);
  if (const auto reason = grapnel::cuda::unavailable()) {
    std::printf("Skipped: %s.\n", reason->c_str());
    return kSkipped;
  }
  return RUN_ALL_TESTS();
}
