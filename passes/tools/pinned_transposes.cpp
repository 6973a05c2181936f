#include "passes/tools/pinned_transposes.h"

#include <algorithm>

#include "core/analysis/summary.h"
#include "core/ops/queries.h"
#include "kernels/error.h"
#include "passes/pipelines/edits.h"
#include "passes/pipelines/registry.h"

namespace grapnel {
namespace {

std::vector<PinnedTranspose> listOf(const Model& result, const Pipeline& pipeline,
                                    const Progress& progress) {
  History unchanged(result);
  const Model& model = unchanged.result();
  Scope scope(model, pipeline);
  const RunningTotals totals(model);
  std::vector<PinnedTranspose> all;
  for (int function = 0; function < std::ssize(model.functions); ++function) {
    std::optional<Context> context;
    for (const Node* node : model.graph(function).nodes()) {
      if (!node->is(Kind::Transpose) || !hasDeclaredInputs(*node)) continue;
      const double runs = totals.runsOf(function, node->id);
      if (runs == 0) continue;
      if (!context) context.emplace(unchanged, function, pipeline, scope, progress);
      all.push_back({function, model.graph(function).find(node->id), runs * bytesTransposed(*node),
                     nearestPin(*context, *node, Direction::Upstream),
                     nearestPin(*context, *node, Direction::Downstream)});
    }
  }
  std::ranges::stable_sort(all, std::greater(), &PinnedTranspose::bytes);
  return all;
}

// Another run may give the same transpose another name, but not other neighbours.
std::array<std::string, 2> marksOf(const PinnedTranspose& transpose) {
  const auto nameOf = [](const TransposePin& pin) { return pin.node ? pin.node->name : ""; };
  return {transpose.node->name, fmt::format("{} {} {}", transpose.bytes, nameOf(transpose.before),
                                            nameOf(transpose.after))};
}

double bytesOf(const std::vector<PinnedTranspose>& transposes) {
  double bytes = 0;
  for (const PinnedTranspose& transpose : transposes) bytes += transpose.bytes;
  return bytes;
}

struct Remedy {
  Suggestion suggestion;
  std::string caveat;
};

// The edits that leave a transpose at an input or an output to the model's callers.
std::vector<HandEdit> editsAtBorder(const Model& model, const Node& transpose) {
  const Graph& graph = model.graph();
  if (!transpose.is(Kind::Transpose) || !hasDeclaredInputs(transpose)) return {};
  const Node& source = graph.producer(transpose, 0);
  const Uses& uses = graph.uses(transpose.id);
  if (uses.size() == 1 && graph[uses.front().consumer].is(Kind::Result))
    return {editAt(model, 0, {transpose.id, 0}, HandEdit::Action::Bypass)};
  if (!source.is(Kind::Input) || graph.uses(source.id).size() != 1) return {};
  return {editAt(model, 0, {transpose.id, 0}, HandEdit::Action::MakeInput),
          {.action = HandEdit::Action::Rename,
           .subject = transpose.name,
           .value = graph.nameOf({source.id, 0})}};
}

// The smallest change first.
std::vector<Remedy> remediesFor(const History& history, const Pipeline& pipeline) {
  std::vector<Remedy> all;
  const auto offer = [&](std::string change, std::string caveat, auto edit) {
    Pipeline changed = pipeline;
    edit(changed);
    if (changed != pipeline)
      all.push_back({{std::move(change), std::move(changed)}, std::move(caveat)});
  };
  offer("no --skip and no --within", "Every rule is then switched on, for every node.",
        [](Pipeline& p) {
          p.skip.clear();
          p.within.clear();
        });
  offer("--then fold-transposes", "", [](Pipeline& p) { p.then.emplace_back("fold-transposes"); });

  const auto canRun = [&](std::string_view pass) {
    return findPass(pass).runFor(history.result().dialect->format()) != nullptr;
  };
  if (canRun("layout-minimal")) {
    offer("--then layout-minimal", "", [](Pipeline& p) { p.then.emplace_back("layout-minimal"); });
    for (const Layout layout : {Layout::ChannelsLast, Layout::ChannelsFirst})
      if (pipeline.target.runsChannelsFirst())
        offer(fmt::format("--layout {}", layout),
              fmt::format("The layers then run in {}, which may be slower on this target.", layout),
              [&](Pipeline& p) { p.layout = layout; });
  }
  constexpr char kCallers[] =
      "The model's inputs or outputs then have their dimensions in another order, so its callers "
      "must change.";
  if (canRun("layout-minimal") || canRun("free-io")) {
    offer("--free-io", kCallers, [](Pipeline& p) { p.freeBorders = true; });
    return all;
  }
  const Model edited = history.edited();
  offer("edits that move the inputs and outputs past their transposes", kCallers, [&](Pipeline& p) {
    for (const Node* node : edited.graph().nodes())
      std::ranges::copy(editsAtBorder(edited, *node), std::back_inserter(p.edits));
  });
  return all;
}

}  // namespace

std::vector<PinnedTranspose> pinnedTransposes(const History& history, const Pipeline& pipeline,
                                              const Progress& progress) {
  std::vector<PinnedTranspose> all = listOf(history.result(), pipeline, progress);
  const double bytes = bytesOf(all);
  for (const auto& [suggestion, caveat] : remediesFor(history, pipeline)) {
    if (std::ranges::all_of(all, [](const PinnedTranspose& t) { return t.remedy.has_value(); }))
      break;
    std::vector<PinnedTranspose> left;
    try {
      left = listOf(runPipeline(history.input(), suggestion.pipeline, progress).result(),
                    suggestion.pipeline, progress);
    } catch (const Error&) {
      continue;
    }
    if (bytesOf(left) >= bytes) continue;
    std::set<std::string> marks;
    for (const PinnedTranspose& transpose : left)
      for (std::string& mark : marksOf(transpose)) marks.insert(std::move(mark));
    for (PinnedTranspose& transpose : all) {
      const auto isLeft = [&](const std::string& mark) { return marks.contains(mark); };
      if (transpose.remedy || std::ranges::any_of(marksOf(transpose), isLeft)) continue;
      transpose.remedy = suggestion;
      transpose.caveat = caveat;
    }
  }
  return all;
}

}  // namespace grapnel
