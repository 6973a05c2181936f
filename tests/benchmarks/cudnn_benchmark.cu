// Our CUDA batch norm beside cuDNN's and a plain copy, in one run, in float32 and in float16.

#include <array>

#include "kernels/reference/batch_norm.h"
#include "tests/benchmarks/cudnn_graph.cuh"
#include "tests/benchmarks/resnet_trials.h"

namespace grapnel::benchmark {
namespace {

using Form = CudnnOperation::Form;

Form dataForm(const Trial& trial) {
  const auto [n, h, w, c] = std::array{trial.dims[0], trial.dims[1], trial.dims[2], trial.dims[3]};
  return {trial.dtype == DType::Float16 ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT,
          {n, c, h, w},
          trial.layout == Layout::ChannelsLast ? Dims{h * w * c, 1, w * c, c}
                                               : Dims{c * h * w, h * w, w, 1}};
}

Form vectorForm(const Trial& trial) {
  const std::int64_t c = trial.dims[3];
  return {CUDNN_DATA_FLOAT,
          {1, c, 1, 1},
          trial.layout == Layout::ChannelsLast ? Dims{c, 1, c, c} : Dims{c, 1, 1, 1}};
}

// cuDNN takes this where we take the variance.
Tensor inverseDeviation(const BatchNormBase& problem) {
  std::vector<double> values = problem.variance.toDoubles();
  for (double& value : values) value = 1 / std::sqrt(value + problem.epsilon);
  return Tensor::of(DType::Float32, problem.variance.dims(), values);
}

bool enqueuePeer(cuda::Gpu& gpu, const Trial& trial, const BatchNorm& problem,
                 BatchNormResult& result) {
  const Form data = dataForm(trial);
  const Form vector = vectorForm(trial);
  CudnnOperation norm(CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR);
  norm.attributes()
      .set(CUDNN_ATTR_OPERATION_NORM_FWD_MODE, CUDNN_TYPE_NORM_MODE, CUDNN_BATCH_NORM)
      .set(CUDNN_ATTR_OPERATION_NORM_FWD_PHASE, CUDNN_TYPE_NORM_FWD_PHASE,
           problem.training ? CUDNN_NORM_FWD_TRAINING : CUDNN_NORM_FWD_INFERENCE);
  norm.bind(CUDNN_ATTR_OPERATION_NORM_FWD_XDESC, data, gpu(problem.x));
  norm.bind(CUDNN_ATTR_OPERATION_NORM_FWD_SCALE_DESC, vector, gpu(problem.scale));
  norm.bind(CUDNN_ATTR_OPERATION_NORM_FWD_BIAS_DESC, vector, gpu(problem.offset));
  norm.bind(CUDNN_ATTR_OPERATION_NORM_FWD_YDESC, data, gpu(result.y));
  if (problem.training) {
    norm.bind(CUDNN_ATTR_OPERATION_NORM_FWD_EPSILON_DESC,
              {CUDNN_DATA_FLOAT, Dims(4, 1), Dims(4, 1), true}, &problem.epsilon);
    norm.bind(CUDNN_ATTR_OPERATION_NORM_FWD_MEAN_DESC, vector, gpu(result.usedMean));
    norm.bind(CUDNN_ATTR_OPERATION_NORM_FWD_INV_VARIANCE_DESC, vector,
              gpu.scratch<float>(problem.scale.size()));
  } else {
    norm.bind(CUDNN_ATTR_OPERATION_NORM_FWD_MEAN_DESC, vector, gpu(problem.mean));
    norm.bind(CUDNN_ATTR_OPERATION_NORM_FWD_INV_VARIANCE_DESC, vector,
              gpu(inverseDeviation(problem)));
  }
  return norm.enqueueOn(gpu);
}

bool enqueuePeer(cuda::Gpu& gpu, const Trial& trial, const BatchNormGradient& problem,
                 BatchNormGradientResult& result) {
  const Form data = dataForm(trial);
  const Form vector = vectorForm(trial);
  CudnnOperation norm(CUDNN_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR);
  norm.attributes().set(CUDNN_ATTR_OPERATION_NORM_BWD_MODE, CUDNN_TYPE_NORM_MODE, CUDNN_BATCH_NORM);
  norm.bind(CUDNN_ATTR_OPERATION_NORM_BWD_XDESC, data, gpu(problem.x));
  norm.bind(CUDNN_ATTR_OPERATION_NORM_BWD_DYDESC, data, gpu(problem.dy));
  norm.bind(CUDNN_ATTR_OPERATION_NORM_BWD_SCALE_DESC, vector, gpu(problem.scale));
  norm.bind(CUDNN_ATTR_OPERATION_NORM_BWD_MEAN_DESC, vector, gpu(problem.mean));
  norm.bind(CUDNN_ATTR_OPERATION_NORM_BWD_INV_VARIANCE_DESC, vector,
            gpu(inverseDeviation(problem)));
  norm.bind(CUDNN_ATTR_OPERATION_NORM_BWD_DXDESC, data, gpu(result.dx));
  norm.bind(CUDNN_ATTR_OPERATION_NORM_BWD_DSCALE_DESC, vector, gpu(result.dScale));
  norm.bind(CUDNN_ATTR_OPERATION_NORM_BWD_DBIAS_DESC, vector, gpu(result.dOffset));
  return norm.enqueueOn(gpu);
}

template <class Problem>
void compare(const Trial& trial, const Problem& problem, Table& table) {
  auto ours = allocateResult(problem);
  auto theirs = allocateResult(problem);
  const cuda::Job job = cuda::prepare(problem, ours);
  const auto gpu = std::make_shared<cuda::Gpu>();
  const bool hasPeer = enqueuePeer(*gpu, trial, problem, theirs);
  const cuda::Job peer = gpu->job();
  std::vector<Stopwatch> stopwatches{job.run, cuda::prepareCopy(problem.x.bytes())};
  if (hasPeer) stopwatches.push_back(peer.run);
  const std::vector<Timing> timings = measure(stopwatches, {});
  job.download();
  peer.download();

  const auto expected = reference::run(problem);
  const double copyBandwidth = 2.0 * problem.x.bytes() / timings[1].medianMs;
  std::vector<Measurement> rows{
      {.timing = timings[0],
       .error = errorOf(ours, expected, problem.training),
       .shareOfFloor = trial.movedBytes() / timings[0].medianMs / copyBandwidth}};
  // It gives no variance, so its statistics are checked through y.
  if (hasPeer) rows.push_back({.timing = timings[2], .error = errorOf(theirs, expected, false)});
  table.add(trial, rows);
}

}  // namespace
}  // namespace grapnel::benchmark

int main() try {
  using namespace grapnel;
  for (const DType dtype : {DType::Float32, DType::Float16}) {
    std::printf("%s, %s\n\n", cuda::describeDevice().c_str(), std::string(toString(dtype)).c_str());
    benchmark::Table table("cuDNN " + std::to_string(cudnnGetVersion()));
    for (const Trial& trial : benchmark::resnetTrials(dtype)) {
      if (isGradient(trial.mode)) {
        benchmark::compare(trial, makeGradient(trial), table);
      } else {
        benchmark::compare(trial, makeForward(trial), table);
      }
    }
    table.finish();
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
