#include "passes/tensorflow/layout/layout.h"

#include <algorithm>

#include "core/analysis/summary.h"
#include "core/analysis/units.h"
#include "core/graph/order.h"
#include "core/ops/queries.h"
#include "core/tensorflow/dialect.h"
#include "names/tensorflow.h"
#include "passes/driver/edit.h"
#include "passes/tensorflow/passes.h"

namespace grapnel::layout {
namespace {

std::string withDifference(std::string why, const Conversion& conversion) {
  if (conversion.difference.empty()) return why;
  return fmt::format("{} TensorFlow differs here: {}.", why, conversion.difference);
}

// The phases `wrap` and `extend`. The two rules of `cancel` follow it.
class Phases {
 public:
  explicit Phases(Context& context)
      : context_(context),
        graph_(context.graph),
        into_(context.pipeline.layout),
        from_(opposite(into_)),
        converter_(graph_, into_),
        reach_(graph_, context.nextId(), from_) {}

  void wrap(const Node& node) {
    if (node.op->layout.role != LayoutRole::Sensitive || node.dataFormat() != from_) return;
    const int rank = layoutRank(graph_, node);
    // A bias on a matrix has a data_format, but no layout to speak of.
    if (rank >= 0 && rank < 4) return;
    Match<Conversion> match = planConversion(context_, node);
    if (!context_.accept(kWrap, node, match)) return;
    Draft draft(context_, node);
    const bool joined = joinToForwardPool(draft, node, *match);
    converter_.apply(draft, *match);
    const std::string why =
        fmt::format("{} depends on the layout, so it switches from {} to {}. {}{}", node,
                    toString(from_, rank), toString(into_, rank),
                    match->outputs.empty()
                        ? "Its data is transposed on the way in; its result has no layout."
                        : "Transposes before and after it hide the change from the other nodes.",
                    joined ? " It reads its forward pool directly, as oneDNN requires." : "");
    draft.commit(kWrap, why, Unread::Stays);
  }

  void extend(const Node& node) {
    if (node.op->layout.role != LayoutRole::Agnostic) return explainBorder(node);
    // It is converted together with the Merge that it feeds.
    if (closesLoop(node)) return;
    Match<Conversion> match = matchAgnostic(node);
    std::optional<Conversion> backEdge;
    if (match && node.op->layout.form == LayoutForm::Merge)
      match = withBackEdge(std::move(*match), backEdge);
    if (!context_.accept(kExtend, node, match)) return;

    reach_.forgetFrom(node.id);
    Draft draft(context_, node);
    converter_.apply(draft, *match, backEdge ? std::optional(backEdge->node) : std::nullopt);
    if (backEdge) converter_.apply(draft, *backEdge, node.id);
    const int rank = match->inputs.front().rank;
    const std::string why = fmt::format(
        "{} works in any layout and follows a converted op, so it moves to {} too. The transposes "
        "that now meet before it can cancel.{}",
        node, toString(into_, rank),
        backEdge ? " The edge that closes its loop moves with it." : "");
    draft.commit(kExtend, withDifference(why, *match), Unread::Stays);
  }

 private:
  // On a CPU, an NCHW MaxPoolGrad runs only if its MaxPool feeds it directly. So the two transposes
  // that Grappler would cancel there later never meet, and the graph runs after this step too.
  bool joinToForwardPool(Draft& draft, const Node& gradient, Conversion& conversion) {
    constexpr int kForwardResult = 1;
    const Node& back = graph_.producer(gradient, kForwardResult);
    if (!gradient.is(op::MaxPoolGrad) || !reach_.convertsBack(back, 4) ||
        !graph_.producer(back, 0).is(op::MaxPool))
      return false;
    std::erase_if(conversion.inputs,
                  [](const Adapter& adapter) { return adapter.port == kForwardResult; });
    draft.connect(gradient.id, kForwardResult, back.inputs[0]);
    removeAdapter(draft, back);
    return true;
  }

