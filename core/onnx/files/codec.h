#pragma once

#include "core/graph/attributes.h"
#include "core/graph/tensor_type.h"
#include "core/onnx/files/external_data.h"

namespace grapnel::onnx {

// ONNX's numbers for the kinds of attributes.
enum AttributeType : std::uint8_t {
  kFloat = 1,
  kInt,
  kString,
  kTensor,
  kGraph,
  kFloats,
  kInts,
  kStrings,
  kTensors,
  kGraphs
};

// Takes a tensor's raw bytes out of the message. Graphs are left to the caller.
Attribute decodeAttribute(pb::Attribute& message, DataFiles& files);
// The tensor that a Constant spells with an attribute such as `value_ints`; any other comes back as
// it is.
Attribute asTensor(Attribute attribute);
// Without the bytes of a tensor that has raw or external data, and without graphs.
void encodeAttribute(const Attribute& attribute, pb::Attribute& message);

// With the number of an input of the model, open dimensions keep their names.
TensorType decodeType(const pb::Type& message, std::optional<int> input = std::nullopt);
void encodeType(const TensorType& type, pb::Type& message);

}  // namespace grapnel::onnx
