#pragma once

#include "app/window/findings_controller.h"
#include "app/window/lab_controller.h"
#include "app/window/lesson_player.h"
#include "app/window/main_window.h"
#include "app/window/presentation_mode.h"
#include "app/window/verifier.h"
#include "app/window/workspace_controller.h"

namespace grapnel {

// Each of them does one job for the user, at the window's workbench.
struct MainWindow::Staff {
  Staff(QMainWindow& window, Workbench& bench)
      : findings(bench),
        lab(bench),
        verifier(bench),
        workspace(bench, lab),
        lessonPlayer(bench),
        presentation(window, bench, lessonPlayer) {}

  FindingsController findings;
  LabController lab;
  Verifier verifier;
  WorkspaceController workspace;
  LessonPlayer lessonPlayer;
  PresentationMode presentation;
};

}  // namespace grapnel
