// Chooses which nodes to flip, so that the fewest bytes are transposed. To flip a node is to make
// it work on transposed data.
//
//   x → Transpose → Relu → MaxPool → Transpose back → y
//
// Flipping Relu alone only moves the first transpose. Flipping both removes the two. Such choices
// depend on each other, but each has two values and costs arise only where neighbours disagree. So
// a minimum cut finds the best set:
//
// 1. From each Transpose and each op that names its layout, spread its permutation over the tensors
//    around it, through all nodes that could flip. Each such node is a candidate.
// 2. Each candidate is a vertex of the cut. Its label tells in which of the two orders it works.
//    A node that cannot flip has a fixed label.
// 3. A tensor costs its bytes unless its maker and its readers have one label. Existing transposes
//    are looked through, so above, x and Relu disagree until Relu flips.
// 4. The candidates whose labels the cut has changed are the flips.
#include <algorithm>
#include <deque>
#include <unordered_map>

#include "core/analysis/weights.h"
#include "core/graph/order.h"
#include "core/ops/queries.h"
#include "passes/rules/transposes/cut.h"
#include "passes/rules/transposes/flip.h"
#include "passes/rules/transposes/permutation.h"
#include "passes/rules/transposes/tidy.h"

namespace grapnel {

namespace {

// A tensor can be held as it is, or transposed by `permutation`. In the cut, `label` stands for "as
// it is". The two ends of a Transpose have opposite labels.
struct Orientation {
  Dims permutation;
  bool label = false;

  Orientation reversed() const { return {inverseOf(permutation), !label}; }
  bool operator==(const Orientation&) const = default;
};

// A node that may flip, or one group of its ports.
struct Candidate {
  Flip flip;
  Orientation orientation;
  int item = 0;

  // Empty for an output that it leaves as it is.
  std::optional<Orientation> ofOutput(int index) const {
    if (index == 0 && !flip.resultPermutation.empty())
      return Orientation{flip.resultPermutation, orientation.label};
    return std::ranges::count(flip.dataOutputs, index) > 0 ? std::optional(orientation)
                                                           : std::nullopt;
  }
};

std::uint64_t keyOf(NodeId node, int index) {
  return std::uint64_t{node} << 32 | static_cast<std::uint32_t>(index);
}

// Any byte outweighs all reshapes, and a reshape outweighs a flip, which costs 1.
MinimumCut::Cost costOf(TensorType type, const Dims& permutation) {
  constexpr int kReshape = 4;
  constexpr double kMostBytes = 1e18;
  if (type.shape.hasRank())
    type.shape = paddedShape(type.shape, static_cast<int>(permutation.size()));
  if (isReshape(type.shape, permutation)) return kReshape;
  return static_cast<MinimumCut::Cost>(std::clamp(type.bytes(), 1.0, kMostBytes)) << 32;
}

class Chooser {
 public:
  Chooser(Context& context, const Rule& rule, const FreedomOf& freedomOf, Reshapes reshapes)
      : context_(context),
        graph_(context.graph),
        rule_(rule),
        freedomOf_(freedomOf),
        reshapes_(reshapes) {}

  std::vector<Flip> choose() {
    const std::vector<const Node*> order = topologicalOrder(graph_);
    for (const Node* node : order)
      if (node->op->layout.role == LayoutRole::Sensitive) seedSensitive(*node);
    for (const Node* node : order)
      if (const Dims* permutation = movable(*node);
          permutation && !orientations_.contains(keyOf(node->id, 0))) {
        mark(node->inputs[0], {*permutation});
        spread();
      }
    for (const Port tensor : tensors_) chargeSharedTranspose(tensor);
    for (const Candidate& candidate : candidates_) chargeOwnTransposes(candidate);
    const std::vector<bool> labels = cut_.solve();
    std::vector<Flip> flips;
    for (const Node* node : order)
      for (int portGroup = 0; portGroup <= portGroupOf(*node, node->inputCount() - 1); ++portGroup)
        if (Candidate* candidate = candidateAt(*node, portGroup);
            candidate && labels[candidate->item] != candidate->orientation.label)
          flips.push_back(std::move(candidate->flip));
    return flips;
  }

 private:
  const Dims* movable(const Node& node) const {
    const Dims* permutation = plainPermutation(graph_, node);
    return permutation && !context_.isElsewhere(node) && !std::ranges::is_sorted(*permutation)
               ? permutation
               : nullptr;
  }

  static Dims ownPermutation(const Graph& graph, const Node& sensitive) {
    const int rank = layoutRank(graph, sensitive);
    const bool fits = rank >= 2 && rank <= 5 && sensitive.dataFormat() != Layout::Unknown;
    return fits ? permutationInto(opposite(sensitive.dataFormat()), rank) : Dims();
  }

  void seedSensitive(const Node& node) {
    if (const Dims permutation = ownPermutation(graph_, node); !permutation.empty()) {
      addCandidate(node, 0, {permutation});
      spread();
    }
  }

