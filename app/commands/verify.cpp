#include "core/verify/verify.h"

#include <nlohmann/json.hpp>

#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "kernels/error.h"
#include "passes/pipelines/driver.h"

namespace grapnel::commands {

namespace {

struct Options {
  ModelRequest model;
  std::string other;
  Pipeline pipeline;
  std::vector<std::string> feeds;
  std::optional<int> seed;
  std::optional<double> tolerance;
  bool json = false;
};

void printJson(const Verification& result) {
  using Json = nlohmann::ordered_json;
  Json json{{"outcome", toString(result.outcome())},
            {"summary", result.summary()},
            {"outputs", Json::array()}};
  for (const OutputCheck& output : result.outputs)
    json["outputs"].push_back(
        {{"name", output.name},
         {"outcome", toString(output.outcome)},
         {"error", output.outcome == Agreement::Unchecked ? Json() : Json(output.error)},
         {"tolerance", output.tolerance},
         {"why", output.why}});
  const Coverage& coverage = result.coverage;
  json["coverage"] = {{"same_nodes", coverage.sameNodes},
                      {"regions", coverage.regions},
                      {"outputs_run", coverage.outputsRun},
                      {"why_not_run", coverage.whyNotRun},
                      {"made_up_shapes", coverage.madeUp}};
  if (result.outcome() == Agreement::Different) json["first_tensor"] = result.firstTensor;
  if (result.wrongStep > 0)
    json.update(
        {{"first_wrong_step", result.wrongStep}, {"unchecked_steps", result.uncheckedSteps}});
  fmt::print("{}\n", json.dump(1, ' ', false, Json::error_handler_t::replace));
}

void printText(const Verification& result) {
  std::vector<std::vector<std::string>> table;
  table.reserve(result.outputs.size());
  for (const OutputCheck& output : result.outputs)
    table.push_back({output.name, std::string(toString(output.outcome)),
                     output.outcome == Agreement::Unchecked ? output.why
                                                            : fmt::format("{:.1e}", output.error)});
  printTable(table, 3);
  if (result.outcome() != Agreement::Unchecked) fmt::print("{}\n", printable(result.summary()));
}

Verification check(const Options& options) {
  if (!options.other.empty() && options.pipeline != Pipeline{.keep = options.pipeline.keep})
    fail("give either OTHER or a pipeline, not both");
  const Model model = loadWithNotes(options.model);
  const Model other =
      options.other.empty()
          ? Model()
          : loadWithNotes({.path = options.other, .inputShapes = options.model.inputShapes});
  const VerifyOptions settings{readFeeds(options.feeds),
                               static_cast<std::uint32_t>(options.seed.value_or(0)),
                               options.tolerance};
  return about(options.model, [&] {
    const TerminalProgress progress;
    if (!options.other.empty())
      return verify(model, other, keptOutputs(model, options.pipeline), settings, progress);
    const History history = runPipeline(model, options.pipeline, progress);
    const std::vector<std::string> outputs = keptOutputs(history.edited(), options.pipeline);
    const Verification result = verify(history, history.size(), outputs, settings, progress);
    if (result.wrongStep > 0 && !options.json) printStep(history, result.wrongStep);
    return result;
  });
}

void run(const Options& options) {
  const Verification result = check(options);
  (options.json ? printJson : printText)(result);
  if (result.outcome() == Agreement::Different) throw FoundSomething();
  if (result.outcome() == Agreement::Unchecked)
    fail("{}: {}", options.model.path, result.summary());
}

}  // namespace

void addVerify(Arguments& program) {
  const auto options = std::make_shared<Options>();
  Arguments command = program.subcommand(
      "verify", "Checks that a pipeline, or another model, gives the same numbers",
      "grapnel verify model.pb --target gpu:7.5");
  command.model(options->model);
  command.option("OTHER", options->other,
                 "The model to hold against it; by default, the pipeline's result");
  command.pipeline(options->pipeline);
  command.repeated("--feed", options->feeds,
                   "Gives an input its value, in place of a random one: NAME=FILE.npy");
  command.option("--seed", options->seed, 0, "For the random inputs");
  command.option(
      "--tolerance", options->tolerance,
      "The largest error, as a share of a tensor's largest value; by default, by data type");
  command.flag("--json", options->json, "Prints one JSON document");
  command.onRun([options] { run(*options); });
}

}  // namespace grapnel::commands
