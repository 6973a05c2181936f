#include "core/formats/model_file.h"

#include <QString>

#include "core/graph/dialect.h"
#include "core/onnx/files/files.h"
#include "core/tflite/files/files.h"
#include "kernels/error.h"

namespace grapnel {

namespace fs = std::filesystem;

Model readModel(const fs::path& path, const ModelChoice& choice) {
  try {
    if (tflite::isModelFile(path)) return tflite::readModel(path);
    return onnx::isModelFile(path) ? onnx::readModel(path) : readTensorFlow(path, choice);
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

fs::path fileOf(const Model& model) { return model.source ? model.source->path : fs::path(); }

std::string_view kindOfFile(const Model& model) {
  const Format format = model.dialect->format();
  return format == Format::TensorFlow ? toString(containerOf(model)) : toString(format);
}

Format formatNamedBy(const fs::path& path) {
  const QString extension = QString::fromStdString(path.extension()).toLower();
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

std::vector<std::string> writeModel(const Model& model, const fs::path& path) {
  checkExtension(model, path);
  return model.dialect->write(model, path);
}

}  // namespace grapnel
