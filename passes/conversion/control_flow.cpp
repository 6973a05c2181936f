// Loops and branches. Each becomes the other format's plainest one, with bodies that are built
// anew:
//
//   Scan(state, rows)   becomes   WHILE(goes on, round, state, stack), which reads rows[round] and
//                                 writes stack[round]
#include <set>

#include "core/analysis/liveness.h"
#include "core/analysis/weights.h"
#include "core/graph/order.h"
#include "core/ops/reading.h"
#include "passes/conversion/lowering.h"

namespace grapnel::conversion {

using namespace meaning;

namespace {

TensorType counterType() { return {.dtype = DType::Int32, .shape = Shape::scalar()}; }

Ports partOf(const Ports& all, int first, int last) {
  return {all.begin() + first, all.begin() + last};
}
Ports partOf(const Ports& all, int first) { return {all.begin() + first, all.end()}; }

Ports chained(Ports first, const Ports& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Exporters write a counted loop as one whose condition stays true.
bool keepsGoing(const Function& body) {
  const Port condition = pastIdentities(body.graph, body.graph[body.results[0]].inputs.at(0));
  return condition.node == body.arguments[1] || constantFlag(body.graph, condition) == true;
}

}  // namespace

Ports Lowering::call(int function, const Ports& arguments) {
  const Function& callee = context_.model.functions[function];
  if (context_.calls().isUnderRecursion(function)) fail("{} recurses", callee.name);
  if (arguments.size() != callee.arguments.size()) fail("its inputs do not fit {}", callee.name);
  std::map<NodeId, Ports> values;
  for (auto argument = arguments.begin(); const NodeId id : callee.arguments)
    values[id] = {*argument++};
  const NodeSet needed = neededByData(callee.graph, callee.results);
  for (const Node* inner : topologicalOrder(callee.graph)) {
    if (!needed.contains(inner->id) || values.contains(inner->id)) continue;
    values[inner->id] = about(fmt::format("at {} ({}) in its body", *inner, inner->op->name), [&] {
      if (inner->is(Kind::Absent)) return Ports{absent()};
      if (inner->constant() && isNumeric(inner->constant()->dtype))
        return Ports{stored(inner->constant()->dense())};
      Node own = *inner;
      for (Port& input : own.inputs) {
        if (input.index >= std::ssize(values[input.node])) fail("an input of it is not converted");
        input = values[input.node][input.index];
      }
      return own.is(Kind::Result) ? Ports{widened(own.inputs.at(0))} : lower(own);
    });
  }
  return transformed(callee.results, [&](NodeId id) { return values[id].at(0); });
}

Subgraph Lowering::outline(const std::vector<TensorType>& types,
                           const std::function<Ports(const Ports&)>& body) {
  const NodeId first = first_ + count_;
  Subgraph outlined{transformed(types, [&](const TensorType& type) { return argument(type); })};
  outlined.results = body(outlined.arguments);
  std::set<Port> seen;
  for (Ports open = outlined.results; !open.empty();) {
    const Port tensor = open.back();
    open.pop_back();
    const Node& maker = graph_[tensor.node];
    if (!seen.insert(tensor).second || maker.constant() || maker.is(Kind::Absent)) continue;
    if (tensor.node < first) outlined.captured.push_back(tensor);
    if (tensor.node >= first) std::ranges::copy(maker.inputs, std::back_inserter(open));
  }
  return outlined;
}

Ports Lowering::unrolled(const Repetition& loop, Dim count) {
  Ports carried = loop.carried;
  std::vector<Ports> stacks;
  for (Dim round = 0; round < count; ++round) {
    const Repetition::Round next = loop.body(integer(round), carried);
    carried = next.carried;
    stacks.resize(next.items.size());
    for (auto stack = stacks.begin(); const Port item : next.items)
      (stack++)->push_back(unsqueezed(item, 0));
  }
  for (const Ports& stack : stacks) carried.push_back(joined(stack));
  return carried;
}

// What holds for the carried tensors in every round, and one round's items. It builds the body on
// trial until that settles.
std::pair<std::vector<TensorType>, Ports> Lowering::settledTypes(const Repetition& loop) {
  auto types = transformed(loop.carried, [&](Port first) {
    return TensorType{.dtype = typeOf(first), .shape = shapeOf(first)};
  });
  for (;;) {
    const Ports arguments =
        transformed(types, [&](const TensorType& type) { return argument(type); });
    const Repetition::Round round = loop.body((*this)[argument(counterType())], arguments);
    bool isSettled = true;
    for (std::size_t i = 0; i < types.size(); ++i) {
      const Shape common = either(types[i].shape, shapeOf(round.carried.at(i)));
      if (!common.hasRank()) fail("what it carries changes its rank");
      isSettled = std::exchange(types[i].shape, common) == common && isSettled;
    }
    if (isSettled) return {types, round.items};
  }
}

// With a row for each round. A loop that may end early has one spare row, to which it appends.
Ports Lowering::emptyStacks(const Repetition& loop, const Ports& items) {
  const Size rows = loop.goesOn ? Size(1) : Size(maximum((*this)[known(loop.count)], 0));
  Ports stacks;
  Ports firstItems;
  for (const Port item : items) {
    std::vector<Size> sizes{rows};
    for (int axis = 0; axis < rankOf(item); ++axis) {
      const std::optional<Term> size = sizeWhenRun(shapeOf(item)[axis]);
      if (!size && firstItems.empty()) firstItems = loop.body(integer(0), loop.carried).items;
      sizes.emplace_back(size ? *size : sizeOf(firstItems[stacks.size()], axis));
    }
    stacks.push_back(filled(sizes, 0, typeOf(item)));
  }
  return stacks;
}

Ports Lowering::repeat(const Repetition& loop) {
  if (const Dim count = loop.count && !loop.goesOn ? listIn(*loop.count).single() : 0;
      count > 0 && count <= builder.mostUnrolled(target()))
    return unrolled(loop, count);
  auto [types, items] = settledTypes(loop);
  const Ports stacks = emptyStacks(loop, items);
  const int carried = static_cast<int>(types.size());
  types.insert(types.begin(), counterType());
  for (const Port stack : stacks)
    types.push_back({.dtype = typeOf(stack),
                     .shape = loop.goesOn ? shapeOf(stack).with(0, kUnknown) : shapeOf(stack)});
  const auto mayStart = [&](Term round, std::optional<Port> goesOn) -> Port {
    if (!loop.count) return known(goesOn);
    return goesOn ? both(less(round, *loop.count), (*this)[*goesOn]) : less(round, *loop.count);
  };
  const Port starts = mayStart(integer(0), loop.goesOn);
  const Ports first = chained(chained({integer(0)}, loop.carried), stacks);
  const Subgraph body = outline(types, [&](const Ports& arguments) {
    const Term round = (*this)[arguments[0]];
    const Repetition::Round next = loop.body(round, partOf(arguments, 1, carried + 1));
    const Term following = round + 1;
    Ports results = chained({mayStart(following, next.goesOn), following}, next.carried);
    for (auto stack = arguments.begin() + carried + 1; const Port item : next.items) {
      const Term row = unsqueezed(item, 0);
      results.push_back(loop.goesOn ? joined({*stack++, row})
                                    : add(Scatter{*stack++, reshaped(round, {1, 1}), row}));
    }
    return results;
  });
  Ports results = partOf(builder.loop(*this, starts, first, body), 1);
  for (auto stack = results.begin() + carried; loop.goesOn && stack != results.end(); ++stack)
    *stack = sliced(*stack, 0, 1);
  return results;
}

Ports Lowering::lowerLoop(const Node& source, int body, int carried) {
  const Reading at{graph_, source};
  const Term yes = constant(Tensor::filled(DType::Bool, {}, 1));
  const bool isCounted = at.has(0) && keepsGoing(context_.model.functions[body]) &&
                         (!at.has(1) || constantFlag(graph_, at.input(1)) == true);
  Repetition loop{.carried = partOf(source.inputs, 2, carried + 2)};
  if (at.has(0))
    loop.count = cast(minimum(reshaped(at.input(0), Shape::scalar()), INT32_MAX), DType::Int32);
  if (!isCounted) loop.goesOn = at.has(1) ? reshaped(at.input(1), Shape::scalar()) : yes;
  loop.body = [&](Term round, const Ports& values) {
    const Ports results = call(body, chained(chained({cast(round, DType::Int64), yes}, values),
                                             partOf(source.inputs, carried + 2)));
    Repetition::Round next{partOf(results, 1, carried + 1), partOf(results, carried + 1)};
    if (!isCounted) next.goesOn = reshaped(results[0], Shape::scalar());
    return next;
  };
  return repeat(loop);
}

Ports Lowering::lowerScan(const Node& source, const Scanning& ways, int body, int carried) {
  const Term count = sizeOf(source.inputs[carried], ways.inputs.axis(0));
  const auto oneRound = [&](Term round, const Ports& values) {
    Ports arguments = values;
    for (int i = 0; i < ways.count; ++i)
      arguments.push_back(taken(source.inputs[carried + i], ways.inputs.axis(i),
                                ways.inputs.goesBack(i) ? count - 1 - round : round));
    const Ports results =
        call(body, chained(arguments, partOf(source.inputs, carried + ways.count)));
    return Repetition::Round{partOf(results, 0, carried), partOf(results, carried)};
  };
  Ports results = repeat({count, std::nullopt, partOf(source.inputs, 0, carried), oneRound});
  for (int i = 0; carried + i < std::ssize(results); ++i) {
    Port& stack = results[carried + i];
    if (ways.outputs.goesBack(i)) stack = add(Reverse{stack, {Dims{0}}});
    stack = moved(stack, 0, ways.outputs.axis(i));
  }
  return results;
}

Ports Lowering::lowerControlFlow(const Node& source, const std::vector<Call>& calls) {
  const int first = calls[0].function;
  if (const std::optional<int> carried = carriedBy(source, context_.model.functions[first])) {
    const std::optional<Scanning> ways = source.reader().scanning(source);
    return ways ? lowerScan(source, *ways, first, *carried) : lowerLoop(source, first, *carried);
  }
  if (source.is(Kind::Call) && calls[0].direct) return call(first, source.inputs);
  if (calls.size() != 2 || (!source.is(Kind::If) && !source.is(Kind::While)))
    fail("{}", Refusal().why);
  const auto resultsOf = [&](const Call& call) {
    return context_.model.functions[call.function].results.size();
  };
  if (source.is(Kind::While)
          ? resultsOf(calls[0]) != 1 || resultsOf(calls[1]) != source.inputs.size()
          : resultsOf(calls[0]) != resultsOf(calls[1]) || source.inputs.empty())
    fail("its bodies do not give the results that it needs");
  const auto truthOf = [&](Port x) { return cast(reshaped(x, Shape::scalar()), DType::Bool); };
  if (source.is(Kind::While))
    return repeat({std::nullopt, truthOf(call(first, source.inputs).at(0)), source.inputs,
                   [&](Term, const Ports& values) {
                     const Ports next = call(calls[1].function, values);
                     return Repetition::Round{next, {}, truthOf(call(first, next).at(0))};
                   }});
  const Port condition = truthOf(source.inputs.at(0));
  const auto branch = [&](const Call& taken) {
    return outline({},
                   [&](const Ports&) { return call(taken.function, partOf(source.inputs, 1)); });
  };
  Subgraph then = branch(calls[0]);
  Subgraph otherwise = branch(calls[1]);
  // Both take the same arguments, and at least one.
  const Ports all = chained(chained({condition}, then.captured), otherwise.captured);
  const std::set<Port> captured(all.begin(), all.end());
  then.captured = otherwise.captured = {captured.begin(), captured.end()};
  std::vector<TensorType> types(then.results.size());
  for (std::size_t i = 0; i < types.size(); ++i)
    types[i] = either(graph_.typeOf(then.results[i]), graph_.typeOf(otherwise.results.at(i)));
  return put(builder.branch(*this, condition, then, otherwise), types);
}

}  // namespace grapnel::conversion
