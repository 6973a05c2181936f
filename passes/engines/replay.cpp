#include "passes/engines/replay.h"

#include "core/analysis/summary.h"
#include "core/engines/worker.h"
#include "core/formats/model_file.h"
#include "core/graph/dialect.h"
#include "core/history/history.h"
#include "kernels/error.h"
#include "passes/engines/follower.h"

namespace grapnel::replay {
namespace {

struct Optimizer {
  std::string_view pass;
  std::string_view title;
  // The name of the engine that has it.
  std::string_view engine;
  // What the worker needs besides the model.
  Json request;
  Worker::Environment environment;
};

std::string replay(const Optimizer& optimizer, History& history, const Pipeline& pipeline,
                   const Progress& progress) {
  const Format& format = history.result().dialect->format();
  const EngineKind& kind = format.engine;
  if (kind.name != optimizer.engine) return fmt::format("It is not for {} models.", format.name);
  if (pipeline.python.empty())
    return fmt::format("It runs in {}, which opening a file never starts.", kind.title);
  if (!pipeline.within.empty()) fail("the pass {} cannot be limited to some nodes", optimizer.pass);
  for (const std::string& rule : pipeline.skip)
    if (rule.find('@') != std::string::npos)
      fail("{} cannot be skipped: {} switches an optimizer off only as a whole", rule, kind.title);

  progress.report(kind.title, 0);
  const auto worker = Worker::borrow({&kind, "", pipeline.python}, optimizer.environment);
  const auto folder = worker->makeFolder();
  const auto path = *folder / fmt::format("input{}", extensionOf(format));
  writeModel(history.result(), path);
  Json request = optimizer.request;
  request.update({{"do", "replay"}, {"folder", *folder}, {"path", path}, {"skip", pipeline.skip}});
  const Json snapshots = worker->ask(request, progress);

  const int before = history.size();
  Follower follower(history, progress);
  for (double done = 0; const Json& snapshot : snapshots) {
    const std::string name = snapshot["optimizer"];
    progress.report(name, done++ / static_cast<double>(snapshots.size()));
    const std::string subject =
        snapshot.value("subject", fmt::format("{}'s {}", optimizer.title, name));
    follower.follow(readModel(snapshot["path"]), {optimizer.pass, intern(name), subject});
  }
  return fmt::format(
      fmt::runtime(history.size() > before ? "The steps are those of {}." : "{} changes nothing."),
      worker->describe(progress));
}

}  // namespace

std::string onnxRuntime(History& history, const Pipeline& pipeline, const Scope&,
                        const Progress& progress) {
  return replay({"onnxruntime", "ONNX Runtime", "onnxruntime", Json::object()}, history, pipeline,
                progress);
}

std::string grappler(History& history, const Pipeline& pipeline, const Scope& scope,
                     const Progress& progress) {
  const Graph& graph = history.result().graph();
  const Target& target = pipeline.target;
  Json request{{"capability", target.isGpu() ? target.capability : 0},
               {"portable", target.kind == Target::Kind::Portable},
               {"channels_last", !target.isGpu() && pipeline.layout == Layout::ChannelsLast},
               {"kept", Json::array()},
               {"fed", Json::array()}};
  for (const Node* node : graph.nodes()) {
    if (node->isInFile() && scope.keeps(node->id)) request["kept"].push_back(node->name);
    if (node->isFeedPoint()) request["fed"].push_back(graph.nameOf(node->inputs[0]));
  }
  for (const Port input : modelInputs(history.result()))
    if (graph[input.node].isInFile()) request["fed"].push_back(graph.nameOf(input));
  return replay({"grappler",
                 "Grappler",
                 "tensorflow",
                 request,
                 {{"TF_ENABLE_ONEDNN_OPTS", target.isOneDnn() ? "1" : "0"}}},
                history, pipeline, progress);
}

}  // namespace grapnel::replay
