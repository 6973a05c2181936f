#include "core/tensorflow/ops/shape_rules.h"

namespace grapnel::shapes {
namespace {

Dim itemOr(const Dims& list, int index, Dim absent) {
  return index < std::ssize(list) ? list[index] : absent;
}

// A window that slides over the spatial dimensions. Its lists have one item for each dimension.
struct Window {
  int rank;
  Layout layout;
  Dims sizes;
  Dims strides;
  Dims dilations;

  int channels() const { return channelAxis(layout, rank); }

  Shape slideOver(const Shape& input, const Node& node) const {
    Dims dims(rank);
    for (int axis = 0; axis < rank; ++axis) {
      const Dim stride = itemOr(strides, axis, kUnknown);
      if (axis == 0) {
        dims[axis] = input[axis];
      } else if (node.text("padding") == "SAME") {
        dims[axis] = ceilDivide(input[axis], stride);
      } else {
        const Dims& pads = node.integers("explicit_paddings");
        const Dim padding = add(itemOr(pads, 2 * axis, 0), itemOr(pads, 2 * axis + 1, 0));
        const Dim reach =
            multiply(subtract(itemOr(sizes, axis, kUnknown), 1), itemOr(dilations, axis, 1));
        dims[axis] = ceilDivide(subtract(add(input[axis], padding), reach), stride);
      }
    }
    return dims;
  }
};

Window windowOf(const Node& node) {
  return {node.op->name.find("3D") == std::string::npos ? 4 : 5, node.dataFormat(),
          node.integers("ksize"), node.integers("strides"), node.integers("dilations")};
}

Dim channelsOf(const Inference& inference, int input) {
  return inference.shape(input)[inference.node().dataFormat() == Layout::ChannelsFirst ? 1 : -1];
}

// A batch norm's vectors are as long as any of its vector inputs, or as its data's channels.
Shape channelVector(const Inference& inference, int firstVector, int vectors) {
  Shape vector{channelsOf(inference, 0)};
  for (int i = firstVector; i < firstVector + vectors; ++i)
    vector = unify(vector, inference.shape(i));
  return vector;
}

Shape withChannels(const Inference& inference, const Shape& data, Dim channels) {
  const Shape ranked =
      data.hasRank() ? data : Shape::ofRank(std::ssize(inference.node().text("data_format")));
  return ranked.with(channelAxis(inference.node().dataFormat(), ranked.rank()), channels);
}

void moveBlocks(Inference& inference, Dim (*onSpace)(Dim, Dim), Dim (*onDepth)(Dim, Dim)) {
  const Dim block = inference.node().integer("block_size");
  const int channels = channelAxis(inference.node().dataFormat(), 4);
  Dims dims{inference.shape(0)[0]};
  for (int axis = 1; axis < 4; ++axis)
    dims.push_back(axis == channels ? onDepth(inference.shape(0)[axis], multiply(block, block))
                                    : onSpace(inference.shape(0)[axis], block));
  inference.set(dims);
}

}  // namespace

void convolution(Inference& inference) {
  Window window = windowOf(inference.node());
  const Shape& filter = inference.shape(1);
  window.sizes = {1};
  for (int axis = 0; axis < window.rank - 2; ++axis) window.sizes.push_back(filter[axis]);
  window.sizes.insert(window.sizes.begin() + window.channels(), 1);
  const bool depthwise = inference.node().op->name.find("Depthwise") != std::string::npos;
  inference.set(
      window.slideOver(inference.shape(0), inference.node())
          .with(window.channels(), depthwise ? multiply(filter[2], filter[3]) : filter[-1]));
}

void convolutionInputGradient(Inference& inference) {
  const Window window = windowOf(inference.node());
  Dims dims = inference.values(0).value_or(Dims(window.rank, kUnknown));
  // The sizes may be those of the height and width alone.
  if (dims.size() == 2 && window.rank == 4) {
    dims.insert(dims.begin(), kUnknown);
    dims.insert(dims.begin() + window.channels(), inference.shape(1)[2]);
  }
  inference.set(unify(dims, Shape::ofRank(window.rank).with(0, inference.shape(2)[0])));
}

void pool(Inference& inference) {
  Window window = windowOf(inference.node());
  if (inference.node().is("MaxPoolV2")) {
    window.sizes = inference.values(1).value_or(Dims());
    window.strides = inference.values(2).value_or(Dims());
  }
  const Shape pooled = window.slideOver(inference.shape(0), inference.node());
  inference.set(pooled);
  if (inference.node().is("MaxPoolWithArgmax")) inference.set(1, pooled);
}

void batchNorm(Inference& inference) {
  // In training, the mean and the variance may be empty.
  const Shape vector = channelVector(inference, 1, inference.node().flag("is_training") ? 2 : 4);
  inference.set(withChannels(inference, inference.shape(0), vector[0]));
  for (int i = 1; i <= 4; ++i) inference.set(i, vector);
}

void batchNormGradient(Inference& inference) {
  const Shape vector = channelVector(inference, 2, 1);
  const Shape data =
      withChannels(inference, unify(inference.shape(0), inference.shape(1)), vector[0]);
  inference.set(data);
  for (int i = 1; i <= 4; ++i) inference.set(i, i <= 2 ? vector : Shape{0});
  if (inference.node().integer("num_side_inputs") > 0) inference.set(5, data);
}

void biasGradient(Inference& inference) { inference.set({channelsOf(inference, 0)}); }

void crossEntropy(Inference& inference) {
  const Shape labels =
      inference.shape(1).rank() == 2 ? inference.shape(1) : Shape{inference.shape(1)[0], kUnknown};
  const Shape logits = unify(unify(Shape::ofRank(2), inference.shape(0)), labels);
  inference.set({logits[0]});
  inference.set(1, logits);
}

void inTopK(Inference& inference) {
  inference.set(unify({inference.shape(0)[0]}, inference.shape(1)));
}

void resize(Inference& inference) {
  const Shape size = inference.shapeFromValues(1);
  inference.set({inference.shape(0)[0], size[0], size[1], inference.shape(0)[3]});
}

void cropAndResize(Inference& inference) {
  const Shape size = inference.shapeFromValues(3);
  inference.set({unify({inference.shape(1)[0]}, inference.shape(2))[0], size[0], size[1],
                 inference.shape(0)[3]});
}

void imagePatches(Inference& inference) {
  const Node& node = inference.node();
  const Window window{4, Layout::ChannelsLast, node.integers("ksizes"), node.integers("strides"),
                      node.integers("rates")};
  inference.set(window.slideOver(inference.shape(0), node)
                    .with(3, multiply(inference.shape(0)[3], product(window.sizes))));
}

void depthToSpace(Inference& inference) { moveBlocks(inference, multiply, floorDivide); }

void spaceToDepth(Inference& inference) { moveBlocks(inference, floorDivide, multiply); }

void spaceToBatch(Inference& inference) {
  const auto blocks = inference.values(1);
  if (!blocks) return inference.set(Shape::ofRank(inference.shape(0).rank()));
  const Dims pads = inference.values(2).value_or(Dims());
  Shape shape = inference.shape(0).with(0, multiply(inference.shape(0)[0], product(*blocks)));
  for (int i = 0; i < std::ssize(*blocks); ++i) {
    const Dim padding = add(itemOr(pads, 2 * i, kUnknown), itemOr(pads, 2 * i + 1, kUnknown));
    shape = shape.with(i + 1, floorDivide(add(shape[i + 1], padding), (*blocks)[i]));
  }
  inference.set(shape);
}

void batchToSpace(Inference& inference) {
  const auto blocks = inference.values(1);
  if (!blocks) return inference.set(Shape::ofRank(inference.shape(0).rank()));
  const Dims crops = inference.values(2).value_or(Dims());
  Shape shape = inference.shape(0).with(0, floorDivide(inference.shape(0)[0], product(*blocks)));
  for (int i = 0; i < std::ssize(*blocks); ++i) {
    const Dim cropped = add(itemOr(crops, 2 * i, kUnknown), itemOr(crops, 2 * i + 1, kUnknown));
    shape = shape.with(i + 1, subtract(multiply(shape[i + 1], (*blocks)[i]), cropped));
  }
  inference.set(shape);
}

}  // namespace grapnel::shapes
