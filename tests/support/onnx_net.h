#pragma once

#include "core/onnx/files/onnx.pb.h"
#include "tests/support/net.h"
#include "tests/support/scratch.h"

namespace grapnel::test {

// Makes an ONNX file node by node. Each call returns the name of the new tensor.
class OnnxNet {
 public:
  explicit OnnxNet(int opset = 13);

  // A size that is not a number is a name.
  std::string input(const std::string& name = "x", const Names& sizes = {"2", "4", "4", "4"},
                    DType dtype = DType::Float32);
  std::string constant(const Tensor& value);
  std::string weights(const Dims& dims, double low = -1, double high = 1);
  std::string integers(const Dims& values);
  // A name with spaces stands for several outputs.
  std::string add(const std::string& name, const std::string& op, const Names& inputs,
                  const Attributes& attributes = {});
  std::string transpose(const std::string& name, const std::string& x, const Dims& permutation);
  std::string conv(const std::string& name, const std::string& x,
                   const Attributes& attributes = {});
  std::string norm(const std::string& name, const std::string& x, Dim channels = 4);
  void output(const std::string& name);
  // Gives the last node another net's graph as an attribute.
  void body(const std::string& attribute, const OnnxNet& inner);

  onnx::pb::Graph& graph() { return *message.mutable_graph(); }
  // With no output so far, the last node gives one.
  std::string save(const Scratch& folder, const std::string& name = "in.onnx") const;
  Model finish() const;

  onnx::pb::Model message;
};

// How many nodes of each op the main graph has: "Conv Conv Relu".
std::string opsOf(const Model& model);

// The result of the pipeline as it is read back from its file, once it has given the model's
// numbers in a whole run.
Model optimized(const Model& model, const Pipeline& pipeline = {});

}  // namespace grapnel::test
