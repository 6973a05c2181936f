#pragma once

#include <functional>
#include <vector>

#include "passes/driver/draft.h"

namespace grapnel {

// What it takes for a node to work on its data transposed by `permutation`, read off its row of the
// op table.
struct Flip {
  NodeId node = 0;
  Dims permutation;
  // The inputs of the permutation's rank. For a Merge, these include the edge that closes its loop.
  std::vector<Slot> data;
  // The inputs of a lower rank.
  std::vector<int> broadcast;
  // Axes, paddings and values for each dimension.
  std::vector<std::pair<int, PortRole>> indices;
  std::vector<int> dataOutputs;
  std::vector<int> vectorOutputs;
  // Where it drops, splits or joins dimensions: how its result is then transposed.
  Dims resultPermutation;
  Reordering parameters;
  // Of a reshape, the sizes that it then gives.
  std::optional<Dims> sizes;
};

// An op with an output for each input, as IdentityN is, flips each pair of ports by itself. All
// ports of any other op are in group 0.
int portGroupOf(const Node& node, int port);

Match<Flip> planFlip(const Context& context, const Node& node, int portGroup,
                     const Dims& permutation, bool mayPermuteResult = false);

// For a node that only splits or joins dimensions, given the new order of its input, or else of its
// result. Either order may turn out to be the old one.
Match<Flip> planReshape(const Context& context, const Node& node, const Dims& permutation,
                        bool ofInput);
// The other nodes see no change. Transposes that meet at the node's ports cancel at once.
void applyFlip(const Context& context, Draft& draft, const Flip& flip);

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
