#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/graph/dialect.h"
#include "core/graph/model.h"

namespace grapnel {

// Makes a graph node by node, for examples and tests. Each call returns the new node's name.
class GraphBuilder {
 public:
  explicit GraphBuilder(const Dialect& dialect) : model_{.dialect = &dialect} {}

  // Inputs are named as in a GraphDef: "conv", "split:1", "^first". Type and length attributes
  // that are not given follow from them.
  std::string add(std::string name, std::string_view op, const std::vector<std::string>& inputs,
                  Attributes attributes = {});
  std::string input(std::string name, const Shape& shape, DType dtype = DType::Float32);
  std::string constant(std::string name, const Tensor& value);
  // Seeded by the node's place in the graph.
  std::string weights(std::string name, Dims dims, double low = -0.2, double high = 0.2,
                      DType dtype = DType::Float32);
  std::string integers(std::string name, const Dims& values);
  std::string integers(std::string name, const Dims& values, Shape shape,
                       DType dtype = DType::Int32);

  // Applies to the nodes that are added from now on.
  void placeOn(std::string device) { device_ = std::move(device); }
  // Rewires an input, which lets a loop be closed.
  void connect(const std::string& node, int input, const std::string& tensor);

  const TensorType& typeOf(const std::string& tensor) const;
  Model finish() const;

 private:
  std::string put(std::string name, Node node);
  Port portOf(std::string_view tensor) const;

  Model model_;
  std::unordered_map<std::string, NodeId> ids_;
  std::string device_;
};

}  // namespace grapnel
