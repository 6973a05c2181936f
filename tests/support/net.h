#pragma once

#include <string>
#include <vector>

#include "core/graph/builder.h"
#include "passes/driver.h"

namespace grapnel::test {

using Names = std::vector<std::string>;

// A GraphBuilder that knows the usual layers. They take their layout from the net.
class Net : public GraphBuilder {
 public:
  explicit Net(Layout layout = Layout::ChannelsLast) : layout_(layout) {}

  // `dims` is in the order N, (D,) H, W, C, as is that of `arranged`.
  std::string image(const std::string& name = "x", const Dims& dims = {2, 6, 8, 4},
                    DType dtype = DType::Float32);
  // 3×3, with as many channels out as in; a Conv3D on a volume.
  std::string conv(const std::string& name, const std::string& x, Attributes attributes = {});
  std::string bias(const std::string& name, const std::string& x);
  std::string norm(const std::string& name, const std::string& x, bool training = false);
  std::string normGradient(const std::string& name, const std::string& dy, const std::string& x,
                           const std::string& forward, bool training = true);
  std::string pool(const std::string& name, std::string_view op, const Names& inputs);
  // A reader that passes must keep.
  std::string output(const std::string& x, const std::string& name = "out");

  Dims arranged(const Dims& dims) const;
  Attribute format(int rank = 4) const {
    return {"data_format", std::string(toString(layout_, rank))};
  }

 private:
  Dim channelsOf(const std::string& x) const;

  Layout layout_;
};

// A model after a pipeline.
class Outcome {
 public:
  Outcome(Model model, const Pipeline& pipeline)
      : optimization(optimize(std::move(model), pipeline)) {}
  Outcome(const Net& net, const Pipeline& pipeline) : Outcome(net.finish(), pipeline) {}

  // In any function. Throws where there is none.
  const Node& operator[](const std::string& name) const;
  bool has(const std::string& name) const;
  // Without the suffix -LayoutOptimizer.
  Names inputsOf(const std::string& name) const;
  // The rule of each step.
  Names rules() const;
  // All that was said about the node, or about rewrites that would have been known by it.
  std::string whyAt(const std::string& name) const;
  std::string whyNotAt(const std::string& name) const;

  Optimization optimization;

 private:
  const Graph* graphWith(const std::string& name) const;
};

Pipeline pipelineOf(Names passes, std::string_view target, Layout layout = Layout::Unknown);

// Nodes in text form, for a GraphDef or for a function's body.
std::string textNode(std::string_view field, std::string_view name, std::string_view op,
                     const Names& inputs, std::string_view attributes = "");
Model parseModel(std::string_view text);

}  // namespace grapnel::test
