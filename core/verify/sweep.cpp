// Shows two models equal piece by piece, as equivalence checkers "sweep" two circuits.
//
//   expected:  x → conv  → bn → relu → y
//   got:       x → conv' ─────→ relu → y       bn is folded into conv', which keeps the name conv
//
// 1. `expected` is flattened into a graph that holds each computation once.
// 2. `got` is flattened into the same graph, node by node. A node with the op and the inputs of one
//    that is there already becomes that one, and needs no test.
// 3. A new tensor is paired with its namesake, here conv' with conv, and the region between the two
//    and what they share runs on random values. If they agree, later readers get the expected
//    tensor, and so match by structure again.
// 4. If they differ, that is only a mismatch so far, since a later op may undo it. It is resolved
//    when an op reads it that cannot, here relu: either a later expected tensor is equal to it, as
//    bn is to conv', or it is a fault.
// 5. Each output gets the gravest of the faults that lie before it.
#include "core/verify/sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/analysis/units.h"
#include "core/graph/tensor_name.h"
#include "core/verify/counterparts.h"
#include "core/verify/flatten.h"
#include "core/verify/region.h"
#include "core/verify/trial.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

// A tensor that cannot be checked by itself stays inside the next region, which may succeed. After
// so many failures in a row it is given up as unchecked, or the regions would grow without end.
constexpr int kMostUnchecked = 24;

class Sweeper : public FlatSink {
 public:
  Sweeper(FlatGraph& flat, const FlatRecord& expected, Renames renames, const SweepOptions& options,
          std::vector<SizedGraph> sizings)
      : flat_(flat),
        expected_(expected),
        renames_(std::move(renames)),
        options_(options),
        sizings_(std::move(sizings)),
        partialRun_(flat.graph(), sizings_.front()),
        firstNew_(static_cast<NodeId>(flat.graph().size())) {}

  NodeId add(Node node) override {
    if (!mayUndoMismatch(node))
      for (Port& input : node.inputs)
        if (!isComputable(node) || !mayBeReused(input)) input = resolved(input);
    if (node.op->category != Category::Input) node.name = counterpart(node.name);
    if (!flat_.find(node) && !isComputable(node)) alignInputs(node);
    const NodeId id = flat_.add(std::move(node));
    if (id < firstNew_) ++result_.sameNodes;
    return id;
  }

  void name(const std::vector<FlatName>& names, FlatValues& values) override {
    std::vector<TensorPair> pairs;
    std::vector<std::size_t> ports;
    for (std::size_t port = 0; port < values.size(); ++port) {
      const auto namesake =
          expected_.names.find({counterpart(names[port].first), names[port].second});
      const std::optional<Port> wanted =
          namesake == expected_.names.end() ? std::nullopt : namesake->second;
      const std::optional<Port> got = values[port];
      if (!wanted || !got) continue;
      const TensorPair pair{signedLike(flat_, *wanted, *got), *got};
      if (!isWorthATrial(pair)) continue;
      pairs.push_back(pair);
      ports.push_back(port);
    }
    if (pairs.empty()) return;
    const std::vector<PairVerdict> results = attempt(pairs, {}, Order::Any);
    for (std::size_t i = 0; i < pairs.size(); ++i)
      values[ports[i]] = replacementFor(pairs[i], results[i], names[ports[i]]);
  }

  Port carry(Node node) override {
    const auto namesake = expected_.carried.find(counterpart(node.name));
    if (namesake == expected_.carried.end()) return {flat_.add(std::move(node)), 0};
    const NodeId id = namesake->second.node;
    orders_[id] = require({flat_[id].inputs[0], node.inputs[0]}, id, Order::Any);
    return flat_.transposed({id, 0}, orders_[id]);
  }

  void tie(Port tensor, const std::vector<Port>& sources) override {
    const NodeId id =
        flat_[tensor.node].is(Kind::Transpose) ? flat_[tensor.node].inputs[0].node : tensor.node;
    const auto wanted = expected_.ties.find(id);
    if (wanted == expected_.ties.end() || wanted->second.size() != sources.size()) return;
    tied_.insert(id);
    for (std::size_t i = 0; i < sources.size(); ++i)
      require({flat_.transposed(wanted->second[i], i == 0 ? orders_[id] : Dims()), sources[i]}, id,
              Order::Same);
  }

