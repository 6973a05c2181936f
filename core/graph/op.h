#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/attributes.h"
#include "core/graph/kind.h"
#include "kernels/layout.h"
#include "kernels/pointwise.h"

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
  // In ONNX, a node's own length tells whether an optional one is there, and how long the last is.
  enum class Arity : std::uint8_t { Declared, Optional, Rest };
  Arity arity = Arity::Declared;
  bool isOutput = false;
  int position = 0;
};

// What an op asks of one attribute.
struct AttributeDeclaration {
  std::string name;
  // As in "int", "list(type)".
  std::string type;
  // Of a number, or of the length of a list.
  std::optional<std::int64_t> minimum;
  // A list of types or of strings; anything else allows all.
  AttributeValue allowed;
  bool optional = false;
};

struct Signature {
  std::vector<Argument> inputs;
  std::vector<Argument> outputs;
  std::vector<AttributeDeclaration> attributes;
  Attributes defaults;
  // For each name that stands for a type, the list of those that it may be.
  Attributes typeChoices;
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
  // Works in the layout that an attribute names.
  Sensitive,
  // Exists in one layout only.
  Fixed,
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
enum class PortRole : std::uint8_t {
  Unaffected,
  Data,
  // One value per dimension, such as a shape or strides.
  Vector,
  // Two values per dimension.
  Paddings,
  Axes,
};
// One for each argument of a signature. Those that a list leaves out are Unaffected.
using PortRoles = std::array<PortRole, 8>;

// The ranks at which Grappler has a transposer for an op.
enum class GrapplerRanks : std::uint8_t { None, Four, Five, FourAndFive };

struct LayoutFacts {
  LayoutRole role = LayoutRole::None;
  PortRoles inputs = {};
  PortRoles outputs = {};
  LayoutForm form = LayoutForm::Plain;
  Layout fixed = Layout::Unknown;
  GrapplerRanks grapplerRanks = GrapplerRanks::None;
  // The attribute that names the layout.
  std::string_view attribute;
};

struct Meaning;
struct Port;
struct Reading;
using MeaningReader = Meaning (*)(const Reading&);

class Composer;
// Spells a node in meanings, or fails with the reason.
using OpFormula = std::vector<Port> (*)(Composer&, const Reading&);

class Inference;
using ShapeRule = void (*)(Inference&);

struct Invocation;
// It may give a wider type than the node declares, and leave out outputs that hold nothing.
using Kernel = std::vector<Tensor> (*)(const Invocation&);

class OpReader;

// All that is known about an op. A dialect has one for each domain, name and version, known or not,
// so their addresses can be compared.
struct Op {
  std::string name;
  std::string domain;
  int version = 0;
  const OpReader* reader = nullptr;
  // Whether its format defines it, or once did.
  bool registered = false;
  Signature signature;
  Category category = Category::Unknown;
  Kind kind = Kind::Other;
  std::uint32_t traits = 0;
  // Null for an op that only one format has.
  MeaningReader read = nullptr;
  // For one that no meaning says all about, and that other formats can do all the same.
  OpFormula formula = nullptr;
  // Of one that works element by element.
  std::optional<Pointwise> function;
  ShapeRule inferShapes = nullptr;
  // Null where the runtime cannot run it.
  Kernel kernel = nullptr;
  LayoutFacts layout;
  // For one that hands on a reference, the op that does the same to a value.
  const Op* onValues = nullptr;
  // See `Node::isFeedPoint`.
  bool isFeedPoint = false;

  bool has(Trait trait) const { return (traits & static_cast<std::uint32_t>(trait)) != 0; }
  void set(Trait trait) { traits |= static_cast<std::uint32_t>(trait); }

  // An op of no format, about which nothing is known.
  static const Op& marker(std::string_view name);
  static const Op& standIn();
  static const Op& absent();
};

}  // namespace grapnel
