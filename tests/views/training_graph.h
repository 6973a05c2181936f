#pragma once

#include "names/tensorflow.h"
#include "tests/support/net.h"

namespace grapnel::test {

// x, scale, relu and loss are the network. The name of each other box tells its chore.
inline Model trainingGraph() {
  const Attribute floats{attr::dtype, DType::Float32};
  Net net;
  const std::string x = net.image();
  const std::string w = net.add("w", "VariableV2", {}, {floats, {attr::shape, Shape{4}}});
  const std::string read = net.add("w/read", "Identity", {w});
  const std::string relu = net.add("relu", "Relu", {net.add("scale", "Mul", {x, read})});
  const std::string loss = net.add("loss", "L2Loss", {relu});

  net.image("queue/example");
  net.add("metric", "Sqrt", {loss});

  net.add("init/draw", "RandomUniform", {net.integers("size", {4})}, {floats});
  net.add("init/all", "NoOp", {"^" + net.add("init/assign", "Assign", {w, "init/draw"})});

  const std::string file = net.input("save/file", Shape::scalar(), DType::String);
  net.add("save/write", "SaveV2", {file, file, file, w},
          {{attr::dtypes, std::vector{DType::Float32}}});
  net.add("save/done", "Identity", {file, "^save/write"});
  net.add("save/read", "RestoreV2", {file, file, file},
          {{attr::dtypes, std::vector{DType::Float32}}});
  net.add("save/all", "NoOp", {"^" + net.add("save/assign", "Assign", {w, "save/read"})});

  net.add(
      "log/scalar", "ScalarSummary",
      {net.input("log/tag", Shape::scalar(), DType::String), net.add("log/root", "Sqrt", {loss})});

  const std::string dy =
      net.add("gradients/relu", "ReluGrad", {net.add("gradients/loss", "Mul", {relu, loss}), relu});
  net.add("train/apply", "ApplyGradientDescent", {w, net.input("train/rate", Shape::scalar()), dy});
  net.add("train/all", "NoOp", {"^train/apply"});
  return net.finish();
}

}  // namespace grapnel::test
