#pragma once

#include <functional>
#include <vector>

#include "passes/rules/transposes/flip.h"

namespace grapnel {

enum class Freedom : std::uint8_t { Stays, MayFlip, MustFlip };

// What may become of a node that could flip. It is asked once for each.
using FreedomOf = std::function<Freedom(const Node&)>;

// Whether a reshape that only splits or joins dimensions may flip too.
enum class Reshapes : bool { Stay, MayFlip };

// The flips after which the fewest bytes are transposed, and among such sets the smallest. In the
// order of the graph. A sensitive op that cannot flip is recorded as skipped under `rule`.
std::vector<Flip> chooseFlips(Context& context, const Rule& rule, const FreedomOf& freedomOf,
                              Reshapes reshapes);

}  // namespace grapnel
