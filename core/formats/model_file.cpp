#include "core/formats/model_file.h"

#include <algorithm>

#include "core/files/output_file.h"
#include "core/files/paths.h"
#include "core/files/source_files.h"
#include "core/graph/dialect.h"
#include "core/onnx/files/files.h"
#include "core/tensorflow/files/model_paths.h"
#include "core/tflite/files/files.h"
#include "kernels/error.h"

namespace grapnel {

namespace fs = std::filesystem;

namespace {

Model readAnyFormat(const fs::path& path, const ModelChoice& choice) {
  if (tflite::isModelFile(path)) return tflite::readModel(path);
  return onnx::isModelFile(path) ? onnx::readModel(path) : readTensorFlow(path, choice);
}

// A result may take the place of its whole source, and of no part of it.
void checkSparesSource(const Model& model, const fs::path& path) {
  const bool wasFolder = containerOf(model) == Container::SavedModel;
  if (!model.source || isSameFile(path, wasFolder ? fileOf(model).parent_path() : fileOf(model)))
    return;
  checkSpares(path, filesOf(model));
  for (const fs::path& file : isFolder(path) ? filesOf(model) : std::vector<fs::path>())
    if (isPartOfSavedModel(file, path))
      fail("{}: not written, since it would replace the input {}", path.string(), file.string());
}

}  // namespace

Model readModel(const fs::path& path, const ModelChoice& choice) {
  try {
    Model model = readAnyFormat(path, choice);
    sourceFilesOf(model).checkUnchanged();
    return model;
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

fs::path fileOf(const Model& model) { return model.source ? model.source->path : fs::path(); }

std::vector<fs::path> filesOf(const Model& model) {
  std::vector<fs::path> files = sourceFilesOf(model).paths();
  if (model.source && std::ranges::count(files, fileOf(model)) == 0) files.push_back(fileOf(model));
  return files;
}

std::string_view kindOfFile(const Model& model) {
  const Format format = model.dialect->format();
  return format == Format::TensorFlow ? toString(containerOf(model)) : toString(format);
}

Format formatNamedBy(const fs::path& path) {
  const std::string extension = endingOf(path);
  if (extension == ".tflite") return Format::TfLite;
  return extension == ".onnx" ? Format::Onnx : Format::TensorFlow;
}

std::string_view extensionOf(Format format) {
  if (format == Format::TfLite) return ".tflite";
  return format == Format::Onnx ? ".onnx" : ".pb";
}

void checkExtension(const Model& model, const fs::path& path) {
  const Format format = model.dialect->format();
  const Format named = formatNamedBy(path);
  if (format == Format::TensorFlow && named == format) containerFor(path);
  if (named == format) return;
  if (format == Format::TensorFlow)
    fail("{}: Grapnel does not convert a TensorFlow model to {}. Write a .pb, and give that to {}",
         path.string(), toString(named),
         named == Format::Onnx ? "tf2onnx" : "TensorFlow's converter");
  if (named == Format::TfLite)
    fail("{}: the model is still ONNX, since the pass convert has not run on it. {}", path.string(),
         model.dialect->whyNotRewritten());
  fail("{}: the name of {} model must end in {}", path.string(),
       format == Format::Onnx ? "an ONNX" : "a TFLite", extensionOf(format));
}

bool isPartOfOutput(const fs::path& file, const fs::path& output) {
  if (isSameFile(file, output)) return true;
  const Format format = formatNamedBy(output);
  if (format != Format::TensorFlow)
    return format == Format::Onnx && onnx::mayHoldDataOf(file, output);
  if (containerFor(output) == Container::SavedModel) return isPartOfSavedModel(file, output);
  return containerFor(output) == Container::MetaGraph &&
         std::ranges::any_of(namesOfOutput(output), [&](fs::path name) {
           return isPartOfCheckpoint(realPath(file), name.replace_extension());
         });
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
