#include "core/verify/sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/analysis/units.h"
#include "core/graph/tensor_name.h"
#include "core/verify/counterparts.h"
#include "core/verify/flatten.h"
#include "core/verify/stand_in.h"
#include "core/verify/trial.h"
#include "kernels/error.h"
#include "kernels/transpose.h"

namespace grapnel {
namespace {

// What cannot be checked may be as part of a larger region. Past this many tries it stays
// unchecked, or each region would reach back to it.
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
    if (!mayMakeUpFor(node))
      for (Port& input : node.inputs)
        if (!isComputable(node) || !mayBeReused(input)) input = settled(input);
    if (node.op->category != Category::Input) node.name = counterpart(node.name);
    if (!flat_.find(node) && !isComputable(node)) alignInputs(node);
    const NodeId id = flat_.add(std::move(node));
    if (id < firstNew_) ++result_.sameNodes;
    return id;
  }

  void name(const std::vector<FlatName>& names, FlatValues& values) override {
    std::vector<Claim> claims;
    std::vector<std::size_t> ports;
    for (std::size_t port = 0; port < values.size(); ++port) {
      const auto namesake =
          expected_.names.find({counterpart(names[port].first), names[port].second});
      const std::optional<Port> wanted =
          namesake == expected_.names.end() ? std::nullopt : namesake->second;
      const std::optional<Port> got = values[port];
      if (!wanted || !got) continue;
      const Claim claim{signedLike(flat_, *wanted, *got), *got};
      if (!isWorthATrial(claim)) continue;
      claims.push_back(claim);
      ports.push_back(port);
    }
    if (claims.empty()) return;
    const std::vector<ClaimResult> results = attempt(claims, {}, true);
    for (std::size_t i = 0; i < claims.size(); ++i)
      values[ports[i]] = concluded(claims[i], results[i], names[ports[i]]);
  }

  Port carry(Node node) override {
    const auto namesake = expected_.carried.find(counterpart(node.name));
    if (namesake == expected_.carried.end()) return {flat_.add(std::move(node)), 0};
    const NodeId id = namesake->second.node;
    orders_[id] = demand({flat_[id].inputs[0], node.inputs[0]}, id, true);
    return flat_.transposed({id, 0}, orders_[id]);
  }

  void tie(Port tensor, const std::vector<Port>& sources) override {
    const NodeId id =
        flat_[tensor.node].is(Kind::Transpose) ? flat_[tensor.node].inputs[0].node : tensor.node;
    const auto wanted = expected_.ties.find(id);
    if (wanted == expected_.ties.end() || wanted->second.size() != sources.size()) return;
    tied_.insert(id);
    for (std::size_t i = 0; i < sources.size(); ++i)
      demand({flat_.transposed(wanted->second[i], i == 0 ? orders_[id] : Dims()), sources[i]}, id,
             false);
  }

  Sweep finish(const Flattened& expected, const Flattened& got,
               const std::vector<std::string>& names) {
    for (const auto& [id, sources] : expected_.ties)
      if (!tied_.contains(id)) record(id, {{Agreement::Different, HUGE_VAL}, flat_[id].name});
    std::vector<RegionVerdict> own;
    own.reserve(names.size());
    for (std::size_t i = 0; i < names.size(); ++i)
      own.push_back(verdictOn(expected.outputs[i], got.outputs[i], names[i]));
    for (const auto& [tensor, doubt] : doubts_)
      // A transpose that merged into the next one is judged through that.
      if (!doubt.answered &&
          !(flat_[tensor.node].is(Kind::Transpose) && flat_.graph().uses(tensor.node).empty()))
        settled(tensor);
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
    // What is wrong then runs only for a control edge, and which output waits for it is not known.
    if (std::ranges::count(result_.outputs, Agreement::Same, &RegionVerdict::outcome) ==
        std::ssize(names))
      for (RegionVerdict& verdict : result_.outputs) worsen(verdict, gravest_);
    return std::move(result_);
  }

