// Which ops work on integers, and with which scales.
#pragma once

#include "passes/rules/precision/budget.h"
#include "passes/rules/precision/precision.h"

namespace grapnel::precision {

struct IntegerOp {
  enum class Role : std::uint8_t {
    Layer,
    // It moves, picks or averages, and its result has its inputs' scale.
    Keeps,
    Rescales,
    // Engines know one scale for its result.
    Fixed,
  };

  Role role = Role::Rescales;
  // The op, and any activation that engines fuse with it.
  std::vector<NodeId> chain;
  // Those that hold reals, apart from a layer's weights and bias.
  std::vector<int> inputs;
  const Layer* layer = nullptr;
  // No integer op reads its result, so that is not rounded.
  bool givesReals = false;
  // Set where the op after it then adds its bias.
  std::optional<Slot> bias;
};

// A constant operand as integers.
struct IntegerOperand {
  Slot slot;
  Tensor integers;
  Quantization steps;
};

class IntegerPlan {
 public:
  // `within`, if given, is the plan for all layers, and all its ops that can follow these layers
  // do.
  IntegerPlan(const Context& context, const Narrower& format, const std::vector<Layer>& layers,
              const NodeSet& narrow, const IntegerPlan* within = nullptr);

  // In the order of the data.
  const std::vector<IntegerOp>& ops() const { return ops_; }
  bool has(NodeId id) const { return places_.contains(id); }
  // With --integer-io, the model's inputs and outputs do too.
  bool worksOnIntegers(NodeId id) const;
  const IntegerOp& opAt(NodeId id) const { return ops_[places_.at(id)]; }
  // Those that it gives as integers.
  std::vector<Port> resultsOf(const IntegerOp& op) const;
  // The tensors whose values decide the ranges.
  std::set<Port> measuredTensors() const;

  // Ranges that have been chosen before are taken from `known`.
  using KnownRanges = std::map<std::vector<Port>, Interval>;
  void chooseScales(const Calibration& calibration, KnownRanges& known);
  // Of a tensor as it is made, or as it enters the integers.
  const Quantization& stepsOf(Port tensor) const { return steps_.at(tensor); }
  bool quantizes(Port tensor) const { return steps_.contains(tensor); }
  // As the op reads it, which may take a change of scale.
  const Quantization& stepsOf(const IntegerOp& op, int input) const;
  std::vector<IntegerOperand> operandsOf(const IntegerOp& op, const Calibration& calibration) const;

  Simulation simulate(const Calibration& calibration) const;

 private:
  std::vector<Port> tensorsReadBy(const IntegerOp& op) const;
  bool readsIntegers(const IntegerOp& op, const NodeSet& onIntegers) const;
  void dropUnwanted(const Narrower& format, const IntegerPlan* within);
  void notePlaces();
  void findBorders();
  std::vector<std::vector<Port>> sharersOfScales() const;
  Quantization stepsForGroup(const std::vector<Port>& group, const Calibration& calibration,
                             KnownRanges& known) const;
  double finestResultOf(const IntegerOp& op) const;

  const Context& context_;
  // As it was before any step.
  Graph graph_;
  bool limitsPairs_;
  std::vector<IntegerOp> ops_;
  std::map<NodeId, std::size_t> places_;
  std::vector<Port> borders_;
  std::map<Port, Quantization> steps_;
};

}  // namespace grapnel::precision
