#include "core/engines/engine.h"

#include <fmt/ranges.h>

#include <QFileInfo>
#include <QSettings>
#include <QStandardPaths>
#include <algorithm>

#include "core/engines/worker.h"
#include "core/formats/formats.h"
#include "core/graph/transformed.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

QSettings settings() { return QSettings("Grapnel", "grapnel"); }

// The wheel's launcher names the Python that it is installed in.
QString pythonOfInstallation() { return qEnvironmentVariable("GRAPNEL_PYTHON"); }

// A choice made in one installation must not take another's own engines from it.
QString keyOfChosenPython() {
  const QString own = pythonOfInstallation();
  return own.isEmpty() ? QString("python")
                       : "pythonInPlaceOf/" + QString(own.toUtf8().toPercentEncoding());
}

}  // namespace

std::vector<std::string_view> engineNames() {
  return transformed(allFormats(), [](const Format* format) { return format->engine.name; });
}

void Engine::choose(std::string_view text) {
  const std::string_view name = text.substr(0, text.find(':'));
  kind = nullptr;
  for (const Format* format : allFormats())
    if (format->engine.name == name) kind = &format->engine;
  provider = text.substr(std::min(name.size() + 1, text.size()));
  if (!kind && text != "grapnel")
    fail("{} is no engine: use {} or grapnel", text, fmt::join(engineNames(), ", "));
}

std::string Engine::spelling() const {
  if (!kind) return "grapnel";
  return std::string(kind->name) + (provider.empty() ? "" : ":" + provider);
}

Engine Engine::forFormat(const Format& format) const {
  if (!kind || kind == &format.engine) return *this;
  return {format.engine.runsCodeOfFile ? nullptr : &format.engine, "", python, timeoutSeconds};
}

void Engine::checkReads(const Format& format) const {
  if (kind && kind != &format.engine)
    fail("{} does not run {} models: use --engine {}", kind->title, format.name,
         format.engine.name);
}

std::string pythonOfSettings() {
  return settings().value(keyOfChosenPython()).toString().toStdString();
}

void storePythonInSettings(const std::string& path) {
  settings().setValue(keyOfChosenPython(), QString::fromStdString(path));
}

std::string findPython(std::string_view python) {
  std::string wanted = python == kUsualPython ? pythonOfSettings() : std::string(python);
  if (wanted.empty()) wanted = pythonOfInstallation().toStdString();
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
  for (const Format* format : allFormats()) {
    InstalledEngine& engine = engines.emplace_back(format);
    try {
      const Json facts =
          Worker::borrow({&format->engine, "", python})->ask({{"do", "describe"}}, progress);
      engine.version = facts["version"];
      engine.providers = facts["providers"];
    } catch (const std::runtime_error& error) {
      engine.whyMissing = error.what();
    }
  }
  return engines;
}

}  // namespace grapnel
