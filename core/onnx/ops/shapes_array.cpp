#include <algorithm>

#include "core/graph/op_reader.h"
#include "core/onnx/ops/shape_rules.h"

namespace grapnel::onnx::rules {

namespace {

void reshapeTo(Inference& inference, Shape shape) {
  inference.set(std::move(shape));
  inference.setValues(inference.input(0).values);
}

void repeatValue(Inference& inference, Dim value) {
  const Dim count = inference.output().shape.elements();
  if (count >= 0 && count <= kMaxTrackedValues) inference.setValues(Dims(count, value));
}

Shape spelled(const Inference& inference, std::string_view parameter) {
  const std::optional<Dims> dims = integersOf(inference.graph(), inference.node(), parameter);
  return dims ? Shape(*dims) : Shape();
}

}  // namespace

void input(Inference& inference) {
  inference.output().dtype = inference.node().attribute<DType>("type");
  inference.set(inference.node().attribute<Shape>("shape"));
}

void result(Inference& inference) {
  const Label* label = inference.node().label(0);
  inference.output().dtype =
      inference.input(0).dtype == DType::Unknown && label ? label->stored.dtype : DType::Unknown;
  unchanged(inference);
  if (label && !inference.shape(0).hasRank()) inference.output().presumeShape(label->stored.shape);
}

void storedConstant(Inference& inference) {
  constant(inference);
  const ConstantPtr& value = inference.output().stored = inference.node().value();
  if (value && value->dtype == DType::Bool && value->shape.elements() == 1)
    inference.setValues(Dims{value->dense().toDoubles()[0] != 0 ? 1 : 0});
}

void overridable(Inference& inference) {
  Node fixed = inference.node();
  fixed.op = &initializerOp();
  const TensorType usual = inferOutputs(inference.graph(), fixed).at(0);
  inference.output().dtype = usual.dtype;
  // Engines hold what replaces it to the shape of the input.
  if (const Label* label = fixed.label(0)) inference.set(label->stored.shape);
  inference.output().presume(usual);
}

void everyOutputLike(Inference& inference) { inference.setAll(inference.shape(0)); }

void shapeOf(Inference& inference) {
  const Node& node = inference.node();
  const Shape dims = part(inference.shape(0), node.integer("start"),
                          node.findAttribute("end") ? node.integer("end") : kMaxRank);
  inference.set({dims.rank()});
  if (dims.hasRank()) inference.setValues(dims.dims());
}

void filled(Inference& inference) {
  const auto& value = inference.node().attribute<ConstantPtr>("value");
  inference.output().dtype = value ? value->dtype : DType::Float32;
  inference.set(spelled(inference, "input"));
  if (value && (value->dtype == DType::Int64 || value->dtype == DType::Int32) &&
      value->shape.elements() == 1)
    if (const Dim number = *value->dense().cast(DType::Int64).data<Dim>(); isKnown(number))
      repeatValue(inference, number);
}

void reshape(Inference& inference) {
  std::optional<Dims> dims = integersOf(inference.graph(), inference.node(), "shape");
  if (!dims) return;
  const Shape& input = inference.shape(0);
  const bool fillsUp = std::ranges::count(*dims, -1) > 0;
  Dims proven = *dims;
  for (int axis = 0; axis < std::ssize(proven) && inference.node().integer("allowzero") == 0;
       ++axis) {
    Dim& size = (*dims)[axis];
    if (size == 0) size = input[axis];
    // An open size that turns out to be 0 copies the input's, and the −1 then makes up for it.
    proven[axis] = fillsUp && !isKnown(size) && input[axis] > 0 ? kUnknown : size;
  }
  // Beside a 0, any size would do for the −1, and engines refuse that.
  const bool isAmbiguous = std::ranges::count(proven, 0) > 0;
  reshapeTo(inference, isAmbiguous ? Shape(proven) : reshaped(input, proven));
  if (proven != *dims) inference.output().presumeShape(reshaped(input, *dims));
}

void flatten(Inference& inference) {
  const Dim axis = inference.node().integer("axis");
  reshapeTo(inference, {axis == 0 ? 1 : part(inference.shape(0), 0, axis).elements(),
                        part(inference.shape(0), axis).elements()});
}

void squeeze(Inference& inference) {
  reshapeTo(
      inference,
      reduced(inference.shape(0),
              inference.node().reader().axes(inference.graph(), inference.node()).values, false));
}

void unsqueeze(Inference& inference) {
  const Shape& input = inference.shape(0);
  const std::optional<Dims> named = integersOf(inference.graph(), inference.node(), "axes");
  if (!named || !input.hasRank()) return;
  const int rank = input.rank() + static_cast<int>(named->size());
  std::optional<Dims> axes = axesOf(inference.graph(), inference.node(), rank);
  if (axes) std::ranges::sort(*axes);
  if (!axes || std::ranges::adjacent_find(*axes) != axes->end())
    return inference.set(Shape::ofRank(rank));
  Dims dims = input.dims();
  for (const Dim axis : *axes) dims.insert(dims.begin() + axis, 1);
  reshapeTo(inference, dims);
}

void transpose(Inference& inference) {
  const Dims* permutation =
      inference.node().reader().permutation(inference.graph(), inference.node());
  if (!permutation) return;
  Dims dims = *permutation;
  for (Dim& dim : dims) dim = inference.shape(0)[dim];
  inference.set(dims);
}

void expand(Inference& inference) {
  inference.set(broadcast(inference.shape(0), spelled(inference, "shape")));
  if (const auto& values = inference.input(0).values; values && values->size() == 1)
    return repeatValue(inference, values->front());
  inference.setValues(inference.input(0).values);
}

void tile(Inference& inference) {
  std::optional<Dims> dims = integersOf(inference.graph(), inference.node(), "repeats");
  if (!dims) return inference.set(Shape::ofRank(inference.shape(0).rank()));
  for (Dim i = 0; i < std::ssize(*dims); ++i)
    (*dims)[i] = multiply((*dims)[i], inference.shape(0)[i]);
  inference.set(*dims);
}

void concat(Inference& inference) {
  concatenate(inference, 0, inference.inputCount(), inference.node().integer("axis"));
}

void split(Inference& inference) {
  const Dims sizes = partsOfSplit(inference.graph(), inference.node());
  for (int i = 0; i < std::ssize(sizes); ++i)
    inference.set(i, inference.shape(0).with(inference.node().integer("axis"), sizes[i]));
}

void slice(Inference& inference) {
  const auto ranges = sliceRanges(inference.graph(), inference.node());
  if (!ranges) return inference.set(Shape::ofRank(inference.shape(0).rank()));
  Dims dims(ranges->size());
  std::ranges::transform(*ranges, dims.begin(), &SliceRange::count);
  inference.set(dims);
  if (ranges->size() == 1) takeValues(inference, ranges->front());
}

void pad(Inference& inference) {
  const std::optional<Margins> margins = marginsOfPad(inference.graph(), inference.node());
  if (!margins) return inference.set(Shape::ofRank(inference.shape(0).rank()));
  Dims dims = inference.shape(0).dims();
  for (std::size_t i = 0; i < dims.size(); ++i)
    dims[i] = add(dims[i], add(margins->before[i], margins->after[i]));
  inference.set(dims);
}

void gather(Inference& inference) {
  inference.set(
      gathered(inference.shape(0), inference.shape(1), inference.node().integer("axis"), 0));
  const auto& values = inference.input(0).values;
  std::optional<Dims> taken = inference.input(1).values;
  if (!values || !taken || inference.shape(0).rank() != 1) return;
  for (Dim& index : *taken)
    index = valueAt(*values, isKnown(index) && index < 0 ? index + std::ssize(*values) : index);
  inference.setValues(std::move(taken));
}

void gatherNd(Inference& inference) {
  const Dim depth = add(inference.shape(1)[-1], inference.node().integer("batch_dims"));
  if (depth >= 0)
    inference.set(joined(part(inference.shape(1), 0, -1), part(inference.shape(0), depth)));
}

void oneHot(Inference& inference) {
  const Shape& indices = inference.shape(0);
  const std::optional<Dims> depth = integersOf(inference.graph(), inference.node(), "depth");
  if (const auto axis = joined(indices, {1}).resolveAxis(inference.node().integer("axis")))
    inference.set(joined(
        joined(part(indices, 0, *axis), {depth && depth->size() == 1 ? depth->front() : kUnknown}),
        part(indices, *axis)));
}

void nonZero(Inference& inference) {
  inference.set({inference.shape(0).rank() > 0 ? inference.shape(0).rank() : kUnknown, kUnknown});
}

void selection(Inference& inference) {
  const Node& node = inference.node();
  inference.setAll({kUnknown});
  if (node.findAttribute("axis"))
    inference.set(inference.shape(0).with(node.integer("axis"), kUnknown));
}

void drawn(Inference& inference) { inference.set(inference.node().integers("shape")); }

void sequence(Inference& inference) {
  inference.output().dtype = DType::Variant;
  for (int i = 0; i < inference.inputCount(); ++i)
    inference.output().contents.push_back(
        {.dtype = inference.input(i).dtype, .shape = inference.shape(i)});
}

void concatSequence(Inference& inference) {
  const Node& node = inference.node();
  const Dim axis = node.integer("axis");
  Shape shape;
  Dim length = 0;
  for (const TensorType& item : inference.input(0).contents) {
    inference.output().dtype = item.dtype;
    const auto place = joined(item.shape, {1}).resolveAxis(axis);
    const Shape own =
        node.integer("new_axis") == 0
            ? item.shape
            : (place ? joined(joined(part(item.shape, 0, *place), {1}), part(item.shape, *place))
                     : Shape());
    shape = unify(shape, own.with(axis, kUnknown));
    length = add(length, own[axis]);
  }
  inference.set(shape.with(axis, length));
}

}  // namespace grapnel::onnx::rules
