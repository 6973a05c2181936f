#pragma once

#include <QFileSystemWatcher>

#include "app/window/job.h"
#include "app/workspace.h"

namespace grapnel {

class Document;
class LabController;
class Navigator;
class Notices;

// Sees to it that no work is lost: it saves and opens workspaces, asks before work is dropped, and
// offers to reload a model that has changed.
class WorkspaceController : public QObject {
  Q_OBJECT
 public:
  WorkspaceController(QWidget& window, JobScheduler& jobs, Document& document, Navigator& navigator,
                      Overlay& overlay, LabController& lab, Notices& notices);

  void open(const std::string& path);
  void save(const std::function<void()>& then = nullptr);
  void saveAs(const std::function<void()>& then = nullptr);
  // Reads the model again, or another part of it, and keeps the work on it.
  void reopen(const ModelRequest& request);
  // Empty until it has been saved.
  const std::string& path() const { return path_; }
  bool hasUnsavedWork() const;
  // Runs `action` at once if that loses nothing, and else once the user has said what to do.
  void whenSafe(const std::function<void()>& action);

 signals:
  void fileUsed(const QString& path);

 private:
  Workspace capture() const;
  // What tells two states of the work apart.
  std::string fingerprint() const;
  void check(const Workspace& workspace, const std::string& path);
  void restore(const Workspace& workspace, const std::function<void()>& then);
  void write(const std::string& path, const std::function<void()>& then);
  void watchModel();
  void announceChange(const QString& file);

  QWidget& window_;
  Document& document_;
  Navigator& navigator_;
  Overlay& overlay_;
  LabController& lab_;
  Notices& notices_;
  std::string path_;
  std::string saved_;
  QFileSystemWatcher watcher_;
  Job job_;
};

}  // namespace grapnel