  Sweep finish(const Flattened& expected, const Flattened& got,
               const std::vector<std::string>& names) {
    for (const auto& [id, sources] : expected_.ties)
      if (!tied_.contains(id)) record(id, {{Agreement::Different, HUGE_VAL}, flat_[id].name});
    std::vector<RegionVerdict> own(names.size());
    for (std::size_t i = 0; i < names.size(); ++i)
      own[i] = verdictOn(expected.outputs[i], got.outputs[i], names[i]);
    for (const auto& [tensor, mismatch] : mismatches_)
      // A transpose that merged into the next one is judged through that.
      if (!mismatch.isResolved &&
          !(flat_[tensor.node].is(Kind::Transpose) && flat_.graph().uses(tensor.node).empty()))
        resolved(tensor);
    spreadFaults();
    const RegionVerdict state = verdictOnState(expected.writers, got.writers);
    for (std::size_t i = 0; i < names.size(); ++i) {
      RegionVerdict verdict = worst_;
      for (const std::optional<Port>& value : {expected.outputs[i], got.outputs[i]})
        if (value && faults_.contains(value->node)) worsen(verdict, faults_[value->node]);
      worsen(verdict, own[i]);
      worsen(verdict, state);
      result_.outputs.push_back(verdict);
    }
    // A fault that reaches no output by data may still be waited for through a control edge. The
    // flat graph has none of those, so all outputs get the blame.
    if (std::ranges::count(result_.outputs, Agreement::Same, &RegionVerdict::outcome) ==
        std::ssize(names))
      for (RegionVerdict& verdict : result_.outputs) worsen(verdict, gravest_);
    return std::move(result_);
  }

 private:
  // A tensor that differs from its namesake, which is not yet known to be a fault.
  struct Mismatch {
    TensorPair pair;
    double error = 0;
    std::string name;
    // The name of the earliest mismatch that it derives from, or else its own.
    std::string first;
    bool mayBeReused = false;
    bool isResolved = false;
  };

  // The tensor that readers get from now on.
  Port replacementFor(const TensorPair& pair, const PairVerdict& result, const FlatName& name) {
    const std::vector<Mismatch*> earlier = mismatchesBehind(pair.got);
    if (result.outcome == Agreement::Same && (earlier.empty() || !result.nearlyConstant)) {
      uncheckedInARow_ = 0;
      for (Mismatch* mismatch : earlier)
        mismatch->isResolved =
            mismatch->isResolved || !mismatch->mayBeReused || wouldReveal(*mismatch, pair);
      // A nearly constant tensor agrees in any order that fits, so the numbers cannot tell which.
      const Dims likely = result.nearlyConstant ? likelyOrder(pair) : Dims();
      return flat_.transposed(pair.expected, likely.empty() ? result.permutation : likely);
    }
    if (result.outcome == Agreement::Different) noteMismatch(pair, result.error, name, earlier);
    if (result.outcome != Agreement::Unchecked || ++uncheckedInARow_ <= kMostUnchecked)
      return pair.got;
    uncheckedInARow_ = 0;
    return flat_.transposed(pair.expected, require(pair, pair.expected.node, Order::Any));
  }

  void noteMismatch(const TensorPair& pair, double error, const FlatName& tensor,
                    const std::vector<Mismatch*>& earlier) {
    const auto& [name, port] = tensor;
    const std::string own = port == 0 ? name : fmt::format("{}:{}", name, port);
    // Outputs after the first may hold anything, as long as nothing reads them.
    mismatches_[pair.got] = {.pair = pair,
                             .error = error,
                             .name = own,
                             .first = earlier.empty() ? own : earlier.front()->first,
                             .mayBeReused = options_.reused.contains(own),
                             .isResolved = port > 0};
  }

  // Whether the mismatch may come from a name that now stands for another value. It then stays
  // open, but only for a few tensors, or a true fault would draw all that follows into one region.
  bool mayBeReused(Port tensor) {
    constexpr std::size_t kMostInARow = 6;
    const auto mismatch = mismatches_.find(tensor);
    if (mismatch == mismatches_.end() || options_.reused.empty()) return false;
    const std::vector<Mismatch*> behind = mismatchesBehind(tensor);
    return behind.size() <= kMostInARow && std::ranges::any_of(behind, &Mismatch::mayBeReused);
  }

  // Whether the later pair would differ if the tensor had an error as large as its mismatch.
  bool wouldReveal(const Mismatch& mismatch, const TensorPair& later) {
    TrialOptions options = trialOptions(Order::Any);
    options.disturbance = {mismatch.pair.got, std::min(mismatch.error, 1.0)};
    return tryRegion(Region(flat_, {later}, {}), options).pairs[0].outcome == Agreement::Different;
  }

