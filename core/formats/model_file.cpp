#include "core/formats/model_file.h"

#include <algorithm>
#include <ranges>

#include "core/files/output_file.h"
#include "core/files/paths.h"
#include "core/files/source_files.h"
#include "core/graph/dialect.h"
#include "kernels/error.h"

namespace grapnel {

namespace fs = std::filesystem;

namespace {

// A result may take the place of its whole source, and of no part of it.
void checkSparesSource(const Model& model, const fs::path& path) {
  const bool wasFolder = fileTypeOf(model).extension.empty();
  if (!model.source || isSameFile(path, wasFolder ? fileOf(model).parent_path() : fileOf(model)))
    return;
  checkSpares(path, filesOf(model));
  for (const fs::path& file : isFolder(path) ? filesOf(model) : std::vector<fs::path>())
    if (isPartOfOutput(file, path))
      fail("{}: not written, since it would replace the input {}", path.string(), file.string());
}

}  // namespace

Model readModel(const fs::path& path, const ModelChoice& choice) {
  return about(path.string(), [&] {
    const auto recognizes = [&](const Format* format) { return format->recognizes(path); };
    const auto formats = allFormats() | std::views::reverse;
    Model model = (*std::ranges::find_if(formats, recognizes))->read(path, choice);
    sourceFilesOf(model).checkUnchanged();
    return model;
  });
}

fs::path fileOf(const Model& model) { return model.source ? model.source->path : fs::path(); }

std::vector<fs::path> filesOf(const Model& model) {
  std::vector<fs::path> files = sourceFilesOf(model).paths();
  if (model.source && std::ranges::count(files, fileOf(model)) == 0) files.push_back(fileOf(model));
  return files;
}

const FileType& fileTypeOf(const Model& model) {
  const Format& format = model.dialect->format();
  return format.fileTypeOf ? format.fileTypeOf(model) : format.fileTypes[0];
}

void checkExtension(const Model& model, const fs::path& path) {
  const Format& format = model.dialect->format();
  if (format.checkOutputName) format.checkOutputName(model, path);
  if (formatNamedBy(path) != format)
    fail("{}: the name of {} must end in {}", path.string(), format.aModel, extensionOf(format));
}

bool isPartOfOutput(const fs::path& file, const fs::path& output) {
  const auto writesAlongside = formatNamedBy(output).writesAlongside;
  return isSameFile(file, output) || (writesAlongside && writesAlongside(file, output));
}

std::vector<std::string> writeModel(const Model& model, const fs::path& path) {
  checkExtension(model, path);
  checkSparesSource(model, path);
  try {
    return model.dialect->write(model, path);
  } catch (const Error&) {
    // Weights that were cut off make a write fail in obscure ways.
    checkWeights(model);
    throw;
  }
}

}  // namespace grapnel
