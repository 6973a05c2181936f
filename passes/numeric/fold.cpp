#include <algorithm>
#include <cmath>
#include <utility>

#include "core/analysis/norms.h"
#include "core/graph/order.h"
#include "kernels/cpu/elementwise.h"
#include "passes/draft.h"
#include "passes/numeric/affine.h"
#include "passes/numeric/constants.h"
#include "passes/numeric/norms.h"
#include "passes/transposes/permutation.h"

namespace grapnel::norms {

namespace {

using constants::valueOf;
using cpu::apply;

struct Fold {
  const Node* layer = nullptr;
  // Those between the layer and the batch norm, the last one first.
  std::vector<const Node*> transposes;
  Tensor weights;
  Tensor bias;
};

// The shape in which a vector of output channels multiplies the weights; empty for other ops.
Dims channelsIn(const Node& layer, const Dims& weights) {
  const auto rank = std::ssize(weights);
  if (rank < 2) return {};
  const Dim last = weights[rank - 1];
  const Dim before = weights[rank - 2];
  if (layer.is("DepthwiseConv2dNative")) return {before, last};
  const bool transposed =
      layer.op->name.find("BackpropInput") != std::string::npos || layer.flag("transpose_b");
  return transposed ? Dims{before, 1} : Dims{last};
}

bool isLayer(const Node& node) {
  return node.is("Conv2D") || node.is("Conv3D") || node.is("DepthwiseConv2dNative") ||
         node.is("MatMul") || node.is("Conv2DBackpropInput") || node.is("Conv3DBackpropInputV2");
}

Layout layoutOfLayer(const Node& layer) {
  return layer.is("MatMul") ? Layout::ChannelsLast : layer.dataFormat();
}

Obstacle scaleWeights(const Graph& graph, const Node& last, const Affine& affine, Fold& fold) {
  const Node& layer = *fold.layer;
  const std::optional<Tensor> weights = valueOf(graph, layer.inputs[1]);
  if (!weights || !isFloating(weights->dtype()))
    return decline("The weights of {} are not constant floats; freeze makes variables so", layer);
  const Dims channels = channelsIn(layer, weights->dims());
  if (channels.empty() || product(channels) != affine.scale.size() ||
      affine.axis != channelAxis(layoutOfLayer(layer), layer.output().shape.rank()))
    return decline("{} does not run along the channels that {} gives", last, layer);
  const DType wide = weights->dtype() == DType::Float64 ? DType::Float64 : DType::Float32;
  fold.weights = apply("Mul", weights->cast(wide), affine.scale.cast(wide).reshaped(channels))
                     .cast(weights->dtype());
  fold.bias = affine.shift.cast(weights->dtype());
  const auto isFinite = [](double value) { return std::isfinite(value); };
  if (!std::ranges::all_of(fold.bias.toDoubles(), isFinite) ||
      (weights->dtype() == DType::Float16 &&
       !std::ranges::all_of(fold.weights.toDoubles(), isFinite)))
    return decline("With {} folded in, the weights of {} would not be finite in {}", last, layer,
                   weights->dtype());
  return std::nullopt;
}

// A bias of one repeated value is the same along any dimension.
std::optional<Tensor> alongChannels(const ByChannel& bias, const Affine& affine) {
  if (bias.axis == affine.axis && bias.vector.size() == affine.scale.size()) return bias.vector;
  const std::vector<double> values = bias.vector.toDoubles();
  if (values.empty() || std::ranges::count(values, values.front()) != std::ssize(values))
    return std::nullopt;
  return Tensor::filled(DType::Float64, {}, values.front());
}

Match<Fold> matchFold(const Context& at, const Node& last) {
  Match<Affine> affine = matchAffine(at, last);
  if (!affine) return affine.declined() ? Match<Fold>(*affine.declined()) : NotACandidate{};
  const Graph& graph = at.graph;
  Fold fold;

  for (Port port = affine->x; !fold.layer;) {
    const Node& node = graph[port.node];
    const auto bias = node.is("BiasAdd") || isAdd(node) ? byChannel(graph, node) : std::nullopt;
    const Dims* permutation = plainPermutation(graph, node);
    affine->chain.push_back(node.id);
    if (isLayer(node)) {
      fold.layer = &node;
    } else if (const auto added = bias ? alongChannels(*bias, *affine) : std::nullopt) {
      affine->shift = apply("AddV2", affine->shift, apply("Mul", *added, affine->scale));
      port = bias->x;
    } else if (permutation && affine->axis < std::ssize(*permutation)) {
      affine->axis = static_cast<int>((*permutation)[affine->axis]);
      fold.transposes.push_back(&node);
      port = node.inputs[0];
    } else if (node.is("Identity") && node.inputCount() == 1) {
      port = node.inputs[0];
    } else {
      return decline("{} follows {} ({}), which has no weights to take it in", last, node,
                     node.op->name);
    }
  }
  if (auto obstacle = at.servesOthers(affine->chain, last)) return *obstacle;
  if (auto obstacle = scaleWeights(graph, last, *affine, fold)) return *obstacle;
  return fold;
}

}  // namespace

bool canFold(const Context& at, const Node& last) { return static_cast<bool>(matchFold(at, last)); }

void fold(Context& at) {
  at.visit(kFold, topologicalIds(at.graph), [&](const Node& last) {
    Match<Fold> match = matchFold(at, last);
    if (!at.accept(kFold, last, match)) return;
    const Node& layer = *match->layer;
    const std::string why = fmt::format(
        "In inference {} only scales and shifts each channel, so its scale moves into the weights "
        "of {}, and its shift becomes their bias.",
        last, layer);
    Draft draft(at, last);
    draft.replaceConstant(layer.id, 1, Constant::of(match->weights));
    const std::vector<Port> operands{
        {layer.id, 0}, draft.constant("bias", Constant::of(match->bias), Port{layer.id, 0})};
    const Attributes format{{"data_format", std::string(toString(layoutOfLayer(layer)))}};
    if (match->transposes.empty()) {
      draft.become(last.id, "BiasAdd", operands, format);
    } else {
      Port source = draft.add("BiasAdd", "BiasAdd", operands, format);
      std::ranges::reverse(match->transposes);
      for (const Node* transpose : match->transposes)
        draft.connect(transpose->id, 0, std::exchange(source, {transpose->id, 0}));
      draft.bypass(last.id, source);
    }
    draft.commit(kFold, why);
  });
}

}  // namespace grapnel::norms
