#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/graph/shape.h"
#include "kernels/layout.h"

namespace grapnel {

struct Constant;

// An integer q stands for scale · (q − zero point).
struct Quantization {
  // One of each, or one for each slice along `axis`.
  std::vector<float> scales;
  Dims zeroPoints;
  int axis = 0;

  bool operator==(const Quantization&) const = default;
};

template <class T>
struct ComparedByValue : std::shared_ptr<const T> {
  bool operator==(const ComparedByValue& other) const {
    return this->get() == other.get() || (*this && other && **this == *other);
  }
};

using QuantizationPtr = ComparedByValue<Quantization>;

// "0.0235·(q + 128)", or "per channel".
std::string toString(const Quantization& quantization);

// What is known about a tensor without running the graph.
struct TensorType {
  DType dtype = DType::Unknown;
  Layout layout = Layout::Unknown;
  Shape shape;
  // The elements of a small tensor of integers or truths, each of which may be unknown.
  std::optional<Dims> values;
  // What a variable, a queue or a list holds.
  std::vector<TensorType> contents;
  // For a variable or a read of one, its value in the checkpoint. In ONNX, that of any constant.
  std::shared_ptr<const Constant> stored;
  QuantizationPtr quantization;
  // See `presumed`. Null where that adds nothing.
  ComparedByValue<TensorType> presumption;

  // The type as it is if the shapes that the file stores are right, and engines agree with each
  // other. It is for showing and for making up values: no rewrite may rest on it.
  const TensorType& presumed() const { return presumption ? *presumption : *this; }
  void presume(TensorType likely);
  void presumeShape(const Shape& likely);

  // As presumed. Counts an unknown dimension as 1, and an unknown rank as no bytes.
  double bytes() const;

  bool operator==(const TensorType&) const = default;
};

// The types of a node's outputs. The versions of a node that differ only in their edges share them.
class OutputTypes {
 public:
  OutputTypes() = default;
  OutputTypes(std::vector<TensorType> types)
      : types_(std::make_shared<const std::vector<TensorType>>(std::move(types))) {}

  const std::vector<TensorType>& all() const {
    static const std::vector<TensorType> kNone;
    return types_ ? *types_ : kNone;
  }
  std::size_t size() const { return all().size(); }
  bool empty() const { return all().empty(); }

 private:
  std::shared_ptr<const std::vector<TensorType>> types_;
};

constexpr std::int64_t kMaxTrackedValues = 64;

// With each size and each value changed, also in what the type holds and presumes.
TensorType withSizes(TensorType type, const std::function<Dim(Dim)>& change);

// What is known of a tensor that has one type or the other.
TensorType either(const TensorType& a, const TensorType& b);

// As presumed: "float32 NHWC 1×56×56×64".
std::string toString(const TensorType& type);

}  // namespace grapnel
