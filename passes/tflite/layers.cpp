#include "core/ops/families.h"
#include "core/tflite/ops/ops.h"
#include "names/tflite.h"
#include "passes/driver/edit.h"
#include "passes/rules/numeric/norms.h"
#include "passes/rules/transposes/tidy.h"
#include "passes/tflite/passes.h"

namespace grapnel::tflite {

namespace {

Match<Edit> matchPad(const Context& context, const Node& layer) {
  const Graph& graph = context.graph;
  const Node& pad = graph.producer(layer, 0);
  if (!pad.is(op::PAD) || !pad.op->kernel || !layer.op->kernel ||
      layer.op->category != Category::Convolution)
    return NotACandidate{};
  const Meaning work = meaningOf(graph, layer);
  const Meaning before = meaningOf(graph, pad);
  const auto* convolution = work.get<meaning::Convolution>();
  const auto* zeros = before.get<meaning::Pad>();
  if (!convolution || !zeros || convolution->transposed ||
      convolution->slide.padding != Padding::Explicit)
    return NotACandidate{};
  const std::optional<Slide> slide =
      zeros->margins ? meaning::withMargins(convolution->slide, *zeros->margins) : std::nullopt;
  const bool fits = slide && meaning::padsAsSame(graph.typeOf(zeros->x).shape, *slide);
  if (!fits)
    return decline("{} puts its zeros elsewhere than SAME would, the only padding that {} has", pad,
                   layer);
  return Edit{
      fmt::format("{} can add the zeros of {} itself, without a copy of its input.", layer, pad),
      [&layer, x = pad.inputs[0]](Draft& draft) {
        Node& padding = draft.edit(layer.id);
        padding.inputs[0] = x;
        padding.attributes.set(attr::padding, std::string("SAME"));
      }};
}

Match<Edit> matchActivation(const Context& context, const Node& node) {
  const Graph& graph = context.graph;
  if (!node.isAnyOf({op::RELU, op::RELU6, op::RELU_N1_TO_1}) || !node.op->kernel ||
      node.output().dtype != DType::Float32)
    return NotACandidate{};
  const Node& maker = makerOf(graph, node);
  if (!maker.op->kernel || !maker.reader().activation(maker).isNone() ||
      !maker.isAnyOf({op::ADD, op::AVERAGE_POOL_2D, op::CONV_2D, op::CONV_3D, op::DEPTHWISE_CONV_2D,
                      op::FULLY_CONNECTED, op::MAX_POOL_2D, op::MUL, op::SUB}))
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
