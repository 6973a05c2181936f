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

Dim channelsOf(const Inference& at, int input) {
  return at.shape(input)[at.node().dataFormat() == Layout::ChannelsFirst ? 1 : -1];
}

// A batch norm's vectors are as long as any of its vector inputs, or as its data's channels.
Shape channelVector(const Inference& at, int firstVector, int vectors) {
  Shape vector{channelsOf(at, 0)};
  for (int i = firstVector; i < firstVector + vectors; ++i) vector = unify(vector, at.shape(i));
  return vector;
}

Shape withChannels(const Inference& at, const Shape& data, Dim channels) {
  const Shape ranked =
      data.hasRank() ? data : Shape::ofRank(std::ssize(at.node().text("data_format")));
  return ranked.with(channelAxis(at.node().dataFormat(), ranked.rank()), channels);
}

void moveBlocks(Inference& at, Dim (*onSpace)(Dim, Dim), Dim (*onDepth)(Dim, Dim)) {
  const Dim block = at.node().integer("block_size");
  const int channels = channelAxis(at.node().dataFormat(), 4);
  Dims dims{at.shape(0)[0]};
  for (int axis = 1; axis < 4; ++axis)
    dims.push_back(axis == channels ? onDepth(at.shape(0)[axis], multiply(block, block))
                                    : onSpace(at.shape(0)[axis], block));
  at.set(dims);
}

}  // namespace

void convolution(Inference& at) {
  Window window = windowOf(at.node());
  const Shape& filter = at.shape(1);
  window.sizes = {1};
  for (int axis = 0; axis < window.rank - 2; ++axis) window.sizes.push_back(filter[axis]);
  window.sizes.insert(window.sizes.begin() + window.channels(), 1);
  const bool depthwise = at.node().op->name.find("Depthwise") != std::string::npos;
  at.set(window.slideOver(at.shape(0), at.node())
             .with(window.channels(), depthwise ? multiply(filter[2], filter[3]) : filter[-1]));
}

void convolutionInputGradient(Inference& at) {
  const Window window = windowOf(at.node());
  Dims dims = at.values(0).value_or(Dims(window.rank, kUnknown));
  // The sizes may be those of the height and width alone.
  if (dims.size() == 2 && window.rank == 4) {
    dims.insert(dims.begin(), kUnknown);
    dims.insert(dims.begin() + window.channels(), at.shape(1)[2]);
  }
  at.set(unify(dims, Shape::ofRank(window.rank).with(0, at.shape(2)[0])));
}

void pool(Inference& at) {
  Window window = windowOf(at.node());
  if (at.node().is("MaxPoolV2")) {
    window.sizes = at.values(1).value_or(Dims());
    window.strides = at.values(2).value_or(Dims());
  }
  const Shape pooled = window.slideOver(at.shape(0), at.node());
  at.set(pooled);
  if (at.node().is("MaxPoolWithArgmax")) at.set(1, pooled);
}

void batchNorm(Inference& at) {
  // In training, the mean and the variance may be empty.
  const Shape vector = channelVector(at, 1, at.node().flag("is_training") ? 2 : 4);
  at.set(withChannels(at, at.shape(0), vector[0]));
  for (int i = 1; i <= 4; ++i) at.set(i, vector);
}

void batchNormGradient(Inference& at) {
  const Shape vector = channelVector(at, 2, 1);
  const Shape data = withChannels(at, unify(at.shape(0), at.shape(1)), vector[0]);
  at.set(data);
  for (int i = 1; i <= 4; ++i) at.set(i, i <= 2 ? vector : Shape{0});
  if (at.node().integer("num_side_inputs") > 0) at.set(5, data);
}

void biasGradient(Inference& at) { at.set({channelsOf(at, 0)}); }

void crossEntropy(Inference& at) {
  const Shape labels = at.shape(1).rank() == 2 ? at.shape(1) : Shape{at.shape(1)[0], kUnknown};
  const Shape logits = unify(unify(Shape::ofRank(2), at.shape(0)), labels);
  at.set({logits[0]});
  at.set(1, logits);
}

void inTopK(Inference& at) { at.set(unify({at.shape(0)[0]}, at.shape(1))); }

void resize(Inference& at) {
  const Shape size = at.shapeFromValues(1);
  at.set({at.shape(0)[0], size[0], size[1], at.shape(0)[3]});
}

void cropAndResize(Inference& at) {
  const Shape size = at.shapeFromValues(3);
  at.set({unify({at.shape(1)[0]}, at.shape(2))[0], size[0], size[1], at.shape(0)[3]});
}

void imagePatches(Inference& at) {
  const Node& node = at.node();
  const Window window{4, Layout::ChannelsLast, node.integers("ksizes"), node.integers("strides"),
                      node.integers("rates")};
  at.set(
      window.slideOver(at.shape(0), node).with(3, multiply(at.shape(0)[3], product(window.sizes))));
}

void depthToSpace(Inference& at) { moveBlocks(at, multiply, floorDivide); }

void spaceToDepth(Inference& at) { moveBlocks(at, floorDivide, multiply); }

void spaceToBatch(Inference& at) {
  const auto blocks = at.values(1);
  if (!blocks) return at.set(Shape::ofRank(at.shape(0).rank()));
  const Dims pads = at.values(2).value_or(Dims());
  Shape shape = at.shape(0).with(0, multiply(at.shape(0)[0], product(*blocks)));
  for (int i = 0; i < std::ssize(*blocks); ++i) {
    const Dim padding = add(itemOr(pads, 2 * i, kUnknown), itemOr(pads, 2 * i + 1, kUnknown));
    shape = shape.with(i + 1, floorDivide(add(shape[i + 1], padding), (*blocks)[i]));
  }
  at.set(shape);
}

void batchToSpace(Inference& at) {
  const auto blocks = at.values(1);
  if (!blocks) return at.set(Shape::ofRank(at.shape(0).rank()));
  const Dims crops = at.values(2).value_or(Dims());
  Shape shape = at.shape(0).with(0, floorDivide(at.shape(0)[0], product(*blocks)));
  for (int i = 0; i < std::ssize(*blocks); ++i) {
    const Dim cropped = add(itemOr(crops, 2 * i, kUnknown), itemOr(crops, 2 * i + 1, kUnknown));
    shape = shape.with(i + 1, subtract(multiply(shape[i + 1], (*blocks)[i]), cropped));
  }
  at.set(shape);
}

}  // namespace grapnel::shapes
