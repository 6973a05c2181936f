// Where another converter's model goes wrong, when its names say nothing of the original's.
#pragma once

#include "core/verify/witness.h"

namespace grapnel {

struct Blame {
  // The first node of the other model whose values the expected one lacks.
  std::string node;
  std::string op;
  // Whether an op before it only moves values, and may put them in a wrong order unseen.
  bool readsMovedValues = false;
  // The first node of the expected model whose values the other lacks, and its tensor.
  std::string counterpart;
  std::string counterpartOp;
  std::string counterpartTensor;
};

// Runs both in Grapnel's runtime, and matches their inner tensors by their values, in any layout.
// Unset where one does not run, or where their tensors take more than a few gigabytes.
std::optional<Blame> findBlame(const Model& expected, const Side& other, const NamedFeeds& feeds,
                               const std::string& output, double tolerance, std::uint32_t seed,
                               const Progress& progress);

}  // namespace grapnel
