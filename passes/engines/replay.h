#pragma once

#include "core/history/history.h"
#include "core/progress.h"
#include "passes/driver/scope.h"

// Passes that let an engine's own optimizers work, one at a time, and take what each does as steps.
// `Pipeline::skip` names optimizers to switch off. Each gives a note on the pass.
namespace grapnel::replay {

std::string onnxRuntime(History& history, const Pipeline& pipeline, const Scope& scope,
                        const Progress& progress);
std::string grappler(History& history, const Pipeline& pipeline, const Scope& scope,
                     const Progress& progress);

}  // namespace grapnel::replay