  Match<Conversion> matchAgnostic(const Node& node) {
    if (node.op->layout.form == LayoutForm::Parallel) return matchParallel(node);
    const int rank = layoutRank(graph_, node);
    if (!isImageRank(rank)) return readsTranspose(node) ? declineRank(node) : NotACandidate{};
    if (!reach_.reaches(node, rank)) return NotACandidate{};
    for (int i = 0; node.op->layout.form == LayoutForm::Merge && i < node.inputCount(); ++i)
      if (!reach_.reachesInput(node, i, rank))
        return decline("{} also merges {}, which no converted op feeds", node,
                       graph_.producer(node, i));
    return planConversion(context_, node);
  }

  Match<Conversion> declineRank(const Node& node) const {
    return decline("{} gives the shape {}, which has no layout, so it stays in {}", node,
                   node.output().shape, from_);
  }

  Match<Conversion> matchParallel(const Node& node) {
    std::vector<int> inputs;
    for (int i = 0; i < node.inputCount(); ++i) {
      const int rank = graph_.inputType(node, node.is(op::ShapeN) ? 0 : i).shape.rank();
      if (isImageRank(rank) && reach_.reachesInput(node, i, rank)) inputs.push_back(i);
    }
    if (inputs.empty()) return NotACandidate{};
    return planParallelConversion(context_, node, inputs);
  }

  // TensorFlow allows nothing between a NextIteration and its Merge, not even for one step.
  Match<Conversion> withBackEdge(Conversion merge, std::optional<Conversion>& backEdge) {
    const Node& node = graph_[merge.node];
    for (const Port input : node.inputs) {
      const Node& producer = graph_[input.node];
      if (!closesLoop(producer)) continue;
      if (backEdge || graph_.uses(producer.id).size() != 1 ||
          graph_.producer(producer, 0).id == node.id)
        return decline("The loop at {} does not have the usual form", node);
      Match<Conversion> match = planConversion(context_, producer);
      if (!match) return match;
      backEdge = std::move(*match);
    }
    return merge;
  }

  bool readsTranspose(const Node& node) const {
    return std::ranges::any_of(node.inputs, [&](Port input) {
      const Node& producer = graph_[input.node];
      return producer.is(op::Transpose) &&
             (reach_.convertsBack(producer, 4) || reach_.convertsBack(producer, 5));
    });
  }

  // Says why a transpose stays in front of an op that cannot follow.
  void explainBorder(const Node& node) {
    const LayoutRole role = node.op->layout.role;
    if (role == LayoutRole::Sensitive || node.is(op::_Retval) || !readsTranspose(node)) return;
    context_.skip(kExtend, node,
                  role == LayoutRole::Fixed
                      ? decline("{} is a {}, which exists only in NHWC", node, node.op->name)
                      : decline("Grappler has no transposer for {}, so {} is given its input in {}",
                                node.op->name, node, from_));
  }

  Context& context_;
  const Graph& graph_;
  Layout into_;
  Layout from_;
  Converter converter_;
  Reach reach_;
};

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

// Removes `second` and the adapter before it, if both are from `firstAdded` on and undo each other.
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

// x → Transpose → Pad → Transpose⁻¹   becomes   x → Identity → Pad' → Identity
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

}  // namespace

void run(Context& context) {
  const NodeId firstAdded = context.nextId();
  // The order of the file decides the numbers in the new names, as it does in Grappler.
  const std::vector<NodeId> original = context.graph.ids();
  Phases phases(context);
  context.visit(kWrap, original, [&](const Node& node) { phases.wrap(node); });
  if (context.nextId() == firstAdded) return;
  context.visit(kExtend, original, [&](const Node& node) { phases.extend(node); });
  carryOutAt(context, kCancel, context.graph.ids(), [&](const Context&, const Node& node) {
    return matchPair(context.graph, node, firstAdded);
  });
  carryOutAt(context, kCancelAroundPad, original, matchAroundPad);
}

}  // namespace grapnel::layout
