#pragma once

#include <QString>
#include <span>

#include "passes/tools/pinned_transposes.h"

namespace grapnel {

// As markup for a Sheet. The link to a remedy is a TakeSuggestion with the index of its transpose.
QString transposesPage(std::span<const PinnedTranspose> transposes);

}  // namespace grapnel
