#pragma once

#include "app/window/doctor.h"
#include "app/window/keeper.h"
#include "app/window/laboratory.h"
#include "app/window/main_window.h"
#include "app/window/presenter.h"
#include "app/window/tutor.h"
#include "app/window/verifier.h"

namespace grapnel {

// Each of them does one job for the user, at the window's workbench.
struct MainWindow::Staff {
  Staff(QMainWindow& window, Workbench& bench)
      : doctor(bench),
        laboratory(bench),
        verifier(bench),
        keeper(bench, laboratory),
        tutor(bench),
        presenter(window, bench, tutor) {}

  Doctor doctor;
  Laboratory laboratory;
  Verifier verifier;
  Keeper keeper;
  Tutor tutor;
  Presenter presenter;
};

}  // namespace grapnel
