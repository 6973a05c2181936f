#pragma once

#include "core/runtime/feeds.h"
#include "core/verify/agreement.h"

namespace grapnel {

// Holds whole runs of other models against one of the expected model, on the same inputs and random
// draws, each from its stored variables.
class WholeRun {
 public:
  // The model must outlive it.
  WholeRun(const Model& expected, std::vector<std::string> outputs, const NamedFeeds& given,
           std::uint32_t seed, Progress progress);

  // With no tolerance, each output has that of the narrowest type on the way to it.
  std::vector<Verdict> check(const Model& model, std::optional<double> tolerance) const;
  // The inputs whose shapes are open, and those that they were given.
  const std::map<std::string, Dims>& madeUp() const { return madeUp_; }
  // Whether a rounding, a comparison or the like lies before the output, and may blow up an error
  // in the last digit.
  bool isAfterAStep(const std::string& output) const;

 private:
  std::vector<Tensor> run(const Model& model, const std::vector<std::string>& outputs) const;
  void runExpected(const std::vector<std::string>& outputs, const NamedFeeds& given);

  const Model& expected_;
  std::vector<std::string> outputs_;
  std::uint32_t seed_;
  Progress progress_;
  NamedFeeds feeds_;
  std::map<std::string, Tensor> values_;
  std::map<std::string, std::string> failures_;
  std::map<std::string, Dims> madeUp_;
};

}  // namespace grapnel
