#pragma once

#include <set>

#include "core/graph/model.h"
#include "core/progress.h"
#include "core/runtime/feeds.h"
#include "core/verify/flat_graph.h"
#include "core/verify/sized_graph.h"

namespace grapnel {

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