 private:
  // A tensor that differs from its namesake, which a later op may still make up for: the layer
  // before a folded batch norm does.
  struct Doubt {
    Claim claim;
    double error = 0;
    std::string name;
    std::string first;
    bool mayBeReused = false;
    bool answered = false;
  };

  // The tensor that readers get from now on.
  Port concluded(const Claim& claim, const ClaimResult& result, const FlatName& name) {
    const std::vector<Doubt*> earlier = doubtsBehind(claim.got);
    if (result.outcome == Agreement::Same && (earlier.empty() || !result.flat)) {
      uncheckedInARow_ = 0;
      for (Doubt* doubt : earlier)
        doubt->answered = doubt->answered || !doubt->mayBeReused || shows(*doubt, claim);
      // A flat tensor agrees in any order that fits.
      const Dims likely = result.flat ? likelyOrder(claim) : Dims();
      return flat_.transposed(claim.expected, likely.empty() ? result.permutation : likely);
    }
    if (result.outcome == Agreement::Different) doubt(claim, result.error, name, earlier);
    if (result.outcome != Agreement::Unchecked || ++uncheckedInARow_ <= kMostUnchecked)
      return claim.got;
    uncheckedInARow_ = 0;
    return flat_.transposed(claim.expected, demand(claim, claim.expected.node, true));
  }

  void doubt(const Claim& claim, double error, const FlatName& tensor,
             const std::vector<Doubt*>& earlier) {
    const auto& [name, port] = tensor;
    const std::string own = port == 0 ? name : fmt::format("{}:{}", name, port);
    // A further output that nothing reads may hold anything.
    doubts_[claim.got] = {claim,
                          error,
                          own,
                          earlier.empty() ? own : earlier.front()->first,
                          options_.reused.contains(own),
                          port > 0};
  }

  // Only for a few tensors in a row, or a true fault would draw all that follows into its regions.
  bool mayBeReused(Port tensor) {
    constexpr std::size_t kMostInARow = 6;
    const auto doubt = doubts_.find(tensor);
    if (doubt == doubts_.end() || options_.reused.empty()) return false;
    const std::vector<Doubt*> behind = doubtsBehind(tensor);
    return behind.size() <= kMostInARow && std::ranges::any_of(behind, &Doubt::mayBeReused);
  }

  // Whether the later claim would fail if the tensor in doubt were wrong.
  bool shows(const Doubt& doubt, const Claim& later) {
    TrialOptions options = trialOptions(true);
    options.disturbance = {doubt.claim.got, std::min(doubt.error, 1.0)};
    return tryRegion(Region(flat_, {later}, {}), options).claims[0].outcome == Agreement::Different;
  }

  static void worsen(RegionVerdict& verdict, const RegionVerdict& other) {
    if (other.outcome > verdict.outcome) verdict = other;
  }

  const std::string& counterpart(const std::string& name) const {
    const auto renamed = renames_.find(name);
    return renamed == renames_.end() ? name : renamed->second;
  }

  // Past a layer, or a sum with other data, a difference might only seem to be gone.
  bool mayMakeUpFor(const Node& node) const {
    const Category category = node.op->category;
    if (category == Category::Convolution || category == Category::MatrixProduct ||
        category == Category::Activation || !isComputable(node))
      return false;
    return node.is(Kind::Concat) ||
           std::ranges::count_if(node.inputs, [&](Port input) { return isData(input); }) <= 1;
  }

  bool isData(Port tensor) const {
    return !flat_.dependsOnlyOnConstants(tensor.node) && !isIndex(flat_.graph().typeOf(tensor));
  }

  // Weights and sizes may rightly change, and are judged by what reads them.
  bool isWorthATrial(const Claim& claim) const {
    const Node& got = flat_[claim.got.node];
    const bool isItsTranspose = got.is(Kind::Transpose) && got.inputs[0] == claim.expected;
    return claim.got != claim.expected && !isItsTranspose && isData(claim.expected) &&
           isData(claim.got) && (isComputable(got) || hasStandIn(got)) &&
           claim.got.node >= firstNew_;
  }