  Candidate* candidateAt(const Node& node, int port) {
    const auto found = byPortGroup_.find(keyOf(node.id, portGroupOf(node, port)));
    return found == byPortGroup_.end() ? nullptr : found->second;
  }

  void addCandidate(const Node& node, int port, const Orientation& orientation) {
    const LayoutRole role = node.op->layout.role;
    if (role == LayoutRole::None ||
        (role == LayoutRole::Sensitive && ownPermutation(graph_, node) != orientation.permutation))
      return;
    const int portGroup = portGroupOf(node, port);
    const auto [entry, isNew] = byPortGroup_.try_emplace(keyOf(node.id, portGroup), nullptr);
    const Freedom freedom = isNew ? freedomOf_(node) : Freedom::Stays;
    if (freedom == Freedom::Stays) return;
    Match<Flip> flip = planFlip(context_, node, portGroup, orientation.permutation);
    if (flip.declined() && freedom == Freedom::MustFlip)
      context_.skip(rule_, node, *flip.declined());
    if (!flip) return;
    const int item =
        freedom == Freedom::MustFlip ? MinimumCut::fixed(!orientation.label) : cut_.addItem();
    const Candidate& candidate = *(
        entry->second = &candidates_.emplace_back(Candidate{std::move(*flip), orientation, item}));
    cut_.chargeUnlessEqual({item, MinimumCut::fixed(orientation.label)}, 1);
    for (const Slot slot : candidate.flip.data) {
      readers_[keyOf(slot.node, slot.input)] = &candidate;
      mark(graph_[slot.node].inputs[slot.input], orientation);
    }
    for (const int output : candidate.flip.dataOutputs) mark({node.id, output}, orientation);
  }

  void addReshape(const Node& node, const Orientation& orientation, bool atInput) {
    const auto [entry, isNew] = byPortGroup_.try_emplace(keyOf(node.id, 0), nullptr);
    if (!isNew || freedomOf_(node) == Freedom::Stays) return;
    Match<Flip> flip = planReshape(context_, node, orientation.permutation, atInput);
    if (!flip) return;
    const Orientation before{flip->permutation, orientation.label};
    const Candidate& candidate = *(entry->second = &candidates_.emplace_back(
                                       Candidate{std::move(*flip), before, cut_.addItem()}));
    // A reshape flips only if that saves a sixteenth of its bytes. Otherwise one transpose could
    // turn into several that move hardly less.
    constexpr int kLeastGain = 16;
    const Port given = atInput ? node.inputs[0] : Port{node.id, 0};
    cut_.chargeUnlessEqual({candidate.item, MinimumCut::fixed(orientation.label)},
                           1 + costOf(graph_.typeOf(given), orientation.permutation) / kLeastGain);
    if (!candidate.flip.data.empty()) {
      readers_[keyOf(node.id, 0)] = &candidate;
      mark(node.inputs[0], before);
    }
    if (const std::optional<Orientation> after = candidate.ofOutput(0)) mark({node.id, 0}, *after);
  }

  bool reshapes(const Node& node) const {
    return reshapes_ == Reshapes::MayFlip && !node.is(Kind::Transpose) &&
           changesOnlyShape(graph_, node);
  }

  // A constant is permuted once, now, so either order costs nothing.
  bool isFree(Port tensor) const {
    const ConstantPtr value = constantBehind(graph_, tensor);
    return value && isNumeric(value->dtype) &&
           (value->storedElements() <= 1 || value->storedElements() == value->shape.elements());
  }

  void mark(Port tensor, const Orientation& orientation) {
    if (!isFree(tensor) &&
        orientations_.try_emplace(keyOf(tensor.node, tensor.index), orientation).second)
      tensors_.push_back(tensor);
  }

  // Floods outwards from the marked tensors, through nodes that can flip and through transposes.
  void spread() {
    for (; spreadTo_ < tensors_.size(); ++spreadTo_) {
      const Port tensor = tensors_[spreadTo_];
      const Orientation orientation = orientationOf(tensor);
      const Node& producer = graph_[tensor.node];
      if (const Dims* permutation = movable(producer);
          permutation && *permutation == inverseOf(orientation.permutation))
        mark(producer.inputs[0], orientation.reversed());
      if (std::ranges::count(outputsWithRole(producer, PortRole::Data), tensor.index) > 0 &&
          (producer.op->layout.form != LayoutForm::Reduce || axesOf(graph_, producer).keepsDims))
        addCandidate(producer, tensor.index, orientation);
      if (reshapes(producer)) addReshape(producer, orientation, /*atInput=*/false);
      for (const Use& use : graph_.uses(tensor.node))
        if (use.output == tensor.index) spreadToReader(use, orientation);
    }
  }

