#include "passes/tflite/layers.h"

#include "core/graph/words.h"
#include "core/ops/ports.h"
#include "core/tflite/ops/ops.h"
#include "passes/driver/edit.h"
#include "passes/rules/numeric/scales.h"
#include "passes/rules/transposes/chains.h"
#include "passes/tflite/padding.h"

namespace grapnel::tflite {

namespace {

Match<Edit> matchPad(const Context& context, const Node& layer) {
  const Graph& graph = context.graph;
  const Node& pad = graph.producer(layer, 0);
  if (!pad.is("PAD") || !pad.op->kernel || !layer.op->kernel || layer.text("padding") != "VALID" ||
      !hasWord("CONV_2D CONV_3D DEPTHWISE_CONV_2D", layer.op->name))
    return NotACandidate{};
  const Slide slide = slideOf(graph, layer);
  const Dims margins = graph.inputType(pad, 1).values.value_or(Dims());
  bool fits = margins.size() == 2 * slide.size.size() + 4 && margins[0] == 0 && margins[1] == 0 &&
              margins.end()[-2] == 0 && margins.back() == 0;
  for (Dim axis = 0; fits && axis < std::ssize(slide.size); ++axis)
    fits = padsAsSame(graph.inputType(pad, 0).shape[axis + 1],
                      multiply(subtract(slide.size[axis], 1), slide.dilations[axis]),
                      slide.strides[axis], margins[2 * axis + 2], margins[2 * axis + 3]);
  if (!fits)
    return decline("{} puts its zeros elsewhere than SAME would, the only padding that {} has", pad,
                   layer);
  return Edit{
      fmt::format("{} can add the zeros of {} itself, without a copy of its input.", layer, pad),
      [&layer, x = pad.inputs[0]](Draft& draft) {
        Node padding = layer;
        padding.inputs[0] = x;
        padding.attributes.set("padding", std::string("SAME"));
        draft.put(std::move(padding));
      }};
}

Match<Edit> matchActivation(const Context& context, const Node& node) {
  const Graph& graph = context.graph;
  if (!hasWord("RELU RELU6 RELU_N1_TO_1", node.op->name) || !node.op->kernel ||
      node.output().dtype != DType::Float32)
    return NotACandidate{};
  const Node& maker = makerOf(graph, node);
  if (!maker.op->kernel || maker.text(kActivation) != "NONE" ||
      !hasWord("ADD AVERAGE_POOL_2D CONV_2D CONV_3D DEPTHWISE_CONV_2D FULLY_CONNECTED MAX_POOL_2D "
               "MUL SUB",
               maker.op->name))
    return decline("{} follows {} ({}), which has no activation of its own", node, maker,
                   maker.op->name);
  if (auto obstacle =
          context.servesOthers({maker.id}, graph[graph.uses(maker.id).front().consumer]))
    return *obstacle;
  return Edit{
      fmt::format("{} can apply the {} of {} as it writes its result.", maker, node.op->name, node),
      [&node, &maker](Draft& draft) {
        Blueprint fused{{.op = maker.op, .inputs = maker.inputs, .attributes = maker.attributes}};
        fused.node.attributes.set(kActivation, node.op->name);
        replaceWithMaker(draft, node, std::move(fused));
      }};
}

}  // namespace

const Node& makerOf(const Graph& graph, const Node& node) {
  const Node& before = graph.producer(node, 0);
  return changesOnlyShape(graph, before) && graph.uses(before.id).size() == 1
             ? graph.producer(before, 0)
             : before;
}

void replaceWithMaker(Draft& draft, const Node& node, Blueprint work) {
  const Node& reshape = draft.graph().producer(node, 0);
  if (&makerOf(draft.graph(), node) == &reshape) return draft.become(node.id, std::move(work));
  Node same{.op = reshape.op, .inputs = reshape.inputs, .attributes = reshape.attributes};
  const std::string op = work.node.op->name;
  same.inputs[0] = draft.add(op, std::move(work));
  draft.become(node.id, {same});
}

void foldLayers(Context& context) {
  carryOutEverywhere(context, kPad, matchPad);
  context.visit(norms::kScale, topologicalIds(context.graph),
                [&](const Node& node) { norms::foldScale(context, node); });
  carryOutEverywhere(context, kActivate, matchActivation);
}

}  // namespace grapnel::tflite
