#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/history/history.h"
#include "core/runtime/feeds.h"

namespace grapnel {

// In the order of their gravity.
enum class Agreement : std::uint8_t { Same, Unchecked, Different };
std::string_view toString(Agreement outcome);

struct VerifyOptions {
  // The other inputs are random.
  NamedFeeds feeds;
  std::uint32_t seed = 0;
  // Unset for that of the narrowest type on the way to each output.
  std::optional<double> tolerance;
};

struct OutputCheck {
  std::string name;
  Agreement outcome = Agreement::Unchecked;
  // As `relativeError` measures it.
  double error = 0;
  double tolerance = 0;
  // Why it is unchecked.
  std::string why;
};

struct Verification {
  std::vector<OutputCheck> outputs;
  // The first step after which an output is seen to differ; 0 for none.
  int wrongStep = 0;
  // The steps just before it that could not be checked, any of which may be the one at fault.
  std::vector<int> uncheckedSteps;
  // Where the difference starts, on the way to the first output that differs.
  std::string firstTensor;

  Agreement outcome() const;
  std::string summary() const;
};

// Runs both on the same inputs and random draws, each from its stored variables.
Verification verify(const Model& expected, const Model& got,
                    const std::vector<std::string>& outputs, const VerifyOptions& options,
                    const Progress& progress = {});
// Holds the model at `position` against the input, and bisects to the step at fault.
Verification verify(const History& history, int position, const std::vector<std::string>& outputs,
                    const VerifyOptions& options, const Progress& progress = {});

double toleranceFor(DType dtype);

}  // namespace grapnel
