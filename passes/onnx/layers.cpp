#include "core/analysis/weights.h"
#include "core/ops/families.h"
#include "core/ops/queries.h"
#include "names/onnx.h"
#include "passes/driver/edit.h"
#include "passes/onnx/passes.h"
#include "passes/rules/numeric/norms.h"
#include "passes/rules/transposes/tidy.h"

namespace grapnel::onnx {

namespace {

Obstacle poolRefusesPads(const Node& node, const meaning::Pool& pool, const Slide& wider) {
  if (pool.pooling == Pooling::Max)
    return decline(
        "{} ignores its own padding, where the zeros before it may be the largest values", node);
  if (pool.slide.roundsUp || (pool.slide.pads() && !pool.countsPadding))
    return decline(
        "{} leaves its own padding out of each average, and would leave the zeros out too", node);
  for (int item = 0; item < wider.dimensions(); ++item)
    if (std::max(wider.padBefore[item], wider.padAfter[item]) >= wider.size[item])
      return decline("The padding of {} would be as large as its window", node);
  return std::nullopt;
}

Match<Edit> matchPad(const Context& context, const Node& layer) {
  const Graph& graph = context.graph;
  const Node& pad = graph.producer(layer, 0);
  if (!pad.is(op::Pad) || !layer.isAnyOf({op::AveragePool, op::Conv, op::MaxPool}))
    return NotACandidate{};
  const std::optional<meaning::Pad> zeros = as<meaning::Pad>(graph, pad);
  const std::optional<meaning::Pool> pool = as<meaning::Pool>(graph, layer);
  const std::optional<meaning::Convolution> convolution = as<meaning::Convolution>(graph, layer);
  if (!zeros || (!pool && !convolution)) return NotACandidate{};
  if (!zeros->margins) return decline("By how much {} pads is not known", pad);
  if (zeros->mode != PadMode::Constant || (zeros->filler && zeros->filler.number() != 0))
    return decline("{} does not pad with zeros, as {} would", pad, layer);
  const Slide& own = pool ? pool->slide : convolution->slide;
  if (own.padding != Padding::Explicit)
    return decline("{} works out its own padding from the size of its input", layer);
  const std::optional<Slide> wider = meaning::withMargins(own, *zeros->margins);
  if (!wider) return decline("{} does more than add to the spatial dimensions", pad);
  if (auto obstacle = pool ? poolRefusesPads(layer, *pool, *wider) : std::nullopt) return *obstacle;
  Dims pads = wider->padBefore;
  pads.insert(pads.end(), wider->padAfter.begin(), wider->padAfter.end());
  return Edit{
      fmt::format("{} can add the zeros of {} itself, without a copy of its input.", layer, pad),
      [&layer, x = pad.inputs[0], pads](Draft& draft) {
        Node& padding = draft.edit(layer.id);
        padding.inputs[0] = x;
        padding.attributes.erase(attr::auto_pad);
        padding.attributes.set(attr::pads, pads);
        if (!layer.is(op::Conv)) padding.attributes.set(attr::count_include_pad, std::int64_t{1});
      }};
}

bool isPlainProduct(const Graph& graph, const Node& node) {
  return node.is(op::MatMul) && node.op->kernel && hasDeclaredInputs(node) &&
         isFloating(node.output().dtype) && graph.inputType(node, 1).shape.rank() == 2 &&
         !graph.producer(node, 1).has(Trait::MarksQuantization);
}

// A product of more dimensions is worth it where reshapes around it take up the new ones.
bool liesBetweenReshapes(const Graph& graph, const Node& product, const Node& sum) {
  const Node& before = graph.producer(product, 0);
  const auto reshapes = [&](const Use& use) {
    return changesOnlyShape(graph, graph[use.consumer]);
  };
  return changesOnlyShape(graph, before) && graph.uses(before.id).size() == 1 &&
         std::ranges::all_of(graph.uses(sum.id), reshapes) && sum.output().shape.elements() != 0 &&
         std::ranges::count(withMinusOne(sum.output().shape), -1) <= 1 &&
         graph.inputType(product, 1).shape.elements() > 0;
}

Match<Edit> matchGemm(const Context& context, const Node& sum) {
  const Graph& graph = context.graph;
  for (int side = 0; side < 2 && sum.is(Kind::Add) && hasDeclaredInputs(sum); ++side) {
    const Node& product = graph.producer(sum, side);
    const Port bias = sum.inputs[1 - side];
    if (!isPlainProduct(graph, product) || !constantBehind(graph, bias)) continue;
    const bool isMatrix = graph.inputType(product, 0).shape.rank() == 2;
    if (!provablyEqual(product.output().shape, sum.output().shape))
      return decline("{} may broadcast the result of {} to a larger shape, which a Gemm does not",
                     sum, product);
    if (!isMatrix &&
        (graph.typeOf(bias).shape.rank() > 1 || !liesBetweenReshapes(graph, product, sum)))
      return decline("{} has more than 2 dimensions, and a Gemm would need reshapes around it",
                     product);
    if (auto obstacle = context.servesOthers({product.id}, sum)) return *obstacle;
    return Edit{
        fmt::format("A Gemm does the product of {} and adds the bias of {} in one sweep.", product,
                    sum),
        [&sum, &product, bias, isMatrix](Draft& draft) {
          const DType dtype = sum.output().dtype;
          const Port weights = product.inputs[1];
          if (isMatrix) return draft.become(sum.id, op::Gemm, {product.inputs[0], weights, bias});
          const Port rows = draft.add(
              "rows", draft.dialect.reshape(product.inputs[0],
                                            {-1, draft.graph().typeOf(weights).shape[0]}, dtype));
          draft.become(sum.id,
                       draft.dialect.reshape(draft.add("Gemm", op::Gemm, {rows, weights, bias}),
                                             withMinusOne(sum.output().shape), dtype));
        }};
  }
  return NotACandidate{};
}

}  // namespace

void foldLayers(Context& context) {
  carryOutEverywhere(context, kPad, matchPad);
  context.visit(norms::kScale, topologicalIds(context.graph), [&](const Node& node) {
    if (!carryOut(context, kGemm, node, matchGemm(context, node))) norms::foldScale(context, node);
  });
}

}  // namespace grapnel::onnx
