// What is written once for each family of ops. The functions are in families/, and meaning.cpp
// chooses among them.
#pragma once

#include <map>

#include "core/ops/invocation.h"
#include "core/ops/meaning.h"
#include "core/ops/reordering.h"
#include "core/ops/shapes.h"
#include "kernels/error.h"
#include "kernels/onednn/layers.h"

namespace grapnel {

// A meaning about to run on the inputs of an invocation.
class Execution {
 public:
  explicit Execution(const Invocation& invocation);
  Execution(const Invocation& invocation, Meaning meaning);
  // Within a formula, which has the values of each node of its graph.
  Execution(const Invocation& invocation, const Graph& graph, const std::vector<Tensors>& values,
            Meaning meaning);

  const Tensor& operator[](Port input) const {
    return values_ ? values_->at(input.node).at(input.index) : call.inputs[input.index];
  }
  std::vector<Tensors> values() const { return values_ ? *values_ : std::vector{call.inputs, {}}; }
  Tensor operator[](const Value& value) const;
  // Each of these fails where the node's parameters do not fit its inputs.
  Dims operator[](const Integers& list) const;
  Dims resultDims() const;
  template <class T>
  const T& required(const std::optional<T>& parameter) const {
    if (!parameter) refuse();
    return *parameter;
  }

  const Invocation& call;
  const Invocation::Sketch sketch;
  const Meaning meaning;

 private:
  [[noreturn]] void refuse() const;

