
#include <algorithm>

#include "core/analysis/summary.h"
#include "core/analysis/units.h"
#include "core/tensorflow/dialect.h"
#include "names/tensorflow.h"
#include "passes/tensorflow/layout/layout.h"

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

void becomeIdentity(Node& transpose) {
  transpose.op = &tensorflowOp(op::Identity);
  transpose.inputs.resize(1);
  transpose.attributes.erase(attr::Tperm);
  transpose.attributes.erase(attr::_output_shapes);
}

}  // namespace

Match<Edit> matchPair(const Graph& graph, const Node& second, NodeId firstAdded) {
  if (second.id < firstAdded || second.op->category != Category::Transpose) return NotACandidate{};
  const Node& first = graph.producer(second, 0);
  if (!undoEachOther(graph, first, second)) return NotACandidate{};
  if (first.id < firstAdded)
    return decline("{} undoes {}, but Grappler cancels only the transposes that it added itself",
                   second, first);
  const double bytes = bytesTransposed(first) + bytesTransposed(second);
  return Edit{
      fmt::format(
          "The two {} after {} undo each other, so both go{}.",
          first.is(op::Transpose) ? "transposes" : "permutations", graph.producer(first, 0),
          bytes > 0 ? fmt::format(": {} less to move in each run", formatBytes(bytes)) : ""),
      [&first, &second](Draft& draft) {
        draft.redirect({second.id, 0}, first.inputs[0]);
        removeAdapter(draft, first);
        removeAdapter(draft, second);
      },
      Unread::Stays};
}

Match<Edit> matchAroundPad(const Context& context, const Node& pad) {
  if (!pad.is(op::Pad) && !pad.is(op::PadV2)) return NotACandidate{};
  const Graph& graph = context.graph;
  const Node& before = graph.producer(pad, 0);
  if (!before.is(op::Transpose)) return NotACandidate{};
  std::vector<const Node*> transposes;
  const Node* other = nullptr;
  for (const Use& use : graph.uses(pad.id)) {
    const Node& reader = graph[use.consumer];
    if (use.isControl()) continue;
    if (use.input == 0 && undoEachOther(graph, before, reader)) {
      transposes.push_back(&reader);
    } else {
      other = &reader;
    }
  }
  if (transposes.empty()) return NotACandidate{};
  if (other) return decline("{} is also read by {}, which needs it in this layout", pad, *other);

  const Node& paddings = graph.producer(pad, 1);
  const Dims& back = *permutationOf(graph, *transposes.front());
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
  const ConstantPtr reordered =
      Constant::ofInts(permuted(*values, back, 2), paddings.output().shape);
  transposes.push_back(&before);
  return Edit{fmt::format("The transposes before and after {} undo each other. With its paddings "
                          "reordered, it needs neither, and they become Identity nodes.",
                          pad),
              [&pad, &paddings, reordered, transposes](Draft& draft) {
                draft.edit(paddings.id).attributes.set(attr::value, reordered);
                draft.edit(pad.id).attributes.erase(attr::_output_shapes);
                for (const Node* transpose : transposes) becomeIdentity(draft.edit(transpose->id));
              },
              Unread::Stays};
}

}  // namespace grapnel::layout
