#pragma once

#include "core/history/history.h"
#include "passes/conversion/builder.h"

namespace grapnel::conversion {

// Fails with all the nodes that could not be converted, or where the model at `position` does not
// verify against its source. Gives what the user should know of it.
std::vector<std::string> checkConversion(const Builder& builder, const History& history,
                                         int position, const std::vector<std::string>& outputs);

}  // namespace grapnel::conversion
