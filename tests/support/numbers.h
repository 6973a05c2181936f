#pragma once

#include <gtest/gtest.h>

#include "core/verify/verify.h"
#include "tests/support/net.h"

namespace grapnel::test {

// Holds the result of a pipeline against its input, on random data.
inline testing::AssertionResult computesTheSame(const Outcome& outcome) {
  const History& history = outcome.optimization.history;
  const Verification result =
      verify(history, history.size(), keptOutputs(history.edited(), outcome.pipeline), {});
  return testing::AssertionResult(result.outcome() == Agreement::Same) << result.summary();
}

inline std::vector<double> valuesOf(const Model& model, const std::string& output,
                                    const NamedFeeds& feeds = {}) {
  return programFor(model, feeds, {output}, {}).run()[0].toDoubles();
}

inline Tensor floats(const Dims& dims, const std::vector<double>& values) {
  return Tensor::of(DType::Float32, dims, values);
}

}  // namespace grapnel::test
