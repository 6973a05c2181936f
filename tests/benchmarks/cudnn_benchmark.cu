// Our CUDA batch norm beside cuDNN's and a plain copy, in one run. With an argument, in float16.

#include <cudnn.h>

#include <array>

#include "kernels/cuda/gpu.cuh"
#include "kernels/reference/batch_norm.h"
#include "tests/benchmarks/resnet_trials.h"

namespace grapnel::benchmark {
namespace {

constexpr float kOne = 1;
constexpr float kZero = 0;

void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS)
    throw Error(std::string("cuDNN: ") + cudnnGetErrorString(status));
}

class Cudnn {
 public:
  explicit Cudnn(const Trial& trial)
      // The persistent kernels are cuDNN's fastest; it takes others where they do not apply.
      : mode_(trial.mode == NormMode::Inference ? CUDNN_BATCHNORM_SPATIAL
                                                : CUDNN_BATCHNORM_SPATIAL_PERSISTENT) {
    const Dims& dims = trial.dims;
    check(cudnnCreate(&handle_));
    check(cudnnCreateTensorDescriptor(&data_));
    check(cudnnCreateTensorDescriptor(&vector_));
    check(cudnnSetTensor4dDescriptor(
        data_, trial.layout == Layout::ChannelsLast ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW,
        trial.dtype == DType::Float16 ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT, dims[0], dims[3],
        dims[1], dims[2]));
    check(cudnnDeriveBNTensorDescriptor(vector_, data_, mode_));
    check(cudnnGetBatchNormalizationTrainingExReserveSpaceSize(handle_, mode_, kOps, nullptr, data_,
                                                               &reserveBytes_));
    reserve_ = gpu_->scratch<std::byte>(reserveBytes_);
  }
  Cudnn(const Cudnn&) = delete;
  Cudnn& operator=(const Cudnn&) = delete;

  ~Cudnn() {
    cudnnDestroyTensorDescriptor(vector_);
    cudnnDestroyTensorDescriptor(data_);
    cudnnDestroy(handle_);
  }

  Stopwatch prepare(const BatchNorm& problem, BatchNormResult& result) {
    cuda::Gpu& gpu = *gpu_;
    const float *x = gpu(problem.x), *scale = gpu(problem.scale), *offset = gpu(problem.offset),
                *mean = gpu(problem.mean), *variance = gpu(problem.variance);
    float *y = gpu(result.y), *newMean = gpu(result.mean), *newVariance = gpu(result.variance),
          *usedMean = gpu(result.usedMean), *inverse = gpu(result.usedVariance);
    const double epsilon = problem.epsilon;
    if (!problem.training) {
      gpu.enqueueCall([=, this] {
        check(cudnnBatchNormalizationForwardInference(handle_, mode_, &kOne, &kZero, data_, x,
                                                      data_, y, vector_, scale, offset, mean,
                                                      variance, epsilon));
      });
      return gpu.job().run;
    }
    std::size_t bytes = 0;
    check(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(
        handle_, mode_, kOps, data_, nullptr, data_, vector_, nullptr, &bytes));
    gpu.enqueueCall([=, this, space = gpu.scratch<std::byte>(bytes)] {
      check(cudnnBatchNormalizationForwardTrainingEx(
          handle_, mode_, kOps, &kOne, &kZero, data_, x, nullptr, nullptr, data_, y, vector_, scale,
          offset, 1, newMean, newVariance, epsilon, usedMean, inverse, nullptr, space, bytes,
          reserve_, reserveBytes_));
    });
    return gpu.job().run;
  }

  // cuDNN takes the inverse deviation where we take the variance, which changes no timing.
  Stopwatch prepare(const BatchNormGradient& problem, BatchNormGradientResult& result) {
    cuda::Gpu& gpu = *gpu_;
    const float *x = gpu(problem.x), *dy = gpu(problem.dy), *scale = gpu(problem.scale),
                *mean = gpu(problem.mean), *inverse = gpu(problem.variance);
    float *dx = gpu(result.dx), *dScale = gpu(result.dScale), *dOffset = gpu(result.dOffset);
    std::size_t bytes = 0;
    check(cudnnGetBatchNormalizationBackwardExWorkspaceSize(
        handle_, mode_, kOps, data_, nullptr, data_, nullptr, data_, vector_, nullptr, &bytes));
    gpu.enqueueCall([=, this, epsilon = problem.epsilon, space = gpu.scratch<std::byte>(bytes)] {
      check(cudnnBatchNormalizationBackwardEx(
          handle_, mode_, kOps, &kOne, &kZero, &kOne, &kZero, data_, x, nullptr, nullptr, data_, dy,
          nullptr, nullptr, data_, dx, vector_, scale, nullptr, dScale, dOffset, epsilon, mean,
          inverse, nullptr, space, bytes, reserve_, reserveBytes_));
    });
    return gpu.job().run;
  }

 private:
  static constexpr cudnnBatchNormOps_t kOps = CUDNN_BATCHNORM_OPS_BN;

  std::shared_ptr<cuda::Gpu> gpu_ = std::make_shared<cuda::Gpu>();
  cudnnBatchNormMode_t mode_;
  cudnnHandle_t handle_ = nullptr;
  cudnnTensorDescriptor_t data_ = nullptr;
  cudnnTensorDescriptor_t vector_ = nullptr;
  std::byte* reserve_ = nullptr;
  std::size_t reserveBytes_ = 0;
};

template <class Problem>
void compare(const Trial& trial, const Problem& problem, Table& table) {
  auto ours = allocateResult(problem);
  auto theirs = allocateResult(problem);
  const cuda::Job job = cuda::prepare(problem, ours);
  Cudnn peer(trial);
  const std::vector<Timing> timings = measure(
      std::array{job.run, peer.prepare(problem, theirs), cuda::prepareCopy(problem.x.bytes())}, {});
  job.download();
  const double shareOfCopy =
      trial.bytes() / timings[0].medianMs / (2.0 * problem.x.bytes() / timings[2].medianMs);
  table.add(trial, timings[0].medianMs, timings[1].medianMs, shareOfCopy,
            errorOf(ours, reference::run(problem), problem.training));
}

}  // namespace
}  // namespace grapnel::benchmark

int main(int argc, char** /*argv*/) try {
  using namespace grapnel;
  std::printf("%s\n\n", cuda::describeDevice().c_str());
  benchmark::Table table("cuDNN " + std::to_string(cudnnGetVersion()));
  for (const Trial& trial : benchmark::resnetTrials(argc > 1 ? DType::Float16 : DType::Float32)) {
    if (isGradient(trial.mode)) {
      benchmark::compare(trial, makeGradient(trial), table);
    } else {
      benchmark::compare(trial, makeForward(trial), table);
    }
  }
  table.finish();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
