#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/attributes.h"

namespace grapnel {

// One named input or output of an op, which may stand for a list of tensors.
struct Argument {
  std::string name;
  DType dtype = DType::Unknown;
  std::string typeAttribute;
  std::string lengthAttribute;
  std::string typeListAttribute;
  // A variable itself, in TensorFlow 1's way, and not its value.
  bool isReference = false;
};

// What an op asks of one attribute.
struct AttributeDeclaration {
  std::string name;
  // As TensorFlow spells it: "int", "list(type)".
  std::string type;
  // Of a number, or of the length of a list.
  std::optional<std::int64_t> minimum;
  // A list of types or of strings; anything else allows all.
  AttributeValue allowed;
};

struct Signature {
  std::vector<Argument> inputs;
  std::vector<Argument> outputs;
  std::vector<AttributeDeclaration> attributes;
  Attributes defaults;
  bool stateful = false;
};

enum class Category : std::uint8_t {
  Input,
  Weight,
  Convolution,
  MatrixProduct,
  Normalization,
  Activation,
  Pooling,
  Arithmetic,
  Reduction,
  Reshaping,
  Transpose,
  Control,
  Training,
  Other,
  Unknown,
};

std::string_view toString(Category category);

enum class LayoutRole : std::uint8_t {
  None,
  // Works in the layout that its `data_format` names.
  Sensitive,
  ChannelsLastOnly,
  // Works in any layout, once its axes and per-dimension vectors are adapted.
  Agnostic,
};

// What it takes to change an op's layout, beyond adapting its ports.
enum class LayoutForm : std::uint8_t {
  Plain,
  // `data_format` is spelled with four letters at any rank.
  Bias,
  // Data inputs may have a lower rank.
  Broadcast,
  // The condition may be a scalar, or a vector along the batch.
  Select,
  // Each input has an output of its own, and can be converted alone.
  Parallel,
  Merge,
  Reduce,
  Squeeze,
  StridedSlice,
  // An `axis` attribute, where it is set, names the dimension that is quantized by channel.
  Quantize,
};

// How one argument follows a change of layout.
enum class PortRole : char {
  Unaffected = '-',
  Data = 'd',
  // One value per dimension, such as a shape or strides.
  Vector = 'v',
  // Two values per dimension.
  Paddings = 'p',
  Axes = 'a',
};

struct LayoutFacts {
  LayoutRole role = LayoutRole::None;
  // One PortRole letter for each argument of the signature; missing letters are Unaffected.
  std::string_view inputs;
  std::string_view outputs;
  // The ranks at which Grappler has a transposer for the op, as digits.
  std::string_view grapplerRanks;
  LayoutForm form = LayoutForm::Plain;
};

class Inference;
using ShapeRule = void (*)(Inference&);

// All that is known about an op: TensorFlow's signature, and its row of the op table.
struct Op {
  std::string name;
  // Whether TensorFlow registers it, or once did.
  bool registered = false;
  Signature signature;
  Category category = Category::Unknown;
  ShapeRule inferShapes = nullptr;
  LayoutFacts layout;

  // There is one Op for each name, known or not, so their addresses can be compared.
  static const Op& named(std::string_view name);
  static const Op& standIn();
  // A PlaceholderWithDefault that no file holds. See `Node::isFeedPoint`.
  static const Op& feedPoint();
};

// Looks the op up in the signatures that are compiled in. Defined by core/formats.
std::optional<Signature> findRegisteredSignature(std::string_view name);

}  // namespace grapnel
