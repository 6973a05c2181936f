// The ops that only ONNX has: their shape rules and kernels, and then their rows.
#include "core/onnx/ops/parameters.h"
#include "core/onnx/ops/table.h"
#include "kernels/error.h"

namespace grapnel::onnx {
namespace rules {
namespace {

using namespace shapes;

// Of two attributes, a node has one.
Dim countOf(const Node& node, AttributeName numbers, AttributeName texts) {
  return std::ssize(node.attributeOr(numbers, Dims())) +
         std::ssize(node.attributeOr(texts, std::vector<std::string>()));
}

Dim rowsOf(const Shape& samples) { return samples.rank() == 1 ? 1 : samples[0]; }

void encodeCategories(Inference& inference) {
  inference.set(joined(inference.shape(0),
                       {countOf(inference.node(), attr::cats_int64s, attr::cats_strings)}));
}

void classify(Inference& inference) {
  const Node& node = inference.node();
  const Dim rows = rowsOf(inference.shape(0));
  const Dim classes = countOf(node, attr::classlabels_ints, attr::classlabels_strings) +
                      std::ssize(node.attributeOr(attr::classlabels_int64s, Dims()));
  inference.output().dtype =
      node.attributeOr(attr::classlabels_strings, std::vector<std::string>()).empty()
          ? DType::Int64
          : DType::String;
  inference.set({rows});
  inference.set(1, {rows, node.is(op::SVMClassifier) || classes < 2 ? kUnknown : classes});
}

void regress(Inference& inference) {
  const Dim targets =
      inference.node().integerOr(attr::n_targets, 0) + inference.node().integerOr(attr::targets, 0);
  inference.set({rowsOf(inference.shape(0)), targets > 0 ? targets : kUnknown});
}

void sequence(Inference& inference) {
  inference.output().dtype = DType::Variant;
  for (int i = 0; i < inference.inputCount(); ++i)
    inference.output().contents.push_back(
        {.dtype = inference.input(i).dtype, .shape = inference.shape(i)});
}

void concatSequence(Inference& inference) {
  const Node& node = inference.node();
  const Dim axis = node.integer(attr::axis);
  Shape shape;
  Dim length = 0;
  for (const TensorType& item : inference.input(0).contents) {
    inference.output().dtype = item.dtype;
    const Shape own =
        node.integer(attr::new_axis) == 0 ? item.shape : inserted(item.shape, axis, 1);
    shape = unify(shape, own.with(axis, kUnknown));
    length = add(length, own[axis]);
  }
  inference.set(shape.with(axis, length));
}

Tensors makeSequence(const Invocation& call) {
  return {Tensor::holding(std::make_shared<Tensors>(call.inputs))};
}

Tensors joinSequence(const Invocation& call) {
  if (call.inputs[0].dtype() != DType::Variant || !call.has(0)) fail("it has nothing to join");
  Tensors parts = *call.inputs[0].data<Tensors>();
  const Dim axis = call.node.integer(attr::axis);
  if (call.node.integer(attr::new_axis) != 0)
    for (Tensor& part : parts) part = unsqueezed(part, axis);
  return {join(parts, axis)};
}

}  // namespace
}  // namespace rules

void inferStored(Inference& inference) {
  shapes::constant(inference);
  const ConstantPtr& value = inference.output().stored = inference.node().value();
  if (value && value->dtype == DType::Bool && value->shape.elements() == 1)
    inference.setValues(Dims{value->dense().toDoubles()[0] != 0 ? 1 : 0});
}

std::span<const OpRow> ownRows() {
  using enum Category;
  using shapes::like;
  // clang-format off
  static constexpr OpRow kRows[] = {
    {{op::Constant}, Weight, own(inferStored)},
    {{op::Normalizer, op::Scaler}, Normalization, own(like<0>)},
    {{op::BitwiseNot}, Arithmetic, own(like<0>), kEach},
    {{op::BitShift, op::BitwiseAnd, op::BitwiseOr, op::BitwiseXor}, Arithmetic,
      own(shapes::broadcasting), kBroadcast},
    {{op::Binarizer, op::Imputer}, Arithmetic, own(like<0>)},
    {{op::TensorScatter}, Reshaping, own(like<0>)},
    {{op::OneHotEncoder}, Reshaping, own(rules::encodeCategories)},
    {{op::SequenceConstruct}, Reshaping, own(rules::sequence, rules::makeSequence)},
    {{op::ConcatFromSequence}, Reshaping, own(rules::concatSequence, rules::joinSequence)},
    {{op::If, op::Loop, op::Scan, op::SequenceMap}, Control},
    {{op::Adagrad, op::Adam, op::Gradient, op::Momentum, op::NegativeLogLikelihoodLoss,
      op::SoftmaxCrossEntropyLoss}, Training},
    {{op::CategoryMapper, op::LabelEncoder}, Other, own(like<0>)},
    {{op::LinearClassifier, op::SVMClassifier, op::TreeEnsembleClassifier}, Other,
      own(rules::classify)},
    {{op::LinearRegressor, op::SVMRegressor, op::TreeEnsemble, op::TreeEnsembleRegressor}, Other,
      own(rules::regress)},
  };
  // clang-format on
  return kRows;
}

}  // namespace grapnel::onnx
