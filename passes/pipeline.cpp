#include "passes/pipeline.h"

#include <fmt/format.h>

namespace grapnel {

std::vector<std::string> Pipeline::passNames() const {
  if (passes) return *passes;
  if (target.kind == Target::Kind::Portable) return {"layout"};
  return {"layout", "fuse"};
}

std::vector<std::string> toFlags(const Pipeline& pipeline) {
  std::vector<std::string> words;
  const auto add = [&](const char* flag, std::string value) {
    words.insert(words.end(), {flag, std::move(value)});
  };
  const auto list = [](const auto& items) { return fmt::format("{}", fmt::join(items, ",")); };
  if (pipeline.passes) add("--passes", pipeline.passes->empty() ? "none" : list(*pipeline.passes));
  if (pipeline.target != Target()) add("--target", toString(pipeline.target));
  if (pipeline.layout != Layout::Unknown) add("--layout", std::string(toString(pipeline.layout)));
  if (!pipeline.keep.empty()) add("--keep", list(pipeline.keep));
  for (const std::string& skipped : pipeline.skip) add("--skip", skipped);
  if (!pipeline.within.empty()) add("--within", pipeline.within);
  if (pipeline.fuseTraining) words.emplace_back("--fuse-training");
  return words;
}

}  // namespace grapnel
