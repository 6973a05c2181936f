#pragma once

#include <map>

#include "core/history/history.h"
#include "core/progress.h"

namespace grapnel::replay {

// Who made a change.
struct Author {
  std::string_view pass;
  std::string_view rule;
  // What a step's reason starts with: "ONNX Runtime's ConvBNFusion".
  std::string subject;
};

// Takes the steps from a history's result to each file that an engine has saved of it. After any of
// them, the model is whole and can be written.
class Follower {
 public:
  Follower(History& history, const Progress& progress);

  void follow(const Model& next, const Author& author);

 private:
  // With the history's names for the functions that it calls.
  Graph withOwnCallees(Graph graph) const;
  void adopt(const Model& next, int index, const Graph& graph, const Author& author);
  void change(int function, const Graph& wanted, const Author& author);

  History& history_;
  const Progress& progress_;
  // For the name of a function in the engine's files, its place in the history's model.
  std::map<std::string, int> places_;
};

}  // namespace grapnel::replay
