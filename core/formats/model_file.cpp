#include "core/formats/model_file.h"

#include <QString>

#include "core/graph/dialect.h"
#include "core/onnx/files/files.h"
#include "kernels/error.h"

namespace grapnel {

namespace fs = std::filesystem;

Model readModel(const fs::path& path, const ModelChoice& choice) {
  try {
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

void checkExtension(const Model& model, const fs::path& path) {
  const bool namesOnnx = QString::fromStdString(path.extension()).toLower() == ".onnx";
  if (model.dialect->format() == Format::Onnx && !namesOnnx)
    fail("{}: the name of an ONNX model must end in .onnx", path.string());
  if (model.dialect->format() == Format::Onnx) return;
  if (namesOnnx)
    fail(
        "{}: Grapnel does not convert a TensorFlow model to ONNX. Write a .pb, and give that to "
        "tf2onnx",
        path.string());
  containerFor(path);
}

std::vector<std::string> writeModel(const Model& model, const fs::path& path) {
  checkExtension(model, path);
  return model.dialect->write(model, path);
}

}  // namespace grapnel
