
#include <algorithm>

#include "core/analysis/summary.h"
#include "core/analysis/units.h"
#include "core/tensorflow/dialect.h"
#include "names/tensorflow.h"
#include "passes/tensorflow/layout/layout.h"
#include "passes/tensorflow/passes.h"

namespace grapnel::layout {
namespace {

// Null unless the node is a Transpose by a constant int32 permutation.
const Dims* permutationOf(const Graph& graph, const Node& node) {
  if (!node.is(op::Transpose) || node.inputCount() != 2) return nullptr;
  const TensorType& type = graph.inputType(node, 1);
  const bool constant =
      graph.producer(node, 1).constant() && type.dtype == DType::Int32 && type.values;
  return constant && isPermutation(*type.values) ? &*type.values : nullptr;
}

bool undoEachOther(const Graph& graph, const Node& first, const Node& second) {
  if (first.op != second.op) return false;
  if (!first.is(op::Transpose))
    return first.text(attr::src_format) == second.text(attr::dst_format) &&
           first.text(attr::dst_format) == second.text(attr::src_format);
  const Dims* there = permutationOf(graph, first);
  const Dims* back = permutationOf(graph, second);
  return there && back && there->size() == back->size() &&
         std::ranges::is_sorted(permuted(*there, *back));
}

// Gives the adapter that `second` undoes.
Match<const Node*> matchPair(const Graph& graph, const Node& second, NodeId firstAdded) {
  if (second.id < firstAdded || second.op->category != Category::Transpose) return NotACandidate{};
  const Node& first = graph.producer(second, 0);
  if (!undoEachOther(graph, first, second)) return NotACandidate{};
  if (first.id < firstAdded)
    return decline("{} undoes {}, but Grappler cancels only the transposes that it added itself",
                   second, first);
  return &first;
}

struct AroundPad {
  const Node* before;
  std::vector<const Node*> after;
  Dims paddings;
};

// x → Transpose → Pad → Transpose⁻¹   becomes   x → Identity → Pad' → Identity
Match<AroundPad> matchAroundPad(const Context& context, const Node& pad) {
  if (!pad.is(op::Pad) && !pad.is(op::PadV2)) return NotACandidate{};
  const Graph& graph = context.graph;
  const Node& before = graph.producer(pad, 0);
  if (!before.is(op::Transpose)) return NotACandidate{};
  std::vector<const Node*> after;
  const Node* other = nullptr;
  for (const Use& use : graph.uses(pad.id)) {
    const Node& reader = graph[use.consumer];
    if (use.isControl()) continue;
    if (use.input == 0 && undoEachOther(graph, before, reader)) {
      after.push_back(&reader);
    } else {
      other = &reader;
    }
  }
  if (after.empty()) return NotACandidate{};
  if (other) return decline("{} is also read by {}, which needs it in this layout", pad, *other);

  const Node& paddings = graph.producer(pad, 1);
  const Dims& back = *permutationOf(graph, *after.front());
  const auto& values = paddings.output().values;
  if (!paddings.constant() || paddings.output().dtype != DType::Int32 || !values ||
      values->size() != 2 * back.size())
    return decline("The paddings of {} are not an int32 constant, so they cannot be reordered",
                   pad);
  if (auto obstacle =
          firstOf(context.hasOtherReader(before, pad), context.hasOtherReader(paddings, pad),
                  context.isKept(before), context.isKept(pad), context.isKept(paddings),
                  context.isElsewhere(pad)))
    return *obstacle;
  return AroundPad{&before, std::move(after), permuted(*values, back, 2)};
}

}  // namespace

void cancelPair(Context& context, const Node& second, NodeId firstAdded) {
  Match<const Node*> match = matchPair(context.graph, second, firstAdded);
  if (!context.accept(kCancel, second, match)) return;
  const Node& first = **match;
  Draft draft(context, second);
  draft.redirect({second.id, 0}, first.inputs[0]);
  removeAdapter(draft, first);
  removeAdapter(draft, second);
  const Node& source = context.graph.producer(first, 0);
  const double bytes = bytesTransposed(first) + bytesTransposed(second);
  draft.commit(
      kCancel,
      fmt::format(
          "The two {} after {} undo each other, so both go{}.",
          first.is(op::Transpose) ? "transposes" : "permutations", source,
          bytes > 0 ? fmt::format(": {} less to move in each run", formatBytes(bytes)) : ""),
      Unread::Stays);
}

void cancelAroundPad(Context& context, const Node& pad) {
  Match<AroundPad> match = matchAroundPad(context, pad);
  if (!context.accept(kCancelAroundPad, pad, match)) return;
  Draft draft(context, pad);
  const Node& paddings = context.graph.producer(pad, 1);
  draft.edit(paddings.id)
      .attributes.set(attr::value, Constant::ofInts(match->paddings, paddings.output().shape));
  draft.edit(pad.id).attributes.erase(attr::_output_shapes);
  match->after.push_back(match->before);
  for (const Node* transpose : match->after) {
    Node& identity = draft.edit(transpose->id);
    identity.op = &tensorflowOp(op::Identity);
    identity.inputs.resize(1);
    identity.attributes.erase(attr::Tperm);
    identity.attributes.erase(attr::_output_shapes);
  }
  draft.commit(kCancelAroundPad,
               fmt::format("The transposes before and after {} undo each other. With its paddings "
                           "reordered, it needs neither, and they become Identity nodes.",
                           pad),
               Unread::Stays);
}

}  // namespace grapnel::layout
