#pragma once

#include "core/history/history.h"
#include "core/verify/accuracy.h"
#include "core/verify/blame.h"

namespace grapnel {

struct VerifyOptions {
  // For the whole run. The other inputs are random.
  NamedFeeds feeds;
  // Their first stands in for those that are random. A narrowed model is judged on all of them.
  SampleSource samples;
  std::uint32_t seed = 0;
  // Unset for that of the narrowest type in each region, and on the way to each output.
  std::optional<double> tolerance;
  // What makes the whole run of the expected model, and of the other. Null for Grapnel's runtime.
  std::shared_ptr<Witness> witness;
  std::shared_ptr<Witness> otherWitness;
  // Fills `Verification::tensors`, also where nothing differs.
  bool byTensor = false;
  // Whether a model of another format may have other names, layouts and types at its inputs and
  // outputs, as another converter's has.
  bool findsBorders = false;
  // However long that takes, as before a file is written.
  bool runsEveryRegion = false;

  bool isWitnessed() const { return witness || otherWitness; }
  // Whoever names an engine or gives inputs wants that very run.
  bool hasTimeLimits() const { return !isWitnessed() && feeds.empty() && !samples; }
};

struct OutputCheck : Verdict {
  std::string name;
  // Where the difference starts. `error` is that tensor's, unless the whole run shows it too.
  std::string firstTensor;
  bool showsInRun = false;
};

// What a verdict rests on.
struct Coverage {
  // The nodes that both models have, on the same inputs.
  int sameNodes = 0;
  // The places where they differ, and gave the same numbers on seeded values.
  int regions = 0;
  bool timedOut = false;
  // The outputs that a whole run of both says something about, and why it does not of the next.
  int outputsRun = 0;
  std::string whyNotRun;
  // The engines that made that run; empty if Grapnel's runtime alone did.
  std::string engines;
  // The tensors whose shapes are open, and those that they were given.
  std::map<std::string, Dims> madeUp;
  // How many other sets of the inputs' sizes fit the model. They are tried as time allows.
  int otherSizes = 0;

  // How the other model's inputs and outputs were taken to differ: "x has its channels last".
  std::vector<std::string> borders;
  // Whether the verdict rests on the whole run alone, since the two models share no inner names.
  bool isOnlyRun = false;

  std::string describe() const;
};

struct Verification {
  std::vector<OutputCheck> outputs;
  Coverage coverage;
  // The first step after which an output is seen to differ; 0 for none.
  int wrongStep = 0;
  // The steps just before it that could not be checked, any of which may be the one at fault.
  std::vector<int> uncheckedSteps;
  // Where the difference starts, on the way to the first output that differs.
  std::string firstTensor;
  // Set where a whole run shows that a model of another format differs.
  std::optional<Blame> blame;
  // Filled if asked for, or where engines have seen a difference.
  std::vector<TensorCheck> tensors;
  // Set where a narrowed model has been judged by it.
  std::optional<Accuracy> accuracy;

  Agreement outcome() const;
  std::string summary() const { return summary(coverage.describe()); }
  // `method` follows a finding of the same numbers, and says how they were checked.
  std::string summary(std::string_view method) const;

 private:
  // The summary, without how the inputs and outputs were matched.
  std::string verdict(std::string_view method) const;
};

// What `verify --json` prints.
std::string toJson(const Verification& result);

// Checks what has changed region by region, and runs both whole where they run.
Verification verify(const Model& expected, const Model& got,
                    const std::vector<std::string>& outputs, const VerifyOptions& options,
                    const Progress& progress = {});

// Holds the model at `position` against the input as its edits left it, and bisects to the step at
// fault.
Verification verify(const History& history, int position, const std::vector<std::string>& outputs,
                    const VerifyOptions& options, const Progress& progress = {});

}  // namespace grapnel
