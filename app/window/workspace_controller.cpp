#include "app/window/workspace_controller.h"

#include <QFileInfo>

#include "app/window/dialogs.h"
#include "app/window/document.h"
#include "app/window/exports.h"
#include "app/window/lab_controller.h"
#include "app/window/navigator.h"
#include "core/files/output_file.h"
#include "core/files/paths.h"
#include "core/files/source_files.h"
#include "views/command.h"
#include "views/panels/notices.h"
#include "views/text.h"

namespace grapnel {

WorkspaceController::WorkspaceController(QWidget& window, JobScheduler& jobs, Document& document,
                                         Navigator& navigator, Overlay& overlay, LabController& lab,
                                         Notices& notices)
    : window_(window),
      document_(document),
      navigator_(navigator),
      overlay_(overlay),
      lab_(lab),
      notices_(notices),
      job_(jobs) {
  connect(&document, &Document::opened, this, [this] {
    overlay_.breakpoints = {};
    overlay_.notes.clear();
    path_.clear();
    saved_ = fingerprint();
    watchModel();
  });
  connect(&watcher_, &QFileSystemWatcher::fileChanged, this, &WorkspaceController::announceChange);
}

void WorkspaceController::watchModel() {
  if (!watcher_.files().isEmpty()) watcher_.removePaths(watcher_.files());
  for (const std::filesystem::path& file : filesOf(document_.optimization()->history.input()))
    watcher_.addPath(qt(file.string()));
}

void WorkspaceController::announceChange(const QString& file) {
  const bool isIntact = !sourceFilesOf(document_.optimization()->history.input()).damagedMapping();
  notices_.post(Notices::Topic::File, isIntact ? Notices::Tone::Doubtful : Notices::Tone::Bad,
                html(QFileInfo(file).fileName().toStdString()) +
                    (QFileInfo::exists(file) ? " has changed. " : " is gone. ") +
                    (isIntact ? "This is the model as it was."
                              : "The model's weights were overwritten, so it cannot be exported or "
                                "verified until you reload it.") +
                    " &nbsp; " + Page::button(Command::Reload, "Reload"));
}

Workspace WorkspaceController::capture() const {
  return {.model = document_.request(),
          .pipeline = document_.pipeline(),
          .function = navigator_.function(),
          .range = navigator_.range(),
          .foldings = navigator_.foldings(),
          .breakpoints = overlay_.breakpoints,
          .notes = overlay_.notes,
          .lab = lab_.results()};
}

// Looking around is no work, and with no workspace, nor is a choice of target or passes.
std::string WorkspaceController::fingerprint() const {
  const Workspace now = capture();
  const Pipeline& pipeline = now.pipeline;
  return toJson({.model = {.inputs = now.model.inputs, .values = now.model.values},
                 .pipeline = path_.empty() ? Pipeline{.keep = pipeline.keep,
                                                      .skip = pipeline.skip,
                                                      .then = pipeline.then,
                                                      .edits = pipeline.edits}
                                           : pipeline,
                 .breakpoints = now.breakpoints,
                 .notes = now.notes,
                 .lab = now.lab},
                {});
}

bool WorkspaceController::hasUnsavedWork() const {
  return document_.optimization() && fingerprint() != saved_;
}

void WorkspaceController::whenSafe(const std::function<void()>& action) {
  if (!hasUnsavedWork()) return action();
  askQuestion(
      window_,
      "Save your work on this model? Your edits, notes, breakpoints and lab results are lost "
      "unless you save them in a workspace file.",
      {{"Save", [this, action] { save(action); }}, {"Discard", action}});
}

void WorkspaceController::save(const std::function<void()>& then) {
  path_.empty() ? saveAs(then) : write(path_, then);
}

void WorkspaceController::saveAs(const std::function<void()>& then) {
  askToSave(window_, "Save the Workspace", proposedPath(document_.request(), "work"),
            {QString("Workspace (*%1)").arg(Workspace::kEnding)},
            [this, then](const QString& path) { write(path.toStdString(), then); });
}

void WorkspaceController::write(const std::string& path, const std::function<void()>& then) {
  const std::string earlier = std::exchange(path_, path);
  const std::string written = fingerprint();
  path_ = earlier;
  document_.save(
      [workspace = capture(),
       inputs = inputFilesOf(document_.optimization()->history.input(), document_.pipeline()),
       file = std::filesystem::absolute(path)](const Progress&) {
        checkSpares(file, inputs);
        Workspace whole = workspace;
        whole.hash = hashOf(whole.model);
        writeFile(file, {toJson(whole, file.parent_path())});
        return Document::Remarks();
      },
      qt(path),
      [this, path, written, then](const Document::Remarks&) {
        path_ = path;
        saved_ = written;
        emit fileUsed(qt(path));
        if (then) then();
      });
}

void WorkspaceController::open(const std::string& path) {
  job_.start(
      "Opening", [path](const Progress&) { return readWorkspace(path); },
      [this, path](const Workspace& workspace) { check(workspace, path); });
}

void WorkspaceController::check(const Workspace& workspace, const std::string& path) {
  const auto proceed = [this, workspace, path] {
    restore(workspace, [this, path] {
      path_ = path;
      saved_ = fingerprint();
      emit fileUsed(qt(path));
    });
  };
  const Answer locate{"Find the Model…", [this, workspace, path] {
                        askToOpen(window_, "Find the Model", qt(path), modelFilters(),
                                  [this, workspace, path](const QString& found) {
                                    Workspace moved = workspace;
                                    moved.model.path = found.toStdString();
                                    check(moved, path);
                                  });
                      }};
  const QString model = qt(workspace.model.path);
  if (!model.isEmpty() && !isFile(workspace.model.path) && !isFolder(workspace.model.path))
    return askQuestion(window_, model + " is no longer there. If it has moved, say where.",
                       {locate});
  job_.start(
      "Checking the model",
      [request = workspace.model](const Progress&) { return hashOf(request); },
      [=, this](const std::string& hash) {
        if (hash == workspace.hash) return proceed();
        askQuestion(window_, model + " has changed since the workspace was saved.",
                    {{"Open It Anyway", proceed}, locate});
      });
}

void WorkspaceController::reopen(const ModelRequest& request) {
  Workspace workspace = capture();
  workspace.model = request;
  restore(workspace, [this, path = path_, saved = saved_] {
    path_ = path;
    saved_ = saved;
  });
}

void WorkspaceController::restore(const Workspace& workspace, const std::function<void()>& then) {
  // These come back even if the pipeline no longer fits the model.
  const auto opened = [this, workspace] {
    overlay_.breakpoints = workspace.breakpoints;
    overlay_.notes = workspace.notes;
    LabResults lab = workspace.lab;
    for (LabReport& report : lab.reports) report.tensors.clear();
    lab_.setResults(std::move(lab));
  };
  document_.open(
      workspace.model, workspace.pipeline,
      [this, workspace, then] {
        navigator_.restore(workspace.function, workspace.range, workspace.foldings);
        then();
      },
      opened);
}

}  // namespace grapnel
