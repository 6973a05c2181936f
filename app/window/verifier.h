#pragma once

#include "app/window/job.h"

namespace grapnel {

class Workbench;
struct Verification;

// Holds the graph on show against the input, and goes to the step at fault.
class Verifier : public QObject {
 public:
  explicit Verifier(Workbench& bench);

  // At the input, it goes to the result and checks that.
  void run();

 private:
  void present(const Verification& verification, int position);

  Workbench& bench_;
  Job job_;
};

}  // namespace grapnel
