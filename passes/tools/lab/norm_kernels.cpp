#include "passes/tools/lab/norm_kernels.h"

#include "core/analysis/composites/norm_block.h"
#include "core/analysis/model_inference.h"
#include "core/graph/dialect.h"
#include "core/graph/order.h"
#include "core/ops/inference.h"
#include "core/ops/invocation.h"
#include "core/runtime/constant_values.h"
#include "kernels/arrays.h"
#include "kernels/norm_operands.h"
#include "kernels/on_device.h"
#include "kernels/view.h"

namespace grapnel {
namespace {

// What the node's kernel needs besides its inputs.
struct KernelSource : NodeSource {
  NormBlock block;
  SampleNorm problem;
};

Tensors runNormKernel(const Invocation& call) {
  const auto& source = static_cast<const KernelSource&>(*call.node.source);
  const Dims& given = call.inputs[0].dims();
  SampleNorm problem = source.problem;
  const Dims dims =
      problem.layout == source.block.layout() ? source.block.dimsInKernel(given) : given;
  problem.x = call.inputs[0].reshaped(dims);
  if (source.block.sum) problem.residual = call.inputs[1].reshaped(dims);
  const SampleNormResult result = solve(problem, call.device);
  if (!result.sum) return {result.y.reshaped(given)};
  return {result.y.reshaped(given), result.sum->reshaped(given)};
}

const Op& normKernelOp() {
  static const Op kOp{.name = "Norm kernel",
                      .reader = Op::standIn().reader,
                      .signature = {.inputs = {{.name = "terms", .arity = Argument::Arity::Rest}}},
                      .category = Category::Normalization,
                      .kernel = runNormKernel};
  return kOp;
}

// One float for each of the kernel's channels. Unset unless the graph tells them.
std::optional<Tensor> vectorOf(const Graph& graph, const composite::Normalization& norm,
                               const std::optional<composite::Weights>& weights, double otherwise) {
  const Dims axes = norm.groups > 0 ? Dims{norm.channelAxis} : norm.axes;
  const Dims sizes = transformed(axes, [&](Dim axis) { return norm.shape[axis]; });
  if (!allKnown(sizes)) return std::nullopt;
  if (!weights) return Tensor::filled(DType::Float32, {product(sizes)}, otherwise);
  const std::optional<Tensor> value = constants::impliedValueOf(graph, weights->tensor);
  if (!value || value->size() != product(sizes)) return std::nullopt;
  return value->cast(DType::Float32).reshaped({value->size()});
}

std::shared_ptr<KernelSource> sourceAt(const Graph& graph, const Node& anchor, Layout layout) {
  const std::optional<NormBlock> block = normBlockAt(graph, anchor);
  if (!block || block->layout() == Layout::Unknown ||
      !isNormData(graph.typeOf(block->norm.x).dtype))
    return nullptr;
  const composite::Normalization& norm = block->norm;
  const bool isImage =
      norm.groups > 0 ||
      (norm.shape.rank() > 3 && norm.axes == Dims{channelAxis(block->layout(), norm.shape.rank())});
  const std::optional<Tensor> scale = vectorOf(graph, norm, norm.scale, 1);
  const std::optional<Tensor> offset = vectorOf(graph, norm, norm.offset, 0);
  if (!scale || !offset) return nullptr;
  return std::make_shared<KernelSource>(
      KernelSource{{},
                   *block,
                   {.layout = isImage && layout != Layout::Unknown ? layout : block->layout(),
                    .groups = norm.groups,
                    .centering = norm.centering,
                    .scale = *scale,
                    .offset = *offset,
                    .epsilon = static_cast<float>(norm.epsilon),
                    .givesSum = block->givesSum,
                    .activation = block->activation}});
}

class KernelPlacer {
 public:
  explicit KernelPlacer(Model& model) : model_(model), graph_(model.functions[0].graph) {}

  void place(const std::shared_ptr<KernelSource>& source) {
    const NormBlock& block = source->block;
    const Layout layout = source->problem.layout;
    const int rank = block.norm.shape.rank();
    const Dims into =
        layout == block.layout() ? countingUp(0, rank) : permutationInto(layout, rank);
    Node kernel{
        .name = graph_[block.last].name + "/kernel", .op = &normKernelOp(), .source = source};
    for (const Port input : block.sum ? graph_[*block.sum].inputs : std::vector{block.norm.x})
      kernel.inputs.push_back(transposed(input, into));
    const TensorType& type = graph_.typeOf(kernel.inputs[0]);
    kernel.outputs =
        std::vector(block.givesSum ? 2 : 1, TensorType{.dtype = type.dtype, .shape = type.shape});
    const NodeId id = add(std::move(kernel)).node;
    relay(block.last, transposed({id, 0}, inverseOf(into)));
    if (block.sum && block.givesSum) relay(*block.sum, transposed({id, 1}, inverseOf(into)));
  }

 private:
  Port add(Node node) {
    node.id = model_.nextId++;
    node.reader().complete(graph_, node);
    if (node.outputs.empty()) node.outputs = inferOutputs(graph_, node);
    return graph_.put(std::move(node));
  }

  Port transposed(Port x, const Dims& order) {
    if (std::ranges::is_sorted(order)) return x;
    const auto named = [&](Node node) {
      node.name = fmt::format("{}/{}_{}", graph_[x.node].name, node.op->name, model_.nextId);
      return add(std::move(node));
    };
    return named(assemble(
        model_.dialect->transpose(x, order, graph_.typeOf(x).dtype),
        [&](const Operand& operand) { return named(model_.dialect->constant(operand.value)); }));
  }

  // The node keeps its name and its readers.
  void relay(NodeId id, Port source) {
    const Node same = model_.dialect->identity(source, graph_.typeOf(source).dtype);
    graph_.change(id, [&](Node& node) {
      node.op = same.op;
      node.inputs = same.inputs;
      node.attributes = same.attributes;
    });
  }

  Model& model_;
  Graph& graph_;
};

}  // namespace

bool hasNormFor(const Model& model, Layout layout) {
  return std::ranges::any_of(model.graph().nodes(), [&](const Node* node) {
    const auto source = sourceAt(model.graph(), *node, layout);
    return source &&
           (layout == Layout::Unknown || source->problem.layout != source->block.layout());
  });
}

Model withNormKernels(Model model, Layout layout) {
  const Graph original = model.graph();
  KernelPlacer placer(model);
  std::set<NodeId> taken;
  for (const Node* node : topologicalOrder(original)) {
    const auto source = sourceAt(original, *node, layout);
    if (!source || !taken.insert(source->block.normLast).second) continue;
    // Two norms may read one sum.
    if (NormBlock& block = source->block; block.sum && !taken.insert(*block.sum).second) {
      block.sum.reset();
      block.givesSum = source->problem.givesSum = false;
    }
    placer.place(source);
  }
  return model;
}

}  // namespace grapnel
