#include "passes/tools/findings/findings.h"

#include <algorithm>

#include "core/analysis/calls.h"
#include "core/analysis/layouts.h"
#include "core/analysis/liveness.h"
#include "core/analysis/norms.h"
#include "core/analysis/summary.h"
#include "core/files/json.h"
#include "core/ops/queries.h"
#include "passes/driver/scope.h"
#include "passes/pipelines/driver.h"
#include "passes/pipelines/registry.h"
#include "passes/rules/numeric/norms.h"
#include "passes/rules/precision/remarks.h"
#include "passes/rules/structure/groups.h"

namespace grapnel {

namespace {

bool trains(const Node* node) { return node->has(Trait::Trains); }

class Linter {
 public:
  Linter(const Model& model, const Target& target, const Progress& progress)
      : model_(model), target_(target), progress_(progress), calls_(model), validator_(model) {}

  std::vector<Finding> errors(std::span<const Validator::Defect> defects) {
    checkNodes(defects);
    std::erase_if(findings_,
                  [](const Finding& finding) { return finding.kind->severity != Severity::Error; });
    std::ranges::stable_sort(findings_, {}, &Finding::kind);
    return std::move(findings_);
  }

  std::vector<Finding> run(const SampleSource& samples) {
    checkNodes(validator_.defects());
    markFixable("layout-mismatch");
    markFixable("training-batch-norm");
    findRedundantTransposes();
    askRules(samples);
    std::ranges::stable_sort(findings_, {}, &Finding::kind);
    return std::move(findings_);
  }

 private:
  void checkNodes(std::span<const Validator::Defect> defects) {
    NodeSet defective;
    for (const Validator::Defect& defect : defects) defective.insert(defect.node->id);
    const std::vector<int> functions = functionsThatRun();
    for (const int function : functions)
      trains_ = trains_ || std::ranges::any_of(model_.graph(function).nodes(), trains);
    for (const int function : functions) {
      progress_.report("findings", 0);
      for (const Node* node : model_.graph(function).nodes()) {
        checkPlace(function, *node);
        if (node->isStandIn()) continue;
        if (defective.contains(node->id)) explainDefect(function, *node);
        checkSoundness(function, *node);
        checkMode(function, *node);
      }
    }
  }

  // The functions of a branch are noted, as they may be there for training, and so are those of a
  // dataset, which run on the CPU whatever the target.
  std::vector<int> functionsThatRun() {
    std::vector<int> functions{0};
    std::set<int> seen{0};
    for (std::size_t next = 0; next < functions.size(); ++next) {
      const int caller = functions[next];
      for (const Node* node : model_.graph(caller).nodes()) {
        for (const Call& call : calls_.callsOf(*node)) {
          if (isBranch(*node) || conditional_.contains(caller)) conditional_.insert(call.function);
          if (node->has(Trait::Dataset) || inDatasets_.contains(caller))
            inDatasets_.insert(call.function);
          if ((call.direct || node->has(Trait::Dataset)) && seen.insert(call.function).second)
            functions.push_back(call.function);
        }
      }
    }
    return functions;
  }

  void add(std::string_view code, int function, const Node& node, std::string message,
           double bytes = 0, bool fixable = false) {
    if (const NodePtr& original = model_.graph(function).find(node.id))
      findings_.push_back(
          {&findingKind(code), function, original, std::move(message), bytes, fixable});
  }

  void checkPlace(int function, const Node& node) {
    const bool inDataset = inDatasets_.contains(function);
    if (!runsOn(inDataset && target_.isGpu() ? Target() : target_, node))
      add("unsupported-layout", function, node,
          fmt::format("{} is a {} in {}{}.", node, node.op->name, node.formatName(),
                      inDataset ? ", in a dataset, which runs on the CPU" : ""),
          /*bytes=*/0, /*fixable=*/!inDataset);
    if (target_.lacks(node.device))
      add("wrong-device", function, node, fmt::format("{} is pinned to {}.", node, node.device),
          /*bytes=*/0, /*fixable=*/true);
  }

  void explainDefect(int function, const Node& node) {
    const Graph& graph = model_.graph(function);
    if (std::string absence = absenceAt(graph, calls_, node); !absence.empty()) {
      add("missing-input", function, node, std::move(absence));
    } else if (std::string breach = validator_.breachAt(function, node); !breach.empty()) {
      add("invalid-graph", function, node, std::move(breach));
    }
    if (std::string conflict = shapeConflictAt(graph, node); !conflict.empty())
      add("shape-conflict", function, node, std::move(conflict));
  }

  void checkSoundness(int function, const Node& node) {
    const Graph& graph = model_.graph(function);
    const bool calls = !calls_.callsOf(node).empty();
    const auto isCustom = model_.dialect->format().isCustom;
    if (!node.op->registered && !calls && node.op->category == Category::Unknown &&
        !(isCustom && isCustom(node)))
      add("unknown-op", function, node, fmt::format("{} is a {}.", node, node.op->name));
    if (const auto conflict = layoutConflictAt(graph, node)) {
      const Node& source = *decideLayout(graph, node.inputs[conflict->input]).decider;
      add("layout-mismatch", function, node,
          fmt::format(
              "{} {} the {} data of {} {} {}.", node, node.is(Kind::Reshape) ? "reshapes" : "reads",
              conflict->given, source,
              node.is(Kind::Reshape) ? "where only a Transpose would make it" : "as if it were",
              opposite(conflict->given)));
    }
  }

