#include "passes/conversion/lowering.h"

#include <fmt/ranges.h>

#include <set>

#include "core/analysis/weights.h"
#include "core/history/step.h"
#include "core/ops/queries.h"
#include "passes/conversion/legalize.h"

namespace grapnel::conversion {

namespace {

Legalized legalized(Lowering& to, const Meaning& meaning, const Refusal& refusal) {
  if (refusal.lack == Lack::Rank) return atLowerRank(to, meaning, refusal.highestRank);
  return meaning.visit([&](const auto& family) -> Legalized {
    if constexpr (requires { legalize(to, family, refusal.lack); }) {
      return legalize(to, family, refusal.lack);
    } else if constexpr (requires { spellOut(to, family); }) {
      if (refusal.lack == Lack::Op) return spellOut(to, family);
    }
    return std::nullopt;
  });
}

}  // namespace

void Lowering::failOnOpenSizes() {
  fail("its sizes or parameters are not known; --input-shape may settle them");
}

int Lowering::rankOf(Port x) const {
  if (!shapeOf(x).hasRank()) failOnOpenSizes();
  return shapeOf(x).rank();
}

Dim Lowering::known(Dim size) const {
  if (!isKnown(size)) failOnOpenSizes();
  return size;
}

Dims Lowering::axesOf(Port x, const Integers& axes) const {
  return transformed(known(axes.values), [&](Dim axis) -> Dim { return axisOf(x, axis); });
}

std::vector<Port> Lowering::addAll(const Meaning& meaning) {
  Built built = builder.build(*this, meaning);
  const auto* refusal = std::get_if<Refusal>(&built);
  if (!refusal) return std::get<0>(std::move(built));
  if (auto results = refusal->lack == Lack::Type ? onWiderType(*this, meaning) : std::nullopt)
    return *std::move(results);
  if (const Legalized result = legalized(*this, meaning, *refusal)) return {*result};
  fail("{}", refusal->why);
}

std::optional<Port> Lowering::tryToAdd(const Meaning& meaning) {
  const Built built = builder.build(*this, meaning);
  return built.index() == 0 ? std::optional(std::get<0>(built).at(0)) : std::nullopt;
}

Node Lowering::prepared(Node own) const {
  own.id = first_ + count_;
  own.name = own.op->name;
  own.reader().complete(graph_, own);
  own.outputs = inferOutputs(graph_, own);
  return own;
}

std::vector<Port> Lowering::put(Node prepared) {
  const NodeId id = first_ + count_++;
  std::vector<Port> outputs(prepared.outputs.size());
  for (int index = 0; Port & output : outputs) output = {id, index++};
  graph_.put(id, std::make_shared<Node>(std::move(prepared)));
  return outputs;
}

Port Lowering::constant(const Tensor& value) {
  return put(prepared(builder.dialect().constant(Constant::of(value))))[0];
}

Port Lowering::integers(const Dims& values) {
  Dims narrow = values;
  for (Dim& value : narrow) value = std::clamp<Dim>(known(value), -INT32_MAX, INT32_MAX);
  return constant(Constant::ofInts(narrow, {std::ssize(values)})->dense());
}

Port Lowering::integer(Dim value) {
  return constant(Tensor::filled(DType::Int32, {}, static_cast<double>(known(value))));
}

Port Lowering::scalar(const Value& value, DType dtype) {
  if (value.tensor) return reshaped(*value.tensor, Shape::scalar());
  if (!value.constant) failOnOpenSizes();
  return constant(value.constant->dense().reshaped({}).cast(dtype));
}

Port Lowering::transposed(Port x, const Dims& permutation) {
  return std::ranges::is_sorted(permutation) ? x : add(meaning::Transpose{x, {permutation}});
}

// As a vector of one.
std::optional<Port> Lowering::sizeWhenRun(Port x, Dim size) {
  std::vector<Port> holders{x};
  std::ranges::copy(node.inputs, std::back_inserter(holders));
  for (const Port holder : holders) {
    const Dims sizes = shapeOf(holder).dims();
    if (const auto place = std::ranges::find(sizes, size); size != kUnknown && place != sizes.end())
      return gathered(sizesOf(holder), 0, {place - sizes.begin()});
  }
  return std::nullopt;
}

Port Lowering::reshaped(Port x, const Shape& shape) {
  if (provablyEqual(shapeOf(x), shape)) return x;
  if (!shape.hasRank()) failOnOpenSizes();
  const Dims sizes = withMinusOne(shape);
  // Beside a 0, a −1 could be any size.
  int mayInfer = std::ranges::count(sizes, 0) == 0 ? 1 : 0;
  if (std::ranges::count(sizes, -1) <= mayInfer) return add(meaning::Reshape{x, {sizes}});
  std::vector<Port> parts;
  for (const Dim size : shape.dims()) {
    const std::optional<Port> part = isKnown(size) ? integers({size}) : sizeWhenRun(x, size);
    if (!part && mayInfer-- == 0) failOnOpenSizes();
    parts.push_back(part ? *part : integers({-1}));
  }
  return add(meaning::Reshape{x, listIn(joined(parts))});
}

Port Lowering::squeezed(Port x, int axis) {
  const meaning::Squeeze squeeze{x, {Dims{axis}}};
  const Shape shape = resultShape(squeeze);
  return shape.isComplete() ? reshaped(x, shape) : add(squeeze);
}

Port Lowering::gathered(Port x, int axis, const Dims& places) {
  if (std::ssize(places) == shapeOf(x)[axis] && places == countingUp(0, std::ssize(places)))
    return x;
  return add(meaning::Gather{x, integers(places), {axis}});
}

Port Lowering::chosen(Port first, Port second, const Dims& places) {
  const bool onlyFirst = places.empty() || std::ranges::max(places) < shapeOf(first)[0];
  return gathered(onlyFirst ? first : joined({first, second}), 0, places);
}

std::vector<NodeId> Lowering::neededFor(std::vector<Port> results) const {
  std::set<NodeId> needed;
  while (!results.empty()) {
    const Port tensor = results.back();
    results.pop_back();
    if (isNew(tensor) && needed.insert(tensor.node).second)
      std::ranges::copy(graph_[tensor.node].inputs, std::back_inserter(results));
  }
  return {needed.begin(), needed.end()};
}

std::string Lowering::describe(const std::vector<Port>& results) const {
  constexpr std::size_t kMostNamed = 8;
  std::vector<std::string> ops;
  for (const NodeId id : neededFor(results))
    if (graph_[id].isOperation()) ops.push_back(graph_[id].op->name);
  if (ops.size() > kMostNamed) return fmt::format("{} of {}'s ops", ops.size(), builder.name());
  if (ops.empty()) return isNew(results[0]) ? "a constant" : "its input";
  return fmt::format("{}", fmt::join(ops, " → "));
}

void Lowering::replace(Draft& draft, const std::vector<Port>& results) const {
  const Port result = results[0];
  const Uses readers = draft.graph().uses(node.id);
  const Node& last = graph_[result.node];
  // To be led to another node, a wide reader would be copied for each of its inputs.
  const bool endsInLayout =
      isNew(result) && last.is(Kind::Transpose) && isNew(last.inputs[0]) &&
      !node.is(Kind::Transpose) &&
      std::ranges::none_of(readers, [&](const Use& use) { return isWide(graph_[use.consumer]); });
  const NodeId heir = endsInLayout ? last.inputs[0].node : result.node;
  std::map<NodeId, NodeId> ids;
  const auto placed = [&](Port tensor) {
    return isNew(tensor) ? Port{ids.at(tensor.node), tensor.index} : tensor;
  };
  for (const NodeId id : neededFor(results)) {
    Node added = graph_[id];
    std::ranges::transform(added.inputs, added.inputs.begin(), placed);
    if (id == heir) {
      added.id = ids[id] = node.id;
      added.name = node.name;
      if (added.outputs.size() == node.outputs.size()) {
        added.labels = node.labels;
        // What the file stored need not hold in the other format, where it may be signed or turned.
        added.relabel([](Label& label) { label.stored = {}; });
      }
      draft.put(std::move(added));
    } else {
      const Dims* order = added.reader().permutation(graph_, graph_[id]);
      const Layout layout = order ? layoutReachedBy(*order) : Layout::Unknown;
      added.name = fmt::format(
          "{}/{}", node,
          layout == Layout::Unknown
              ? added.name
              : fmt::format("to_{}", toString(layout, static_cast<int>(order->size()))));
      ids[id] = draft.add(std::move(added)).node;
    }
  }
  for (const Use& use : readers)
    draft.connect(use.consumer, use.input, placed(results.at(use.output)));
  if (!isNew(result)) draft.remove(node.id);
}

Interval intervalOf(const meaning::Clip& clip) {
  const auto end = [](const Value& value, double none) {
    const double number = value ? value.number().value_or(NAN) : none;
    return std::abs(number) >= std::numeric_limits<float>::max() ? std::copysign(HUGE_VAL, number)
                                                                 : number;
  };
  return {end(clip.low, -HUGE_VAL), end(clip.high, HUGE_VAL)};
}

std::optional<Quantization> quantizationOf(const Graph& graph, const meaning::Quantize& quantize) {
  const auto constantOf = [&](const Value& value) {
    return value.tensor ? constantBehind(graph, *value.tensor) : value.constant;
  };
  const ConstantPtr scale = constantOf(quantize.scale);
  const ConstantPtr zero = constantOf(quantize.zeroPoint);
  if (!scale || scale->dtype != DType::Float32 || quantize.block != 0 ||
      (quantize.zeroPoint && (!zero || !isNumeric(zero->dtype))))
    return std::nullopt;
  const std::vector<double> scales = scale->dense().toDoubles();
  const Dims zeros = zero ? integersIn(zero->dense()) : Dims(scales.size());
  const std::optional<int> axis =
      scales.size() == 1 ? 0 : graph.typeOf(quantize.x).shape.resolveAxis(quantize.axis.value);
  if (!axis || scales.empty() || zeros.size() != scales.size()) return std::nullopt;
  return Quantization{{scales.begin(), scales.end()}, zeros, *axis};
}

}  // namespace grapnel::conversion
