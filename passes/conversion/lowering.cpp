#include "passes/conversion/lowering.h"

#include <stdexcept>

#include "core/analysis/liveness.h"
#include "core/analysis/weights.h"
#include "core/ops/queries.h"
#include "core/ops/reading.h"
#include "core/runtime/executor.h"
#include "passes/conversion/legalize.h"

namespace grapnel::conversion {

namespace {

template <class Family>
Legalized spelledOut(Lowering& to, const Family& family) {
  if constexpr (requires { spellOut(to, family); })
    if (Legalized results = spellOut(to, family)) return results;
  if constexpr (requires { meaning::compose(to, family); }) return meaning::compose(to, family);
  return std::nullopt;
}

Legalized legalized(Lowering& to, const Meaning& meaning, const Refusal& refusal) {
  if (refusal.lack == Lack::Type)
    if (const Ports data = dataIn(to, meaning); !data.empty() && byteSize(to.typeOf(data[0])) == 1)
      return onType(to, meaning, DType::Int32);
  if (refusal.lack == Lack::Rank) return atLowerRank(to, meaning, refusal.highestRank);
  return meaning.visit([&](const auto& family) -> Legalized {
    if constexpr (requires { legalize(to, family, refusal.lack); }) {
      return legalize(to, family, refusal.lack);
    } else {
      return refusal.lack == Lack::Op ? spelledOut(to, family) : std::nullopt;
    }
  });
}

bool isEmpty(const TensorType& type) {
  return type.shape.isComplete() && type.shape.elements() == 0;
}

// Many kernels take no empty tensor, and its result needs none of them.
std::optional<Tensor> resultWithoutData(const Graph& graph, const Node& node) {
  const auto empty = [](const TensorType& type) { return Tensor(type.dtype, type.shape.dims()); };
  if (node.outputs.size() != 1) return std::nullopt;
  if (isEmpty(node.output())) return empty(node.output());
  if (!isEmpty(graph.inputType(node, 0))) return std::nullopt;
  std::vector<Tensor> inputs;
  for (const Port input : node.inputs) {
    if (const ConstantPtr value = constantBehind(graph, input)) {
      inputs.push_back(value->dense());
    } else if (isEmpty(graph.typeOf(input))) {
      inputs.push_back(empty(graph.typeOf(input)));
    } else {
      return std::nullopt;
    }
  }
  return evaluate(node, inputs)[0];
}

// Where all its sizes but one are known, any change of shape is a reshape to those.
bool isPlainReshape(const Meaning& work, const Shape& result) {
  using namespace meaning;
  return isAnyOf<Reshape, Squeeze, Unsqueeze, Flatten>(work) && result.hasRank() &&
         std::ranges::count(withMinusOne(result), -1) <= 1;
}

}  // namespace

bool isComposite(const Meaning& meaning) {
  using namespace meaning;
  using enum Pointwise;
  const auto* work = meaning.get<Elementwise>();
  return isAnyOf<Attention, GroupNorm, LayerNorm, Rotary>(meaning) ||
         (work && std::ranges::count(std::array{Gelu, GeluByTanh, HardSwish, Mish, PRelu, Swish},
                                     work->function) > 0);
}

Lowering::Lowering(const Context& context, const Builder& builder, const Node& node,
                   Composites composites)
    : Composer(graph_),
      builder(builder),
      node(node),
      context_(context),
      composites_(composites),
      graph_(context.graph),
      first_(context.nextId()) {
  operands = node.inputs;
}

DType Lowering::computedAs(DType dtype) const {
  if (builder.takes(dtype) || dtype == DType::Unknown) return dtype;
  if (!isNumeric(dtype)) fail("the conversion does not take {} values", toString(dtype));
  if (isFloating(dtype)) return DType::Float32;
  return byteSize(dtype) < sizeof(std::int32_t) ? DType::Int32 : DType::Int64;
}

// Floats stay wide from one op to the next. Integers do not, since they may wrap around.
Port Lowering::widened(Port x) {
  const DType wide = computedAs(typeOf(x));
  if (wide == typeOf(x)) return x;
  const Node& maker = graph_[x.node];
  if (isFloating(wide) && builder.owns(maker) && maker.is(Kind::Cast) &&
      graph_.inputType(maker, 0).dtype == wide)
    return maker.inputs[0];
  return add(meaning::Cast{x, wide});
}

Port Lowering::narrowed(Port x, DType dtype) {
  if (typeOf(x) == dtype || !isNumeric(dtype) || graph_.typeOf(x).quantization) return x;
  return known(tryToAdd(meaning::Cast{x, dtype}));
}

Ports Lowering::spell(const Node& source) {
  if (const std::vector<Call> calls = context_.calls().callsOf(source); !calls.empty())
    return lowerControlFlow(source, calls);
  if ((source.has(Trait::PassesOn) && source.op->category != Category::Control) ||
      source.isFeedPoint() || source.is(Kind::DefaultedInput))
    return source.inputs;
  if (!hasDeclaredInputs(source)) fail("its inputs do not fit it");
  if (!shapeConflictAt(graph_, source).empty()) fail("its shapes contradict each other");
  if (const std::string caveat = source.reader().caveat(graph_, source); !caveat.empty())
    fail("{}", caveat);
  if (!converts(*source.op)) fail("{}", Refusal().why);
  if (const std::optional<Tensor> settled = resultWithoutData(graph_, source))
    return {constant(*settled)};
  if (source.op->formula) return source.op->formula(*this, {graph_, source});
  Meaning work = source.op->read({graph_, source});
  if (auto* quantize = std::get_if<meaning::Quantize>(&work); quantize && !quantize->reverses)
    quantize->to = source.output().dtype;
  if (isPlainReshape(work, source.output().shape))
    return {reshaped(source.inputs[0], source.output().shape)};
  Ports results = addAll(work);
  results.at(0) = limited(results.at(0), source.reader().activation(source));
  return results;
}

Ports Lowering::lower(const Node& source) {
  Node wide = source;
  for (Port& input : wide.inputs) input = widened(input);
  const Ports outer = std::exchange(operands, wide.inputs);
  Ports results;
  try {
    results = spell(wide);
  } catch (const std::out_of_range&) {
    // A damaged node may list more or fewer sizes, axes or parts than its data has.
    fail("its inputs do not fit it");
  }
  operands = outer;
  results.resize(std::min(results.size(), source.outputs.size()));
  for (int port = 0; Port & result : results) {
    const TensorType& declared = source.output(port++);
    if (!compatible(shapeOf(result), declared.shape))
      fail("{} would give the shape {}", builder.name(), toString(shapeOf(result)));
    result = narrowed(result, declared.dtype);
  }
  return results;
}

Ports Lowering::addAll(const Meaning& meaning) {
  // Two meanings that a format both refuses may be spelled in each other.
  constexpr int kDeepest = 48;
  if (depth_ == kDeepest) fail("{}", Refusal().why);
  ++depth_;
  Ports results = buildOrLegalize(meaning);
  --depth_;
  return results;
}

Ports Lowering::buildOrLegalize(const Meaning& meaning) {
  if (const auto* work = meaning.get<meaning::Cast>(); work && work->to != computedAs(work->to))
    return {cast(work->x, computedAs(work->to))};
  const Composites wanted = isComposite(meaning) ? composites_ : Composites::AsTheyFit;
  Built built = wanted == Composites::SpelledOut ? Refusal() : builder.build(*this, meaning);
  const auto* refusal = std::get_if<Refusal>(&built);
  if (!refusal) return std::get<0>(std::move(built));
  if (wanted == Composites::AsOneOp) throw NoSuchOp(*refusal);
  if (Legalized spelling = legalized(*this, meaning, *refusal)) return std::move(spelling.results);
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

std::optional<Tensors> Lowering::folded(const Node& own) const {
  constexpr double kFreeBytes = 64e3;
  if (own.inputs.empty() || !own.op->kernel || !isPure(own) || own.has(Trait::MarksQuantization))
    return std::nullopt;
  if (const ConstantPtr value = own.outputs.size() == 1 ? inferredValue(own.output()) : nullptr)
    return Tensors{value->dense()};
  double room = kFreeBytes;
  for (const Port input : own.inputs) {
    if (!constantBehind(graph_, input) || graph_.typeOf(input).quantization) return std::nullopt;
    room += 2 * graph_.typeOf(input).bytes();
  }
  if (!own.output().shape.isComplete() || own.output().bytes() > room) return std::nullopt;
  return evaluate(own, transformed(own.inputs, [&](Port input) {
                    return constantBehind(graph_, input)->dense();
                  }));
}

Ports Lowering::put(Node prepared) {
  if (const std::optional<Tensors> values = folded(prepared))
    return transformed(*values, [&](const Tensor& value) { return stored(value); });
  const NodeId id = first_ + count_++;
  Ports outputs(std::max<std::size_t>(prepared.outputs.size(), 1));
  for (int index = 0; Port & output : outputs) output = {id, index++};
  graph_.put(id, std::make_shared<Node>(std::move(prepared)));
  return outputs;
}

Ports Lowering::put(Node own, std::vector<TensorType> outputs) {
  own.id = first_ + count_;
  own.name = own.op->name;
  for (TensorType& type : outputs) type = {.dtype = type.dtype, .shape = type.shape};
  nameUnknownDims(own.id, outputs);
  own.outputs = std::move(outputs);
  return put(std::move(own));
}

Port Lowering::stored(const Tensor& value) {
  return put(prepared(builder.dialect().constant(Constant::of(value))))[0];
}

Term Lowering::constant(const Tensor& value) {
  return (*this)[stored(value.cast(computedAs(value.dtype())))];
}

Port Lowering::absent() { return put({.op = &Op::absent()}, {{}})[0]; }

Port Lowering::argument(const TensorType& type) { return put(builder.argument(), {type})[0]; }

Interval intervalOf(const meaning::Clip& clip) {
  const auto end = [](const Value& value, double none) {
    const double number = value ? value.number().value_or(NAN) : none;
    return std::abs(number) >= std::numeric_limits<float>::max() ? std::copysign(HUGE_VAL, number)
                                                                 : number;
  };
  return {end(clip.low, -HUGE_VAL), end(clip.high, HUGE_VAL)};
}

Term pairsOf(Lowering& to, const meaning::Pad& pad) {
  const Term amounts = to.cast(to.known(pad.amounts), DType::Int32);
  return to.rankOf(amounts) == 2
             ? amounts
             : to.transposed(to.reshaped(amounts, {2, to.rankOf(pad.x)}), {1, 0});
}

}  // namespace grapnel::conversion
