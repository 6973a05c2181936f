#pragma once

#include "tests/support/net.h"
#include "views/canvas/captions.h"
#include "views/canvas/scene.h"

namespace grapnel::test {

inline Scene sceneOf(const Model& model, const Folding& folding) {
  const History history(model);
  return {history, 0, {}, std::make_shared<const Diagram>(history, 0, StepRange(), folding)};
}

inline Names labelsOf(const Scene& scene) {
  Names labels;
  for (const Figure& box : scene.boxesIn(scene.diagram->bounds()))
    labels.push_back(box.node ? box.node->name : titleCaption(scene.diagram->groups()[box.group]));
  return labels;
}

// Each of the names is a scope with a convolution and a Relu.
inline Model blocks(const Names& scopes) {
  Net net;
  std::string last = net.image();
  for (const std::string& scope : scopes)
    last = net.add(scope + "/relu", "Relu", {net.conv(scope + "/conv", last)});
  return net.finish();
}

}  // namespace grapnel::test