  const std::vector<Tensors>* values_ = nullptr;
};

// The types of a meaning's results, as far as it tells them.
std::vector<TensorType> resultsOf(const Graph& graph, const Meaning& meaning, int count = 1);
// The shape rule and the kernel of every op that has a meaning.
void inferMeaning(Inference& inference);
Tensors runMeaning(const Invocation& call);
// The same, without any activation that the node applies afterwards.
Tensors computeMeaning(const Invocation& call);
Tensors computeMeaning(const Execution& at);
// The kernel of every op that has a formula of its own.
Tensors runFormula(const Invocation& call);

namespace meaning {

// clang-format off
// Shape rules and kernels.
void infer(const Convolution&, Inference&);    Tensors run(const Convolution&, const Execution&);
void infer(const Pool&, Inference&);           Tensors run(const Pool&, const Execution&);
void infer(const Product&, Inference&);        Tensors run(const Product&, const Execution&);
void infer(const Einsum&, Inference&);         Tensors run(const Einsum&, const Execution&);
void infer(const Elementwise&, Inference&);    Tensors run(const Elementwise&, const Execution&);
void infer(const Select&, Inference&);         Tensors run(const Select&, const Execution&);
void infer(const Cast&, Inference&);           Tensors run(const Cast&, const Execution&);
void infer(const Quantize&, Inference&);       Tensors run(const Quantize&, const Execution&);
void infer(const Reduce&, Inference&);         Tensors run(const Reduce&, const Execution&);
void infer(const ArgExtreme&, Inference&);     Tensors run(const ArgExtreme&, const Execution&);
void infer(const TopK&, Inference&);           Tensors run(const TopK&, const Execution&);
void infer(const LayerNorm&, Inference&);      Tensors run(const LayerNorm&, const Execution&);
void infer(const Resize&, Inference&);         Tensors run(const Resize&, const Execution&);
void infer(const Identity&, Inference&);       Tensors run(const Identity&, const Execution&);
void infer(const Dropout&, Inference&);        Tensors run(const Dropout&, const Execution&);
void infer(const Reshape&, Inference&);        Tensors run(const Reshape&, const Execution&);
void infer(const Squeeze&, Inference&);        Tensors run(const Squeeze&, const Execution&);
void infer(const Unsqueeze&, Inference&);      Tensors run(const Unsqueeze&, const Execution&);
void infer(const Flatten&, Inference&);        Tensors run(const Flatten&, const Execution&);
void infer(const Transpose&, Inference&);      Tensors run(const Transpose&, const Execution&);
void infer(const MoveBlocks&, Inference&);     Tensors run(const MoveBlocks&, const Execution&);
void infer(const MoveBatch&, Inference&);      Tensors run(const MoveBatch&, const Execution&);
void infer(const Measure&, Inference&);        Tensors run(const Measure&, const Execution&);
void infer(const Range&, Inference&);          Tensors run(const Range&, const Execution&);
void infer(const Fill&, Inference&);           Tensors run(const Fill&, const Execution&);
void infer(const Expand&, Inference&);         Tensors run(const Expand&, const Execution&);
void infer(const Tile&, Inference&);           Tensors run(const Tile&, const Execution&);
void infer(const OneHot&, Inference&);         Tensors run(const OneHot&, const Execution&);
void infer(const SparseToDense&, Inference&);  Tensors run(const SparseToDense&, const Execution&);
void infer(const Concat&, Inference&);         Tensors run(const Concat&, const Execution&);
void infer(const Split&, Inference&);          Tensors run(const Split&, const Execution&);
void infer(const Slice&, Inference&);          Tensors run(const Slice&, const Execution&);
void infer(const Pad&, Inference&);            Tensors run(const Pad&, const Execution&);
void infer(const Gather&, Inference&);         Tensors run(const Gather&, const Execution&);
void infer(const GatherNd&, Inference&);       Tensors run(const GatherNd&, const Execution&);
void infer(const NonZero&, Inference&);        Tensors run(const NonZero&, const Execution&);
void infer(const Segments&, Inference&);       Tensors run(const Segments&, const Execution&);
void infer(const Suppress&, Inference&);       Tensors run(const Suppress&, const Execution&);
void infer(const Draw&, Inference&);           Tensors run(const Draw&, const Execution&);
// clang-format on

// Shape rules of families whose kernel is a formula. See formulas.h.
void infer(const Recurrent&, Inference&);
void infer(const Attention&, Inference&);
void infer(const Fourier&, Inference&);
void infer(const GridSample&, Inference&);
void infer(const RoiAlign&, Inference&);
void infer(const GatherElements&, Inference&);

// Kernels whose result has the shape of x.
Tensors run(const Clip&, const Execution&);
Tensors run(const Cumulate&, const Execution&);
Tensors run(const Softmax&, const Execution&);
Tensors run(const Norm&, const Execution&);
Tensors run(const GroupNorm&, const Execution&);
Tensors run(const ResponseNorm&, const Execution&);
Tensors run(const Triangle&, const Execution&);
Tensors run(const Reverse&, const Execution&);

// An unknown dimension counts as 1. Other families cost none.
double multiplyAdds(const Convolution&, const Graph&, const Shape& result);
double multiplyAdds(const Product&, const Graph&, const Shape& result);
double multiplyAdds(const Einsum&, const Graph&, const Shape& result);
double multiplyAdds(const Recurrent&, const Graph&, const Shape& result);
double multiplyAdds(const Attention&, const Graph&, const Shape& result);

// The operand whose shape does not fit that of the first, in the families that can tell.
std::optional<Port> misfit(const Convolution&, const Graph&);
std::optional<Port> misfit(const Product&, const Graph&);
std::optional<Port> misfit(const Elementwise&, const Graph&);
std::optional<Port> misfit(const Select&, const Graph&);
std::optional<Port> misfit(const Norm&, const Graph&);
std::optional<Port> misfit(const Concat&, const Graph&);

// How parameters follow a transpose of the data. A family with an `axis` or `axes` and no function
// here maps those, and the rest need nothing.
void reorder(const Product&, Reorderer&);
void reorder(const Quantize&, Reorderer&);
void reorder(const Softmax&, Reorderer&);
void reorder(const LayerNorm&, Reorderer&);
void reorder(const Expand&, Reorderer&);
void reorder(const Tile&, Reorderer&);
void reorder(const Slice&, Reorderer&);
void reorder(const Gather&, Reorderer&);

// Empty unless the channels stay along `axis`, each to itself.
std::optional<ChannelEffect> effectOnChannels(const Pool&, const Graph&, int axis);
std::optional<ChannelEffect> effectOnChannels(const Cast&, const Graph&, int axis);
std::optional<ChannelEffect> effectOnChannels(const Reduce&, const Graph&, int axis);
std::optional<ChannelEffect> effectOnChannels(const Resize&, const Graph&, int axis);
std::optional<ChannelEffect> effectOnChannels(const MoveBlocks&, const Graph&, int axis);
std::optional<ChannelEffect> effectOnChannels(const MoveBatch&, const Graph&, int axis);
std::optional<ChannelEffect> effectOnChannels(const Slice&, const Graph&, int axis);
std::optional<ChannelEffect> effectOnChannels(const Pad&, const Graph&, int axis);

// For the readers and the builders of a family.

// What it applies to each two elements.
Pointwise functionOf(cpu::Reduction reduction);

// Fills in the result's sizes, and the padding where that is worked out.
Slide slideOver(const Shape& x, Slide slide);
// The same for a transposed convolution, which adds `extra` elements to each dimension, or else has
// the sizes that `slide.output` already holds.
Slide slideBack(const Shape& x, Slide slide, const Dims& extra);
// These fail on a window that is malformed, and on one that does not fit this input.
Slide checked(Slide slide);
Slide fitted(Slide slide, const Dims& x);
// The slide that takes over a Pad's margins before it. Unset unless those only add to space.
std::optional<Slide> withMargins(Slide slide, const Margins& margins);
// Whether Padding::SameUpper would put each window where the slide's padding does.
bool padsAsSame(const Shape& x, const Slide& slide);

// The permutation that turns a filter into space × in × out.
Dims orderOf(FilterLayout layout, int rank);
// The filter's sizes in that order.
Shape spaceInOut(const Shape& filter, FilterLayout layout);
Tensor convolve(const Convolution& convolution, const Execution& at, onednn::Activation activation);
WeightedLayer layerOf(const Convolution&, const Graph&);
WeightedLayer layerOf(const Product&, const Graph&, const Shape& result);

// An Einsum's equation, with one letter for each dimension: an ellipsis is spelled out.
struct Equation {
  std::vector<std::string> operands;
  std::string result;
  std::map<char, Dim> sizes;

  // Empty where it is malformed, or does not fit the shapes.
  static std::optional<Equation> of(const Einsum& einsum, const Graph& graph);
  Dims sizesOf(std::string_view letters) const;
};

// Python's x[begin:end:stride], in which either end may be left out.
SliceRange rangeOf(Dim size, std::optional<Dim> begin, std::optional<Dim> end, Dim stride);
// Any of them may be unknown.
Dims sizesOfParts(const Split& split, const Graph& graph);
// The dimensions that it drops, or unset where only a run tells.
std::optional<Dims> droppedAxes(const Squeeze& squeeze, const Graph& graph);

}  // namespace meaning
}  // namespace grapnel
