#include <fmt/format.h>

#include "core/engines/engine_program.h"
#include "core/files/json.h"
#include "core/files/quoting.h"
#include "core/graph/dialect.h"

namespace grapnel {

double EngineProfile::nodesMs() const {
  double total = 0;
  for (const EngineTime& time : nodes) total += time.milliseconds;
  return total;
}

double EngineProfile::insertedMs() const {
  double total = 0;
  for (const EngineTime& time : nodes) total += time.inserted ? time.milliseconds : 0;
  return total;
}

EngineProfile profileInEngine(const Model& model, const std::vector<std::string>& outputs,
                              const ProfileOptions& options, const Progress& progress) {
  options.engine.checkReads(model.dialect->format());
  const NamedFeeds feeds = drawAllButText(model, outputs, options.feeds, options.batch, 0);
  const Connection connection(options.engine, progress);
  const EngineProgram program =
      programFor(connection, model, feeds, outputs,
                 {.optimized = true, .invents = true, .threads = options.threads}, progress);
  program.answers(progress).checkWhole();
  progress.report("timing", 0);
  return {connection.name(), EngineProgram::time({&program, 1}, progress).front(),
          program.profile(progress)};
}

std::string toJson(const EngineProfile& profile) {
  const Timing& timing = profile.timing;
  OrderedJson json{{"engine", profile.engine},    {"median_ms", timing.medianMs},
                   {"low_ms", timing.lowMs},      {"high_ms", timing.highMs},
                   {"trusted", timing.trusted()}, {"results", OrderedJson::array()}};
  for (const EngineTime& time : profile.nodes)
    json["results"].push_back({{"node", time.node},
                               {"op", time.op},
                               {"backend", time.provider},
                               {"median_ms", time.milliseconds},
                               {"inserted", time.inserted},
                               {"name_in_engine", time.name}});
  return toDocument(json);
}

std::string toCsv(const EngineProfile& profile) {
  std::string csv = "node,op,backend,median_ms,inserted,name_in_engine\n";
  for (const EngineTime& time : profile.nodes)
    csv +=
        fmt::format("{},{},{},{},{},{}\n", csvText(time.node), csvText(time.op),
                    csvText(time.provider), time.milliseconds, time.inserted, csvText(time.name));
  return csv;
}

}  // namespace grapnel
