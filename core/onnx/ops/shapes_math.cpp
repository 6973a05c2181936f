#include <map>

#include "core/onnx/ops/ops.h"
#include "core/onnx/ops/shape_rules.h"

namespace grapnel::onnx::rules {

namespace {

// A symbol stands for a size, which is never negative.
bool isSize(Dim value) { return value != kUnknown && !isKnown(value); }

Dim equal(Dim a, Dim b) {
  if (isKnown(a) && isKnown(b)) return a == b ? 1 : 0;
  if (isSize(a) && a == b) return 1;
  return (isSize(a) && isKnown(b) && b < 0) || (isSize(b) && isKnown(a) && a < 0) ? 0 : kUnknown;
}

Dim less(Dim a, Dim b) { return isKnown(a) && isKnown(b) ? Dim{a < b} : kUnknown; }

Dim greater(Dim a, Dim b) { return less(b, a); }

// ONNX's integer division rounds towards zero.
Dim quotient(Dim a, Dim b) { return b == 1 || (a >= 0 && b > 0) ? floorDivide(a, b) : kUnknown; }

Dim remainder(Dim a, Dim b) { return a >= 0 && b > 0 ? a % b : kUnknown; }

Calculation calculationOf(std::string_view op) {
  static const std::map<std::string_view, Calculation> kByOp = {{"Add", add},
                                                                {"Sub", subtract},
                                                                {"Mul", multiply},
                                                                {"Div", quotient},
                                                                {"Mod", remainder},
                                                                {"Max", larger},
                                                                {"Min", smaller},
                                                                {"Equal", equal},
                                                                {"Less", less},
                                                                {"Greater", greater},
                                                                {"And", smaller},
                                                                {"Or", larger},
                                                                {"ReduceProd", multiply},
                                                                {"ReduceSum", add},
                                                                {"ReduceMax", larger},
                                                                {"ReduceMin", smaller}};
  const auto found = kByOp.find(op);
  return found == kByOp.end() ? nullptr : found->second;
}

void castTo(Inference& inference, DType to) {
  inference.output().dtype = to;
  inference.set(inference.shape(0));
  std::optional<Dims> values = inference.input(0).values;
  if (!values) return;
  for (Dim& value : *values) {
    if (to == DType::Bool) value = isKnown(value) ? Dim{value != 0} : kUnknown;
    if (to == DType::Int32 && isKnown(value) && !std::in_range<std::int32_t>(value))
      value = kUnknown;
  }
  inference.setValues(std::move(values));
}

}  // namespace

void broadcasting(Inference& inference) {
  const Node& node = inference.node();
  Shape shape = inference.shape(0);
  for (int i = 1; i < inference.inputCount() && node.integer("broadcast") == 0; ++i)
    shape = broadcast(shape, inference.shape(i));
  inference.set(shape);
  if (inference.inputCount() == 2 && (inference.input(0).values || inference.input(1).values))
    combineValues(inference, calculationOf(node.op->name));
  if (std::optional<Dims> values = inference.input(0).values;
      values && inference.inputCount() == 1) {
    for (Dim& value : *values) {
      if (node.is("Not")) value = subtract(1, value);
      if (node.is("Neg") || (node.is("Abs") && isKnown(value) && value < 0))
        value = subtract(0, value);
    }
    inference.setValues(std::move(values));
  }
}

void cast(Inference& inference) { castTo(inference, typeNumbered(inference.node().integer("to"))); }

void castLike(Inference& inference) { castTo(inference, inference.input(1).dtype); }

void choose(Inference& inference) {
  broadcasting(inference);
  const std::array operands{inference.values(0), inference.values(1), inference.values(2)};
  const Dim count = inference.output().shape.elements();
  const auto fits = [&](const std::optional<Dims>& values) {
    return values && (values->size() == 1 || std::ssize(*values) == count);
  };
  if (count < 1 || !inference.input(0).values || !std::ranges::all_of(operands, fits)) return;
  Dims chosen(count);
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const auto item = [&](int input) {
      return (*operands.at(input))[i % operands.at(input)->size()];
    };
    chosen[i] = isKnown(item(0)) ? item(item(0) != 0 ? 1 : 2) : kUnknown;
  }
  inference.setValues(std::move(chosen));
}

void quantize(Inference& inference) {
  inference.set(inference.shape(0));
  if (hasInput(inference.graph(), inference.node(), 2)) return;
  const DType named = typeNumbered(inference.node().integer("output_dtype"));
  inference.output().dtype = named == DType::Unknown ? DType::UInt8 : named;
}

void dequantize(Inference& inference) {
  inference.set(inference.shape(0));
  const DType named = typeNumbered(inference.node().integer("output_dtype"));
  inference.output().dtype = named == DType::Unknown ? inference.input(1).dtype : named;
}

void dynamicQuantize(Inference& inference) {
  scalars(inference);
  inference.set(inference.shape(0));
}

void reduce(Inference& inference) {
  const Node& node = inference.node();
  inference.set(reduced(inference.shape(0), reducedAxes(inference.graph(), node),
                        node.integer("keepdims") != 0));
  reduceValues(inference, calculationOf(node.op->name));
}

void matMul(Inference& inference) {
  const Shape& a = inference.shape(0);
  const Shape& b = inference.shape(inference.node().is("QLinearMatMul") ? 3 : 1);
  if (a.rank() < 1 || b.rank() < 1) return;
  const Shape batch = broadcast(part(a, 0, -2), part(b, 0, -2));
  inference.set(
      joined(joined(batch, part(a, -2, -1)), b.rank() > 1 ? part(b, -1) : Shape::scalar()));
}

void gemm(Inference& inference) {
  const Node& node = inference.node();
  inference.set({inference.shape(0)[node.integer("transA") != 0 ? 1 : 0],
                 inference.shape(1)[node.integer("transB") != 0 ? 0 : 1]});
}

void topK(Inference& inference) {
  const Node& node = inference.node();
  const std::optional<Dims> k =
      integersOf(inference.graph(), node, node.inputCount() > 1 ? "K" : "k");
  inference.setAll(
      inference.shape(0).with(node.integer("axis"), k && k->size() == 1 ? k->front() : kUnknown));
}

}  // namespace grapnel::onnx::rules