  void spreadToReader(const Use& use, const Orientation& orientation) {
    const Node& reader = graph_[use.consumer];
    if (const Dims* permutation = use.input == 0 ? movable(reader) : nullptr) {
      if (*permutation == orientation.permutation) mark({reader.id, 0}, orientation.reversed());
    } else if (closesLoop(reader)) {
      for (const Use& next : graph_.uses(reader.id))
        addCandidate(graph_[next.consumer], 0, orientation);
    } else if (inputRoles(reader)[use.input] == PortRole::Data &&
               (reader.op->layout.form != LayoutForm::Broadcast ||
                reader.output().shape.rank() == std::ssize(orientation.permutation))) {
      addCandidate(reader, use.input, orientation);
    }
    if (use.input == 0 && reshapes(reader)) addReshape(reader, orientation, /*atInput=*/true);
  }

  const Orientation& orientationOf(Port tensor) const {
    return orientations_.at(keyOf(tensor.node, tensor.index));
  }

  // Whether the node is a Transpose between the two orders of one tensor.
  bool linksOrientations(const Node& node) const {
    const Dims* permutation = movable(node);
    if (!permutation) return false;
    const auto before = orientations_.find(keyOf(node.inputs[0].node, node.inputs[0].index));
    const auto after = orientations_.find(keyOf(node.id, 0));
    return before != orientations_.end() && after != orientations_.end() &&
           before->second.permutation == *permutation && after->second == before->second.reversed();
  }

  // One transpose serves all readers that want the other order, so a tensor is charged once.
  void chargeSharedTranspose(Port root) {
    const Node& producer = graph_[root.node];
    if (linksOrientations(producer)) return;
    const auto itemOf = [&](const Candidate* candidate, const Orientation& orientation) {
      return candidate && candidate->orientation == orientation
                 ? candidate->item
                 : MinimumCut::fixed(orientation.label);
    };
    const Candidate* maker = candidateAt(producer, root.index);
    const bool follows = maker && maker->ofOutput(root.index) == orientationOf(root);
    std::vector<int> items{follows ? maker->item : MinimumCut::fixed(orientationOf(root).label)};
    for (std::vector<Port> open{root}; !open.empty();) {
      const Port tensor = open.back();
      open.pop_back();
      if (context_.keeps(tensor)) items.push_back(MinimumCut::fixed(orientationOf(tensor).label));
      for (const Use& use : graph_.uses(tensor.node)) {
        if (use.output != tensor.index) continue;
        const auto reader = readers_.find(keyOf(use.consumer, use.input));
        if (use.input == 0 && linksOrientations(graph_[use.consumer])) {
          open.push_back({use.consumer, 0});
        } else {
          items.push_back(
              itemOf(reader == readers_.end() ? nullptr : reader->second, orientationOf(tensor)));
        }
      }
    }
    cut_.chargeUnlessEqual(std::move(items),
                           costOf(graph_.typeOf(root), orientationOf(root).permutation));
  }

  // If the candidate flips, some tensors need a transpose for it alone: an operand of lower rank,
  // and a tensor that another permutation has reached first.
  void chargeOwnTransposes(const Candidate& candidate) {
    const auto pay = [&](Port tensor, const Orientation& orientation) {
      if (!isFree(tensor))
        cut_.chargeUnlessEqual({candidate.item, MinimumCut::fixed(candidate.orientation.label)},
                               costOf(graph_.typeOf(tensor), orientation.permutation));
    };
    const auto payIfOtherOrder = [&](Port tensor, const Orientation& orientation) {
      if (!isFree(tensor) && orientationOf(tensor) != orientation) pay(tensor, orientation);
    };
    for (const int input : candidate.flip.broadcast)
      pay(graph_[candidate.flip.node].inputs[input], candidate.orientation);
    for (const Slot slot : candidate.flip.data)
      payIfOtherOrder(graph_[slot.node].inputs[slot.input], candidate.orientation);
    for (int output = 0; output < std::ssize(graph_[candidate.flip.node].outputs); ++output)
      if (const std::optional<Orientation> orientation = candidate.ofOutput(output))
        payIfOtherOrder({candidate.flip.node, output}, *orientation);
  }

  Context& context_;
  const Graph& graph_;
  const Rule& rule_;
  const FreedomOf& freedomOf_;
  Reshapes reshapes_;
  MinimumCut cut_;
  std::deque<Candidate> candidates_;
  // Null for a group that stays.
  std::unordered_map<std::uint64_t, Candidate*> byPortGroup_;
  std::unordered_map<std::uint64_t, const Candidate*> readers_;
  std::unordered_map<std::uint64_t, Orientation> orientations_;
  std::vector<Port> tensors_;
  std::size_t spreadTo_ = 0;
};

}  // namespace

std::vector<Flip> chooseFlips(Context& context, const Rule& rule, const FreedomOf& freedomOf,
                              Reshapes reshapes) {
  return Chooser(context, rule, freedomOf, reshapes).choose();
}

}  // namespace grapnel