  static void worsen(RegionVerdict& verdict, const RegionVerdict& other) {
    if (other.outcome > verdict.outcome) verdict = other;
  }

  const std::string& counterpart(const std::string& name) const {
    const auto renamed = renames_.find(name);
    return renamed == renames_.end() ? name : renamed->second;
  }

  // A scale, a shift or a change of layout can truly undo a mismatch. A layer, an activation or a
  // sum with other data might only hide it.
  bool mayUndoMismatch(const Node& node) const {
    if (node.doesMultiplyAdds() || node.op->category == Category::Activation || !isComputable(node))
      return false;
    return node.is(Kind::Concat) ||
           std::ranges::count_if(node.inputs, [&](Port input) { return isData(input); }) <= 1;
  }

  bool isData(Port tensor) const {
    return !flat_.dependsOnlyOnConstants(tensor.node) && !isIndex(flat_.graph().typeOf(tensor));
  }

  // Weights and sizes may rightly change, and are judged by what reads them.
  bool isWorthATrial(const TensorPair& pair) const {
    const Node& got = flat_[pair.got.node];
    const bool isItsTranspose = got.is(Kind::Transpose) && got.inputs[0] == pair.expected;
    return pair.got != pair.expected && !isItsTranspose && isData(pair.expected) &&
           isData(pair.got) && (isComputable(got) || hasStandIn(got)) && pair.got.node >= firstNew_;
  }

  // The nearest first.
  std::vector<Mismatch*> mismatchesBehind(Port tensor) {
    constexpr std::size_t kFarthest = 256;
    std::vector<Mismatch*> found;
    std::vector<Port> open{tensor};
    for (std::size_t next = 0; next < std::min(open.size(), kFarthest); ++next) {
      if (const auto mismatch = mismatches_.find(open[next]); mismatch != mismatches_.end())
        found.push_back(&mismatch->second);
      for (const Port input : flat_[open[next].node].inputs)
        if (input.node >= firstNew_ && isData(input)) open.push_back(input);
    }
    return found;
  }

  // What a reader gets in place of a tensor. A mismatch is decided here, once.
  Port resolved(Port tensor) {
    const auto mismatch = mismatches_.find(tensor);
    if (mismatch == mismatches_.end()) return tensor;
    const Port namesake = mismatch->second.pair.expected;
    const auto [known, isNew] = resolved_.try_emplace(tensor);
    if (!isNew) return known->second;
    if (const std::optional<Port> later = laterEqual(namesake, tensor))
      return known->second = *later;
    result_.faulted.insert(mismatch->second.name);
    return known->second =
               flat_.transposed(namesake, require({namesake, tensor}, namesake.node, Order::Any));
  }

  // A tensor shortly after the namesake that is equal to this one, as a folded batch norm is.
  std::optional<Port> laterEqual(Port namesake, Port tensor) {
    constexpr std::size_t kFarthest = 12;
    std::vector<Port> open{namesake};
    for (std::size_t next = 0; next < open.size(); ++next) {
      for (const Use& use : flat_.graph().uses(open[next].node)) {
        const Port later{use.consumer, 0};
        if (use.output == open[next].index && later.node < firstNew_ && open.size() <= kFarthest &&
            isData(later) && mayUndoMismatch(flat_[later.node]))
          open.push_back(later);
      }
    }
    for (const Port later : open | std::views::drop(1) | std::views::reverse) {
      const PairVerdict result = attempt({{later, tensor}}, {}, Order::Any)[0];
      if (result.outcome != Agreement::Same || result.nearlyConstant) continue;
      for (Mismatch* mismatch : mismatchesBehind(tensor)) mismatch->isResolved = true;
      return flat_.transposed(later, result.permutation);
    }
    return std::nullopt;
  }

  // An op that cannot be run is the same if its inputs are.
  void alignInputs(Node& node) {
    const auto [first, last] = byName().equal_range(node.name);
    for (const auto& [name, id] : std::ranges::subrange(first, last)) {
      if (!sameOperation(flat_[id], node)) continue;
      for (int i = 0; i < node.inputCount(); ++i)
        require({flat_[id].inputs[i], node.inputs[i]}, id, Order::Same);
      node.inputs = flat_[id].inputs;
      return;
    }
  }

