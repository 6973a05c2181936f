#include "core/onnx/dialect.h"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "core/analysis/assumptions.h"
#include "core/onnx/ops/ops.h"
#include "core/onnx/ops/parameters.h"
#include "names/onnx.h"

namespace grapnel::onnx {

namespace {

class Onnx : public Dialect {
 public:
  explicit Onnx(int opset) : opset_(opset) {}

  int opset() const { return opset_; }
  const Format& format() const override { return kFormat; }
  std::string whyNotRewritten() const override {
    if (opset_ >= kOldestOpset && opset_ <= kLatestOpset) return "";
    return fmt::format("The model has opset {}, and Grapnel rewrites those from {} to {}.", opset_,
                       kOldestOpset, kLatestOpset);
  }
  const Op& op(OpName name) const override { return findOp("", name, opset_); }

  Node input(const TensorType& type) const override {
    return {.op = &inputOp(),
            .attributes = {{attr::type, type.dtype}, {attr::shape, withoutSymbols(type.shape)}}};
  }

  Node constant(const ConstantPtr& value) const override {
    return {.op = &initializerOp(), .attributes = {{attr::value, value}}};
  }

  Node identity(Port x, DType) const override { return make(*this, op::Identity, {x}).node; }

  Blueprint transpose(Port x, const Dims& permutation, DType) const override {
    return make(*this, op::Transpose, {x}, {{attr::perm, permutation}});
  }

  Blueprint reshape(Port x, const Dims& dims, DType) const override {
    Blueprint reshape = make(*this, op::Reshape, {x});
    setIntegers(reshape, attr::shape, dims);
    return reshape;
  }

  bool reshapeCopiesSizes() const override { return true; }

  Blueprint cast(Port x, DType to) const override {
    return make(*this, op::Cast, {x}, {{attr::to, std::int64_t{numberOf(to)}}});
  }

  Blueprint bias(Port x, int rank, int axis, const Tensor& vector) const override {
    Dims dims(std::max(rank - axis, 1), 1);
    dims[0] = vector.size();
    return {make(*this, op::Add, {x}).node, {{1, "bias", Constant::of(vector.reshaped(dims))}}};
  }

  std::string whyNoNormOp(const Node& last, const Norm& norm, const TensorType& x) const override {
    if (norm.training)
      return fmt::format(
          "{} takes its statistics from each batch, which engines for ONNX do not run as one op",
          last.name);
    if (norm.axis != 1)
      return fmt::format(
          "{} normalizes along dimension {}, and the op has its channels in dimension 1", last.name,
          norm.axis);
    if (x.dtype != DType::Float32 && x.dtype != DType::Float16)
      return fmt::format("{} normalizes {} values, which few engines run as one op", last.name,
                         toString(x.dtype));
    return "";
  }

  void declareOutputs(Model& model, const std::vector<std::string>& tensors) const override {
    declareResults(model, tensors, outputOp());
  }

  Checker checkerFor(const Model& model) const override {
    return
        [&model](int function, const Node& node) { return breachAt(model.graph(function), node); };
  }

  std::vector<std::string> write(const Model& model,
                                 const std::filesystem::path& path) const override {
    return writeModel(model, path);
  }

 private:
  int opset_;
};

}  // namespace

const Dialect& dialectOf(int opset) {
  static std::mutex mutex;
  static std::map<int, Onnx> dialects;
  const std::scoped_lock lock(mutex);
  return dialects.try_emplace(opset, opset).first->second;
}

int opsetOf(const Dialect& dialect) { return dynamic_cast<const Onnx&>(dialect).opset(); }

Blueprint make(const Dialect& dialect, OpName op, std::vector<Port> inputs, Attributes attributes) {
  return {
      {.op = &dialect.op(op), .inputs = std::move(inputs), .attributes = std::move(attributes)}};
}

}  // namespace grapnel::onnx
