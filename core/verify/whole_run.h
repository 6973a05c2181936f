#pragma once

#include "core/verify/verify.h"

namespace grapnel {

struct RunVerdict : Verdict {
  // Whether both runs gave the output.
  bool ran = false;
  // Whether the expected model gave it, and the other failed to.
  bool refused = false;
};

// Holds whole runs of other models against one of the expected model, on the same inputs and random
// draws, each from its stored variables.
class WholeRun {
 public:
  // The model and the options must outlive it.
  WholeRun(const Model& expected, std::vector<std::string> outputs, const VerifyOptions& options,
           Progress progress);

  // With no tolerance, each output has that of the narrowest type on the way to it.
  std::vector<RunVerdict> check(const Side& other) const;
  // Of the outputs that ran.
  std::vector<TensorCheck> checkTensors(const Side& other,
                                        const std::vector<RunVerdict>& runs) const;
  // The inputs whose shapes are open, and those that they were given.
  const std::map<std::string, Dims>& madeUp() const { return madeUp_; }
  // Whether a rounding, a comparison or the like lies before the output, and may blow up an error
  // in the last digit.
  bool isAfterAStep(const std::string& output) const;

 private:
  NamedFeeds draw(const std::vector<std::string>& outputs, std::int64_t batch, Dim extent) const;
  void runExpected(const std::vector<std::string>& outputs);
  RunVerdict judgeOutput(const std::string& name, const Side& other, const Answers& got) const;
  void excuseRandomOutputs(std::vector<RunVerdict>& verdicts) const;

  Side expected_;
  std::vector<std::string> outputs_;
  const VerifyOptions& options_;
  Progress progress_;
  NamedFeeds feeds_;
  Answers answers_;
  // Why it was not even tried, for each output of which that holds.
  std::map<std::string, std::string> untried_;
  std::map<std::string, Dims> madeUp_;
};

}  // namespace grapnel
