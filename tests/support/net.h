#pragma once

#include <string>
#include <vector>

#include "core/tensorflow/net.h"
#include "passes/pipelines/driver.h"

namespace grapnel::test {

// A model after a pipeline.
class Outcome {
 public:
  Outcome(Model model, const Pipeline& pipeline)
      : pipeline(pipeline), optimization(optimize(std::move(model), pipeline)) {}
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

  Pipeline pipeline;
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
