#include "core/files/json.h"
#include "core/verify/verify.h"

namespace grapnel {

std::string toJson(const Verification& result) {
  OrderedJson json{{"outcome", toString(result.outcome())},
                   {"summary", result.summary()},
                   {"outputs", OrderedJson::array()}};
  for (const OutputCheck& output : result.outputs)
    json["outputs"].push_back(
        {{"name", output.name},
         {"outcome", toString(output.outcome)},
         {"error",
          output.outcome == Agreement::Unchecked ? OrderedJson() : OrderedJson(output.error)},
         {"tolerance", output.tolerance},
         {"why", output.why}});
  const Coverage& coverage = result.coverage;
  json["coverage"] = {{"same_nodes", coverage.sameNodes},   {"regions", coverage.regions},
                      {"outputs_run", coverage.outputsRun}, {"why_not_run", coverage.whyNotRun},
                      {"made_up_shapes", coverage.madeUp},  {"other_sizes", coverage.otherSizes},
                      {"timed_out", coverage.timedOut}};
  if (!coverage.engines.empty()) json["engines"] = coverage.engines;
  for (const TensorCheck& tensor : result.tensors)
    json["tensors"].push_back(
        {{"name", tensor.name}, {"outcome", toString(tensor.outcome)}, {"error", tensor.error}});
  if (result.outcome() == Agreement::Different) json["first_tensor"] = result.firstTensor;
  if (result.wrongStep > 0)
    json.update(
        {{"first_wrong_step", result.wrongStep}, {"unchecked_steps", result.uncheckedSteps}});
  return toDocument(json);
}

}  // namespace grapnel
