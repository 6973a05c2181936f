#pragma once

#include <map>
#include <set>

#include "core/ops/invocation.h"
#include "core/verify/agreement.h"
#include "core/verify/flat_graph.h"
#include "kernels/error.h"

namespace grapnel {

// A tensor of each model, which should be equal.
struct TensorPair {
  Port expected;
  Port got;
};

struct ShapeMisfit : Error {
  using Error::Error;
};

// The nodes of a flat graph by which pairs of tensors differ: all between them and what both sides
// share. The tensors that enter it are its borders.
//
//   x → relu ┬→ mul → add     expected       The region is mul, add and scale,
//            └→ scale         got            and its border is the result of relu.
class Region {
 public:
  struct Extent {
    // So many shared nodes are taken in too, in case the pairs hold only for what those give.
    int depth = 0;
    // A shared constant that is the data of a layer becomes a border, and so gets random values.
    bool opensData = false;
    // An op that cannot be computed is taken in, with a stand-in. So is one such as NonZero, whose
    // true size would not fit the sizes that were made up for the borders.
    bool standsIn = false;
  };

  Region(const FlatGraph& flat, std::vector<TensorPair> pairs, const Extent& extent);

  const Graph& graph() const { return flat_.graph(); }
  const std::vector<TensorPair>& pairs() const { return pairs_; }
  const std::set<Port>& borders() const { return borders_; }
  // Sizes that weights in it have, which an open size may have to match.
  std::set<Dim> sizesOfWeights() const;
  // Of its transposes, and their inverses.
  std::set<Dims> permutations() const;
  // Of the narrowest type in it.
  double tolerance() const;
  // By how much a rounding to quantized values in it may move a result: one step.
  double stepOf(DType result) const;
  // Why a difference would prove nothing; empty if it would.
  const std::string& gap() const { return gap_; }
  // Whether one side alone reads an op that cannot be computed, and has no stand-in here.
  bool hasOneSidedBorder() const;
  // Whether such a border, or an input, is so few integers that made-up ones may match the other
  // side.
  bool mayAgreeByChance() const;

  // Changes a tensor on its way, by up to this share of its largest value.
  struct Disturbance {
    Port tensor;
    double share = 0;
  };
  struct Changes {
    std::optional<Disturbance> disturbance;
    // A list of sizes that begins with the first of these begins with the second instead.
    std::optional<std::pair<Dim, Dim>> batch;
  };
  // Gives the value of each tensor that a pair names. Fails where an op does: with `ShapeMisfit`
  // if that only moves elements about, on the side that is tested, and the other side runs.
  std::map<Port, Tensor> run(std::map<Port, Tensor> values, const Changes& changes) const;

 private:
  // Whether it can hold the node. Notes the gap that one which cannot be computed leaves.
  bool admits(const Node& node, bool shared);
  std::map<Port, int> countReaders() const;
  std::vector<Tensor> outputsOf(const Node& node, const std::vector<Tensor>& inputs) const;

  const FlatGraph& flat_;
  std::vector<TensorPair> pairs_;
  bool standsIn_;
  // Its nodes, each with the sides that read it.
  std::map<NodeId, int> sides_;
  std::set<NodeId> oneSided_;
  std::set<Port> borders_;
  std::string gap_;
};

// Whether a region can hold the node.
bool isComputable(const Node& node);
// For such a node, or one that has a stand-in.
std::vector<Tensor> computeAlone(const Node& node, const std::vector<Tensor>& inputs);
// Sizes and axes, which random values could not stand for.
bool isIndex(const TensorType& type);

// What takes the place of an op that Grapnel cannot compute: a made-up function of the op, its
// attributes and its inputs. Where two sides agree with that, they agree with the true one.

bool hasStandIn(const Node& node);
// Whether it has a stand-in, and only the values of these inputs tell the size of its result.
bool isSizedByData(const Node& node, const Tensors& inputs);
// The same for two nodes that are one function of their inputs, or that give the same here.
std::size_t keyOfStandIn(const Node& node, const Tensors& inputs);
// Fails where the rank of a result is not known.
Tensors standIn(const Node& node, const Tensors& inputs);

}  // namespace grapnel
