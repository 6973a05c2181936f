#include "core/verify/counterparts.h"

#include "core/analysis/calls.h"
#include "core/analysis/differences.h"
#include "core/analysis/liveness.h"
#include "core/graph/dialect.h"
#include "core/ops/invocation.h"
#include "core/runtime/executor.h"
#include "core/verify/time_limit.h"
#include "kernels/cpu/elementwise.h"

namespace grapnel {

namespace {

struct WholeCall : NodeSource {
  const Model* model;
  const Node* node;
};

Tensors runWhole(const Invocation& call) {
  // On made-up values, a loop may never end.
  constexpr Seconds kLongest{5};
  const auto& whole = static_cast<const WholeCall&>(*call.node.source);
  Feeds feeds;
  for (int input = 0; input < whole.node->inputCount(); ++input)
    if (call.has(input)) feeds[whole.node->inputs[input]] = call.inputs[input];
  std::vector<Port> fetches(whole.node->outputs.size());
  for (int index = 0; Port & port : fetches) port = {whole.node->id, index++};
  Model model = *whole.model;
  model.functions[0].graph.change(whole.node->id, [](Node& node) { node.controls.clear(); });
  const Program program(model, feeds, fetches);
  const auto results =
      within(kLongest, {}, [&](const Progress& progress) { return program.run(progress); });
  if (!results) fail("it runs for over {:.0f} s", kLongest.count());
  return *results;
}

}  // namespace

Node asOneOp(const Model& model, const Node& node, Node flat) {
  static const Op kWhole = [] {
    Op op = Op::marker("loop or branch");
    op.registered = true;
    op.category = Category::Other;
    op.signature.inputs = {{.arity = Argument::Arity::Rest}};
    op.kernel = runWhole;
    return op;
  }();
  flat.op = &kWhole;
  flat.attributes = {
      {std::string_view("node"), fmt::format("{} {}", model.dialect->format().name, node.id)}};
  flat.source = std::make_shared<WholeCall>(WholeCall{{}, &model, &node});
  return flat;
}

Renames renamesBetween(const Model& expected, const Model& got) {
  Renames renames;
  if ((expected.source == got.source && expected.source) ||
      expected.dialect->format() != got.dialect->format())
    return renames;
  for (const auto& [inGot, inExpected] : matchNodes(expected.graph(), got.graph()))
    // Passes put transposes and reshapes in new places, so a match of two says little.
    if (const Node& node = got.graph()[inGot]; !node.is(Kind::Transpose) &&
                                               !node.is(Kind::Reshape) &&
                                               node.op == expected.graph()[inExpected].op &&
                                               node.name != expected.graph()[inExpected].name)
      renames[node.name] = expected.graph()[inExpected].name;
  return renames;
}

Port signedLike(FlatGraph& flat, Port tensor, Port other) {
  static const Op kShift = [] {
    Op op = Op::marker("(signed)");
    op.registered = true;
    op.category = Category::Arithmetic;
    op.signature.inputs.resize(1);
    op.kernel = [](const Invocation& call) {
      const Tensor wide = call.inputs[0].cast(DType::Int32);
      return Tensors{wide + INT8_MIN};
    };
    return op;
  }();
  TensorType type = flat.graph().typeOf(tensor);
  if (const TensorType& like = flat.graph().typeOf(other);
      type.dtype != DType::UInt8 || like.dtype != DType::Int8 || !like.quantization)
    return tensor;
  type.dtype = DType::Int8;
  return {flat.add({.name = flat.graph().nameOf(tensor),
                    .op = &kShift,
                    .inputs = {tensor},
                    .outputs = std::vector{type}}),
          0};
}

bool lowersControlFlow(const Model& expected, const Model& got,
                       const std::vector<std::string>& outputs) {
  const auto count = [&](const Model& model) {
    std::pair<int, int> functionalAndSwitches;
    forEachNodeBefore(model, outputs, [&](int, const Node& node) {
      functionalAndSwitches.first += node.is(Kind::While) || isBranch(node) ? 1 : 0;
      functionalAndSwitches.second += node.is(Kind::Switch) ? 1 : 0;
    });
    return functionalAndSwitches;
  };
  const auto [functional, switches] = count(expected);
  if (functional == 0) return false;
  const auto [functionalNow, switchesNow] = count(got);
  return functionalNow < functional && switchesNow > switches;
}

}  // namespace grapnel
