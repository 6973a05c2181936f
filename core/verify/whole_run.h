#pragma once

#include <algorithm>

#include "core/verify/sized_graph.h"
#include "core/verify/time_limit.h"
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
  // The shapes that the inputs were given, and then others that fit the model too.
  const std::vector<InputShapes>& shapes() const { return shapes_; }
  // Of the run at the usual sizes. Empty if there was none.
  NamedFeeds feeds() const { return runs_.empty() ? NamedFeeds() : runs_.front().feeds; }
  Answers answers() const { return runs_.empty() ? Answers() : runs_.front().answers; }
  // Whether a rounding, a comparison or the like lies before the output, and may blow up an error
  // in the last digit. So may a random op, which draws by its name.
  bool followsAJump(const std::string& output) const;
  // A time limit holds for each gigabyte of the weights, which take that long just to read.
  Seconds stretched(Seconds limit) const { return limit * std::max(gigabytes_, 1.0); }

 private:
  struct Run {
    InputShapes shapes;
    NamedFeeds feeds;
    Answers answers;
  };

  NamedFeeds draw(const std::vector<std::string>& outputs, const InputShapes& shapes) const;
  // Empty where it takes too long.
  std::optional<Answers> answersOf(const Side& side, const NamedFeeds& feeds,
                                   const std::vector<std::string>& outputs, Seconds limit) const;
  Run runAt(const std::vector<std::string>& outputs, const InputShapes& shapes,
            Seconds limit) const;
  void runExpected(const std::vector<std::string>& outputs, const std::vector<InputShapes>& usual);
  void runAtUnusualSizes(const std::vector<std::string>& outputs);
  std::vector<RunVerdict> check(const Side& other, const Run& run) const;
  RunVerdict judgeOutput(const std::string& name, const Side& other, const Answers& wanted,
                         const Answers& got) const;
  void excuseRandomOutputs(const Run& run, std::vector<RunVerdict>& verdicts) const;

  Side expected_;
  std::vector<std::string> outputs_;
  const VerifyOptions& options_;
  Progress progress_;
  double gigabytes_;
  std::vector<InputShapes> shapes_;
  // The first is at the usual sizes. None if no output could be run.
  std::vector<Run> runs_;
  // Why it was not run, for each output of which that holds.
  std::map<std::string, std::string> untried_;
};

}  // namespace grapnel