  void checkMode(int function, const Node& node) {
    if (trains_ || conditional_.contains(function)) return;
    const Graph& graph = model_.graph(function);
    const std::optional<Norm> norm = normAt(graph, node);
    // A graph that is stripped of its weights has lost its attributes too.
    if (norm && norm->training && !normalizesEachSample(graph, node) &&
        !graph[norm->x.node].is(Kind::Switch) && !graph[norm->mean.node].isStandIn())
      add("training-batch-norm", function, node,
          fmt::format("{} normalizes by the statistics of each batch.", node));
  }

  History tryFix(const char* code) const {
    return runPipeline(model_,
                       {.passes = std::vector<std::string>(), .target = target_, .fixes = {code}},
                       progress_);
  }

  void markFixable(const char* code) {
    const FindingKind* kind = &findingKind(code);
    if (std::ranges::count(findings_, kind, &Finding::kind) == 0) return;
    NodeSet mended;
    for (const History trial = tryFix(code); const Step& step : trial.steps())
      mended.insert(step.node->id);
    for (Finding& finding : findings_)
      if (finding.kind == kind) finding.fixable = mended.contains(finding.node->id);
  }

  void askRules(const SampleSource& samples) {
    const Pipeline pipeline{.target = target_, .samples = samples};
    Scope scope(model_, pipeline);
    History unchanged(model_);
    const FormatPasses& format = passesOf(model_.dialect->format());
    const auto addAll = [&](int function, std::vector<Remark> remarks) {
      for (Remark& remark : remarks)
        add(remark.code, function, *remark.node, std::move(remark.message), remark.bytes,
            remark.fixable);
    };
    for (const int function : scope.functions()) {
      Context context(unchanged, function, pipeline, scope, progress_);
      if (format.groupOps) addAll(function, grouping::remarksOn(context, *format.groupOps));
      context.visit(norms::kFold, context.graph.ids(), [&](const Node& node) {
        if (norms::canFold(context, node))
          add("foldable-batch-norm", function, node,
              fmt::format("{} can be folded into the layer before it.", node),
              node.output().bytes(), /*fixable=*/true);
      });
    }
    if (samples && format.narrower)
      addAll(0,
             precision::remarksOn({unchanged, 0, pipeline, scope, progress_}, format.narrower()));
    if (!format.remarksOn) return;
    for (const int function : functionsThatRun()) {
      const Context context(unchanged, function, pipeline, scope, progress_);
      addAll(function, format.remarksOn(context));
    }
  }

  // Those that `fold-transposes` removes, provided that it does not only move them.
  void findRedundantTransposes() {
    const auto transposes = [](const Function& function) {
      return std::ranges::any_of(function.graph.nodes(),
                                 [](const Node* node) { return node->is(Kind::Transpose); });
    };
    if (std::ranges::none_of(model_.functions, transposes)) return;
    const History trial = tryFix("redundant-transpose");
    for (int function = 0; function < std::ssize(model_.functions); ++function) {
      const Graph& after = trial.result().graph(function);
      if (summarize(after).bytesTransposed >= summarize(model_.graph(function)).bytesTransposed)
        continue;
      for (const Node* node : model_.graph(function).nodes())
        if (node->is(Kind::Transpose) &&
            !(after.find(node->id) && after[node->id].is(Kind::Transpose)))
          add("redundant-transpose", function, *node,
              fmt::format("{} can be cancelled, absorbed or moved to a smaller tensor.", *node),
              bytesTransposed(*node), /*fixable=*/true);
    }
  }

  const Model& model_;
  const Target& target_;
  const Progress& progress_;
  CallGraph calls_;
  Validator validator_;
  std::set<int> conditional_;
  std::set<int> inDatasets_;
  bool trains_ = false;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> lint(const Model& model, const Target& target, const Progress& progress,
                          const SampleSource& samples) {
  return Linter(model, target, progress).run(samples);
}

std::vector<Finding> findErrors(const Model& model, const Target& target,
                                std::span<const Validator::Defect> defects) {
  return Linter(model, target, {}).errors(defects);
}

std::vector<FindingGroup> groupByKind(std::span<const Finding> findings) {
  std::vector<FindingGroup> groups;
  for (const Finding& finding : findings) {
    if (groups.empty() || groups.back().kind != finding.kind)
      groups.push_back({finding.kind, std::span(&finding, 1).first(0)});
    FindingGroup& group = groups.back();
    group.findings = {group.findings.data(), group.findings.size() + 1};
    group.bytes += finding.bytes;
    group.fixable = group.fixable || finding.fixable;
  }
  return groups;
}

std::string toJson(const Model& model, std::span<const Finding> findings) {
  OrderedJson list = OrderedJson::array();
  for (const Finding& finding : findings) {
    OrderedJson& json =
        list.emplace_back(OrderedJson{{"code", finding.kind->code},
                                      {"severity", toString(finding.kind->severity)},
                                      {"node", finding.node->name},
                                      {"message", finding.message},
                                      {"bytes", finding.bytes},
                                      {"fixable", finding.fixable}});
    if (finding.node->origin) json["origin"] = describeOrigin(*finding.node);
    if (finding.function != 0) json["function"] = model.functions[finding.function].name;
  }
  return toDocument(OrderedJson{{"findings", list}});
}

}  // namespace grapnel
