// The ops that only ONNX has: their shape rules and kernels, and then their rows.
#include "core/onnx/ops/parameters.h"
#include "core/onnx/ops/table.h"
#include "kernels/cpu/strided_copy.h"
#include "kernels/error.h"
#include "kernels/view.h"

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

void dynamicQuantize(Inference& inference) {
  scalars(inference);
  inference.set(inference.shape(0));
}

void recurrent(Inference& inference) {
  const Node& node = inference.node();
  const Shape& x = inference.shape(0);
  const Dim directions = node.text(attr::direction) == "bidirectional" ? 2 : 1;
  const Dim hidden = node.integerOr(attr::hidden_size, inference.shape(2)[2]);
  const bool batchFirst = node.integerOr(attr::layout, 0) != 0;
  inference.setAll(batchFirst ? Shape{x[0], directions, hidden} : Shape{directions, x[1], hidden});
  inference.set(batchFirst ? Shape{x[0], x[1], directions, hidden}
                           : Shape{x[0], directions, x[1], hidden});
}

void attention(Inference& inference) {
  const Node& node = inference.node();
  const Shape& queries = inference.shape(0);
  const Dim width = inference.shape(2)[-1];
  inference.setAll(Shape::ofRank(4));
  inference.set(queries.with(
      -1, queries.rank() == 4 ? width
                              : multiply(floorDivide(width, node.integerOr(attr::kv_num_heads, 0)),
                                         node.integerOr(attr::q_num_heads, 0))));
}

void spectrogram(Inference& inference) {
  const Shape& signal = inference.shape(0);
  const Dim length = Reading{inference.graph(), inference.node()}.has(3) ? inference.scalar(3)
                                                                         : inference.shape(2)[0];
  inference.set(
      {signal[0], add(floorDivide(subtract(signal[1], length), inference.scalar(1)), 1),
       inference.node().integer(attr::onesided) != 0 ? add(floorDivide(length, 2), 1) : length, 2});
}

void gridSample(Inference& inference) {
  inference.set(
      joined({inference.shape(0)[0], inference.shape(0)[1]}, part(inference.shape(1), 1, -1)));
}

void roiAlign(Inference& inference) {
  const Node& node = inference.node();
  inference.set({inference.shape(1)[0], inference.shape(0)[1], node.integer(attr::output_height),
                 node.integer(attr::output_width)});
}

void suppressBoxes(Inference& inference) { inference.set({kUnknown, 3}); }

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

void selection(Inference& inference) {
  const Node& node = inference.node();
  inference.setAll({kUnknown});
  if (node.findAttribute(attr::axis))
    inference.set(inference.shape(0).with(node.integer(attr::axis), kUnknown));
}

void drawn(Inference& inference) { inference.set(inference.node().integers(attr::shape)); }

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

Tensors gatherElements(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  const Dims& dims = call.inputs[1].dims();
  const int along = checkedAxis(call.node.integer(attr::axis), x.rank());
  if (std::ssize(dims) != x.rank()) fail("its indices have another rank than its data");
  const Dims steps = cpu::stridesOf(dims);
  Dims coordinates;
  for (Dim i = 0; const Dim index : call.integers(1)) {
    for (int axis = 0; axis < x.rank(); ++axis)
      coordinates.push_back(axis == along ? index : i / steps[axis] % dims[axis]);
    ++i;
  }
  const Dims places = flatPlaces(coordinates, x.dims(), x.rank(), Negatives::CountFromEnd);
  return {take(x.reshaped({x.size()}), 0, places).reshaped(dims)};
}

Tensors scatterNd(const Invocation& call) {
  if (call.node.attributeOr<std::string>(attr::reduction, "none") != "none")
    fail("its kernel takes no reduction");
  const auto [matrix, rows] = rowsNamed(call.inputs[0], call.inputs[1], Negatives::CountFromEnd);
  const Tensor result = View(matrix).copy();
  putRows(result, rows, call.inputs[2].reshaped({std::ssize(rows), matrix.dims()[1]}));
  return {result.reshaped(call.inputs[0].dims())};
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
    {{op::GRU, op::LSTM, op::RNN}, MatrixProduct, own(rules::recurrent)},
    {{op::Attention}, MatrixProduct, own(rules::attention)},
    {{op::LRN}, Normalization, own(like<0>), kChannelsFirst},
    {{op::LpNormalization}, Normalization, own(like<0>), kEach},
    {{op::MeanVarianceNormalization, op::Normalizer, op::Scaler}, Normalization, own(like<0>)},
    {{op::RoiAlign}, Category::Pooling, own(rules::roiAlign)},
    {{op::Shrink, op::ThresholdedRelu}, Activation, own(like<0>), kEach},
    {{op::Acosh, op::Asinh, op::Atanh, op::BitwiseNot, op::IsInf}, Arithmetic, own(like<0>), kEach},
    {{op::BitShift, op::BitwiseAnd, op::BitwiseOr, op::BitwiseXor}, Arithmetic,
      own(shapes::broadcasting), kBroadcast},
    {{op::DynamicQuantizeLinear}, Arithmetic, own(rules::dynamicQuantize)},
    {{op::Binarizer, op::Imputer, op::RotaryEmbedding}, Arithmetic, own(like<0>)},
    {{op::GatherElements}, Reshaping, own(like<1>, rules::gatherElements)},
    {{op::ScatterND}, Reshaping, own(like<0>, rules::scatterNd)},
    {{op::ReverseSequence, op::Scatter, op::ScatterElements, op::TensorScatter}, Reshaping,
      own(like<0>)},
    {{op::OneHotEncoder}, Reshaping, own(rules::encodeCategories)},
    {{op::Compress, op::Unique}, Reshaping, own(rules::selection)},
    {{op::GridSample}, Reshaping, own(rules::gridSample), kChannelsFirst},
    {{op::SequenceConstruct}, Reshaping, own(rules::sequence, rules::makeSequence)},
    {{op::ConcatFromSequence}, Reshaping, own(rules::concatSequence, rules::joinSequence)},
    {{op::If, op::Loop, op::Scan, op::SequenceMap}, Control},
    {{op::Adagrad, op::Adam, op::Gradient, op::Momentum, op::NegativeLogLikelihoodLoss,
      op::SoftmaxCrossEntropyLoss}, Training},
    {{op::Bernoulli, op::CategoryMapper, op::EyeLike, op::LabelEncoder, op::RandomNormalLike,
      op::RandomUniformLike}, Other, own(like<0>)},
    {{op::RandomNormal, op::RandomUniform}, Other, own(rules::drawn)},
    {{op::STFT}, Other, own(rules::spectrogram)},
    {{op::NonMaxSuppression}, Other, own(rules::suppressBoxes)},
    {{op::LinearClassifier, op::SVMClassifier, op::TreeEnsembleClassifier}, Other,
      own(rules::classify)},
    {{op::LinearRegressor, op::SVMRegressor, op::TreeEnsemble, op::TreeEnsembleRegressor}, Other,
      own(rules::regress)},
  };
  // clang-format on
  return kRows;
}

}  // namespace grapnel::onnx
