// The passes that make a model smaller, and its numbers less exact.
#pragma once

#include "core/verify/accuracy.h"
#include "passes/driver/edit.h"

namespace grapnel::precision {

// How one format holds narrow tensors.
class Narrower {
 public:
  virtual ~Narrower() = default;

  // Each adds one node. `steps` are those of int8. Inside a model, a format may hold the same
  // values in a type that its engines prefer.
  enum class Place : std::uint8_t { Inside, Output };
  virtual Port quantize(Draft& draft, const std::string& name, Port x, const Quantization& steps,
                        Place place) const = 0;
  virtual Port dequantize(Draft& draft, const std::string& name, Port integers,
                          const Quantization& steps) const = 0;
  virtual Port store(Draft& draft, const std::string& name, const Tensor& integers,
                     const Quantization& steps) const = 0;
  // Stored integers, for a layer that is to compute in float32.
  virtual Port realWeights(Draft& draft, const std::string& name, Port integers,
                           const Quantization& steps, const Node& /*layer*/) const {
    return dequantize(draft, name, integers, steps);
  }
  // A float16 weight, for an op in float32.
  virtual Port widen(Draft& draft, const std::string& name, Port weights) const = 0;

  virtual OpName multiplication() const = 0;

  // Whether engines run the op on int8.
  virtual bool hasIntegerOp(const Graph& graph, const Node& node) const = 0;
  // Where that holds, an op reads the integers, and `retype` makes it give them. Elsewhere it stays
  // between quantize pairs, which engines fuse with it and with a Relu or a Clip after it.
  virtual bool opsReadIntegers() const = 0;
  virtual void retype(const Graph&, Node&, const Quantization&) const {}
  // Whether a layer that works on int8 can give its result in float32.
  virtual bool canGiveReals(const Node& /*layer*/) const { return false; }
  // Whether an engine adds neighbouring products in 16 bits, as ONNX Runtime does on x86 without
  // VNNI.
  virtual bool addsPairsIn16Bits() const { return false; }
  virtual bool computesInFloat16() const = 0;
};

// Conv → Relu → Conv   stays, but the first layer scales its weak channels up, and the second
// scales them back. Next to an op that stays in float32, a multiplication takes a layer's part.
constexpr Rule kEqualize{"equalize", "channels", "equalize-channels"};
inline constexpr Rule kEqualizeRules[] = {kEqualize};
void equalize(Context& context, const Narrower& format);

// All three passes are named as --precision names them. `--skip narrow-layer@NODE` keeps a layer
// wide.
constexpr std::string_view kLayerRule = "narrow-layer";

constexpr Rule kHalfLayer{"float16", kNarrowingPhase, kLayerRule};
constexpr Rule kHalfOp{"float16", kNarrowingPhase, "float16-op"};
constexpr Rule kHalfWeight{"float16", kNarrowingPhase, "float16-weight"};
inline constexpr Rule kFloat16Rules[] = {kHalfLayer, kHalfOp, kHalfWeight};
void toFloat16(Context& context, const Narrower& format);

constexpr Rule kInt8Weights{"int8-weights", kNarrowingPhase, kLayerRule};
constexpr Rule kWideWeights{"int8-weights", kNarrowingPhase, "wide-weights"};
inline constexpr Rule kWeightRules[] = {kInt8Weights, kWideWeights};
void toInt8Weights(Context& context, const Narrower& format);

constexpr Rule kInt8Layer{"int8", kNarrowingPhase, kLayerRule};
constexpr Rule kInt8Op{"int8", kNarrowingPhase, "int8-op"};
constexpr Rule kWideLayer{"int8", kNarrowingPhase, "wide-layer"};
constexpr Rule kInt8Border{"int8", kNarrowingPhase, "int8-border"};
inline constexpr Rule kInt8Rules[] = {kInt8Layer, kInt8Op, kWideLayer, kInt8Border};
void toInt8(Context& context, const Narrower& format);

}  // namespace grapnel::precision