  // The nearest first.
  std::vector<Doubt*> doubtsBehind(Port tensor) {
    constexpr std::size_t kFarthest = 256;
    std::vector<Doubt*> found;
    std::vector<Port> open{tensor};
    for (std::size_t next = 0; next < std::min(open.size(), kFarthest); ++next) {
      if (const auto doubt = doubts_.find(open[next]); doubt != doubts_.end())
        found.push_back(&doubt->second);
      for (const Port input : flat_[open[next].node].inputs)
        if (input.node >= firstNew_ && isData(input)) open.push_back(input);
    }
    return found;
  }

  Port settled(Port tensor) {
    const auto doubt = doubts_.find(tensor);
    if (doubt == doubts_.end()) return tensor;
    const Port namesake = doubt->second.claim.expected;
    const auto [known, isNew] = settled_.try_emplace(tensor);
    if (!isNew) return known->second;
    if (const std::optional<Port> later = laterTwin(namesake, tensor))
      return known->second = *later;
    result_.faulted.insert(doubt->second.name);
    return known->second =
               flat_.transposed(namesake, demand({namesake, tensor}, namesake.node, true));
  }

  // Where a batch norm is folded away, the node before it gives what the batch norm gave.
  std::optional<Port> laterTwin(Port namesake, Port tensor) {
    constexpr std::size_t kFarthest = 12;
    std::vector<Port> open{namesake};
    for (std::size_t next = 0; next < open.size(); ++next) {
      for (const Use& use : flat_.graph().uses(open[next].node)) {
        const Port later{use.consumer, 0};
        if (use.output == open[next].index && later.node < firstNew_ && open.size() <= kFarthest &&
            isData(later) && mayMakeUpFor(flat_[later.node]))
          open.push_back(later);
      }
    }
    for (const Port later : open | std::views::drop(1) | std::views::reverse) {
      const ClaimResult result = attempt({{later, tensor}}, {}, true)[0];
      if (result.outcome != Agreement::Same || result.flat) continue;
      for (Doubt* doubt : doubtsBehind(tensor)) doubt->answered = true;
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
        demand({flat_[id].inputs[i], node.inputs[i]}, id, false);
      node.inputs = flat_[id].inputs;
      return;
    }
  }

  const std::unordered_multimap<std::string, NodeId>& byName() {
    for (auto id = static_cast<NodeId>(byName_.size()); id < firstNew_; ++id)
      byName_.emplace(flat_[id].name, id);
    return byName_;
  }

  TrialOptions trialOptions(bool inAnyLayout) {
    const std::size_t count = forUnusualSizes_.hasPassed() ? 1 : sizings_.size();
    return {options_.seed, options_.tolerance,
            inAnyLayout,   std::span(sizings_).first(count),
            &partialRun_,  &draws_};
  }

  std::vector<ClaimResult> attempt(const std::vector<Claim>& claims, Region::Extent extent,
                                   bool inAnyLayout) {
    result_.timedOut = options_.deadline && options_.deadline->hasPassed();
    if (result_.timedOut)
      return std::vector(claims.size(),
                         ClaimResult{{.why = fmt::format("the time was up after {}",
                                                         counted(result_.regions, "region"))}});
    const TrialOptions options = trialOptions(inAnyLayout);
    RegionTrial trial = tryRegion(Region(flat_, claims, extent), options);
    // On zeros, any two layers agree.
    extent.opensData = trial.claims[0].outcome == Agreement::Same && trial.claims[0].flat;
    extent.standsIn = trial.claims[0].outcome == Agreement::Unchecked;
    if (extent.opensData || extent.standsIn)
      if (RegionTrial again = tryRegion(Region(flat_, claims, extent), options);
          extent.opensData || again.claims[0].outcome == Agreement::Same)
        trial = std::move(again);
    if (trial.claims[0].outcome != Agreement::Same) return trial.claims;
    ++result_.regions;
    if (result_.madeUp.empty()) result_.madeUp = std::move(trial.madeUp);
    if (trial.claims[0].error * worst_.tolerance >= worst_.error * trial.claims[0].tolerance)
      worst_ = {trial.claims[0]};
    return trial.claims;
  }

