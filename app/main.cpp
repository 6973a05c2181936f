#include <mimalloc.h>

#include "app/commands/commands.h"

int main(int argc, char** argv) {
  // A large graph is millions of small objects. With small pages, faults would take half the time.
  mi_option_enable(mi_option_large_os_pages);

  using namespace grapnel::commands;
  Arguments program(
      "grapnel",
      "A debugger for TensorFlow graph optimization. With no subcommand, it opens its window.",
      GRAPNEL_VERSION);
  // addWindow(program);
  addInfo(program);
  addOptimize(program);
  // addRender(program);
  addRun(program);
  addBench(program);
  return program.run(argc, argv);
}
