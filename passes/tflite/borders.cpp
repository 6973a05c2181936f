#include "core/analysis/layouts.h"
#include "passes/driver/edit.h"
#include "passes/rules/transposes/permutation.h"
#include "passes/tflite/passes.h"

namespace grapnel::tflite {

namespace {

void freeInput(Draft& draft, Node input, const Dims& order) {
  const Port tensor{input.id, 0};
  const TensorType type = input.output();
  input.reader().setShape(input, permuted(withoutSymbols(type.shape).dims(), order));
  draft.put(std::move(input));
  draft.redirect(tensor,
                 draft.add("back", draft.dialect.transpose(tensor, inverseOf(order), type.dtype)));
}

void freeOutput(Draft& draft, Node output, const Dims& order) {
  output.inputs[0] = transposed(draft, output.inputs[0], order, output.output().dtype);
  output.reader().forgetStoredShapes(output);
  draft.put(std::move(output));
}

Match<Edit> matchBorder(const Context& context, const Node& node) {
  const bool isInput = node.is(Kind::Input);
  if ((!isInput && !node.is(Kind::Result)) || node.attributes.find(kBorderPermutation) ||
      layoutOf(context.graph, isInput ? Port{node.id, 0} : node.inputs.at(0)) !=
          Layout::ChannelsFirst)
    return NotACandidate{};
  const Dims order = permutationInto(Layout::ChannelsLast, node.output().shape.rank());
  return Edit{
      fmt::format("The {} {} is now {}: its callers must change.", isInput ? "input" : "output",
                  context.graph.nameOf({node.id, 0}), describeOrder(order)),
      [&node, order, isInput](Draft& draft) {
        Node border = node;
        border.attributes.set(kBorderPermutation, order);
        (isInput ? freeInput : freeOutput)(draft, std::move(border), order);
      }};
}

}  // namespace

void freeBorders(Context& context) {
  if (context.pipeline.freeBorders && context.function == 0)
    carryOutEverywhere(context, kBorder, matchBorder);
}

}  // namespace grapnel::tflite
