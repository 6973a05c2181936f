#include "app/example.h"

#include "core/graph/builder.h"

namespace grapnel {
namespace {

constexpr std::int64_t kChannels = 32;
constexpr std::int64_t kClasses = 10;

std::string convolveAndNormalize(GraphBuilder& graph, const std::string& scope,
                                 const std::string& x, std::int64_t stride) {
  const std::string filter =
      graph.weights(scope + "/filter", {3, 3, graph.typeOf(x).shape[3], kChannels});
  const std::string conv =
      graph.add(scope + "/conv", "Conv2D", {x, filter},
                {{"strides", Dims{1, stride, stride, 1}}, {"padding", "SAME"}});
  const auto vector = [&](const char* name, double low, double high) {
    return graph.weights(scope + "/norm/" + name, {kChannels}, low, high);
  };
  return graph.add(scope + "/norm", "FusedBatchNormV3",
                   {conv, vector("scale", 0.5, 1.5), vector("offset", -0.2, 0.2),
                    vector("mean", -0.2, 0.2), vector("variance", 0.5, 1.5)},
                   {{"is_training", false}, {"epsilon", 0.001F}});
}

}  // namespace

Model exampleModel() {
  GraphBuilder graph;
  const std::string image = graph.input("image", {8, 96, 96, 3});
  const std::string stem =
      graph.add("stem/relu", "Relu", {convolveAndNormalize(graph, "stem", image, 2)});
  const std::string branch = convolveAndNormalize(graph, "block", stem, 1);
  const std::string sum = graph.add("block/add", "AddV2", {branch, stem});
  const std::string block = graph.add("block/relu", "Relu", {sum});
  const std::string pooled =
      graph.add("head/pool", "Mean", {block, graph.integers("head/axes", {1, 2})});
  const std::string logits = graph.add(
      "head/dense", "MatMul", {pooled, graph.weights("head/weights", {kChannels, kClasses})});
  graph.add("probabilities", "Softmax", {logits});
  return graph.finish();
}

Pipeline examplePipeline() {
  return {.target = Target::parse("gpu:7.5"), .layout = Layout::ChannelsFirst};
}

}  // namespace grapnel
