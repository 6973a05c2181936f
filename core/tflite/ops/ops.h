#pragma once

#include "core/graph/graph.h"
#include "core/graph/op_reader.h"

namespace grapnel::tflite {

// There is one of these for any name or number. `OpReader::complete` replaces it by the variety
// that fits a node: with an activation or on quantized values, an ADD is no plain sum.
const Op& builtinOp(std::string_view name);
const Op& customOp(std::string_view name);
// A builtin op that is newer than the schema.
const Op& laterOp(std::int64_t code);

enum class Variety : std::uint8_t {
  Plain,
  Fused,
  Quantized,
  // No rule rewrites it and no kernel runs it.
  Inert,
};
const Op& varietyOf(const Op& op, Variety variety);

// Nodes of these stand for tensors that no op makes, and for the outputs.
const Op& inputOp();
const Op& argumentOp();
const Op& constantOp();
// Sparse, made of strings, packed, or kept in another file.
const Op& opaqueWeightOp();
// The ops that read it may write it too.
const Op& variableOp();
const Op& outputOp();
// TFLite has none, so the writer leaves it out.
const Op& identityOp();

const OpReader& reader();
inline bool isTfLite(const Node& node) { return &node.reader() == &reader(); }

// These take only ops of this dialect.
std::int64_t codeOf(const Op& op);
bool isCustom(const Op& op);
// Empty where Grapnel does not know it, or it has no fields.
std::string_view optionsTableOf(const Op& op);
// The TensorFlow op whose shape rule or kernel it borrows; null if there is none.
const Op* twinOf(const Op& op);
// Whether it only moves or picks values, so that they keep their quantization.
bool onlyMoves(const Op& op);
inline bool broadcasts(const Op& op) { return op.layout.form == LayoutForm::Broadcast; }

// The input whose type most of its results have.
int dataInputOf(const Node& node);

// Attributes that are not among the options.
constexpr std::string_view kOptionsTable = "options";
constexpr std::string_view kCustomOptions = "custom_options";
// The ops that read its result may write it too.
constexpr std::string_view kGivesVariable = "is_variable";
constexpr std::string_view kActivation = "fused_activation_function";
void setOutputType(Node& node, DType dtype, const QuantizationPtr& quantization = {});
// As the attributes have it, which is all that a kernel sees. Null where there is none.
QuantizationPtr quantizationOfInput(const Node& node, int input);
QuantizationPtr quantizationOfOutput(const Node& node);

// How a convolution or a pool moves over the spatial dimensions. Sizes may be unknown.
struct Slide {
  Dims size;
  Dims strides;
  Dims dilations;
};
Slide slideOf(const Shape& filter, const Node& node);
inline Slide slideOf(const Graph& graph, const Node& node) {
  return slideOf(graph.inputType(node, 1).shape, node);
}

}  // namespace grapnel::tflite
