#include <algorithm>
#include <cmath>
#include <utility>

#include "core/analysis/norms.h"
#include "core/analysis/units.h"
#include "core/analysis/weights.h"
#include "core/graph/order.h"
#include "core/graph/weight_bytes.h"
#include "core/ops/queries.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/reduce.h"
#include "kernels/view.h"
#include "passes/driver/draft.h"
#include "passes/rules/numeric/constants.h"
#include "passes/rules/numeric/norms.h"
#include "passes/rules/transposes/permutation.h"

namespace grapnel::norms {

namespace {

using constants::valueOf;

// An edge that stays, on the way from a layer to the batch norm.
struct Link {
  Port source;
  // Unset for the batch norm's own place.
  std::optional<Slot> sink;
  // What is added on this edge, along `axis`.
  std::optional<Tensor> bias;
  int axis = 0;
};

struct ScaledLayer {
  const Node* node;
  // Unset where they stay as they are.
  std::optional<Tensor> weights;
  // Where the layer adds it itself.
  std::optional<Tensor> bias;
};

struct Fold {
  std::vector<ScaledLayer> layers;
  std::vector<Link> links;
};

bool isFinite(const Tensor& tensor) {
  return std::ranges::all_of(tensor.toDoubles(), [](double value) { return std::isfinite(value); });
}

// Whether all the weights of some channel lie where float16 has lost digits.
bool underflowsHalf(const Tensor& weights, const Dims& channels) {
  constexpr double kSmallestNormal = 0x1p-14;
  const Shape spread = paddedShape(channels, weights.rank());
  Dims others;
  for (int axis = 0; axis < weights.rank(); ++axis)
    if (spread[axis] == 1) others.push_back(axis);
  return std::ranges::any_of(
      cpu::reduce(cpu::Reduction::Max, cpu::apply(Pointwise::Abs, weights), others).toDoubles(),
      [](double largest) { return largest > 0 && largest < kSmallestNormal; });
}

Match<Tensor> scaledWeights(const Graph& graph, const Node& last, const Node& layer,
                            const WeightedLayer& view, const Affine& affine) {
  const std::optional<Tensor> weights =
      layer.inputCount() > 1 ? valueOf(graph, layer.inputs[1]) : std::nullopt;
  if (!weights || !isFloating(weights->dtype()))
    return decline("The weights of {} are not constant floats; freeze makes variables so", layer);
  const Dims& channels = view.channels;
  if (channels.empty() || product(channels) != affine.scale.size() || affine.axis != view.axis)
    return decline("{} does not run along the channels that {} gives", last, layer);
  const DType dtype = weights->dtype();
  const DType wide = dtype == DType::Float64 ? DType::Float64 : DType::Float32;
  const Tensor scaled =
      weights->cast(wide).reshaped(view.weights) * affine.scale.cast(wide).reshaped(channels);
  if (!isFinite(affine.shift.cast(dtype)) || !isFinite(affine.scale.cast(wide)) ||
      (dtype == DType::Float16 && !isFinite(scaled.cast(dtype))))
    return decline("With {} folded in, the weights of {} would not be finite in {}", last, layer,
                   dtype);
  if (dtype == DType::Float16 && underflowsHalf(scaled, channels))
    return decline("With {} folded in, a channel of the weights of {} would underflow in {}", last,
                   layer, dtype);
  return scaled.cast(dtype).reshaped(weights->dims());
}

// A bias of one repeated value is the same along any dimension.
std::optional<Tensor> alongChannels(const ByChannel& bias, const Affine& affine) {
  if (bias.axis == affine.axis && bias.vector.size() == affine.scale.size()) return bias.vector;
  const std::vector<double> values = bias.vector.toDoubles();
  if (values.empty() || std::ranges::count(values, values.front()) != std::ssize(values))
    return std::nullopt;
  return Tensor::filled(DType::Float64, {}, values.front());
}

// Whether others read these weights too, or what they are made of.
bool isTied(const Graph& graph, Port weights) {
  const Node& maker = graph[weights.node];
  for (int readers = 0; const Use& use : graph.uses(maker.id))
    if (!use.isControl() && ++readers > 1) return true;
  return !maker.inputs.empty() && isTied(graph, maker.inputs[0]);
}

// Carries a scale and a shift upstream, on every path, as far as a layer. A bias on the way joins
// the shift, and a concatenation deals out the channels:
//
//   Concat(Conv₁, Conv₂ + b) · s + t   becomes   Concat(Conv₁ · s₁ + t₁, Conv₂ · s₂ + b · s₂ + t₂)
class Walk {
 public:
  Walk(const Context& context, const Node& last) : context_(context), last_(last) {}

