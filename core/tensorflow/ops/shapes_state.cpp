// Inputs, decoders, state and control flow: their shape rules, and then their rows.
#include <algorithm>
#include <bit>
#include <iterator>
#include <sstream>

#include "core/graph/order.h"
#include "core/tensorflow/ops/table.h"
#include "names/tensorflow.h"

namespace grapnel {
namespace shapes {
namespace {

// The shape of one thing that a handle holds.
Shape contentOf(const Inference& inference, int index = 0) {
  const auto& contents = inference.input(0).contents;
  return index < std::ssize(contents) ? contents[index].shape : Shape();
}

Shape arrayElement(const Inference& inference) {
  return unify(inference.node().attributeOr(attr::element_shape, Shape()), contentOf(inference));
}

// A checkpoint's slice is written "8 4 0,2:-": the whole shape, then a start and length for each.
Shape shapeOfSlice(const std::string& text) {
  std::istringstream words(text);
  Dims dims{std::istream_iterator<Dim>(words), std::istream_iterator<Dim>()};
  std::istringstream extents(text.substr(text.rfind(' ') + 1));
  dims.resize(std::ranges::count(text, ':') + 1, kUnknown);
  std::string extent;
  for (std::size_t i = 0; i < dims.size() && std::getline(extents, extent, ':'); ++i)
    if (extent != "-") std::istringstream(extent.substr(extent.find(',') + 1)) >> dims[i];
  return dims;
}

Dim positiveOrUnknown(Dim value) { return value > 0 ? value : kUnknown; }

void setSparse(Inference& inference, Dim rank) {
  inference.set(0, {kUnknown, rank});
  inference.set(1, {kUnknown});
  inference.set(2, {rank});
}

void declaredShape(Inference& inference) {
  const auto shape = inference.node().attributeOr(attr::shape, Shape());
  // The first Variable op could not tell a scalar from an unknown shape.
  if (!inference.node().is(op::Variable) || shape.rank() != 0) inference.set(shape);
  inference.output().stored = inference.node().stored;
}

void placeholderWithDefault(Inference& inference) {
  inference.set(inference.node().attributeOr(attr::shape, Shape()));
}

void variableHandle(Inference& inference) {
  scalars(inference);
  inference.output().contents = {{.dtype = inference.node().dtype(attr::dtype),
                                  .shape = inference.node().attributeOr(attr::shape, Shape())}};
  inference.output().stored = inference.node().stored;
}

void readVariable(Inference& inference) {
  // An exported function's callers are not known, but it stores the shapes of its variables.
  const auto stored = inference.node().attributeOr(attr::_output_shapes, std::vector<Shape>());
  inference.set(inference.input(0).contents.empty() && !stored.empty() ? stored.front()
                                                                       : contentOf(inference));
  inference.output().stored = inference.input(0).stored;
}

void gatherFromVariable(Inference& inference) {
  const Dim batchDims = inference.node().integer(attr::batch_dims);
  inference.set(gathered(contentOf(inference), inference.shape(1), batchDims, batchDims));
}

void assign(Inference& inference) {
  inference.set(inference.node().flag(attr::validate_shape)
                    ? unify(inference.shape(0), inference.shape(1))
                    : inference.shape(1));
}

void parallelIdentity(Inference& inference) {
  for (int i = 0; i < inference.outputCount(); ++i) inference.forward(i, i);
}

void switchBranches(Inference& inference) {
  for (int i = 0; i < inference.outputCount(); ++i) inference.forward(0, i);
}

void merge(Inference& inference) {
  std::optional<TensorType> merged;
  for (int i = 0; i < inference.inputCount(); ++i) {
    // On the first way round a loop, nothing has come back yet.
    if (closesLoop(inference.producer(i)) && inference.producer(i).outputs.empty()) continue;
    merged = merged ? either(*merged, inference.input(i)) : inference.input(i);
  }
  const DType declared = inference.output().dtype;
  if (merged) inference.output() = *merged;
  if (declared != DType::Unknown) inference.output().dtype = declared;
  inference.set(1, Shape::scalar());
}

void queue(Inference& inference) {
  scalars(inference);
  for (const Shape& shape : inference.node().attribute<std::vector<Shape>>(attr::shapes))
    inference.output().contents.push_back({.shape = shape});
}

void dequeue(Inference& inference) {
  for (int i = 0; i < inference.outputCount(); ++i) inference.set(i, contentOf(inference, i));
}

void dequeueMany(Inference& inference) {
  const Dim count = inference.node().is(op::QueueDequeueUpToV2) ? kUnknown : inference.scalar(1);
  for (int i = 0; i < inference.outputCount(); ++i)
    inference.set(i, joined({count}, contentOf(inference, i)));
}

void tensorArray(Inference& inference) {
  inference.set({2});
  inference.set(1, Shape::scalar());
  inference.output().contents = {
      {.dtype = inference.node().dtype(attr::dtype),
       .shape = inference.node().attributeOr(attr::element_shape, Shape())}};
}

void tensorArrayRead(Inference& inference) { inference.set(arrayElement(inference)); }

void tensorArrayGather(Inference& inference) {
  inference.set(joined({inference.shape(1)[0]}, arrayElement(inference)));
}

void tensorArrayConcat(Inference& inference) { inference.set(1, {kUnknown}); }

void restore(Inference& inference) {
  const Constant* slices = inference.producer(2).constant();
  for (int i = 0; slices && i < std::min<Dim>(inference.outputCount(), std::ssize(slices->strings));
       ++i)
    if (!slices->strings[i].empty()) inference.set(i, shapeOfSlice(slices->strings[i]));
}

void decodeImage(Inference& inference) {
  inference.set(
      inference.node().is(op::DecodeGif)
          ? Shape{kUnknown, kUnknown, kUnknown, 3}
          : Shape{kUnknown, kUnknown, positiveOrUnknown(inference.node().integer(attr::channels))});
}

void decodeRaw(Inference& inference) { inference.set(joined(inference.shape(0), {kUnknown})); }

void decodeWav(Inference& inference) {
  inference.set({inference.node().integer(attr::desired_samples),
                 inference.node().integer(attr::desired_channels)});
  inference.set(1, Shape::scalar());
}

void spectrogram(Inference& inference) {
  const Dim window = inference.node().integer(attr::window_size);
  if (window <= 0 || window > std::numeric_limits<std::int32_t>::max()) return;
  const Dim slack = subtract(inference.shape(0)[0], window);
  const Dim frames = isKnown(slack) && slack < 0
                         ? 0
                         : add(floorDivide(slack, inference.node().integer(attr::stride)), 1);
  inference.set({inference.shape(0)[1], frames,
                 static_cast<Dim>(std::bit_ceil<std::uint64_t>(window) / 2 + 1)});
}

void cepstrum(Inference& inference) {
  inference.set({inference.shape(0)[0], inference.shape(0)[1],
                 inference.node().integer(attr::dct_coefficient_count)});
}

void parseExample(Inference& inference) {
  const Node& node = inference.node();
  const Shape batch = node.is(op::ParseExample) ? Shape{inference.shape(0)[0]} : inference.shape(0);
  const Dim sparseRank = joined(batch, {1}).rank();
  const auto& denseShapes = node.attribute<std::vector<Shape>>(attr::dense_shapes);
  const auto& arguments = node.op->signature.outputs;
  std::size_t dense = 0;
  int port = 0;
  for (const int argument : node.argumentIndices(arguments)) {
    const std::string& name = arguments[argument].name;
    Shape shape{kUnknown};
    if (name == "sparse_indices") shape = {kUnknown, sparseRank};
    if (name == "sparse_shapes") shape = {sparseRank};
    if (name == "dense_values")
      shape = dense < denseShapes.size() ? joined(batch, denseShapes[dense++]) : Shape();
    inference.set(port++, shape);
  }
}

void splitStrings(Inference& inference) { setSparse(inference, 2); }

void setOperation(Inference& inference) {
  setSparse(inference, unify(inference.shape(0), inference.shape(1)).rank());
}

void sparseReorder(Inference& inference) {
  inference.set(0, unify(Shape::ofRank(2), inference.shape(0)));
  inference.set(1, unify(Shape::ofRank(1), inference.shape(1)));
}

void sparseReshape(Inference& inference) {
  inference.set(0, {inference.shape(0)[0], inference.shape(2)[0]});
  inference.set(1, {inference.shape(2)[0]});
  const auto dims = inference.values(2);
  if (dims) inference.output(1).values = reshaped(inference.shapeFromValues(1), *dims).dims();
}

void unique(Inference& inference) {
  inference.setAll({kUnknown});
  inference.set(1, {inference.shape(0)[0]});
}

void suppressBoxes(Inference& inference) {
  inference.setAll({inference.node().attributeOr(attr::pad_to_max_output_size, false)
                        ? inference.scalar(2)
                        : kUnknown});
  if (inference.outputCount() > 1) inference.set(inference.outputCount() - 1, Shape::scalar());
}

}  // namespace
}  // namespace shapes

std::span<const OpRow> rows::stateRows() {
  // clang-format off
  static constexpr OpRow kRows[] = {
    {{op::Placeholder, op::PlaceholderV2}, Input, own(declaredShape)},
    {{op::PlaceholderWithDefault}, Input, own(placeholderWithDefault)},
    {{op::Variable, op::VariableV2, op::TemporaryVariable}, Weight, own(declaredShape)},
    {{op::VarHandleOp}, Weight, own(variableHandle)},
    {{op::ReadVariableOp}, Weight, own(readVariable)},
    {{op::IdentityN}, Reshaping, own(parallelIdentity), anyLayout(FourAndFive, {Data}, {Data},
      Form::Parallel)},
    {{op::ResourceGather}, Reshaping, own(gatherFromVariable)},
    {{op::Switch, op::_SwitchN}, Control, own(switchBranches), anyLayout(FourAndFive, {Data}, {Data,
      Data})},
    {{op::RefSwitch}, Control, own(switchBranches)},
    {{op::Merge}, Control, own(merge), anyLayout(FourAndFive, {Data}, {Data}, Form::Merge)},
    {{op::RefMerge}, Control, own(merge)},
    {{op::Assign}, Training, own(assign)},
    {{op::FIFOQueueV2, op::PaddingFIFOQueueV2, op::RandomShuffleQueueV2}, Other, own(queue)},
    {{op::QueueDequeueV2}, Input, own(dequeue)},
    {{op::QueueDequeueManyV2, op::QueueDequeueUpToV2}, Input, own(dequeueMany)},
    {{op::TensorArrayV3}, Other, own(tensorArray)},
    {{op::TensorArrayReadV3}, Other, own(tensorArrayRead)},
    {{op::TensorArrayGatherV3}, Other, own(tensorArrayGather)},
    {{op::TensorArrayConcatV3}, Other, own(tensorArrayConcat)},
    {{op::RestoreV2}, Other, own(restore)},
    {{op::DecodeBmp, op::DecodeGif, op::DecodeJpeg, op::DecodePng}, Other, own(decodeImage)},
    {{op::DecodeRaw}, Other, own(decodeRaw)},
    {{op::DecodeWav}, Other, own(decodeWav)},
    {{op::AudioSpectrogram}, Other, own(spectrogram)},
    {{op::Mfcc}, Other, own(cepstrum)},
    {{op::ParseExample, op::ParseExampleV2}, Other, own(parseExample)},
    {{op::StringSplit, op::StringSplitV2}, Other, own(splitStrings)},
    {{op::DenseToDenseSetOperation}, Other, own(setOperation)},
    {{op::SparseReorder}, Other, own(sparseReorder)},
    {{op::SparseReshape}, Other, own(sparseReshape)},
    {{op::Unique, op::UniqueWithCounts}, Other, own(unique)},
    {{op::NonMaxSuppression, op::NonMaxSuppressionV2, op::NonMaxSuppressionV3,
      op::NonMaxSuppressionV4, op::NonMaxSuppressionV5}, Other, own(suppressBoxes)},
  };
  // clang-format on
  return kRows;
}

}  // namespace grapnel
