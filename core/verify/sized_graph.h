#pragma once

#include <map>
#include <set>

#include "core/graph/graph.h"
#include "core/graph/model.h"
#include "core/progress.h"
#include "core/runtime/feeds.h"
#include "core/verify/flat_graph.h"

namespace grapnel {

// For each input whose shape is open, the one that it is given.
using InputShapes = std::map<std::string, Dims>;

// For the sizes that only a run would tell.
Shape withSizesMadeUp(const Shape& shape);
bool hasAnEmptyOne(const InputShapes& shapes);
// "2×0×4 for x, 2×3 for mask", of the first few.
std::string toString(const InputShapes& shapes);

// The types in a flat graph once its inputs have these shapes. A size that only a run would tell is
// made up where it arises, so that all which follows from it fits together.
class SizedGraph {
 public:
  // The graph must outlive it, and may grow.
  SizedGraph(const Graph& flat, InputShapes shapes) : flat_(&flat), shapes_(std::move(shapes)) {}

  const InputShapes& shapes() const { return shapes_; }
  const TensorType& typeOf(Port tensor);
  // Whether its shape follows from those of the inputs, with nothing made up.
  bool isExact(Port tensor);

  // The first node that cannot run at these sizes; null if all seem to.
  const Node* firstMisfit();

 private:
  void inferNext();
  void computeIfSmall(const Node& node, std::vector<TensorType>& types);

  const Graph* flat_;
  InputShapes shapes_;
  Graph sized_;
  std::vector<bool> exact_;
  // The values of small tensors. Sizes may be computed in floats, which inference cannot follow.
  std::map<Port, Tensor> small_;
  std::optional<NodeId> misfit_;
};

// Makes up the sizes that a model's inputs leave open, so that they fit its ops and each other.
class OpenSizes {
 public:
  // Of the inputs that these outputs need. One that is fed keeps the shape of its feed.
  OpenSizes(const Model& model, const std::vector<std::string>& outputs, const NamedFeeds& feeds,
            const Progress& progress);

  // A few sets, the likeliest to run first. Where nothing is open, that is one which is empty.
  std::vector<InputShapes> usual();
  // Sets that differ from that one where rewrites go wrong: with unequal sizes, also under one
  // name, and with a size of 0.
  std::vector<InputShapes> unusual(const InputShapes& base);

 private:
  struct Axis {
    std::string input;
    int index = 0;
  };
  // The open dimensions that are meant to be equal: those of one name, or else at one place.
  using Group = std::vector<Axis>;

  static InputShapes with(InputShapes shapes, const Group& group, Dim size);
  // How many nodes run before one does not fit, and the sizes that meet there.
  std::pair<std::size_t, std::set<Dim>> reach(const InputShapes& shapes);
  bool fits(const InputShapes& shapes) { return reach(shapes).first == flat_.graph().size(); }
  // Changes one group at a time, but not `kept`, for as long as more of the model fits.
  InputShapes fitted(InputShapes shapes, const Group* kept = nullptr);

  const Progress& progress_;
  FlatGraph flat_;
  std::map<std::string, Shape> open_;
  InputShapes fed_;
  std::vector<Group> groups_;
  // How many more nodes may be inferred.
  std::int64_t budget_ = 1'000'000;
};

}  // namespace grapnel