  Match<Fold> from(const Affine& affine) {
    if (auto obstacle = context_.servesOthers(affine.chain, last_)) return *obstacle;
    open_.push_back({affine, affine.chain.empty() ? last_.id : affine.chain.back(), std::nullopt});
    while (!open_.empty()) {
      Front front = std::move(open_.back());
      open_.pop_back();
      if (auto obstacle = advance(std::move(front))) return *obstacle;
    }
    return std::move(fold_);
  }

 private:
  struct Front {
    Affine affine;
    NodeId reader = 0;
    // The nearest node downstream that stays.
    std::optional<Slot> sink;
  };

  Obstacle advance(Front front) {
    Affine& affine = front.affine;
    const Node& node = context_.graph[affine.x.node];
    const auto bias =
        node.is(Kind::Bias) || node.is(Kind::Add) ? byChannel(context_.graph, node) : std::nullopt;
    const auto added = bias ? alongChannels(*bias, affine) : std::nullopt;
    const bool vanishes = added || (node.is(Kind::Identity) && node.inputCount() == 1);
    const bool fits = node.output().shape[affine.axis] == affine.scale.size();
    const auto passages =
        fits && !vanishes ? passagesThrough(context_.graph, node, affine.axis) : std::nullopt;
    const std::optional<WeightedLayer> layer = layerOf(context_.graph, node);
    if (!layer && !vanishes && !passages)
      return decline("{} follows {} ({}), which has no weights to take it in", last_, node,
                     node.op->name);
    if (auto obstacle = context_.servesOthers({node.id}, context_.graph[front.reader]))
      return obstacle;
    if (passages) return passThrough(node, *passages, front);
    if (layer) return arriveAt(node, *layer, front);
    if (added) affine.shift = affine.shift + *added * affine.scale;
    affine.x = added ? bias->x : node.inputs[0];
    front.reader = node.id;
    open_.push_back(std::move(front));
    return std::nullopt;
  }

  Obstacle passThrough(const Node& node, const Passages& passages, const Front& front) {
    const Affine& affine = front.affine;
    if (passages.needsPositiveScale &&
        std::ranges::any_of(affine.scale.toDoubles(), [](double scale) { return scale < 0; }))
      return decline("{} has a negative scale, which would make {} choose the smallest value",
                     last_, node);
    if (!passages.passesShift &&
        layoutWithChannelsAt(affine.axis, node.output().shape.rank()) == Layout::Unknown)
      return decline("The shift of {} must follow {}, and no bias runs along dimension {} there",
                     last_, node, affine.axis);
    fold_.links.push_back({{node.id, 0},
                           front.sink,
                           passages.passesShift ? std::nullopt : std::optional(affine.shift),
                           affine.axis});
    const Tensor shift = passages.passesShift
                             ? affine.shift
                             : Tensor::filled(DType::Float64, affine.shift.dims(), 0);
    for (const Passage& passage : passages.inputs)
      open_.push_back({{node.inputs[passage.input], passage.axis,
                        take(affine.scale, 0, passage.channels), take(shift, 0, passage.channels)},
                       node.id,
                       Slot{node.id, passage.input}});
    return std::nullopt;
  }

  Obstacle arriveAt(const Node& layer, const WeightedLayer& view, const Front& front) {
    const Affine& affine = front.affine;
    const bool scales = std::ranges::count(affine.scale.toDoubles(), 1) < affine.scale.size();
    std::optional<Tensor> weights;
    // A lone shift can join a bias, even where the weights are quantized.
    if (Match<Tensor> scaled = scaledWeights(context_.graph, last_, layer, view, affine)) {
      weights = std::move(*scaled);
    } else if (scales || !view.bias || affine.axis != view.axis ||
               !isFloating(layer.output().dtype) ||
               layer.output().shape[view.axis] != affine.scale.size()) {
      return *scaled.declined();
    }
    // Tied weights stay one, unless a copy is small.
    if (scales && weights && isTied(context_.graph, layer.inputs[1]))
      copied_ += static_cast<double>(weights->bytes());
    if (auto obstacle = context_.outgrows(last_, copied_)) return obstacle;
    std::optional<Tensor> bias = affine.shift;
    if (view.bias) {
      const std::optional<Tensor> own = valueOf(context_.graph, *view.bias);
      if (!own || (own->size() != 1 &&
                   (own->size() != affine.scale.size() || own->dims().back() != own->size())))
        return decline("The bias of {} is no constant vector", layer);
      bias = affine.shift +
             affine.scale * view.biasFactor * own->cast(DType::Float64).reshaped({own->size()});
      if (!isFinite(bias->cast(layer.output().dtype)))
        return decline("With {} folded in, the bias of {} would not be finite", last_, layer);
    } else if (!affine.shifts && std::ranges::count(bias->toDoubles(), 0) == bias->size()) {
      bias.reset();
    }
    fold_.layers.push_back({&layer, std::move(weights), view.takesBias ? bias : std::nullopt});
    fold_.links.push_back(
        {{layer.id, 0}, front.sink, view.takesBias ? std::nullopt : bias, affine.axis});
    return std::nullopt;
  }

