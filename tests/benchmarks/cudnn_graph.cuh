#pragma once

// One operation in cuDNN's graph API, from its tensors to a launch.

#include <cudnn.h>

#include "kernels/cuda/gpu.cuh"

namespace grapnel::benchmark {

inline void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS)
    throw Error(std::string("cuDNN: ") + cudnnGetErrorString(status));
}

class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t raw = nullptr;
    check(cudnnBackendCreateDescriptor(type, &raw));
    raw_.reset(raw, cudnnBackendDestroyDescriptor);
  }

  cudnnBackendDescriptor_t raw() const { return raw_.get(); }

  template <class T>
  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                  const std::vector<T>& values) {
    check(cudnnBackendSetAttribute(raw(), name, type, std::ssize(values), values.data()));
    return *this;
  }
  template <class T>
  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, T value) {
    check(cudnnBackendSetAttribute(raw(), name, type, 1, &value));
    return *this;
  }
  Descriptor& set(cudnnBackendAttributeName_t name, const Descriptor& part) {
    parts_.push_back(part);
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, part.raw());
  }

  Descriptor& finish() {
    check(cudnnBackendFinalize(raw()));
    return *this;
  }

 private:
  std::vector<Descriptor> parts_;
  std::shared_ptr<void> raw_;
};

class CudnnOperation {
 public:
  explicit CudnnOperation(cudnnBackendDescriptorType_t type) : operation_(type) {
    cudnnHandle_t handle = nullptr;
    check(cudnnCreate(&handle));
    handle_.reset(handle, cudnnDestroy);
    check(cudnnSetStream(handle, cudaStreamPerThread));
  }

  Descriptor& attributes() { return operation_; }

  struct Form {
    cudnnDataType_t type;
    Dims dims;
    Dims strides;
    bool onHost = false;
  };

  void bind(cudnnBackendAttributeName_t role, const Form& form, const float* memory) {
    constexpr std::int64_t kAlignment = 16;
    ids_.push_back(std::ssize(ids_) + 1);
    memory_.push_back(const_cast<float*>(memory));
    operation_.set(role, Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
                             .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, form.type)
                             .set(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, form.dims)
                             .set(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, form.strides)
                             .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, ids_.back())
                             .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, kAlignment)
                             .set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, form.onHost)
                             .finish());
  }

  // False if cuDNN has no engine for it.
  bool enqueueOn(cuda::Gpu& gpu) {
    const std::optional<Descriptor> plan = firstPlan();
    if (!plan) return false;
    std::int64_t bytes = 0;
    check(cudnnBackendGetAttribute(plan->raw(), CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                                   CUDNN_TYPE_INT64, 1, nullptr, &bytes));
    const Descriptor operands =
        Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
            .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, ids_)
            .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, memory_)
            .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR,
                 gpu.scratch<std::byte>(bytes))
            .finish();
    gpu.enqueueCall([handle = handle_, plan, operands] {
      check(cudnnBackendExecute(handle.get(), plan->raw(), operands.raw()));
    });
    return true;
  }

 private:
  // Best first, by cuDNN's own estimate.
  static std::vector<Descriptor> enginesFor(const Descriptor& graph, cudnnBackendHeurMode_t mode) {
    constexpr int kMostEngines = 32;
    Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
        .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
    if (cudnnBackendFinalize(heuristics.raw()) != CUDNN_STATUS_SUCCESS) return {};
    std::vector<Descriptor> engines;
    std::vector<cudnnBackendDescriptor_t> raw;
    for (int i = 0; i < kMostEngines; ++i)
      raw.push_back(engines.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).raw());
    std::int64_t count = 0;
    check(cudnnBackendGetAttribute(heuristics.raw(), CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                   CUDNN_TYPE_BACKEND_DESCRIPTOR, kMostEngines, &count,
                                   raw.data()));
    engines.erase(engines.begin() + std::min<std::int64_t>(count, kMostEngines), engines.end());
    return engines;
  }

  std::optional<Descriptor> firstPlan() {
    const Descriptor graph =
        Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
            .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation_.finish())
            .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle_.get())
            .finish();
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      for (const Descriptor& engine : enginesFor(graph, mode)) {
        Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
        plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle_.get())
            .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, engine);
        if (cudnnBackendFinalize(plan.raw()) == CUDNN_STATUS_SUCCESS) return plan;
      }
    }
    return std::nullopt;
  }

  std::shared_ptr<cudnnContext> handle_;
  Descriptor operation_;
  std::vector<std::int64_t> ids_;
  std::vector<void*> memory_;
};

}  // namespace grapnel::benchmark
