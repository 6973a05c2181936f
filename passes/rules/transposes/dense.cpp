// A dense layer treats all rows alike, and its weights can be put in any order of the columns.
#include "core/analysis/weights.h"
#include "core/ops/families.h"
#include "kernels/transpose.h"
#include "kernels/view.h"
#include "passes/driver/edit.h"
#include "passes/rules/transposes/chains.h"
#include "passes/rules/transposes/tidy.h"

namespace grapnel {

namespace {

bool isConstantRow(const Graph& graph, Port tensor) {
  const Shape& shape = graph.typeOf(tensor).shape;
  return constantBehind(graph, tensor) && (shape.rank() == 0 || shape.elements() == shape[-1]);
}

// Of the rows of its first input with a matrix of weights.
std::optional<meaning::Product> denseLayerAt(const Graph& graph, const Node& node) {
  if (node.op->category != Category::MatrixProduct || !node.controls.empty()) return std::nullopt;
  const Meaning work = meaningOf(graph, node);
  const auto* product = work.get<meaning::Product>();
  if (!product || product->transposesA || product->a != node.inputs[0] ||
      !isFloating(node.output().dtype) ||
      (product->addend && !isConstantRow(graph, *product->addend)))
    return std::nullopt;
  const Shape& x = graph.typeOf(product->a).shape;
  const Shape& weights = graph.typeOf(product->b).shape;
  const bool fits = weights.rank() == 2 && weights.isComplete() && x.rank() >= 2 &&
                    x[-1] == weights[product->transposesB ? 1 : 0];
  return fits ? std::optional(*product) : std::nullopt;
}

ConstantPtr ownWeightsOf(const Graph& graph, const meaning::Product& product) {
  const bool isOwn =
      !graph.typeOf(product.b).quantization && graph.uses(product.b.node).size() == 1;
  return isOwn ? constantBehind(graph, product.b) : nullptr;
}

std::vector<Move> movesOf(const Graph& graph, const Chain& chain) {
  return transformed(chain, [&](const Node* node) { return moveOf(graph, *node); });
}

// What a chain does, as one transpose of a tensor of this shape.
struct Shuffle {
  Shape shape;
  Dims permutation;

