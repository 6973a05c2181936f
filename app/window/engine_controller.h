#pragma once

#include "app/window/job.h"

namespace grapnel {

class Document;
class EngineDialog;
class Notices;
class StatusBar;
struct Settings;

// Lets the user choose the engine and its Python. Nothing but the user's own click starts one.
class EngineController : public QObject {
 public:
  EngineController(QWidget& window, Settings& settings, JobScheduler& jobs, Document& document,
                   StatusBar& status, Notices& notices);

  void choose();
  // The engine that was chosen for the last model of this format, in any tab.
  void takeLastChoice();
  // Runs the pipeline again, with the passes that replay an engine.
  void replay();

 private:
  void list(EngineDialog& dialog);
  void choosePython(EngineDialog& dialog);
  void offerReplay();

  QWidget& window_;
  Settings& settings_;
  Document& document_;
  Notices& notices_;
  Job job_;
};

}  // namespace grapnel
