#include "app/allocator.h"
#include "app/commands/commands.h"
#include "kernels/platform.h"

int main(int argc, char** argv) {
  grapnel::tuneAllocator();
  grapnel::platform::surviveFileSizeLimit();
  using namespace grapnel::commands;
  Arguments program(
      "grapnel",
      "A debugger for the optimization of PyTorch, ONNX, TFLite and TensorFlow graphs. With no "
      "subcommand, it opens its window.",
      GRAPNEL_VERSION);
  addWindow(program);
  addInfo(program);
  addOptimize(program);
  addRender(program);
  addRun(program);
  addBench(program);
  addLint(program);
  addVerify(program);
  addDiff(program);
  return program.run(argc, argv);
}
