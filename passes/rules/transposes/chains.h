// Reshapes and transposes in a row, of which each is read only by the next.
#pragma once

#include <variant>

#include "passes/driver/draft.h"
#include "passes/rules/transposes/arrangement.h"

namespace grapnel {

using Chain = std::vector<const Node*>;
Chain chainEndingAt(const Context& context, const Node& last);
Chain chainAfter(const Context& context, const Node& node);
// Null where it has others too, or is kept.
const Node* soleReaderOf(const Context& context, const Node& node);

// A transpose by its permutation, or a reshape by its result.
using Move = std::variant<Dims, Shape>;
Move moveOf(const Graph& graph, const Node& node);

// Unset where no one transpose of the format does the same.
std::optional<Rearrangement> simplest(const Context& context, const Shape& source,
                                      const std::vector<Move>& moves, bool transposeLast = true);
// `heir` becomes the last of the new nodes.
Port rearranged(Draft& draft, Port x, const Rearrangement& plan, std::optional<NodeId> heir = {});

}  // namespace grapnel
