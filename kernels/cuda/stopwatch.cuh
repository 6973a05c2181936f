#pragma once

#include <cuda_runtime.h>

#include <functional>
#include <map>
#include <memory>

#include "kernels/error.h"
#include "kernels/timing.h"

namespace grapnel::cuda {

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  // Or the next launch would be blamed for it.
  cudaGetLastError();
  throw Error(std::string("CUDA: ") + cudaGetErrorString(status));
}

// Two events on the GPU.
class Interval {
 public:
  void surround(const std::function<void()>& work, unsigned flags = cudaEventRecordDefault) const {
    check(cudaEventRecordWithFlags(start_.get(), cudaStreamPerThread, flags));
    work();
    check(cudaGetLastError());
    check(cudaEventRecordWithFlags(stop_.get(), cudaStreamPerThread, flags));
  }

  double milliseconds() const {
    check(cudaStreamSynchronize(cudaStreamPerThread));
    float elapsed = 0;
    check(cudaEventElapsedTime(&elapsed, start_.get(), stop_.get()));
    return elapsed;
  }

 private:
  static std::shared_ptr<CUevent_st> makeEvent() {
    cudaEvent_t event = nullptr;
    check(cudaEventCreate(&event));
    return {event, cudaEventDestroy};
  }

  std::shared_ptr<CUevent_st> start_ = makeEvent();
  std::shared_ptr<CUevent_st> stop_ = makeEvent();
};

inline double timed(const std::function<void()>& work) {
  const Interval interval;
  interval.surround(work);
  return interval.milliseconds();
}

// Records what `launch` queues, and does not run it.
inline std::shared_ptr<CUgraphExec_st> capture(const std::function<void()>& launch) {
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeThreadLocal));
  try {
    launch();
  } catch (...) {
    if (cudaStreamEndCapture(cudaStreamPerThread, &graph) == cudaSuccess) cudaGraphDestroy(graph);
    cudaGetLastError();
    throw;
  }
  check(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  const std::shared_ptr<CUgraph_st> owner(graph, cudaGraphDestroy);
  cudaGraphExec_t replay = nullptr;
  check(cudaGraphInstantiate(&replay, graph));
  return {replay, cudaGraphExecDestroy};
}

// It replays a graph, since the host takes longer to queue a small kernel than the GPU to run it.
inline Stopwatch stopwatch(std::function<void()> launch) {
  return [launch = std::move(launch), interval = Interval(),
          replays = std::map<int, std::shared_ptr<CUgraphExec_st>>()](int repeats) mutable {
    const auto repeat = [&] {
      for (int i = 0; i < repeats; ++i) launch();
    };
    auto& replay = replays[repeats];
    if (!replay) replay = capture([&] { interval.surround(repeat, cudaEventRecordExternal); });
    check(cudaGraphLaunch(replay.get(), cudaStreamPerThread));
    return interval.milliseconds();
  };
}

}  // namespace grapnel::cuda
