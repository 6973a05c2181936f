#include "core/analysis/quantization.h"
#include "core/onnx/dialect.h"
#include "names/onnx.h"
#include "passes/onnx/passes.h"
#include "passes/rules/precision/precision.h"

namespace grapnel::onnx {
namespace {

class QuantizePairs : public precision::Narrower {
 public:
  Port quantize(Draft& draft, const std::string& name, Port x, const Quantization& steps,
                Place place) const override {
    if (place == Place::Output)
      return change(draft, op::QuantizeLinear, name, x, steps, DType::Int8);
    // On x86, ONNX Runtime fuses an int8 pair only where one op reads it.
    Quantization shifted = steps;
    for (auto& zero : shifted.zeroPoints) zero -= INT8_MIN;
    return change(draft, op::QuantizeLinear, name, x, shifted, DType::UInt8);
  }

  Port dequantize(Draft& draft, const std::string& name, Port integers,
                  const Quantization& steps) const override {
    // A pair shares its scale and its zero point.
    if (const Node maker = draft.graph()[integers.node]; maker.is(op::QuantizeLinear))
      return add(
          draft, name,
          make(draft.dialect, op::DequantizeLinear, {integers, maker.inputs[1], maker.inputs[2]})
              .node);
    return change(draft, op::DequantizeLinear, name, integers, steps,
                  draft.graph().typeOf(integers).dtype);
  }

  Port store(Draft& draft, const std::string& name, const Tensor& integers,
             const Quantization&) const override {
    return add(draft, name, draft.dialect.constant(Constant::of(integers)));
  }

  // Given a DequantizeLinear, ONNX Runtime would round a product's other operand to int8 too, and
  // would widen a whole table of embeddings in each run. A cast and a product it folds once.
  Port realWeights(Draft& draft, const std::string& name, Port integers, const Quantization& steps,
                   const Node& layer) const override {
    if (layer.op->category == Category::Convolution)
      return dequantize(draft, name, integers, steps);
    const Tensor scales = scalesOf(steps, draft.graph().typeOf(integers).shape.rank());
    const Port counts = widen(draft, name + "/f32", integers);
    const Port step = add(draft, name + "/scale", draft.dialect.constant(Constant::of(scales)));
    return add(draft, name, make(draft.dialect, op::Mul, {counts, step}).node);
  }

  Port widen(Draft& draft, const std::string& name, Port weights) const override {
    return add(draft, name, draft.dialect.cast(weights, DType::Float32).node);
  }

  OpName multiplication() const override { return op::Mul; }

  bool hasIntegerOp(const Graph&, const Node& node) const override {
    return node.isAnyOf(
        {op::Add,           op::AveragePool, op::Clip,   op::Concat, op::Conv,
         op::ConvTranspose, op::Flatten,     op::Gather, op::Gemm,   op::GlobalAveragePool,
         op::MatMul,        op::MaxPool,     op::Mul,    op::Relu,   op::Reshape,
         op::Resize,        op::Sigmoid,     op::Slice,  op::Split,  op::Squeeze,
         op::Transpose,     op::Unsqueeze});
  }
  bool opsReadIntegers() const override { return false; }
  bool canGiveReals(const Node& layer) const override {
    return layer.isAnyOf({op::Gemm, op::MatMul});
  }
  bool addsPairsIn16Bits() const override { return true; }
  bool computesInFloat16() const override { return true; }

 private:
  static Port add(Draft& draft, const std::string& name, Node node) {
    node.name = name;
    return draft.add(std::move(node));
  }

  static Port change(Draft& draft, OpName op, const std::string& name, Port x,
                     const Quantization& steps, DType integers) {
    const Dims dims = steps.scales.size() > 1 ? Dims{std::ssize(steps.scales)} : Dims();
    const auto constant = [&](const char* suffix, DType dtype, const auto& values) {
      return add(draft, name + suffix,
                 draft.dialect.constant(Constant::of(
                     Tensor::of(dtype, dims, std::vector<double>(values.begin(), values.end())))));
    };
    std::vector inputs{x, constant("/scale", DType::Float32, steps.scales)};
    if (integers != DType::Int32) inputs.push_back(constant("/zero", integers, steps.zeroPoints));
    return add(draft, name,
               make(draft.dialect, op, inputs,
                    dims.empty() ? Attributes() : Attributes{{attr::axis, Dim{steps.axis}}})
                   .node);
  }
};

}  // namespace

const precision::Narrower& narrower() {
  static const QuantizePairs kNarrower;
  return kNarrower;
}

}  // namespace grapnel::onnx
