#include "passes/rules/structure/simplify.h"

#include "core/analysis/units.h"
#include "core/onnx/dialect.h"
#include "core/onnx/ops/parameters.h"
#include "core/ops/queries.h"
#include "names/onnx.h"
#include "passes/driver/edit.h"
#include "passes/onnx/passes.h"
#include "passes/rules/transposes/tidy.h"

namespace grapnel::onnx {

namespace {

// Also an Expand that repeats nothing, and a Gather of the one slice that there is.
bool reshapes(const Graph& graph, const Node& node) {
  if (changesOnlyShape(graph, node)) return true;
  if (!node.op->kernel || !hasDeclaredInputs(node)) return false;
  const Shape& x = graph.inputType(node, 0).shape;
  if (node.is(op::Gather))
    return x[node.integer(attr::axis)] == 1 && graph.inputType(node, 1).shape.elements() == 1;
  return node.is(op::Expand) && x.isComplete() && x.elements() == node.output().shape.elements();
}

Match<Edit> mergeUnsqueezes(const Context& context, const Node& first, const Node& second) {
  const Graph& graph = context.graph;
  if (!first.is(Kind::Unsqueeze) || !second.is(Kind::Unsqueeze) ||
      !std::ranges::all_of(graph.uses(first.id),
                           [&](const Use& use) { return reshapes(graph, graph[use.consumer]); }))
    return NotACandidate{};
  const auto axesOf = [&](const Node& node) {
    std::optional<Dims> axes = integersOf({graph, node}, attr::axes).known();
    if (!axes) return axes;
    for (Dim& axis : *axes) axis = node.output().shape.resolveAxis(axis).value_or(-1);
    return std::ranges::count(*axes, -1) == 0 ? axes : std::nullopt;
  };
  std::optional<Dims> inner = axesOf(first);
  std::optional<Dims> outer = axesOf(second);
  if (!inner || !outer) return NotACandidate{};
  std::ranges::sort(*outer);
  for (const Dim added : *outer)
    for (Dim& axis : *inner) axis += axis >= added ? 1 : 0;
  inner->insert(inner->end(), outer->begin(), outer->end());
  std::ranges::sort(*inner);
  Blueprint both = make(context.dialect, op::Unsqueeze, {first.inputs[0]});
  setIntegers(both, attr::axes, *inner);
  return merging(first, second, both);
}

// Its starts, ends, axes and steps.
std::optional<std::array<Dims, 4>> listsOfSlice(const Graph& graph, const Node& node) {
  const auto slice = node.is(op::Slice) ? as<meaning::Slice>(graph, node) : std::nullopt;
  if (!slice || !slice->ranges || !slice->bounds) return std::nullopt;
  const auto& [starts, ends, steps, axes] = *slice->bounds;
  std::array<Dims, 4> lists;
  for (std::size_t i = 0; const Integers* list : {&starts, &ends, &axes, &steps}) {
    const std::optional<Dims> known = list->known();
    if (!known) return std::nullopt;
    lists.at(i++) = *known;
  }
  return lists;
}

Match<Edit> mergeSlices(const Context& context, const Node& first, const Node& second) {
  const Graph& graph = context.graph;
  auto lists = listsOfSlice(graph, first);
  const auto slicesElsewhere = [&](const Use& use) {
    const auto other = listsOfSlice(graph, graph[use.consumer]);
    return other && std::ranges::find_first_of((*other)[2], (*lists)[2]) == (*other)[2].end();
  };
  const auto more = listsOfSlice(graph, second);
  if (!lists || !more || !std::ranges::all_of(graph.uses(first.id), slicesElsewhere))
    return NotACandidate{};
  Blueprint both = make(context.dialect, op::Slice, {first.inputs[0]});
  for (std::size_t i = 0;
       const AttributeName name : {attr::starts, attr::ends, attr::axes, attr::steps}) {
    Dims& list = lists->at(i);
    list.insert(list.end(), more->at(i).begin(), more->at(i).end());
    if (++i < lists->size() || inputIndex(both.node, name) >= 0) setIntegers(both, name, list);
  }
  return merging(first, second, both);
}

// The one dimension along which a Slice takes a plain range, and that range.
std::optional<std::pair<int, SliceRange>> plainCut(const Graph& graph, const Node& node) {
  const auto slice = node.is(op::Slice) ? as<meaning::Slice>(graph, node) : std::nullopt;
  const auto ranges = slice ? slice->ranges : std::nullopt;
  std::optional<std::pair<int, SliceRange>> cut;
  for (int axis = 0; ranges && axis < std::ssize(*ranges); ++axis) {
    const SliceRange& range = (*ranges)[axis];
    if (range.stride != 1 || !isKnown(range.start)) return std::nullopt;
    if (range.start == 0 && range.count == graph.inputType(node, 0).shape[axis]) continue;
    if (cut || range.count < 1) return std::nullopt;
    cut = {axis, range};
  }
  return cut;
}

Match<Edit> slicePart(const Graph& graph, const Node& whole, const Node& node) {
  const auto cut = plainCut(graph, node);
  if (!cut || whole.output().shape.resolveAxis(whole.integer(attr::axis)) != cut->first)
    return NotACandidate{};
  for (Dim start = 0; const Port part : whole.inputs) {
    const Dim size = graph.typeOf(part).shape[cut->first];
    if (start == cut->second.start && size == cut->second.count)
      return bypassing(
          node, part,
          fmt::format("{} takes out of {} just what {} put in.", node, whole, graph[part.node]));
    start = add(start, size);
  }
  return NotACandidate{};
}

// Whether the node is a Concat that only another reads, along the same dimension.
bool isInnerConcat(const Graph& graph, const Node& node) {
  if (!node.is(Kind::Concat) || graph.uses(node.id).size() != 1) return false;
  const Node& outer = graph[graph.uses(node.id).front().consumer];
  const Shape& shape = node.output().shape;
  const Dim axis = node.integer(attr::axis);
  return outer.is(Kind::Concat) &&
         (outer.integer(attr::axis) == axis ||
          (shape.hasRank() &&
           shape.resolveAxis(outer.integer(attr::axis)) == shape.resolveAxis(axis)));
}

// A chain merges at its end, all at once.
Match<Edit> mergeConcats(const Context& context, const Node& node) {
  const Graph& graph = context.graph;
  if (isInnerConcat(graph, node)) return NotACandidate{};
  Node flat = node;
  flat.inputs.clear();
  for (std::vector open(node.inputs.rbegin(), node.inputs.rend()); !open.empty();) {
    const Port input = open.back();
    open.pop_back();
    if (const Node& part = graph[input.node]; isInnerConcat(graph, part)) {
      open.insert(open.end(), part.inputs.rbegin(), part.inputs.rend());
    } else if (graph.typeOf(input).shape[node.integer(attr::axis)] != 0) {
      flat.inputs.push_back(input);
    }
  }
  if (flat.inputs == node.inputs || flat.inputs.empty()) return NotACandidate{};
  return becoming(
      node, {flat},
      fmt::format("{} can join the parts of its parts itself, and needs no empty ones.", node));
}

bool holdsEvery(DType wide, DType narrow) {
  using enum DType;
  if (narrow == Bool) return isNumeric(wide);
  if (wide == Int64) return narrow == Int32 || narrow == Int16 || narrow == Int8 || narrow == UInt8;
  return (wide == Float32 || wide == Float64) && isFloating(narrow) &&
         byteSize(narrow) < byteSize(wide);
}

Match<Edit> matchMerge(const Context& context, const Node& node) {
  const Graph& graph = context.graph;
  const Node& before = graph.producer(node, 0);
  const DType dtype = node.output().dtype;
  if (!node.op->kernel || !hasDeclaredInputs(node)) return NotACandidate{};
  if (node.is(Kind::Concat)) return mergeConcats(context, node);
  if (node.is(op::CastLike) && isNumeric(dtype))
    return becoming(
        node, context.dialect.cast(node.inputs[0], dtype),
        fmt::format("{} always casts to {}, so it need not look at another tensor.", node, dtype));
  if (!before.op->kernel || !hasDeclaredInputs(before)) return NotACandidate{};
  if (reshapes(graph, node) && reshapes(graph, before)) {
    Match<Edit> merged = mergeReshapes(context, before, node, reshapes);
    return merged ? merged : mergeUnsqueezes(context, before, node);
  }
  if (node.is(op::Slice) && before.is(Kind::Concat)) return slicePart(graph, before, node);
  if (node.is(op::Slice) && before.is(op::Slice)) return mergeSlices(context, before, node);
  if (node.is(Kind::Cast) && before.is(Kind::Cast) && isNumeric(dtype) &&
      holdsEvery(before.output().dtype, graph.inputType(before, 0).dtype))
    return merging(before, node, context.dialect.cast(before.inputs[0], dtype));
  if (node.is(op::ConcatFromSequence) && before.is(op::SequenceConstruct) &&
      node.integer(attr::new_axis) == 0)
    return merging(
        before, node,
        make(context.dialect, op::Concat, before.inputs, {{attr::axis, node.integer(attr::axis)}}));
  return NotACandidate{};
}

Match<Edit> matchSplit(const Context& context, const Node& first) {
  const Graph& graph = context.graph;
  const auto cut = plainCut(graph, first);
  if (!cut || cut->second.start != 0) return NotACandidate{};
  const Port x = first.inputs[0];
  std::map<Dim, std::pair<Dim, const Node*>> byStart{{0, {cut->second.count, &first}}};
  for (const Use& use : graph.uses(x.node))
    if (const auto other = use.output == x.index && use.input == 0
                               ? plainCut(graph, graph[use.consumer])
                               : std::nullopt;
        other && other->first == cut->first)
      byStart.try_emplace(other->second.start, other->second.count, &graph[use.consumer]);
  std::vector<const Node*> slices;
  Dims sizes;
  Dim end = 0;
  for (; byStart.contains(end); end += sizes.back()) {
    sizes.push_back(byStart[end].first);
    slices.push_back(byStart[end].second);
  }
  if (end != graph.typeOf(x).shape[cut->first]) return NotACandidate{};
  Blueprint split = make(context.dialect, op::Split, {x}, {{attr::axis, std::int64_t{cut->first}}});
  setIntegers(split, attr::split, sizes);
  split.node.outputs = std::vector<TensorType>(slices.size());
  split.node.labels = std::make_shared<std::vector<Label>>(
      transformed(slices, [&](const Node* slice) { return Label{graph.nameOf({slice->id, 0})}; }));
  return Edit{fmt::format("{} take {} apart, which one Split does.",
                          counted(slices.size(), "slice"), graph.nameOf(x)),
              [=](Draft& draft) {
                const NodeId id = draft.add("Split", split).node;
                for (int port = 0; const Node* slice : slices)
                  draft.bypass(slice->id, {id, port++});
              }};
}

// Two dropouts draw apart, and engines want each quantized op to have its own pair.
bool mayMerge(const Node& node) {
  return !node.is(op::Dropout) && !node.has(Trait::MarksQuantization);
}

}  // namespace

void simplify(Context& context) {
  using namespace simplifying;
  inRounds(context, [&] {
    foldConstantsAndTargets(context);
    removeNoOps(context, kIdle);
    carryOutEverywhere(context, kMerge, matchMerge);
    mergeDuplicates(context, kDuplicate, mayMerge);
    carryOutEverywhere(context, kSplit, matchSplit);
  });
}

}  // namespace grapnel::onnx