  const Context& context_;
  const Node& last_;
  std::vector<Front> open_;
  Fold fold_;
  double copied_ = 0;
};

Match<Fold> matchFold(const Context& context, const Node& last) {
  Match<Affine> affine = matchAffine(context, last);
  if (!affine) return affine.declined() ? Match<Fold>(*affine.declined()) : NotACandidate{};
  return Walk(context, last).from(*affine);
}

void relink(Draft& draft, const Node& last, const Link& link) {
  Port source = link.source;
  if (link.bias) {
    const TensorType type = draft.graph().typeOf(source);
    const Blueprint sum{draft.assembled(
        draft.dialect.bias(source, type.shape.rank(), link.axis, link.bias->cast(type.dtype)))};
    if (!link.sink) return draft.become(last.id, sum);
    source = draft.add(sum.node.op->name, sum);
  }
  if (!link.sink && last.labels && draft.graph()[source.node].outputs.size() == 1) {
    Node heir = draft.graph()[source.node];
    heir.labels = std::make_shared<std::vector<Label>>(1, *last.label(0));
    draft.put(std::move(heir));
  }
  link.sink ? draft.connect(link.sink->node, link.sink->input, source)
            : draft.bypass(last.id, source);
}

// Mixed precision widens the data for the batch norm alone, and narrows it again.
void removeRoundTrips(Draft& draft, const Node& cast) {
  if (!cast.is(Kind::Cast) || cast.output().dtype != DType::Float32) return;
  const DType narrow = draft.graph().inputType(draft.graph()[cast.id], 0).dtype;
  if (byteSize(narrow) != 2) return;
  for (const Use& use : draft.usesOf({cast.id, 0}))
    if (const Node& reader = draft.graph()[use.consumer];
        reader.is(Kind::Cast) && reader.output().dtype == narrow && reader.controls.empty())
      draft.bypass(reader.id, draft.graph()[cast.id].inputs[0]);
}

bool holdsJust(const Constant& constant, const Tensor& values) {
  return constant.dtype == values.dtype() && constant.shape == Shape(values.dims()) &&
         sameBytes(constant.bytes.view(), {values.data<char>(), values.bytes()});
}

void commitFold(Context& context, const Rule& rule, const Node& last, const Fold& fold,
                std::string why) {
  Draft draft(context, last);
  for (const auto& [layer, weights, bias] : fold.layers) {
    // A lone shift leaves them as they are, and others may share them.
    if (const ConstantPtr old = constantBehind(context.graph, layer->inputs[1]);
        weights && (!bias || !old || !holdsJust(*old, *weights)))
      draft.replaceConstant(layer->id, 1, Constant::of(*weights));
    if (bias)
      draft.put(draft.assembled(layer->reader().withBias(
          draft.graph()[layer->id], Constant::of(bias->cast(layer->output().dtype)))));
  }
  for (const Link& link : fold.links) relink(draft, last, link);
  removeRoundTrips(draft, context.graph[fold.links.front().source.node]);
  draft.commit(rule, std::move(why));
}

}  // namespace

bool canFold(const Context& context, const Node& last) {
  return static_cast<bool>(matchFold(context, last));
}

void foldIntoLayer(Context& context, const Rule& rule, const Node& last, const Affine& affine,
                   const std::string& why) {
  Match<Fold> match = Walk(context, last).from(affine);
  if (context.accept(rule, last, match)) commitFold(context, rule, last, *match, why);
}

void fold(Context& context) {
  context.visit(kFold, topologicalIds(context.graph), [&](const Node& last) {
    Match<Fold> match = matchFold(context, last);
    if (!context.accept(kFold, last, match)) return;
    const std::size_t others = match->layers.size() - 1;
    commitFold(
        context, kFold, last, *match,
        fmt::format("In inference {} only scales and shifts each channel, so its scale moves "
                    "into the weights "
                    "of {}{}, and its shift becomes their bias.",
                    last, *match->layers.back().node,
                    others > 0 ? " and " + counted(others, "other layer") : ""));
  });
}

}  // namespace grapnel::norms
