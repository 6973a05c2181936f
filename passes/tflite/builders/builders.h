// TFLite's builders. Each takes a meaning that one builtin op has, and refuses any other form.
#pragma once

#include "core/tflite/dialect.h"
#include "core/tflite/ops/accelerator.h"
#include "core/tflite/ops/ops.h"
#include "passes/conversion/lowering.h"

namespace grapnel::tflite {

const conversion::Builder& builder();
// It builds only what the GPU accelerator takes.
const conversion::Builder& gpuBuilder();

using conversion::Built;
using conversion::Lack;
using conversion::Lowering;
using conversion::Refusal;

// Adds the node, or refuses it where it is beyond LiteRT's limits.
Built emit(Lowering& to, Node node);
Built emit(Lowering& to, OpName op, std::vector<Port> inputs, Attributes attributes = {});
// The same, for a node that no legalization could stand in for.
Port insist(Lowering& to, Node node);

// The meaning in a form that the accelerator does not refuse so, or else that refusal.
Built refitForGpu(Lowering& to, const Meaning& meaning, const Refusal& refusal);
// A reshape or a cast that only leads to ops which the accelerator refuses too, and goes with them.
inline bool isGlueOnGpu(const Node& node, const GpuFault& fault) {
  return (node.is(op::RESHAPE) && fault.cause != GpuFault::Cause::Type) ||
         (node.is(op::CAST) && fault.cause == GpuFault::Cause::Type && !fault.miscomputes);
}

Built build(Lowering& to, const meaning::Convolution&);
Built build(Lowering& to, const meaning::Pool&);
Built build(Lowering& to, const meaning::Product&);
Built build(Lowering& to, const meaning::Recurrent&);
Built build(Lowering& to, const meaning::Resize&);
Built build(Lowering& to, const meaning::ResponseNorm&);

Built build(Lowering& to, const meaning::Elementwise&);
Built build(Lowering& to, const meaning::Clip&);
Built build(Lowering& to, const meaning::Select&);
Built build(Lowering& to, const meaning::Cast&);
Built build(Lowering& to, const meaning::Quantize&);
Built build(Lowering& to, const meaning::Reduce&);
Built build(Lowering& to, const meaning::ArgExtreme&);
Built build(Lowering& to, const meaning::Cumulate&);
Built build(Lowering& to, const meaning::Softmax&);
Built build(Lowering& to, const meaning::TopK&);
Built build(Lowering& to, const meaning::Segments&);
Built build(Lowering& to, const meaning::Suppress&);

Built build(Lowering& to, const meaning::Reshape&);
Built build(Lowering& to, const meaning::Squeeze&);
Built build(Lowering& to, const meaning::Unsqueeze&);
Built build(Lowering& to, const meaning::Transpose&);
Built build(Lowering& to, const meaning::MoveBlocks&);
Built build(Lowering& to, const meaning::Measure&);
Built build(Lowering& to, const meaning::Range&);
Built build(Lowering& to, const meaning::Fill&);
Built build(Lowering& to, const meaning::Expand&);
Built build(Lowering& to, const meaning::Tile&);
Built build(Lowering& to, const meaning::Concat&);
Built build(Lowering& to, const meaning::Split&);
Built build(Lowering& to, const meaning::Slice&);
Built build(Lowering& to, const meaning::Pad&);
Built build(Lowering& to, const meaning::Gather&);
Built build(Lowering& to, const meaning::GatherNd&);
Built build(Lowering& to, const meaning::Reverse&);
Built build(Lowering& to, const meaning::MoveBatch&);
Built build(Lowering& to, const meaning::Scatter&);
Built build(Lowering& to, const meaning::NonZero&);
Built build(Lowering& to, const meaning::Draw&);

// The constant that the tensor is, or is dequantized from.
std::optional<Port> storedWeights(const Graph& graph, Port tensor);
// A constant of narrow numbers, as floats.
Port dequantized(Lowering& to, Port x);
// Such a tensor with other elements. Its scales, if it has several, then run along `axis`.
Port withWeights(Lowering& to, Port tensor, const Tensor& elements, int axis);
// What all the ops that dequantize the tensor agree on; null if they do not, or others read it.
QuantizationPtr quantizationByReaders(const Graph& graph, Port tensor);

bool holdsInfinity(const Constant& constant);
Port testForNaN(Lowering& to, Port x);

}  // namespace grapnel::tflite
