#include "passes/driver/pipeline.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "core/graph/words.h"
#include "kernels/error.h"
#include "passes/driver/finding_kinds.h"
#include "passes/driver/format_passes.h"

namespace grapnel {

namespace {

// From the conversion on, the passes are those of the target's format.
std::string conversionPasses(const Pipeline& pipeline) {
  if (!pipeline.target.isTfLite())
    return "convert simplify fold-transposes simplify fold-batch-norm fuse fold-layers "
           "simplify share-weights";
  return fmt::format(
      "convert {}simplify fuse fold-transposes simplify fold-layers integer-ops simplify{}",
      pipeline.freeBorders ? "free-io " : "", pipeline.target.lastPasses());
}

}  // namespace

bool Pipeline::converts() const {
  return format && !format->beforeConversion.empty() && !target.format().empty() &&
         target.format() != format->format->name;
}

std::vector<std::string> Pipeline::passNames() const {
  if (passes) return *passes;
  std::vector<std::string> names;
  if (!format || !format->recommended) return names;
  forEachWord(converts() ? fmt::format("{} {}", format->beforeConversion, conversionPasses(*this))
                         : format->recommended(*this),
              [&](std::string_view name) { names.emplace_back(name); });
  return names;
}

PassRun PassRun::parse(const std::string& text) {
  const std::size_t at = text.find('@');
  const std::string head = text.substr(0, at);
  const std::size_t colon = head.find(':');
  PassRun stage{.pass = head.substr(0, colon),
                .within = at == std::string::npos ? "" : text.substr(at + 1)};
  if (colon == std::string::npos) return stage;
  stage.layout = parseLayout(head.substr(colon + 1));
  if (stage.layout == Layout::Unknown) fail("{} names no layout: use NHWC or NCHW", head);
  return stage;
}

std::vector<PassRun> Pipeline::stages() const {
  std::vector<PassRun> all;
  std::string narrowing = precision;
  for (const std::string& code : fixes) {
    if (findingKind(code).isFixedByNarrowing()) {
      narrowing = findingKind(code).fix;
      continue;
    }
    std::istringstream fix{std::string(findingKind(code).fix)};
    if (fix.view().empty()) fail("there is no safe fix for {}", code);
    for (std::string stage; fix >> stage;) all.push_back(PassRun::parse(stage));
  }
  for (const std::string& name : passNames()) all.push_back({name});
  for (const std::string& stage : then) all.push_back(PassRun::parse(stage));
  if (converts() && std::ranges::count(all, kConvertPass, &PassRun::pass) == 0)
    all.push_back({std::string(kConvertPass)});
  if (narrowing == "int8") all.push_back({"equalize"});
  if (!narrowing.empty()) all.push_back({narrowing});
  // As late as it can be, when most parameters are constants, and before the first pass that needs
  // it.
  if (opset != 0 && std::ranges::count(all, kOpsetPass, &PassRun::pass) == 0) {
    const auto converted =
        converts() ? std::ranges::find(all, kConvertPass, &PassRun::pass) : all.begin();
    const auto needsIt = [](const PassRun& stage) {
      return stage.pass == "fuse" || stage.pass.starts_with("int8");
    };
    all.insert(std::find_if(converted, all.end(), needsIt), {std::string(kOpsetPass)});
  }
  return all;
}

bool Pipeline::runs(std::string_view pass) const {
  return std::ranges::count(stages(), pass, &PassRun::pass) > 0;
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
  if (pipeline.freeBorders) words.emplace_back("--free-io");
  if (pipeline.opset != 0) add("--opset", std::to_string(pipeline.opset));
  if (pipeline.stripsOrigins) words.emplace_back("--strip-origins");
  if (!pipeline.precision.empty()) add("--precision", pipeline.precision);
  if (pipeline.integerBorders) words.emplace_back("--integer-io");
  if (pipeline.maxError > 0) add("--max-error", fmt::format("{}", pipeline.maxError));
  for (const std::string& path : pipeline.samples.paths) add("--samples", path);
  if (!pipeline.samples.pixels.empty()) add("--pixels", pipeline.samples.pixels);
  for (const std::string& code : pipeline.fixes) add("--fix", code);
  for (const std::string& stage : pipeline.then) add("--then", stage);
  return words;
}

}  // namespace grapnel
