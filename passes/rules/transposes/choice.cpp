#include "passes/rules/transposes/choice.h"

#include <algorithm>
#include <deque>
#include <map>
#include <unordered_map>

#include "core/analysis/weights.h"
#include "core/graph/order.h"
#include "core/ops/ports.h"
#include "passes/rules/transposes/chains.h"
#include "passes/rules/transposes/cut.h"
#include "passes/rules/transposes/permutation.h"

namespace grapnel {

namespace {

// A tensor can be held as it is, or transposed by `permutation`. `label` is the one that stands for
// "as it is": the two ends of a Transpose have opposite ones.
struct Side {
  Dims permutation;
  bool label = false;

  Side across() const { return {inverseOf(permutation), !label}; }
  bool operator==(const Side&) const = default;
};

// A lane of a node that may flip.
struct Unit {
  Flip flip;
  Side side;
  int item = 0;

  // Empty for an output that it leaves as it is.
  std::optional<Side> sideOfOutput(int index) const {
    if (index == 0 && !flip.residue.empty()) return Side{flip.residue, side.label};
    return std::ranges::count(flip.dataOutputs, index) > 0 ? std::optional(side) : std::nullopt;
  }
};

std::uint64_t keyOf(NodeId node, int index) {
  return std::uint64_t{node} << 32 | static_cast<std::uint32_t>(index);
}

// Bytes count before all else; then come reshapes, and last the number of flips.
TwoLabels::Cost costOf(TensorType type, const Dims& permutation) {
  constexpr int kReshape = 4;
  constexpr double kMostBytes = 1e18;
  if (type.shape.hasRank())
    type.shape = paddedShape(type.shape, static_cast<int>(permutation.size()));
  if (isReshape(type.shape, permutation)) return kReshape;
  return static_cast<TwoLabels::Cost>(std::clamp(type.bytes(), 1.0, kMostBytes)) << 32;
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
          permutation && !sides_.contains(keyOf(node->id, 0))) {
        mark(node->inputs[0], {*permutation});
        spread();
      }
    for (const Port tensor : tensors_) tieReaders(tensor);
    for (const Unit& unit : units_) tieStrangers(unit);
    const std::vector<bool> labels = cut_.solve();
    std::vector<Flip> flips;
    for (const Node* node : order)
      for (int lane = 0; lane <= laneOf(*node, node->inputCount() - 1); ++lane)
        if (Unit* unit = unitAt(*node, lane); unit && labels[unit->item] != unit->side.label)
          flips.push_back(std::move(unit->flip));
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
      join(node, 0, {permutation});
      spread();
    }
  }

  Unit* unitAt(const Node& node, int port) {
    const auto found = unitsByLane_.find(keyOf(node.id, laneOf(node, port)));
    return found == unitsByLane_.end() ? nullptr : found->second;
  }

  void join(const Node& node, int port, const Side& side) {
    const LayoutRole role = node.op->layout.role;
    if (role == LayoutRole::None ||
        (role == LayoutRole::Sensitive && ownPermutation(graph_, node) != side.permutation))
      return;
    const int lane = laneOf(node, port);
    const auto [entry, isNew] = unitsByLane_.try_emplace(keyOf(node.id, lane), nullptr);
    const Freedom freedom = isNew ? freedomOf_(node) : Freedom::Stays;
    if (freedom == Freedom::Stays) return;
    Match<Flip> flip = planFlip(context_, node, lane, side.permutation);
    if (flip.declined() && freedom == Freedom::MustFlip)
      context_.skip(rule_, node, *flip.declined());
    if (!flip) return;
    const int item = freedom == Freedom::MustFlip ? TwoLabels::fixed(!side.label) : cut_.addItem();
    const Unit& unit = *(entry->second = &units_.emplace_back(Unit{std::move(*flip), side, item}));
    cut_.tie({item, TwoLabels::fixed(side.label)}, 1);
    for (const Slot slot : unit.flip.data) {
      readers_[keyOf(slot.node, slot.input)] = &unit;
      mark(graph_[slot.node].inputs[slot.input], side);
    }
    for (const int output : unit.flip.dataOutputs) mark({node.id, output}, side);
  }

  void joinReshape(const Node& node, const Side& side, bool atInput) {
    const auto [entry, isNew] = unitsByLane_.try_emplace(keyOf(node.id, 0), nullptr);
    if (!isNew || freedomOf_(node) == Freedom::Stays) return;
    Match<Flip> flip = planReshape(context_, node, side.permutation, atInput);
    if (!flip) return;
    const Side before{flip->permutation, side.label};
    const Unit& unit =
        *(entry->second = &units_.emplace_back(Unit{std::move(*flip), before, cut_.addItem()}));
    // One transpose is worth more than several that move hardly less.
    constexpr int kLeastGain = 16;
    const Port given = atInput ? node.inputs[0] : Port{node.id, 0};
    cut_.tie({unit.item, TwoLabels::fixed(side.label)},
             1 + costOf(graph_.typeOf(given), side.permutation) / kLeastGain);
    if (!unit.flip.data.empty()) {
      readers_[keyOf(node.id, 0)] = &unit;
      mark(node.inputs[0], before);
    }
    if (const std::optional<Side> after = unit.sideOfOutput(0)) mark({node.id, 0}, *after);
  }

  bool reshapes(const Node& node) const {
    return reshapes_ == Reshapes::MayFlip && !node.is(Kind::Transpose) &&
           changesOnlyShape(graph_, node);
  }

  // A constant is permuted for nothing, so it ties no one.
  bool isFree(Port tensor) const {
    const ConstantPtr value = constantBehind(graph_, tensor);
    return value && isNumeric(value->dtype) &&
           (value->storedElements() <= 1 || value->storedElements() == value->shape.elements());
  }

  void mark(Port tensor, const Side& side) {
    if (!isFree(tensor) && sides_.try_emplace(keyOf(tensor.node, tensor.index), side).second)
      tensors_.push_back(tensor);
  }

  // Floods outwards from the marked tensors, through nodes that can flip and through transposes.
  void spread() {
    for (; spreadTo_ < tensors_.size(); ++spreadTo_) {
      const Port tensor = tensors_[spreadTo_];
      const Side side = sideOf(tensor);
      const Node& producer = graph_[tensor.node];
      if (const Dims* permutation = movable(producer);
          permutation && *permutation == inverseOf(side.permutation))
        mark(producer.inputs[0], side.across());
      if (std::ranges::count(outputsWithRole(producer, PortRole::Data), tensor.index) > 0 &&
          (producer.op->layout.form != LayoutForm::Reduce ||
           producer.reader().axes(graph_, producer).keepsDims))
        join(producer, tensor.index, side);
      if (reshapes(producer)) joinReshape(producer, side, false);
      for (const Use& use : graph_.uses(tensor.node))
        if (use.output == tensor.index) spreadToReader(use, side);
    }
  }

  void spreadToReader(const Use& use, const Side& side) {
    const Node& reader = graph_[use.consumer];
    if (const Dims* permutation = use.input == 0 ? movable(reader) : nullptr) {
      if (*permutation == side.permutation) mark({reader.id, 0}, side.across());
    } else if (closesLoop(reader)) {
      for (const Use& next : graph_.uses(reader.id)) join(graph_[next.consumer], 0, side);
    } else if (inputRoles(reader)[use.input] == PortRole::Data &&
               (reader.op->layout.form != LayoutForm::Broadcast ||
                reader.output().shape.rank() == std::ssize(side.permutation))) {
      join(reader, use.input, side);
    }
    if (use.input == 0 && reshapes(reader)) joinReshape(reader, side, true);
  }

  const Side& sideOf(Port tensor) const { return sides_.at(keyOf(tensor.node, tensor.index)); }

  // Whether the node is a Transpose between a tensor's two sides.
  bool joinsSides(const Node& node) const {
    const Dims* permutation = movable(node);
    if (!permutation) return false;
    const auto before = sides_.find(keyOf(node.inputs[0].node, node.inputs[0].index));
    const auto after = sides_.find(keyOf(node.id, 0));
    return before != sides_.end() && after != sides_.end() &&
           before->second.permutation == *permutation && after->second == before->second.across();
  }

  // A tensor and its transposes pay once, unless its maker and all of its readers agree.
  void tieReaders(Port root) {
    const Node& producer = graph_[root.node];
    if (joinsSides(producer)) return;
    const auto itemOf = [&](const Unit* unit, const Side& side) {
      return unit && unit->side == side ? unit->item : TwoLabels::fixed(side.label);
    };
    const Unit* maker = unitAt(producer, root.index);
    const bool follows = maker && maker->sideOfOutput(root.index) == sideOf(root);
    std::vector<int> items{follows ? maker->item : TwoLabels::fixed(sideOf(root).label)};
    for (std::vector<Port> open{root}; !open.empty();) {
      const Port tensor = open.back();
      open.pop_back();
      if (context_.keeps(tensor)) items.push_back(TwoLabels::fixed(sideOf(tensor).label));
      for (const Use& use : graph_.uses(tensor.node)) {
        if (use.output != tensor.index) continue;
        const auto reader = readers_.find(keyOf(use.consumer, use.input));
        if (use.input == 0 && joinsSides(graph_[use.consumer])) {
          open.push_back({use.consumer, 0});
        } else {
          items.push_back(
              itemOf(reader == readers_.end() ? nullptr : reader->second, sideOf(tensor)));
        }
      }
    }
    cut_.tie(std::move(items), costOf(graph_.typeOf(root), sideOf(root).permutation));
  }

  // Operands of lower rank, and tensors that belong to another side, cost a transpose of their own.
  void tieStrangers(const Unit& unit) {
    const auto pay = [&](Port tensor, const Side& side) {
      if (!isFree(tensor))
        cut_.tie({unit.item, TwoLabels::fixed(unit.side.label)},
                 costOf(graph_.typeOf(tensor), side.permutation));
    };
    const auto payIfStrange = [&](Port tensor, const Side& side) {
      if (!isFree(tensor) && sideOf(tensor) != side) pay(tensor, side);
    };
    for (const int input : unit.flip.broadcast)
      pay(graph_[unit.flip.node].inputs[input], unit.side);
    for (const Slot slot : unit.flip.data)
      payIfStrange(graph_[slot.node].inputs[slot.input], unit.side);
    for (int output = 0; output < std::ssize(graph_[unit.flip.node].outputs); ++output)
      if (const std::optional<Side> side = unit.sideOfOutput(output))
        payIfStrange({unit.flip.node, output}, *side);
  }

  Context& context_;
  const Graph& graph_;
  const Rule& rule_;
  const FreedomOf& freedomOf_;
  Reshapes reshapes_;
  TwoLabels cut_;
  std::deque<Unit> units_;
  // Null for a lane that stays.
  std::unordered_map<std::uint64_t, Unit*> unitsByLane_;
  std::unordered_map<std::uint64_t, const Unit*> readers_;
  std::unordered_map<std::uint64_t, Side> sides_;
  std::vector<Port> tensors_;
  std::size_t spreadTo_ = 0;
};

}  // namespace

std::vector<Flip> chooseFlips(Context& context, const Rule& rule, const FreedomOf& freedomOf,
                              Reshapes reshapes) {
  return Chooser(context, rule, freedomOf, reshapes).choose();
}

}  // namespace grapnel