  const std::unordered_multimap<std::string, NodeId>& byName() {
    for (auto id = static_cast<NodeId>(byName_.size()); id < firstNew_; ++id)
      byName_.emplace(flat_[id].name, id);
    return byName_;
  }

  TrialOptions trialOptions(Order order) {
    const std::size_t count = forUnusualSizes_.hasPassed() ? 1 : sizings_.size();
    return {options_.seed, options_.tolerance,
            order,         std::span(sizings_).first(count),
            &partialRun_,  &draws_};
  }

  std::vector<PairVerdict> attempt(const std::vector<TensorPair>& pairs, Region::Extent extent,
                                   Order order) {
    result_.timedOut = options_.deadline && options_.deadline->hasPassed();
    if (result_.timedOut)
      return std::vector(pairs.size(),
                         PairVerdict{{.why = fmt::format("the time was up after {}",
                                                         counted(result_.regions, "region"))}});
    const TrialOptions options = trialOptions(order);
    RegionTrial trial = tryRegion(Region(flat_, pairs, extent), options);
    // On a constant input such as zeros, any two layers agree, so they get random data instead. And
    // ops that cannot run get stand-ins.
    extent.opensData = trial.pairs[0].outcome == Agreement::Same && trial.pairs[0].nearlyConstant;
    extent.standsIn = trial.pairs[0].outcome == Agreement::Unchecked;
    if (extent.opensData || extent.standsIn)
      if (RegionTrial again = tryRegion(Region(flat_, pairs, extent), options);
          extent.opensData || again.pairs[0].outcome == Agreement::Same)
        trial = std::move(again);
    if (trial.pairs[0].outcome != Agreement::Same) return trial.pairs;
    ++result_.regions;
    if (result_.madeUp.empty()) result_.madeUp = std::move(trial.madeUp);
    if (trial.pairs[0].error * worst_.tolerance >= worst_.error * trial.pairs[0].tolerance)
      worst_ = {trial.pairs[0]};
    return trial.pairs;
  }

  // The final verdict on a pair. If it fails on random values, the region takes in one more shared
  // op: Relu(x) and x differ, but not where x is itself the result of a Relu.
  std::pair<RegionVerdict, Dims> decide(const TensorPair& pair, Order order) {
    if (pair.expected == pair.got) return {{{Agreement::Same}}, {}};
    PairVerdict result = attempt({pair}, {}, order)[0];
    if (result.outcome != Agreement::Same)
      if (const PairVerdict wider = attempt({pair}, {.depth = 1}, order)[0];
          wider.outcome == Agreement::Same && !wider.nearlyConstant)
        result = wider;
    if (result.outcome != Agreement::Same && order == Order::Any)
      result.permutation = likelyOrder(pair);
    const std::vector<Mismatch*> mismatches = mismatchesBehind(pair.got);
    for (Mismatch* mismatch : mismatches) mismatch->isResolved = true;
    const Port named = flat_[pair.got.node].name.empty() ? pair.expected : pair.got;
    const RegionVerdict verdict{
        result, mismatches.empty() ? flat_.graph().nameOf(named) : mismatches.front()->first};
    worsen(gravest_, verdict);
    return {verdict, result.permutation};
  }

  // By the inferred layouts, where the numbers cannot tell.
  Dims likelyOrder(const TensorPair& pair) const {
    const TensorType& from = flat_.graph().typeOf(pair.expected);
    const Layout into = flat_.graph().typeOf(pair.got).layout;
    return into != Layout::Unknown && from.layout == opposite(into)
               ? permutationInto(into, from.shape.rank())
               : Dims();
  }

  // Unless the pair agrees, `dependent` is at fault. Gives the permutation between the two.
  Dims require(const TensorPair& pair, NodeId dependent, Order order) {
    auto [verdict, permutation] = decide(pair, order);
    record(dependent, verdict);
    return permutation;
  }

  // Of two faults that are equally grave, the earlier stays. False if this one changes nothing.
  bool record(NodeId id, const RegionVerdict& verdict) {
    if (verdict.outcome == Agreement::Same) return false;
    const auto [known, isNew] = faults_.try_emplace(id, verdict);
    if (!isNew && verdict.outcome <= known->second.outcome) return false;
    known->second = verdict;
    return true;
  }