  // The same on rows of another length. Unset where it takes the rows apart.
  std::optional<Shuffle> onRows(Dim length, Dim other) const {
    if (permutation.back() != shape.rank() - 1 || !isKnown(shape[-1]) || shape[-1] % length != 0)
      return std::nullopt;
    return Shuffle{shape.with(-1, shape[-1] / length * other), permutation};
  }
};

std::optional<Shuffle> shuffleOf(const Context& context, const Chain& chain) {
  if (chain.empty()) return std::nullopt;
  const Shape& source = context.graph.inputType(*chain.front(), 0).shape;
  const std::optional<Rearrangement> plan =
      simplest(context, source, movesOf(context.graph, chain));
  if (!plan || plan->permutation.empty()) return std::nullopt;
  return Shuffle{plan->before.value_or(source), plan->permutation};
}

Match<Edit> matchColumns(const Context& context, const Node& layer) {
  const Graph& graph = context.graph;
  const std::optional<meaning::Product> product = denseLayerAt(graph, layer);
  if (!product || !soleReaderOf(context, graph[product->a.node])) return NotACandidate{};
  const Chain chain = chainEndingAt(context, graph[product->a.node]);
  const std::optional<Shuffle> shuffle = shuffleOf(context, chain);
  if (!shuffle) return NotACandidate{};
  const Shape& rows = graph.typeOf(product->a).shape;
  int first = 0;
  while (shuffle->permutation[first] == first) ++first;
  const Shape moved = shapes::part(shuffle->shape, first);
  if (!moved.isComplete() || rows[-1] % moved.elements() != 0 ||
      std::ranges::count(withMinusOne(rows), -1) > 1)
    return NotACandidate{};
  const ConstantPtr weights = ownWeightsOf(graph, *product);
  if (!weights)
    return decline(
        "The weights of {} are not floats that it has to itself, so they cannot take in a "
        "transpose",
        layer);

  Dims dims = shapes::joined({rows[-1] / moved.elements()}, moved).dims();
  Dims permutation{0};
  for (const Dim axis : std::span(shuffle->permutation).subspan(first))
    permutation.push_back(axis - first + 1);
  const Dims columns = integersIn(transpose(tensorOf(countingUp(0, rows[-1]), dims), permutation));
  return Edit{fmt::format("From {} on, only the columns that {} reads change places. Its weights "
                          "can change places instead, once.",
                          *chain.front(), layer),
              [&layer, x = chain.front()->inputs[0], rows, weights, columns,
               axis = product->transposesB ? 1 : 0](Draft& draft) {
                draft.connect(layer.id, 0, rearranged(draft, x, {.after = rows}));
                draft.replaceConstant(
                    layer.id, 1, Constant::of(take(weights->dense(), axis, inverseOf(columns))));
              }};
}

// A dense layer, and then the ops that do the same to each row, such as a bias and an activation.
Chain rowWiseFrom(const Context& context, const Node& layer) {
  Chain nodes{&layer};
  while (const Node* next = soleReaderOf(context, *nodes.back())) {
    const auto isOwnOrConstant = [&](Port input) {
      return input.node == nodes.back()->id || isConstantRow(context.graph, input);
    };
    if (!as<meaning::Elementwise>(context.graph, *next) || !next->controls.empty() ||
        next->output().shape != layer.output().shape ||
        !std::ranges::all_of(next->inputs, isOwnOrConstant))
      break;
    nodes.push_back(next);
  }
  return nodes;
}

// The layers get new names, since their rows are in another order.
Edit crossing(const Chain& before, const Chain& layers, const Chain& after,
              const Rearrangement& into, const Rearrangement& outOf, std::string why) {
  return {std::move(why), [=](Draft& draft) {
            Port x = rearranged(draft, before.front()->inputs[0], into);
            for (NodeId source = before.back()->id; const Node* layer : layers) {
              Node copy{.name = layer->name + "/reordered",
                        .op = layer->op,
                        .inputs = layer->inputs,
                        .attributes = layer->attributes};
              std::ranges::replace(copy.inputs, Port{std::exchange(source, layer->id), 0}, x);
              x = draft.add(std::move(copy), layer->id);
            }
            rearranged(draft, x, outOf, after.back()->id);
          }};
}

Match<Edit> matchRows(const Context& context, const Node& layer) {
  const Graph& graph = context.graph;
  const std::optional<meaning::Product> product = denseLayerAt(graph, layer);
  if (!product || !soleReaderOf(context, graph[product->a.node])) return NotACandidate{};
  const Chain before = chainEndingAt(context, graph[product->a.node]);
  const Chain layers = rowWiseFrom(context, layer);
  const Chain after = chainAfter(context, *layers.back());
  const std::optional<Shuffle> first = shuffleOf(context, before);
  const std::optional<Shuffle> second = shuffleOf(context, after);
  if (!first || !second) return NotACandidate{};
  const Shape& source = graph.inputType(*before.front(), 0).shape;
  const Shape& rows = graph.typeOf(product->a).shape;
  const Shape& results = layer.output().shape;
  const std::optional<Shuffle> sunk = first->onRows(rows[-1], results[-1]);
  const std::optional<Shuffle> hoisted = second->onRows(results[-1], rows[-1]);
  const auto hoists = hoisted && (!sunk || rows[-1] < results[-1]);
  if (!sunk && !hoisted) return NotACandidate{};

  std::vector<Move> moves = movesOf(graph, hoists ? before : after);
  if (hoists) moves.insert(moves.end(), {hoisted->shape, hoisted->permutation});
  if (!hoists) moves.insert(moves.begin(), {sunk->permutation, results});
  std::optional<Rearrangement> joined = simplest(context, hoists ? source : sunk->shape, moves);
  const auto isSpelled = [](const Shape& shape) {
    return std::ranges::count(withMinusOne(shape), -1) <= 1;
  };
  const Shape& last = after.back()->output().shape;
  if (!joined || !isSpelled(rows) || !isSpelled(last) || (!hoists && !isSpelled(sunk->shape)))
    return NotACandidate{};
  if (hoists) joined->after = rows;
  if (!hoists && !joined->before && sunk->shape != results) joined->before = sunk->shape;
  const Rearrangement reshape{.after = hoists ? last : rows};
  return crossing(before, layers, after, hoists ? *joined : reshape, hoists ? reshape : *joined,
                  fmt::format("{} treats all rows alike, so the transpose {} it, which only moves "
                              "whole rows, can join the one {} it.",
                              layer, hoists ? "after" : "before", hoists ? "before" : "after"));
}

}  // namespace

void absorbIntoWeights(Context& context, const Rule& rule) {
  carryOutEverywhere(context, rule, matchColumns);
}

bool flattensForWeights(const Context& context, const Node& reshape) {
  const Graph& graph = context.graph;
  const Node* layer = changesOnlyShape(graph, reshape) ? soleReaderOf(context, reshape) : nullptr;
  const std::optional<meaning::Product> product =
      layer ? denseLayerAt(graph, *layer) : std::nullopt;
  return product && ownWeightsOf(graph, *product) &&
         shapes::part(graph.inputType(reshape, 0).shape, 1).elements() ==
             reshape.output().shape[-1];
}

void crossDenseLayers(Context& context, const Rule& rule) {
  carryOutEverywhere(context, rule, matchRows);
}

}  // namespace grapnel
