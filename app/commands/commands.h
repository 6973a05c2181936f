#pragma once

// Each function adds one subcommand, which runs once the arguments are parsed.

#include "app/commands/arguments.h"

namespace grapnel::commands {

void addInfo(Arguments& program);
void addOptimize(Arguments& program);
void addRender(Arguments& program);
void addRun(Arguments& program);
void addBench(Arguments& program);
void addLint(Arguments& program);
void addVerify(Arguments& program);
void addDiff(Arguments& program);
// What the program does with no subcommand.
void addWindow(Arguments& program);

}  // namespace grapnel::commands
