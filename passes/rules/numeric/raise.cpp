#include "core/analysis/norms.h"
#include "core/graph/order.h"
#include "passes/driver/draft.h"
#include "passes/rules/numeric/norms.h"

namespace grapnel::norms {

namespace {

Match<Norm> matchSpelled(const Context& context, const Node& last) {
  const std::optional<Norm> norm = spelledNorm(context.graph, last);
  if (!norm) return NotACandidate{};
  const TensorType& x = context.graph.typeOf(norm->x);
  if (x.shape.rank() != 4 && x.shape.rank() != 5)
    return decline("{} normalizes the shape {}, and the op takes 4 or 5 dimensions", last, x.shape);
  if (layoutWithChannelsAt(norm->axis, x.shape.rank()) == Layout::Unknown)
    return decline("{} normalizes along dimension {}, where no layout has its channels", last,
                   norm->axis);
  if (x.dtype != DType::Float32 && x.dtype != DType::Float16 && x.dtype != DType::BFloat16)
    return decline("{} normalizes {} values, which the op does not take", last, x.dtype);
  if (auto obstacle = firstOf(context.servesOthers(norm->inner, last), context.isElsewhere(last)))
    return *obstacle;
  return *norm;
}

// The op takes plain float32 vectors.
Port asVector(Draft& draft, const std::string& name, Port operand) {
  while (draft.graph.typeOf(operand).shape.rank() != 1 && draft.graph[operand.node].is("Reshape") &&
         draft.graph[operand.node].controls.empty() && !draft.graph[operand.node].inputs.empty())
    operand = draft.graph[operand.node].inputs[0];
  if (draft.graph.typeOf(operand).shape.rank() != 1)
    operand = draft.add(name, "Reshape", {operand, draft.integers(name + "_shape", {-1})});
  if (draft.graph.typeOf(operand).dtype == DType::Float32) return operand;
  return draft.add(name + "_float", "Cast", {operand}, {{"DstT", DType::Float32}});
}

}  // namespace

void raise(Context& context) {
  context.visit(kRaise, context.graph.ids(), [&](const Node& last) {
    Match<Norm> norm = matchSpelled(context, last);
    if (!context.accept(kRaise, last, norm)) return;
    const Shape shape = context.graph.typeOf(norm->x).shape;
    Draft draft(context, last);
    const auto filled = [&](const char* name, Dim size, double value) {
      return draft.constant(name, Constant::of(Tensor::filled(DType::Float32, {size}, value)),
                            norm->x);
    };
    const auto vector = [&](const char* name, std::optional<Port> operand, double otherwise) {
      return operand ? asVector(draft, name, *operand) : filled(name, shape[norm->axis], otherwise);
    };
    const auto statistic = [&](const char* name, Port operand) {
      return norm->training ? filled(name, 0, 0) : asVector(draft, name, operand);
    };
    const std::string format(
        toString(layoutWithChannelsAt(norm->axis, shape.rank()), shape.rank()));
    draft.become(last.id, "FusedBatchNormV3",
                 {norm->x, vector("scale", norm->scale, 1), vector("offset", norm->offset, 0),
                  statistic("mean", norm->mean), statistic("variance", norm->variance)},
                 {{"epsilon", static_cast<float>(norm->epsilon)},
                  {"data_format", format},
                  {"is_training", norm->training}});
    draft.commit(kRaise, fmt::format("The arithmetic that ends at {} is a batch norm in {}, with "
                                     "{} statistics. As one op it can be folded, fused and timed.",
                                     last, format, norm->training ? "the batch's own" : "stored"));
  });
}

}  // namespace grapnel::norms