  // Hands each fault on to all that depends on it. The earliest goes first, so it is the one named.
  void spreadFaults() {
    std::multimap<NodeId, NodeId> tiedTo;
    for (const auto& [id, sources] : expected_.ties)
      for (const Port source : sources) tiedTo.emplace(source.node, id);
    for (const auto& [origin, fault] : std::exchange(faults_, {})) {
      for (std::vector open{origin}; !open.empty();) {
        const NodeId id = open.back();
        open.pop_back();
        if (!record(id, fault)) continue;
        for (const Use& use : flat_.graph().uses(id)) open.push_back(use.consumer);
        for (auto [tie, end] = tiedTo.equal_range(id); tie != end; ++tie)
          open.push_back(tie->second);
      }
    }
  }

  RegionVerdict verdictOn(std::optional<Port> expected, std::optional<Port> got,
                          const std::string& name) {
    if (expected && got) return decide({*expected, *got}, Order::Same).first;
    if (expected || got) return {{Agreement::Different, HUGE_VAL}, name};
    return {{Agreement::Same}};
  }

  RegionVerdict verdictOnState(const std::set<NodeId>& expected, const std::set<NodeId>& got) {
    RegionVerdict verdict{{Agreement::Same}};
    for (const NodeId id : expected)
      if (faults_.contains(id)) worsen(verdict, faults_[id]);
    std::vector<NodeId> unmatched;
    std::ranges::set_symmetric_difference(expected, got, std::back_inserter(unmatched));
    if (!unmatched.empty())
      worsen(verdict, {{Agreement::Different, HUGE_VAL}, flat_[unmatched[0]].name});
    return verdict;
  }

  FlatGraph& flat_;
  const FlatRecord& expected_;
  Renames renames_;
  const SweepOptions& options_;
  std::vector<SizedGraph> sizings_;
  PartialRun partialRun_;
  Draws draws_;
  int uncheckedInARow_ = 0;
  Deadline forUnusualSizes_{Seconds(10)};
  // The nodes before this one are the expected model's.
  NodeId firstNew_;
  std::unordered_multimap<std::string, NodeId> byName_;
  std::map<Port, Mismatch> mismatches_;
  std::map<Port, Port> resolved_;
  std::map<NodeId, Dims> orders_;
  std::set<NodeId> tied_;
  std::map<NodeId, RegionVerdict> faults_;
  // Of the regions that agree, the one nearest to its tolerance.
  RegionVerdict worst_{{Agreement::Same}};
  RegionVerdict gravest_{{Agreement::Same}};
  Sweep result_;
};

}  // namespace

Sweep sweep(const Model& expected, const Model& got, const std::vector<std::string>& outputs,
            const SweepOptions& options, const Progress& progress) {
  const NameIndex expectedNames(expected.graph());
  const NameIndex gotNames(got.graph());
  std::vector<std::string> common = outputs;
  // It fails on a name that the expected model lacks.
  expectedNames.getAll(outputs);
  std::erase_if(common, [&](const std::string& name) { return !gotNames.find(name); });

  Sweep result;
  try {
    // Outputs of two files can be paired only if both name their tensors, or both their nodes.
    const bool converts = expected.dialect->format() != got.dialect->format();
    if (expected.dialect->format().feedsAnyTensor != got.dialect->format().feedsAnyTensor &&
        expected.source != got.source)
      fail("the two models are of different formats");
    if (lowersControlFlow(expected, got, common))
      fail("the other model spells a loop or a branch as TensorFlow 1 does");
    const Flattening how{
        .keepsFeedPoints = !converts && !expected.signatures.empty() && !got.signatures.empty(),
        .runsLoopsWhole = converts};
    FlatGraph flat(*expected.dialect);
    FlatRecord record(flat);
    const Flattened first =
        flatten(expected, expectedNames.getAll(common), how, flat, record, progress);
    std::vector<SizedGraph> sizings;
    for (const InputShapes& shapes : options.shapes)
      if (sizings.empty() || !hasAnEmptyOne(shapes) || !converts)
        sizings.emplace_back(flat.graph(), shapes);
    Sweeper sweeper(flat, record, renamesBetween(expected, got), options, std::move(sizings));
    const Flattened second = flatten(got, gotNames.getAll(common), how, flat, sweeper, progress);
    result = sweeper.finish(first, second, common);
  } catch (const Error& error) {
    result.outputs.assign(common.size(), {{.why = error.what()}});
  }
  for (std::size_t i = 0; i < outputs.size(); ++i)
    if (!gotNames.find(outputs[i]))
      result.outputs.insert(
          result.outputs.begin() + static_cast<std::ptrdiff_t>(i),
          {{.why = fmt::format("the other model has no node named {}", outputs[i])}});
  return result;
}

}  // namespace grapnel
