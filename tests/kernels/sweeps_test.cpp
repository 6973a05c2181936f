#include "kernels/cpu/sweeps.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "kernels/tensor.h"

namespace grapnel::test {
namespace {

// All that both sweeps write.
std::vector<std::vector<double>> sweptValues(cpu::Streams streams, bool gradient, bool fused,
                                             const cpu::Region& region) {
  const Dims dims{region.first + region.runs * region.stride};
  const std::int64_t slots = std::max(region.period, region.planes);
  const Tensor x = Tensor::random(streams.dtype, dims, -2, 2, 1);
  const Tensor dy = Tensor::random(streams.dtype, dims, -2, 2, 2);
  const Tensor third = Tensor::random(streams.dtype, dims, -2, 2, 3);
  const Tensor factors = Tensor::random(DType::Float32, {4, slots}, -2, 2, 4);
  Tensor out = Tensor::filled(streams.dtype, dims, 9);
  Tensor sideOut = Tensor::filled(streams.dtype, dims, 9);
  streams.x = x.data();
  streams.out = out.data();
  if (gradient) streams.dy = dy.data();
  if (fused) (gradient ? streams.gate : streams.side) = third.data();
  if (fused && gradient) streams.sideOut = sideOut.data();

  const auto row = [&](int index) { return factors.data<float>() + index * slots; };
  std::vector<double> sums(slots);
  std::vector<double> products(slots);
  cpu::accumulate(streams, region, row(0), sums.data(), products.data());
  cpu::apply(streams, region, {row(0), row(1), row(2), row(3)});
  cpu::finishWrites();
  return {sums, products, out.toDoubles(), sideOut.toDoubles()};
}

TEST(Sweeps, GiveTheSameValuesWithinTheCacheAndBeyondIt) {
  const cpu::Region regions[] = {
      {.length = 1000, .runs = 2, .stride = 1003, .period = 96},
      {.length = 9600, .stride = 9600, .period = 1056},
      {.first = 5, .length = 245, .runs = 3, .stride = 343, .planes = 5}};
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const DType dtype : {DType::Float32, DType::Float16, DType::BFloat16})
      for (const cpu::Region& region : regions)
        for (const auto& [gradient, fused] :
             {std::pair(false, false), {false, true}, {true, false}, {true, true}})
          EXPECT_TRUE(sweptValues({.dtype = dtype, .beyondCache = true}, gradient, fused, region) ==
                      sweptValues({.dtype = dtype}, gradient, fused, region))
              << hwy::TargetName(target) << " " << toString(dtype) << " period " << region.period
              << " gradient " << gradient << " fused " << fused;
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace grapnel::test
