#include "passes/rules/precision/storage.h"

#include "core/analysis/units.h"
#include "core/analysis/weights.h"

namespace grapnel::precision {

void Storage::put(Draft& draft, Slot slot, Stored wanted,
                  const std::function<Port(const std::string&)>& make) {
  const Node reader = draft.graph()[slot.node];
  const bool isThere =
      slot.input < reader.inputCount() && constantBehind(draft.graph(), reader.inputs[slot.input]);
  if (isThere) wanted.original = reader.inputs[slot.input];
  // Each layer's bias is corrected for that layer.
  const bool mayShare = isThere && (slot.input < 2 || wanted.steps.scales.empty());
  std::optional<Port> narrow;
  for (auto [entry, end] = stored_.equal_range(wanted.original); mayShare && entry != end; ++entry)
    if (entry->second.steps == wanted.steps && entry->second.isWidened == wanted.isWidened &&
        draft.graph().find(entry->second.narrow.node))
      narrow = entry->second.narrow;
  if (!narrow) {
    wanted.narrow =
        *(narrow = make(isThere ? draft.graph().nameOf(wanted.original) : reader.name + "/bias"));
    if (mayShare) stored_.emplace(wanted.original, wanted);
  }
  std::vector<Port>& inputs = draft.edit(slot.node).inputs;
  inputs.resize(std::max<std::size_t>(inputs.size(), slot.input + 1));
  inputs[slot.input] = *narrow;
}

void Storage::putIntegers(Draft& draft, Slot slot, const Tensor& integers,
                          const Quantization& steps, bool asReals) {
  put(draft, slot, {.steps = steps, .isWidened = asReals}, [&](const std::string& name) {
    const Port stored = format_.store(draft, name + "/q", integers, steps);
    if (asReals)
      return format_.realWeights(draft, name + "/dq", stored, steps, context_.graph[slot.node]);
    return format_.opsReadIntegers() ? stored
                                     : format_.dequantize(draft, name + "/dq", stored, steps);
  });
}

void Storage::putFloat16(Draft& draft, Slot slot, bool asFloat32) {
  const ConstantPtr value =
      constantBehind(draft.graph(), draft.graph()[slot.node].inputs[slot.input]);
  put(draft, slot, {.isWidened = asFloat32}, [&](const std::string& name) {
    Node halves = draft.dialect.constant(Constant::of(value->dense().cast(DType::Float16)));
    halves.name = name + "/f16";
    const Port stored = draft.add(std::move(halves));
    return asFloat32 ? format_.widen(draft, name + "/f32", stored) : stored;
  });
}

void Storage::narrowWeights(const Rule& rule, const Layer& layer, const RoundedWeights& rounded,
                            const std::string& remark, const Tensor* bias) {
  const Node& node = context_.graph[layer.id];
  Draft draft(context_, node);
  if (bias) draft.put(draft.assembled(node.reader().withBias(node, Constant::of(*bias))));
  putIntegers(draft, {layer.id, layer.weightInput}, rounded.integers, rounded.steps,
              /*asReals=*/true);
  const auto [finest, coarsest] = std::ranges::minmax(rounded.steps.scales);
  draft.commit(rule, fmt::format("The {} of weights of {} are stored in int8, in steps of {:.2g} "
                                 "to {:.2g} by channel. It still "
                                 "computes in float32.{}",
                                 formatBytes(layer.bytes()), node, finest, coarsest, remark));
}

void Storage::keepWide(const Rule& rule, const std::vector<Layer>& layers, const Widths& widths) {
  for (const Layer& layer : layers) {
    const auto why = widths.wide.find(layer.id);
    if (why == widths.wide.end()) continue;
    const Node& node = context_.graph[layer.id];
    if (widths.storage == DType::Float32 ||
        (widths.storage == DType::Float16 && !fitsFloat16(layer.weights->dense()))) {
      context_.skip(rule, node, {why->second.substr(0, why->second.size() - 1)});
    } else if (context_.permits(rule, node)) {
      Draft draft(context_, node);
      if (const Slot slot{layer.id, layer.weightInput}; widths.storage == DType::Float16) {
        putFloat16(draft, slot, /*asFloat32=*/true);
      } else {
        const RoundedWeights rounded = roundWideWeights(layer);
        putIntegers(draft, slot, rounded.integers, rounded.steps, /*asReals=*/true);
      }
      draft.commit(
          rule, fmt::format("{} Those are stored in {}.", why->second, toString(widths.storage)));
    }
  }
}

}  // namespace grapnel::precision
