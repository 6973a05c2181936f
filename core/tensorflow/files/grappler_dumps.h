#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace grapnel {

// What TensorFlow wrote under TF_DUMP_GRAPH_PREFIX while it optimized one graph.
struct GrapplerRun {
  struct Dump {
    std::string optimizer;
    std::filesystem::path path;
  };

  std::filesystem::path input;
  // In the order in which the optimizers ran.
  std::vector<Dump> dumps;
};

// The largest first. Empty for any other folder, and for a file.
std::vector<GrapplerRun> findGrapplerRuns(const std::filesystem::path& folder);

}  // namespace grapnel
