#pragma once

#include <span>

#include "core/ops/invocation.h"
#include "core/ops/meaning.h"
#include "names/tflite.h"

namespace grapnel::tflite {

// There is one of these for any name or number. `OpReader::complete` replaces it by the variant
// that fits a node: with an activation or on quantized values, an ADD is no plain sum.
const Op& builtinOp(OpName name);
// The one that applies this function to one or two operands; null if there is none.
const Op* opWithFunction(Pointwise function);
const Op& customOp(std::string_view name);
// A builtin op that is newer than the schema.
const Op& laterOp(std::int64_t code);

enum class OpVariant : std::uint8_t {
  Plain,
  Fused,
  Quantized,
  // No rule rewrites it and no kernel runs it.
  Inert,
};
const Op& variantOf(const Op& op, OpVariant variant);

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
constexpr AttributeName kActivation = attr::fused_activation_function;
void setOutputType(Node& node, DType dtype, const QuantizationPtr& quantization = {});
// As the attributes have it, which is all that a kernel sees. Null where there is none.
QuantizationPtr quantizationOfInput(const Node& node, int input);
QuantizationPtr quantizationOfOutput(const Node& node);

// To what an activation, or the op of the same name, limits its values.
Interval intervalOf(std::string_view activation);
meaning::FilterLayout filterLayoutOf(const Op& op);

struct WindowOptions {
  AttributeName stride;
  AttributeName dilation;
};
// For each of 2 or 3 spatial dimensions.
std::span<const WindowOptions> windowOptions(int dimensions);

// On quantized values, with LiteRT's fixed point and rounding.
Kernel findIntegerKernel(std::string_view op);
bool hasIntegerKernel(const Graph& graph, const Node& node);

}  // namespace grapnel::tflite
