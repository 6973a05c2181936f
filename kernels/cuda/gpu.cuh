#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <functional>
#include <memory>
#include <vector>

#include "kernels/cuda/cuda.h"
#include "kernels/cuda/grid.h"
#include "kernels/cuda/session.h"
#include "kernels/cuda/stopwatch.cuh"

namespace grapnel::cuda {

template <class Kernel>
__global__ void __launch_bounds__(kThreads) runPhases(const Kernel kernel) {
  __shared__ typename Kernel::Shared shared;
#pragma unroll
  for (int phase = 0; phase < Kernel::kPhases; ++phase) {
    if (phase > 0) __syncthreads();
    kernel.phase(phase, static_cast<int>(blockIdx.x), static_cast<int>(threadIdx.x), shared);
  }
}

// The Machine of launches.h that is a real GPU. It owns the memory and the launches of one job.
class Gpu : public std::enable_shared_from_this<Gpu> {
 public:
  using Half = __half;
  using BFloat16 = __nv_bfloat16;

  Gpu() {
    if (const auto reason = unavailable()) throw Error(*reason);
  }

  template <class T>
  T* scratch(std::size_t count) {
    void* memory = nullptr;
    check(cudaMalloc(&memory, count * sizeof(T) + 1));
    memory_.emplace_back(memory, cudaFree);
    return static_cast<T*>(memory);
  }

  const float* operator()(const Tensor& operand) {
    if (std::byte* resident = Session::current() ? Session::current()->read(operand) : nullptr)
      return reinterpret_cast<const float*>(resident);
    auto* copy = scratch<std::byte>(operand.bytes());
    uploadMs_ += timed(
        [&] { check(cudaMemcpy(copy, operand.data(), operand.bytes(), cudaMemcpyHostToDevice)); });
    return reinterpret_cast<const float*>(copy);
  }

  float* operator()(Tensor& result) {
    results_.emplace_back(result, scratch<std::byte>(result.bytes()));
    return reinterpret_cast<float*>(results_.back().second);
  }

  template <class Kernel>
  void enqueue(const Kernel& kernel) {
    enqueueCall(
        [kernel] { runPhases<<<static_cast<unsigned>(kernel.blocks()), kThreads>>>(kernel); });
  }

  void enqueueCall(std::function<void()> launch) { launches_.push_back(std::move(launch)); }

  template <class Kernel>
  static Index residentBlocks() {
    int each = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, runPhases<Kernel>, kThreads, 0));
    return Index{each} * attribute(cudaDevAttrMultiProcessorCount);
  }

  static int attribute(cudaDeviceAttr which) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, 0));
    return value;
  }

  Job job() {
    const auto self = shared_from_this();
    const auto launch = [self] {
      for (const auto& kernel : self->launches_) kernel();
    };
    const auto download = [self] {
      return timed([&] {
        for (auto& [tensor, memory] : self->results_)
          check(cudaMemcpy(tensor.data(), memory, tensor.bytes(), cudaMemcpyDeviceToHost));
      });
    };
    const Job job{stopwatch(launch), download, uploadMs_, launch};
    if (Session::current()) Session::current()->add(job, results_);
    return job;
  }

 private:
  std::vector<std::shared_ptr<void>> memory_;
  Session::Results results_;
  std::vector<std::function<void()>> launches_;
  double uploadMs_ = 0;
};

}  // namespace grapnel::cuda
