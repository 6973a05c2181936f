#include "passes/rules/transposes/chains.h"

#include "core/analysis/units.h"
#include "core/ops/queries.h"
#include "passes/driver/edit.h"
#include "passes/rules/transposes/permutation.h"
#include "passes/rules/transposes/tidy.h"

namespace grapnel {

namespace {

constexpr std::size_t kLongestChain = 8;

bool moves(const Graph& graph, const Node& node) {
  return (plainPermutation(graph, node) || changesOnlyShape(graph, node)) && node.controls.empty();
}

std::optional<Rearrangement> simplest(const Context& context, std::span<const Node* const> chain,
                                      bool transposeLast) {
  const Shape& source = context.graph.inputType(*chain.front(), 0).shape;
  return grapnel::simplest(
      context, source,
      transformed(chain, [&](const Node* node) { return moveOf(context.graph, *node); }),
      transposeLast);
}

Edit replacing(const Node& first, const Node& last, Rearrangement plan, std::string why) {
  return {std::move(why), [&first, &last, plan = std::move(plan)](Draft& draft) {
            rearranged(draft, first.inputs[0], plan, last.id);
          }};
}

Match<Edit> matchChain(const Context& context, const Node& last) {
  const Chain whole = chainEndingAt(context, last);
  for (std::span<const Node* const> chain = whole; chain.size() > 1; chain = chain.subspan(1)) {
    const auto transposes =
        std::ranges::count_if(chain, [](const Node* node) { return node->is(Kind::Transpose); });
    const std::optional<Rearrangement> plan =
        transposes > 0 ? simplest(context, chain, /*transposeLast=*/true) : std::nullopt;
    if (plan && std::pair(plan->permutation.empty() ? 0 : 1, plan->nodes()) <
                    std::pair<int, int>(transposes, chain.size()))
      return replacing(
          *chain.front(), last, *plan,
          fmt::format("From {} to {}, {} only move elements about. {} can do the same{}.",
                      *chain.front(), last, counted(chain.size(), "node"),
                      counted(plan->nodes(), "node"),
                      plan->permutation.empty() ? ", with no transpose" : ""));
  }
  return NotACandidate{};
}

bool followsAnyOrder(const Node& node) { return node.op->layout.role == LayoutRole::Agnostic; }

// Whether each reader is a transpose, drops a dimension, or leads to such nodes through ops that
// take any order.
bool meetsTransposeAfter(const Graph& graph, const Node& node, int depth = 6) {
  return !graph.uses(node.id).empty() &&
         std::ranges::all_of(graph.uses(node.id), [&](const Use& use) {
           const Node& reader = graph[use.consumer];
           if (reader.is(Kind::Transpose)) return true;
           return followsAnyOrder(reader) &&
                  (reader.output().shape.rank() < node.output().shape.rank() ||
                   (depth > 0 && graph.uses(node.id).size() <= 4 &&
                    meetsTransposeAfter(graph, reader, depth - 1)));
         });
}

bool meetsTransposeBefore(const Graph& graph, const Node& node, int depth = 6) {
  const Node& source = graph.producer(node, 0);
  return source.is(Kind::Transpose) ||
         (depth > 0 && followsAnyOrder(source) && meetsTransposeBefore(graph, source, depth - 1));
}

Match<Edit> matchCrossing(const Context& context, const Node& last) {
  const Graph& graph = context.graph;
  const Chain whole = chainEndingAt(context, last);
  if (whole.size() < 2) return NotACandidate{};
  const std::span<const Node* const> pair = std::span(whole).last(2);
  const Node& first = *pair[0];
  const bool sinks = first.is(Kind::Transpose);
  if (sinks == last.is(Kind::Transpose)) return NotACandidate{};
  const bool before = meetsTransposeBefore(graph, first);
  const bool after = meetsTransposeAfter(graph, last);
  if (sinks ? !after : !before || after) return NotACandidate{};
  const std::optional<Rearrangement> plan = simplest(context, pair, sinks);
  if (!plan || plan->nodes() > 2 || (sinks ? plan->after : plan->before)) return NotACandidate{};
  return replacing(
      first, last, *plan,
      fmt::format(
          "{} only splits or joins dimensions, so {} can pass it on its way to another transpose.",
          sinks ? last : first, sinks ? first : last));
}

}  // namespace

Move moveOf(const Graph& graph, const Node& node) {
  const Dims* permutation = plainPermutation(graph, node);
  return permutation ? Move(*permutation) : Move(node.output().shape);
}

Chain chainEndingAt(const Context& context, const Node& last) {
  Chain chain;
  for (const Node* node = &last; chain.size() < kLongestChain && moves(context.graph, *node);
       node = &context.graph.producer(*node, 0)) {
    if (!chain.empty() && !soleReaderOf(context, *node)) break;
    chain.insert(chain.begin(), node);
  }
  return chain;
}

Chain chainAfter(const Context& context, const Node& node) {
  Chain chain;
  for (const Node* next = soleReaderOf(context, node);
       next && chain.size() < kLongestChain && moves(context.graph, *next);
       next = soleReaderOf(context, *next))
    chain.push_back(next);
  return chain;
}

const Node* soleReaderOf(const Context& context, const Node& node) {
  const Uses& uses = context.graph.uses(node.id);
  return uses.size() == 1 && !context.keeps(node) ? &context.graph[uses.front().consumer] : nullptr;
}

std::optional<Rearrangement> simplest(const Context& context, const Shape& source,
                                      const std::vector<Move>& moves, bool transposeLast) {
  if (!source.hasRank() || source.elements() == 0) return std::nullopt;
  Arrangement arrangement(source);
  Dim highestRank = context.dialect.highestRank();
  for (const Move& move : moves) {
    if (const Dims* permutation = std::get_if<Dims>(&move)) {
      arrangement.transpose(*permutation);
      highestRank = std::max(highestRank, std::ssize(*permutation));
    } else if (!arrangement.reshape(std::get<Shape>(move))) {
      return std::nullopt;
    }
  }
  const Rearrangement plan = arrangement.simplest(transposeLast);
  if (std::ssize(plan.permutation) > highestRank) return std::nullopt;
  const auto canBeSpelled = [](const std::optional<Shape>& shape) {
    return !shape || std::ranges::count(withMinusOne(*shape), -1) <= 1;
  };
  return canBeSpelled(plan.before) && canBeSpelled(plan.after) ? std::optional(plan) : std::nullopt;
}

Port rearranged(Draft& draft, Port x, const Rearrangement& plan, std::optional<NodeId> heir) {
  const DType dtype = draft.graph().typeOf(x).dtype;
  int left = plan.nodes();
  const auto append = [&](std::string_view name, Blueprint blueprint) {
    if (--left > 0 || !heir) return draft.add(name, std::move(blueprint));
    draft.become(*heir, std::move(blueprint));
    return Port{*heir, 0};
  };
  if (left == 0 && heir) draft.bypass(*heir, x);
  if (plan.before) x = append("split", draft.dialect.reshape(x, withMinusOne(*plan.before), dtype));
  if (!plan.permutation.empty())
    x = append("transpose", draft.dialect.transpose(x, plan.permutation, dtype));
  if (plan.after) x = append("join", draft.dialect.reshape(x, withMinusOne(*plan.after), dtype));
  return x;
}

bool changesOnlyShape(const Graph& graph, const Node& node) {
  if (node.is(Kind::Reshape) || node.is(Kind::Squeeze) || node.is(Kind::Unsqueeze) ||
      node.is(Kind::Flatten))
    return hasDeclaredInputs(node);
  const Dims* permutation = plainPermutation(graph, node);
  return permutation && isReshape(graph.inputType(node, 0).shape, *permutation);
}

void shortenChains(Context& context, const Rule& rule) {
  carryOutEverywhere(context, rule, matchChain);
}

void crossReshapes(Context& context, const Rule& rule) {
  carryOutEverywhere(context, rule, matchCrossing);
}

}  // namespace grapnel
