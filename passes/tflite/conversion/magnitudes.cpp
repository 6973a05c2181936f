#include "passes/tflite/conversion/magnitudes.h"

#include <cmath>

#include "core/graph/words.h"
#include "core/tflite/ops/ops.h"

namespace grapnel::tflite {

namespace {

constexpr double kLongestDimension = 0x1p28;

double largestOfType(DType dtype) {
  if (byteSize(dtype) == 1) return UINT8_MAX;
  return dtype == DType::Int32 ? INT32_MAX : HUGE_VAL;
}

double countOf(const Shape& shape) { return shape.isComplete() ? shape.leastElements() : HUGE_VAL; }

class Estimate {
 public:
  explicit Estimate(const Graph& graph) : graph_(graph) {}

  double of(Port tensor) {
    const Node& maker = graph_[tensor.node];
    const double largest = largestOfType(graph_.typeOf(tensor).dtype);
    if (--nodesLeft_ < 0 || !isTfLite(maker)) return largest;
    // Infinity times zero is NaN, which this passes over.
    return std::fmin(largest, maker.constant() ? of(*maker.constant()) : resultOf(maker));
  }

 private:
  static double of(const Constant& constant) {
    double largest = 0;
    for (const double value : constant.slice(0, constant.storedElements()).toDoubles())
      largest = std::max(largest, std::abs(value));
    return largest;
  }

  double of(const Node& node, int input) {
    return input < node.inputCount() ? of(node.inputs[input]) : 0;
  }

  double ofOperands(const Node& node) {
    const bool readsSeveral = broadcasts(*node.op) || node.is(Kind::Concat) || node.is("PADV2");
    double largest = of(node, dataInputOf(node));
    for (int input = dataInputOf(node) + 1; readsSeveral && input < node.inputCount(); ++input)
      if (!std::isinf(largest)) largest = std::max(largest, of(node, input));
    return largest;
  }

  double ofLayer(const Node& node) {
    const int data = dataInputOf(node);
    const Shape& weights = graph_.inputType(node, 1).shape;
    const double terms = node.is("BATCH_MATMUL")
                             ? countOf({weights[node.flag("adj_y") ? -1 : -2]})
                             : countOf(weights) / countOf({node.output().shape[-1]});
    return terms * of(node, data) * of(node, 1) + of(node, std::max(data, 1) + 1);
  }

  double resultOf(const Node& node) {
    const auto isAmong = [&](std::string_view ops) { return hasWord(ops, node.op->name); };
    const QuantizationPtr& steps = graph_.inputType(node, 0).quantization;
    if (node.is("DEQUANTIZE") && steps) return UINT8_MAX * std::ranges::max(steps->scales);
    if (node.is("SHAPE")) return kLongestDimension;
    if (node.is("REDUCE_PROD") && graph_.producer(node, 0).is("SHAPE")) return INT32_MAX;
    if (isAmong("COS LOGISTIC RELU6 RELU_N1_TO_1 SIGN SIN SOFTMAX TANH")) return 6;
    if (isAmong("ADD SUB")) return of(node, 0) + of(node, 1);
    if (node.is("MUL")) return of(node, 0) * of(node, 1);
    if (node.is("DIV") && !isFloating(node.output().dtype)) return of(node, 0);
    if (node.is("FLOOR_MOD")) return of(node, 1);
    if (node.is("PRELU")) return of(node, 0) * std::max(1.0, of(node, 1));
    if (node.is("LEAKY_RELU"))
      return of(node, 0) * std::max(1.0F, std::abs(node.attribute<float>("alpha")));
    if (node.is("SUM")) return of(node, 0) * countOf(graph_.inputType(node, 0).shape);
    if (node.op->category == Category::Convolution || node.op->category == Category::MatrixProduct)
      return ofLayer(node);
    const bool staysWithin =
        onlyMoves(*node.op) || isAmong(
                                   "ABS AVERAGE_POOL_2D CAST ELU GELU HARD_SWISH MEAN NEG PAD RELU "
                                   "RESIZE_BILINEAR SELECT_V2");
    return staysWithin ? ofOperands(node) : HUGE_VAL;
  }

  const Graph& graph_;
  int nodesLeft_ = 256;
};

}  // namespace

double largestMagnitude(const Graph& graph, Port tensor) { return Estimate(graph).of(tensor); }

}  // namespace grapnel::tflite
