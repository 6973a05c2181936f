#include "core/tflite/dialect.h"
#include "core/tflite/ops/ops.h"
#include "passes/rules/precision/precision.h"
#include "passes/tflite/passes.h"

namespace grapnel::tflite {
namespace {

class IntegerOps : public precision::Narrower {
 public:
  Port quantize(Draft& draft, const std::string& name, Port x, const Quantization& steps,
                Place) const override {
    return add(draft, name, op::QUANTIZE, x, DType::Int8, {std::make_shared<Quantization>(steps)});
  }
  Port dequantize(Draft& draft, const std::string& name, Port integers,
                  const Quantization&) const override {
    return widen(draft, name, integers);
  }
  Port widen(Draft& draft, const std::string& name, Port weights) const override {
    return add(draft, name, op::DEQUANTIZE, weights, DType::Float32, {});
  }

  Port store(Draft& draft, const std::string& name, const Tensor& integers,
             const Quantization& steps) const override {
    Node node = quantizedConstant(Constant::of(integers), steps);
    node.name = name;
    return draft.add(std::move(node));
  }

  OpName multiplication() const override { return op::MUL; }

  bool hasIntegerOp(const Graph&, const Node& node) const override {
    // Their integer kernels do not apply one.
    const bool isLimited = !node.reader().activation(node).isNone();
    if (onlyMoves(*node.op)) return !isLimited && !node.isAnyOf({op::MAXIMUM, op::MINIMUM});
    return findIntegerKernel(node.op->name) != nullptr;
  }
  bool opsReadIntegers() const override { return true; }

  void retype(const Graph& graph, Node& node, const Quantization& steps) const override {
    const QuantizationPtr quantization{std::make_shared<Quantization>(steps)};
    node.relabel([&](Label& label) {
      label.stored.dtype = DType::Int8;
      label.stored.quantization = quantization;
    });
    setOutputType(node, DType::Int8, quantization);
    // The file's record of the op has the version that it needed for floats.
    node.source = nullptr;
    node.reader().complete(graph, node);
  }

  bool computesInFloat16() const override { return false; }

 private:
  static Port add(Draft& draft, const std::string& name, OpName op, Port x, DType dtype,
                  const QuantizationPtr& steps) {
    Node node = make(op, {x}).node;
    node.name = name;
    setOutputType(node, dtype, steps);
    node.reader().complete(draft.graph(), node);
    return draft.add(std::move(node));
  }
};

}  // namespace

const precision::Narrower& narrower() {
  static const IntegerOps kNarrower;
  return kNarrower;
}

}  // namespace grapnel::tflite
