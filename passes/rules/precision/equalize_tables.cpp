#include "passes/rules/precision/equalize_tables.h"

#include "core/ops/queries.h"
#include "kernels/cpu/elementwise.h"
#include "passes/rules/precision/scaling.h"

namespace grapnel::precision {
namespace {

// Where integer ops read the rows, those get one scale again.
bool givesRowsToFloatOps(const Context& context, const IntegerPlan& plan, const Layer& layer) {
  const auto gather = as<meaning::Gather>(context.graph, context.graph[layer.id]);
  return gather && layer.weights->shape.resolveAxis(gather->axis.value) == 0 &&
         !context.keeps(Port{layer.id, 0}) &&
         std::ranges::none_of(context.graph.uses(layer.id),
                              [&](const Use& use) { return plan.worksOnIntegers(use.consumer); });
}

// A column with each row's share of the table's range.
Tensor sharesOf(const ChannelRanges& rows) {
  const Dim count = std::ssize(rows.lows);
  const double largest = rows.magnitude();
  return Tensor::of(DType::Float32, {count, 1}, transformed(countingUp(0, count), [&](Dim row) {
                      return std::max(rows.magnitude(row) / largest, 0x1p-20);
                    }));
}

void equalizeTable(Context& context, const Narrower& format,
                   const std::vector<const Layer*>& lookups) {
  const Node& first = context.graph[lookups[0]->id];
  const Tensor table = lookups[0]->weights->dense();
  ChannelRanges rows;
  rows.add(table, 0);
  if (!isWorthAnOp(rows) || !context.permits(kEqualize, first)) return;
  const Tensor shares = sharesOf(rows);
  Draft draft(context, first);
  const Port even = draft.constant("table", Constant::of(table / shares));
  const Port factors = draft.constant("factors", Constant::of(shares));
  for (const Layer* lookup : lookups) {
    const Node& node = context.graph[lookup->id];
    draft.connect(node.id, 0, even);
    const Port own = draft.add(
        "factor",
        {{.op = node.op, .inputs = {factors, node.inputs[1]}, .attributes = node.attributes}});
    scaleBack(draft, {node.id, 0},
              [&] { return draft.add("unscale", format.multiplication(), {{node.id, 0}, own}); });
  }
  draft.commit(kEqualize,
               fmt::format("The table of {} has a few large rows: {}. The others are scaled up, "
                           "and a multiplication scales them back. That changes no output.",
                           first, describeSpread(rows)));
}

}  // namespace

void equalizeTables(Context& context, const Narrower& format, const IntegerPlan& plan) {
  std::map<Port, std::vector<const Layer*>> lookups;
  for (const IntegerOp& op : plan.ops())
    if (op.layer && !op.layer->x)
      lookups[context.graph[op.layer->id].inputs[0]].push_back(op.layer);
  for (const auto& [table, layers] : lookups)
    if (std::ranges::all_of(
            layers, [&](const Layer* layer) { return givesRowsToFloatOps(context, plan, *layer); }))
      equalizeTable(context, format, layers);
}

}  // namespace grapnel::precision
