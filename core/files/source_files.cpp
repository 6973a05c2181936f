#include "core/files/source_files.h"

#include <algorithm>

#include "kernels/error.h"
#include "kernels/platform.h"

namespace grapnel {

namespace fs = std::filesystem;

namespace {

[[noreturn]] void failAsChanged(const fs::path& path) {
  fail("{} has changed since it was read. Open the model again", path.string());
}

}  // namespace

void SourceFiles::add(const fs::path& path) {
  if (!stamps_.contains(path)) stamps_.emplace(path, platform::stampOf(path));
}

Bytes SourceFiles::map(const fs::path& path) {
  add(path);
  if (!mapped_.contains(path)) mapped_.emplace(path, std::make_shared<MappedFile>(path));
  const auto& file = mapped_.at(path);
  return {file->bytes(), file};
}

std::vector<fs::path> SourceFiles::paths() const { return keysOf(stamps_); }

bool SourceFiles::areUnchanged() const {
  return std::ranges::all_of(
      stamps_, [](const auto& file) { return platform::stampOf(file.first).isStill(file.second); });
}

void SourceFiles::checkUnchanged(std::string_view start) const {
  for (const auto& [path, stamp] : stamps_)
    if (path.native().starts_with(start) && !platform::stampOf(path).isStill(stamp))
      failAsChanged(path);
}

std::optional<fs::path> SourceFiles::damagedMapping() const {
  for (const auto& [path, file] : mapped_)
    if (!file->isIntact()) return path;
  return std::nullopt;
}

const SourceFiles& sourceFilesOf(const Model& model) {
  static const SourceFiles kNone;
  return model.source && model.source->files ? *model.source->files : kNone;
}

void checkWeights(const Model& model) {
  if (const auto path = sourceFilesOf(model).damagedMapping()) failAsChanged(*path);
}

bool isAsRead(const Model& model) {
  const auto nodesIn = [](const Function& function) { return function.graph.nodes(); };
  return model.source &&
         std::ranges::equal(model.functions, model.source->original, {}, nodesIn, nodesIn);
}

}  // namespace grapnel
