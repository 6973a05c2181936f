#include "app/window/engine_controller.h"

#include <QPointer>

#include "app/window/dialogs.h"
#include "app/window/document.h"
#include "app/window/engine_dialog.h"
#include "app/window/settings.h"
#include "app/window/status_bar.h"
#include "passes/pipelines/registry.h"
#include "views/command.h"
#include "views/panels/notices.h"
#include "views/text.h"

namespace grapnel {
namespace {

QString describePython(const std::string& python) {
  try {
    return qt(findPython(python));
  } catch (const EngineFailure& failure) {
    return failure.what();
  }
}

}  // namespace

EngineController::EngineController(QWidget& window, Settings& settings, JobScheduler& jobs,
                                   Document& document, StatusBar& status, Notices& notices)
    : window_(window), settings_(settings), document_(document), notices_(notices), job_(jobs) {
  connect(&document, &Document::engineChanged, this, [&] { status.setEngine(document.engine()); });
  connect(&document, &Document::finished, this, &EngineController::offerReplay);
  connect(&status, &StatusBar::engineRequested, this, &EngineController::choose);
}

void EngineController::choose() {
  auto* dialog = new EngineDialog(window_, document_.format(), document_.engine());
  connect(dialog, &EngineDialog::pythonRequested, this, [this, dialog] { choosePython(*dialog); });
  connect(dialog, &EngineDialog::finished, &job_, &Job::cancel);
  connect(dialog, &EngineDialog::picked, this, [this](const QString& choice) {
    Engine engine = document_.engine();
    engine.choose(choice.toStdString());
    settings_.engines[&document_.format()] = engine;
    document_.setEngine(engine);
  });
  list(*dialog);
  dialog->open();
}

// One that runs code in the file must be chosen anew for each.
void EngineController::takeLastChoice() {
  const auto last = settings_.engines.find(&document_.format());
  if (document_.engine() || last == settings_.engines.end() || !last->second ||
      last->second.kind->runsCodeOfFile)
    return;
  Engine engine = last->second;
  engine.python = document_.engine().python;
  document_.setEngine(engine);
}

void EngineController::list(EngineDialog& dialog) {
  const std::string python = document_.engine().python;
  dialog.showPython(describePython(python));
  job_.start(
      "Looking for engines",
      [python](const Progress& progress) { return listEngines(python, progress); },
      [dialog = QPointer(&dialog)](const std::vector<InstalledEngine>& engines) {
        if (dialog) dialog->showEngines(engines);
      });
}

void EngineController::choosePython(EngineDialog& dialog) {
  askToOpen(dialog, "Choose the Python That Has Your Engine",
            describePython(document_.engine().python), {"Python (python*)", "All files (*)"},
            [this, &dialog](const QString& path) {
              Engine engine = document_.engine();
              engine.python = path.toStdString();
              storePythonInSettings(engine.python);
              document_.setEngine(engine);
              list(dialog);
            });
}

void EngineController::offerReplay() {
  const Pipeline& pipeline = document_.pipeline();
  const std::vector<PassRun> stages = pipeline.stages();
  const auto replayed = std::ranges::find_if(
      stages, [](const PassRun& stage) { return findPass(stage.pass).replay != nullptr; });
  if (replayed == stages.end() || !pipeline.python.empty())
    return notices_.withdraw(Notices::Topic::Engine);
  notices_.post(Notices::Topic::Engine, Notices::Tone::Doubtful,
                "The pass " + html(replayed->pass) +
                    " has not run, because opening a file never starts an engine. &nbsp; " +
                    Page::button(Command::ReplayEngine, "Run it"));
}

void EngineController::replay() {
  Pipeline pipeline = document_.pipeline();
  pipeline.python = document_.engine().python;
  document_.setPipeline(pipeline);
}

}  // namespace grapnel
