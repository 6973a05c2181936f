#include "passes/rules/precision/scaling.h"

#include "kernels/cpu/elementwise.h"
#include "passes/rules/precision/layers.h"

namespace grapnel::precision {

double factorFor(double share) {
  // A channel that is nearly idle on the samples may not be on other data, so none is scaled all
  // the way.
  constexpr double kStrength = 0.75;
  constexpr double kWeakest = 1.0 / 256;
  // Int8 holds the inverse of such a factor exactly.
  return UINT8_MAX / std::round(UINT8_MAX * std::pow(std::max(share, kWeakest), kStrength));
}

bool isWorthAnOp(const ChannelRanges& ranges) {
  constexpr double kUneven = 3;
  return ranges.isFinite && ranges.magnitude() > kUneven * ranges.usualMagnitude();
}

std::string describeSpread(const ChannelRanges& ranges) {
  return fmt::format("half stay within {:.2g}, while one reaches {:.3g}", ranges.usualMagnitude(),
                     ranges.magnitude());
}

bool scaleLayer(Draft& draft, NodeId id, const std::vector<double>& ins,
                const std::vector<double>& outs) {
  const auto isOne = [](double factor) { return factor == 1; };
  if (std::ranges::all_of(outs, isOne) && std::ranges::all_of(ins, isOne)) return false;
  const Node node = draft.graph()[id];
  const std::optional<Layer> layer = layerAt(draft.graph(), node);
  if (!layer) fail("{} is no longer a layer", node.name);
  const Tensor old = layer->weights->dense();
  Tensor weights(DType::Float32, old.dims());
  layer->forEachFilter([&](Dim out, Dim in, std::span<const Dim> taps) {
    const double factor = (outs.empty() ? 1 : outs[out]) / (ins.empty() ? 1 : ins[in]);
    for (const Dim tap : taps)
      weights.data<float>()[tap] = static_cast<float>(old.data<float>()[tap] * factor);
  });
  draft.replaceConstant(id, 1, Constant::of(weights));
  if (layer->bias && layer->hasBias && !std::ranges::all_of(outs, isOne))
    draft.replaceConstant(
        id, 2, Constant::of(*layer->bias * Tensor::of(DType::Float32, layer->bias->dims(), outs)));
  return true;
}

Port multiplyChannels(Draft& draft, const Narrower& format, std::string_view name, Port x, int axis,
                      const std::vector<double>& factors) {
  Dims dims(draft.graph().typeOf(x).shape.rank() - axis, 1);
  dims[0] = std::ssize(factors);
  return draft.add(name,
                   {{.op = &draft.dialect.op(format.multiplication()), .inputs = {x}},
                    {{1, "factors", Constant::of(Tensor::of(DType::Float32, dims, factors))}}});
}

void markAsEqualized(Draft& draft, Port tensor) {
  constexpr std::string_view kSuffix = "/equalized";
  const std::string name = draft.graph().nameOf(tensor);
  if (name.ends_with(kSuffix)) return;
  Node node = draft.graph()[tensor.node];
  std::vector<Label> labels =
      node.labels ? *node.labels
                  : transformed(countingUp(0, std::ssize(node.outputs)), [&](Dim port) {
                      return Label{draft.graph().nameOf({node.id, static_cast<int>(port)})};
                    });
  labels[tensor.index].name += kSuffix;
  node.labels = std::make_shared<std::vector<Label>>(std::move(labels));
  draft.put(std::move(node));
}

void scaleBack(Draft& draft, Port scaled, const std::function<Port()>& restore) {
  const std::vector<Use> uses = draft.usesOf(scaled);
  const auto labels = draft.graph()[scaled.node].labels;
  markAsEqualized(draft, scaled);
  const Port restored = restore();
  draft.edit(restored.node).labels = labels;
  for (const Use& use : uses) draft.connect(use.consumer, use.input, restored);
}

}  // namespace grapnel::precision
