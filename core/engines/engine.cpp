#include "core/engines/engine.h"

#include <QFileInfo>
#include <QSettings>
#include <QStandardPaths>
#include <algorithm>

#include "core/engines/worker.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

constexpr EngineKind kKinds[] = {{"tensorflow", "TensorFlow", "tensorflow", Format::TensorFlow},
                                 {"onnxruntime", "ONNX Runtime", "onnxruntime", Format::Onnx},
                                 {"litert", "LiteRT", "ai-edge-litert", Format::TfLite}};

QSettings settings() { return QSettings("Grapnel", "grapnel"); }

}  // namespace

std::span<const EngineKind> engineKinds() { return kKinds; }

const EngineKind& engineKindFor(Format format) {
  return *std::ranges::find(kKinds, format, &EngineKind::format);
}

void Engine::choose(std::string_view text) {
  const std::string_view name = text.substr(0, text.find(':'));
  const auto* found = std::ranges::find(kKinds, name, &EngineKind::name);
  kind = found == std::end(kKinds) ? nullptr : found;
  provider = text.substr(std::min(name.size() + 1, text.size()));
  if (!kind && text != "grapnel")
    fail("{} is no engine: use tensorflow, onnxruntime, litert or grapnel", text);
}

std::string Engine::spelling() const {
  if (!kind) return "grapnel";
  return std::string(kind->name) + (provider.empty() ? "" : ":" + provider);
}

Engine Engine::forFormat(Format format) const {
  if (!kind || kind->format == format) return *this;
  return {&engineKindFor(format), "", python, timeoutSeconds};
}

void Engine::checkReads(Format format) const {
  if (kind && kind->format != format)
    fail("{} does not run {} models: use --engine {}", kind->title, toString(format),
         engineKindFor(format).name);
}

std::string pythonOfSettings() { return settings().value("python").toString().toStdString(); }

void storePythonInSettings(const std::string& path) {
  settings().setValue("python", QString::fromStdString(path));
}

std::string findPython(std::string_view python) {
  std::string wanted = python == kUsualPython ? pythonOfSettings() : std::string(python);
  if (wanted.empty()) wanted = "python3";
  // A link is not followed: a virtual environment is known by the place of the link.
  const QString name = QString::fromStdString(wanted);
  const QString found = QStandardPaths::findExecutable(
      name.contains('/') ? QFileInfo(name).absoluteFilePath() : name);
  if (found.isEmpty())
    throw EngineFailure(
        fmt::format("there is no program {}: name the Python that has the engine", wanted));
  return found.toStdString();
}

std::vector<InstalledEngine> listEngines(const std::string& python, const Progress& progress) {
  std::vector<InstalledEngine> engines;
  for (const EngineKind& kind : kKinds) {
    InstalledEngine& engine = engines.emplace_back(&kind);
    try {
      const Json facts = Worker::borrow({&kind, "", python})->ask({{"do", "describe"}}, progress);
      engine.version = facts["version"];
      engine.providers = facts["providers"];
    } catch (const std::runtime_error& error) {
      engine.whyMissing = error.what();
    }
  }
  return engines;
}

}  // namespace grapnel
