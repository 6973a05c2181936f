#include "passes/pipelines/trace.h"

#include <nlohmann/json.hpp>

namespace grapnel {
namespace {

using Json = nlohmann::ordered_json;

Json describe(const Model& model, const Rewrite& rewrite) {
  Json json{{"pass", rewrite.pass},
            {"phase", rewrite.phase},
            {"rule", rewrite.rule},
            {"node", rewrite.node->name},
            {"why", rewrite.why}};
  if (rewrite.function != 0) json["function"] = model.functions[rewrite.function].name;
  return json;
}

Json namesOf(const Step& step, bool (Change::*kind)() const) {
  Json names = Json::array();
  for (const Change& change : step.changes)
    if ((change.*kind)()) names.push_back(change.node().name);
  return names;
}

}  // namespace

std::string toTrace(const Optimization& optimization, int position) {
  const History& history = optimization.history;
  Json trace{{"version", kTraceVersion},
             {"passes", Json::array()},
             {"steps", Json::array()},
             {"skipped", Json::array()}};
  for (const PassReport& pass : optimization.passes)
    trace["passes"].push_back({{"pass", pass.name}, {"steps", pass.steps()}, {"note", pass.note}});
  for (int number = 1; number <= position; ++number) {
    const Step& step = history.step(number);
    Json& json = trace["steps"].emplace_back(describe(history.input(), step));
    json["added"] = namesOf(step, &Change::added);
    json["removed"] = namesOf(step, &Change::removed);
    json["changed"] = namesOf(step, &Change::changed);
  }
  for (const Rewrite& skipped : history.skipped())
    trace["skipped"].push_back(describe(history.input(), skipped));
  return trace.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace grapnel
