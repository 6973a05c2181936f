#include "passes/onnx/layers.h"

#include "core/analysis/weights.h"
#include "core/onnx/dialect.h"
#include "core/onnx/ops/parameters.h"
#include "core/ops/ports.h"
#include "passes/driver/edit.h"
#include "passes/rules/numeric/scales.h"
#include "passes/rules/transposes/chains.h"

namespace grapnel::onnx {

namespace {

bool padsWithZeros(const Graph& graph, const Node& pad) {
  const char* name = pad.findAttribute("value") ? "value" : "constant_value";
  return pad.text("mode") == "constant" &&
         (!hasParameter(graph, pad, name) || realsOf(graph, pad, name) == std::vector{0.0});
}

Obstacle poolRefusesPads(const Node& pool, const Slide& slide, const Dims& pads) {
  if (pool.is("MaxPool"))
    return decline(
        "{} ignores its own padding, where the zeros before it may be the largest values", pool);
  const bool padsAlready =
      std::ranges::max(slide.pads.before) > 0 || std::ranges::max(slide.pads.after) > 0;
  if (pool.integer("ceil_mode") != 0 || (padsAlready && pool.integer("count_include_pad") == 0))
    return decline(
        "{} leaves its own padding out of each average, and would leave the zeros out too", pool);
  for (std::size_t i = 0; i < pads.size(); ++i)
    if (pads[i] >= slide.size[i % slide.size.size()])
      return decline("The padding of {} would be as large as its window", pool);
  return std::nullopt;
}

Match<Edit> matchPad(const Context& context, const Node& layer) {
  const Graph& graph = context.graph;
  const Node& pad = graph.producer(layer, 0);
  if (!pad.is("Pad") || !pad.op->kernel || !layer.op->kernel ||
      (!layer.is("Conv") && !layer.is("AveragePool") && !layer.is("MaxPool")))
    return NotACandidate{};
  const std::optional<Margins> margins = marginsOfPad(graph, pad);
  const std::optional<Slide> slide = slideOf(graph, layer);
  if (!margins || !slide || margins->before.size() != slide->size.size() + 2)
    return decline("By how much {} pads is not known", pad);
  if (!padsWithZeros(graph, pad))
    return decline("{} does not pad with zeros, as {} would", pad, layer);
  if (layer.text("auto_pad").starts_with("SAME"))
    return decline("{} works out its own padding from the size of its input", layer);
  Dims pads;
  for (const auto& [added, own] : {std::tie(margins->before, slide->pads.before),
                                   std::tie(margins->after, slide->pads.after)}) {
    if (added[0] != 0 || added[1] != 0 || std::ranges::min(added) < 0)
      return decline("{} does more than add to the spatial dimensions", pad);
    for (std::size_t axis = 0; axis < own.size(); ++axis)
      pads.push_back(add(own[axis], added[axis + 2]));
  }
  if (auto obstacle = layer.is("Conv") ? std::nullopt : poolRefusesPads(layer, *slide, pads))
    return *obstacle;
  return Edit{
      fmt::format("{} can add the zeros of {} itself, without a copy of its input.", layer, pad),
      [&layer, x = pad.inputs[0], pads](Draft& draft) {
        Node padding = layer;
        padding.inputs[0] = x;
        padding.attributes.erase("auto_pad");
        padding.attributes.set("pads", pads);
        if (!layer.is("Conv")) padding.attributes.set("count_include_pad", std::int64_t{1});
        draft.put(std::move(padding));
      }};
}

bool isPlainProduct(const Graph& graph, const Node& node) {
  return node.is("MatMul") && node.op->kernel && hasDeclaredInputs(node) &&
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
          if (isMatrix) return draft.become(sum.id, "Gemm", {product.inputs[0], weights, bias});
          const Port rows = draft.add(
              "rows", draft.dialect.reshape(product.inputs[0],
                                            {-1, draft.graph().typeOf(weights).shape[0]}, dtype));
          draft.become(sum.id,
                       draft.dialect.reshape(draft.add("Gemm", "Gemm", {rows, weights, bias}),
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
