#pragma once

// Which kernels a problem takes, on which grid. A `Machine` is the GPU or its stand-in on the host:
//
//   Half, BFloat16        its two narrow types
//   operator()(tensor)    the tensor's elements there, as floats
//   scratch<T>(count)     memory that lasts as long as the machine
//   enqueue(kernel)       appends a kernel to those that make up one run
//   residentBlocks()      how many blocks keep it busy

#include <algorithm>
#include <bit>

#include "kernels/cuda/norm_kernels.h"
#include "kernels/cuda/transpose_kernel.h"
#include "kernels/error.h"
#include "kernels/transpose.h"
#include "kernels/vectors.h"

namespace grapnel::cuda {

constexpr int kPackBytes = 16;

// `packsPerThread` is the least that makes another block worth its cost.
inline Grid planGrid(const Geometry& shape, int lanes, Index packsPerThread, Index wantedBlocks) {
  constexpr Index kWarp = 32;
  // A float32 sum of more terms than this would lose digits.
  constexpr Index kMostPacksPerThread = 1024;
  Grid grid{};
  grid.planar = shape.width == 1;
  grid.channels = shape.channels;
  grid.columns = grid.planar ? shape.channels : shape.channels / lanes;
  grid.images = grid.planar ? shape.images : shape.valuesPerChannel();
  grid.packsPerImage = grid.planar ? shape.length / lanes : 1;
  grid.width = grid.planar
                   ? 1
                   : static_cast<int>(std::bit_ceil<std::uint64_t>(std::min(grid.columns, kWarp)));
  const Index rounds = (grid.images * grid.packsPerImage + grid.height() - 1) / grid.height();
  const Index splits =
      std::min((wantedBlocks + grid.strips() - 1) / grid.strips(), rounds / packsPerThread);
  grid.splits = static_cast<int>(std::max(splits, 1 + rounds / kMostPacksPerThread));
  return grid;
}

// Calls visit(T{}, lanes) with the element type, and the widest pack that divides the data.
template <class Machine, class Visitor>
void withPack(const BatchNormBase& problem, Visitor visit) {
  if (problem.blocked) throw Error("the blocked layout runs only on the CPU");
  const Geometry shape = geometryOf(problem);
  const auto withLanes = [&](auto element) {
    constexpr int kLanes = kPackBytes / sizeof(element);
    if ((shape.width == 1 ? shape.length : shape.width) % kLanes == 0)
      return visit(element, std::integral_constant<int, kLanes>());
    visit(element, std::integral_constant<int, 1>());
  };
  if (problem.x.dtype() == DType::Float16) return withLanes(typename Machine::Half{});
  if (problem.x.dtype() == DType::BFloat16) return withLanes(typename Machine::BFloat16{});
  withLanes(float{});
}

template <class Item, class Machine>
const Item* input(Machine& machine, const Tensor* tensor) {
  return tensor ? reinterpret_cast<const Item*>(machine(*tensor)) : nullptr;
}

template <class Item, class Machine>
Item* output(Machine& machine, Tensor* tensor) {
  return tensor ? reinterpret_cast<Item*>(machine(*tensor)) : nullptr;
}

template <class Partial, class T, int kLanes, bool kGradient, class Conclude, class Machine>
void enqueueSweeps(Machine& machine, const Geometry& shape, const Data<T, kLanes, kGradient>& data,
                   const Pivots<T>* pivots, const Conclude& conclude) {
  const Grid summing = planGrid(shape, kLanes, Index{2} * kLoadsAtOnce, machine.residentBlocks());
  const int splits = pivots ? summing.splits : 0;
  auto* partials = machine.template scratch<Partial>(splits * shape.channels);
  auto* factors = machine.template scratch<Affine>(shape.channels);
  if (pivots)
    machine.enqueue(Reduce<T, kLanes, kGradient, Partial>{summing, data, *pivots, partials});
  machine.enqueue(Finish<Partial, Conclude>{shape.channels, splits, partials, conclude, factors});
  const Grid writing = planGrid(shape, kLanes, kLoadsAtOnce, 4 * machine.residentBlocks());
  machine.enqueue(Apply<T, kLanes, kGradient>{writing, data, factors});
}

template <class Machine>
void enqueue(Machine& machine, const BatchNorm& problem, BatchNormResult& result) {
  if (problem.x.size() == 0) return fillForEmptyData(result);
  const Geometry shape = geometryOf(problem);
  withPack<Machine>(problem, [&](auto element, auto lanes) {
    using T = decltype(element);
    using Sweep = Data<T, decltype(lanes)::value, false>;
    using Item = typename Sweep::Item;
    const Sweep data{input<Item>(machine, &problem.x),
                     input<Item>(machine, problem.side ? &*problem.side : nullptr),
                     nullptr,
                     output<Item>(machine, &result.y),
                     nullptr,
                     problem.relu,
                     true};
    const Index rows = shape.length / shape.width;
    const Pivots<T> pivots{nullptr, reinterpret_cast<const T*>(data.x),
                           shape.width == 1 ? shape.length : 1,
                           shape.images / 3 * shape.groups * shape.length + rows / 3 * shape.width};
    const ConcludeForward<T> conclude{vectorsOf(problem, result, machine), pivots,
                                      static_cast<double>(shape.valuesPerChannel()),
                                      problem.training};
    enqueueSweeps<Moments>(machine, shape, data, problem.training ? &pivots : nullptr, conclude);
  });
}

template <class Machine>
void enqueue(Machine& machine, const BatchNormGradient& problem, BatchNormGradientResult& result) {
  if (problem.x.size() == 0) return fillForEmptyData(result);
  const Geometry shape = geometryOf(problem);
  withPack<Machine>(problem, [&](auto element, auto lanes) {
    using T = decltype(element);
    using Sweep = Data<T, decltype(lanes)::value, true>;
    using Item = typename Sweep::Item;
    const Sweep data{input<Item>(machine, &problem.x),
                     input<Item>(machine, &problem.dy),
                     input<Item>(machine, problem.y ? &*problem.y : nullptr),
                     output<Item>(machine, &result.dx),
                     output<Item>(machine, result.dSide ? &*result.dSide : nullptr),
                     false,
                     problem.training};
    const ConcludeGradient conclude{vectorsOf(problem, result, machine),
                                    static_cast<double>(shape.valuesPerChannel())};
    const Pivots<T> pivots{conclude.vectors.mean, nullptr, 0, 0};
    enqueueSweeps<GradientSums>(machine, shape, data, &pivots, conclude);
  });
}

template <class Machine>
void enqueue(Machine& machine, const Tensor& from, const MatrixBatch& batch, Tensor& to) {
  const auto transposeAs = [&](auto element) {
    using T = decltype(element);
    machine.enqueue(Transpose<T>{input<T>(machine, &from), output<T>(machine, &to), batch.count,
                                 batch.rows, batch.columns});
  };
  if (from.size() == 0) return;
  if (byteSize(from.dtype()) == 2) return transposeAs(std::uint16_t{});
  transposeAs(std::uint32_t{});
}

}  // namespace grapnel::cuda
