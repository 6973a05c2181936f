#include "core/formats/model_file.h"

#include "core/graph/dialect.h"
#include "kernels/error.h"

namespace grapnel {

namespace fs = std::filesystem;

Model readModel(const fs::path& path, const ModelChoice& choice) {
  try {
    return readTensorFlow(path, choice);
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
  if (model.dialect->format() == Format::TensorFlow) containerFor(path);
}

std::vector<std::string> writeModel(const Model& model, const fs::path& path) {
  return model.dialect->write(model, path);
}

}  // namespace grapnel