  // The last word on a claim. It may hold only for what the ops before it can give, as a second
  // Relu's does.
  std::pair<RegionVerdict, Dims> decide(const Claim& claim, bool inAnyLayout) {
    if (claim.expected == claim.got) return {{{Agreement::Same}}, {}};
    ClaimResult result = attempt({claim}, {}, inAnyLayout)[0];
    if (result.outcome != Agreement::Same)
      if (const ClaimResult wider = attempt({claim}, {.depth = 1}, inAnyLayout)[0];
          wider.outcome == Agreement::Same && !wider.flat)
        result = wider;
    if (result.outcome != Agreement::Same && inAnyLayout) result.permutation = likelyOrder(claim);
    const std::vector<Doubt*> doubts = doubtsBehind(claim.got);
    for (Doubt* doubt : doubts) doubt->answered = true;
    const Port named = flat_[claim.got.node].name.empty() ? claim.expected : claim.got;
    const RegionVerdict verdict{
        result, doubts.empty() ? flat_.graph().nameOf(named) : doubts.front()->first};
    worsen(gravest_, verdict);
    return {verdict, result.permutation};
  }

  // By the inferred layouts, where the numbers cannot tell.
  Dims likelyOrder(const Claim& claim) const {
    const TensorType& from = flat_.graph().typeOf(claim.expected);
    const Layout into = flat_.graph().typeOf(claim.got).layout;
    return into != Layout::Unknown && from.layout == opposite(into)
               ? permutationInto(into, from.shape.rank())
               : Dims();
  }

  Dims demand(const Claim& claim, NodeId dependent, bool inAnyLayout) {
    auto [verdict, order] = decide(claim, inAnyLayout);
    record(dependent, verdict);
    return order;
  }

  // The earlier of two faults of the same gravity stays. Says whether this one is news.
  bool record(NodeId id, const RegionVerdict& verdict) {
    if (verdict.outcome == Agreement::Same) return false;
    const auto [known, isNew] = faults_.try_emplace(id, verdict);
    if (!isNew && verdict.outcome <= known->second.outcome) return false;
    known->second = verdict;
    return true;
  }

  // The earliest fault goes first, and so is the one that its dependents name.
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
    if (expected && got) return decide({*expected, *got}, false).first;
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
  std::map<Port, Doubt> doubts_;
  std::map<Port, Port> settled_;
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
  std::vector<std::string> common;
  std::vector<Port> inExpected;
  std::vector<Port> inGot;
  for (const std::string& name : outputs) {
    const Port port = expectedNames.get(name);
    if (!gotNames.find(name)) continue;
    common.push_back(name);
    inExpected.push_back(port);
    inGot.push_back(gotNames.get(name));
  }

  Sweep result;
  try {
    // Outputs can be paired between formats only if both name their tensors, and not their nodes.
    if (expected.dialect->format().feedsAnyTensor != got.dialect->format().feedsAnyTensor)
      fail("the two models are of different formats");
    if (lowersControlFlow(expected, got, common))
      fail("the other model spells a loop or a branch as TensorFlow 1 does");
    const bool feedable = !expected.signatures.empty() && !got.signatures.empty();
    FlatGraph flat(*expected.dialect);
    FlatRecord record(flat);
    const Flattened first = flatten(expected, inExpected, feedable, flat, record, progress);
    std::vector<SizedGraph> sizings;
    for (const InputShapes& shapes : options.shapes)
      if (sizings.empty() || !hasAnEmptyOne(shapes) ||
          expected.dialect->format() == got.dialect->format())
        sizings.emplace_back(flat.graph(), shapes);
    Sweeper sweeper(flat, record, renamesBetween(expected, got), options, std::move(sizings));
    const Flattened second = flatten(got, inGot, feedable, flat, sweeper, progress);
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
