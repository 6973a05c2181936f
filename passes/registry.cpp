#include "passes/registry.h"

#include <fmt/format.h>

#include "kernels/error.h"
#include "passes/fusion/fuse.h"
#include "passes/fusion/onednn.h"
#include "passes/layout/choice.h"
#include "passes/layout/layout.h"

namespace grapnel {

std::span<const Pass> allPasses() {
  static constexpr Pass kPasses[] = {
      {"layout", "Grappler's layout optimizer: wrap, extend, cancel", layout::kRules, layout::run,
       layout::choose, "No op is in the other layout."},
      {"fuse", "The remapper's batch-norm, bias and activation fusions", fusion::kRules,
       fusion::run, nullptr,
       "No bias, batch norm or activation follows an op that could take it in."},
      {"onednn", "Renames ops to oneDNN's _MklNative forms", onednn::kRules, onednn::run, nullptr,
       "No op has a oneDNN form."},
  };
  return kPasses;
}

const Pass& findPass(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Pass& pass : allPasses()) {
    if (pass.name == name) return pass;
    names.push_back(pass.name);
  }
  fail("there is no pass named {}: choose from {}, or none", name, fmt::join(names, ", "));
}

}  // namespace grapnel
